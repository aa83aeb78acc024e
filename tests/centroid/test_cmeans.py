import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from skcluster import FuzzyCMeans, KMeansR
from skcluster.centroid import cmeans_kernels
from tests.r import r_cases, r_table

IRIS = r_table("iris").to_numpy()


def naive_memberships(X, centers, m):
    shares = cdist(X, centers, "sqeuclidean") ** (-1 / (m - 1))
    return shares / shares.sum(axis=1, keepdims=True)


@r_cases("cmeans")
def test_equals_r(table, params, expected):
    model = FuzzyCMeans(**params, tol=1e-14).fit(table)
    for name, value in expected.items():
        assert_allclose(getattr(model, name), value, rtol=1e-6, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("m", [1.125, 1.3, 2, 3])
@pytest.mark.parametrize(("n_features", "k"), [(1, 2), (2, 3), (5, 4)])
def test_rounds_equal_their_naive_twin(m, n_features, k, rng, monkeypatch):
    monkeypatch.setattr(cmeans_kernels, "_CELLS_PER_TASK", 1000)
    X, new = rng.normal(size=(1301, n_features)), rng.normal(size=(5, n_features))
    start = centers = 2 * rng.normal(size=(k, n_features))
    for _ in range(2):
        weights = naive_memberships(X, centers, m) ** m
        centers = weights.T @ X / weights.sum(axis=0)[:, None]
    with pytest.warns(UserWarning) as caught:
        model = FuzzyCMeans(k, m=m, init=start, max_iter=2).fit(X)
    memberships = naive_memberships(X, centers, m)
    assert caught[-1].category is ConvergenceWarning and model.n_iter_ == 2
    assert_allclose(model.cluster_centers_, centers)
    assert_allclose(model.membership_, memberships)
    assert_allclose(model.predict_proba(new), naive_memberships(new, centers, m))
    assert_allclose(model.objective_, (memberships**m * cdist(X, centers, "sqeuclidean")).sum())
    assert_allclose(model.partition_coefficient_, np.square(memberships).sum() / len(X))


def test_a_row_on_a_centre_belongs_wholly_to_it():
    model = FuzzyCMeans(3, init=IRIS[[0, 60, 120]]).fit(IRIS)
    assert_array_equal(model.predict_proba(model.cluster_centers_), np.eye(3))
    exact = FuzzyCMeans(2).fit([[0], [0], [5]])
    assert exact.objective_ == 0 and exact.partition_coefficient_ == 1


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_m_near_one_is_k_means(scale):
    X = IRIS * scale
    fuzzy = FuzzyCMeans(3, m=1 + 1e-9, init=X[[0, 60, 120]]).fit(X)
    crisp = KMeansR(3, algorithm="lloyd", init=X[[0, 60, 120]]).fit(X)
    assert_array_equal(fuzzy.membership_, np.eye(3)[crisp.labels_])


def test_a_centre_that_nothing_weighs_on_stays_finite():
    model = FuzzyCMeans(2, m=1.001, init=[IRIS[0], IRIS[0] + 1e6]).fit(IRIS)
    assert np.isfinite(model.cluster_centers_).all()
    assert model.summary()["size"].tolist() == [150, 0] and model.score(IRIS) == 0


def test_auto_is_two_unless_the_centres_collapse():
    assert FuzzyCMeans(3, random_state=0).fit(IRIS).m_ == 2
    X, digits = load_digits(return_X_y=True)
    with pytest.warns(UserWarning, match="m=2.*collapsed"):
        assert pdist(FuzzyCMeans(10, m=2, random_state=0).fit(X).cluster_centers_).max() < 1
    model = FuzzyCMeans(10, random_state=0).fit(X)
    assert model.m_ == 1.25 and adjusted_rand_score(digits, model.labels_) > 0.6


@pytest.mark.parametrize("params", [{"m": 1}, {"m": 0.5}, {"m": "two"}, {"m": np.inf}, {"tol": -1}])
def test_bad_parameters(params):
    with pytest.raises(ValueError, match=f"^{next(iter(params))}.* must"):
        FuzzyCMeans(2, **params).fit(IRIS)
