"""How good a checkpoint is on labelled images: its AP, and the work that it leaves."""

from pathlib import Path
from tempfile import TemporaryDirectory

from polarnext.errors import UserError
from polarnext.inference.feature_cache import NO_CACHE, FeatureCache
from polarnext.inference.lanes import in_lanes
from polarnext.inference.predictor import Predictor
from polarnext.inference.sam import sam
from polarnext.pictures import Picture
from polarnext.reporting import Notes, OnProgress, counted, ignore_progress, tracked
from polarnext_datasets.formats.coco import load_coco
from polarnext_train.data.samples import Sample, locate_samples
from polarnext_train.evaluation.average_precision import AveragePrecision, average_precision
from polarnext_train.evaluation.boundaries import BoundaryEvaluation
from polarnext_train.evaluation.effort import IMAGES, Effort


def evaluate(
    checkpoint: Path,
    labels_file: Path,
    images: Path,
    on_progress: OnProgress = ignore_progress,
    cache: FeatureCache = NO_CACHE,
) -> tuple[AveragePrecision, list[str]]:
    """On every image of the file, as COCO's own evaluation does. Classes are matched by name."""
    notes = Notes()
    predictor, samples = _on_labels(checkpoint, labels_file, images, notes)
    predictor.cache = cache
    lanes = in_lanes(lambda sample: predictor.analyse(sample.path).proposals(), samples)
    counting = tracked(samples, "Predicting", on_progress)
    proposals = [made.result() for _, made in zip(counting, lanes, strict=True)]
    if (scores := average_precision(samples, proposals)) is None:
        raise UserError(f"{labels_file} has no annotation to compare with.")
    boundary = average_precision(samples, proposals, BoundaryEvaluation)
    assert boundary
    summary = (
        f"Mask AP {scores.ap:.1f} (AP50 {scores.ap50:.1f}, AP75 {scores.ap75:.1f}) and "
        f"Boundary AP {boundary.ap:.1f} (AP50 {boundary.ap50:.1f}) "
        f"on {counted(len(samples), 'image')}."
    )
    return scores, [summary, *notes.lines()]


def simulate_effort(
    checkpoint: Path,
    labels_file: Path,
    images: Path,
    on_progress: OnProgress = ignore_progress,
    cache: FeatureCache = NO_CACHE,
) -> tuple[Effort, list[str]]:
    """The actions that a simulated annotator needs for the file's first images."""
    notes, effort = Notes(), Effort()
    predictor, samples = _on_labels(checkpoint, labels_file, images, notes, IMAGES)
    with TemporaryDirectory() as scratch:
        # The polish and the simulated clicks share each embedding.
        predictor.cache = cache if cache.folder else FeatureCache(Path(scratch))
        for sample in tracked(samples, "Simulating an annotator", on_progress):
            picture = Picture.of(sample.path, predictor.card.decoding)
            analysis = predictor.analyse(picture)
            shown = analysis.proposals(predictor.card.score_threshold, with_candidates=True)
            effort.add(
                sample, shown, analysis, sam().embed(picture, picture.whole, predictor.cache)
            )
    if not effort.outcomes:
        raise UserError(f"The first images of {labels_file} have no annotation to work towards.")
    return effort, [
        f"Actions per object on {counted(len(samples), 'image')}: {effort.by_hand:.2f} by hand, "
        f"{effort.by_clicks:.2f} with SAM clicks, {effort.ours:.2f} with proposals, and "
        f"{effort.ours_with_tools:.2f} with proposals and repairs.",
        f"With proposals that is {effort.ours / effort.baseline:.2f} of the baseline; "
        f"{effort.untouched:.0%} of the objects need no action.",
        *notes.lines(),
    ]


def _on_labels(
    checkpoint: Path, labels_file: Path, images: Path, notes: Notes, most: int | None = None
) -> tuple[Predictor, list[Sample]]:
    """A predictor that names classes as the file does, and the file's images."""
    labels = load_coco(labels_file, notes)
    samples = locate_samples(labels.images[:most], images, notes)
    predictor = Predictor.load(checkpoint)
    ids = {found.name: found.id for found in labels.classes}
    if not any(category.name in ids for category in predictor.card.classes):
        raise UserError(f"{labels_file} and {checkpoint} have no class name in common.")
    # Classes that the file lacks get an id of their own, and so count for nothing.
    unused = max(ids.values()) + 1
    predictor.class_ids = [str(ids.get(found.name, unused)) for found in predictor.card.classes]
    return predictor, samples
