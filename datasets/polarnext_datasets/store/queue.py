"""The order in which unfinished images are handed out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from polarnext.records import Proposal
from polarnext_datasets.store.images import FINISHED, TO_DO
from polarnext_datasets.store.project import Project

# Nobody gets further than this before the next training orders them again.
_CHOSEN_ONE_BY_ONE = 200


def doubt_of(proposals: Sequence[Proposal]) -> float:
    """From 0 to 1: one minus the mean score, in which strong proposals count most."""
    scores = np.array([proposal.score for proposal in proposals])
    return float(1 - (scores @ scores) / scores.sum()) if scores.any() else 0.5


def store_impression(project: Project, image_id: int, embedding: NDArray, doubt: float) -> None:
    """What the image looks like to the model, and how unsure it is there."""
    row = (image_id, embedding.astype(np.float16).tobytes(), doubt)
    project.run("REPLACE INTO impressions VALUES (?, ?, ?)", *row)


def teaching_order(embeddings: NDArray, doubts: NDArray, finished: NDArray) -> list[int]:
    """Indices, each next one the most doubted and least like the finished and earlier ones.

    Embeddings are rows of length 1.
    """
    novelty = np.full(len(embeddings), 2, np.float32)
    for known in finished:
        novelty = np.minimum(novelty, 1 - embeddings @ known)
    worth, chosen = novelty * (0.5 + doubts), []
    for _ in range(min(len(embeddings), _CHOSEN_ONE_BY_ONE)):
        chosen.append(best := int(worth.argmax()))
        worth = np.minimum(worth, (1 - embeddings @ embeddings[best]) * (0.5 + doubts))
        worth[best] = -np.inf
    return chosen + np.argsort(-worth, kind="stable")[: len(worth) - len(chosen)].tolist()


def order_queue(project: Project) -> None:
    """Done images come first in the list, then the ordered ones, then those the model lacks."""
    seen = "SELECT id, embedding, doubt FROM images JOIN impressions ON id = image_id WHERE"
    if not (waiting := project.run(f"{seen} {TO_DO} ORDER BY sort_key")):
        return
    # Another encoder's embeddings have another length, and do not compare.
    length = len(waiting[0]["embedding"])
    waiting = [row for row in waiting if len(row["embedding"]) == length]
    finished = project.run(f"{seen} {FINISHED} AND length(embedding) = ?", length)
    ours, theirs = (
        np.frombuffer(b"".join(row["embedding"] for row in rows), np.float16)
        .reshape(-1, length // 2)
        .astype(np.float32)
        for rows in (waiting, finished)
    )
    order = teaching_order(ours, np.array([row["doubt"] for row in waiting]), theirs)
    with project.transaction():
        project.run(f"UPDATE images SET queue_place = iif({TO_DO}, '2', '0')")
        for place, index in enumerate(order):
            update = "UPDATE images SET queue_place = ? WHERE id = ?"
            project.run(update, f"1{place:09}", waiting[index]["id"])
        project.set_setting("queue_version", (project.setting("queue_version") or 0) + 1)
