import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.exceptions import ConvergenceWarning

from skcluster import Fanny
from tests.r import r_cases, r_table


def naive_objective(matrix, membership, m):
    return sum(v @ matrix @ v / (2 * v.sum()) for v in membership.T**m)


@r_cases("fanny")
def test_the_optimum_is_r_s(table, params, expected):
    model = Fanny(**params).fit(table)
    assert model.objective_ == pytest.approx(expected["objective"], rel=1e-8)
    assert_allclose(model.membership_, expected["membership"], atol=1e-3)
    assert_array_equal(model.labels_, expected["labels"])
    assert model.partition_coefficient_ == pytest.approx(expected["coefficient"], abs=1e-4)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "sqeuclidean"])
def test_no_small_change_lowers_the_objective(rng, metric):
    X = rng.normal(size=(60, 2)) + 4 * rng.integers(2, size=(60, 2))
    model, matrix = Fanny(3, m=1.7, metric=metric).fit(X), squareform(pdist(X, metric))
    assert naive_objective(matrix, model.membership_, 1.7) == pytest.approx(model.objective_)
    for other in rng.dirichlet(np.ones(3), size=(20, 60)):
        moved = 0.999 * model.membership_ + 0.001 * other
        assert naive_objective(matrix, moved, 1.7) > model.objective_


def test_new_rows_get_the_training_rows_memberships(customers):
    model = Fanny(3).fit(customers)
    assert_allclose(model.predict_proba(customers[::-1]), model.membership_[::-1])
    assert model.labels_.tolist() == [0, 1, 2] * 30


def test_auto_lowers_m_until_the_clusters_stay_apart():
    flower = r_table("flower")
    with pytest.warns(UserWarning, match="collapse"):
        Fanny(3, m=2).fit(flower)
    model = Fanny(3).fit(flower)
    assert model.m_ < 2
    assert len(set(model.labels_)) == 3


@pytest.mark.parametrize("m", [1.0001, 2])
def test_clusters_of_identical_rows_are_crisp(m):
    model = Fanny(2, m=m).fit([[0], [3]] * 5)
    assert_array_equal(model.membership_, np.tile(np.eye(2), (5, 1)))


def test_too_few_rounds_warn():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert Fanny(3, max_iter=1).fit(r_table("iris")).n_iter_ == 1


def test_sparse_rows_are_refused():
    with pytest.raises((TypeError, ValueError), match="parse"):
        Fanny().fit(sparse.csr_array(np.eye(4)))
