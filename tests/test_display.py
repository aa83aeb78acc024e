"""The HTML that a notebook shows for an estimator."""

import pytest
from sklearn.datasets import make_blobs

from skcluster import AutoCluster
from skcluster.selection import ClusterCountSearch
from tests.discovery import ESTIMATORS, make

X, Y = make_blobs(40, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_it_says_whether_the_estimator_is_fitted(estimator):
    model = make(estimator)
    assert "Not fitted" in model._repr_html_()
    assert "Not fitted" not in model.fit(X, Y)._repr_html_()


@pytest.mark.parametrize("estimator", [AutoCluster, ClusterCountSearch])
def test_a_search_shows_what_it_chose(estimator):
    model = make(estimator)
    assert "best_estimator_: " not in model._repr_html_()
    assert "best_estimator_: " in model.fit(X)._repr_html_()
