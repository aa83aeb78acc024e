from itertools import count

import numpy as np
from scipy.cluster.hierarchy import fcluster
from scipy.spatial.distance import pdist
from sklearn import metrics
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skcluster import Agglomerative, GowerDistance
from skcluster.metrics import silhouette_score
from skcluster.selection import ClusterCountSearch, NoSplit, branch_support
from tests.benchmarks.race import InR, Job
from tests.benchmarks.workloads import blobs, embeddings, mixed


def labelled(X):
    return X, np.random.default_rng(0).integers(20, size=len(X))


def same_picks(ours, theirs):
    picks = dict(zip(ours.scores_, theirs, strict=True))
    return ours.picks_.to_dict() == {name: k for name, k in picks.items() if 2 <= k <= 15}


GRID = {"linkage": ["ward", "average", "complete"], "n_clusters": range(2, 16)}


def grid_search(X):
    return GridSearchCV(Agglomerative(), GRID, cv=NoSplit()).fit(X)


FACTORS = count(1)


def on_workers(X):
    """In new units each time, since the workers would remember their trees."""
    return GridSearchCV(Agglomerative(), GRID, cv=NoSplit(), n_jobs=-1).fit(X * next(FACTORS))


def with_a_step(X):
    grid = {f"agglomerative__{name}": values for name, values in GRID.items()}
    return GridSearchCV(make_pipeline(GowerDistance(), Agglomerative()), grid, cv=NoSplit()).fit(X)


def same_scores(*searches):
    return np.allclose(*(search.cv_results_["mean_test_score"] for search in searches))


def loop_over_cuts(X):
    """One matrix, one tree for each linkage, and the cheapest index for each cut."""
    import fastcluster

    matrix, cuts = pdist(X), {}
    for linkage in GRID["linkage"]:
        tree = fastcluster.linkage(matrix, linkage)
        for k in GRID["n_clusters"]:
            labels = fcluster(tree, k, "maxclust")
            cuts[linkage, k] = labels, metrics.calinski_harabasz_score(X, labels)
    return cuts


def same_cut(search, cuts):
    theirs, _ = cuts[search.best_params_["linkage"], search.best_params_["n_clusters"]]
    return metrics.adjusted_rand_score(search.best_estimator_.labels_, theirs) == 1


def plain_fits(X):
    return [Agglomerative(linkage=linkage).fit(X) for linkage in GRID["linkage"]]


NBCLUST = InR(
    "NbClust::NbClust(x, method = 'ward.D2')", "result$Best.nc[1, ]", "pdf(NULL); sink('log')"
)


def support(metric):
    call = (
        f"pvclust::pvclust(t(x), 'average', '{metric}', nboot = 1000, parallel = cores, quiet = "
        "TRUE)"
    )
    return Job(
        lambda: blobs(60, 1000, 6),
        lambda X: branch_support(
            Agglomerative(linkage="average", metric=metric), X, random_state=0
        ),
        {
            "R pvclust": InR(
                call, "result$edges$bp", "cores <- parallel::makeCluster(parallel::detectCores())"
            )
        },
        lambda ours, theirs: np.allclose(ours["bp"], theirs, atol=0.04),
        target=20,
    )


JOBS = {
    "support-euclidean": support("euclidean"),
    "support-correlation": support("correlation"),
    "search": Job(
        lambda: blobs(5_000, 10, 8),
        grid_search,
        {"fastcluster": loop_over_cuts},
        same_cut,
        target=1.5,
    ),
    "search-workers": Job(
        lambda: blobs(5_000, 10, 8),
        on_workers,
        {"no workers": grid_search},
        same_scores,
        target=0.4,
    ),
    "search-step": Job(
        lambda: mixed(4_000), with_a_step, {"metric=": grid_search}, same_scores, target=0.3
    ),
    "search-mixed": Job(
        lambda: mixed(4_000), grid_search, {"three plain fits": plain_fits}, target=0.15
    ),
    "silhouette": Job(
        lambda: labelled(blobs(20_000, 10, 20)),
        lambda data: silhouette_score(*data),
        {"scikit-learn": lambda data: metrics.silhouette_score(*data)},
        np.isclose,
        target=5,
    ),
    "silhouette-384": Job(
        lambda: labelled(embeddings(12_000)),
        lambda data: silhouette_score(*data, metric="cosine"),
        {"scikit-learn": lambda data: metrics.silhouette_score(*data, metric="cosine")},
        lambda ours, theirs: abs(ours - theirs) < 1e-6,
        target=2,
    ),
    "vote": Job(
        lambda: blobs(1_000, 8, 6),
        ClusterCountSearch(Agglomerative(), definitions="nbclust").fit,
        {"R NbClust": NBCLUST},
        same_picks,
        target=300,
    ),
    "memory-vote": Job(
        lambda: blobs(20_000, 10, 20), ClusterCountSearch(Agglomerative()).fit, memory_limit=4
    ),
    "memory-silhouette-gower": Job(
        lambda: labelled(mixed(100_000)), lambda data: silhouette_score(*data), memory_limit=1
    ),
}
