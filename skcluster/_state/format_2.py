"""Open the pickles of version 0.2.0."""

from inspect import signature
from typing import Any

import numpy as np


def migrate(estimator: type, old: dict[str, Any]) -> dict[str, Any]:
    """Turn the attributes of an estimator in format 2 into those of format 3."""
    parameters = signature(estimator).parameters.values()
    state = {each.name: each.default for each in parameters if each.default is not each.empty} | old
    bases = {base.__name__ for base in estimator.__mro__}
    if "LatentClass" in bases and "_mixture" in state:  # no column had ordered levels
        state["_cuts"] = {}
    if "ModelBased" in bases and "means_" in state:  # no column was left out
        state["_columns"] = np.arange(state["n_features_in_"])
        state["redundant_columns_"] = []
    return state
