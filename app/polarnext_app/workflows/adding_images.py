"""Taking an image that someone dropped on the page into the project's folder."""

import filecmp
import itertools
import os
import re
import shutil
import threading
from pathlib import Path
from typing import BinaryIO

from polarnext.decoding import Decoding
from polarnext.errors import UserError
from polarnext.images import is_image_name, read_image
from polarnext.records import new_id
from polarnext_datasets.store.project import Project
from polarnext_datasets.store.scanning import add_image

_choosing_name = threading.Lock()


def add_image_file(project: Project, name: str, content: BinaryIO) -> int:
    """Returns the image's id. It never replaces a file, nor takes over a missing one's labels."""
    # Only the last step of the name, with nothing that some file system would refuse.
    name = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1])
    if not is_image_name(name):
        raise UserError(f"{name or 'The file'} is not a JPEG, PNG, WebP, BMP or TIFF image.")
    draft = project.location.images / f".{new_id()}.partial"
    try:
        with draft.open("xb") as file:
            shutil.copyfileobj(content, file)
            file.flush()
            os.fsync(file.fileno())
        # Only to see that it can be read; which of a TIFF's layers to use is asked on opening it.
        read_image(draft, 32, Decoding(layers=(1,)))
        with _choosing_name:
            target = _free_place(project, Path(name), draft)
            if not target.exists():
                draft.rename(target)
            return add_image(project, target.name)
    except UserError as error:
        raise UserError(str(error).replace(str(draft), name)) from error
    except OSError as error:
        raise UserError(f"Cannot add {name}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)


def _free_place(project: Project, name: Path, draft: Path) -> Path:
    """The first of `name`, `name-2`, ... that is unused, or that holds this very content."""
    numbered = (name.with_stem(f"{name.stem}-{number}") for number in itertools.count(2))
    for candidate in itertools.chain([name], numbered):
        target = project.location.images / candidate
        if target.exists():
            if filecmp.cmp(target, draft, shallow=False):
                break
        elif not project.value("SELECT 1 FROM images WHERE path = ?", target.name):
            break
    return target
