import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from skcluster.metrics import hopkins, profile

GROUP = np.arange(90) % 3


def test_profile_keeps_units_and_levels(customers):
    table = customers.assign(wait=customers.joined - customers.joined.min(), notes=np.nan)
    described = profile(table, GROUP)
    assert described["town"].tolist() == ["Oslo", "Rome", "Lima"]
    assert described["size"].tolist() == ["S", "M", "L"] and described["member"].all()
    for name in "spend", "joined", "wait":
        assert described[name].tolist() == table[name].groupby(GROUP).mean().tolist()
    assert set(described.columns[:2]) == {"town", "size"}
    assert described.columns[-2:].tolist() == ["member", "notes"]


def test_profile_of_shares_named_clusters_and_noise():
    table = pd.DataFrame({"x": [1.0, 3, 10, None, 99], "town": ["a", "b", "b", "b", None]})
    described = profile(table, ["low", "low", "high", "high", -1], shares=True)
    assert described.index.tolist() == ["high", "low", -1]
    np.testing.assert_array_equal(described, [[10, 0, 1], [2, 0.5, 0.5], [99, np.nan, np.nan]])
    assert described.attrs["explained"] == pytest.approx({"x": 128 / 134, "town": 1 / 3})


@pytest.mark.parametrize("n_features", [1, 2, 5])
def test_hopkins_is_a_half_on_uniform_rows(n_features, rng):
    values = [hopkins(rng.random((1000, n_features)), random_state=seed) for seed in range(10)]
    assert np.mean(values) == pytest.approx(0.5, abs=0.05)


def test_hopkins_is_near_one_on_clusters_in_any_units():
    X, _ = make_blobs(300, 200, centers=3, random_state=0)
    assert hopkins(X * 1e100, random_state=0) > 0.99 > hopkins(X, power=1, random_state=0) > 0.7


def test_hopkins_on_a_mixed_table(customers, rng):
    uniform = pd.DataFrame(
        {"x": rng.random(3000), "y": rng.random(3000), "z": rng.choice(list("abc"), 3000)}
    )
    assert hopkins(uniform, random_state=0) == pytest.approx(0.5, abs=0.07)
    assert hopkins(customers, 40, random_state=0) > 0.9


@pytest.mark.parametrize(
    ("rows", "params", "message"),
    [
        (np.eye(5), {"metric": "precomputed"}, "needs the table"),
        (np.eye(5), {"n_samples": 5}, "below the 5 rows"),
        (np.eye(5), {"power": 0}, "power must"),
        (np.ones((5, 2)), {}, "rows that differ"),
    ],
)
def test_hopkins_bad_input(rows, params, message):
    with pytest.raises(ValueError, match=message):
        hopkins(rows, **params)
