import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.covariance import LedoitWolf, MinCovDet

from skcluster import MahalanobisDistance
from tests.r import r_cases, r_table

X = r_table("arrests").to_numpy()


@r_cases("mahalanobis")
def test_equals_r(table, params, expected):
    distance = MahalanobisDistance(**params)
    assert_allclose(distance.fit_transform(table)[0], expected["to_first"])
    assert_allclose(distance.mahalanobis(table), expected["to_mean"])


def test_units_origin_and_redundant_columns_change_nothing():
    padded = np.column_stack([X * [1e-9, 1, 1e9, 1] + [0, 1e9, 0, 0], X @ [1, 2, 3, 4], [0.1] * 50])
    assert_allclose(*(MahalanobisDistance().fit_transform(rows) for rows in (padded, X)))


def test_a_row_gets_the_same_bits_in_any_batch():
    distance = MahalanobisDistance()
    matrix = distance.fit_transform(X)
    assert_array_equal(np.vstack([distance.transform(row[None]) for row in X]), matrix)


def test_a_given_covariance_and_location():
    covariance = np.cov(X[:20].T)
    distance = MahalanobisDistance(covariance=covariance, location=X[0]).fit(X)
    expected = cdist(X, X, "mahalanobis", VI=np.linalg.inv(covariance))
    assert_allclose(distance.transform(X), expected)
    assert_allclose(distance.mahalanobis(X), expected[0] ** 2)


def test_a_covariance_estimator_is_cloned():
    robust = MinCovDet(random_state=0)
    ours = MahalanobisDistance(covariance=robust).fit(X).mahalanobis(X)
    assert not hasattr(robust, "covariance_")
    assert_allclose(ours, robust.fit(X).mahalanobis(X))


def test_more_columns_than_rows_needs_shrinkage():
    with pytest.raises(ValueError, match="LedoitWolf"):
        MahalanobisDistance().fit(X.T)
    assert MahalanobisDistance(covariance=LedoitWolf()).fit_transform(X.T)[0, 1:].std() > 0


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"covariance": np.eye(3)}, r"covariance must .* \(4, 4\)"),
        ({"covariance": np.tri(4)}, "symmetric"),
        ({"covariance": -np.eye(4)}, "positive semi-definite"),
        ({"location": [0, 0]}, "location must"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        MahalanobisDistance(**params).fit(X)


def test_a_gap_is_located():
    with pytest.raises(ValueError, match="NaN at column 'Ozone', row 4"):
        MahalanobisDistance().fit(r_table("air"))
