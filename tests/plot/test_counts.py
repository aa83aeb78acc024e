import numpy as np
import pandas as pd
import pytest
from sklearn import cluster
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV

from skcluster import DBSCAN, PAM, Agglomerative, KMeansR, LatentClass, ModelBased, plot
from skcluster.selection import ClusterCountSearch, NoSplit, gap_statistic, scorer
from tests.plot.drawn import colors_of, hexes, legend_of, texts


def ring_of(ax):
    return tuple(ax.lines[-1].get_xydata()[0])


def test_the_elbow_of_a_clusterer_is_its_sums_of_squares(blobs):
    ax = plot.criterion(KMeansR(random_state=0), blobs, n_clusters=range(1, 5))
    sums = [KMeansR(k, random_state=0).fit(blobs).inertia_ for k in range(1, 5)]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.column_stack([range(1, 5), sums]))
    assert ring_of(ax) == pytest.approx((3, sums[2])) and ax.get_ylim()[0] == 0


def test_the_gap_has_error_bars_from_a_search_or_a_table(blobs):
    settings = {"n_references": 5, "random_state": 0}
    table = gap_statistic(PAM(), blobs, range(1, 6), **settings)
    search = ClusterCountSearch(PAM(), range(1, 6), criterion="gap", **settings).fit(blobs)
    for ax in plot.criterion(table), plot.criterion(search):
        bars = np.array(ax.collections[0].get_segments())[:, :, 1]
        np.testing.assert_allclose(bars.T, [table.gap - table.se, table.gap + table.se])
        assert ring_of(ax) == (3, table.gap[3])


def test_any_index_of_a_vote_is_ringed_at_its_own_pick(blobs):
    search = ClusterCountSearch(Agglomerative(), range(2, 8)).fit(blobs)
    other = search.picks_[search.picks_ != search.n_clusters_].index[0]
    ax = plot.criterion(search, index=other)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), search.scores_[other])
    assert ring_of(ax)[0] == search.picks_[other]
    assert plot.criterion(search).get_ylabel() == "Mean silhouette width"
    assert len(plot.criterion(search, index="hubert").lines) == 1  # it picks nothing

    bars = plot.votes(search).patches
    assert [bar.get_height() for bar in bars] == search.votes_.tolist()
    darkest = min(bars, key=lambda bar: bar.get_facecolor())
    assert darkest.get_center()[0] == pytest.approx(search.n_clusters_)


def test_a_grid_search_has_a_line_for_each_other_setting(blobs):
    grid = {"n_clusters": [4, 2, 3], "linkage": ["single", "ward"]}
    search = GridSearchCV(Agglomerative(), grid, cv=NoSplit()).fit(blobs)
    ax = plot.criterion(search)
    scores = search.cv_results_["mean_test_score"].reshape(2, 3)[:, [1, 2, 0]]
    np.testing.assert_array_equal([line.get_ydata() for line in ax.lines[:2]], scores)
    assert sorted(legend_of(ax)) == grid["linkage"] and ring_of(ax) == (3, search.best_score_)


def test_a_grid_search_keeps_odd_names_and_hides_what_could_not_be_scored(blobs):
    class Named(DBSCAN):
        def __init__(self, eps=1, name=""):
            super().__init__(eps)
            self.name = name

    grid = {"eps": [1e-6, 2, 3], "name": ["_a", r"$\no$"]}
    search = GridSearchCV(Named(), grid, scoring=scorer("silhouette"), cv=NoSplit()).fit(blobs)
    ax = plot.criterion(search)
    ax.figure.canvas.draw()
    assert set(legend_of(ax)) == set(grid["name"]) and ax.get_xlabel() == "eps"
    assert np.isnan(ax.lines[0].get_ydata()).tolist() == [True, False, False]


def test_bic_has_a_line_for_each_model(blobs):
    model = ModelBased(range(1, 5), random_state=0).fit(blobs)
    ax = plot.bic(model)
    np.testing.assert_array_equal([line.get_ydata() for line in ax.lines[:-1]], model.bic_.T)
    assert len({(line.get_color(), line.get_marker()) for line in ax.lines[:-1]}) == 14
    assert ring_of(ax) == (model.n_clusters_, model.bic_.max(axis=None))
    assert legend_of(ax)[0] == model.model_


@pytest.mark.parametrize("model", [Agglomerative(3), KMeansR(3, random_state=0)])
def test_clustree_follows_the_rows(model, blobs):
    ax = plot.clustree(model.fit(blobs), blobs, n_clusters=[1, 2, 3])
    flows, nodes = ax.collections[:2], ax.collections[2:]
    sizes = np.array(texts(ax.texts), int)
    assert [sorted(level) for level in np.split(sizes, [1, 3])] == [[36], [8, 28], [8, 12, 16]]
    assert [len(level.get_segments()) for level in flows] == [2, 3]
    np.testing.assert_allclose(nodes[2].get_sizes() / nodes[0].get_sizes(), sizes[3:] / 36)
    label_of_size = pd.Series(range(3), np.bincount(model.labels_))
    assert hexes(nodes[2].get_facecolors()) == colors_of(label_of_size[sizes[3:]])
    assert hexes(nodes[0].get_facecolors()) == ["#ffffff"]


def test_bad_input(blobs):
    search, pam = ClusterCountSearch(PAM(), [2, 3], criterion="ch").fit(blobs), PAM(2).fit(blobs)
    grid = GridSearchCV(Agglomerative(), {"linkage": ["ward", "single"]}, cv=NoSplit()).fit(blobs)
    for call, message in [
        (lambda: plot.criterion(search, index="gap"), "must be 'ch'"),
        (lambda: plot.criterion(search, "ch"), "index='ch'"),
        (lambda: plot.criterion(grid), "must vary a number"),
        (lambda: plot.votes(pam), "Pass X"),
        (lambda: plot.bic(pam), "ModelBased or LatentClass; got PAM"),
        (lambda: plot.clustree(pam), "Pass X"),
        (lambda: plot.clustree(pam, blobs, n_clusters=[2]), "at least two"),
        (lambda: plot.clustree(pam, blobs, n_clusters=[2, 30]), "at most 25"),
        (lambda: plot.clustree(DBSCAN().fit(blobs), blobs), "no n_clusters"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_bic_of_latent_classes(blobs):
    model = LatentClass([2, 3, 4], criterion="icl", random_state=0).fit(blobs)
    ax = plot.bic(model)
    assert ax.get_legend().get_texts()[-1].get_text() == "Best: ICL, 3"
    assert ax.lines[0].get_ydata().tolist() == model.bic_.tolist()


def test_a_halving_search_has_a_line_for_each_round_and_the_last_decides():
    rows = np.random.default_rng(0).normal(size=(270, 2))
    means, grid = cluster.KMeans(random_state=0), {"n_clusters": range(2, 11)}
    search = HalvingGridSearchCV(means, grid, cv=2, random_state=0).fit(rows)
    *rounds, ring = (ax := plot.criterion(search)).lines
    assert [np.isfinite(line.get_ydata()).sum() for line in rounds] == [9, 3, 1]
    assert ring.get_xydata().tolist() == [[search.best_params_["n_clusters"], search.best_score_]]
    assert legend_of(ax) == ["3 (270 rows)", "2 (90 rows)", "1 (30 rows)"]
