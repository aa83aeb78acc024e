"""What a partition of some points is judged by. No measure needs the true groups."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from skcluster._core.dissimilarities import Dissimilarities
from skcluster._core.means import cluster_means
from skcluster._core.score import Comparison
from skcluster._neighbors import nearest_rows
from skcluster._runtime.arrays import Floats, Integers
from skcluster._table import NOISE
from skcluster.metrics.contingency import pairs_together
from skcluster.metrics.links import Links

_CLEARLY_CLOSER = 0.85
_LEAST_VARIANCE = 1e-5  # of standardised points


@dataclass(frozen=True, eq=False)
class Points:
    """Euclidean rows, each *linked* to its nearest others."""

    space: Dissimilarities

    @cached_property
    def rows(self) -> Floats:
        return self.space.coordinates

    @cached_property
    def _links(self) -> Links:
        return Links.of(self.space)

    def without_noise(self, labels: Integers) -> Integers:
        """Give noise to the nearest cluster, so that no method gains by leaving hard rows out."""
        labels = labels.copy()
        noise = np.flatnonzero(labels == NOISE)
        if len(noise):
            clustered = np.flatnonzero(labels != NOISE)
            source = self.space.source.take(noise, clustered)
            labels[noise] = labels[clustered[nearest_rows(source, self.space.n_jobs)]]
        return labels

    def silhouette(self, labels: Integers) -> float:
        return Comparison.within(self.space, labels).balanced_silhouette(None)

    def cuts(self, labels: Integers) -> Floats:
        """For each row, the share of its links that lead to another cluster."""
        return self._links.cut_by(labels).mean(axis=1)

    def crossing(self, labels: Integers) -> float:
        """The share of links that are cut, over the share that random labels would cut."""
        by_chance = 1 - np.square(np.bincount(labels) / len(labels)).sum()
        return float(self.cuts(labels).mean() / by_chance) if by_chance else 1.0

    def peaks(self, labels: Integers) -> float:
        """The share of rows that are clearly denser than any place on their cluster's border."""
        nearest, distances = self._links
        spacings = distances.mean(axis=1)
        at_border = np.full(labels.max() + 1, np.inf)
        rows, places = np.nonzero(self._links.cut_by(labels))
        across = np.maximum(spacings[rows], spacings[nearest[rows, places]])
        np.minimum.at(at_border, labels[rows], across)
        return float(np.mean(spacings < _CLEARLY_CLOSER * at_border[labels]))

    def gaussian_fit(self, labels: Integers) -> float:
        """Half the BIC for each row, but for a constant, with a Gaussian for each cluster."""
        n, width = self.rows.shape
        sizes = np.bincount(labels)
        means = cluster_means(self.rows, labels, len(sizes), None)
        own = self.rows - means[labels]
        covariances = np.zeros((len(sizes), width, width))
        np.add.at(covariances, labels, own[:, :, None] * own[:, None])
        covariances = covariances / sizes[:, None, None] + _LEAST_VARIANCE * np.eye(width)
        whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
        white = whiteners @ self.rows.T - whiteners @ means[:, :, None]
        constants = np.log(sizes) + np.log(np.einsum("kii->ki", whiteners)).sum(axis=1)
        logs = logsumexp(constants[:, None] - np.einsum("kai,kai->ki", white, white) / 2, axis=0)
        n_parameters = len(sizes) * (width + 1) * (width + 2) / 2
        return float(logs.mean() - n_parameters * np.log(n) / (2 * n))


def agreement(first: Integers, second: Integers) -> float:
    """The adjusted Rand index, in which a row of noise is a cluster of its own."""
    both, in_first, in_second = pairs_together(first, second)
    expected = in_first * in_second / math.comb(len(first), 2)
    room = (in_first + in_second) / 2 - expected
    return float((both - expected) / room) if room else 1.0
