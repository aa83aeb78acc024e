"""Where things have names, they are matched by name or refused, and never matched by position."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skcluster as sk
from skcluster import forest, hierarchy, metrics, plot

X, GROUP = make_blobs(60, centers=9 * np.eye(3), random_state=0)
TABLE = pd.DataFrame(X, [f"r{i}" for i in range(60)], list("xyz"))
FOREST = sk.RandomForestEmbedding(30, random_state=0).fit(TABLE)

#: Each takes a table, and something with a value for each row.
BY_ROW = {
    "silhouette": metrics.silhouette_samples,
    "dunn": metrics.dunn_index,
    "connectivity": metrics.connectivity,
    "dbcv": metrics.dbcv,
    "indices": metrics.validity_indices,
    "profile": metrics.profile,
    "sample_weight": lambda table, values: sk.DBSCAN(2).fit(table, sample_weight=values).labels_,
    "members": lambda table, values: sk.Agglomerative().fit(table, members=values).distances_,
    "init": lambda table, values: sk.ModelBased(3, models="EII", init=values).fit(table).labels_,
    "y": lambda table, values: sk.BreimanForest(20, random_state=0).fit(table, values).oob_score_,
    "outliers": lambda table, values: forest.outlier_scores(
        sk.ForestDistance(20, random_state=0).fit(table), values
    ),
    "newick": lambda table, values: [
        *map(ord, hierarchy.to_newick(sk.Agglomerative().fit(table), values))
    ],
}


@pytest.mark.parametrize("name", BY_ROW)
def test_a_series_is_aligned(name):
    values = pd.Series(GROUP + 1, TABLE.index)
    expected = BY_ROW[name](TABLE, GROUP + 1)
    assert_allclose(BY_ROW[name](TABLE, values.sort_values()), expected)
    assert_allclose(BY_ROW[name](TABLE, values.reset_index(drop=True)), expected)  # it has no names
    assert_allclose(BY_ROW[name](TABLE[5:], values), BY_ROW[name](TABLE[5:], GROUP[5:] + 1))
    with pytest.raises(ValueError, match="lacks 'r0'"):
        BY_ROW[name](TABLE, values.rename({"r0": "other"}))


@pytest.mark.parametrize("name", BY_ROW)
def test_row_numbers_in_another_order_could_mean_either(name):
    table = TABLE.reset_index(drop=True).sort_values("x")
    with pytest.raises(ValueError, match=r"\.loc\[X.index\].*\.to_numpy\(\)"):
        BY_ROW[name](table, pd.Series(GROUP + 1))


@pytest.mark.parametrize("name", BY_ROW)
@pytest.mark.parametrize(
    "form", [list, pl.Series, pa.array, lambda values: pa.chunked_array([values]), pd.array]
)
def test_values_without_names_go_by_position(name, form):
    assert_allclose(BY_ROW[name](TABLE, form((GROUP + 1).tolist())), BY_ROW[name](TABLE, GROUP + 1))


def test_a_labelled_covariance_and_location():
    backwards = {"covariance": TABLE.cov().iloc[::-1, [1, 0, 2]], "location": TABLE.mean()[::-1]}
    given, own = sk.MahalanobisDistance(**backwards).fit(TABLE), sk.MahalanobisDistance().fit(TABLE)
    assert_allclose(given.mahalanobis(TABLE), own.mahalanobis(TABLE))
    with pytest.raises(ValueError, match=r"covariance cannot be matched.*'w'"):
        given.fit(TABLE.rename(columns={"x": "w"}))


@pytest.mark.parametrize("names", [range(60), range(100, 160)])
def test_a_matrix_with_integer_names(names):
    matrix = pd.DataFrame(sk.PairwiseDistance().fit_transform(X), names, names)
    model = sk.PAM(3, metric="precomputed").fit(matrix)
    assert_array_equal(model.predict(matrix.iloc[:, ::-1]), model.labels_)
    with pytest.raises(ValueError, match="columns in the order of the rows"):
        model.fit(matrix.iloc[:, ::-1])


def test_two_trees_of_the_same_rows_in_other_orders():
    tree, other = (
        sk.Agglomerative(linkage="average").fit(rows) for rows in (TABLE, TABLE.sort_values("x"))
    )
    assert hierarchy.cophenetic_correlation(tree, other) == pytest.approx(1)
    assert hierarchy.bakers_gamma(tree, other) == pytest.approx(1)
    links = plot.tanglegram(tree, other).collections[0].get_segments()
    assert all(line[0, 1] == line[1, 1] for line in links)


def test_a_matrix_sorted_since_the_fit():
    matrix = pd.DataFrame(sk.PairwiseDistance().fit_transform(X), TABLE.index, TABLE.index)
    tree, order = sk.Agglomerative(metric="precomputed").fit(matrix), TABLE.index[::-1]
    expected = hierarchy.cophenetic_correlation(tree, X=matrix)
    assert hierarchy.cophenetic_correlation(tree, X=matrix.loc[order, order]) == expected
    with pytest.raises(ValueError, match="not in the order of the fit"):
        plot.dissimilarity(tree, matrix.loc[order, order])


def test_prototypes_of_a_table_sorted_since_the_fit():
    assert forest.prototypes(FOREST, TABLE.sort_values("x"), GROUP).equals(
        forest.prototypes(FOREST, TABLE, GROUP)
    )


def drawn(name, model, table):
    ax = getattr(plot, name)(model, table)
    if name == "heatmap":
        return np.asarray(ax.images[0].get_array())
    if name == "clusters":
        return np.concatenate([points.get_offsets() for points in ax.collections])
    return np.concatenate([np.ravel(line.get_xdata()) for line in ax.lines])


MODELS = [
    sk.KMeansR(3, random_state=0),
    sk.DBSCAN(2.5),
    make_pipeline(sk.Scale(), sk.Agglomerative(3)),
]


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("name", ["heatmap", "profiles", "clusters"])
@pytest.mark.parametrize("table", [TABLE, TABLE.reset_index(drop=True)], ids=["names", "numbers"])
def test_a_plot_undoes_a_sort(model, name, table):
    model.fit(table)
    assert_allclose(drawn(name, model, table.sort_values("x")), drawn(name, model, table))


@pytest.mark.parametrize("model", [*MODELS, make_pipeline(StandardScaler(), sk.PAM(3))], ids=repr)
@pytest.mark.parametrize("name", ["heatmap", "profiles"])
def test_a_plot_refuses_a_sort_that_no_names_show(model, name):
    table = TABLE.reset_index(drop=True)
    with pytest.raises(ValueError, match="in their order"):
        drawn(name, model.fit(table), table.sort_values("x", ignore_index=True).assign(extra=1))
    with pytest.raises(ValueError, match="in their order"):
        drawn(name, model.fit(X), X[::-1])


def test_a_profile_may_show_other_units_than_the_model_saw():
    model = sk.KMeansR(3, random_state=0).fit(sk.Scale().fit_transform(TABLE))
    assert_allclose(
        drawn("profiles", model, TABLE), drawn("profiles", model, sk.Scale().fit_transform(TABLE))
    )


def test_a_function_of_text_is_held_to_integer_column_names():
    words = pd.DataFrame([["a", "xxx"], ["bb", "y"], ["ccccc", "z"]])
    model = sk.PAM(2, metric=lambda a, b: abs(len(a[0]) - len(b[0]))).fit(words)
    with pytest.raises(ValueError, match="same order"):
        model.predict(words[[1, 0]])
