"""Which steps of a model were fitted with weights, and how a fit sends them there."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_clusterer
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from skcluster._core.clusterer import Clusterer
from skcluster._core.space import is_unseeded, named_steps, weights_parameter
from skcluster._runtime.arrays import Floats, TableLike
from skcluster.plot.training_rows import quietly
from skcluster.report.study import Study

#: The variable for the weights that the report knows. Any others are named after their step.
WEIGHTS = "weights"


def fit_arguments(study: Study, aliases: set[str]) -> dict[str, str]:
    """The keywords of the model's ``fit``, each with the variable that it takes.

    ``aliases`` are the names by which its parts ask for weights, if it uses metadata routing.
    """
    fitted = study.fitted
    known = study.weights if fitted.weights is None else fitted.weights
    steps, rows = list(named_steps(fitted.estimator)), fitted.training_columns
    arguments: dict[str, str] = {}
    unclaimed = set(aliases)
    for position, (prefix, step) in enumerate(steps):
        rows = quietly(steps[position - 1][1].transform, rows) if position else rows
        if isinstance(step, FrozenEstimator):
            continue
        own = [name for name in [weights_parameter(step)] if has_fit_parameter(step, name)]
        routing = get_routing_for_object(step)
        asked = routing.consumes("fit", aliases) | routing.consumes("fit_transform", aliases)
        keywords = sorted(asked) if aliases else [prefix + name for name in own]
        unclaimed -= asked
        if not keywords:
            continue
        with config_context(enable_metadata_routing=bool(aliases)):
            if _repeats_without_weights(step, rows, known):
                continue
            is_known = _repeats_with(step, rows, known, own or keywords)
        variable = WEIGHTS if is_known else f"{prefix.replace('__', '_')}{WEIGHTS}"
        arguments |= dict.fromkeys(keywords, variable if variable.isidentifier() else "...")
    # What only a search's scorer asks for leaves no trace in the steps.
    return dict.fromkeys(sorted(unclaimed) if known is not None else [], WEIGHTS) | arguments


def _repeats_without_weights(step: BaseEstimator, rows: TableLike, known: Floats | None) -> bool:
    """Only this package's clusterers record their weights. Any other step is fitted again."""
    if isinstance(step, Clusterer):
        return step.row_weights_in_ is None
    repeats = quietly(_repeats, step, rows, {})
    is_in_doubt = repeats is None or (not repeats and is_unseeded(step))
    return known is None if is_in_doubt else bool(repeats)


def _repeats_with(
    step: BaseEstimator, rows: TableLike, known: Floats | None, keywords: list[str]
) -> bool:
    if known is None or isinstance(step, Clusterer) or is_unseeded(step):
        return known is not None
    return quietly(_repeats, step, rows, dict.fromkeys(keywords, known)) is not False


def _repeats(step: Any, rows: TableLike, arguments: dict[str, Any]) -> bool:
    again = clone(step).fit(rows, **arguments)
    if is_clusterer(step):
        return np.array_equal(again.labels_, step.labels_)
    new, old = (_as_floats(each.transform(rows)) for each in (again, step))
    return new.shape == old.shape and np.allclose(new, old, equal_nan=True)


def _as_floats(rows: TableLike) -> Floats:
    return rows.data if sparse.issparse(rows) else np.asarray(rows, dtype=np.float64)
