"""Fit any clusterer, or a Pipeline that ends in one, for many numbers of clusters."""

from collections.abc import Mapping
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from skcluster._core.clusterer import PartitionClusterer, require_distinct_rows
from skcluster._runtime.arrays import Integers, TableLike
from skcluster._runtime.progress import SILENT, Progress
from skcluster.distance.pairwise import METRICS
from skcluster.distance.resolve import Metric
from skcluster.distance.source import distinct_rows
from skcluster.metrics.space import Space


class Sweep(NamedTuple):
    """The fits, for those k that the distinct rows allow."""

    models: dict[int, BaseEstimator]  # whole, with any steps before the clusterer
    labels: Mapping[int, Integers]  # numbered without holes
    space: Space  # in which the clusterer worked


def final_step(estimator: BaseEstimator) -> BaseEstimator:
    return final_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def seeded(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    """Clone, and give ``seed`` to each part that has none of its own."""
    params = estimator.get_params()
    unseeded = [key for key in params if key.endswith("random_state") and params[key] is None]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


def metric_of(clusterer: BaseEstimator) -> Metric:
    """The metric of a clusterer, scikit-learn's too, in this package's terms."""
    if get_tags(clusterer).input_tags.pairwise:
        return "precomputed"
    metric: Any = getattr(clusterer, "metric", "euclidean")
    metric = {"l1": "manhattan", "l2": "euclidean", "hamming": "matching"}.get(str(metric), metric)
    is_known = not isinstance(metric, str) or metric in (*METRICS, "gower", "mahalanobis")
    return metric if is_known and metric is not None else "auto"


def sweep(
    estimator: BaseEstimator,
    X: TableLike,
    ks: list[int],
    n_jobs: int | None,
    progress: Progress = SILENT,
    required: int | None = None,
) -> Sweep:
    """Fit clones, and raise unless the rows allow ``required`` clusters; by default the fewest.

    Transformers, a matrix of dissimilarities and a tree are fitted only once.
    """
    required = required or ks[0]
    if isinstance(estimator, Pipeline):
        head = clone(estimator[:-1])
        X = head.fit_transform(X) if len(head) else X
        inner = sweep(estimator[-1], X, ks, n_jobs, progress, required)
        models = {k: copy(head) for k in inner.models}
        for k, model in models.items():
            model.steps = [*head.steps, (estimator.steps[-1][0], inner.models[k])]
        return inner._replace(models=models)

    if "n_clusters" not in estimator.get_params():
        raise ValueError(
            f"{type(estimator).__name__} has no n_clusters to vary. "
            "Search its own parameters with GridSearchCV and scorer."
        )
    if isinstance(estimator, PartitionClusterer):
        shared = clone(estimator)._share(X, required)
        space = Space.under(shared.distance, shared.source, shared.row_names, n_jobs)
        space.source, fit = shared.cheapest_source, shared.fit
    else:
        space, fit = Space.of(X, metric_of(estimator), n_jobs), partial(_fit_alone, estimator, X)
        require_distinct_rows(space.source, required)
    most, models = len(distinct_rows(space.source, ks[-1])), {}
    for k in ks:
        if k <= max(most, required):
            models[k] = fit(k)
        progress.update(1)
    labels = {k: np.unique(model.labels_, return_inverse=True)[1] for k, model in models.items()}
    return Sweep(models, labels, space)


def _fit_alone(clusterer: BaseEstimator, X: TableLike, k: int) -> BaseEstimator:
    return clone(clusterer).set_params(n_clusters=k).fit(X)
