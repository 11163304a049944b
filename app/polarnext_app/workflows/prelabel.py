"""Proposals for every image that still needs work."""

from polarnext.inference.lanes import in_lanes
from polarnext.reporting import (
    Notes,
    OnProgress,
    counted,
    ignore_progress,
    skipped_if_unreadable,
    tracked,
)
from polarnext_app.workflows.proposing import propose_for, proposer_for, required_model
from polarnext_datasets.store.images import TO_DO, all_images
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.proposals import WITH_BOXES
from polarnext_datasets.store.scanning import scan_folder
from polarnext_train.distributed import agreed, gathered, joined, own_share, rank


@joined()
def prelabel(location: Location, on_progress: OnProgress = ignore_progress) -> list[str]:
    """Each image is stored as it is done, so a second run carries on where one stopped."""
    notes, done = Notes(), 0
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
        share = own_share(agreed(due))
        lanes = in_lanes(lambda image_id: propose_for(project, image_id, model), share)
        for _, made in zip(tracked(share, "Proposing", on_progress), lanes, strict=True):
            with skipped_if_unreadable(notes):
                made.result()
                done += 1
    shares = gathered((done, notes))
    if rank():
        return []
    for count, their_notes in shares[1:]:
        done += count
        notes.extend(their_notes)
    return [f"Made proposals for {counted(done, 'image')}.", *notes.lines()]
