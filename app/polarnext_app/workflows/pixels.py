"""Setting a project's decoding from the command line."""

from polarnext.decoding import Decoding
from polarnext.errors import checked
from polarnext_datasets.store.decoding import decoding_of, set_decoding
from polarnext_datasets.store.project import Location, Project


def change_decoding(location: Location, layers: str | None, levels: str | None) -> list[str]:
    """Both are numbers separated by commas, and `levels` may be "auto". None changes nothing."""
    given: dict[str, list[str] | None] = {}
    if layers is not None:
        given["layers"] = layers.split(",")
    if levels is not None:
        given["levels"] = None if levels == "auto" else levels.split(",")
    wanted = checked(Decoding, given)
    with Project(location, create=bool(given)) as project:
        decoding = decoding_of(project).model_copy(update=wanted.model_dump(exclude_unset=True))
        set_decoding(project, decoding)
    scale = "from {:g} to {:g}".format(*decoding.levels) if decoding.levels else "each by itself"
    shown = ", ".join(map(str, decoding.layers)) or "none chosen"
    return [f"Deep images are scaled {scale}. Pages or channels of TIFFs: {shown}."]
