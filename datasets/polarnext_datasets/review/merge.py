"""The three-way merge of one annotation."""

from dataclasses import dataclass
from typing import Any

from polarnext.records import Annotation
from polarnext_datasets.review.exchanges import Agreed
from polarnext_datasets.review.polylines import form_of

# What can change on its own: "class_id", "outline", "crowd", and ("attribute", name).
_Aspects = dict[str | tuple[str, str], Any]


@dataclass(frozen=True)
class Merged:
    result: Annotation
    # The reviewer's version, to stand beside ours, where both sides changed the same aspect.
    rival: Annotation | None = None


def is_changed(base: Agreed | None, ours: Annotation) -> bool:
    return base is None or _aspects_of(ours) != _aspects(base)


def annotation_from(theirs: Agreed) -> Annotation:
    form = theirs.form
    return Annotation(
        class_id=theirs.class_id,
        outline=form.outline(),
        origin="review",
        crowd=form.crowd,
        attributes=form.attributes,
    )


def merge(base: Agreed | None, ours: Annotation, theirs: Agreed) -> Merged:
    """Nobody's edit is ever dropped. Without a base, any difference keeps both versions."""
    here, there = _aspects_of(ours), _aspects(theirs)
    before = _aspects(base) if base else None
    taken = [
        aspect
        for aspect in here | there
        if there.get(aspect) != here.get(aspect)
        and (before is None or there.get(aspect) != before.get(aspect))
    ]
    if not taken:
        return Merged(ours)
    changes: dict[str, Any] = {"origin": "review", "attributes": dict(ours.attributes)}
    for aspect in taken:
        if aspect == "outline":
            changes |= {"outline": theirs.form.outline(ours.outline), "start": None}
        elif isinstance(aspect, str):
            changes[aspect] = there[aspect]
        elif aspect in there:
            changes["attributes"][aspect[1]] = there[aspect]
        else:
            del changes["attributes"][aspect[1]]
    reviewed = ours.model_copy(update=changes)
    if before is None or any(here.get(aspect) != before.get(aspect) for aspect in taken):
        return Merged(ours, rival=reviewed)
    return Merged(reviewed)


def _aspects_of(annotation: Annotation) -> _Aspects:
    form = form_of(annotation, name=annotation.class_id)
    return _aspects(Agreed(form=form, class_id=annotation.class_id))


def _aspects(label: Agreed) -> _Aspects:
    form = label.form
    aspects: _Aspects = {"class_id": label.class_id, "outline": form.rings, "crowd": form.crowd}
    return aspects | {("attribute", name): value for name, value in form.attributes.items()}
