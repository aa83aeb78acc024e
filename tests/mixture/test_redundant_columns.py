"""A column that the others determine changes no Gaussian mixture."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from skcluster import ModelBased

GROUP = np.arange(400) % 2
EXTRAS = {
    "constant": lambda table: 1.0,
    "copy": lambda table: table["b"],
    "other units": lambda table: (1.8 * table["a"] + 32).round(1),
    "total": lambda table: table["a"] + table["b"],
    "rounded total": lambda table: (table["a"] + table["b"]).round(),
    "float32 total": lambda table: (table["a"] + table["b"]).astype("float32"),
}


@pytest.fixture
def table(rng):
    along = rng.normal(30, 4, 400)
    return pd.DataFrame({"a": rng.normal(along, 0.4), "b": rng.normal(along + 4 * GROUP, 0.4)})


def fit(table):
    return ModelBased(range(1, 5), random_state=0).fit(table)


@pytest.mark.slow
@pytest.mark.parametrize("kind", EXTRAS)
def test_it_is_left_out(kind, table):
    wider = table.assign(extra=EXTRAS[kind])
    plain, model = fit(table), fit(wider)
    assert plain.redundant_columns_ == [] and len(model.redundant_columns_) == 1
    assert model.n_clusters_ == 2 and adjusted_rand_score(plain.labels_, model.labels_) > 0.98
    assert_array_equal(model.predict(wider), model.labels_)
    assert_allclose(model.means_, wider.groupby(model.labels_).mean(), atol=0.1)


def test_of_a_sum_the_total_goes_and_keeps_its_covariances(table):
    model = fit(table.assign(total=EXTRAS["total"])[["total", "a", "b"]])
    assert model.redundant_columns_ == ["total"]
    assert_allclose(model.bic_, fit(table).bic_)
    assert_allclose(model.covariances_[:, 0], model.covariances_[:, 1:].sum(axis=1))


def test_dummies_and_rounded_shares(table, rng):
    dummies = table.join(pd.get_dummies(rng.choice(list("xyz"), 400), dtype=float))
    parts = table.assign(c=rng.normal(40, 1, 400))
    for each in dummies, parts.div(parts.sum(axis=1), axis=0).round(3):
        model = fit(each)
        assert len(model.redundant_columns_) == 1
        assert adjusted_rand_score(GROUP, model.labels_) > 0.95


def test_a_far_row_makes_no_column_redundant(rng):
    X = np.vstack([rng.normal(size=(200, 2)), [1e9, 1e9]])
    assert ModelBased(2, models="EII", random_state=0).fit(X).redundant_columns_ == []
