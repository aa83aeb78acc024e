"""What every clusterer shares: ``metric`` in all its forms, ``predict``, ``score``, ``summary``."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from skcluster._core import pseudo_f
from skcluster._core.partitions import lazy_on_dask
from skcluster._neighbors import nearest_rows
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.memory import require_memory
from skcluster._table import Table, open_table, record_columns
from skcluster.distance.base import Distance
from skcluster.distance.precomputed import Precomputed, SymmetricSource
from skcluster.distance.resolve import Metric, as_training_table, resolve_metric
from skcluster.distance.source import ALL, Selection, Source, distinct_rows
from skcluster.distance.storage import fill_symmetric
from skcluster.distance.undefined import WatchedSource

_MOST_ROWS_KEPT = 5000  # up to here, a search keeps the matrix for its indices: 200 MB
_LARGEST_DISSIMILARITY = 1e145


class Clusterer(ClusterMixin, BaseEstimator, ABC):
    """An estimator that labels rows from 0, with -1 for noise."""

    labels_: Integers
    n_jobs: int | None
    verbose: int

    @abstractmethod
    def _cluster_figures(self) -> dict[str, Any]:
        """The method's own columns of :meth:`summary`."""

    def _for_workers(self) -> Self:
        """A copy that can predict, for Dask's workers, which bring their own parallelism."""
        return copy(self).set_params(n_jobs=1, verbose=0)

    def summary(self) -> pd.DataFrame:
        """Describe the clusters of the training rows.

        Returns
        -------
        DataFrame
            One row for each cluster: its ``size``, then the method's own figures.
        """
        check_is_fitted(self, "labels_")
        figures = pd.DataFrame(self._cluster_figures()).rename_axis("cluster")
        figures.insert(0, "size", np.bincount(self.labels_ + 1, minlength=len(figures) + 1)[1:])
        return figures


class MetricClusterer(Clusterer):
    """A clusterer that sees its rows only through the dissimilarities that ``metric`` gives."""

    metric: Metric

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        try:
            tags.input_tags = get_tags(resolve_metric(self.metric)).input_tags
        except ValueError:
            return tags  # fit reports the bad metric
        return tags

    @lazy_on_dask
    def predict(self, X: TableLike) -> Integers:
        """Label each row on its own, by the rule in the class's description.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or (n_rows, n_samples) if precomputed
            Rows with the columns seen at fit, or their dissimilarities to the training rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            The labels. For the training rows they equal ``labels_``.
        """
        return self._predict(*self._open_new(X))

    @abstractmethod
    def _predict(self, table: Table, source: Source) -> Integers:
        """Label the rows of a table, given their dissimilarities to the training rows."""

    def _open_training(self, X: TableLike) -> Table:
        table = as_training_table(X, self.metric)
        record_columns(self, table)
        return table

    def _open_new(self, X: TableLike) -> tuple[Table, Source]:
        check_is_fitted(self, "labels_")
        table = open_table(self, X, reset=False)
        return table, self.metric_._source(table)

    def _fit_metric(self, table: Table, n_clusters: int = 1) -> Source:
        self.metric_ = resolve_metric(self.metric, table)
        source = self.metric_._fit_source(table)
        require_distinct_rows(source, n_clusters)
        return source


class SharedWork(NamedTuple):
    distance: Distance
    source: Source  # the distance's own
    cheapest_source: Source  # a stored copy, if the table is short enough to keep one
    row_names: pd.Index
    fit: Callable[[int], BaseEstimator]


class PartitionClusterer(MetricClusterer):
    """A metric clusterer that leaves no noise, is scored by the pseudo-F and may store a matrix."""

    _farthest: float  # what a pair with nothing to compare counts as
    _without_matrix = "Fit on a sample of the rows, and label the rest with predict."

    @abstractmethod
    def _check_parameters(self) -> int:
        """Check the parameters, and return the fewest distinct rows that they need."""

    def _require_room(self, table: Table) -> None:
        """Refuse a table too long, before any work. By default the method needs a square matrix."""
        if self.metric != "precomputed":  # the user's own matrix may serve
            self._require_matrix_room(table, table.shape[0] ** 2)

    def _prepare(self, table: Table, source: Source) -> Any:
        """Do the part of a fit that does not depend on the number of clusters."""
        return self._square(table, source)

    @abstractmethod
    def _finish(self, table: Table, source: Source, prepared: Any) -> None:
        """Do the rest, without changing ``prepared``, and end with ``_set_labels``."""

    @abstractmethod
    def _label(self, source: Source) -> Integers:
        """Label rows, given their dissimilarities to the training rows, with no NaN."""

    def _predict(self, table: Table, source: Source) -> Integers:
        watched = WatchedSource(source, substitute=np.inf)
        labels = self._label(watched)
        watched.warn_of_undefined(table.row_names)
        return labels

    def score(self, X: TableLike, y: Any = None) -> float:
        """Rate the clustering on ``X`` by the Calinski-Harabasz pseudo-F; higher is better.

        It uses the estimator's own dissimilarity, so it can compare numbers of clusters and
        methods, but not metrics or scalings. See :ref:`score`.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or (n_rows, n_samples) if precomputed
            The training rows, or held-out ones.
        y : ignored
            Present for pipelines.

        Returns
        -------
        float
            The pseudo-F; 0 for a single cluster, or for one cluster for each row.
        """
        table, source = self._open_new(X)
        labels = self._predict(table, source)
        if source.coordinates is not None:
            points, training_points = source.coordinates
            means = pseudo_f.cluster_means(training_points, self._kept_labels())
            sums = pseudo_f.sums_about_means(points, labels, *means)
        else:
            members = pseudo_f.choose_members(self._kept_labels())
            to_members = WatchedSource(source.take(columns=members.rows), self._farthest)
            spreads = self._spreads
            if spreads is None:
                spreads = self._measure_spreads(self.metric_._training_source())
            sums = pseudo_f.sums_about_members(to_members, labels, members, spreads, self.n_jobs)
        return pseudo_f.pseudo_f(*sums, len(self.labels_), len(np.unique(self.labels_)))

    def _kept_labels(self) -> Integers:
        """The labels of the rows that ``metric_`` keeps."""
        return self.labels_

    def _fit(self, X: TableLike, **fit_params: Any) -> Self:
        n_clusters = self._check_parameters()
        table = self._open_training(X)
        self._require_room(table)
        source = self._fit_metric(table, n_clusters)
        self._finish(table, source, self._prepare(table, source, **fit_params))
        return self

    def _share(self, X: TableLike, n_clusters: int) -> SharedWork:
        """Do the work that is the same for any number of clusters. This spends ``self``."""
        self.set_params(n_clusters=n_clusters)._check_parameters()
        table = self._open_training(X)
        self._require_room(table)
        source = cheapest = self._fit_metric(table, n_clusters)
        if table.shape[0] <= _MOST_ROWS_KEPT:
            cheapest = SymmetricSource.of(self._square(table, source))
        prepared = self._prepare(table, cheapest)

        def fit(k: int) -> BaseEstimator:
            model = copy(self).set_params(n_clusters=k)
            model._check_parameters()
            model._finish(table, cheapest, prepared)
            return model

        return SharedWork(self.metric_, source, cheapest, table.row_names, fit)

    def _require_matrix_room(self, table: Table, n_entries: int) -> None:
        purpose = (
            f"Storing the dissimilarities of {table.shape[0]:,} rows for {type(self).__name__}"
        )
        require_memory(8 * n_entries, purpose, self._without_matrix)

    def _square(self, table: Table, source: Source) -> Floats:
        """The symmetric matrix, which may be the user's own: never write to it."""
        if source.stored is not None:
            self._farthest = require_summable(source.stored.max())
            return source.stored
        self._require_matrix_room(table, source.shape[0] ** 2)
        return self._store(table.row_names, source, fill_symmetric, np.empty(source.shape))

    def _store(self, row_names: pd.Index, source: Source, fill: Callable, out: Floats) -> Floats:
        watched = WatchedSource(source)
        fill(watched, out, self.n_jobs, self.verbose)
        self._note_farthest(watched, row_names)
        if watched.met_undefined:
            np.fmin(out, self._farthest, out=out)  # fmin prefers any number to NaN
        return out

    def _note_farthest(self, watched: WatchedSource, row_names: pd.Index) -> None:
        """Call once every pair has passed through ``watched``."""
        self._farthest = require_summable(watched.largest) or float(watched.met_undefined)
        watched.warn_of_undefined(row_names, training=True)

    def _set_labels(self, labels: Integers, source: Source) -> None:
        """Finish a fit. A precomputed matrix is not kept, so the score takes what it needs now."""
        self.labels_ = labels
        is_precomputed = isinstance(self.metric_, Precomputed)
        self._spreads = self._measure_spreads(source) if is_precomputed else None

    def _measure_spreads(self, training: Source) -> Floats:
        members = pseudo_f.choose_members(self._kept_labels())
        among_members = WatchedSource(training.take(members.rows, members.rows), self._farthest)
        return pseudo_f.spreads(among_members, members, self.n_jobs)

    def _nearest(self, source: Source, among: Selection = ALL) -> Integers:
        return nearest_rows(source.take(columns=among), self.n_jobs)


def require_summable(largest: float) -> float:
    """Refuse dissimilarities whose squares cannot be summed over all pairs of rows."""
    if largest > _LARGEST_DISSIMILARITY:
        raise ValueError(
            f"A dissimilarity of {largest:.3g} would overflow when squared and summed. "
            "Rescale the data."
        )
    return float(largest)


def require_distinct_rows(source: Source, n_clusters: int) -> None:
    """Refuse more clusters than there are distinct rows."""
    n_samples = source.shape[0]
    n_distinct = len(distinct_rows(source, n_clusters))
    if n_distinct < n_clusters:
        raise ValueError(
            f"n_clusters={n_clusters} is more than the {n_distinct} distinct rows of X "
            f"(n_samples={n_samples}). Ask for at most {n_distinct}."
        )


def number_by_first_appearance(groups: Integers) -> tuple[Integers, Integers]:
    """Renumber groups as R does. Return the labels, and the group that each label stands for."""
    labels, group_of_label = pd.factorize(groups)
    return labels, group_of_label
