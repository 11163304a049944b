"""The contour refiner: moves a polygon's vertices onto the boundary, beyond what rays express."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from polarnext.networks.pyramid import DETAIL_CHANNELS, DETAIL_STRIDE

VERTICES = 64
_WIDTH = 64
# Where a vertex looks along its normal, in units of the pass's reach.
_DETAIL_OFFSETS = (-1.0, 0.0, 1.0)
_PIXEL_OFFSETS = (-1.0, -0.6, -0.3, -0.1, 0.1, 0.3, 0.6, 1.0)


@dataclass(frozen=True)
class Refined:
    # (polygons, VERTICES, 2)
    vertices: Tensor
    # How well each polygon is expected to fit its object, (polygons,).
    fit_logits: Tensor


class ContourRefiner(nn.Module):
    def __init__(self, passes: int) -> None:
        super().__init__()
        self.passes = nn.ModuleList(_Pass(reach=0.25 * 0.45**index) for index in range(passes))

    def forward(
        self, detail: list[Tensor], images: Tensor, starts: Tensor, polygons: Tensor
    ) -> list[Refined]:
        """Each pass's result. `images` says which image of the batch each polygon lies in."""
        pixels, features = (level.permute(0, 2, 3, 1).contiguous() for level in detail)
        # Many small gradients add up in this map, which bfloat16 would round away.
        features = features.float()
        at_start = _read(features, DETAIL_STRIDE, images, starts[:, None])
        results = []
        for step in self.passes:
            polygons = evenly_spaced(polygons.detach(), VERTICES)
            results.append(step(pixels, features, images, at_start, polygons))
            polygons = results[-1].vertices
        return results


class _Pass(nn.Module):
    def __init__(self, reach: float) -> None:
        super().__init__()
        self.reach = reach
        inputs = DETAIL_CHANNELS * len(_DETAIL_OFFSETS) + 3 * len(_PIXEL_OFFSETS) + 5
        self.from_vertex = nn.Linear(inputs, _WIDTH)
        self.from_start = nn.Linear(DETAIL_CHANNELS, _WIDTH, bias=False)
        self.blocks = nn.Sequential(*(_RingBlock(gap) for gap in (1, 3, 9)))
        self.move = nn.Linear(_WIDTH, 2)
        self.fit = nn.Linear(_WIDTH, 1)
        nn.init.zeros_(self.move.weight)
        nn.init.zeros_(self.move.bias)

    def forward(
        self, pixels: Tensor, features: Tensor, images: Tensor, at_start: Tensor, polygons: Tensor
    ) -> Refined:
        spokes = polygons - polygons.mean(1, keepdim=True)
        radius = spokes.norm(dim=2, keepdim=True).mean(1, keepdim=True).clamp(min=2)
        along = functional.normalize(polygons.roll(-1, 1) - polygons.roll(1, 1), dim=2)
        outward = torch.stack([along[..., 1], -along[..., 0]], 2)
        reach = radius * self.reach

        def across(source: Tensor, stride: int, offsets: tuple[float, ...]) -> Tensor:
            shifts = (outward * reach)[:, :, None] * polygons.new_tensor(offsets)[:, None]
            return _read(source, stride, images, polygons[:, :, None] + shifts)

        colours = across(pixels, 1, _PIXEL_OFFSETS)
        seen = [
            across(features, DETAIL_STRIDE, _DETAIL_OFFSETS).flatten(2),
            (colours - colours.mean(2, keepdim=True)).flatten(2),
            spokes / radius,
            outward,
            (radius / 32).log().expand(-1, VERTICES, 1),
        ]
        state = (self.from_vertex(torch.cat(seen, 2)) + self.from_start(at_start)).relu()
        state = self.blocks(state)
        move = self.move(state).float()
        vertices = polygons + reach * (move[..., :1] * outward + move[..., 1:] * along)
        return Refined(vertices, self.fit(state.mean(1))[:, 0].float())


class _RingBlock(nn.Module):
    """A residual convolution around the ring, as one matrix product: the fastest on processors."""

    def __init__(self, gap: int) -> None:
        super().__init__()
        self.gap = gap
        self.mix = nn.Linear(3 * _WIDTH, _WIDTH, bias=False)
        self.norm = nn.LayerNorm(_WIDTH)

    def forward(self, state: Tensor) -> Tensor:
        neighbours = torch.cat([state.roll(self.gap, 1), state, state.roll(-self.gap, 1)], 2)
        return state + self.norm(self.mix(neighbours)).relu()


def evenly_spaced(polygons: Tensor, count: int) -> Tensor:
    """The same closed polygons with `count` vertices at equal distances along each."""
    edges = polygons.roll(-1, 1) - polygons
    lengths = edges.norm(dim=2).clamp(min=1e-6)
    reached = lengths.cumsum(1)
    wanted = reached[:, -1:] * torch.arange(count, device=polygons.device) / count
    edge = torch.searchsorted(reached, wanted)
    share = 1 - (reached.gather(1, edge) - wanted) / lengths.gather(1, edge)
    edge = edge[..., None]
    return polygons.take_along_dim(edge, 1) + share[..., None] * edges.take_along_dim(edge, 1)


def _read(maps: Tensor, stride: int, images: Tensor, points: Tensor) -> Tensor:
    """Bilinear samples of (images, rows, columns, channels) at (polygons, ..., 2) input pixels.

    Unlike `grid_sample`, this takes any number of polygons from each image.
    """
    _, rows, columns, channels = maps.shape
    x, y = (points.flatten(1, -2) / stride - 0.5).unbind(2)
    x, y = x.clamp(0, columns - 1.001), y.clamp(0, rows - 1.001)
    right, below = x.frac(), y.frac()
    corner = (images[:, None] * rows + y.long()) * columns + x.long()
    corners = corner.reshape(-1, 1) + corner.new_tensor([0, 1, columns, columns + 1])
    weights = [(1 - right) * (1 - below), right * (1 - below), (1 - right) * below, right * below]
    samples = functional.embedding_bag(
        corners,
        maps.view(-1, channels),
        per_sample_weights=torch.stack(weights, 2).view(-1, 4).to(maps.dtype),
        mode="sum",
    )
    return samples.view(*points.shape[:-1], channels)
