"""A metric written from the public names alone works with every method."""

import pickle

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import check_estimator

from skcluster import PAM, metrics, plot, selection
from skcluster.distance import Distance, MinkowskiSource, RowSource
from tests.discovery import ANY_METRIC, make

X, GROUP = make_blobs(300, centers=[[9, 0, 0], [0, 9, 0], [0, 0, 90]], random_state=0)


class Manhattan(RowSource):
    def block(self, rows, columns):
        return cdist(self.left[rows], self.right[columns], "cityblock")


class ManhattanDistance(Distance):
    def compare(self, rows, training_rows):
        return Manhattan(rows, training_rows)


class StandardizedDistance(Distance):
    def learn(self, table):
        self.scale_ = 1.0
        rows = super().learn(table)
        self.scale_ = rows.std(axis=0)
        return rows / self.scale_

    def encode(self, table):
        return super().encode(table) / self.scale_

    def compare(self, rows, training_rows):
        return MinkowskiSource(rows, training_rows)


@pytest.mark.parametrize("estimator", ANY_METRIC)
@pytest.mark.parametrize(
    ("own", "built_in", "units"),
    [(ManhattanDistance(), "manhattan", 1), (StandardizedDistance(), "euclidean", X.std(axis=0))],
)
def test_it_equals_the_built_in_one(estimator, own, built_in, units):
    model = pickle.loads(pickle.dumps(make(estimator, metric=own).fit(X)))
    reference = make(estimator, metric=built_in).fit(X / units)
    assert_array_equal(model.labels_, reference.labels_)
    assert_array_equal(model.predict(X + 0.1), reference.predict((X + 0.1) / units))
    assert model.score(X) == pytest.approx(reference.score(X / units))


def test_it_is_a_transformer():
    check_estimator(ManhattanDistance())
    assert_allclose(ManhattanDistance().fit_transform(X), cdist(X, X, "cityblock"))


def test_the_measures_the_searches_and_the_plots_take_it():
    model = PAM(3, metric=StandardizedDistance())
    assert metrics.hopkins(X, metric=ManhattanDistance(), random_state=0) > 0.9
    assert "ch" in selection.ClusterCountSearch(model, range(2, 5)).fit(X).picks_
    assert selection.gap_statistic(model, X, range(1, 5), n_references=4, random_state=0)["best"][3]
    assert plot.clusters(model.fit(X)).get_xlabel().startswith("PC1")
