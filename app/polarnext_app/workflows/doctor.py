"""What works on this machine, and the remedy for what does not."""

from huggingface_hub import try_to_load_from_cache

from polarnext.errors import UserError
from polarnext.inference.everyday import DETR
from polarnext.inference.runtime import Runtime
from polarnext.inference.sam import SAM
from polarnext.networks.encoders import DINO, RESNET_18
from polarnext.networks.pretrained import offline_remedy
from polarnext_datasets.review.dataset import database_version

_PURPOSES = {
    DINO: "training",
    f"timm/{RESNET_18}": "training",
    SAM: "clicks and the polish",
    DETR: "everyday objects",
}


def examine() -> list[str]:
    """Asks nothing of the network."""
    lines = [f"Networks run on {Runtime.best()}."]
    for name, purpose in _PURPOSES.items():
        if isinstance(try_to_load_from_cache(name, "model.safetensors"), str):
            lines.append(f"{name}, for {purpose}, is on this machine.")
        else:
            lines.append(f"{name}, for {purpose}, is fetched on first use; {offline_remedy(name)}.")
    try:
        lines.append(f"FiftyOne's database is MongoDB {database_version()}.")
    except UserError as error:
        lines.append(str(error))
    return lines
