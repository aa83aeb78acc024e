import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skcluster import DBSCAN, PAM, Agglomerative, GowerDistance, KMeansR, Scale
from skcluster.metrics import silhouette_score, validity_indices
from skcluster.metrics.indices import PUBLISHED
from skcluster.selection import ClusterCountSearch, NoSplit, scorer

X, _ = make_blobs(150, centers=9 * np.eye(3), random_state=0)
FOLDS = KFold(3, shuffle=True, random_state=0)


@pytest.mark.parametrize("name", [*PUBLISHED, "dbcv", "connectivity", "davies_bouldin"])
def test_every_index_prefers_the_true_clusters_to_too_few_or_to_worse_ones(name):
    good = Agglomerative(3).fit(X)
    if name in PUBLISHED and PUBLISHED[name].refits:
        bad = (
            Agglomerative(2).fit(X) if name != "frey" else Agglomerative(2, linkage="single").fit(X)
        )
    else:
        bad = make_pipeline(FunctionTransformer(np.cos), Agglomerative(3)).fit(X)
    metric = None if isinstance(bad, Agglomerative) else "euclidean"
    assert scorer(name, metric)(good, X) > scorer(name, metric)(bad, X)


@pytest.mark.parametrize("name", ["silhouette", "ch", "db", "dunn", "dbcv"])
@pytest.mark.parametrize("estimator", [KMeansR(random_state=0), cluster.AgglomerativeClustering()])
def test_a_search_finds_k_on_held_out_rows(name, estimator):
    pipeline = make_pipeline(Scale(), estimator)
    grid = {f"{pipeline.steps[-1][0]}__n_clusters": range(1, 7)}
    search = GridSearchCV(pipeline, grid, scoring=scorer(name), cv=FOLDS, error_score="raise").fit(
        X
    )
    assert search.best_index_ == 2 and search.cv_results_["rank_test_score"][0] == 6


def test_it_uses_the_fitted_metric_on_every_route(customers):
    training, new, gower = (
        customers[:60],
        customers[60:].dropna(),
        GowerDistance(weights={"spend": 5}),
    )
    direct = PAM(3, metric=gower).fit(training)
    piped = make_pipeline(gower, PAM(3, metric="precomputed")).fit(training)
    spans = {name: training[name].max() - training[name].min() for name in ("spend", "joined")}
    fixed = GowerDistance(weights={"spend": 5}, ranges=spans)
    expected = silhouette_score(new, direct.predict(new), metric=fixed)
    for model in direct, piped, ClusterCountSearch(piped, 3).fit(training):
        assert scorer("silhouette")(model, new) == pytest.approx(expected)


def test_a_reference_metric_compares_weights_in_other_processes(customers):
    grid = {"metric__weights": [{"member": 1000}, {"member": 0}]}
    model, scoring = PAM(2, metric=GowerDistance()), scorer("silhouette", metric="gower")
    own = GridSearchCV(model, grid, scoring=scorer("silhouette"), cv=NoSplit()).fit(customers)
    fixed = GridSearchCV(model, grid, scoring=scoring, cv=NoSplit(), n_jobs=2).fit(customers)
    assert (own.best_index_, fixed.best_index_) == (0, 1)


def test_noise_counts_against_a_candidate():
    model = DBSCAN(1.2).fit(X)
    kept = model.labels_ >= 0
    clean = validity_indices(X, model.labels_, indices=["ch", "db"])
    assert 0.3 < kept.mean() < 0.95
    assert scorer("ch")(model, X) < clean["ch"] and scorer("db")(model, X) < -clean["db"]
    assert scorer("silhouette")(model, X) == pytest.approx(silhouette_score(X, model.labels_))


def test_dbcv_finds_eps_for_shapes():
    rows, moons = make_moons(300, noise=0.05, random_state=0)
    grid = {"eps": np.geomspace(0.01, 2, 12)}
    search = GridSearchCV(DBSCAN(), grid, scoring=scorer("dbcv"), cv=NoSplit()).fit(rows)
    assert adjusted_rand_score(moons, search.predict(rows)) > 0.95


def test_a_precomputed_matrix_must_stay_whole():
    model, options = (
        PAM(3, metric="precomputed"),
        {"scoring": scorer("dunn"), "error_score": "raise"},
    )
    assert cross_val_score(model, cdist(X, X), cv=NoSplit(), **options) > 1
    with pytest.raises(ValueError, match="NoSplit"):
        cross_val_score(model, cdist(X, X), cv=FOLDS, **options)


def test_bad_input(customers):
    with pytest.raises(ValueError, match="name must be"):
        scorer("inertia")
    with pytest.raises(ValueError, match="takes no metric"):
        scorer("kl", metric="gower")
    with pytest.raises(ValueError, match="ch needs coordinates"):
        scorer("ch")(PAM(3).fit(customers), customers)
