"""Sums of squares and products of points about their cluster means."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import pdist, squareform

from skcluster._core.means import cluster_means, cluster_sums
from skcluster._runtime.arrays import Floats, Integers
from skcluster.metrics.indices.abstention import Abstention

_ROUNDING = 1e-14  # relative: what is left of a constant when its mean is taken away
_RANK_TOLERANCE = 1e-11  # of the eigenvalues, once the columns have unit length


class Scatter:
    """The points under one partition. That of a single cluster gives the totals."""

    def __init__(self, points: Floats, labels: Integers) -> None:
        self.points, self.labels = points, labels
        self.n, self.p = points.shape
        self.sizes = np.bincount(labels)
        self.k = len(self.sizes)
        self.centroids = cluster_means(points, labels, self.k)
        squares = np.square(self._residuals())
        #: (clusters, columns)
        self.column_squares = cluster_sums(squares, labels, self.k)[0]
        self.cluster_squares = self.column_squares.sum(axis=1)
        self.trace = self.cluster_squares.sum()
        self.mean_radius = np.sqrt(squares.sum(axis=1)).mean()

    def _residuals(self) -> Floats:
        return self.points - self.centroids[self.labels]

    @cached_property
    def matrix(self) -> Floats:
        if self.p >= self.n:
            raise Abstention("needs more rows than columns")
        residuals = self._residuals()
        return residuals.T @ residuals

    @cached_property
    def regular_matrix(self) -> Floats:
        """The matrix, if it can be inverted."""
        matrix, where = self.matrix, "" if self.k == 1 else f" within the {self.k} clusters"
        lengths = np.sqrt(np.diag(matrix))
        typical = np.median(abs(self.points[:: 1 + self.n // 256]), axis=0)
        if (lengths <= _ROUNDING * np.sqrt(self.n) * typical).any():
            raise Abstention(f"cannot take a column that is constant{where}")
        if self.p > self.n - self.k:
            raise Abstention(f"needs more rows than columns plus clusters at k={self.k}")
        if np.linalg.eigvalsh(matrix / lengths / lengths[:, None])[0] < _RANK_TOLERANCE:
            raise Abstention(f"cannot take columns that are collinear{where}")
        return matrix

    @cached_property
    def log_determinant(self) -> float:
        return np.linalg.slogdet(self.regular_matrix).logabsdet

    @cached_property
    def variance_norms(self) -> Floats:
        """For each cluster, the length of its vector of column variances."""
        return np.hypot.reduce(self.column_squares / self.sizes[:, None], axis=1)

    @cached_property
    def centroid_distances(self) -> Floats:
        return squareform(pdist(self.centroids))
