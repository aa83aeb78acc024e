"""A row with no values takes no part in a fit, and gets -1."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline

import skcluster as sk
from skcluster import hierarchy, metrics, plot, selection
from tests.discovery import ANY_METRIC, CLUSTERERS, make

X, GROUP = make_blobs(90, centers=9 * np.eye(3) + 1, shuffle=False, random_state=0)
CLEAN = pd.DataFrame(X, [f"r{i}" for i in range(90)], list("xyz"))
TABLE = CLEAN.reindex(["first", *CLEAN.index[:40], "middle", *CLEAN.index[40:], "last"])
BLANK = TABLE["x"].isna().to_numpy()
METRICS = [
    "gower",
    "mahalanobis",
    "pearson",
    "canberra",
    sk.GowerDistance(missing="skip"),
    sk.ForestDistance(30, random_state=0),
    lambda a, b: np.nansum(abs(a - b)),
]


def assert_as_without(labels, clean_labels):
    assert_array_equal(labels[~BLANK], clean_labels)
    assert (labels[BLANK] == -1).all()


@pytest.mark.parametrize("estimator", CLUSTERERS)
def test_every_clusterer(estimator):
    model, clean = make(estimator).fit(TABLE), make(estimator).fit(CLEAN)
    assert_as_without(model.labels_, clean.labels_)
    assert_as_without(clean.predict(TABLE), clean.labels_)
    assert_as_without(model.predict(TABLE), clean.labels_)
    assert model.predict(TABLE[BLANK]).tolist() == [-1] * 3
    assert model.score(TABLE) == pytest.approx(clean.score(CLEAN))
    places = ["start", "stop"]
    assert_frame_equal(
        *(each.summary().drop(columns=places, errors="ignore") for each in (model, clean))
    )
    for name in {"transform", "predict_proba"} & set(dir(model)):
        assert_allclose(getattr(model, name)(TABLE)[~BLANK], getattr(clean, name)(CLEAN))
        assert np.isnan(getattr(model, name)(TABLE[BLANK])).all()


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ANY_METRIC)
@pytest.mark.parametrize("metric", METRICS, ids=lambda metric: str(metric)[:20])
@pytest.mark.filterwarnings("ignore:At m=")
def test_every_metric(estimator, metric):
    model, clean = (make(estimator, metric=metric).fit(rows) for rows in (TABLE, CLEAN))
    assert_as_without(model.labels_, clean.labels_)
    assert_as_without(model.predict(TABLE), clean.predict(CLEAN))


@pytest.mark.parametrize("estimator", ANY_METRIC)
@pytest.mark.parametrize("distance", [sk.GowerDistance(), sk.PairwiseDistance()])
def test_through_a_precomputed_matrix(estimator, distance):
    piped = make_pipeline(distance, make(estimator, metric="precomputed")).fit(TABLE)
    clean = make(estimator, metric=distance).fit(CLEAN)
    assert_as_without(piped[-1].labels_, clean.labels_)
    assert_as_without(piped.predict(TABLE), clean.labels_)
    assert piped.score(TABLE) == pytest.approx(clean.score(CLEAN))


def test_through_a_forest_s_embedding():
    pipeline = make_pipeline(sk.RandomForestEmbedding(30, random_state=0), make(sk.KMeansR))
    clean = pipeline.fit_predict(CLEAN)
    assert_as_without(pipeline.fit_predict(TABLE), clean)
    assert_as_without(pipeline.predict(TABLE), clean)


def test_what_is_not_read_is_no_value():
    table = TABLE.assign(name=TABLE.index, remark=np.where(BLANK, " ", "ok"))
    labels = sk.PAM(3, metric=sk.GowerDistance(weights={"name": 0})).fit_predict(table)
    assert_as_without(labels, GROUP)


@pytest.mark.parametrize(("metric", "value"), [("cosine", 0), ("pearson", 4)])
def test_a_row_without_a_direction_is_as_good_as_blank(metric, value):
    model = sk.Agglomerative(3, linkage="average", metric=metric)
    assert_as_without(model.fit_predict(TABLE.fillna(value)), GROUP)


def test_positions_count_the_blank_rows_too():
    kept = np.flatnonzero(~BLANK)
    for model, name in (
        (sk.PAM(3), "medoid_indices_"),
        (sk.DBSCAN(), "core_sample_indices_"),
        (sk.OrderedPartition(3), "boundaries_"),
    ):
        expected = kept[getattr(model.fit(CLEAN), name)]
        assert_array_equal(getattr(model.fit(TABLE), name), expected)
    assert sk.PAM(2, init=[1, 91], max_iter=0).fit(TABLE).medoid_indices_.tolist() == [1, 91]
    with pytest.raises(ValueError, match="rows that have values"):
        sk.PAM(2, init=[0, 91]).fit(TABLE)


@pytest.mark.parametrize("estimator", [sk.Agglomerative, sk.Divisive])
def test_a_tree_has_no_leaf_for_it(estimator):
    tree, clean = estimator(3).fit(TABLE), estimator(3).fit(CLEAN)
    assert_array_equal(tree.linkage_matrix_, clean.linkage_matrix_)
    assert_as_without(tree.cut(5), clean.cut(5))
    assert (
        hierarchy.to_newick(tree)
        == hierarchy.to_newick(tree, TABLE.index)
        == hierarchy.to_newick(clean)
    )
    assert hierarchy.cophenetic_correlation(tree) == hierarchy.cophenetic_correlation(clean)
    orders = map(hierarchy.optimal_leaf_order, (tree, clean))
    assert TABLE.index[next(orders)].equals(CLEAN.index[next(orders)])


@pytest.mark.parametrize(
    "measure",
    [
        metrics.silhouette_score,
        metrics.dunn_index,
        metrics.connectivity,
        metrics.dbcv,
        metrics.validity_indices,
    ],
)
@pytest.mark.parametrize("label", [-1, 0, 7])
def test_no_measure_counts_it(measure, label):
    labels = np.full(len(TABLE), label)
    labels[~BLANK] = GROUP
    assert_allclose(measure(TABLE, labels), measure(CLEAN, GROUP))


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [sk.PAM(3), sk.KMeansR(3, n_init=1)], ids=repr)
@pytest.mark.parametrize(
    "method",
    [
        lambda model, rows: selection.ClusterCountSearch(model, random_state=0).fit(rows).scores_,
        lambda model, rows: selection.gap_statistic(
            model, rows, [1, 2, 3], n_references=3, random_state=0
        ),
        lambda model, rows: selection.bootstrap_stability(
            model, rows, n_resamples=3, random_state=0
        ),
        lambda model, rows: selection.prediction_strength(
            model, rows, [2, 4], n_resamples=3, random_state=0
        ),
        lambda model, rows: selection.clest(
            model, rows, [2, 4], n_resamples=2, n_references=2, random_state=0
        ),
    ],
)
def test_nor_does_any_way_of_choosing(estimator, method):
    assert_frame_equal(method(estimator, TABLE), method(estimator, CLEAN))


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [sk.Agglomerative, sk.FuzzyCMeans, sk.PAM, sk.ModelBased])
@pytest.mark.parametrize(
    "name", ["clusters", "silhouette", "dissimilarity", "heatmap", "profiles", "clustree"]
)
def test_the_plots_draw_the_other_rows(estimator, name):
    drawn = [getattr(plot, name)(make(estimator).fit(rows), rows) for rows in (TABLE, CLEAN)]
    assert_allclose(drawn[0].dataLim.intervalx, drawn[1].dataLim.intervalx, atol=0.1)


def test_the_plots_of_trees_and_of_density_do_too():
    tree = sk.Agglomerative(3).fit(TABLE)
    for ax in plot.dendrogram(tree, max_leaves=None), plot.tanglegram(tree, tree, max_leaves=None):
        assert 90 in (np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim()))
    assert len(plot.knn_distances(sk.DBSCAN().fit(TABLE)).lines[0].get_ydata()) == 90


@pytest.mark.parametrize("estimator", CLUSTERERS)
def test_a_table_of_nothing_else_is_refused(estimator):
    with pytest.raises(ValueError, match="Every row is empty"):
        make(estimator).fit(TABLE[BLANK])
