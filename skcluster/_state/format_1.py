"""Open the pickles of version 0.1.0. Only this module knows their attributes' names.

They find the classes that have moved through ``partition/``, ``fuzzy/`` and ``distance/scale.py``.
"""

from typing import Any

import numpy as np
import pandas as pd

_RENAMED = {"_farthest": "_undefined_as", "_rulers": "_scales"}
_KEEP_ROW_NAMES = ("Clusterer", "Forest")


def migrate(estimator: type, old: dict[str, Any]) -> dict[str, Any]:
    """Turn the attributes of an estimator in format 1 into those of format 2."""
    state = {_RENAMED.get(name, name): value for name, value in old.items()}
    if "n_features_in_" not in state:  # never fitted
        return state
    bases = {base.__name__ for base in estimator.__mro__}
    if bases.intersection(_KEEP_ROW_NAMES):
        names = state.get("_row_names")
        state["_row_names"] = None if names is None else pd.Index(names)
    if "Clusterer" in bases:
        state["_row_weights"] = None
    if state.pop("_grand_mean", None) is not None:
        state["_spreads"] = _spreads(state)
    if "PairwiseDistance" in bases:
        state |= {"_divisors": None, "_is_fused": False}
    if "MetricClusterer" in bases:
        sampled = state.pop("_sample_labels", None)
        state["_metric_labels"] = state["labels_"] if sampled is None else sampled
        state.setdefault("_undefined_as", np.inf)
        state.setdefault("_spreads", None)
    if "OrderedPartition" in bases:
        state["_runs"] = state["labels_"]
    if "ForestDistance" in bases:  # which cells had a value is not known
        state["_rows"] = np.pad(
            state["_rows"], [(0, 0), (0, state["n_features_in_"])], constant_values=1
        )
    if "Precomputed" in bases:
        state |= {"_names": None, "_graph_checksum": None, "accept_sparse": False}
    if "MahalanobisDistance" in bases:
        state["_origin"] = state["location_"]
    if "_schema" in state:
        of_objects: dict[str, Any] = {
            "names": None,
            "kinds": ["text"] * state["n_features_in_"],
            "levels": {},
        }
        state["_schema"] = {**(state["_schema"] or of_objects), "origins": {}}
    if "_trees" in state:
        state["_impurities"] = None
        state["_kept"] = np.ones(state["_leaves"].shape[1], bool)
        state["_trees"] = [(_renamed_fields(nodes), subsets) for nodes, subsets in state["_trees"]]
    return state


def _spreads(state: dict[str, Any]) -> Any:
    """Each cluster's mean squared distance to its mean. FuzzyCMeans stored no trace of it."""
    labels = state["labels_"]
    if "_rows" in state:
        squares = np.square(state["_rows"] - state["_means"][labels]).sum(axis=1)
        return np.bincount(labels, squares) / np.bincount(labels)
    return state["withinss_"] / np.bincount(labels) if "withinss_" in state else None


def _renamed_fields(nodes: Any) -> Any:
    fields = [(name.replace("gaps", "missing"), nodes.dtype[name]) for name in nodes.dtype.names]
    renamed = np.zeros(len(nodes), np.dtype([*fields, ("padding", "u1", 6)], align=True))
    renamed[[name for name, _ in fields]] = nodes
    return renamed
