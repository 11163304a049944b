"""The same work on many images, shared among lanes and among torchrun's processes."""

from collections.abc import Callable, Sequence

from polarnext.inference.lanes import in_lanes
from polarnext.reporting import Notes, OnProgress, skipped_if_unreadable, tracked
from polarnext_train.distributed import gathered, own_share


def for_each_image[Image, Result](
    work: Callable[[Image], Result],
    images: Sequence[Image],
    stage: str,
    notes: Notes,
    on_progress: OnProgress,
) -> dict[Image, Result]:
    """The results of all processes. Images that cannot be read go into the notes instead."""
    own, skipped, share = {}, Notes(), own_share(images)
    for image, made in zip(tracked(share, stage, on_progress), in_lanes(work, share), strict=True):
        with skipped_if_unreadable(skipped):
            own[image] = made.result()
    results: dict[Image, Result] = {}
    for their_results, their_notes in gathered((own, skipped)):
        results |= their_results
        notes.extend(their_notes)
    return results
