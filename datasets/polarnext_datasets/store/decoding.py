"""A project's choice of TIFF layers and of levels for deep images."""

from polarnext.decoding import Decoding
from polarnext_datasets.store.project import Project


def decoding_of(project: Project) -> Decoding:
    """Pass it wherever one of the project's images is decoded."""
    return Decoding.model_validate(project.setting("decoding") or {})


def set_decoding(project: Project, decoding: Decoding) -> None:
    with project.transaction():
        if decoding != decoding_of(project):
            project.set_setting("decoding", decoding.model_dump())
            # What was worked out from the old pixels.
            project.run("DELETE FROM proposals WHERE model_id IS NOT NULL")
            project.run("UPDATE images SET (proposed_by, fingerprint) = (NULL, NULL)")
