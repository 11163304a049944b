"""Proposals for every image that still needs work."""

from polarnext.errors import UserError
from polarnext.networks.pretrained import FetchError
from polarnext.reporting import Notes, OnProgress, counted, ignore_progress, tracked
from polarnext_app.workflows.proposing import propose_for, proposer_for, required_model
from polarnext_datasets.store.images import TO_DO, all_images
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.proposals import WITH_BOXES
from polarnext_datasets.store.scanning import scan_folder


def prelabel(location: Location, on_progress: OnProgress = ignore_progress) -> list[str]:
    """Each image is stored as it is done, so a second run carries on where one stopped."""
    notes, done = Notes(), 0
    with Project(location) as project:
        scan_folder(project, notes)
        boxed = {image.id for image in all_images(project, WITH_BOXES)}
        model = current_model(project) if boxed else required_model(project)
        due = [
            image
            for image in all_images(project, TO_DO)
            if image.id in boxed or (model and image.proposed_by != model.id)
        ]
        if model:
            proposer_for(location, model)
        for image in tracked(due, "Proposing", on_progress):
            try:
                propose_for(project, image.id, model)
                done += 1
            except FetchError:
                raise
            except UserError as error:
                notes.add("Skipped images that cannot be read", error)
    return [f"Made proposals for {counted(done, 'image')}.", *notes.lines()]
