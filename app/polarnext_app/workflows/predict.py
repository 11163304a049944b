"""A checkpoint at work without a project: predictions to a file, or its AP on labelled images."""

from pathlib import Path

from polarnext.errors import UserError
from polarnext.files import check_destination, write_atomically
from polarnext.images import find_images
from polarnext.inference.predictor import Predictor
from polarnext.records import Proposal
from polarnext.reporting import Notes, OnProgress, counted, ignore_progress, tracked
from polarnext_datasets.formats.coco import load_coco, write_coco
from polarnext_datasets.formats.labels import LabelledClass, LabelledImage, LabelledObject, LabelSet
from polarnext_train.data.samples import locate_samples
from polarnext_train.evaluation.average_precision import AveragePrecision, average_precision


def predict(
    checkpoint: Path,
    images: Path,
    out: Path,
    least_score: float | None = None,
    on_progress: OnProgress = ignore_progress,
) -> list[str]:
    """`images` is a folder or one file. Without `least_score`, the model's threshold applies."""
    check_destination(out, ".json")
    folder, names = (images.parent, [images.name]) if images.is_file() else (images, None)
    if not (names := names or find_images(images)):
        raise UserError(f"There are no images in {images}.")
    predictor, notes = Predictor.load(checkpoint), Notes()
    least_score = predictor.card.score_threshold if least_score is None else least_score
    results: list[LabelledImage] = []
    count = 0
    for name in tracked(names, "Predicting", on_progress):
        try:
            analysis = predictor.analyse(folder / name)
        except UserError as error:
            notes.add("Skipped images that cannot be read", error)
            continue
        proposals = enumerate(analysis.proposals(least_score), count + 1)
        objects = [_labelled(proposal, number) for number, proposal in proposals]
        results.append(LabelledImage(len(results) + 1, name, analysis.size, objects))
        count += len(objects)
    if not results:
        raise UserError(notes.lines()[0])
    classes = [LabelledClass(found.id, found.name) for found in predictor.card.classes]
    write_atomically(out, write_coco(LabelSet(results, classes)))
    summary = f"Wrote {counted(count, 'proposal')} for {counted(len(results), 'image')} to {out}."
    return [summary, *notes.lines()]


def evaluate(
    checkpoint: Path, labels_file: Path, images: Path, on_progress: OnProgress = ignore_progress
) -> tuple[AveragePrecision, list[str]]:
    """On every image of the file, as COCO's own evaluation does. Classes are matched by name."""
    notes = Notes()
    labels = load_coco(labels_file, notes)
    samples = locate_samples(labels.images, images, notes)
    predictor = Predictor.load(checkpoint)
    ids = {found.name: found.id for found in labels.classes}
    if not any(category.name in ids for category in predictor.card.classes):
        raise UserError(f"{labels_file} and {checkpoint} have no class name in common.")
    # Classes that the file lacks get an id of their own, and so count for nothing.
    unused = max(ids.values()) + 1
    predictor.class_ids = [str(ids.get(found.name, unused)) for found in predictor.card.classes]
    proposals = [
        predictor.analyse(sample.path).proposals()
        for sample in tracked(samples, "Predicting", on_progress)
    ]
    if (scores := average_precision(samples, proposals)) is None:
        raise UserError(f"{labels_file} has no annotation to compare with.")
    summary = (
        f"Mask AP {scores.ap:.1f} (AP50 {scores.ap50:.1f}, AP75 {scores.ap75:.1f}) "
        f"on {counted(len(samples), 'image')}."
    )
    return scores, [summary, *notes.lines()]


def _labelled(proposal: Proposal, number: int) -> LabelledObject:
    assert proposal.start
    fields = {"starting_point": [proposal.start.x, proposal.start.y], "rays": proposal.start.rays}
    return LabelledObject(
        int(proposal.class_id), proposal.outline, number, score=proposal.score, fields=fields
    )
