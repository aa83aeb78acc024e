import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy
from sklearn.datasets import make_blobs

from skcluster import HDBSCAN, PAM, Agglomerative, Divisive, plot
from skcluster.plot.branches import Branches
from tests.plot.drawn import colors_of, hexes, leaf_colors, overlaps, texts


def bars_of(ax):
    """The two ends and the height of each merge in a vertical tree."""
    lines = ax.collections[0].get_segments()
    return sorted((a[0], b[0], a[1]) for a, b in lines if a[0] != b[0])


@pytest.mark.parametrize("model", [Agglomerative(3), Agglomerative(linkage="median"), Divisive(4)])
@pytest.mark.parametrize("max_leaves", [36, 7])
def test_the_tree_is_scipys(model, max_leaves, blobs):
    ax = plot.dendrogram(model.fit(blobs), max_leaves=max_leaves)
    theirs = hierarchy.dendrogram(
        model.linkage_matrix_, max_leaves, "lastp", labels=blobs.index, no_plot=True
    )
    links = zip((np.array(theirs["icoord"]) - 5) / 10, theirs["dcoord"], strict=True)
    expected = np.array(sorted((x[0], x[3], y[1]) for x, y in links))
    if max_leaves == 36:
        np.testing.assert_allclose(bars_of(ax), expected)
    np.testing.assert_allclose(np.sort(bars_of(ax), axis=0)[:, 2], np.sort(expected[:, 2]))
    assert texts(ax.get_xticklabels()) == theirs["ivl"]


@pytest.mark.parametrize("model", [Agglomerative(3), HDBSCAN(15, min_samples=3)])
def test_a_truncated_trees_boxes_are_as_wide_as_their_clusters(model):
    X, _ = make_blobs([400, 60, 40], centers=[[0, 0], [30, 0], [0, 30]], random_state=0)
    ax = plot.dendrogram(model.fit(X), max_leaves=30)
    widths = [box.get_width() + 0.2 for box in ax.patches]
    np.testing.assert_allclose(widths, model.summary()["size"])
    assert not overlaps(ax.get_xticklabels())


@pytest.mark.parametrize("model", [Agglomerative(3), Divisive(3), HDBSCAN(5)])
def test_the_leaf_order_is_the_one_drawn(model, blobs):
    blobs.iloc[3] = np.nan
    ax = plot.dendrogram(model.fit(blobs))
    assert texts(ax.get_xticklabels()) == blobs.index[model.leaf_order_].tolist()


def test_horizontal_is_the_same_tree_turned(blobs):
    model = Agglomerative(3).fit(blobs)
    upright, turned = plot.dendrogram(model), plot.dendrogram(model, orientation="horizontal")
    lines = [np.array(ax.collections[0].get_segments()) for ax in (upright, turned)]
    np.testing.assert_array_equal(lines[0], lines[1][..., ::-1])
    assert texts(turned.get_yticklabels()) == texts(upright.get_xticklabels())
    assert turned.xaxis_inverted() and turned.get_xlabel() == "Height"


@pytest.mark.parametrize("n_clusters", [1, 3, 13])
def test_each_box_holds_one_cluster_up_to_the_cut(n_clusters, blobs):
    model = Agglomerative(n_clusters).fit(blobs)
    ax = plot.dendrogram(model)
    leaves = model.labels_[blobs.index.get_indexer(texts(ax.get_xticklabels()))]
    assert len(ax.patches) == n_clusters
    for label, box in enumerate(ax.patches):
        inside = [box.get_bbox().containsx(place) for place in range(36)]
        np.testing.assert_array_equal(inside, leaves == label)
        np.testing.assert_array_equal(model.cut(height=box.get_height()), model.labels_)
        assert hexes([box.get_edgecolor()]) == colors_of([label])
    assert not plot.dendrogram(model, boxes=False).patches


def test_a_leaf_of_several_clusters_has_the_colour_of_none(blobs):
    ax = plot.dendrogram(Agglomerative(3).fit(blobs), max_leaves=2)
    assert sum(color in colors_of([0, 1, 2]) for color in leaf_colors(ax)) == 1
    assert ax.get_xlabel() == "36 rows in 2 branches"


@pytest.mark.slow
def test_a_chain_of_50_000_merges_is_drawn_whole():
    n = 50_000
    steps = np.arange(n - 1.0)
    chain = np.column_stack([steps + 1, np.append(0, n + steps[:-1]), steps + 1, steps + 2])
    ax = plt.subplot()
    Branches.of(chain, np.zeros(n, int), None).draw(ax, root="top")
    assert len(ax.collections[0].get_paths()) == 3 * (n - 1)
    assert Branches.of(chain, np.zeros(n, int), 80).sizes[:80].max() == n - 79


def test_names_that_could_not_be_read_are_left_out():
    model = Agglomerative(linkage="single").fit(np.arange(1500.0)[:, None] ** 2)
    assert not plot.dendrogram(model, max_leaves=None).get_xticklabels()
    labels = plot.dendrogram(model).get_xticklabels()
    assert {"1499", "(1,421)"} < set(texts(labels)) and not overlaps(labels)


def test_merge_heights_are_the_last_ones_and_mark_the_cut(blobs):
    model = Agglomerative(3).fit(blobs)
    ax = plot.merge_heights(model, n_merges=5)
    assert [bar.get_height() for bar in ax.patches] == model.distances_[:-6:-1].tolist()
    assert [bar.get_center()[0] for bar in ax.patches] == pytest.approx([2, 3, 4, 5, 6])
    assert model.distances_[-3] < ax.lines[0].get_ydata()[0] < model.distances_[-2]
    colors = hexes(bar.get_facecolor() for bar in ax.patches)
    assert colors[0] == colors[1] != colors[2] == colors[4]


def crossings(ax):
    ends = np.array(ax.collections[0].get_segments())[:, :, 1]
    return ((ends[:, None] - ends).prod(axis=2) < 0).sum() // 2


def test_a_tanglegram_joins_equal_names_and_untangles(blobs):
    trees = Agglomerative(3, linkage="single").fit(blobs), Divisive(3).fit(blobs)
    ax = plot.tanglegram(*trees, titles=("$1", "$2"))
    left, right = (texts(panel.get_yticklabels()) for panel in ax.figure.axes[1:])
    links = np.array(ax.collections[0].get_segments())[:, :, 1].astype(int)
    assert len(links) == 36 and all(left[a] == right[b] for a, b in links)
    assert [panel.get_title() for panel in ax.figure.axes[1:]] == ["$1", "$2"]
    assert crossings(ax) < crossings(plot.tanglegram(*trees, untangle=False))


def test_a_truncated_tanglegram_weighs_its_lines(blobs):
    model = Agglomerative(3).fit(blobs)
    ax = plot.tanglegram(model, model, max_leaves=3, ax=plt.figure().add_axes((0.1, 0.1, 0.8, 0.8)))
    assert sorted(ax.collections[0].get_linewidths()) == [2, 3, 4]  # 8, 12 and 16 rows
    assert not crossings(ax)


def test_bad_input(blobs):
    model = Agglomerative().fit(blobs)
    with pytest.raises(ValueError, match="Agglomerative or Divisive; got PAM"):
        plot.dendrogram(PAM(2).fit(blobs))
    with pytest.raises(ValueError, match="orientation must be"):
        plot.dendrogram(model, orientation="top")
    with pytest.raises(ValueError, match="max_leaves must be"):
        plot.dendrogram(model, max_leaves=1)
    with pytest.raises(ValueError, match="same rows"):
        plot.tanglegram(model, Agglomerative().fit(blobs[1:]))
    with pytest.raises(ValueError, match="titles must be two"):
        plot.tanglegram(model, model, titles="ab")


@pytest.mark.parametrize("n_rows", [60, 900])
def test_hdbscan_s_clusters_are_boxed_up_to_their_radii(n_rows):
    X = make_blobs(n_rows, centers=[[0, 0], [9, 0], [0, 40]], random_state=0)[0]
    model = HDBSCAN(min_samples=3).fit(np.vstack([X, [[99, 99]]]))
    ax = plot.dendrogram(model)
    assert_allclose([box.get_height() for box in ax.patches], model.summary()["radius"])
    assert ax.get_ylabel() == "Radius" and (len(ax.get_xticks()) == 61) == (n_rows == 60)
