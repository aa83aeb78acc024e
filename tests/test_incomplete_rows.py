"""An incomplete row is close to many others, and must not stand for them or link them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import clone, config_context
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from skcluster import (
    CLARA,
    DBSCAN,
    HDBSCAN,
    PAM,
    Agglomerative,
    Divisive,
    ForestDistance,
    GowerDistance,
    KMeansR,
    PairwiseDistance,
    RandomForestEmbedding,
    Spectral,
)
from skcluster.distance import completion
from skcluster.distance.pairwise import METRICS
from skcluster.metrics import dbcv
from skcluster.selection import bootstrap_stability

LINKING = [
    PAM(2),
    CLARA(2, sample_size=100, random_state=0),
    DBSCAN(),
    HDBSCAN(),
    Agglomerative(linkage="single"),
    Spectral(2, random_state=0),
]
GROUP = np.arange(300) % 2


def two_groups(rng, missing=0.0):
    """They differ in the first column alone."""
    rows = rng.normal(size=(300, 3)) + [20, 0, 0] * GROUP[:, None]
    return np.where(rng.random(rows.shape) < missing, np.nan, rows)


def numbers(rows):
    return rows, np.zeros(rows.shape[1], bool)


def completed(rows, weights=None):
    return completion.complete(rows, completion.choose_donors(rows, weights, numbers), numbers, 1)


@pytest.fixture
def survey(rng):
    """Answers from 0 to 2 in three noisy groups. A third of the people skipped 1 to 11 of 12."""
    answers = rng.integers(3, size=(3, 12))[np.arange(300) % 3]
    answers = np.where(
        rng.random(answers.shape) < 0.5, rng.integers(3, size=answers.shape), answers
    )
    n_skipped = np.where(np.arange(300) < 100, rng.integers(1, 12, 300), 0)
    return np.where(rng.random(answers.shape).argsort() < n_skipped[:, None], np.nan, answers)


@pytest.mark.slow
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


@pytest.mark.parametrize("model", LINKING, ids=repr)
@pytest.mark.parametrize("metric", ["auto", "manhattan", "gower"])
@pytest.mark.parametrize("missing", [0.003, 0.1])
def test_missing_cells_keep_the_groups(model, metric, missing, rng):
    rows = two_groups(rng, missing)
    rows[0, 0] = np.nan
    model, is_telling = clone(model).set_params(metric=metric).fit(rows), ~np.isnan(rows[:, 0])
    assert adjusted_rand_score(GROUP[is_telling], model.labels_[is_telling]) > 0.9
    assert_array_equal(model.predict(rows), model.labels_)


@pytest.mark.parametrize(
    "model", [Agglomerative(), Agglomerative(linkage="average"), Divisive()], ids=repr
)
def test_a_tree_of_incomplete_rows_labels_complete_ones(model, rng):
    rows = two_groups(rng)
    rows[rng.random(300) < 0.05, 0] = np.nan
    model = clone(model).fit(rows)
    assert adjusted_rand_score(GROUP, model.predict(two_groups(rng))) == 1


def test_one_missing_cell_does_not_spoil_a_measure_of_density(rng):
    rows, new = two_groups(rng), two_groups(rng)
    model, before = DBSCAN().fit(rows), dbcv(rows, GROUP)
    score = model.score(new)
    rows[:4, 0] = new[:2, 0] = np.nan
    assert model.score(new) == pytest.approx(score, abs=0.02)
    assert dbcv(rows, GROUP) == pytest.approx(before, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("model", [*LINKING, Agglomerative(4)], ids=repr)
@pytest.mark.parametrize("missing_at_fit", [0, 0.15])
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.filterwarnings("ignore:Some pairs of rows")
def test_a_step_and_a_compact_copy_give_the_same(model, missing_at_fit, output, rng):
    rows, new = two_groups(rng, missing_at_fit), two_groups(rng, 0.15)
    direct = clone(model).fit(rows)
    with config_context(transform_output=output):
        piped = make_pipeline(PairwiseDistance(), clone(model)).fit(rows)
        assert_array_equal(piped[-1].labels_, direct.labels_)
        assert_array_equal(piped.predict(new), expected := direct.predict(new))
    assert_array_equal(pickle.loads(pickle.dumps(direct.compact())).predict(new), expected)
    assert_array_equal([direct.predict(row[None])[0] for row in new[:40]], expected[:40])


def test_a_cached_step_gives_the_same(rng, tmp_path):
    rows = two_groups(rng, 0.05)
    for _ in range(2):
        model = make_pipeline(GowerDistance(), HDBSCAN(), memory=str(tmp_path))
        assert_array_equal(model.fit_predict(rows), HDBSCAN(metric="gower").fit_predict(rows))


def test_a_bare_or_edited_matrix_is_taken_as_it_is(rng):
    rows = two_groups(rng)
    rows[0, 0] = np.nan
    matrix, tree = (
        PairwiseDistance().fit_transform(rows),
        Agglomerative(linkage="single", metric="precomputed"),
    )
    assert tree.fit(matrix).distances_[-1] > 10 > tree.fit(np.asarray(matrix)).distances_[-1]
    matrix[matrix > 5] = 5
    assert tree.fit(matrix).distances_[-1] <= 5


def test_a_model_of_a_bare_matrix_repeats_its_labels_on_the_marked_one(rng):
    matrix = GowerDistance().fit_transform(two_groups(rng, 0.1))
    model = DBSCAN(0.05, metric="precomputed").fit(np.asarray(matrix))
    assert_array_equal(model.predict(matrix), model.labels_)


def test_no_filled_value_is_shown(rng):
    table = pd.DataFrame(two_groups(rng)).mask(np.arange(300)[:, None] % 2 + 1 == np.arange(3))
    model = PAM(2).fit(table)
    assert model.cluster_centers_.isna().sum(axis=1).tolist() == [1, 1]
    assert model.inertia_ == pytest.approx(model.transform(table).min(axis=1).sum())


def test_a_nearly_empty_column_makes_no_clusters(rng):
    rare = np.where(np.arange(300) < 4, 1000.0 * np.arange(300), np.nan)
    labels = HDBSCAN().fit_predict(np.column_stack([two_groups(rng), rare]))
    assert adjusted_rand_score(GROUP, labels) > 0.9


def test_a_function_of_mixed_rows_gets_completed_ones(rng):
    table = pd.DataFrame(two_groups(rng)[:60], columns=list("xyz")).assign(
        town=np.array(["Oslo", "Rome"])[GROUP[:60]]
    )
    table.iloc[0, 0] = table.iloc[1, 3] = None
    tree = Agglomerative(linkage="single", metric=lambda a, b: np.nansum(abs(a[:3] - b[:3])))
    assert_array_equal(tree.fit_predict(table), GROUP[:60])


@pytest.mark.parametrize(
    "model",
    [
        PAM(2, metric=ForestDistance(100, random_state=0)),
        make_pipeline(
            RandomForestEmbedding(100, n_components=2, random_state=0), KMeansR(2, random_state=0)
        ),
    ],
    ids=["distance", "embedding"],
)
def test_the_forest_does_not_cluster_who_was_measured(model, rng):
    rows, was_skipped = rng.normal(size=(300, 10)), rng.random(300) < 0.3
    rows[:, :3] += 4 * GROUP[:, None]
    rows[was_skipped, 3:] = np.nan
    labels = model.fit_predict(rows)
    assert adjusted_rand_score(GROUP, labels) > 0.8
    assert_array_equal(model.predict(rows), labels)


def test_completion_equals_its_naive_twin(rng):
    rows = np.where(
        rng.random((101, 5)) < 0.2, np.nan, rng.normal(size=(101, 5)) * [1, 9, 99, 1, 1]
    )
    low, high = np.nanquantile(rows, [0.05, 0.95], axis=0, method="nearest")
    expected = rows.copy()
    for i, j in np.argwhere(np.isnan(rows)):
        terms = np.minimum(abs(rows - rows[i]) / (high - low), 1)[:, ~np.isnan(rows[i])]
        totals = np.nan_to_num(terms, nan=0.5).sum(axis=1)
        similar = np.where(np.isnan(rows[:, j]), np.inf, totals).argsort()[:10]
        values = rows[similar, j]
        differences = np.minimum(abs(values[:, None] - values) / (high - low)[j], 1)
        expected[i, j] = values[(differences @ totals[similar] ** -2).argmin()]
    assert_array_equal(completed(rows), expected)


@pytest.mark.parametrize("n_rows", [200, 5000])
def test_order_repeats_and_weightless_rows_do_not_change_the_completion(n_rows, rng):
    rows = np.where(rng.random((n_rows, 4)) < 0.1, np.nan, rng.integers(9, size=(n_rows, 4)))
    order, counts = rng.permutation(n_rows), rng.integers(3, size=n_rows)
    assert_array_equal(completed(rows[order]), completed(rows)[order])
    assert_array_equal(completed(rows, counts).repeat(counts, 0), completed(rows.repeat(counts, 0)))


def test_on_a_long_table_rows_do_not_pile_up_on_few_donors(rng):
    rows = rng.normal(size=(100_000, 2))
    rows[:15_000, 1] = np.nan
    assert np.unique(completed(rows)[:15_000, 1], return_counts=True)[1].max() < 15


def test_a_rank_and_its_tie_come_from_one_donor(rng):
    codes = np.where(rng.random(300) < 0.1, -1, 2 * GROUP + (rng.random(300) < 0.2))
    table = pd.DataFrame(
        {"x": 9.0 * GROUP, "size": pd.Categorical.from_codes(codes, list("abcd"), ordered=True)}
    )
    encoded = GowerDistance(ordinal="podani").fit(table).encoded()
    rows = encoded.complete(encoded.rows, 1)
    assert_array_equal(np.unique(rows, axis=0), np.unique(encoded.rows[codes >= 0], axis=0))


def test_a_marked_matrix_is_resampled_completed(rng):
    matrix = PairwiseDistance().fit_transform(two_groups(rng, 0.02))
    assert bootstrap_stability(HDBSCAN(), matrix, n_resamples=4, random_state=0).jaccard.min() > 0.9


def test_rows_that_are_equal_once_completed_still_count_as_distinct():
    rows = [[1, np.nan], [1, 2], [3, 4]]
    for model in PAM(3), CLARA(3), Agglomerative(3, linkage="single"):
        assert model.fit_predict(rows).tolist() == [0, 1, 2]
