import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skcluster import CLARA, PAM
from tests.benchmarks.workloads import blobs, mixed
from tests.r import r_cases


@r_cases("clara")
def test_one_whole_sample_gives_r_s_result(table, params, expected):
    model = CLARA(**params).fit(table)
    assert_array_equal(model.medoid_indices_, expected["medoids"])
    assert_allclose(model.summary().drop(columns="medoid"), expected["clusinfo"])
    assert model.inertia_ / len(table) == pytest.approx(expected["mean_cost"])


@pytest.mark.slow
@pytest.mark.parametrize("k", [3, 20])
@pytest.mark.parametrize("X", [blobs(5000, 10, 20), mixed(5000)], ids=["numbers", "mixed"])
def test_the_defaults_come_within_three_percent_of_pam(X, k):
    assert CLARA(k, random_state=0).fit(X).inertia_ < 1.03 * PAM(k).fit(X).inertia_


def test_the_cost_is_over_all_rows_and_falls_with_more_draws(rng):
    X = rng.normal(size=(2000, 4))
    models = [CLARA(5, n_draws=n, sample_size=30, random_state=0).fit(X) for n in (1, 3, 30)]
    assert models[0].inertia_ >= models[1].inertia_ > models[2].inertia_
    assert models[0].inertia_ == pytest.approx(models[0].transform(X).min(axis=1).sum())


def test_rare_rows_are_found_among_repeats():
    X = np.zeros((5000, 1))
    X[[1234, 4321], 0] = 1, 2
    assert CLARA(3, sample_size=10, random_state=0).fit(X).inertia_ == 0


def test_a_sample_must_be_larger_than_k():
    with pytest.raises(ValueError, match="sample_size must be an integer of at least 4"):
        CLARA(3, sample_size=3).fit(np.eye(9))
