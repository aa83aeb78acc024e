"""Estimators as a release pickled them. ``python -m tests.pickles`` adds those of this version.

Never rewrite a released version's files: later versions must still open them.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import skcluster as sk
from tests.discovery import ESTIMATORS, has_parameter, make

FOLDER = Path(__file__).parent
GROUP = np.arange(24) // 8
_NOISE = np.sin(np.arange(72.0) ** 2).reshape(24, 3)
NUMBERS = pd.DataFrame(9 * np.eye(3)[GROUP] + _NOISE, columns=["x", "y", "z"])
MIXED = NUMBERS.assign(
    x=NUMBERS["x"].mask(np.arange(24) == 4),
    town=np.array(["Oslo", "Rome", "Lima"])[GROUP],
    size=pd.Categorical.from_codes(GROUP, ["S", "M", "L"], ordered=True),
    joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(99 * GROUP, "D"),
)
INPUTS = {
    "numbers": NUMBERS,
    "mixed": MIXED,
    "matrix": np.abs(np.subtract.outer(*2 * [NUMBERS["x"].to_numpy()])),
}
_NEED_NUMBERS = (
    sk.KMeansR,
    sk.FuzzyCMeans,
    sk.ModelBased,
    sk.OrderedPartition,
    sk.PairwiseDistance,
    sk.MahalanobisDistance,
    sk.distance.FunctionDistance,
)


def fit_all():
    """Yield a name, a fitted estimator and the name of its input."""
    for estimator in ESTIMATORS:
        few_trees = {"n_estimators": 5} if has_parameter(estimator, "n_estimators") else {}
        kind = "numbers" if estimator in _NEED_NUMBERS else "mixed"
        yield estimator.__name__, make(estimator, **few_trees).fit(INPUTS[kind], GROUP), kind
    yield "PAM-precomputed", sk.PAM(3, metric="precomputed").fit(INPUTS["matrix"]), "matrix"


def behaviour(model, kind):
    """What each method gives on the training input, as nested lists of numbers."""
    X, calls = (
        INPUTS[kind],
        {"predict": 1, "predict_proba": 1, "transform": 1, "score": 2, "summary": 0},
    )
    results = {}
    for name, n_arguments in calls.items():
        if hasattr(model, name):
            result = getattr(model, name)(*(X, GROUP)[:n_arguments])
            frame = pd.DataFrame(np.atleast_1d(result) if name == "score" else result)
            results[name] = frame.select_dtypes("number").to_numpy(float).tolist()
    return results
