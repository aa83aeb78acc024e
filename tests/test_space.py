"""A model is judged and drawn in the space in which it worked, however it is wrapped."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import silhouette_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline

from skcluster import PAM, Agglomerative, GowerDistance, KMeansR, Scale, plot
from skcluster._core.space import space_of
from skcluster.selection import ClusterCountSearch, NoSplit, gap_statistic, scorer

X = np.round(make_blobs(60, centers=5 * np.eye(3), random_state=0)[0])


@pytest.mark.parametrize(
    ("model", "options"),
    [
        *(
            (cluster.AgglomerativeClustering(metric=name, linkage="average"), {"metric": name})
            for name in [
                "hamming",
                "canberra",
                "cityblock",
                "chebyshev",
                "cosine",
                "correlation",
                "sqeuclidean",
            ]
        ),
        (cluster.DBSCAN(metric="minkowski", p=3), {"metric": "minkowski", "p": 3}),
        (cluster.OPTICS(), {"metric": "euclidean"}),
        (cluster.OPTICS(p=1), {"metric": "cityblock"}),
        (
            cluster.HDBSCAN(metric="minkowski", metric_params={"p": 4}, copy=True),
            {"metric": "minkowski", "p": 4},
        ),
        (cluster.DBSCAN(metric=lambda a, b: abs(a - b).max()), {"metric": "chebyshev"}),
        (cluster.KMeans(3), {}),
    ],
)
@pytest.mark.filterwarnings("ignore:divide by zero")  # OPTICS, on repeated rows
def test_scikit_learn_s_metrics(model, options):
    assert_allclose(space_of(model.fit(X), X).condensed(), pdist(X, **options), atol=1e-12)


@pytest.mark.parametrize(
    ("model", "culprit"),
    [
        (
            cluster.AgglomerativeClustering(metric="yule", linkage="average"),
            "metric='yule'",
        ),
        (
            cluster.DBSCAN(
                metric="mahalanobis", metric_params={"VI": np.eye(3)}, algorithm="brute"
            ),
            "metric_params",
        ),
        (cluster.SpectralClustering(3, affinity="laplacian"), "affinity='laplacian'"),
    ],
)
def test_a_metric_that_cannot_be_reproduced_is_not_taken_for_euclidean(model, culprit):
    model.fit(X)
    for judge in scorer("silhouette"), plot.silhouette:
        with pytest.raises(ValueError, match=f"{culprit}.*cannot reproduce"):
            judge(model, X)


WRAPPINGS = {
    "a search": lambda model: GridSearchCV(model, {}, cv=NoSplit()).fit(X),
    "a search for k": lambda model: ClusterCountSearch(model, [3], criterion="silhouette").fit(X),
    "a pipeline": lambda model: Pipeline([("nothing", "passthrough"), ("model", model)]).fit(X),
    "both": lambda model: make_pipeline(GridSearchCV(make_pipeline(model), {}, cv=NoSplit())).fit(
        X
    ),
    "frozen": lambda model: FrozenEstimator(model.fit(X)),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize(
    "model",
    [
        PAM(3, metric="cosine"),
        make_pipeline(Scale(), KMeansR(3, random_state=0)),
        make_pipeline(Scale(), GowerDistance(), Agglomerative(3, metric="precomputed")),
    ],
    ids=["cosine", "scaled", "piped"],
)
def test_wrapping_changes_no_score(model, wrapping):
    names = "silhouette", "dunn", "dbcv", "connectivity"
    expected = [scorer(name)(model.fit(X), X[::2]) for name in names]
    wrapped = WRAPPINGS[wrapping](model)
    assert [scorer(name)(wrapped, X[::2]) for name in names] == expected
    assert_array_equal(space_of(wrapped, X, training=True).square(), space_of(model, X).square())


class OnFirstColumn(PAM):
    def fit(self, X, y=None):
        return super().fit(np.asarray(X)[:, :1])


def test_a_search_goes_through_a_subclass_s_fit_and_judges_what_it_saw():
    search = ClusterCountSearch(OnFirstColumn(), [2, 3], criterion="silhouette").fit(X)
    for k in 2, 3:
        expected = silhouette_score(X[:, :1], OnFirstColumn(k).fit(X).labels_)
        assert search.scores_.loc[k, "silhouette"] == pytest.approx(expected)
    gaps = [
        gap_statistic(model, rows, [1, 2], n_references=3, random_state=0)
        for model, rows in [(OnFirstColumn(), X), (PAM(), X[:, :1])]
    ]
    assert gaps[0].equals(gaps[1])


def test_weights_follow_their_rows():
    rows = np.vstack([[np.nan] * 3, X[:4]])
    space = space_of(PAM(2).fit(rows), training=True).weighted("w", range(5))
    part = space.take(np.array([1, 3]))
    assert part.weights.tolist() == part.positions.tolist() == [2, 4]
    assert_allclose(part.square(), squareform(pdist(rows[[2, 4]])))
