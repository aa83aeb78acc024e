import numpy as np
from sklearn.ensemble import RandomForestClassifier

from skcluster import RandomForestEmbedding
from tests.benchmarks.race import Job
from tests.benchmarks.workloads import blobs, mixed


def real_and_synthetic(X, rng):
    synthetic = np.column_stack([rng.choice(column, len(X)) for column in X.T])
    return np.vstack([X, synthetic]), np.repeat([0, 1], len(X))


def scikit_learn(X):
    """Only the forest and its out-of-bag score; ours also embeds the rows."""
    forest = RandomForestClassifier(500, oob_score=True, n_jobs=-1, random_state=0)
    return forest.fit(*real_and_synthetic(X, np.random.default_rng(0))).oob_score_


JOBS = {
    "forest": Job(
        lambda: blobs(5_000, 20, 6),
        RandomForestEmbedding(random_state=0).fit,
        {"scikit-learn": scikit_learn},
        lambda ours, theirs: ours.oob_score_ >= theirs - 0.01,
        target=4,
    ),
    "memory-forest": Job(
        lambda: mixed(50_000), RandomForestEmbedding(random_state=0).fit, memory_limit=3
    ),
}
