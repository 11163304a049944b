"""The images that FiftyOne has, and what networks find in them, computed once."""

import functools
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from polarnext.errors import UserError
from polarnext.records import FINISHED_STATUSES, derived_id
from polarnext.reporting import Notes, OnProgress, tracked
from polarnext_datasets.review.documents import Documents, sample_id_of
from polarnext_datasets.review.exchanges import exchange_marks
from polarnext_datasets.review.polylines import Size
from polarnext_datasets.store.decoding import decoding_of
from polarnext_datasets.store.images import ImageRecord, all_images, size_of
from polarnext_datasets.store.project import Project

Compute = Callable[[Path], bytes]


@dataclass(frozen=True)
class Mirror:
    """An image and its sample."""

    image: ImageRecord
    sample_id: str
    # What the App shows: upright, in 8 bits.
    file: Path
    size: Size

    @property
    def finished(self) -> bool:
        return self.image.status in FINISHED_STATUSES


def mirrors_of(project: Project, documents: Documents) -> list[Mirror]:
    sample_ids = {key: marks.sample_id for key, marks in exchange_marks(project).items()}
    samples = documents.read(sample_ids.values(), ["filepath"])
    files = {sample_id_of(sample): Path(sample["filepath"]) for sample in samples}
    return [
        Mirror(image, sample_id, files[sample_id], size_of(project, image))
        for image in all_images(project, "NOT missing")
        if (sample_id := sample_ids.get(image.id, "")) in files
    ]


@dataclass(frozen=True)
class Findings:
    project: Project
    notes: Notes
    on_progress: OnProgress

    def of(
        self, network: str, mirrors: Sequence[Mirror], stage: str, load: Callable[[], Compute]
    ) -> Iterator[tuple[Mirror, bytes]]:
        """Each is stored as it is done. The network is loaded only if some image is new to it."""
        project, decoding, load = self.project, decoding_of(self.project), functools.cache(load)
        for mirror in tracked(mirrors, stage, self.on_progress):
            content = project.value("SELECT content_hash FROM images WHERE id = ?", mirror.image.id)
            key = (network, mirror.image.id, derived_id(content, decoding))
            query = "SELECT value FROM findings WHERE (network, image_id, pixels) = (?, ?, ?)"
            if (stored := project.value(query, *key)) is None:
                compute = load()
                try:
                    stored = zlib.compress(compute(mirror.file))
                except UserError as error:
                    self.notes.add_unreadable(error)
                    continue
                project.run("REPLACE INTO findings VALUES (?, ?, ?, ?)", *key, stored)
            yield mirror, zlib.decompress(stored)

    def keep_only(self, networks: Sequence[str]) -> None:
        slots = ", ".join("?" * len(networks))
        self.project.run(f"DELETE FROM findings WHERE network NOT IN ({slots})", *networks)
