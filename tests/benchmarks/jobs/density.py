from functools import partial

import numpy as np
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score

from skcluster import DBSCAN, HDBSCAN
from tests.benchmarks.race import Job
from tests.benchmarks.workloads import blobs, embeddings, mixed


def scikit_learn(eps, X):
    return cluster.DBSCAN(eps, min_samples=10, n_jobs=-1).fit_predict(X)


def intelex(eps, X):
    from sklearnex.cluster import DBSCAN

    return DBSCAN(eps, min_samples=10).fit_predict(X)


def parallel_dbscan(eps, X):
    from dbscan import DBSCAN

    return DBSCAN(X, eps=eps, min_samples=10)[0]


def same_cores_and_noise(ours, labels):
    """Peers may give a border row to any cluster that reaches it."""
    core = ours.core_sample_indices_
    same_noise = np.array_equal(ours.labels_ < 0, labels < 0)
    return same_noise and adjusted_rand_score(ours.labels_[core], labels[core]) == 1


def dbscan(data, eps, peers, target):
    peers = {name: partial(peer, eps) for name, peer in peers.items()}
    return Job(data, DBSCAN(eps, min_samples=10).fit, peers, same_cores_and_noise, target)


def hdbscan(data, min_cluster_size, target):
    def fast_hdbscan(X):
        from fast_hdbscan import HDBSCAN

        # Its min_samples does not count the row itself.
        return HDBSCAN(min_cluster_size=min_cluster_size, min_samples=9).fit_predict(X)

    ours = HDBSCAN(min_cluster_size, min_samples=10).fit_predict
    return Job(data, ours, {"fast_hdbscan": fast_hdbscan}, nearly_the_same, target)


def nearly_the_same(ours, theirs):
    """A row that two clusters reach at the same radius may go either way."""
    return adjusted_rand_score(ours, theirs) > 0.99


GENERAL = {"scikit-learn": scikit_learn, "scikit-learn-intelex": intelex}
JOBS = {
    "dbscan-2": dbscan(
        lambda: blobs(1_000_000, 2, 20, spread=6), 0.05, {"dbscan": parallel_dbscan}, target=2.5
    ),
    "dbscan-8": dbscan(lambda: blobs(100_000, 8, 20, spread=3), 1.5, GENERAL, target=6),
    "dbscan-50": dbscan(lambda: blobs(30_000, 50, 20), 8, GENERAL, target=4),
    # Between unit vectors, a Euclidean distance of 0.7 is a cosine distance of 0.245.
    "dbscan-384": Job(
        lambda: embeddings(20_000),
        DBSCAN(0.245, min_samples=10, metric="cosine").fit,
        {name: partial(peer, 0.7) for name, peer in GENERAL.items()},
        lambda ours, theirs: nearly_the_same(ours.labels_, theirs),
        target=2,
    ),
    "hdbscan-2": hdbscan(lambda: blobs(300_000, 2, 20, spread=6), 100, target=4),
    "hdbscan-10": hdbscan(lambda: blobs(30_000, 10, 20, spread=3), 50, target=2),
    "memory-hdbscan": Job(lambda: blobs(1_000_000, 2, 20, spread=6), HDBSCAN().fit, memory_limit=1),
    "memory-hdbscan-gower": Job(lambda: mixed(100_000), HDBSCAN().fit, memory_limit=1),
    "memory-dbscan-dense": Job(lambda: blobs(200_000, 2, 1), DBSCAN(100).fit, memory_limit=0.5),
    "memory-dbscan-gower": Job(lambda: mixed(100_000), DBSCAN(0.15).fit, memory_limit=1),
}
