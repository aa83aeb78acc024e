import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skcluster import OrderedPartition
from tests.r import r_cases


def loss(X, boundaries):
    return sum(((run - run.mean(axis=0)) ** 2).sum() for run in np.split(X, boundaries))


@r_cases("changepoint")
def test_the_boundaries_are_r_s(table, params, expected):
    model = OrderedPartition(**params).fit(table.iloc[:, :1])
    assert_array_equal(model.boundaries_, expected["boundaries"])


@pytest.mark.parametrize(("n_samples", "n_features"), [(4, 1), (11, 3), (16, 1), (19, 2)])
def test_every_k_equals_brute_force(rng, n_samples, n_features):
    X = rng.normal(size=(n_samples, n_features))
    model = OrderedPartition(4).fit(X)
    for k in range(1, 5):
        best = min(itertools.combinations(range(1, n_samples), k - 1), key=lambda b: loss(X, b))
        assert model.all_boundaries_[k].tolist() == list(best)
        assert model.losses_[k] == pytest.approx(loss(X, best), abs=1e-12)
        assert np.flatnonzero(np.diff(model.cut(k))).tolist() == [row - 1 for row in best]


def test_a_level_that_returns_is_a_new_run(rng):
    X = np.repeat([0.0, 9, 0], [700, 100, 1200])[:, None] + rng.normal(size=(2000, 1))
    model = OrderedPartition(3).fit(X)
    assert model.summary()[["start", "stop"]].values.tolist() == [[0, 700], [700, 800], [800, 2000]]
    assert_allclose(model.summary()["withinss"].sum(), model.inertia_)
    assert_array_equal(model.predict(X), model.labels_)


def test_a_huge_step_does_not_hide_a_small_one():
    X = np.repeat([0.0, 1e9, 1e9 + 1e-3], 20)[:, None]
    assert OrderedPartition(3).fit(X).boundaries_.tolist() == [20, 40]


def test_more_clusters_than_runs():
    assert OrderedPartition(3).fit([[0], [1], [0]]).inertia_ == 0
    with pytest.raises(ValueError, match="n_clusters=3 is more than the 2 runs"):
        OrderedPartition(3).fit([[0], [0], [1], [1]])
