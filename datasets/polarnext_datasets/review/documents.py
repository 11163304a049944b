"""Samples as FiftyOne's database stores them.

Its objects take milliseconds for each polyline, and save by position in a list that a reviewer
may have changed meanwhile.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import batched
from typing import Any

import fiftyone as fo
from bson import ObjectId

from polarnext_datasets.review.polylines import Polyline

Document = dict[str, Any]
_MODIFIED = "last_modified_at"
_IDS_AT_ONCE = 1000


class Documents:
    def __init__(self, dataset: fo.Dataset) -> None:
        self._samples = dataset._sample_collection

    def listing(self) -> Iterator[Document]:
        return self._samples.find({}, ["image_id", _MODIFIED])

    def read(self, sample_ids: Iterable[str], fields: Iterable[str]) -> Iterator[Document]:
        keys, wanted = map(ObjectId, sample_ids), [*fields, _MODIFIED]
        for batch in batched(keys, _IDS_AT_ONCE, strict=False):
            yield from self._samples.find({"_id": {"$in": batch}}, wanted)

    def change(self, document: Document, values: Document) -> str | None:
        """Returns its new version; None, with nothing written, if it changed since it was read."""
        now = datetime.now(UTC)
        unchanged = {"_id": document["_id"], _MODIFIED: document.get(_MODIFIED)}
        written = self._samples.update_one(unchanged, {"$set": {**values, _MODIFIED: now}})
        return version_of({_MODIFIED: now}) if written.matched_count else None

    def remark(self, sample_id: str, values: Document) -> None:
        """For what we compute. The version stays, so no sync or App takes it for an edit."""
        self._samples.update_one({"_id": ObjectId(sample_id)}, {"$set": values})

    def remark_all(self, field: str, values: Mapping[str, object]) -> None:
        """Likewise, by sample id. Other samples lose the field's value."""
        for sample_id, value in values.items():
            self.remark(sample_id, {field: value})
        self.forget_remarks(values, [field], [])

    def remark_labels(self, sample_id: str, field: str, values: Mapping[str, Document]) -> None:
        """Likewise, by label id."""
        updates = {
            f"{field}.polylines.$[label{key}].{name}": value
            for key, remarks in values.items()
            for name, value in remarks.items()
        }
        if updates:
            self._samples.update_one(
                {"_id": ObjectId(sample_id), f"{field}.polylines": {"$type": "array"}},
                {"$set": updates},
                array_filters=[{f"label{key}._id": ObjectId(key)} for key in values],
            )

    def forget_remarks(self, kept: Iterable[str], fields: list[str], of_labels: list[str]) -> None:
        """Unsets them on the other samples that have the first field. `of_labels` are paths."""
        stale = {"_id": {"$nin": [ObjectId(key) for key in kept]}, fields[0]: {"$ne": None}}
        for path in of_labels:
            labels, _, name = path.rpartition(".")
            in_list = stale | {labels: {"$type": "array"}}
            self._samples.update_many(in_list, {"$unset": {f"{labels}.$[].{name}": ""}})
        self._samples.update_many(stale, {"$unset": dict.fromkeys(fields, "")})


def sample_id_of(document: Document) -> str:
    return str(document["_id"])


def version_of(document: Document) -> str:
    """When the sample last changed, to the millisecond, as the database keeps it."""
    modified = document.get(_MODIFIED) or datetime.min
    return modified.replace(tzinfo=None).isoformat(timespec="milliseconds")


def polylines_in(document: Document, field: str) -> dict[str, Polyline] | None:
    """By id. None where the field is unset, which is not the same as emptied."""
    polylines = (document.get(field) or {}).get("polylines")
    return None if polylines is None else {str(label["_id"]): label for label in polylines}


def polylines_field(polylines: Iterable[Polyline]) -> Document:
    return {"_cls": "Polylines", "polylines": list(polylines)}
