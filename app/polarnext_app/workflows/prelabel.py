"""Proposals for every image that still needs work."""

from polarnext.errors import UserError
from polarnext.reporting import Notes, OnProgress, counted, ignore_progress, tracked
from polarnext_app.workflows.prompts import predictor_for, required_model, store_analysis
from polarnext_datasets.store.images import TO_DO, all_images, file_of
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.scanning import scan_folder


def prelabel(location: Location, on_progress: OnProgress = ignore_progress) -> list[str]:
    """Each image is stored as it is done, so a second run carries on where one stopped."""
    notes, done = Notes(), 0
    with Project(location) as project:
        model = required_model(project)
        scan_folder(project, notes)
        due = [image for image in all_images(project, TO_DO) if image.proposed_by != model.id]
        predictor = predictor_for(model)
        for image in tracked(due, "Proposing", on_progress):
            try:
                analysis = predictor.analyse(file_of(project, image))
            except UserError as error:
                notes.add("Skipped images that cannot be read", error)
                continue
            store_analysis(project, image.id, model, analysis)
            done += 1
    return [f"Made proposals for {counted(done, 'image')}.", *notes.lines()]
