"""Lloyd's algorithm on Dask. Each round, the workers return their partitions' sums."""

from typing import NamedTuple

import numpy as np

from skcluster._core.partitions import Partitions
from skcluster._runtime.arrays import Floats, Integers
from skcluster.centroid.assignment import nearest_centers
from skcluster.centroid.centers import cluster_sums, sums_of_squares


class Labelling(NamedTuple):
    """Gives each row its nearest centre, but for a few that fill empty clusters."""

    centers: Floats
    moved: dict[int, int]  # from a row's position to its cluster

    def of(self, rows: Floats, start: int) -> Integers:
        labels = nearest_centers(rows, self.centers, 1)
        for row, label in self.moved.items():
            if 0 <= row - start < len(rows):
                labels[row - start] = label
        return labels


class Outcome(NamedTuple):
    labelling: Labelling
    centers: Floats
    withinss: Floats
    n_iter: int
    converged: bool


def lloyd(parts: Partitions, centers: Floats, max_iter: int) -> Outcome:
    """Follow the path of ``lloyd.lloyd``. The means stand still just when the labels do."""
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        labelling, n_iter = Labelling(centers, {}), n_iter + 1
        sums, sizes = parts.sum(_sums, labelling, each=parts.starts)
        if not sizes.all():
            labelling = _fill_empty_clusters(parts, centers, sizes)
            sums, sizes = parts.sum(_sums, labelling, each=parts.starts)
        centers = sums / sizes[:, None]
        converged = n_iter > 1 and np.array_equal(centers, labelling.centers)
    [withinss] = parts.sum(_squares, labelling, centers, each=parts.starts)
    return Outcome(labelling, centers, withinss, n_iter, converged)


def gather_labels(parts: Partitions, labelling: Labelling) -> Integers:
    return np.concatenate(parts.map(labelling.of, each=parts.starts))


def farthest_rows(parts: Partitions, centers: Floats, count: int) -> tuple[Integers, Integers]:
    """The rows farthest from their nearest centre, the farthest first, and their labels."""
    found = parts.map(_farthest, centers, count, each=parts.starts)
    rows, labels, distances = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((rows, -distances))[:count]
    return rows[order], labels[order]


def _fill_empty_clusters(parts: Partitions, centers: Floats, sizes: Integers) -> Labelling:
    candidates = zip(*farthest_rows(parts, centers, len(centers)), strict=True)
    moved = {}
    for empty in np.flatnonzero(sizes == 0):
        row, label = next(each for each in candidates if sizes[each[1]] > 1)
        sizes[label] -= 1
        moved[int(row)] = int(empty)
    return Labelling(centers, moved)


def _sums(rows: Floats, labelling: Labelling, start: int) -> tuple[Floats, Integers]:
    return cluster_sums(rows, labelling.of(rows, start), len(labelling.centers))


def _squares(rows: Floats, labelling: Labelling, centers: Floats, start: int) -> tuple[Floats]:
    return (sums_of_squares(rows, labelling.of(rows, start), centers),)


def _farthest(
    rows: Floats, centers: Floats, count: int, start: int
) -> tuple[Integers, Integers, Floats]:
    labels = nearest_centers(rows, centers, 1)
    distances = np.square(rows - centers[labels]).sum(axis=1)
    farthest = np.argsort(-distances, kind="stable")[:count]
    return start + farthest, labels[farthest], distances[farthest]
