"""Proposals. They live apart from annotations, so no model can touch a person's work."""

from collections.abc import Sequence

from polarnext.geometry.outlines import overlapping_pairs, to_shape
from polarnext.records import Proposal, new_id
from polarnext_datasets.store.annotations import annotations_of, rejections_of
from polarnext_datasets.store.classes import current_class_ids
from polarnext_datasets.store.models import current_model_id
from polarnext_datasets.store.project import Project

# From this overlap, two outlines are the same object. Objects of different classes may nest.
_SAME_OBJECT, _SAME_OBJECT_IN_ANOTHER_CLASS = 0.5, 0.7
_BOX = "model_id IS NULL AND json_extract(value, '$.box_only')"
WITH_BOXES = f"id IN (SELECT image_id FROM proposals WHERE {_BOX})"


def proposals_of(project: Project, image_id: int) -> dict[str, Proposal]:
    rows = project.run(
        "SELECT id, value FROM proposals WHERE image_id = ? ORDER BY rowid", image_id
    )
    stored = {row["id"]: Proposal.model_validate_json(row["value"]) for row in rows}
    class_ids = current_class_ids(project) if stored else {}
    return {
        key: proposal.model_copy(update={"class_id": class_ids[proposal.class_id]})
        for key, proposal in stored.items()
        if proposal.class_id in class_ids
    }


def store_proposals(
    project: Project, image_id: int, model_id: int, proposals: Sequence[Proposal]
) -> None:
    """Replaces an earlier model's proposals. Imported ones stay, and are not doubled."""
    with project.transaction():
        # Two workers may reach one image; the first keeps the ids that a page already shows.
        proposed_by = project.value("SELECT proposed_by FROM images WHERE id = ?", image_id)
        if model_id == proposed_by or model_id != current_model_id(project):
            return
        project.run("DELETE FROM proposals WHERE image_id = ? AND model_id IS NOT NULL", image_id)
        imported = [to_shape(found.outline) for found in proposals_of(project, image_id).values()]
        shapes = [to_shape(found.outline) for found in proposals] if imported else []
        doubles = {index for index, _ in overlapping_pairs(shapes, imported, _SAME_OBJECT)}
        for index, proposal in enumerate(proposals):
            if index not in doubles:
                add_proposal(project, new_id(), image_id, proposal, model_id)
        project.run("UPDATE images SET proposed_by = ? WHERE id = ?", model_id, image_id)
    # Over thousands of images, SQLite's cache would fill with pages that nobody reads again.
    project.run("PRAGMA shrink_memory")


def add_proposal(
    project: Project, proposal_id: str, image_id: int, proposal: Proposal, model_id: int | None
) -> bool:
    """False if it was there already. Imported proposals have no model."""
    row = (proposal_id, image_id, model_id, proposal.model_dump_json())
    return bool(
        project.run("INSERT OR IGNORE INTO proposals VALUES (?, ?, ?, ?) RETURNING 1", *row)
    )


def replace_proposal(project: Project, proposal_id: str, proposal: Proposal) -> None:
    update = "UPDATE proposals SET value = ? WHERE id = ?"
    project.run(update, proposal.model_dump_json(), proposal_id)


def has_boxes(project: Project, image_id: int) -> bool:
    """Whether imported boxes still wait for their outlines."""
    return bool(project.value(f"SELECT 1 FROM proposals WHERE image_id = ? AND {_BOX}", image_id))


def answers_to(
    project: Project, image_id: int, proposals: dict[str, Proposal]
) -> dict[str, list[str]]:
    """For each proposal, the annotations and rejections that have already dealt with it.

    Accepting or rejecting a proposal reuses its id. Other work answers it by overlapping it.
    """
    annotations, rejections = annotations_of(project, image_id), rejections_of(project, image_id)
    answers = {key: [key] if key in annotations or key in rejections else [] for key in proposals}
    if not annotations and not rejections:
        return answers
    keys = list(proposals)
    shapes = [to_shape(proposal.outline) for proposal in proposals.values()]

    work = list(annotations.items())
    outlined = [to_shape(annotation.outline) for _, annotation in work]
    close = set(overlapping_pairs(shapes, outlined, _SAME_OBJECT_IN_ANOTHER_CLASS))
    for index, other in overlapping_pairs(shapes, outlined, _SAME_OBJECT):
        if (index, other) in close or proposals[keys[index]].class_id == work[other][1].class_id:
            answers[keys[index]].append(work[other][0])

    # Rejecting one of two rival proposals must leave the other standing.
    older = [(key, rejection) for key, rejection in rejections.items() if key not in proposals]
    rejected = [to_shape(rejection.outline) for _, rejection in older]
    for index, other in overlapping_pairs(shapes, rejected, _SAME_OBJECT):
        answers[keys[index]].append(older[other][0])
    return answers


def open_proposals(project: Project, image_id: int, least_score: float) -> dict[str, Proposal]:
    """Those that still wait for a person."""
    proposals = proposals_of(project, image_id)
    answers = answers_to(project, image_id, proposals)
    return {
        key: proposal
        for key, proposal in proposals.items()
        if proposal.score >= least_score and not answers[key]
    }
