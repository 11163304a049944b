"""The saved views that a review starts from."""

import fiftyone as fo
from fiftyone import ViewField

from polarnext_datasets.review.assessment.evaluation import evaluation_key
from polarnext_datasets.review.assessment.mistakes import MISTAKENNESS, SUSPECTS
from polarnext_datasets.review.assessment.similarity import DUPLICATES
from polarnext_datasets.review.assessment.uncertainty import UNCERTAINTY
from polarnext_datasets.review.exchanges import ANNOTATIONS, FIELDS


def save_views(dataset: fo.Dataset, predicted: list[str]) -> None:
    """Those for which the dataset has the fields. `predicted` starts with the field to show."""
    dataset.reload()
    overlays = [field for field in (SUSPECTS, *predicted) if dataset.has_field(field)]

    def save(name: str, description: str, view: fo.DatasetView, showing: str = "") -> None:
        view = view.exclude_fields([field for field in overlays if field != showing])
        # A reviewer may have it open.
        if not dataset.has_saved_view(name) or dataset.load_saved_view(name) != view:
            dataset.save_view(name, view, description, overwrite=True)

    def most(field: str) -> fo.DatasetView:
        return dataset.match(ViewField(field) > 0).sort_by(field, reverse=True)

    if dataset.has_field(MISTAKENNESS):
        strong = ViewField("confidence") >= ViewField(f"${MISTAKENNESS}") / 2
        view = most(MISTAKENNESS).filter_labels(SUSPECTS, strong)
        save("Likely mistakes", "Wrong classes and missing objects, worst first", view, SUSPECTS)
    if predicted:
        field, key = predicted[0], evaluation_key(predicted[0])
        view = most(f"{key}_fn").filter_labels(ANNOTATIONS, ViewField(key) == "fn")
        save("Misses", f"Annotations that {field} did not find", view)
        view = most(f"{key}_fp").filter_labels(field, ViewField(key) == "fp")
        save("False positives", f"Predictions of {field} that match no annotation", view, field)
        save("Uncertain images", "The closest calls first", most(UNCERTAINTY), field)
    if dataset.has_field(DUPLICATES):
        view = dataset.exists(DUPLICATES).sort_by(DUPLICATES)
        save("Near-duplicates", "Images that look the same, side by side", view)

    # Several models' outlines at once would bury the annotations.
    shown = [*FIELDS, *(field for field in overlays if field not in predicted[1:])]
    dataset.app_config.active_fields = fo.ActiveFields(paths=shown, exclude=False)
    dataset.save()
