import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster

from skcluster import DBSCAN, PAM, Agglomerative, plot
from skcluster.metrics import silhouette_samples, silhouette_score
from tests.plot.drawn import legend_of, texts


def widths_of(ax):
    return [path.vertices[1:-2:2, 0] for path in ax.collections[0].get_paths()]


def test_silhouette_bars_are_the_named_rows_widths_in_the_models_metric(customers):
    table = customers[:50]
    model = PAM(4).fit(table)
    ax = plot.silhouette(model, table)
    expected = pd.Series(silhouette_samples(table, model.labels_), table.index)
    widths = widths_of(ax)
    np.testing.assert_allclose(np.concatenate(widths), expected[texts(ax.get_yticklabels())])
    assert [len(each) for each in widths] == model.summary()["size"].tolist()
    assert all((np.diff(each) <= 0).all() for each in widths)
    assert ax.get_xlim()[0] <= expected.min()


def test_silhouette_counts_noise_as_zero(blobs):
    model = DBSCAN(2, min_samples=4).fit(blobs)
    ax = plot.silhouette(model)
    assert sum(map(len, widths_of(ax))) == (model.labels_ >= 0).sum() < 36
    assert ax.lines[-1].get_xdata()[0] == pytest.approx(silhouette_score(blobs, model.labels_))


def test_a_sampled_silhouette_keeps_small_clusters_and_weighs_them_by_their_size(rng):
    X = np.vstack([rng.normal(size=(600, 2)), rng.normal(8, 0.01, size=(3, 2))])
    model = Agglomerative(2, linkage="single").fit(X)
    ax = plot.silhouette(model, max_rows=50)
    large, small = widths_of(ax)
    assert len(small) == 3 and len(large) <= 50 and "of 603 rows" in ax.get_xlabel()
    assert ax.lines[-1].get_xdata()[0] == pytest.approx((600 * large.mean() + small.sum()) / 603)
    assert legend_of(ax)[0].startswith("0 (600)")


def test_silhouette_needs_two_clusters(blobs):
    with pytest.raises(ValueError, match="at least 2"):
        plot.silhouette(PAM(1).fit(blobs))


@pytest.mark.parametrize("model", [DBSCAN(2, min_samples=4), cluster.DBSCAN(2, min_samples=4)])
def test_the_knn_curve_crosses_eps_at_the_share_of_core_rows(model, blobs):
    curve, level = plot.knn_distances(model.fit(blobs), blobs).lines
    expected = np.sort(np.sort(squareform(pdist(blobs)))[:, 3])
    np.testing.assert_allclose(curve.get_ydata(), expected)
    below = curve.get_xdata()[curve.get_ydata() <= level.get_ydata()[0]]
    assert below[-1] == len(model.core_sample_indices_) / 36 < 1


def test_a_sampled_knn_curve_searches_all_rows_and_counts_weights(blobs):
    model = DBSCAN(min_samples=4).fit(blobs, sample_weight=np.full(36, 2))
    radii = plot.knn_distances(model, max_rows=9).lines[0].get_ydata()
    nearest = np.sort(squareform(pdist(blobs)))[:, 1]
    assert len(radii) == 9 and np.isclose(radii[:, None], nearest).any(axis=1).all()


def test_the_knn_curve_needs_dbscan_and_enough_rows(blobs):
    with pytest.raises(ValueError, match="DBSCAN; got PAM"):
        plot.knn_distances(PAM(2).fit(blobs))
    with pytest.raises(ValueError, match="min_samples=99"):
        plot.knn_distances(DBSCAN(1, min_samples=99).fit(blobs))
