import numpy as np
from sklearn import metrics

from skcluster import Agglomerative
from skcluster.metrics import silhouette_score
from skcluster.selection import ClusterCountSearch
from tests.benchmarks.race import InR, Job
from tests.benchmarks.workloads import blobs, mixed


def labelled(X):
    return X, np.random.default_rng(0).integers(20, size=len(X))


def same_picks(ours, theirs):
    picks = dict(zip(ours.scores_, theirs, strict=True))
    return ours.picks_.to_dict() == {name: k for name, k in picks.items() if 2 <= k <= 15}


NBCLUST = InR(
    "NbClust::NbClust(x, method = 'ward.D2')", "result$Best.nc[1, ]", "pdf(NULL); sink('log')"
)
JOBS = {
    "silhouette": Job(
        lambda: labelled(blobs(20_000, 10, 20)),
        lambda data: silhouette_score(*data),
        {"scikit-learn": lambda data: metrics.silhouette_score(*data)},
        np.isclose,
        target=4,
    ),
    "vote": Job(
        lambda: blobs(1_000, 8, 6),
        ClusterCountSearch(Agglomerative(), definitions="nbclust").fit,
        {"R NbClust": NBCLUST},
        same_picks,
        target=50,
    ),
    "memory-vote": Job(
        lambda: blobs(20_000, 10, 20), ClusterCountSearch(Agglomerative()).fit, memory_limit=4
    ),
    "memory-silhouette-gower": Job(
        lambda: labelled(mixed(100_000)), lambda data: silhouette_score(*data), memory_limit=1
    ),
}
