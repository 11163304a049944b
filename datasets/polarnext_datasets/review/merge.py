"""The three-way merge of one annotation."""

from collections.abc import Callable
from dataclasses import dataclass

from polarnext.records import Annotation
from polarnext_datasets.review.exchanges import Agreed
from polarnext_datasets.review.polylines import Form, rings_of


@dataclass(frozen=True)
class Merged:
    # What the annotation becomes; None deletes it.
    result: Annotation | None
    # Both sides changed it, so a person has to look.
    clash: bool = False
    # The reviewer's version, to stand beside ours.
    rival: Annotation | None = None


def merge(
    base: Agreed | None,
    ours: Annotation | None,
    theirs: Form | None,
    class_named: Callable[[str], str],
) -> Merged:
    """For a label that differs in FiftyOne from its base. Nobody's edit is ever dropped."""
    reshaped = ours is not None and (not base or rings_of(ours.outline) != base.form.rings)
    reclassed = ours is not None and (not base or ours.class_id != base.class_id)
    if theirs is None:
        return Merged(ours, clash=True) if reshaped or reclassed else Merged(None)

    kept_label = base and theirs.label == base.form.label
    class_id = ours.class_id if ours and kept_label else class_named(theirs.label)
    reviewed = Annotation(class_id=class_id, outline=theirs.outline, origin="review")
    if ours is None:
        return Merged(reviewed, clash=base is not None)

    kept_rings = base and theirs.rings == base.form.rings
    takes_rings = not kept_rings and theirs.rings != rings_of(ours.outline)
    takes_class = not kept_label and class_id != ours.class_id
    if (takes_rings and reshaped) or (takes_class and reclassed):
        return Merged(ours, clash=True, rival=reviewed.model_copy(update={"crowd": ours.crowd}))
    taken = {
        **({"outline": reviewed.outline, "start": None} if takes_rings else {}),
        **({"class_id": class_id} if takes_class else {}),
    }
    return Merged(ours.model_copy(update={**taken, "origin": "review"}) if taken else ours)
