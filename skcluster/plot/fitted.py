"""Read a clustering out of an estimator, however Pipelines and searches wrap it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skcluster._core.space import steps_of
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.checks import check_integer
from skcluster._table import open_table
from skcluster.centroid.base import CentroidClusterer
from skcluster.distance.base import Distance
from skcluster.distance.precomputed import Precomputed
from skcluster.distance.resolve import as_training_table
from skcluster.distance.storage import fill_symmetric
from skcluster.hierarchy.base import TreeClusterer
from skcluster.hierarchy.compare import fitted_tree
from skcluster.metrics.space import Space
from skcluster.mixture import ModelBased
from skcluster.selection.sweep import metric_of

_MOST_MOVED = 0.25  # a fit that has not converged may relabel some of its own rows


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fitted model, the transformers before it, and the training rows if the user gave them."""

    transformers: list[BaseEstimator]
    model: Any
    labels: Integers
    X: TableLike

    def __post_init__(self) -> None:
        if self.X is None:
            return
        if isinstance(self.X, str) or not (hasattr(self.X, "shape") or hasattr(self.X, "__len__")):
            raise ValueError(f"X must be the training rows; got {self.X!r}. Name other arguments.")
        n_rows = self.X.shape[0] if hasattr(self.X, "shape") else len(self.X)
        if not self.transformers and metric_of(self.model) == "precomputed":
            n_rows = as_training_table(self.X, "precomputed").shape[0]  # it may be condensed
        if n_rows != len(self.labels):
            raise ValueError(
                f"X has {n_rows:,} rows, but the estimator was fitted on {len(self.labels):,}. "
                "Pass the training rows, in their order."
            )
        names = getattr(self.model, "_row_names", None)
        if names and not self.transformers and not self.row_names.equals(self.model._row_index()):
            raise ValueError(
                "X's index is not the one seen at fit. Pass those rows, in that order."
            )

    @classmethod
    def of(cls, estimator: BaseEstimator, X: TableLike = None) -> Self:
        *transformers, model = steps_of(estimator)
        check_is_fitted(model)
        if not hasattr(model, "labels_"):
            raise ValueError(
                f"{type(model).__name__} has no labels_ to draw. Pass a fitted clusterer, or a "
                "Pipeline or a refitted search that ends in one."
            )
        return cls(transformers, model, np.asarray(model.labels_, dtype=np.intp), X)

    @property
    def tree(self) -> TreeClusterer:
        return fitted_tree(self.model)

    @cached_property
    def row_names(self) -> pd.Index:
        if isinstance(self.X, pd.DataFrame | pd.Series):
            return self.X.index
        if isinstance(self.model, TreeClusterer):
            return self.model._row_index()
        return pd.RangeIndex(len(self.labels))

    @cached_property
    def model_input(self) -> TableLike:
        """The rows as they reach the model."""
        rows = self.require_rows(f"{type(self.model).__name__} does not keep its input")
        for transformer in self.transformers:
            rows = transformer.transform(rows)
        return rows

    @cached_property
    def space(self) -> Space:
        """The training rows under the model's own metric, with no matrix unless one was given."""
        n_jobs, metric = getattr(self.model, "n_jobs", -1), metric_of(self.model)
        distance = getattr(self.model, "metric_", self.model)
        if metric == "precomputed" and self.transformers:
            distance = self.transformers[-1]
        keeps_rows = isinstance(distance, Distance) and not isinstance(distance, Precomputed)
        if keeps_rows and distance._n_features_out == len(self.labels):  # on Dask, only a sample
            return Space.under(distance, distance._training_source(), self.row_names, n_jobs)
        if metric != "precomputed":
            open_table(self.model, self.model_input, reset=False)
        if isinstance(self.model, CentroidClusterer | ModelBased):
            self._check_labels()
        return Space.of(self.model_input, metric, n_jobs)

    def require_rows(self, why: str) -> TableLike:
        if self.X is None:
            raise ValueError(f"{why}. Pass X, the rows that the estimator was fitted on.")
        return self.X

    def _check_labels(self) -> None:
        """Catch a table that was sorted or rescaled since the fit, where that is cheap."""
        n_moved = np.count_nonzero(self.model.predict(self.model_input) != self.labels)
        if n_moved > _MOST_MOVED * len(self.labels):
            raise ValueError(
                f"{n_moved:,} rows of X are not in the cluster that labels_ gives them. "
                "Pass the training rows, in their order and on the scale they were fitted on."
            )


def sample_rows(n_rows: int, max_rows: int) -> Integers:
    """Choose at most ``max_rows`` positions, ascending, and the same ones every time."""
    check_integer("max_rows", max_rows, 2)
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, max_rows), replace=False))


def restrict(space: Space, rows: Integers) -> Space:
    """The space of some rows, whose positions ascend."""
    return space.keep(np.isin(np.arange(len(space)), rows))


def square_matrix(space: Space) -> Floats:
    """Store the dissimilarities of a space that is known to be small."""
    matrix = np.empty((len(space), len(space)))
    return space.reduce(lambda source: fill_symmetric(source, matrix, space.n_jobs))
