"""What every clusterer shares, and what those with a ``metric`` share besides."""

from abc import ABC, abstractmethod
from contextlib import suppress
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from skcluster._core import pseudo_f
from skcluster._core.dissimilarities import Dissimilarities
from skcluster._core.partitions import lazy_on_dask
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._state import Estimator
from skcluster._table import NOISE, copy_columns, open_table
from skcluster.distance.resolve import Metric, is_precomputed, resolve_metric


class Clusterer(ClusterMixin, Estimator, ABC):
    """An estimator that labels rows from 0, with -1 for noise and for rows with no values."""

    labels_: Integers
    n_jobs: int | None
    verbose: int
    _row_names: pd.Index | None

    @property
    def row_names_in_(self) -> pd.Index | None:
        """The index of the frame seen at fit; None if the rows had no names."""
        return self._row_names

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

    @abstractmethod
    def _cluster_figures(self) -> dict[str, Any]:
        """The method's own columns of :meth:`summary`."""

    def _for_workers(self) -> Self:
        """A copy that can predict, for Dask's workers, which bring their own parallelism."""
        model = copy(self).set_params(n_jobs=1, verbose=0)
        model.labels_, model._row_names = np.empty(0, np.intp), None  # long, and not needed
        return model


class MetricClusterer(Clusterer):
    """A clusterer that sees its rows only through the dissimilarities that ``metric`` gives.

    Its ``fit`` reads them by ``Dissimilarities.of`` and ends with :meth:`_store`.
    """

    metric: Metric

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        with suppress(ValueError):  # fit reports a bad metric
            tags.input_tags = get_tags(resolve_metric(self.metric)).input_tags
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
            The labels; -1 for a row with no values. For the training rows they equal ``labels_``.
        """
        new = self._read_new(X)
        labels = self._label(new) if len(new) else np.empty(0, np.intp)
        new.warn_of_undefined()
        return new.expand(labels)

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
        new, known = self._read_new(X), self._training_labels
        if not len(new):
            return 0.0
        labels = self._label(new)
        if new.source.coordinates is not None:
            points, training_points = new.source.coordinates
            means = pseudo_f.means_of(training_points, known, int(self.labels_.max()) + 1)
            sums = pseudo_f.sums_about_means(points, labels, *means)
        else:
            members, spreads = pseudo_f.choose_members(known), self._spreads
            if spreads is None:
                spreads = self._measure_spreads(self._among_training(), known)
            sums = new.reduce(
                lambda source: pseudo_f.sums_about_members(
                    source, labels, members, spreads, self.n_jobs
                )
            )
        return pseudo_f.pseudo_f(*sums, self.labels_)

    @abstractmethod
    def _label(self, new: Dissimilarities) -> Integers:
        """Label rows, given their dissimilarities to the training rows that are in a cluster."""

    @property
    def _training_labels(self) -> Integers:
        """The labels of the columns of what :meth:`_read_new` returns."""
        return self._metric_labels[self._metric_labels != NOISE]

    def _read_new(self, X: TableLike) -> Dissimilarities:
        check_is_fitted(self, "labels_")
        table, columns = open_table(self, X, reset=False), self._metric_labels != NOISE
        return Dissimilarities.to_training(
            self.metric_, table, columns, self._undefined_as, self.n_jobs
        )

    def _among_training(self) -> Dissimilarities:
        rows = np.flatnonzero(kept := self._metric_labels != NOISE)
        source = self.metric_.source().take(rows, rows)
        return Dissimilarities(self.metric_, source, kept, None, self.n_jobs).with_farthest(
            self._undefined_as
        )

    def _store(self, training: Dissimilarities, labels: Integers, farthest: float) -> None:
        """Keep what every such clusterer needs of a fit. ``labels`` are those of the kept rows."""
        copy_columns(training.distance, self)
        self.metric_, self._row_names, self._undefined_as = (
            training.distance,
            training.index,
            farthest,
        )
        self.labels_ = training.expand(labels)
        self._metric_labels = self.labels_  # of the rows that metric_ keeps: on Dask, a sample
        # A precomputed matrix is not kept, so the pseudo-F takes what it needs of it now.
        is_needed = is_precomputed(self.metric) and np.isfinite(farthest)
        self._spreads = self._measure_spreads(training, labels) if is_needed else None

    def _measure_spreads(self, training: Dissimilarities, labels: Integers) -> Floats:
        members = pseudo_f.choose_members(labels)
        return training.reduce(lambda source: pseudo_f.spreads(source, members, self.n_jobs))


def number_by_first_appearance(groups: Integers) -> tuple[Integers, Integers]:
    """Renumber groups as R does. Return the labels, and the group that each label stands for."""
    labels, group_of_label = pd.factorize(groups)
    return labels, group_of_label
