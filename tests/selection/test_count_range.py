"""A default range of k does not cap the answer, and a given one says when it does."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from skcluster import Agglomerative, LatentClass, ModelBased
from skcluster._core.count_range import CountRange
from skcluster.selection import (
    ClusterCountSearch,
    clest,
    consensus,
    gap_statistic,
    prediction_strength,
    subsample_stability,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TREE = Agglomerative()


def by_search(criterion):
    def choose(X, ks):
        search = ClusterCountSearch(TREE, ks, criterion=criterion, n_references=5, random_state=0)
        return search.fit(X).n_clusters_

    return choose


def by_table(function, **options):
    return lambda X, ks: function(TREE, X, ks, random_state=0, **options).attrs["n_clusters_"]


CRITERIA = ["auto", "vote", "balanced_silhouette", "silhouette", "ch", "gap", "elbow", "height"]
CHOOSERS = {criterion: by_search(criterion) for criterion in CRITERIA} | {
    "classes": lambda X, ks: LatentClass(ks, random_state=0).fit(X).n_clusters_,
    "icl": lambda X, ks: LatentClass(ks, criterion="icl", random_state=0).fit(X).n_clusters_,
    "gaussians": lambda X, ks: ModelBased(ks, models="EII", random_state=0).fit(X).n_clusters_,
    "consensus": lambda X, ks: consensus(TREE, X, ks, n_resamples=10, random_state=0).n_clusters_,
    "gap_statistic": by_table(gap_statistic, n_references=5),
    "strength": by_table(prediction_strength, n_resamples=4),
    "stability": by_table(subsample_stability, n_resamples=10),
}


def groups(k):
    return make_blobs(20 * k, centers=k, n_features=16, random_state=0)[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", CHOOSERS)
def test_a_default_range_grows(name):
    assert CHOOSERS[name](groups(18), None) == 18


@pytest.mark.slow
@pytest.mark.parametrize("name", CHOOSERS)
def test_a_given_range_warns_if_its_last_number_wins(name):
    with pytest.warns(UserWarning, match="at 4 clusters, the last number tried") as caught:
        assert CHOOSERS[name](groups(4), range(2, 5)) == 4
    assert len(caught) == 1
    assert CHOOSERS[name](groups(4), range(2, 7)) == CHOOSERS[name](groups(4), 4) == 4


def test_clest_s_default_range_grows():
    assert by_table(clest, n_resamples=3, n_references=2)(groups(18), None) == 18


def test_a_default_range_stays_short_where_that_is_enough():
    assert LatentClass(random_state=0).fit(groups(3)).bic_.index[-1] == 9
    cloud = np.random.default_rng(0).normal(size=(200, 5))
    assert gap_statistic(TREE, cloud, n_references=5, random_state=0).index[-1] == 10


def test_a_criterion_that_improves_for_ever_is_stopped():
    wanted = CountRange.of(None, range(1, 10))
    assert wanted.search(lambda ks: (ks[-1], ks[-1]), 60, "BIC") == 30
    with pytest.warns(UserWarning, match="at 100 clusters"):
        assert wanted.search(lambda ks: (ks[-1], ks[-1]), 10_000, "BIC") == 100


def test_given_labels_may_have_any_number_of_clusters():
    labels = Agglomerative(12).fit_predict(groups(12))
    assert ModelBased(models="EII", init=labels).fit(groups(12)).n_clusters_ == 12
