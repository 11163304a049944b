"""Proposals for every image that still needs work."""

from functools import partial

from polarnext.reporting import Notes, OnProgress, counted, ignore_progress
from polarnext_app.workflows.each_image import for_each_image
from polarnext_app.workflows.proposing import propose_for, proposer_for, required_model
from polarnext_datasets.store.images import TO_DO, all_images
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.proposals import WITH_BOXES
from polarnext_datasets.store.scanning import scan_folder
from polarnext_train.distributed import agreed, joined, rank


@joined()
def prelabel(location: Location, on_progress: OnProgress = ignore_progress) -> list[str]:
    """Each image is stored as it is done, so a second run carries on where one stopped."""
    notes = Notes()
    with Project(location) as project:
        scan_folder(project, notes)
        boxed = {image.id for image in all_images(project, WITH_BOXES)}
        model = current_model(project) if boxed else required_model(project)
        due = [
            image.id
            for image in all_images(project, TO_DO)
            if image.id in boxed or (model and image.proposed_by != model.id)
        ]
        if model:
            proposer_for(location, model)
        propose = partial(propose_for, project, model=model)
        done = for_each_image(propose, agreed(due), "Proposing", notes, on_progress)
    return [] if rank() else [f"Made proposals for {counted(len(done), 'image')}.", *notes.lines()]
