"""A checkpoint at work without a project: its predictions, to a file."""

from pathlib import Path

from polarnext.errors import UserError
from polarnext.files import check_destination, write_atomically
from polarnext.images import find_images
from polarnext.inference.predictor import Predictor
from polarnext.records import Proposal
from polarnext.reporting import Notes, OnProgress, counted, ignore_progress
from polarnext_app.workflows.each_image import for_each_image
from polarnext_datasets.formats.coco import write_coco
from polarnext_datasets.formats.labels import LabelledClass, LabelledImage, LabelledObject, LabelSet
from polarnext_train.distributed import joined, rank


@joined()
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

    def propose(name: str) -> tuple[tuple[int, int], list[Proposal]]:
        analysis = predictor.analyse(folder / name)
        return analysis.size, analysis.proposals(least_score)

    found = for_each_image(propose, names, "Predicting", notes, on_progress)
    if rank():
        return []
    results: list[LabelledImage] = []
    count = 0
    for name, (size, proposals) in sorted(found.items()):
        objects = [_labelled(one, number) for number, one in enumerate(proposals, count + 1)]
        results.append(LabelledImage(len(results) + 1, name, size, objects))
        count += len(objects)
    if not results:
        raise UserError(notes.lines()[0])
    classes = [LabelledClass(one.id, one.name) for one in predictor.card.classes]
    write_atomically(out, write_coco(LabelSet(results, classes)))
    summary = f"Wrote {counted(count, 'proposal')} for {counted(len(results), 'image')} to {out}."
    return [summary, *notes.lines()]


def _labelled(proposal: Proposal, number: int) -> LabelledObject:
    assert proposal.start
    fields = {"starting_point": [proposal.start.x, proposal.start.y], "rays": proposal.start.rays}
    return LabelledObject(
        int(proposal.class_id), proposal.outline, number, score=proposal.score, fields=fields
    )
