"""Only an index that the rows have informed gets a vote."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from skcluster import PAM, Agglomerative, KMeansR
from skcluster.selection import ClusterCountSearch


def blobs(n_rows, k):
    return make_blobs(n_rows, centers=20 * np.eye(k), random_state=0)[0]


@pytest.mark.parametrize(
    ("n_rows", "most"), [(6, 3), (20, 4), (32, 6), (74, 14), (75, 15), (200, 15)]
)
def test_the_default_range_suits_the_rows(n_rows, most):
    search = ClusterCountSearch(Agglomerative()).fit(blobs(n_rows, 3))
    assert search.scores_.index.tolist() == list(range(2, most + 1))


def test_nbclust_s_default_is_its_own():
    assert (
        ClusterCountSearch(Agglomerative(), definitions="nbclust")
        .fit(blobs(32, 3))
        .scores_.index[-1]
        == 15
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("ignore:.*the last number tried")
def test_drift_does_not_elect_the_end_of_a_range_that_is_too_long(seed):
    rows = make_blobs(30, 6, centers=3, cluster_std=5, random_state=seed)[0]
    search = ClusterCountSearch(KMeansR(random_state=0), range(2, 16)).fit(rows)
    assert search.n_clusters_ < 15


def test_an_index_that_improves_at_every_step_abstains():
    rows = make_blobs(200, 5, centers=3, cluster_std=4, random_state=0)[0]
    search = ClusterCountSearch(Agglomerative()).fit(rows)
    drifting = search.abstentions_.index[search.abstentions_.str.contains("keeps improving")]
    assert "mcclain" in drifting and search.scores_["mcclain"].is_monotonic_decreasing
    in_r = ClusterCountSearch(Agglomerative(), definitions="nbclust").fit(rows)
    assert not in_r.abstentions_.str.contains("keeps improving|favour large k").any()


@pytest.mark.parametrize("k", [3, 6])
def test_the_true_number_may_end_the_range(k):
    with pytest.warns(UserWarning, match="last number tried"):
        search = ClusterCountSearch(PAM(), range(2, k + 1)).fit(blobs(120, k))
    assert search.n_clusters_ == search.picks_["ch"] == search.picks_["silhouette"] == k


def test_a_range_that_is_too_short_gets_a_warning():
    with pytest.warns(UserWarning, match="still improving at 15 clusters.*longer range"):
        ClusterCountSearch(Agglomerative(), range(2, 16), criterion="vote").fit(blobs(200, 17))


def test_a_constant_index_abstains():
    grid = np.indices((8, 8)).reshape(2, -1).T
    tree, indices = Agglomerative(metric="maximum", linkage="single"), ["dunn", "ch"]
    search = ClusterCountSearch(tree, range(2, 6), indices=[*indices, "db"]).fit(grid)
    assert search.scores_["dunn"].nunique() == 1
    assert search.abstentions_["dunn"] == "has the same value for every k"
