"""Which steps of a model were fitted with weights, and how a fit sends them there."""

from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_clusterer
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from skcluster._core.adapter import is_unseeded
from skcluster._core.attempt import quietly
from skcluster._core.clusterer import Clusterer
from skcluster._core.space import named_steps, weights_parameter
from skcluster._runtime.arrays import Floats, TableLike
from skcluster.report.study import Study

#: The variable for the weights that the report knows. Any others are named after their step.
WEIGHTS = "weights"


def fit_arguments(study: Study, aliases: set[str]) -> dict[str, str]:
    """The keywords of the model's ``fit``, each with the variable that it takes.

    ``aliases`` are the names by which its parts ask for weights, if it uses metadata routing.
    """
    fitted = study.fitted
    known = study.weights if fitted.weights is None else fitted.weights
    steps = list(named_steps(fitted.estimator))
    rows = fitted.training_columns
    arguments: dict[str, str] = {}
    unclaimed = set(aliases)
    for position, (prefix, step) in enumerate(steps):
        rows = quietly(steps[position - 1][1].transform, rows) if position else rows
        if isinstance(step, FrozenEstimator):
            continue
        name = weights_parameter(step)
        own = [name] if has_fit_parameter(step, name) else []
        routing = get_routing_for_object(step)
        asked = routing.consumes("fit", aliases) | routing.consumes("fit_transform", aliases)
        keywords = sorted(asked) if aliases else [prefix + name for name in own]
        unclaimed -= asked
        if not keywords:
            continue
        with config_context(enable_metadata_routing=bool(aliases)):
            had = _weights_of(step, rows, known, own or keywords)
        if had == "none":
            continue
        variable = WEIGHTS if had == "known" else f"{prefix.replace('__', '_')}{WEIGHTS}"
        arguments |= dict.fromkeys(keywords, variable if variable.isidentifier() else "...")
    # What only a search's scorer asks for leaves no trace in the steps.
    return dict.fromkeys(sorted(unclaimed) if known is not None else [], WEIGHTS) | arguments


def _weights_of(
    step: BaseEstimator, rows: TableLike, known: Floats | None, keywords: list[str]
) -> Literal["none", "known", "others"]:
    """Only this package's clusterers record their weights. Any other step is fitted again."""
    if isinstance(step, Clusterer):
        return "none" if step.row_weights_in_ is None else "known"
    if repeats := quietly(_repeats, step, rows, {}):
        return "none"
    if repeats is None or is_unseeded(step):  # a fit can tell nothing
        return "none" if known is None else "known"
    if known is None or quietly(_repeats, step, rows, dict.fromkeys(keywords, known)) is False:
        return "others"
    return "known"


def _repeats(step: Any, rows: TableLike, arguments: dict[str, Any]) -> bool:
    again = clone(step).fit(rows, **arguments)
    if is_clusterer(step):
        return np.array_equal(again.labels_, step.labels_)
    new, old = (_as_floats(each.transform(rows)) for each in (again, step))
    return new.shape == old.shape and np.allclose(new, old, equal_nan=True)


def _as_floats(rows: TableLike) -> Floats:
    return rows.data if sparse.issparse(rows) else np.asarray(rows, dtype=np.float64)
