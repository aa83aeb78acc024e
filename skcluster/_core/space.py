"""The rows and the metric that a model saw. No other code looks inside Pipelines or searches."""

from collections.abc import Callable, Iterator
from typing import Any

from scipy.spatial.distance import canberra
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from skcluster._core.clusterer import Clusterer
from skcluster._core.dissimilarities import Dissimilarities
from skcluster._runtime.arrays import TableLike
from skcluster._runtime.checks import sample_of
from skcluster._table import as_table, open_table
from skcluster.distance import Distance, PairwiseDistance
from skcluster.distance.precomputed import looks_precomputed
from skcluster.distance.resolve import Metric, is_precomputed

#: The names of scikit-learn and SciPy, with the metric here that has the same values.
_EQUIVALENTS: dict[str, Metric] = {
    **dict.fromkeys(["euclidean", "l2", "nan_euclidean"], "euclidean"),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], "manhattan"),
    **dict.fromkeys(["chebyshev", "infinity"], "maximum"),
    **{name: name for name in ["sqeuclidean", "cosine", "correlation", "braycurtis", "hamming"]},
    **{name: name for name in ["jaccard", "dice", "rogerstanimoto", "precomputed"]},
    "canberra": canberra,  # R scales up for the columns in which both rows are 0
}
_EUCLIDEAN_AFFINITIES = ("euclidean", "rbf", "nearest_neighbors")


def parts_of(model: BaseEstimator) -> Iterator[BaseEstimator]:
    """Yield the estimator and all that it wraps, in the order in which the rows meet them."""
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise ValueError(
            f"The first argument must be an estimator, Pipeline or search; got "
            f"{type(model).__name__}. Pass the model first, and any table after it."
        )
    yield model
    for inner in _wrapped_by(model):
        yield from parts_of(inner)


def steps_of(model: BaseEstimator) -> list[BaseEstimator]:
    """The parts that do the work, without the Pipelines and searches round them."""
    return [part for part in parts_of(model) if not _wrapped_by(part)]


def final_step(model: BaseEstimator) -> Any:
    return steps_of(model)[-1]


def input_of(model: BaseEstimator, X: TableLike) -> TableLike:
    """The rows as they reach the final step of a fitted model."""
    return _transform(steps_of(model)[:-1], X)


def fit_transformers(
    estimator: BaseEstimator, X: TableLike
) -> tuple[TableLike, Callable[[BaseEstimator], BaseEstimator]]:
    """Fit clones of a pipeline's steps, all but the last.

    Return the transformed rows, and a function that takes a fitted last step and returns the
    whole fitted pipeline. An estimator that is no pipeline has no such steps, so ``X`` is returned.
    """
    if not isinstance(estimator, Pipeline):
        return X, lambda last: last
    head, (name, tail) = clone(estimator[:-1]), estimator.steps[-1]
    rows, put_behind = fit_transformers(tail, head.fit_transform(X) if len(head) else X)

    def complete(last: BaseEstimator) -> BaseEstimator:
        whole = head[:]
        whole.steps = [*head.steps, (name, put_behind(last))]
        return whole

    return rows, complete


def metric_of(clusterer: BaseEstimator) -> Metric:
    """The metric of any clusterer, in this package's terms. Raises if it cannot be reproduced."""
    metric: Any = getattr(clusterer, "metric", "euclidean")
    if isinstance(clusterer, Clusterer):
        return metric
    options = dict(getattr(clusterer, "metric_params", None) or {})
    affinity = getattr(clusterer, "affinity", "euclidean")
    if affinity not in _EUCLIDEAN_AFFINITIES:
        culprit = f"affinity={affinity!r}"
    elif metric == "minkowski" and options.keys() <= {"p"}:
        return PairwiseDistance("minkowski", p=options.get("p", getattr(clusterer, "p", 2)) or 2)
    elif options:
        culprit = f"metric={metric!r} with the metric_params {sample_of(options)}"
    elif callable(metric):
        return metric
    elif metric in _EQUIVALENTS:
        return _EQUIVALENTS[metric]
    else:
        culprit = f"metric={metric!r}"
    raise ValueError(
        f"{type(clusterer).__name__} has {culprit}, which skcluster cannot reproduce, so it cannot "
        "judge or draw the rows as that model saw them. Give the model its metric as a function "
        "of two rows, or a matrix with metric='precomputed'."
    )


def takes_matrix(estimator: BaseEstimator) -> bool:
    """Whether the estimator's input is a matrix over pairs of rows."""
    return get_tags(estimator).input_tags.pairwise


def distance_of(model: BaseEstimator) -> tuple[list[BaseEstimator], Distance | None]:
    """The fitted distance that keeps the model's training rows, if any, and the steps before it."""
    *transformers, last = steps_of(model)
    distance = getattr(last, "metric_", last)
    if takes_matrix(last) and transformers and isinstance(transformers[-1], Distance):
        distance = transformers.pop()
    keeps_rows = isinstance(distance, Distance) and not is_precomputed(distance)
    return transformers, distance if keeps_rows else None


def space_of(
    model: BaseEstimator, X: TableLike = None, *, training: bool = False
) -> Dissimilarities:
    """The rows of ``X`` among themselves, under a model's fitted transformers and metric.

    If they are its ``training`` rows, those that the model keeps are used, and ``X`` may be None.
    """
    last, (transformers, distance) = final_step(model), distance_of(model)
    n_jobs = getattr(last, "n_jobs", -1)
    if distance is not None and training:
        source = distance.source()
        if source.shape[0] == len(getattr(last, "labels_", source.blank)):  # on Dask it is a sample
            return Dissimilarities.under(
                distance, source, getattr(last, "row_names_in_", None), n_jobs
            )
    if X is None:
        raise ValueError(
            f"{type(last).__name__} does not keep its input. Pass X, the rows that the estimator "
            "was fitted on."
        )
    rows = _transform(transformers, X)
    if distance is not None:
        table = open_table(distance, rows, reset=False)
        return Dissimilarities.under(
            distance, distance.towards(table).source(), table.index, n_jobs
        )
    metric = metric_of(last)
    if not is_precomputed(metric):
        rows = open_table(last, rows, reset=False)
    elif not training and not looks_precomputed(as_table(rows)):
        raise ValueError(
            "A split of a precomputed matrix lacks the dissimilarities among the scored rows. "
            "Use cv=NoSplit(), or pass the table and a metric."
        )
    return Dissimilarities.of(rows, metric, n_jobs)


def _wrapped_by(model: BaseEstimator) -> list[BaseEstimator]:
    if isinstance(model, FrozenEstimator):
        return [model.estimator]
    if isinstance(model, Pipeline):
        return [step for _, step in model.steps if step not in (None, "passthrough")]
    return [model.best_estimator_] if hasattr(model, "best_estimator_") else []


def _transform(transformers: list[BaseEstimator], X: TableLike) -> TableLike:
    for transformer in transformers:
        X = transformer.transform(X)
    return X
