"""Density-based clustering at every radius at once."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd

from skcluster._core.clusterer import number_by_first_appearance
from skcluster._core.dissimilarities import USE_A_SAMPLE, Dissimilarities
from skcluster._core.offers import Offers
from skcluster._neighbors import neighbors_of
from skcluster._neighbors.merges import leaf_order
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.checks import check_choice, check_integer
from skcluster._runtime.memory import require_memory
from skcluster._state import all_or_nothing
from skcluster._table import NOISE, expand
from skcluster.density.base import DensityClusterer
from skcluster.density.condensed_tree import NONE, CondensedTree
from skcluster.density.reachability import TIE, Reachability
from skcluster.density.repeats import USUAL_MIN_SAMPLES, core_distances, usual_min_samples
from skcluster.distance.resolve import Metric
from skcluster.distance.source import Source

_FEWEST_IN_A_CLUSTER = 5

_BYTES_PER_ROW = 280  # for the spanning tree and the condensed one, at their peak


class HDBSCAN(DensityClusterer):
    """Find clusters of any shape and of different densities, and call the other rows noise.

    It finds DBSCAN's clusters for every radius, and keeps those that last over the widest range of
    densities.

    A new row joins the cluster of its nearest clustered row, if it is close enough. That is, both
    that row and ``min_samples`` rows in all must be within the radius at which the cluster
    merges with another. Otherwise it is noise. See :ref:`hdbscan`.

    Parameters
    ----------
    min_cluster_size : int or "auto", default="auto"
        The smallest group that you would call a cluster. ``"auto"`` is the square root of the
        number of rows, and at least 5. Try 5 to 20 if you expect dozens of clusters, or rare ones.
    min_samples : int, default=None
        How many neighbours, counting the row itself, are used to measure its density. Try 5 to 25;
        higher values leave more noise. By default it is ``min_cluster_size``. If that is
        ``"auto"``, it is 5, or more if rows repeat, as ratings do.
    metric : str, distance transformer or callable, default="auto"
        How rows are compared. ``"auto"`` is Euclidean distance if every column is numeric, and
        Gower's distance otherwise. Try ``"manhattan"`` if there are outliers, and ``"cosine"`` for
        embeddings or word counts. :ref:`metric` lists the other choices.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        ``"eom"`` (excess of mass) keeps the clusters that last longest. Try ``"leaf"``, which keeps
        the finest ones, if one cluster swallows several groups.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core. It never changes the result.
    verbose : int, default=0
        Pass 1 to show progress bars.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered from 0 in order of first appearance; -1 is noise. If the rows
        never split into two clusters, all are noise.
    n_clusters_ : int
        The number of clusters.
    probabilities_ : ndarray of shape (n_samples,)
        How firmly each row belongs to its cluster: 1 in its densest part, and 0 for noise.
    outlier_scores_ : ndarray of shape (n_samples,)
        The GLOSH score, from 0 to 1. It is high if a row's surroundings are much sparser than the
        densest part of the nearest cluster. It is NaN for a row that is not in the tree.
    condensed_tree_ : DataFrame
        One row for each cluster that was considered. It gives the cluster's ``parent``, ``size``
        and ``stability``, the ``radius`` at which it splits from its parent, and its ``label`` (-1
        if it was not kept).
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The whole tree, in the form of ``scipy.cluster.hierarchy``.
    leaf_indices_ : ndarray of shape (n_samples,)
        The position in ``X`` of each leaf. A row with no values is not in the tree.
    leaf_order_ : ndarray of shape (n_samples,)
        The rows' positions, from left to right in the whole tree.
    min_cluster_size_, min_samples_ : int
        The values that were used.
    metric_ : distance transformer
        The fitted distance.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of str
        The columns' names, if they are all strings.

    References
    ----------
    - Campello, Moulavi and Sander (2013). Density-based clustering based on hierarchical density
      estimates. *Advances in Knowledge Discovery and Data Mining*.
      https://doi.org/10.1007/978-3-642-37456-2_14

    Examples
    --------
    >>> from skcluster import HDBSCAN
    >>> model = HDBSCAN(3).fit([[0], [0.1], [0.2], [0.3], [10], [12], [14], [16], [50]])
    >>> model.labels_
    array([ 0,  0,  0,  0,  1,  1,  1,  1, -1])
    >>> model.predict([[1], [35]])
    array([ 0, -1])
    """

    offers = Offers(density=True, any_shape=True)
    _NOT_FOR_PREDICT = (
        "probabilities_",
        "outlier_scores_",
        "linkage_matrix_",
        "leaf_indices_",
        "condensed_tree_",
    )

    def __init__(
        self,
        min_cluster_size: int | str = "auto",
        *,
        min_samples: int | None = None,
        metric: Metric = "auto",
        cluster_selection_method: str = "eom",
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.metric = metric
        self.cluster_selection_method = cluster_selection_method
        self.n_jobs = n_jobs
        self.verbose = verbose

    @all_or_nothing
    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : table of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed
            The rows, or their dissimilarities, square or condensed.
        y : ignored
            Not used. Pipelines pass it.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_choice("cluster_selection_method", self.cluster_selection_method, ("eom", "leaf"))
        training = Dissimilarities.of(X, self.metric, self.n_jobs, self.verbose)
        purpose = f"A tree of {len(training):,} rows"
        require_memory(_BYTES_PER_ROW * len(training), purpose, USE_A_SAMPLE)
        rows = training.completed
        weights = np.ones(len(rows))
        least, needed = self._sizes_for(rows)

        whole = rows.remember(
            (Reachability, needed), lambda: Reachability.of(rows, rows.neighbors(), weights, needed)
        )
        tree, leaves = CondensedTree.of(whole, least), whole.leaves
        members = np.full(len(rows), NONE)
        members[leaves] = tree.select(self.cluster_selection_method)[tree.last_clusters]
        clusters, radii = members.copy(), tree.births
        if (
            self.min_cluster_size == "auto"
            and self.min_samples is None
            and needed > USUAL_MIN_SAMPLES
        ):
            # Among coarse values, half of the rows can tie at the radius at which clusters part.
            radii, is_stray = radii * (1 + TIE), members[leaves] == NONE
            strays, cores = leaves[is_stray], whole.heights[: len(leaves)][is_stray]
            clusters[strays] = _join(
                rows.streamed().take(rows=strays), cores, members, radii, self.n_jobs
            )
        labels = np.full(len(rows), NOISE)
        labels[clusters != NONE], kept = number_by_first_appearance(clusters[clusters != NONE])

        self._store(training, labels, farthest=np.inf)
        self._store_completed(training, rows)
        # Noise adds to the density round a new row, so it is kept, under a label of its own.
        self._metric_labels = training.expand(np.where(members == NONE, len(kept), labels))
        self._weights = training.expand(weights, 0)
        self._needed = needed
        self._radii = radii[kept]
        self.min_cluster_size_, self.min_samples_ = least, needed
        self.linkage_matrix_ = whole.linkage.copy()
        self.leaf_indices_ = training.positions[leaves]
        in_tree = np.isin(np.arange(len(training.kept)), self.leaf_indices_, kind="table")
        self.probabilities_ = expand(tree.probabilities(clusters[leaves]), in_tree, 0)
        self.outlier_scores_ = expand(tree.outlier_scores(), in_tree, np.nan)
        self.condensed_tree_ = _as_frame(tree, kept)
        return self

    @property
    def leaf_order_(self) -> Integers:
        """The positions of the rows as the dendrogram draws them, from left to right."""
        return self.leaf_indices_[leaf_order(self.linkage_matrix_)]

    def compact(self) -> Self:
        model = super().compact()
        if len(model._weights) > len(model._metric_labels):  # blank rows have gone
            model._weights = self._weights[self._rows_for_predict()]
        return model

    def _sizes_for(self, rows: Dissimilarities) -> tuple[int, int]:
        """``min_cluster_size`` and ``min_samples``."""
        needed = self.min_samples
        if needed is not None:
            needed = check_integer("min_samples", needed, 1, besides="None")
        if self.min_cluster_size != "auto":
            least = check_integer("min_cluster_size", self.min_cluster_size, 2, besides="'auto'")
            return least, needed or least
        least = max(_FEWEST_IN_A_CLUSTER, math.isqrt(len(rows)))
        if needed is not None:
            return least, needed
        needed = usual_min_samples(rows, np.ones(len(rows)))
        return max(least, needed), needed

    def _label(self, new: Dissimilarities) -> Integers:
        new = self._complete(new)
        weights = self._weights[self._metric_labels != NOISE]
        cores = core_distances(new, new.neighbors(), weights, self._needed)
        return _join(new.streamed(), cores, self._core_labels(), self._radii, self.n_jobs)

    def _core_labels(self) -> Integers:
        labels, weights = self._training_labels, self._weights[self._metric_labels != NOISE]
        return np.where((labels < self.n_clusters_) & (weights > 0), labels, NOISE)

    def _cluster_figures(self) -> dict[str, Any]:
        kept = self.condensed_tree_.query("label >= 0").sort_values("label")
        return {name: kept[name].to_numpy() for name in ("radius", "stability")}


def _join(
    source: Source, cores: Floats, labels: Integers, radii: Floats, n_jobs: int | None
) -> Integers:
    """Give the source's rows the label of their nearest labelled row, if that is within reach."""
    if not (len(cores) and len(members := np.flatnonzero(labels != NOISE))):
        return np.full(source.shape[0], NOISE)
    rows, distances = neighbors_of(source.take(columns=members), n_jobs).k_nearest(1)
    nearest = labels[members[rows[:, 0]]]
    return np.where(np.maximum(cores, distances[:, 0]) < radii[nearest], nearest, NOISE)


def _as_frame(tree: CondensedTree, kept: Integers) -> pd.DataFrame:
    labels = np.full(len(tree.parents), NOISE)
    labels[kept] = np.arange(len(kept))
    columns = {"parent": tree.parents, "size": tree.sizes.astype(np.intp), "radius": tree.births}
    return pd.DataFrame(columns | {"stability": tree.stabilities, "label": labels}).rename_axis(
        "node"
    )
