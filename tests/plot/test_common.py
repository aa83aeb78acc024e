"""What every plot promises."""

import subprocess
import sys
import tracemalloc

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from skcluster import (
    CLARA,
    DBSCAN,
    PAM,
    Agglomerative,
    ForestDistance,
    GowerDistance,
    KMeansR,
    ModelBased,
    plot,
)
from skcluster.selection import ClusterCountSearch, NoSplit
from tests.discovery import CLUSTERERS, make
from tests.plot.drawn import colors_of, hexes, leaf_colors, overlaps, points_of, texts


def tree():
    return Agglomerative(3)


def search():
    return ClusterCountSearch(tree(), [2, 3, 4])


PLOTS = {
    "bic": (lambda: ModelBased([2, 3], models="EII", random_state=0), lambda m, X: [m]),
    "clusters": (tree, lambda m, X: [m, X]),
    "clustree": (tree, lambda m, X: [m, X]),
    "criterion": (search, lambda m, X: [m]),
    "dendrogram": (tree, lambda m, X: [m, X]),
    "dissimilarity": (tree, lambda m, X: [m, X]),
    "heatmap": (tree, lambda m, X: [m, X]),
    "importances": (lambda: PAM(3, metric=ForestDistance(10, random_state=0)), lambda m, X: [m]),
    "knn_distances": (DBSCAN, lambda m, X: [m, X]),
    "merge_heights": (tree, lambda m, X: [m]),
    "profiles": (tree, lambda m, X: [m, X]),
    "silhouette": (tree, lambda m, X: [m, X]),
    "tanglegram": (tree, lambda m, X: [m, m, X]),
    "votes": (search, lambda m, X: [m]),
}


def draw(name, X, **options):
    model, arguments = PLOTS[name]
    pipeline = make_pipeline(StandardScaler(), model()).fit(X)
    return getattr(plot, name)(*arguments(pipeline, X), **options)


def test_every_plot_is_listed():
    assert {*PLOTS, "cluster_colors", "consensus"} == set(plot.__all__)


@pytest.mark.slow
@pytest.mark.parametrize("name", PLOTS)
def test_draws_a_pipeline_on_the_given_axes_and_nowhere_else(name, blobs):
    figure, (ax, neighbor) = plt.subplots(1, 2, figsize=(14, 6))
    settings, before = dict(mpl.rcParams), blobs.copy()
    assert draw(name, blobs, ax=ax) is ax
    figure.canvas.draw()
    assert ax.has_data() and not neighbor.has_data()
    assert all(a.bbox.x1 < neighbor.bbox.x0 for a in figure.axes if a is not neighbor)
    assert plt.get_fignums() == [figure.number]
    assert dict(mpl.rcParams) == settings
    pd.testing.assert_frame_equal(blobs, before)


@pytest.mark.parametrize("name", PLOTS)
def test_refuses_an_unfitted_model_and_a_bare_table_without_opening_a_figure(name, blobs):
    model, arguments = PLOTS[name]
    with pytest.raises(NotFittedError):
        getattr(plot, name)(*arguments(model(), blobs))
    with pytest.raises(ValueError, match="first"):
        getattr(plot, name)(*arguments(blobs, blobs))
    assert not plt.get_fignums()


NAMING = "clusters dendrogram dissimilarity heatmap importances profiles silhouette tanglegram"


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMING.split())
def test_names_stay_text(name, blobs):
    # Read as mathematics, these would fail to draw.
    table = blobs.rename(index=lambda r: rf"_$\no{r}$", columns=lambda c: rf"_$\no{c}$")
    figure = draw(name, table).figure
    figure.canvas.draw()
    found = [text for text in figure.findobj(Text) if text.get_text().startswith(r"_$\no")]
    assert found and not any(text.get_parse_math() for text in found)


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted({*NAMING.split(), "clustree"} - {"importances"}))
def test_clusters_go_by_their_names_as_typed(name, blobs):
    figure = draw(name, blobs, names={0: r"_$\no$", 2: "Young renters"}).figure
    figure.canvas.draw()
    in_legends = {
        text.get_text().partition(" (")[0]
        for text in figure.findobj(Text)
        if " (" in text.get_text()
    }
    assert {r"_$\no$", "1", "Young renters"} <= in_legends and "0" not in in_legends
    with pytest.raises(ValueError, match="count from 0"):
        draw(name, blobs, names={1: "a", 2: "b", 3: "c"})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dendrogram", "dissimilarity", "heatmap", "silhouette"])
def test_long_names_are_shortened_and_do_not_overlap(name, blobs):
    table = blobs.rename(index=lambda r: "long " * 50 + r, columns=lambda c: "wide " * 50 + c)
    ax = draw(name, table)
    labels = ax.get_xticklabels() if name == "dendrogram" else ax.get_yticklabels()
    assert len(set(texts(labels))) == 36 and max(map(len, texts(labels))) <= 32
    assert not overlaps(labels)


def test_a_cluster_has_one_colour_everywhere(blobs):
    model = tree().fit(blobs)
    label_of = pd.Series(model.labels_, blobs.index)
    ax = plot.dendrogram(model)
    assert leaf_colors(ax) == colors_of(label_of[texts(ax.get_xticklabels())])
    for ax in plot.heatmap(model, blobs), plot.dissimilarity(model):
        strip = hexes(ax.images[1].get_array()[:, 0])
        assert strip == colors_of(label_of[texts(ax.get_yticklabels())])
    points, colors, _ = points_of(plot.clusters(model.fit(blobs[["a", "b"]])))
    assert colors[points[:, 0].argsort()].tolist() == colors_of(model.labels_[blobs.a.argsort()])
    expected = colors_of([0, 1, 2])
    assert hexes(plot.silhouette(model).collections[0].get_facecolors()) == expected
    assert hexes(line.get_color() for line in plot.profiles(model, blobs).lines[:3]) == expected


def test_colours_are_distinct_then_repeat_and_only_noise_is_grey():
    colors = plot.cluster_colors(np.arange(-1, 20))[:, :3]
    assert len(set(hexes(colors))) == 11
    np.testing.assert_array_equal(colors[1:11], colors[11:])
    assert np.flatnonzero(np.ptp(colors, axis=1) == 0).tolist() == [0]
    with pytest.raises(ValueError, match="integers"):
        plot.cluster_colors(["a"])


@pytest.mark.slow
@pytest.mark.parametrize("cls", [*CLUSTERERS, cluster.KMeans, cluster.AgglomerativeClustering])
def test_every_clusterer_is_mapped_with_its_own_labels(cls, blobs):
    model = make(cls).fit(blobs)
    colors = points_of(plot.clusters(model, blobs))[1]
    assert sorted(colors) == sorted(colors_of(model.labels_))


@pytest.mark.slow
def test_every_route_to_one_clustering_gives_one_picture(blobs):
    X = blobs.to_numpy()
    steps = [("skip", "passthrough"), ("search", ClusterCountSearch(PAM(), 3))]
    routes = [
        (PAM(3, metric="precomputed"), squareform(pdist(X))),
        (PAM(3, metric="precomputed"), pdist(X)),
        (PAM(3), sparse.csr_array(X)),
        (PAM(3, metric=lambda a, b: np.linalg.norm(a - b)), X.tolist()),
        (Pipeline(steps), X),
        (GridSearchCV(make_pipeline(PAM()), {"pam__n_clusters": [2, 3]}, cv=NoSplit()), X),
    ]
    expected = plot.clusters(PAM(3).fit(X))
    for model, rows in routes:
        ax = plot.clusters(model.fit(rows), rows)
        np.testing.assert_allclose(abs(points_of(ax)[0]), abs(points_of(expected)[0]), atol=1e-8)
        assert ax.get_xlabel().partition("(")[2] == expected.get_xlabel().partition("(")[2]


def test_a_distance_step_stands_in_for_its_matrix(customers):
    piped = make_pipeline(GowerDistance(), PAM(3, metric="precomputed")).fit(customers)
    direct = PAM(3).fit(customers)
    images = [plot.dissimilarity(model).images[0].get_array() for model in (piped, direct)]
    np.testing.assert_array_equal(*images)


def test_other_rows_than_the_training_rows_are_refused(blobs):
    kmeans = KMeansR(3, random_state=0).fit(blobs)
    with pytest.raises(ValueError, match="Pass X"):
        plot.clusters(kmeans)
    with pytest.raises(ValueError, match="X has 5 rows"):
        plot.clusters(kmeans, blobs.head())
    with pytest.raises(ValueError, match="in their order and on the scale"):
        plot.clusters(kmeans, blobs * 100 + 1000)
    with pytest.raises(ValueError, match="cannot be matched by name"):
        plot.heatmap(tree().fit(blobs[1:]), blobs[:-1])
    with pytest.raises(ValueError, match="pick one"):
        plot.clusters(kmeans, blobs, ax=plt.subplots(2)[1])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["clusters", "dissimilarity", "heatmap", "profiles", "silhouette"])
def test_50_000_rows_need_no_matrix(name, rng):
    group = rng.integers(3, size=50_000)
    table = pd.DataFrame({"x": rng.normal(group), "kind": np.array(list("abc"))[group]})
    model = CLARA(3, n_draws=1, sample_size=50, random_state=0).fit(table)
    tracemalloc.start()
    ax = getattr(plot, name)(model, table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # a hundredth of the matrix
    assert ("of 50,000 rows" in ax.get_xlabel()) == (name not in ("clusters", "profiles"))


@pytest.mark.slow
def test_only_the_plots_need_matplotlib():
    script = "import sys; sys.modules['matplotlib'] = None; import skcluster; print('imported')\n"
    result = subprocess.run(
        [sys.executable, "-c", script + "from skcluster import plot"],
        capture_output=True,
        text=True,
    )
    assert result.stdout.strip() == "imported"
    assert "pip install matplotlib" in result.stderr
