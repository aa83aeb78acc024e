import numpy as np
from scipy.spatial.distance import squareform
from sklearn.metrics import pairwise_distances

from skcluster import Agglomerative
from tests.benchmarks.race import Job
from tests.benchmarks.workloads import blobs, documents, embeddings, mixed


def same_heights(ours, theirs):
    return np.allclose(np.sort(ours.distances_), np.sort(theirs), rtol=1e-9)


def fastcluster(function, linkage):
    def peer(X):
        import fastcluster

        return getattr(fastcluster, function)(X, linkage)[:, 2]

    return {"fastcluster": peer}


def quitefastmst(X):
    from quitefastmst import mst_euclid

    return mst_euclid(X)[0]


def space():
    return blobs(20_000, 10, 20)


def plane(n):
    return lambda: blobs(n, 2, 20, spread=6)


def tree(linkage, data, peers, target):
    return Job(data, Agglomerative(linkage=linkage).fit, peers, same_heights, target)


def of_embeddings(linkage, n, metric="euclidean"):
    def peer(X):
        import fastcluster

        matrix = squareform(pairwise_distances(X, metric=metric), checks=False)
        return fastcluster.linkage(matrix, linkage, preserve_input=False)[:, 2]

    def nearly_the_same(ours, theirs):
        """In float32, two merges of nearly the same height may change places."""
        return np.quantile(abs(np.sort(ours.distances_) / np.sort(theirs) - 1), 0.9) < 1e-4

    ours = Agglomerative(linkage=linkage, metric=metric).fit
    return Job(lambda: embeddings(n), ours, {"BLAS, fastcluster": peer}, nearly_the_same, 2)


def short(linkage, *functions):
    peers = {name: fastcluster(name, linkage)["fastcluster"] for name in functions}
    return tree(linkage, lambda: blobs(4_000, 10, 8), peers, 2)


def memory(linkage, data, limit, **params):
    return Job(data, Agglomerative(linkage=linkage, **params).fit, memory_limit=limit)


JOBS = {
    "average": tree("average", space, fastcluster("linkage", "average"), 4),
    "complete": tree("complete", space, fastcluster("linkage", "complete"), 4),
    "ward": tree("ward", space, fastcluster("linkage_vector", "ward"), 7),
    "centroid": tree("centroid", space, fastcluster("linkage_vector", "centroid"), 1),
    "single": tree("single", space, {"quitefastmst": quitefastmst}, 5),
    "ward-2": tree("ward", plane(100_000), fastcluster("linkage_vector", "ward"), 100),
    "ward-short": short("ward", "linkage", "linkage_vector"),
    "average-short": short("average", "linkage"),
    "ward-384": of_embeddings("ward", 15_000),
    "single-384": of_embeddings("single", 12_000),
    "average-384": of_embeddings("average", 12_000, "cosine"),
    "memory-ward": memory("ward", plane(1_000_000), 1),
    "memory-single": memory("single", plane(1_000_000), 1),
    "memory-single-gower": memory("single", lambda: mixed(100_000), 1),
    # One condensed matrix of 14.4 GB, and 1 GB more.
    "memory-average-cosine": memory("average", lambda: documents(60_000), 15.4, metric="cosine"),
}
