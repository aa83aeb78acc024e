import numpy as np
from sklearn.metrics import pairwise_distances

from skcluster import PAM
from tests.benchmarks.race import Job
from tests.benchmarks.workloads import blobs, embeddings


def space():
    return blobs(10_000, 10, 20)


def same_medoids(ours, theirs):
    return set(ours.medoid_indices_) == set(theirs.medoids)


def no_worse(ours, theirs):
    """With several threads, kmedoids tries the rows in a random order."""
    return ours.inertia_ < 1.01 * theirs.loss


def kmedoids_fastpam1(X):
    import kmedoids

    return kmedoids.fastpam1(pairwise_distances(X).T, 10, init="build")


def fasterpam(data, k, target, metric="euclidean"):
    def start(X):
        return np.random.default_rng(0).choice(len(X), k, replace=False)

    def peer(n_cpu):
        def run(X):
            import kmedoids

            return kmedoids.fasterpam(pairwise_distances(X, metric=metric).T, start(X), n_cpu=n_cpu)

        return run

    def ours(X):
        return PAM(k, metric=metric, algorithm="fasterpam", init=start(X)).fit(X)

    peers = {"kmedoids, one thread": peer(1), "kmedoids, all cores": peer(-1)}
    return Job(data, ours, peers, no_worse, target)


JOBS = {
    "pam": Job(space, PAM(10).fit, {"kmedoids": kmedoids_fastpam1}, same_medoids, target=6),
    "fasterpam-10": fasterpam(space, 10, target=3),
    "fasterpam-100": fasterpam(space, 100, target=3),
    "fasterpam-384": fasterpam(lambda: embeddings(8_000), 20, target=1.5, metric="cosine"),
}
