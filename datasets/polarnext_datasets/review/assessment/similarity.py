"""Similarity search, the embeddings plot and near-duplicates, from one vector an image."""

from collections import Counter

import fiftyone as fo
import fiftyone.brain as fob
import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import radius_neighbors_graph

from polarnext.records import derived_id
from polarnext_datasets.review.dataset import add_field
from polarnext_datasets.review.documents import Documents

DUPLICATES = "duplicate_group"
_SEARCH, _PLOT = "similarity", "embeddings"
# The cosine distance within which two images are near-duplicates.
_NEAR = 0.05
_FEWEST_TO_PLOT = 4

# By sample id.
Vectors = dict[str, NDArray[np.float32]]


def duplicate_groups(vectors: Vectors) -> dict[str, int]:
    """A number for each sample, which its near-duplicates share, and theirs."""
    near = radius_neighbors_graph(np.stack(list(vectors.values())), _NEAR, metric="cosine")
    return dict(zip(vectors, connected_components(near)[1].tolist(), strict=True))


def publish_duplicates(dataset: fo.Dataset, groups: dict[str, int]) -> None:
    add_field(dataset, DUPLICATES, fo.IntField)
    sizes = Counter(groups.values())
    shared = {sample_id: group for sample_id, group in groups.items() if sizes[group] > 1}
    Documents(dataset).remark_all(DUPLICATES, shared)


def publish_embeddings(dataset: fo.Dataset, vectors: Vectors) -> None:
    digest = derived_id([(key, float(vector[0])) for key, vector in vectors.items()])
    earlier = {_SEARCH, _PLOT}.intersection(dataset.list_brain_runs())
    if len(earlier) == 2 and dataset.info.get("embeddings_digest") == digest:
        return
    for key in earlier:
        dataset.delete_brain_run(key)
    # Naming every sample in a stored view would slow the App down.
    samples = dataset if len(dataset) == len(vectors) else dataset.select(list(vectors))
    rows = np.stack([vectors[key] for key in samples.values("id")])
    fob.compute_similarity(samples, embeddings=rows, brain_key=_SEARCH, backend="sklearn")
    if len(rows) >= _FEWEST_TO_PLOT:
        sizes = {"pca_dims": min(len(rows), 50), "perplexity": min((len(rows) - 1) / 3, 30)}
        fob.compute_visualization(
            samples, embeddings=rows, brain_key=_PLOT, method="tsne", seed=0, verbose=False, **sizes
        )
    dataset.reload()
    dataset.info["embeddings_digest"] = digest
    dataset.save()
