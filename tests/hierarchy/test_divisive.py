import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from skcluster import Divisive
from tests.r import r_cases


def naive_joins(matrix):
    """The diameter of the last cluster that holds each two rows."""
    joins, pending = np.zeros_like(matrix), [list(range(len(matrix)))]
    while pending:
        rest = pending.pop()
        diameter = matrix[np.ix_(rest, rest)].max()
        splinter = [rest.pop(matrix[np.ix_(rest, rest)].sum(axis=1).argmax())]
        while len(rest) > 1:
            to_rest = matrix[np.ix_(rest, rest)].sum(axis=1) / (len(rest) - 1)
            pulls = to_rest - matrix[np.ix_(rest, splinter)].mean(axis=1)
            if pulls.max() <= 0:
                break
            splinter.append(rest.pop(pulls.argmax()))
        joins[np.ix_(rest, splinter)] = joins[np.ix_(splinter, rest)] = diameter
        pending += [part for part in (rest, splinter) if len(part) > 1]
    return joins


@r_cases("diana")
def test_the_tree_is_r_s_ties_included(table, params, expected):
    model = Divisive(**params).fit(table)
    assert_allclose(model.distances_, expected["heights"], rtol=1e-12)
    assert_allclose(hierarchy.cophenet(model.linkage_matrix_), expected["joins"], rtol=1e-12)
    assert model.coefficient_ == pytest.approx(expected["coefficient"])
    assert_array_equal(np.transpose([model.cut(k) for k in range(2, 10)]), expected["cuts"])


@pytest.mark.parametrize("n_samples", [2, 3, 40, 300])
def test_the_splits_equal_the_naive_ones(rng, n_samples):
    X = rng.normal(size=(n_samples, 3))
    joins = hierarchy.cophenet(Divisive().fit(X).linkage_matrix_)
    assert_allclose(squareform(joins), naive_joins(squareform(pdist(X))))


def test_a_threshold_bounds_the_diameters(rng):
    X = rng.normal(size=(200, 2))
    model = Divisive(distance_threshold=2).fit(X)
    diameters = [pdist(X[model.labels_ == label]).max(initial=0) for label in set(model.labels_)]
    assert_allclose(model.summary()["height"], diameters)
    assert max(diameters) <= 2 < model.summary()["joins_at"].min()


def test_repeated_rows_stay_together():
    model = Divisive(3).fit([[0], [5], [20]] * 200)
    assert model.labels_.tolist() == [0, 1, 2] * 200
    assert model.distances_[-3:].tolist() == [0, 5, 20]
