"""What every public estimator promises."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import skcluster
from skcluster.selection import NoSplit
from tests.discovery import (
    ANY_METRIC,
    CLUSTERERS,
    ESTIMATORS,
    TRANSFORMERS,
    by_default,
    has_parameter,
    make,
)

X, GROUP = make_blobs(700, centers=12 * np.eye(3), shuffle=False, random_state=0)
INAPPLICABLE_CHECKS = {
    "OrderedPartition": {"check_clustering": "shuffles the rows, whose order is the point"},
    "precomputed": {"check_clustering": "passes raw features whatever the tags say"},
    "mahalanobis": {"check_sample_weight_equivalence_on_dense_data": "has 15 rows of 30 columns"},
}


def output(model, rows):
    return model.predict(rows) if hasattr(model, "predict") else model.transform(rows)


def test_discovery_finds_what_the_package_exports():
    exported = {name for name in skcluster.__all__ if name[0].isupper()}
    assert exported <= {estimator.__name__ for estimator in ESTIMATORS}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:n_clusters=8 is more than the 4 distinct rows")
@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.filterwarnings("ignore:.* than the table can identify")
def test_check_estimator(estimator):
    excused = INAPPLICABLE_CHECKS.get(estimator.__name__)
    estimator_checks.check_estimator(by_default(estimator), expected_failed_checks=excused)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ANY_METRIC)
@pytest.mark.parametrize("metric", ["precomputed", "gower", "mahalanobis", "manhattan"])
def test_check_estimator_with_other_metrics(estimator, metric):
    estimator_checks.check_estimator(
        estimator(metric=metric), expected_failed_checks=INAPPLICABLE_CHECKS.get(metric)
    )


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_column_names_are_checked(estimator):
    estimator_checks.check_dataframe_column_names_consistency(estimator.__name__, make(estimator))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize("estimator", TRANSFORMERS)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_output_frames_and_names(estimator, check):
    check(estimator.__name__, make(estimator))


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_changing_the_input_after_fit_changes_nothing(estimator):
    rows = X.copy()
    model = make(estimator).fit(rows, GROUP)
    assert_array_equal(rows, X)
    before = pickle.dumps(model)
    rows[:] = 0
    assert pickle.dumps(model) == before


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [e for e in ESTIMATORS if has_parameter(e, "verbose")])
def test_progress_shows_only_when_asked_for(estimator, capsys):
    output(make(estimator).fit(X, GROUP), X)
    assert capsys.readouterr() == ("", "")
    skcluster.selection.clear_cache()
    output(make(estimator, verbose=1).fit(X, GROUP), X)
    assert "100%" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("estimator", CLUSTERERS)
def test_predict_repeats_the_labels_row_by_row(estimator):
    model = pickle.loads(pickle.dumps(make(estimator).fit(X)))
    assert adjusted_rand_score(GROUP, model.labels_) > 0.85
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal([model.predict(X[[row]])[0] for row in range(9)], model.labels_[:9])


@pytest.mark.slow
@pytest.mark.parametrize("estimator", CLUSTERERS)
def test_summary_has_a_row_for_each_cluster(estimator):
    with pytest.raises(NotFittedError):
        make(estimator).summary()
    model = make(estimator).fit(X)
    sizes = pd.Series(model.labels_[model.labels_ >= 0]).value_counts()
    assert model.summary()["size"].to_dict() == sizes.to_dict()
    assert model.n_clusters_ == model.compact().n_clusters_ == len(sizes)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", CLUSTERERS)
def test_rows_far_from_the_origin_cluster_as_when_centred(estimator):
    rows = np.round(X * 64) / 64
    near, far = (make(estimator).fit(rows + shift) for shift in (0, 1.7e12))
    assert_array_equal(far.labels_, near.labels_)
    assert_allclose(far.score(rows + 1.7e12), near.score(rows), rtol=1e-4)


@pytest.mark.parametrize("estimator", [e for e in CLUSTERERS if has_parameter(e, "n_clusters")])
def test_more_clusters_than_distinct_rows(estimator):
    with pytest.raises(ValueError, match=r"n_clusters=3 is more than the 2 (distinct rows|runs)"):
        make(estimator).fit([[0.0, 1], [-0.0, 1]] * 4 + [[2, 2]] * 4)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_infinity_is_located(estimator):
    table = pd.DataFrame(X[:20].copy(), columns=list("xyz"), index=list("abcdefghijklmnopqrst"))
    table.loc["c", "y"] = -np.inf
    with pytest.raises(ValueError, match="infinity at column 'y', row 'c'"):
        make(estimator).fit(table, GROUP[:20])


@pytest.mark.slow
@pytest.mark.parametrize("estimator", CLUSTERERS)
def test_overflow_is_refused_at_fit_and_afterwards(estimator):
    with pytest.raises(ValueError, match="overflow"):
        make(estimator).fit(X * 1e160)
    with pytest.raises(ValueError, match="overflow"):
        make(estimator).fit(X).predict(X * 1e160)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", CLUSTERERS)
def test_a_search_under_metadata_routing(estimator):
    model = make_pipeline(skcluster.Scale(), make(estimator))
    search = GridSearchCV(model, {"scale__spread": ["sd"]}, cv=NoSplit(), error_score="raise")
    expected = search.fit(X[::5]).best_score_
    with config_context(enable_metadata_routing=True):
        assert search.fit(X[::5]).best_score_ == expected
