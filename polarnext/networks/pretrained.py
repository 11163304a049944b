"""What the networks from Hugging Face have in common."""

from collections.abc import Callable
from typing import Any

import torch
from huggingface_hub.constants import HF_HUB_CACHE
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.file_download import repo_folder_name
from torch import Tensor, nn
from torch.nn import functional

from polarnext.errors import FetchError

# Up to this many weights of attention stay in a processor's cache.
_WEIGHTS_AT_ONCE = 2**19


def fetched[Loaded](name: str, load: Callable[[], Loaded]) -> Loaded:
    try:
        return load()
    except (OSError, HfHubHTTPError) as error:
        reason = f"Could not fetch the pretrained model {name} from huggingface.co"
        raise FetchError(f"{reason}; {offline_remedy(name)}.") from error


def offline_remedy(name: str) -> str:
    folder = repo_folder_name(repo_id=name, repo_type="model")
    return f"with no connection, copy {folder} from a machine that has it into {HF_HUB_CACHE}"


def attention(
    _: nn.Module, query: Tensor, key: Tensor, value: Tensor, *__: Any, scaling: float, **___: Any
) -> tuple[Tensor, None]:
    """In a processor's bfloat16, a little at a time stays in the cache and beats torch's kernel."""
    if query.device.type != "cpu" or query.dtype != torch.bfloat16:
        fused = functional.scaled_dot_product_attention(query, key, value, scale=scaling)
        return fused.transpose(1, 2), None
    rows = max(_WEIGHTS_AT_ONCE // key.shape[2], 1)
    heads = max(rows // query.shape[2], 1)
    parts = (part.flatten(0, 1).contiguous() for part in (query * scaling, key, value))
    attended = [
        ((some @ k.mT).softmax(2) @ v).flatten(0, 1)
        for q, k, v in zip(*(part.split(heads) for part in parts), strict=True)
        for some in q.split(rows, 1)
    ]
    return torch.cat(attended).view(query.shape).transpose(1, 2), None
