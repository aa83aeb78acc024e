"""Outside variables, arrows, support and consensus on the plots."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.legend import Legend
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from skcluster import DBSCAN, PAM, Agglomerative, KMeansR, Scale, plot, selection
from tests.plot.drawn import hexes, overlaps, points_of, texts
from tests.r import r_table


def colors_in_legend(ax):
    (box,) = ax.figure.findobj(Legend)
    lines = zip(texts(box.get_texts()), box.legend_handles, strict=True)
    return {text: hexes([line.get_color()])[0] for text, line in lines}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dendrogram", "heatmap", "dissimilarity"])
def test_a_bar_has_each_rows_colour_in_the_legend(name, blobs):
    known = pd.DataFrame(
        {"kind": np.resize(["$a", "_b", "c", None], 36), "dose": np.arange(36) % 3}, blobs.index
    )
    model = Agglomerative(3).fit(blobs)
    ax = getattr(plot, name)(model, blobs, annotations=known[::-1])
    ax.figure.canvas.draw()
    legend, in_order = colors_in_legend(ax), known.iloc[model.leaf_order_].fillna("Missing")
    for image, (_, column) in zip(ax.images[-2:], in_order.items(), strict=True):
        assert hexes(image.get_array().reshape(-1, 4)) == [legend[str(cell)] for cell in column]
    assert len({legend[text] for text in ("$a", "_b", "c", "Missing", "0", "1", "2")}) == 7


def test_a_truncated_tree_still_has_a_sliver_for_every_row(blobs):
    model = Agglomerative(3).fit(blobs)
    ax = plot.dendrogram(model, annotations=model.labels_.astype(str), max_leaves=5)
    legend = colors_in_legend(ax)
    assert hexes(ax.images[0].get_array()[0]) == [
        legend[str(each)] for each in model.labels_[model.leaf_order_]
    ]
    with pytest.raises(ValueError, match="annotations needs 36 values"):
        plot.dendrogram(model, annotations=["a", "b"])


@pytest.fixture
def genes(rng):
    """Two kinds of gene in two kinds of sample."""
    values = (
        rng.normal(size=(40, 12))
        + 4 * np.outer(np.arange(40) % 2 - 0.5, np.arange(12) % 2)
        + np.arange(40)[:, None]
    )
    return pd.DataFrame(values).add_prefix("g", axis=0).add_prefix("s")


def test_a_heatmap_by_row_under_a_given_tree_of_the_columns(genes):
    rows, columns = PAM(2, metric="correlation").fit(genes), Agglomerative().fit(genes.T[::-1])
    tissue = pd.Series(np.resize(["colon", "skin"], 12), genes.columns, name="tissue")
    support = selection.branch_support(columns, genes.T, n_resamples=20, random_state=0)
    ax = plot.heatmap(
        rows,
        genes,
        standardize="rows",
        column_tree=columns,
        column_annotations=tissue,
        column_support=support,
    )
    drawn = texts(ax.get_xticklabels())
    assert drawn == genes.columns[::-1][columns.leaf_order_].tolist()
    scaled = genes.sub(genes.mean(axis=1), axis=0).div(genes.std(axis=1), axis=0)
    assert_allclose(ax.images[0].get_array(), scaled.loc[texts(ax.get_yticklabels()), drawn])
    assert hexes(ax.images[-1].get_array()[0]) == tissue[drawn].map(colors_in_legend(ax)).tolist()
    assert (
        len(ax.figure.axes[1].collections[1].get_offsets())
        == (support["au"][:-1] >= 0.95).sum()
        >= 2
    )
    with pytest.raises(ValueError, match=r"Fit it on X\.T"):
        plot.heatmap(rows, genes, column_tree=Agglomerative().fit(genes))


@pytest.mark.parametrize("n_columns", [300, 2500])
def test_a_heatmap_draws_or_averages_every_column(n_columns, rng):
    X = rng.normal(size=(20, n_columns)) + 5 * (np.arange(20) % 2)[:, None]
    X[:, ::10] = 100  # a tenth of the columns, which say nothing about the clusters
    image = plot.heatmap(PAM(2).fit(X), X, standardize=False).images[0].get_array()
    assert image.shape[1] == min(n_columns, 500)
    assert image.mean() == pytest.approx(X.mean())
    assert (image[0] == 100).mean() == pytest.approx(0.1, abs=0.003)


@pytest.mark.parametrize("max_leaves", [80, 4])
def test_support_is_written_at_its_own_merge(max_leaves, genes):
    tree = Agglomerative().fit(genes.T)
    support = selection.branch_support(tree, genes.T, n_resamples=20, random_state=0)
    ax = plot.dendrogram(tree, support=support, boxes=False, max_leaves=max_leaves)
    by_height = support.set_index("height")["au"]
    assert len(ax.texts) >= 2 and not overlaps(ax.texts)
    assert all(text.get_text() == str(int(100 * by_height[text.xy[1]])) for text in ax.texts)
    with pytest.raises(ValueError, match="for the tree that is drawn"):
        plot.dendrogram(Agglomerative(linkage="single").fit(genes.T), support=support)


def test_every_state_is_named_on_the_map():
    table = r_table("arrests").set_axis([f"State no. {n}" for n in range(50)])
    ax = plot.clusters(make_pipeline(Scale(), PAM(4)).fit(table), table)
    assert set(table.index) <= set(texts(ax.texts)) and not overlaps(ax.texts)


@pytest.mark.slow
def test_arrows_follow_the_correlations_with_the_axes(blobs):
    model = KMeansR(3, random_state=0).fit(blobs[["a", "b"]])
    ax = plot.clusters(
        model, blobs.assign(minus_a=-blobs["a"]), arrows=["a", "minus_a"], row_names=False
    )
    up, down = (np.subtract(text.xy, text.xyann) for text in ax.texts if not text.get_text())
    assert_allclose(up, -down)
    assert_allclose(up / np.ptp(blobs[["a", "b"]].to_numpy(), axis=0) * 2, blobs.corr()["a"][:2])
    assert sum(not text for text in texts(plot.clusters(model, blobs, arrows=2).texts)) == 2
    with pytest.raises(ValueError, match="'z', which X lacks"):
        plot.clusters(model, blobs, arrows=["z"])


def test_a_map_coloured_by_an_outside_variable(blobs):
    table = blobs.assign(side=np.where(blobs["a"] > 0, "right", "left"))
    ax = plot.clusters(DBSCAN(3).fit(blobs[["a", "b"]]), table, color_by="side")
    (points, colors, _), legend = points_of(ax), colors_in_legend(ax)
    assert_array_equal(colors, np.where(points[:, 0] > 0, legend["right"], legend["left"]))


def test_the_consensus_picture(blobs):
    result = selection.consensus(PAM(), blobs, [2, 3, 4], n_resamples=20, random_state=0)
    ax = plot.consensus(result, 4, names={0: "First"})
    order = blobs.index.get_indexer(texts(ax.get_yticklabels()))
    assert_array_equal(ax.images[0].get_array(), result.matrix(4)[np.ix_(order, order)])
    assert result.labels[4].iloc[order].is_monotonic_increasing
    assert any(text.startswith("First") for text in colors_in_legend(ax))
    assert_allclose(plot.criterion(result.scores).lines[0].get_ydata(), result.scores["ambiguity"])
