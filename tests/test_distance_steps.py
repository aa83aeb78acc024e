"""A distance transformer before a clusterer, and a frozen one as its metric."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import skcluster as sk
from skcluster import MixedEmbedding, plot
from skcluster.metrics import silhouette_score
from skcluster.selection import ClusterCountSearch, NoSplit, bootstrap_stability, scorer
from tests.discovery import ANY_METRIC, CLUSTERERS, make


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ANY_METRIC)
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize("is_routed", [False, True])
def test_the_clusterer_need_not_be_told(estimator, output, is_routed, customers):
    training, new = customers[:70], customers[70:]
    direct = make(estimator).fit(training)
    with sklearn.config_context(transform_output=output, enable_metadata_routing=is_routed):
        piped = make_pipeline(sk.GowerDistance(), make(estimator)).fit(training)
        assert_array_equal(piped[-1].labels_, direct.labels_)
        assert_array_equal(piped.predict(new), direct.predict(new))
        assert piped.score(new) == pytest.approx(direct.score(new))
        assert scorer("dunn")(piped, new) == pytest.approx(scorer("dunn")(direct, new))


def test_a_cached_step_is_recognised_too(customers, tmp_path):
    for _ in range(2):
        model = make_pipeline(sk.GowerDistance(), sk.PAM(3), memory=str(tmp_path))
        assert_array_equal(model.fit_predict(customers), sk.PAM(3).fit_predict(customers))


def test_the_matrix_itself_serves_everywhere(customers):
    matrix = sk.GowerDistance().fit_transform(customers)
    model, told = sk.PAM(3).fit(matrix), sk.PAM(3, metric="precomputed").fit(matrix)
    assert silhouette_score(matrix, model.labels_) == silhouette_score(customers, model.labels_)
    assert scorer("dunn")(model, matrix) == scorer("dunn")(told, matrix)
    assert GridSearchCV(sk.PAM(), {"n_clusters": [2, 3]}, cv=NoSplit()).fit(matrix).best_index_ == 1
    pd.testing.assert_frame_equal(
        *(
            bootstrap_stability(each, matrix, n_resamples=4, random_state=0)
            for each in (model, told)
        )
    )
    assert plot.silhouette(model, matrix).get_title() == plot.silhouette(told, matrix).get_title()


def test_a_search_over_k_gives_the_same_either_way(customers):
    direct, piped = (
        ClusterCountSearch(model).fit(customers)
        for model in (sk.PAM(), make_pipeline(sk.GowerDistance(), sk.PAM()))
    )
    assert_allclose(piped.scores_["balanced_silhouette"], direct.scores_["balanced_silhouette"])


@pytest.mark.parametrize("change", [np.array, np.sqrt, lambda D: D / 2, pd.DataFrame])
def test_what_only_looks_like_one_is_refused(change, customers):
    matrix = change(sk.GowerDistance().fit_transform(customers))
    with pytest.raises(ValueError, match="pass metric='precomputed'"):
        sk.PAM().fit(matrix)


def test_some_of_its_rows_are_not_taken_for_features(customers):
    with pytest.raises(ValueError, match="from 60 rows to 90 others"):
        sk.PAM().fit(sk.GowerDistance().fit_transform(customers)[:60])


def test_it_is_an_ordinary_array(customers):
    matrix = sk.GowerDistance().fit_transform(customers)
    assert type(matrix.sum()) is np.float64 and type(matrix.min(axis=0)) is np.ndarray
    assert repr(matrix) == repr(np.array(matrix)) and matrix.flags.writeable


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ANY_METRIC)
@pytest.mark.parametrize(
    "distance", [sk.GowerDistance(), sk.ForestDistance(20, random_state=0)], ids=repr
)
def test_a_frozen_metric_keeps_what_it_learnt(estimator, distance, customers):
    customers = customers.ffill().bfill()  # a part of a matrix cannot be completed
    matrix, part = distance.fit_transform(customers), np.flatnonzero(np.arange(90) % 3)
    model = make(estimator, metric=FrozenEstimator(distance)).fit(customers.iloc[part])
    expected = make(estimator, metric="precomputed").fit(matrix[np.ix_(part, part)])
    assert_array_equal(model.labels_, expected.labels_)
    assert model.score(customers[:9]) == pytest.approx(expected.score(matrix[:9, part]))
    assert_array_equal(distance.transform(customers), matrix)
    with pytest.raises(ValueError, match="missing:\n- town"):
        model.fit(customers.drop(columns="town"))


def test_a_frozen_metric_in_a_search_and_a_scorer(customers):
    frozen = FrozenEstimator(sk.GowerDistance().fit(customers))
    search = GridSearchCV(
        sk.PAM(metric=frozen), {"n_clusters": [2, 3, 6]}, scoring=scorer("silhouette", frozen)
    )
    labels = search.set_params(cv=NoSplit()).fit(customers[::2]).best_estimator_.labels_
    assert search.best_score_ == pytest.approx(
        silhouette_score(frozen.transform(customers)[::2, ::2], labels)
    )


@pytest.mark.parametrize(
    "method", [c for c in CLUSTERERS if c not in ANY_METRIC] + [MixedEmbedding]
)
def test_no_method_takes_a_matrix_of_dissimilarities_for_features(method):
    matrix = squareform(pdist(np.random.default_rng(0).normal(size=(30, 2))))
    with pytest.raises(ValueError, match="matrix of dissimilarities"):
        make(method).fit(matrix)
