"""Copying the images that came with labels into a project's folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from polarnext.errors import UserError
from polarnext.files import is_plain_path, write_below
from polarnext.images import find_images, is_image_name
from polarnext.reporting import Notes
from polarnext_datasets.exchange.matching import match_images
from polarnext_datasets.formats.labels import LabelledImage, LabelSet
from polarnext_datasets.formats.sources import Source


def enclosed_images(source: Source, labels: LabelSet) -> dict[str, LabelledImage]:
    """The labelled images that the source holds itself, by their names in it."""
    masks = {image.label_file for image in labels.images}
    names = (name for name in source.names if source.place_of(name) not in masks)
    return match_images(labels.images, filter(is_image_name, names), Notes())


@contextmanager
def images_copied(source: Source, labels: LabelSet, folder: Path, notes: Notes) -> Iterator[None]:
    """Points `labels` at the copies, which are taken back if the block fails."""
    here = match_images(labels.images, find_images(folder), Notes())
    namesakes = {id(image): path for path, image in here.items()}
    copies: list[str] = []
    try:
        for name, image in enclosed_images(source, labels).items():
            if not is_plain_path(name):
                notes.add("Did not copy images whose names lead outside the folder", name)
                continue
            content = source.read(name)
            places = (namesakes.get(id(image), name), name)
            path = next((path for path in places if _holds(folder / path, content)), None)
            if path is None:
                write_below(folder, path := name, content)
                copies.append(name)
                notes.add("Copied images into the folder", name)
            image.file_name, image.label_file, image.by_stem = path, "", False
        yield
    except BaseException:
        for name in copies:
            (folder / name).unlink()
            with suppress(OSError):
                for above in Path(name).parents[:-1]:
                    (folder / above).rmdir()
        raise


def _holds(file: Path, content: bytes) -> bool:
    try:
        return file.is_file() and file.read_bytes() == content
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.") from error
