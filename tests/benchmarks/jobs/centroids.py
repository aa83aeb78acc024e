import warnings
from functools import cache

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer

from skcluster import FuzzyCMeans, KMeansR
from tests.benchmarks.race import InR, Job
from tests.benchmarks.workloads import blobs, documents, starts

MANY = 10_000  # passes: every fit runs to convergence


def no_worse(tolerance):
    return lambda ours, theirs: ours.inertia_ <= theirs * (1 + tolerance)


def lloyd(data, k, target):
    data = cache(data)

    def ours(X):
        return KMeansR(k, algorithm="lloyd", init=starts(X, k), max_iter=MANY).fit(X)

    def scikit_learn(X):
        return KMeans(k, init=starts(X, k), n_init=1, tol=0, max_iter=MANY).fit(X).inertia_

    @cache
    def rounds():
        return ours(data()).n_iter_

    def faiss(X):
        from faiss import Kmeans

        model = Kmeans(X.shape[1], k, niter=rounds(), max_points_per_centroid=len(X))
        return model.train(X, init_centroids=starts(X, k).astype(np.float32))

    # Peers that work in float32 or by dot products leave the exact path, to a nearby optimum.
    return Job(data, ours, {"scikit-learn": scikit_learn, "faiss": faiss}, no_worse(1e-3), target)


def wide():
    return blobs(200_000, 16, 50)


def starts_first():
    """R reads one table, so the starting rows go to its top."""
    X = wide()
    return np.vstack([starts(X, 50), X])


def tfidf(n):
    return TfidfTransformer().fit_transform(documents(n, length=120))


def from_each_seed(make):
    """One start's time depends much on its luck, so each side makes five."""
    return lambda X: np.mean(
        [make(20, n_init=1, random_state=seed).fit(X).inertia_ for seed in range(5)]
    )


def fuzzy_ours(X):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return FuzzyCMeans(10, m=2, n_init=1, max_iter=50, tol=0, random_state=0).fit(X)


def fuzzy_peer(X):
    from fcmeans import FCM

    model = FCM(n_clusters=10, m=2, max_iter=50, error=1e-9, random_state=0)
    model.fit(X)
    return model.centers


def fuzzy_no_worse(ours, centers):
    X = blobs(200_000, 16, 10)
    inverse = sum(1 / np.square(X - center).sum(axis=1) for center in centers)
    return ours.objective_ <= (1 / inverse).sum() * 1.005  # the peer takes no starting centres


JOBS = {
    "lloyd-4": lloyd(lambda: blobs(1_000_000, 4, 10), 10, target=3.5),
    "lloyd-16": lloyd(wide, 50, target=3),
    "lloyd-128": lloyd(lambda: blobs(50_000, 128, 256, spread=0.5, dtype=np.float32), 256, 1.5),
    "hartigan-wong": Job(
        starts_first,
        lambda X: KMeansR(50, init=X[:50]).fit(X[50:]),
        {
            "R kmeans": InR(
                "suppressWarnings(kmeans(rows, centers, 300))",
                "result$tot.withinss",
                "centers <- as.matrix(x[1:50, ]); rows <- as.matrix(x[-(1:50), ])",
            )
        },
        no_worse(1e-9),
        target=4,
    ),
    "kmeans-defaults": Job(
        wide,
        KMeansR(50, random_state=0).fit,
        {"scikit-learn": lambda X: KMeans(50, n_init=10, random_state=0).fit(X).inertia_},
        no_worse(0.005),
        target=1.5,
    ),
    "kmeans-sparse": Job(
        lambda: tfidf(30_000),
        from_each_seed(KMeansR),
        {"scikit-learn": from_each_seed(KMeans)},
        lambda ours, theirs: ours <= theirs * 1.005,
        target=2,
    ),
    "memory-kmeans-sparse": Job(lambda: tfidf(100_000), KMeansR(20).fit, memory_limit=1.5),
    "cmeans": Job(
        lambda: blobs(200_000, 16, 10),
        fuzzy_ours,
        {"fuzzy-c-means": fuzzy_peer},
        fuzzy_no_worse,
        target=5,
    ),
}
