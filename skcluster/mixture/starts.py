"""Partitions for EM to start from."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skcluster._core.clusterer import number_by_first_appearance
from skcluster._core.mixed import MISSING, MixedRows
from skcluster._core.weights import sampled_weights
from skcluster._runtime.arrays import Floats, Integers
from skcluster.centroid import KMeansR
from skcluster.distance.repeats import distinct_rows
from skcluster.distance.source import nearest_columns
from skcluster.distance.vector_sources import MinkowskiSource
from skcluster.mixture.agglomeration import agglomerate
from skcluster.preprocessing import MixedEmbedding

_MOST_TREE_ROWS, _MOST_TREE_AXES = 2000, 40
_ROUNDING = 1e-9
_MOST_SAMPLED_ROWS = 5000
_KMEANS_STARTS, _INFORMED_STARTS = 5, 4


class SampledStarts(NamedTuple):
    rows: Integers
    weights: Floats  # with which they stand for all
    partitions: dict[int, list[Integers]]


def mixed_partitions(
    rows: MixedRows, counts: Floats, ks: list[int], n_init: int, seed: int, n_jobs: int | None
) -> SampledStarts:
    """Partition a sample of distinct rows: by a good k-means, by single tries, then at random."""
    random, size = np.random.default_rng(seed), max(_MOST_SAMPLED_ROWS, 50 * ks[-1])
    weights = sampled_weights(counts, size, random) if len(counts) > size else counts
    sample = np.flatnonzero(weights)
    numbers, codes = rows.take(sample)
    table = pd.DataFrame(np.hstack([numbers, np.where(codes == MISSING, np.nan, codes)]))
    types = {j: "numeric" if j < numbers.shape[1] else "nominal" for j in table}
    embedding = MixedEmbedding(column_types=types).set_output(transform="default")
    points = embedding.fit_transform(table, sample_weight=weights[sample])
    most = len(distinct_rows(MinkowskiSource(points, points), ks[-1]))

    def partition(k: int, start: int) -> Integers:
        if k == 1 or k > most:  # some rows differ only in their missing or their wild values
            return np.arange(len(sample)) % k
        if start >= _INFORMED_STARTS:  # more tries of k-means would mostly repeat each other
            return random.permutation(len(sample)) % k
        n_tries = 1 if start else 2 * _KMEANS_STARTS
        means = KMeansR(k, n_init=n_tries, random_state=(seed + start) % 2**32, n_jobs=n_jobs)
        return means.fit(points, sample_weight=weights[sample]).labels_

    partitions = {k: _distinct([partition(k, start) for start in range(n_init)]) for k in ks}
    return SampledStarts(sample, weights[sample], partitions)


def _distinct(partitions: list[Integers]) -> list[Integers]:
    numbered = [number_by_first_appearance(labels)[0] for labels in partitions]
    return list({labels.tobytes(): labels for labels in numbered}.values())


def first_partitions(
    rows: Floats, counts: Floats, ks: list[int], seed: int, n_jobs: int | None, by_tree: bool = True
) -> dict[int, list[Integers]]:
    """For each k, Mclust's partition and that of k-means, which go wrong in different ways."""
    most = len(distinct_rows(MinkowskiSource(rows, rows), ks[-1]))
    feasible, partitions = [k for k in ks if k <= most], {k: list[Integers]() for k in ks}
    cuts = _cuts_of_tree(rows, counts, feasible, seed, n_jobs) if by_tree and feasible else {}
    for k in feasible:
        means = KMeansR(k, n_init=_KMEANS_STARTS, random_state=seed, n_jobs=n_jobs)
        labels = means.fit(rows, sample_weight=counts).labels_
        partitions[k] = _distinct([cuts.get(k, labels), labels])
    return partitions


def _cuts_of_tree(
    rows: Floats, counts: Floats, ks: list[int], seed: int, n_jobs: int | None
) -> dict[int, Integers]:
    """The tree is of a sample of standardised rows, whose principal axes are half equalised.

    Scrucca and Raftery (2015), "Improved initialisation of model-based clustering using Gaussian
    hierarchical partitions".
    """
    points = np.ascontiguousarray(_half_sphered(rows, counts)[:, :_MOST_TREE_AXES])
    random = np.random.default_rng(seed)
    sample = np.sort(random.permutation(len(rows))[: max(_MOST_TREE_ROWS, ks[-1])])
    nearest = nearest_columns(MinkowskiSource(points, points[sample]), n_jobs)[0]
    nearest[sample] = np.arange(len(sample))
    return {k: cut[nearest] for k, cut in agglomerate(points[sample], counts[sample], ks).items()}


def merge_and_split(rows: Floats, shares: Floats, dropped: int, halved: int) -> Integers:
    """Give one component's rows to their second choice, and cut another across its longest axis.

    EM cannot move a component from a crowded region to a bare one. Ueda, Nakano, Ghahramani and
    Hinton (2000), "SMEM algorithm for mixture models".
    """
    labels = np.where(np.arange(shares.shape[1]) == dropped, -1, shares).argmax(axis=1)
    if len(members := np.flatnonzero(labels == halved)) > 1:
        along = _half_sphered(rows[members], np.ones(len(members)))[:, 0]
        labels[members[along > 0]] = dropped
    return labels


def _half_sphered(rows: Floats, counts: Floats) -> Floats:
    centred, roots = rows - np.average(rows, axis=0, weights=counts), np.sqrt(counts)[:, None]
    spreads = np.sqrt(counts @ np.square(centred) / max(counts.sum() - 1, 1))
    scaled = centred / np.where(np.ptp(rows, axis=0) > 0, spreads, np.inf)
    vectors, values, _ = np.linalg.svd(scaled * roots, full_matrices=False)
    rank = max(1, np.count_nonzero(values > _ROUNDING * values[0]))
    return vectors[:, :rank] / roots * np.sqrt(values[:rank])
