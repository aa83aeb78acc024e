import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from skcluster import PAM
from skcluster.medoid import search as medoid_search
from tests.r import as_r_fits, r_cases


def cost(matrix, medoids):
    return matrix[list(medoids)].min(axis=0).sum()


def swapped(medoids, slot, candidate):
    return [*medoids[:slot], candidate, *medoids[slot + 1 :]]


def naive_build(matrix, k):
    medoids = []
    for _ in range(k):
        medoids.append(min(range(len(matrix)), key=lambda row: cost(matrix, [*medoids, row])))
    return medoids


def naive_pam(matrix, medoids):
    while True:
        swaps = itertools.product(range(len(medoids)), range(len(matrix)))
        best = min((swapped(medoids, *swap) for swap in swaps), key=lambda m: cost(matrix, m))
        if cost(matrix, best) >= cost(matrix, medoids):
            return medoids
        medoids = best


def naive_fasterpam(matrix, medoids):
    before = None
    while medoids != before:
        before = medoids
        for row in range(len(matrix)):
            options = [swapped(medoids, slot, row) for slot in range(len(medoids))]
            medoids = min([medoids, *options], key=lambda m: cost(matrix, m))
    return medoids


@pytest.fixture(params=range(3))
def rows(request, monkeypatch):
    monkeypatch.setattr(medoid_search, "_ENTRIES_PER_TASK", 2000)  # many tasks, as on large data
    return np.random.default_rng(request.param).normal(size=(150, 3))


@pytest.mark.slow
@r_cases("pam")
def test_equals_r_even_on_ties(table, params, expected):
    model = as_r_fits(PAM(**params), table)
    assert_array_equal(model.medoid_indices_, expected["medoids"])
    assert_array_equal(model.labels_, expected["labels"])
    assert model.inertia_ / len(table) == pytest.approx(expected["mean_cost"], rel=1e-12)
    assert_allclose(model.summary().drop(columns="medoid"), expected["clusinfo"], rtol=1e-12)
    assert_array_equal(
        as_r_fits(PAM(**params, max_iter=0), table).medoid_indices_, expected["built"]
    )


def test_build_equals_its_naive_twin(rows):
    built = PAM(7, max_iter=0).fit(rows).medoid_indices_
    assert set(built) == set(naive_build(cdist(rows, rows), 7))


@pytest.mark.parametrize(
    ("algorithm", "twin"), [("pam", naive_pam), ("fasterpam", naive_fasterpam)]
)
@pytest.mark.parametrize("k", [1, 2, 7])
def test_swap_equals_its_naive_twin(algorithm, twin, k, rows):
    model = PAM(k, algorithm=algorithm, init=range(k)).fit(rows)
    assert set(model.medoid_indices_) == set(twin(cdist(rows, rows), list(range(k))))


@pytest.mark.parametrize("algorithm", ["pam", "fasterpam"])
def test_no_swap_helps_even_beside_a_remote_group(algorithm, rows):
    rows[:40] += 1e14
    model, matrix = PAM(4, algorithm=algorithm, random_state=0).fit(rows), cdist(rows, rows)
    assert cost(matrix, naive_pam(matrix, list(model.medoid_indices_))) == model.inertia_


def test_a_random_start_among_repeated_rows():
    rows = np.repeat([[0], [1], [5]], [60, 2, 1], axis=0)
    assert PAM(3, algorithm="fasterpam", random_state=0).fit(rows).inertia_ == 0


def test_medoids_come_in_the_tables_own_form(customers):
    model = PAM(3).fit(customers)
    assert model.cluster_centers_.equals(customers.iloc[model.medoid_indices_])
    assert model.summary()["medoid"].tolist() == model.cluster_centers_.index.tolist()
    to_medoids = model.transform(customers)
    assert_array_equal(to_medoids.argmin(axis=1), model.labels_)
    assert to_medoids.min(axis=1).sum() == model.inertia_


def test_a_tie_goes_to_the_medoid_in_the_lowest_row():
    model = PAM(2).fit([[11], [-1], [0], [1], [10], [9]])
    assert model.medoid_indices_.tolist() == [4, 2]
    assert model.predict([[5]]) == 1


@pytest.mark.parametrize("algorithm", ["pam", "fasterpam"])
def test_stopping_early_warns(algorithm, rows):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = PAM(7, algorithm=algorithm, init=range(7), max_iter=1).fit(rows)
    assert model.n_iter_ == 1 and model.inertia_ < cost(cdist(rows, rows), range(7))


@pytest.mark.parametrize(
    "params",
    [
        {"n_clusters": 0},
        {"n_clusters": 2.0},
        {"algorithm": "clara"},
        {"max_iter": -1},
        *({"init": init} for init in ("k-means++", [0], [1, 1], [0, 3], [-1, 0], [0.0, 1.0])),
    ],
)
def test_bad_parameters(params):
    with pytest.raises(ValueError, match=f"^{next(iter(params))}.* must"):
        PAM(2).set_params(**params).fit([[0], [1], [2]])


@pytest.mark.parametrize("algorithm", ["pam", "fasterpam"])
@pytest.mark.filterwarnings("ignore:Some pairs of rows have nothing to compare")
def test_rows_streamed_for_want_of_memory_give_the_same_fit(rng, algorithm, monkeypatch):
    X = rng.integers(9, size=(2000, 3)).astype(float)
    X[rng.random(X.shape) < 0.05] = np.nan
    stored = PAM(6, algorithm=algorithm, random_state=0).fit(X)
    monkeypatch.setattr("skcluster._runtime.memory.available_bytes", lambda: 10**7)
    streamed = PAM(6, algorithm=algorithm, random_state=0).fit(X)
    assert_array_equal(streamed.labels_, stored.labels_)
    assert streamed.summary().equals(stored.summary())
