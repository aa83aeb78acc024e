"""Partitions for EM to start from."""

import numpy as np

from skcluster._core.clusterer import number_by_first_appearance
from skcluster._runtime.arrays import Floats, Integers
from skcluster.centroid import KMeansR
from skcluster.distance.repeats import distinct_rows
from skcluster.distance.source import nearest_columns
from skcluster.distance.vector_sources import MinkowskiSource
from skcluster.hierarchy import Agglomerative

_MOST_TREE_ROWS = 2000
_KMEANS_STARTS = 5


def first_partitions(
    rows: Floats, weights: Floats, ks: list[int], seed: int, n_jobs: int | None
) -> dict[int, list[Integers]]:
    """For each k, the distinct partitions among two that go wrong in different ways.

    One is k-means in the columns' own units. The other is Ward's tree on standardised rows whose
    principal axes are half equalised, which lets long, thin clusters come apart. Scrucca and
    Raftery (2015), "Improved initialisation of model-based clustering using Gaussian hierarchical
    partitions".
    """
    most = len(distinct_rows(MinkowskiSource(rows, rows), ks[-1]))
    random = np.random.default_rng(seed)
    sample = np.sort(random.permutation(len(rows))[: max(_MOST_TREE_ROWS, most)])
    points = _half_whitened(rows, weights)
    tree = Agglomerative(1, linkage="ward", metric="euclidean", n_jobs=n_jobs)
    tree.fit(points[sample], members=weights[sample])
    nearest = nearest_columns(MinkowskiSource(points, points[sample]), n_jobs)[0]
    nearest[sample] = np.arange(len(sample))

    partitions: dict[int, list[Integers]] = {k: [] for k in ks}
    for k in (k for k in ks if k <= most):
        means = KMeansR(k, n_init=_KMEANS_STARTS, random_state=seed, n_jobs=n_jobs)
        by_tree = number_by_first_appearance(tree.cut(k)[nearest])[0]
        by_means = (
            number_by_first_appearance(means.fit(rows, sample_weight=weights).labels_)[0]
            if k > 1
            else by_tree
        )
        partitions[k] = [by_tree] if np.array_equal(by_tree, by_means) else [by_tree, by_means]
    return partitions


def _half_whitened(rows: Floats, weights: Floats) -> Floats:
    centred = rows - np.average(rows, axis=0, weights=weights)
    spreads = np.sqrt(np.average(np.square(centred), axis=0, weights=weights))
    scaled, roots = (
        centred / np.where(np.ptp(rows, axis=0) > 0, spreads, np.inf),
        np.sqrt(weights)[:, None],
    )
    scores, singular_values, _ = np.linalg.svd(scaled * roots, full_matrices=False)
    return scores / roots * np.sqrt(singular_values)
