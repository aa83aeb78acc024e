"""The images, the profiles and the importances."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster import hierarchy

from skcluster import DBSCAN, PAM, Agglomerative, BreimanForest, ForestDistance, GowerDistance, plot
from tests.plot.drawn import colors_of, hexes, texts


def image_of(ax):
    names = texts(ax.get_yticklabels()), texts(ax.get_xticklabels())
    return pd.DataFrame(ax.images[0].get_array().filled(np.nan), *names)


@pytest.mark.slow
@pytest.mark.parametrize("model", [PAM(3), Agglomerative(3), GowerDistance()])
def test_the_dissimilarity_image_is_the_named_matrix_with_the_groups_together(model, customers):
    table = customers[:30]
    image = image_of(plot.dissimilarity(model.fit(table), table))
    matrix = pd.DataFrame(GowerDistance().fit_transform(table), table.index, table.index)
    np.testing.assert_array_equal(image, matrix.loc[image.index, image.columns])
    groups = table.index.get_indexer(image.index) % 3
    assert np.count_nonzero(np.diff(groups)) == 2


def test_noise_comes_last_in_an_image(blobs):
    model = DBSCAN(2, min_samples=4).fit(blobs)
    n_noise = (model.labels_ == -1).sum()
    for ax in plot.dissimilarity(model), plot.heatmap(model, blobs):
        assert hexes(ax.images[1].get_array()[-n_noise:, 0]) == colors_of([-1] * n_noise)


@pytest.mark.parametrize("standardize", [True, False])
def test_a_heatmap_shows_each_cell_in_line_with_both_trees(standardize, blobs):
    model = Agglomerative(3).fit(blobs)
    ax = plot.heatmap(model, blobs, standardize=standardize)
    image, expected = image_of(ax), (blobs - blobs.mean()) / blobs.std() if standardize else blobs
    np.testing.assert_allclose(image, expected.loc[image.index, image.columns])
    assert list(image.index) == list(blobs.index[hierarchy.leaves_list(model.linkage_matrix_)])
    column_order = hierarchy.leaves_list(hierarchy.average(expected.T))
    assert list(image.columns) == list(blobs.columns[column_order])
    ax.figure.canvas.draw()
    row_tree, column_tree = (panel.transData.transform for panel in ax.figure.axes[1:3])
    corners = [(0, 0), (2, 35)]
    np.testing.assert_allclose(row_tree(corners)[:, 1], ax.transData.transform(corners)[:, 1])
    np.testing.assert_allclose(column_tree(corners)[:, 0], ax.transData.transform(corners)[:, 0])


def test_a_heatmap_of_a_mixed_table_keeps_missing_values_and_says_what_it_leaves_out(customers):
    model = PAM(3).fit(customers)
    image = image_of(plot.heatmap(PAM(3).fit(customers[:40]), customers[:40]))
    assert {"town = Oslo", "size", "member", "joined"} <= set(image.columns)
    assert set(image.index[image["spend"].isna()]) == {"c0", "c11", "c22", "c33"}
    ax = plot.heatmap(model, customers, max_rows=30, max_columns=2)
    assert ax.images[0].get_array().shape == (30, 2)
    assert ax.get_xlabel() == "30 of 90 rows; 2 of 7 columns"


def test_profiles_are_standardised_means_with_the_most_telling_first(customers):
    model = PAM(3).fit(customers)
    ax = plot.profiles(model, customers.assign(constant=0.1))
    names = texts(ax.get_yticklabels())
    means = pd.DataFrame([line.get_xdata() for line in ax.lines[:3]], columns=names)
    in_oslo = (customers["town"] == "Oslo").where(customers["town"].notna()).astype(float)
    for name, column in ("spend", customers["spend"]), ("town = Oslo", in_oslo):
        expected = ((column - column.mean()) / column.std()).groupby(model.labels_).mean()
        np.testing.assert_allclose(means[name], expected)
    assert names[-2:] == ["member", "constant"] and not means["constant"].any()


def test_importances_are_sorted_and_named(customers):
    model = PAM(3, metric=ForestDistance(20, random_state=0)).fit(customers)
    ax = plot.importances(model, max_columns=3)
    expected = pd.Series(model.metric_.feature_importances_, customers.columns).nlargest(3)
    assert texts(ax.get_yticklabels()) == expected.index.tolist() and ax.yaxis_inverted()
    assert [bar.get_width() for bar in ax.patches] == expected.tolist()


def test_permutation_importances_have_error_bars(customers):
    forest = BreimanForest(20, random_state=0).fit(customers, np.arange(90) % 3)
    ax = plot.importances(forest, kind="permutation")
    table = forest.permutation_importance().loc[texts(ax.get_yticklabels())]
    bars = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(bars.T, [table.importance - table.se, table.importance + table.se])


def test_bad_input(blobs):
    pam = PAM(2).fit(blobs)
    for call, message in [
        (lambda: plot.importances(pam), "holds no forest"),
        (lambda: plot.importances(ForestDistance(5).fit(blobs), kind="permutation"), "Breiman"),
        (lambda: plot.profiles(pam, blobs["a"]), "no columns"),
        (lambda: plot.profiles(pam, blobs * np.nan), "no values"),
        (lambda: plot.heatmap(pam, sparse.csr_array(blobs)), "toarray"),
        (lambda: plot.dissimilarity(GowerDistance().fit(blobs), blobs[:5]), "X has 5 rows"),
        (lambda: plot.dissimilarity(pam, max_rows=1), "max_rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_profiles_follow_the_fits_weights(blobs):
    table, members = blobs[["a"]], np.arange(36) % 4
    model = PAM(2).fit(table, members=members)
    means = [np.average(table["a"], weights=members * (model.labels_ == k)) for k in (0, 1)]
    expected = (means - np.average(table["a"], weights=members)) / table["a"].std()
    np.testing.assert_allclose(
        [line.get_xdata()[0] for line in plot.profiles(model, table).lines[:2]], expected
    )
