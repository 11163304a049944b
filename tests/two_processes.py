"""What each of torchrun's processes does for tests/train/test_scale.py."""

import sys
from pathlib import Path
from unittest.mock import patch

import torch

from polarnext.inference.runtime import Runtime
from polarnext.recipes import PAPER
from polarnext_app.workflows.predict import predict
from polarnext_app.workflows.prelabel import prelabel
from polarnext_app.workflows.retrain import Run, train_from_file
from polarnext_datasets.store.project import Location
from polarnext_train.distributed import joined, rank
from support import TINY


def first_gradients(labels, images, out, batch_size):
    """In float32, of a run whose first batch is all four images."""
    recipe, steps, clip = (
        PAPER.varied(**TINY | {"batch_size": batch_size}),
        [],
        torch.nn.utils.clip_grad_norm_,
    )

    def note(parameters, *arguments, **options):
        steps.append(torch.cat([value.grad.flatten() for value in parameters]))
        return clip(parameters, *arguments, **options)

    with (
        patch.object(torch.nn.utils, "clip_grad_norm_", note),
        patch.object(Runtime, "best", lambda: Runtime(torch.device("cpu"), bfloat16=False)),
    ):
        train_from_file(labels, images, out, Run(recipe=recipe, epochs=2))
    assert len(steps) == 2
    return steps[0]


if __name__ == "__main__":
    root, model = map(Path, sys.argv[1:])
    with joined():
        gradients = first_gradients(
            root / "labels.json", root / "images", root / "together.safetensors", batch_size=2
        )
        if rank() == 0:
            torch.save(gradients, root / "gradients.pt")
        predict(model, root / "images", root / "together.json")
        account = prelabel(Location.of(root / "images"))
        assert account == ([] if rank() else ["Made proposals for 4 images."])
