import numpy as np

from skcluster import Agglomerative
from tests.benchmarks.race import Job
from tests.benchmarks.workloads import blobs, documents, mixed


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


def memory(linkage, data, limit, **params):
    return Job(data, Agglomerative(linkage=linkage, **params).fit, memory_limit=limit)


JOBS = {
    "average": tree("average", space, fastcluster("linkage", "average"), 3),
    "complete": tree("complete", space, fastcluster("linkage", "complete"), 3),
    "ward": tree("ward", space, fastcluster("linkage_vector", "ward"), 4),
    "centroid": tree("centroid", space, fastcluster("linkage_vector", "centroid"), 1),
    "single": tree("single", space, {"quitefastmst": quitefastmst}, 1),
    "ward-2": tree("ward", plane(100_000), fastcluster("linkage_vector", "ward"), 20),
    "memory-ward": memory("ward", plane(1_000_000), 1),
    "memory-single": memory("single", plane(1_000_000), 1),
    "memory-single-gower": memory("single", lambda: mixed(100_000), 1),
    # One condensed matrix of 14.4 GB, and 1 GB more.
    "memory-average-cosine": memory("average", lambda: documents(60_000), 15.4, metric="cosine"),
}
