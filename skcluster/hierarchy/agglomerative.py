"""Agglomerative hierarchical clustering."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any, Self, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skcluster._core.clusterer import require_summable
from skcluster._core.numeric import origin_for
from skcluster._neighbors import boruvka, prim, suits_tree
from skcluster._neighbors.merges import Merges
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.checks import check_choice, check_weights
from skcluster._runtime.memory import fits
from skcluster._runtime.progress import Progress, progress_bar
from skcluster._table import Table
from skcluster.distance import MahalanobisDistance, PairwiseDistance
from skcluster.distance.repeats import first_rows, may_repeat_often, number_distinct_rows
from skcluster.distance.resolve import Metric, resolve_metric
from skcluster.distance.source import Source
from skcluster.distance.storage import fill_condensed
from skcluster.distance.undefined import WatchedSource
from skcluster.distance.vector_sources import MinkowskiSource
from skcluster.hierarchy import centers, stored
from skcluster.hierarchy.base import TreeClusterer
from skcluster.hierarchy.linkages import LINKAGES, SINGLE

_MOST_CLASSIC_ROWS = 5000
_FEWEST_ROWS_PER_COLUMN = 32


class Agglomerative(TreeClusterer):
    """Agglomerative clustering, with the tree of R's ``hclust``.

    It starts with one cluster for each row and merges the closest two until one is left. Every
    linkage takes every metric. A new row gets the label of its nearest training row.
    See :ref:`agglomerative`.

    Parameters
    ----------
    n_clusters : int or None, default=2
        The number of clusters in ``labels_``.
    linkage : str, default="ward"
        ``"single"``, ``"complete"`` (R's default), ``"average"``, ``"mcquitty"``
        (``"weighted"``), ``"flexible"``, ``"ward"`` (``"ward.D2"``), ``"centroid"`` or
        ``"median"``. The last three work on squared dissimilarities and report their roots;
        ``"ward.D"``, ``"centroid.D"`` and ``"median.D"`` work on them as given.
    metric : str, distance transformer or callable, default="auto"
        Euclidean if every column is numeric, else Gower. See :ref:`metric` for the other forms.
    distance_threshold : float, default=None
        Cut at this height instead, keeping the merges up to and including it. Leave
        ``n_clusters`` at its default, or set it to None.
    beta : float, default=-0.25
        The parameter of ``"flexible"``, from -1 to below 1. Lower values give more even clusters.
    algorithm : {"auto", "classic"}, default="auto"
        ``"classic"`` breaks ties as ``hclust`` does. ``"auto"`` promises that up to 5,000 rows;
        above, it may break ties in any way.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core. It never changes the result.
    verbose : int, default=0
        Show progress bars if true.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered from 0 in order of first appearance.
    n_clusters_ : int
        The number of clusters in ``labels_``.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The tree in the form of ``scipy.cluster.hierarchy``.
    children_ : ndarray of shape (n_samples - 1, 2)
        The two sides of each merge. Number ``n_samples + s`` is the cluster made at step s.
    distances_ : ndarray of shape (n_samples - 1,)
        The heights, in the order of the merges.
    coefficient_ : float
        The agglomerative coefficient of ``agnes``; near 1, the structure is strong.
    metric_ : distance transformer
        The fitted distance.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of str
        Their names, if they are all strings.

    Examples
    --------
    >>> from skcluster import Agglomerative
    >>> model = Agglomerative(2, linkage="average").fit([[0], [1], [5], [7], [20]])
    >>> model.labels_
    array([0, 0, 0, 0, 1])
    >>> model.distances_
    array([ 1.  ,  2.  ,  5.5 , 16.75])
    >>> model.cut(height=3)
    array([0, 0, 1, 1, 2])
    """

    _without_matrix = (
        "Fit on a sample of the rows, and label the rest with predict. Single linkage stores none "
        "under algorithm='auto', nor do ward, centroid and median on Euclidean rows without gaps."
    )

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        linkage: str = "ward",
        metric: Metric = "auto",
        distance_threshold: float | None = None,
        beta: float = -0.25,
        algorithm: str = "auto",
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.linkage = linkage
        self.metric = metric
        self.distance_threshold = distance_threshold
        self.beta = beta
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: TableLike, y: Any = None, members: ArrayLike | None = None) -> Self:
        """Build the tree and cut it.

        Parameters
        ----------
        X : table of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed
            The rows, or their dissimilarities, square or condensed.
        y : ignored
            Present for pipelines.
        members : array of shape (n_samples,), optional
            If the rows are clusters already, their sizes. As in ``hclust``, these only enter the
            linkage's formula: the dissimilarities must be those between the clusters.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, members=members)

    def _check_parameters(self) -> int:
        check_choice("linkage", self.linkage, LINKAGES)
        check_choice("algorithm", self.algorithm, ("auto", "classic"))
        if not (isinstance(self.beta, Real) and -1 <= float(self.beta) < 1):
            raise ValueError(f"beta must be at least -1 and below 1; got {self.beta!r}.")
        return super()._check_parameters()

    def _require_room(self, table: Table) -> None:
        """Refuse now what must fail. The rest is known only once the rows are encoded."""
        linkage, n_pairs = LINKAGES[self.linkage], math.comb(table.shape[0], 2)
        if not (self._is_classic(table.shape[0]) or fits(8 * n_pairs)):
            distance = resolve_metric(self.metric, table)
            has_points = isinstance(distance, PairwiseDistance | MahalanobisDistance)
            if linkage.formula == SINGLE or (
                linkage.squared and has_points and not table.is_sparse
            ):
                return
            if self.metric != "precomputed" and may_repeat_often(table):
                return
        self._require_matrix_room(table, n_pairs)

    def _is_classic(self, n_rows: int) -> bool:
        return self.algorithm == "classic" or n_rows <= _MOST_CLASSIC_ROWS

    def _prepare(self, table: Table, source: Source, members: ArrayLike | None = None) -> Merges:
        n_rows = table.shape[0]
        sizes = check_weights("members", members, n_rows, allow_zero=False)
        with progress_bar(self.verbose, "Merges", n_rows - 1) as progress:
            if self._is_classic(n_rows) or (members is not None and self.linkage != "single"):
                return self._on_matrix(table, table.row_names, source, sizes, None, progress)

            # Identical rows merge first, at height 0, and go on as one.
            numbers = number_distinct_rows(source)
            firsts, repeats = first_rows(numbers), np.bincount(numbers)
            copies = np.delete(np.arange(n_rows), firsts)
            progress.update(len(copies))
            distinct = source.take(firsts, firsts) if len(copies) else source
            merges = self._merge(table, table.row_names[firsts], distinct, repeats, progress)
        return Merges(
            np.vstack([np.column_stack([firsts[numbers[copies]], copies]), firsts[merges.rows]]),
            np.append(np.zeros(len(copies)), merges.heights),
        )

    def _merge(
        self, table: Table, names: pd.Index, source: Source, repeats: Integers, progress: Progress
    ) -> Merges:
        """Take the fastest exact route."""
        linkage, sizes = LINKAGES[self.linkage], repeats.astype(np.float64)
        if linkage.formula == SINGLE and suits_tree(source):
            self._farthest = _diagonal(source)
            return boruvka.span(source, self.n_jobs, progress)
        if linkage.formula == SINGLE:
            watched = WatchedSource(source, substitute=np.inf)
            edges = prim.span(watched, self.n_jobs, progress)
            self._note_farthest(watched, names)
            return edges._replace(heights=np.minimum(edges.heights, self._farthest))
        if linkage.squared and _suits_centers(source):
            self._farthest = _diagonal(source)
            points = source.right - origin_for(source.right)
            return centers.agglomerate(points, sizes, linkage.formula, self.n_jobs, progress)
        return self._on_matrix(table, names, source, sizes, repeats, progress)

    def _on_matrix(
        self,
        table: Table,
        names: pd.Index,
        source: Source,
        sizes: Floats,
        repeats: Integers | None,
        progress: Progress,
    ) -> Merges:
        n_pairs = math.comb(len(sizes), 2)
        self._require_matrix_room(table, n_pairs)
        matrix = self._store(names, source, fill_condensed, np.empty(n_pairs))
        linkage = LINKAGES[self.linkage]._replace(beta=float(self.beta))
        as_r = self._is_classic(table.shape[0])
        return stored.agglomerate(
            matrix, sizes, linkage, self.n_jobs, progress, ties_as_r=as_r, repeats=repeats
        )


def _suits_centers(source: Source) -> TypeGuard[MinkowskiSource]:
    """Dense Euclidean points, unless so wide that the matrix is faster and not much larger."""
    if not isinstance(source, MinkowskiSource) or source.is_sparse or source.coordinates is None:
        return False
    n_rows, n_features = source.right.shape
    return n_rows > _FEWEST_ROWS_PER_COLUMN * n_features


def _diagonal(source: MinkowskiSource) -> float:
    """The length across the rows' bounding box, which no dissimilarity exceeds."""
    lowest, highest = source.right.min(axis=0)[None], source.right.max(axis=0)[None]
    across = replace(source, left=lowest, right=highest)
    return require_summable(across.block(slice(0, 1), slice(0, 1)).item())
