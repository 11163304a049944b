"""The endless, shuffled order in which a run goes through its images."""

import itertools
import math
from collections import Counter
from collections.abc import Container, Iterator

from polarnext.recipes import Recipe
from polarnext.records import derived_id
from polarnext_train.data.samples import Sample

# An image, and the key that decides its views.
Visit = tuple[Sample, str]
_MOST_REPEATS = 3


def visits(
    samples: list[Sample], recipe: Recipe, seed: int, known: Container[str] = ()
) -> Iterator[Visit]:
    """In rounds through all images; those with rare classes come more than once a round.

    Images that an earlier model has `known` come last in each.
    An image's keys depend on no other image, so a later run finds its views in the feature cache.
    """
    rarities = _rarities(samples) if recipe.automatic else {}
    repeated = [
        (sample, repeat)
        for sample in samples
        for repeat in range(
            max((rarities.get(o.category_id, 1) for o in sample.objects), default=1)
        )
    ]
    for turn in itertools.count():
        keyed = [
            (sample, derived_id(seed, turn, repeat, sample.name)) for sample, repeat in repeated
        ]
        yield from sorted(keyed, key=lambda visit: (visit[0].name in known, visit[1]))


def _rarities(samples: list[Sample]) -> dict[int, int]:
    """By category: how often a round shows the images that have it."""
    images = Counter(key for one in samples for key in {o.category_id for o in one.objects})
    commonest = max(images.values(), default=1)
    return {key: min(round(math.sqrt(commonest / n)), _MOST_REPEATS) for key, n in images.items()}
