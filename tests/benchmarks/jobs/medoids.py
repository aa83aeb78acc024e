import numpy as np
from sklearn.metrics import pairwise_distances

from skcluster import PAM
from tests.benchmarks.race import Job
from tests.benchmarks.workloads import blobs


def data():
    return blobs(10_000, 10, 20)


def same_medoids(ours, theirs):
    return set(ours.medoid_indices_) == set(theirs.medoids)


def kmedoids_fastpam1(X):
    import kmedoids

    return kmedoids.fastpam1(pairwise_distances(X).T, 10, init="build")


def fasterpam(k, target):
    def start(X):
        return np.random.default_rng(0).choice(len(X), k, replace=False)

    def peer(X):
        import kmedoids

        return kmedoids.fasterpam(pairwise_distances(X).T, start(X), n_cpu=1)

    def ours(X):
        return PAM(k, algorithm="fasterpam", init=start(X)).fit(X)

    return Job(data, ours, {"kmedoids": peer}, same_medoids, target)


JOBS = {
    "pam": Job(data, PAM(10).fit, {"kmedoids": kmedoids_fastpam1}, same_medoids, target=3),
    "fasterpam-10": fasterpam(10, target=2),
    "fasterpam-100": fasterpam(100, target=1.5),
}
