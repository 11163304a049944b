"""A sample's `approved` and `rework` tags, which mirror the image's status and can change it."""

from polarnext.records import Status
from polarnext.reporting import Notes
from polarnext_datasets.review.documents import Document
from polarnext_datasets.review.exchanges import Exchange
from polarnext_datasets.store.images import ImageRecord
from polarnext_datasets.store.operations import StatusChange

_TAGS = {Status.APPROVED.value, Status.REWORK.value}
_APPROVABLE = (Status.FINISHED, Status.REWORK)
_NO_COMMENT = "The reviewer left no comment in FiftyOne."
_LONGEST_COMMENT = 2000


def take_verdict(
    image: ImageRecord, sample: Document, exchange: Exchange, as_reviewed: bool, notes: Notes
) -> StatusChange | None:
    """`as_reviewed`: the image holds just what the reviewer saw. Updates `exchange` too."""
    tags, comment = _TAGS.intersection(sample.get("tags") or ()), sample.get("comment") or ""
    added, removed = tags - exchange.verdicts, exchange.verdicts - tags
    exchange.verdicts = tags
    reworded = Status.REWORK in tags and comment not in ("", exchange.comment) and not added
    if Status.REWORK in added or reworded:
        exchange.comment = comment
        if len(comment) > _LONGEST_COMMENT:
            notes.add(f"Cut comments to {_LONGEST_COMMENT:,} characters", image.path)
        shown = comment[:_LONGEST_COMMENT].strip() or _NO_COMMENT
        return StatusChange(image_id=image.id, after=Status.REWORK, comment=shown)
    if Status.APPROVED in added and image.status != Status.APPROVED:
        if image.status not in _APPROVABLE:
            notes.add("Did not approve images that nobody has finished", image.path)
        elif not as_reviewed:
            notes.add(
                "Did not approve images with a conflict, or edits the reviewer has not seen",
                image.path,
            )
        else:
            return StatusChange(image_id=image.id, after=Status.APPROVED)
    if Status.APPROVED in removed and image.status == Status.APPROVED:
        return StatusChange(image_id=image.id, after=Status.FINISHED)
    return None


def verdict_fields(image: ImageRecord, sample: Document, exchange: Exchange) -> Document:
    """The tags and comment for the image's status. Updates `exchange` too."""
    exchange.verdicts = _TAGS & {image.status.value}
    others = [tag for tag in sample.get("tags") or () if tag not in _TAGS]
    fields: Document = {"tags": [*others, *exchange.verdicts]}
    # A comment that still waits for its tag is left alone.
    if image.status == Status.REWORK or (sample.get("comment") or "") == exchange.comment:
        exchange.comment = image.comment if image.status == Status.REWORK else ""
        fields["comment"] = exchange.comment or None
    return fields
