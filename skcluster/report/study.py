"""What the report's parts share: the clusters, the readable columns, and one sample of the rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex
from sklearn.base import BaseEstimator, clone

from skcluster._core.clusterer import MetricClusterer
from skcluster._core.space import takes_matrix
from skcluster._core.weights import or_ones
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._table import (
    CATEGORIES,
    NOISE,
    Names,
    align_rows,
    as_table,
    learn_schema,
    read_weights,
    require_dense,
)
from skcluster.distance.output import DistanceMatrix
from skcluster.metrics import describe
from skcluster.plot.colors import color_of
from skcluster.plot.features import has_columns
from skcluster.plot.fitted import Fitted

MOST_SAMPLED = 3000
_MOST_SHOWN = 40


class Cluster(NamedTuple):
    label: int
    name: str
    color: str
    size: int
    share: float


@dataclass(frozen=True, eq=False)
class Study:
    fitted: Fitted
    weights: Floats | None

    @classmethod
    def of(cls, model: BaseEstimator, X: TableLike, names: Names, sample_weight: Any) -> Self:
        fitted = Fitted.of(model, X, names)
        fitted.require_rows("A report describes the rows")
        if sample_weight is None:
            return cls(fitted, fitted.weights)
        if isinstance(X, pd.DataFrame) and fitted.X is not X:  # the rows were put back in order
            in_order = align_rows("sample_weight", sample_weight, X.index)
            sample_weight = pd.Series(np.asarray(in_order), X.index)
        return cls(
            fitted,
            read_weights("sample_weight", sample_weight, len(fitted.labels), fitted.row_names),
        )

    @property
    def weights_or_ones(self) -> Floats:
        return or_ones(self.weights, len(self.fitted.labels))

    @cached_property
    def _groups(self) -> list[Cluster]:
        labels, names, weights = self.fitted.labels, self.fitted.names, self.weights_or_ones
        sizes, shares = np.bincount(labels + 1), np.bincount(labels + 1, weights) / weights.sum()
        return [
            Cluster(
                label,
                str(names.get(label, "In no cluster" if label == NOISE else f"Cluster {label}")),
                to_hex(color_of(label)),
                int(sizes[label + 1]),
                float(shares[label + 1]),
            )
            for label in np.unique(labels).tolist()
        ]

    @cached_property
    def clusters(self) -> list[Cluster]:
        """The largest first."""
        return sorted(
            (each for each in self._groups if each.label != NOISE), key=lambda each: -each.share
        )

    @property
    def shown(self) -> list[Cluster]:
        return self.clusters[:_MOST_SHOWN]

    @property
    def noise(self) -> Cluster | None:
        return self._groups[0] if self._groups[0].label == NOISE else None

    @property
    def shown_labels(self) -> Integers:
        """The labels, with the clusters that are too many to show taken as noise."""
        labels = self.fitted.labels
        return np.where(np.isin(labels, [each.label for each in self.shown]), labels, NOISE)

    @cached_property
    def _columns(self) -> tuple[pd.DataFrame, list[Any]]:
        X = self.fitted.X
        if takes_matrix(self.fitted.estimator) or not has_columns(X):
            raise ValueError(
                "The model was not fitted on a table, so it has no columns to describe."
            )
        require_dense(table := as_table(X), "Describing the columns")
        frame = pd.DataFrame(table.data)
        frame = frame if table.is_frame else frame.add_prefix("Column ")
        unread = [
            j
            for j, kind in enumerate(table.kinds)
            if kind in CATEGORIES and not _is_readable(frame.iloc[:, [j]])
        ]
        readable = np.delete(range(frame.shape[1]), unread)
        return frame.iloc[:, readable], frame.columns[unread].tolist()

    @property
    def table(self) -> pd.DataFrame:
        """The columns that can be described. A Pipeline may have dropped others, such as ids."""
        return self._columns[0]

    @property
    def unread_columns(self) -> list[Any]:
        return self._columns[1]

    @cached_property
    def description(self) -> pd.DataFrame:
        return describe(self.table, self.shown_labels, sample_weight=self.weights)

    @cached_property
    def sample(self) -> Integers:
        """The rows on which whatever needs pairs, or refits, is worked out."""
        rows = self.fitted.sample_of_each_cluster(MOST_SAMPLED)
        return rows[self.weights_or_ones[rows] > 0]

    @cached_property
    def matrix(self) -> Floats:
        """The sample's dissimilarities, under the model's own metric."""
        return self.fitted.space_at(self.sample).square().view(DistanceMatrix)

    def to_refit(self, rows: Integers) -> tuple[BaseEstimator, TableLike, Floats | None]:
        """The winning clusterer alone, with its input and weights for these rows."""
        model, again = self.fitted.model, clone(self.fitted.model)
        if hasattr(model, "bic_"):  # a mixture keeps the form that it chose
            again.set_params(n_clusters=model.n_clusters_)
            again.set_params(**{"models": model.model_} if hasattr(model, "model_") else {})
        again.set_params(**{"verbose": 0} if hasattr(again, "verbose") else {})
        weights = None if self.fitted.weights is None else self.fitted.weights[rows]
        if rows is self.sample and (isinstance(model, MetricClusterer) or takes_matrix(model)):
            return again.set_params(metric="precomputed"), self.matrix, weights
        return again, as_table(self.fitted.model_input).take_original(rows), weights


def _is_readable(column: pd.DataFrame) -> bool:
    try:
        learn_schema(as_table(column))
    except ValueError:
        return False
    return True
