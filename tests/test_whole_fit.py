"""A fit is whole or absent: one that is refused or interrupted leaves the estimator as it was."""

import inspect
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import skcluster
from tests.discovery import ESTIMATORS, has_parameter, make

X, GROUP = make_blobs(40, centers=9 * np.eye(3), random_state=0)
OTHER = pd.DataFrame(np.hstack([X, -(X**2)])[::-1]).add_prefix("c")
PACKAGE = str(Path(skcluster.__file__).parent)


def small(estimator):
    return make(
        estimator,
        **{
            name: value
            for name, value in {"n_estimators": 3, "n_jobs": 1, "models": "EII"}.items()
            if has_parameter(estimator, name)
        },
    )


def run_until(call, n_calls):
    """Press Ctrl-C at the start of a function of the package. Return how many were started."""
    started = 0

    def count(frame, event, argument):
        nonlocal started
        if (
            event == "call"
            and frame.f_code.co_filename.startswith(PACKAGE)
            and not frame.f_code.co_flags & inspect.CO_GENERATOR
        ):
            started += 1
            if started == n_calls:
                raise KeyboardInterrupt

    sys.setprofile(count)
    try:
        call()
    finally:
        sys.setprofile(None)
    return started


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_refit_interrupted_at_any_point(estimator):
    model = small(estimator).fit(OTHER, GROUP)  # compiles
    n_calls = run_until(lambda: model.fit(OTHER, GROUP), 0)
    model.fit(X, GROUP)
    before = pickle.dumps(model)
    for stop in np.linspace(1, n_calls, 25).astype(int):
        with pytest.raises(KeyboardInterrupt):
            run_until(lambda: model.fit(OTHER, GROUP), stop)
        assert pickle.dumps(model) == before


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_refused_fit(estimator):
    model, refused = small(estimator), OTHER.assign(c5=np.inf)
    methods = [
        getattr(model, name)
        for name in ("fit", "fit_transform", "fit_predict")
        if hasattr(model, name)
    ]
    for method in methods:
        with pytest.raises(ValueError, match="infinity"):
            method(refused, GROUP)
        with pytest.raises(NotFittedError):
            check_is_fitted(model)
    before = pickle.dumps(model.fit(X, GROUP))
    for method in methods:
        with pytest.raises(ValueError, match="infinity"):
            method(refused, GROUP)
        assert pickle.dumps(model) == before


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_refit_leaves_nothing_of_the_first(estimator):
    refitted = small(estimator).fit(OTHER, GROUP).fit(X, GROUP)
    assert vars(refitted).keys() == vars(small(estimator).fit(X, GROUP)).keys()
    assert getattr(refitted, "row_names_in_", None) is None
