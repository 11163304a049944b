"""Feature pyramids: the encoder's maps, merged into one map a stride for the head."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from polarnext.recipes import Recipe

DETAIL_CHANNELS, DETAIL_STRIDE = 32, 4
# At strides 4, 8 and 16. Without them, a head learns the views of a few images by heart.
_DROPOUTS = (0.0, 0.05, 0.15)


def conv_block(inputs: int, outputs: int, stride: int = 1, groups: int | None = None) -> nn.Module:
    """Without `groups` it uses BatchNorm, which treats a crop, a tile and a whole image alike."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
        nn.GroupNorm(groups, outputs) if groups else nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class PaperPyramid(nn.Module):
    """The FPN of the paper: strides 8 to 128."""

    def __init__(self, inputs: Sequence[int], recipe: Recipe) -> None:
        super().__init__()
        width = recipe.channels
        self.laterals = nn.ModuleList(nn.Conv2d(count, width, 1) for count in inputs)
        self.outputs = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for _ in inputs)
        self.to_stride_64 = nn.Conv2d(width, width, 3, 2, padding=1)
        self.to_stride_128 = nn.Conv2d(width, width, 3, 2, padding=1)
        for name, parameter in self.named_parameters():
            (nn.init.zeros_ if name.endswith("bias") else nn.init.xavier_uniform_)(parameter)

    def forward(self, maps: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """The levels, finest first, and the finest again for the components."""
        merged = [lateral(features) for lateral, features in zip(self.laterals, maps, strict=True)]
        for level in reversed(range(len(merged) - 1)):
            merged[level] = merged[level] + functional.interpolate(
                merged[level + 1], scale_factor=2
            )
        levels = [output(features) for output, features in zip(self.outputs, merged, strict=True)]
        levels.append(self.to_stride_64(levels[-1]))
        levels.append(self.to_stride_128(levels[-1].relu()))
        return levels, levels[:1]


class SmallPyramid(nn.Module):
    """Strides 8 to 32 from maps at 4, 8 and 16, and a detailed map for the refiner."""

    def __init__(self, inputs: Sequence[int], recipe: Recipe) -> None:
        super().__init__()
        width = recipe.channels
        widths = (DETAIL_CHANNELS, width, width)
        self.laterals = nn.ModuleList(
            _lateral(*sizes) for sizes in zip(inputs[1:], widths, _DROPOUTS, strict=True)
        )
        self.mix = conv_block(width, width, groups=recipe.norm_groups)
        self.to_stride_32 = conv_block(width, width, 2, recipe.norm_groups)
        self.to_detail = nn.Conv2d(width, DETAIL_CHANNELS, 1)

    def forward(self, maps: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """The levels, finest first, and the refiner's inputs: pixels, detail and context."""
        pixels, *frozen = maps
        at_4, at_8, at_16 = (
            lateral(features) for lateral, features in zip(self.laterals, frozen, strict=True)
        )
        at_16 = at_16 + self.mix(at_16)
        at_32 = self.to_stride_32(at_16)
        at_16 = at_16 + doubled(at_32)
        at_8 = at_8 + doubled(at_16)
        detail = (at_4 + doubled(self.to_detail(at_8))).relu()
        return [at_8, at_16, at_32], [pixels, detail, at_16]


def _lateral(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    # Frozen channels differ widely in scale; standardising them speeds up learning.
    return nn.Sequential(
        nn.BatchNorm2d(inputs, affine=False), nn.Dropout2d(dropout), nn.Conv2d(inputs, outputs, 1)
    )


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2, mode="bilinear")
