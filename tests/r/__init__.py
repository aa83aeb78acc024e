"""Results recorded from R by ``freeze.R``."""

import gzip
import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone


@cache
def _load(name):
    path = Path(__file__).parent / "results" / f"{name}.json.gz"
    return json.loads(gzip.decompress(path.read_bytes()))


def _column(saved):
    if "levels" in saved:
        return pd.Categorical(saved["values"], saved["levels"], ordered=saved["ordered"])
    return np.array(saved["values"], dtype=float)


def r_table(name):
    return pd.DataFrame({key: _column(saved) for key, saved in _load("tables")[name].items()})


def as_r_fits(model, table, **weights):
    """Fit as the manual says to get R's result for incomplete rows: on a bare matrix."""
    keeps_rs_rule = getattr(model, "linkage", "single") != "single"
    if keeps_rs_rule or not table.isna().any(axis=None):
        return model.fit(table, **weights)
    matrix = np.asarray(clone(model).fit(table).metric_.transform(table))
    return model.set_params(metric="precomputed").fit(matrix, **weights)


def r_cases(name):
    """Parametrise a test by ``table``, skcluster's ``params`` and what R gave, ``expected``."""
    cases = [
        pytest.param(
            r_table(case["table"]),
            case["params"],
            {key: np.array(value, dtype=float) for key, value in case["expected"].items()},
            id=f"{case['table']}-{number}",
        )
        for number, case in enumerate(_load(name)["cases"])
    ]
    return pytest.mark.parametrize(("table", "params", "expected"), cases)
