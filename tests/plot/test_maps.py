import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import Ellipse
from scipy.spatial.distance import pdist, squareform
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcluster import (
    DBSCAN,
    PAM,
    Agglomerative,
    AutoCluster,
    FuzzyCMeans,
    GowerDistance,
    KMeansR,
    LatentClass,
    MixedEmbedding,
    ModelBased,
    Scale,
    plot,
)
from tests.plot.drawn import colors_of, legend_of, overlaps, points_of, texts


def members(ax, label):
    points, colors, _ = points_of(ax)
    return points[colors == colors_of([label])[0]]


def stars(ax):
    return ax.collections[-1].get_offsets().data


def test_euclidean_rows_get_pca_with_centres_at_the_means(blobs):
    model = KMeansR(3, random_state=0).fit(blobs)
    ax, pca = plot.clusters(model, blobs), PCA(2).fit(blobs)
    for label in range(3):
        np.testing.assert_allclose(members(ax, label), pca.transform(blobs[model.labels_ == label]))
        np.testing.assert_allclose(stars(ax)[label], members(ax, label).mean(axis=0))
    assert ax.get_ylabel() == f"PC2 ({pca.explained_variance_ratio_[1]:.1%} of variance)"
    assert ax.get_aspect() == 1
    assert legend_of(ax) == [*(f"{c} ({n})" for c, n in model.summary()["size"].items()), "Centre"]


@pytest.mark.slow
def test_other_metrics_get_classical_scaling_with_the_medoids_marked(blobs):
    model = PAM(3, metric="manhattan").fit(blobs)
    ax, centring = plot.clusters(model), np.eye(36) - 1 / 36
    squares = squareform(pdist(blobs, "cityblock")) ** 2
    values, vectors = np.linalg.eigh(-centring @ squares @ centring / 2)
    expected = abs(vectors[:, [-1, -2]] * np.sqrt(values[[-1, -2]]))
    for label in range(3):
        np.testing.assert_allclose(abs(members(ax, label)), expected[model.labels_ == label])
    np.testing.assert_allclose(abs(stars(ax)), expected[model.medoid_indices_])
    assert f"({values[-1] / values[values > 0].sum():.1%} of" in ax.get_xlabel()


def test_landmarks_place_the_other_rows_exactly_if_all_lie_in_a_plane(rng):
    X = rng.normal(size=(1200, 2))
    matrix = squareform(pdist(X))
    ax = plot.clusters(Agglomerative(1, metric="precomputed").fit(matrix), matrix)
    np.testing.assert_allclose(pdist(points_of(ax)[0]), pdist(X), atol=1e-8)


def test_one_or_two_columns_are_drawn_as_they_are(blobs):
    ax = plot.clusters(PAM(1).fit(blobs[["b", "a"]]))
    np.testing.assert_array_equal(points_of(ax)[0], blobs[["b", "a"]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("b", "a")
    ax = plot.clusters(PAM(1).fit(blobs[["c"]]))
    np.testing.assert_array_equal(points_of(ax)[0], np.column_stack([range(36), blobs["c"]]))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Row", "c")


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        PAM(3, metric="manhattan"),
        PAM(3, metric="gower"),
        PAM(3, metric="mahalanobis"),
        LatentClass(3, random_state=0),
        AutoCluster(3, random_state=0),
        make_pipeline(GowerDistance(), PAM(3)),
        make_pipeline(Scale(), ModelBased(3, random_state=0)),
        make_pipeline(MixedEmbedding(), KMeansR(3, random_state=0)),
    ],
    ids=repr,
)
def test_two_columns_keep_their_units_under_any_steps_and_metric(model, blobs):
    pair = blobs[["b", "a"]]
    ax = plot.clusters(model.fit(pair), blobs)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("b", "a")
    assert sorted(points_of(ax)[0].tolist()) == sorted(pair.to_numpy().tolist())


def test_centres_are_drawn_in_the_units_of_two_columns_that_a_step_picked(blobs):
    picking = make_column_transformer((StandardScaler(), ["b", "a"]))
    model = make_pipeline(picking, KMeansR(3, random_state=0)).fit(blobs)
    means = blobs[["b", "a"]].groupby(model[-1].labels_).mean()
    np.testing.assert_allclose(stars(plot.clusters(model, blobs)), means)


def test_a_missing_cell_does_not_turn_the_map(blobs):
    pair = blobs[["a", "b"]].copy()
    pair.iloc[0, 0] = np.nan
    ax = plot.clusters(PAM(3).fit(pair))
    assert ax.get_xlabel() == "a (35 of 36 rows)" and np.isfinite(stars(ax)).all()


@pytest.mark.parametrize("names", [["latitude", "longitude"], ["Lat", "Lng"], ["to_lat", "to_lon"]])
@pytest.mark.parametrize("step", [1, -1])
def test_longitude_goes_across_and_is_half_as_long_at_60_north(names, step):
    places = pd.DataFrame([[59, 5], [59.5, 6], [61, 20], [60, 21]], columns=names).iloc[:, ::step]
    ax = plot.clusters(KMeansR(1).fit(places), places)
    np.testing.assert_array_equal(points_of(ax)[0], places[names[::-1]])
    assert ax.get_xlabel() == names[1] and ax.get_aspect() == pytest.approx(2)


def test_the_haversine_metric_gives_a_geographic_map_with_or_without_the_rows():
    places = np.radians([[59, 5], [59.5, 6], [61, -20], [60, -21]])
    model = PAM(1, metric="haversine").fit(places)
    for ax in plot.clusters(model), plot.clusters(model, places):
        np.testing.assert_allclose(points_of(ax)[0], places[:, ::-1])
        assert ax.get_aspect() == pytest.approx(2)


def test_hulls_hold_their_clusters_even_flat_ones(blobs):
    ax = plot.clusters(PAM(3).fit(blobs))
    assert len(ax.patches) == 3
    for label, hull in enumerate(ax.patches):
        inner = 0.999 * members(ax, label) + 0.001 * members(ax, label).mean(axis=0)
        assert hull.get_path().contains_points(inner).all()
    flat = [[0, 0], [1, 1], [2, 2], [9, 9], [9, 9], [9, 9]]
    line, dot = (hull.get_xy() for hull in plot.clusters(PAM(2).fit(flat)).patches)
    assert (line.min(), line.max()) == (0, 2) and (dot == 9).all()


@pytest.mark.parametrize("model", [KMeansR(1), ModelBased(1, models="VVV")])
def test_an_ellipse_holds_95_percent_of_a_normal_cloud(model, rng):
    X = rng.normal(size=(4000, 3)) @ rng.normal(size=(3, 3)) + 5
    ax = plot.clusters(model.fit(X), X, outline="ellipse")
    (ellipse,) = ax.patches
    inside = ellipse.contains_points(ax.transData.transform(points_of(ax)[0]), radius=0)
    assert isinstance(ellipse, Ellipse) and inside.mean() == pytest.approx(0.95, abs=0.01)


def test_noise_is_grey_and_has_no_outline(blobs):
    model = DBSCAN(1.5, min_samples=3).fit(blobs)
    ax, n_noise = plot.clusters(model), (model.labels_ == -1).sum()
    assert len(members(ax, -1)) == n_noise > 0 and not ax.patches
    assert legend_of(ax)[-1] == f"Noise ({n_noise})"
    assert legend_of(plot.clusters(DBSCAN(1e-9).fit(blobs), outline="hull")) == ["Noise (36)"]


def test_points_shrink_with_their_membership(blobs):
    model = FuzzyCMeans(3, random_state=0).fit(blobs[["a", "b"]])
    points, _, areas = points_of(plot.clusters(model, blobs[["a", "b"]]))
    largest = model.membership_.max(axis=1)
    np.testing.assert_array_equal(points[areas.argsort(), 0], blobs["a"].iloc[largest.argsort()])


def test_names_and_badges_do_not_overlap(blobs):
    model = PAM(3).fit(blobs)
    crowded = blobs.rename(index="a longer name {}".format)
    assert not overlaps(plot.clusters(model, crowded).texts)
    ax = plot.clusters(model, blobs)
    assert len(set(texts(ax.texts)) & set(blobs.index)) > 18 and not overlaps(ax.texts)
    assert texts(plot.clusters(model, blobs, names=False).texts) == ["0", "1", "2"]


def test_a_sample_says_so_and_keeps_the_medoids(blobs):
    model = PAM(3).fit(blobs[["a", "b"]])
    ax = plot.clusters(model, max_rows=5)
    assert ax.get_xlabel() == f"a ({len(points_of(ax)[0])} of 36 rows)"
    np.testing.assert_array_equal(stars(ax), model.cluster_centers_)


def test_many_clusters_differ_in_colour_or_marker_and_the_legend_stays_short(blobs):
    ax = plot.clusters(Agglomerative(30).fit(blobs))
    looks = {(id(layer), *color) for layer in ax.collections for color in layer.get_facecolors()}
    assert len(looks) == 30 and legend_of(ax)[15:] == ["and 15 more"]


@pytest.mark.parametrize("shared", ["sharex", "sharey"])
def test_equal_scales_crop_nothing_on_shared_axes(shared, blobs):
    figure, axes = plt.subplots(
        2, 2, figsize=(4, 9) if shared == "sharey" else (9, 4), **{shared: True}
    )
    ax = plot.clusters(PAM(3).fit(blobs), ax=axes[0, 0])
    figure.canvas.draw()
    assert ax.viewLim.count_contains(points_of(ax)[0]) == 36


def test_bad_input(blobs):
    with pytest.raises(ValueError, match="outline"):
        plot.clusters(PAM(2).fit(blobs), outline="convex")
    for metric in "euclidean", "manhattan":
        with pytest.raises(ValueError, match="all alike"):
            plot.clusters(PAM(1, metric=metric).fit(np.ones((5, 3))))
