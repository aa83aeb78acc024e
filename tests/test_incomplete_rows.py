"""A row with few values is close to many others, and must not stand for them or link them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

from skcluster import CLARA, DBSCAN, PAM, Agglomerative, ForestDistance, GowerDistance
from skcluster.distance.pairwise import METRICS


@pytest.fixture
def survey(rng):
    """Answers from 0 to 2 in three noisy groups. A third of the people skipped 1 to 11 of 12."""
    answers = rng.integers(3, size=(3, 12))[np.arange(300) % 3]
    answers = np.where(
        rng.random(answers.shape) < 0.5, rng.integers(3, size=answers.shape), answers
    )
    n_skipped = np.where(np.arange(300) < 100, rng.integers(1, 12, 300), 0)
    return np.where(rng.random(answers.shape).argsort() < n_skipped[:, None], np.nan, answers)


@pytest.mark.parametrize(
    "estimator", [PAM(4), PAM(4, algorithm="fasterpam"), CLARA(4, sample_size=150)], ids=repr
)
@pytest.mark.parametrize(
    "metric",
    [
        *(name for name, metric in METRICS.items() if metric.convert is None),  # the rest refuse it
        "gower",
        GowerDistance(missing="skip"),
        ForestDistance(50, random_state=0),
        lambda a, b: np.nansum(abs(a - b)),
    ],
    ids=lambda metric: str(metric)[:20],
)
@pytest.mark.filterwarnings("ignore:Some pairs of rows")
def test_it_is_no_medoid(estimator, metric, survey):
    model = estimator.set_params(metric=metric, random_state=0).fit(survey)
    assert np.isnan(model.cluster_centers_).sum(axis=1).max() <= 3


def test_the_same_medoids_are_found_without_room_for_a_matrix(survey, monkeypatch):
    rows = np.nan_to_num(survey[:, :1]) + survey * (np.arange(12) > 0)
    rows[:, 0] = np.arange(300) % 3
    stored = PAM(4).fit(rows)
    monkeypatch.setattr("skcluster.medoid.rows.fits", lambda *_, **__: False)
    assert_array_equal(PAM(4).fit(rows).medoid_indices_, stored.medoid_indices_)


def test_people_who_all_skipped_the_same_part_keep_their_cluster(rng):
    group = np.repeat([0, 1, 2], [60, 60, 20])
    rows = rng.normal(size=(140, 8)) + 8 * group[:, None]
    rows[group == 2, 2:] = np.nan
    assert_array_equal(PAM(3).fit_predict(rows), group)


@pytest.fixture
def bridged(rng):
    """Two clusters that differ in the last column only, and a first row that has only the first."""
    group = np.arange(201) % 2
    rows = rng.normal(size=(201, 3)) * 0.3 + [0, 0, 9] * group[:, None]
    rows[0] = 0, np.nan, np.nan
    return rows, group


@pytest.mark.parametrize("n_columns", [2, 3])
@pytest.mark.parametrize(
    "model", [Agglomerative(2, linkage="single"), DBSCAN(1.5), DBSCAN()], ids=repr
)
def test_it_links_no_clusters(model, n_columns, bridged):
    rows, group = bridged
    rows = rows[:, [0, 2, 1][:n_columns]]
    assert adjusted_rand_score(group[1:], model.fit_predict(rows)[1:]) > 0.8
    assert_array_equal(model.predict(rows), model.labels_)


def test_it_draws_no_new_row_into_its_cluster(bridged):
    tree = Agglomerative(2, linkage="average").fit(bridged[0])
    assert tree.predict([[0, 0, 0], [0, 0, 9]]).tolist() == tree.labels_[[2, 1]].tolist()


@pytest.mark.filterwarnings("ignore:Some pairs of rows")
def test_a_tree_predicts_its_own_label_for_a_row_at_0_from_several(survey):
    rows = np.unique(np.nan_to_num(survey, nan=9), axis=0)
    rows[rows == 9] = np.nan
    tree = Agglomerative(6, linkage="complete").fit(rows)
    assert_array_equal(tree.predict(rows), tree.labels_)
