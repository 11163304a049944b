"""Listing, opening and adding images. Files are served by id only."""

from pathlib import Path

from fastapi import APIRouter, UploadFile
from fastapi.responses import FileResponse, Response

from polarnext.decoding import Decoding
from polarnext.images import displayable_copy, layers_and_depth
from polarnext.records import Annotation, Record, Region, Rejection
from polarnext_app.server.routes.context import Asker, Limit, Offset, OpenProject, Server
from polarnext_app.workflows.adding_images import add_image_file
from polarnext_app.workflows.pictures import thumbnail
from polarnext_datasets.store.annotations import annotations_of, rejections_of
from polarnext_datasets.store.coverage import regions_of
from polarnext_datasets.store.decoding import decoding_of
from polarnext_datasets.store.history import Entry, history, restoration
from polarnext_datasets.store.images import ImageRecord, file_of, image_by_id, size_of
from polarnext_datasets.store.listing import ImagePage, Listing, Neighbours, list_images
from polarnext_datasets.store.operations import Change
from polarnext_datasets.store.project import Project

router = APIRouter(prefix="/{key}/images")


class ImageState(Record):
    image: ImageRecord
    annotations: dict[str, Annotation]
    rejections: dict[str, Rejection]
    regions: dict[str, Region]
    neighbours: Neighbours
    # Who else has it open.
    company: list[str]


class Depth(Record):
    """What there is to choose about an image, and what the project has chosen."""

    layers: int
    deep: bool
    decoding: Decoding


@router.post("")
def add(project: OpenProject, file: UploadFile) -> int:
    return add_image_file(project, file.filename or "", file.file)


@router.post("/list")
def page(
    project: OpenProject, listing: Listing, offset: Offset = 0, limit: Limit = 100
) -> ImagePage:
    return list_images(project, listing, offset, limit)


@router.post("/first")
def first(project: OpenProject, server: Server, person: Asker, listing: Listing) -> int | None:
    return server.handouts.first(project, person, listing)


@router.post("/{image_id}/open")
def open_image(
    project: OpenProject, server: Server, person: Asker, image_id: int, listing: Listing
) -> ImageState:
    with project.transaction(writing=False):
        image = image_by_id(project, image_id)
        neighbours, company = server.handouts.open(project, person, listing, image_id)
        return ImageState(
            image=image,
            annotations=annotations_of(project, image_id),
            rejections=rejections_of(project, image_id),
            regions=regions_of(project, image_id),
            neighbours=neighbours,
            company=company,
        )


@router.get("/{image_id}/pixels")
def pixels(project: OpenProject, image_id: int) -> Response:
    file, headers = _measured_file(project, image_id), {"Cache-Control": "no-cache"}
    if (copy := displayable_copy(file, decoding_of(project))) is None:
        return FileResponse(file, headers=headers)
    return Response(copy[0], headers=headers, media_type=f"image/{copy[1]}")


@router.get("/{image_id}/thumbnail")
def small_picture(project: OpenProject, image_id: int, layer: int = 0) -> Response:
    """With `layer`, of that page or channel of a TIFF."""
    decoding = Decoding(layers=(layer,)) if layer > 0 else decoding_of(project)
    content = thumbnail(file_of(project, image_by_id(project, image_id)), decoding)
    headers = {"Cache-Control": "private, max-age=3600"}
    return Response(content, headers=headers, media_type="image/jpeg")


@router.get("/{image_id}/depth")
def depth(project: OpenProject, image_id: int) -> Depth:
    layers, deep = layers_and_depth(file_of(project, image_by_id(project, image_id)))
    return Depth(layers=layers, deep=deep, decoding=decoding_of(project))


@router.get("/{image_id}/history")
def entries(project: OpenProject, image_id: int) -> list[Entry]:
    return history(project, image_by_id(project, image_id).id)


@router.get("/{image_id}/restoration")
def way_back(project: OpenProject, image_id: int, revision: int) -> list[Change]:
    """Changes nothing: the page sends these as an undoable edit."""
    return restoration(project, image_by_id(project, image_id).id, revision)


def _measured_file(project: Project, image_id: int) -> Path:
    """Measured when first shown, an image can be followed through a rename once it has labels."""
    image = image_by_id(project, image_id)
    size_of(project, image)
    return file_of(project, image)
