"""Partitions for EM to start from."""

import numpy as np

from skcluster._core.clusterer import number_by_first_appearance
from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.progress import SILENT
from skcluster.centroid.centers import sums_of_squares
from skcluster.centroid.hartigan_wong import hartigan_wong
from skcluster.centroid.starts import kmeans_plusplus
from skcluster.distance.source import distinct_rows, nearest_columns
from skcluster.distance.storage import fill_condensed
from skcluster.distance.vector_sources import MinkowskiSource
from skcluster.hierarchy import stored, tree
from skcluster.hierarchy.linkages import LINKAGES

_MOST_TREE_ROWS = 2000
_KMEANS_STARTS, _KMEANS_PASSES = 5, 20


def first_partitions(
    rows: Floats, ks: list[int], seed: int, n_jobs: int | None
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
    points = _half_whitened(rows)
    among = MinkowskiSource(points[sample], points[sample])
    matrix = fill_condensed(among, np.empty(len(sample) * (len(sample) - 1) // 2), n_jobs)
    merges = stored.agglomerate(matrix, np.ones(len(sample)), LINKAGES["ward"], n_jobs, SILENT)
    linkage = tree.linkage_matrix(merges)
    nearest = nearest_columns(MinkowskiSource(points, points[sample]), n_jobs)[0]
    nearest[sample] = np.arange(len(sample))

    partitions: dict[int, list[Integers]] = {k: [] for k in ks}
    for k in (k for k in ks if k <= most):
        by_tree = number_by_first_appearance(tree.top_nodes(linkage, k)[nearest])[0]
        by_means = (
            number_by_first_appearance(_kmeans(rows, k, seed, n_jobs))[0] if k > 1 else by_tree
        )
        partitions[k] = [by_tree] if np.array_equal(by_tree, by_means) else [by_tree, by_means]
    return partitions


def _half_whitened(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=0)
    spreads = np.where(np.ptp(rows, axis=0) > 0, centred.std(axis=0), np.inf)
    scores, singular_values, _ = np.linalg.svd(centred / spreads, full_matrices=False)
    return scores * np.sqrt(singular_values)


def _kmeans(rows: Floats, k: int, seed: int, n_jobs: int | None) -> Integers:
    runs = (
        hartigan_wong(rows, kmeans_plusplus(rows, k, stream, n_jobs), _KMEANS_PASSES, n_jobs)
        for stream in np.random.SeedSequence(seed).spawn(_KMEANS_STARTS)
    )
    return min(runs, key=lambda run: sums_of_squares(rows, run.labels, run.centers).sum()).labels
