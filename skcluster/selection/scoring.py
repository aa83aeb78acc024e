"""Any index as a ``scoring=`` for scikit-learn's searches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from skcluster._runtime.arrays import Integers, TableLike
from skcluster._runtime.checks import check_choice
from skcluster._table import as_table
from skcluster.distance.base import Distance
from skcluster.distance.resolve import Metric, looks_precomputed, resolve_metric
from skcluster.metrics.density import dbcv_in
from skcluster.metrics.indices import PUBLISHED, Abstention, Candidates, Inapplicable
from skcluster.metrics.separation import connectivity_in
from skcluster.metrics.space import NOISE, Space, read_labels
from skcluster.selection.search import ClusterCountSearch
from skcluster.selection.sweep import final_step, metric_of

_ALIASES = {"calinski_harabasz": "ch", "davies_bouldin": "db"}

# Finite, because searches take the mean and the variance of scores.
_BOUND = 1e100
_LAST = -10 * _BOUND


def scorer(name: str, metric: Metric | None = None) -> "IndexScorer":
    """Make a ``scoring=`` for ``GridSearchCV`` or ``cross_val_score`` from an index.

    Higher is always better, so an index that should be low is negated. Noise counts against a
    candidate, and one that cannot be judged, such as a single cluster, ranks last.

    Parameters
    ----------
    name : str
        ``"dbcv"``, ``"connectivity"`` or any name in :ref:`indices`. Only those that pick their
        own maximum or minimum there can compare different numbers of clusters.
    metric : str, distance transformer or callable, optional
        Judge every candidate under this metric, on the rows as they enter the Pipeline. That is
        needed to compare scalings, weights or metrics. By default each is judged in its own space.

    Returns
    -------
    callable
        A function of a fitted estimator and rows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import GridSearchCV
    >>> from skcluster import PAM
    >>> from skcluster.selection import NoSplit, scorer
    >>> grid = {"n_clusters": [2, 3, 4]}
    >>> search = GridSearchCV(PAM(), grid, scoring=scorer("silhouette"), cv=NoSplit())
    >>> search.fit(load_iris().data).best_params_
    {'n_clusters': 2}
    """
    name = _ALIASES.get(str(name).lower(), str(name).lower())
    check_choice("name", name, [*PUBLISHED, "dbcv", "connectivity"])
    if metric is not None:
        resolve_metric(metric)
        if name in PUBLISHED and PUBLISHED[name].refits:
            raise ValueError(
                f"{name} refits the clusterer in its own space, so it takes no metric."
            )
    return IndexScorer(name, metric)


@dataclass(frozen=True)
class IndexScorer:
    name: str
    metric: Metric | None

    def __call__(self, estimator: BaseEstimator, X: TableLike, y: Any = None) -> float:
        # A clusterer that cannot label new rows is judged by how it clusters these.
        labels = (
            estimator.predict(X)
            if hasattr(estimator, "predict")
            else clone(estimator).fit_predict(X)
        )
        codes, names = read_labels(labels, len(labels))
        kept = codes != NOISE
        if not 2 <= len(names) < kept.sum():
            return _LAST
        try:
            value = self._value(estimator, X, codes)
        except Inapplicable as reason:
            raise ValueError(f"The index {self.name} {reason}. Score by another.") from None
        except Abstention:
            return _LAST
        share = kept.mean()
        value = value * share if value > 0 else (value - (1 - share)) / share
        return float(np.clip(value, -_BOUND, _BOUND))

    def _value(self, estimator: BaseEstimator, X: TableLike, codes: Integers) -> float:
        """The index on the rows that are not noise, negated if lower is better."""
        index, k = PUBLISHED.get(self.name), int(codes.max()) + 1
        if index and index.refits:
            k = getattr(final_step(estimator), "n_clusters", k)
            search = ClusterCountSearch(estimator, k, indices=[self.name], random_state=0).fit(X)
            if np.isnan(value := search.scores_.iloc[0, 0]):
                raise Inapplicable(search.abstentions_[self.name])
            return index.better * value

        if self.metric is None:
            space, dimension = _own_space(estimator, X)
        else:
            space, dimension = Space.of(X, self.metric, -1), as_table(X).shape[1]
        space, codes = space.keep(codes != NOISE), codes[codes != NOISE]
        if index:
            return index.better * index.value_at(Candidates(space, {k: codes}, [k]), k)
        if self.name == "connectivity":
            return -connectivity_in(space, codes)
        if dimension is None or self.metric == "precomputed":
            raise Inapplicable("needs the number of columns, which a precomputed matrix hides")
        return dbcv_in(space, codes, dimension)


def _own_space(estimator: BaseEstimator, X: TableLike) -> tuple[Space, int | None]:
    """The rows among themselves, under the transformers and the metric that were fitted."""
    if isinstance(estimator, ClusterCountSearch):
        return _own_space(estimator.best_estimator_, X)
    if isinstance(estimator, Pipeline):
        feeds_matrix = len(estimator) > 1 and metric_of(estimator[-1]) == "precomputed"
        last = -2 if feeds_matrix and isinstance(estimator[-2], Distance) else -1
        head = estimator[:last]
        return _own_space(estimator[last], head.transform(X) if len(head) else X)

    table, n_jobs = as_table(X), getattr(estimator, "n_jobs", -1)
    if metric_of(estimator) == "precomputed":
        if not looks_precomputed(table):
            raise ValueError(
                "A split of a precomputed matrix lacks the dissimilarities among the scored rows. "
                "Use cv=NoSplit(), or pass the table and a metric."
            )
        return Space.of(X, "precomputed", n_jobs), None
    distance = getattr(estimator, "metric_", estimator)
    if isinstance(distance, Distance):
        return Space.under(distance, distance._among(table), table.row_names, n_jobs), table.shape[
            1
        ]
    return Space.of(X, metric_of(estimator), n_jobs), table.shape[1]
