"""What users store must open, whole, in every later version."""

import io
import pickle
import subprocess
import sys

import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone

from tests.discovery import ESTIMATORS
from tests.pickles import FOLDER, GROUP, INPUTS, behaviour, fit_all

STORED = sorted(FOLDER.glob("*/*.pkl"))
PLAIN = {"builtins", "datetime", "numpy", "pandas", "pyarrow"}


class OnlyEstimatorsAndPlainData(pickle.Unpickler):
    def find_class(self, module, name):
        found = super().find_class(module, name)
        assert module.partition(".")[0] in PLAIN or issubclass(found, BaseEstimator), found
        return found


def test_every_estimator_has_a_stored_pickle():
    assert {estimator.__name__ for estimator in ESTIMATORS} <= {path.stem for path in STORED}


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_pickle_behaves_as_it_did(path):
    model, kind, then = pickle.loads(path.read_bytes())
    now = behaviour(model, kind)
    for method, result in then.items():
        assert_allclose(now[method], result, rtol=1e-9, atol=1e-12, err_msg=method)
    assert vars(model).keys() >= vars(clone(model).fit(INPUTS[kind], GROUP)).keys()


def test_a_new_pickle_is_plain_and_works_in_a_fresh_process():
    fitted = [(model, kind) for _, model, kind in fit_all()]
    stored = pickle.dumps(fitted)
    OnlyEstimatorsAndPlainData(io.BytesIO(stored)).load()
    code = (
        "import pickle, sys; fitted = pickle.load(sys.stdin.buffer);"
        "from tests.pickles import behaviour; print([behaviour(*each) for each in fitted])"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code], input=stored, cwd=FOLDER.parents[1]
    )
    assert printed.decode().strip() == str([behaviour(*each) for each in fitted])
