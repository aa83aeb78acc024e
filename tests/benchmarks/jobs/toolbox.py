"""The methods whose counterparts are in R alone."""

import numpy as np
import pandas as pd

import skcluster as sk
from tests.benchmarks.race import InR, Job
from tests.benchmarks.workloads import blobs, mixed


def labelled(n, missing=0.0):
    complete = mixed(n)
    score = complete["x0"] + complete["x2"] + complete["c0"].cat.codes
    return mixed(n, missing=missing).assign(y=pd.qcut(score, 3, ["low", "mid", "high"]))


def classify(table):
    return sk.BreimanForest(random_state=0).fit(table.drop(columns="y"), table["y"])


def impute(table):
    filled = sk.ProximityImputer(random_state=0).fit_transform(table.drop(columns="y"))
    return filled["x0"].to_numpy()


def fills_as_well(ours, theirs):
    truth = mixed(len(ours))["x0"]
    return np.linalg.norm(ours - truth) < 1.05 * np.linalg.norm(theirs - truth)


def steps():
    rng = np.random.default_rng(0)
    return rng.normal(np.repeat(rng.normal(size=10), 300))[:, None]


SAME_SAMPLES = "cluster::clara(x, 10, samples = 5, sampsize = 1400, pamLike = TRUE)"
ONE_FOREST = "randomForest::rfImpute(y ~ ., x, iter = 1, ntree = 300)"
SEGMENTS = "changepoint::cpt.mean(x[[1]], penalty = 'None', method = 'SegNeigh', Q = 10)"
JOBS = {
    "clara": Job(
        lambda: blobs(100_000, 10, 20),
        sk.CLARA(10, random_state=0).fit,
        {"R clara": InR(SAME_SAMPLES, "result$objective * nrow(x)")},
        lambda ours, theirs: ours.inertia_ < 1.01 * theirs[0],
        target=1,
    ),
    "divisive": Job(
        lambda: blobs(2_000, 10, 20),
        sk.Divisive().fit,
        {"R diana": InR("cluster::diana(x)", "sort(result$height)")},
        lambda ours, theirs: np.allclose(ours.distances_, theirs),
        target=1,
    ),
    "fanny": Job(
        lambda: blobs(2_000, 10, 5),
        sk.Fanny(5, m=1.2).fit,
        {"R fanny": InR("cluster::fanny(x, 5, memb.exp = 1.2, tol = 1e-11)", "result$objective")},
        lambda ours, theirs: ours.objective_ < (1 + 1e-6) * theirs[0],
        target=1,
    ),
    "model-based": Job(
        lambda: blobs(10_000, 5, 5),
        sk.ModelBased(random_state=0).fit,
        {"R mclust": InR("Mclust(x)", "result$bic", "suppressMessages(library(mclust))")},
        lambda ours, theirs: ours.bic_.max(axis=None) > theirs[0] - 2,
        target=1,
    ),
    "ordered": Job(
        steps,
        sk.OrderedPartition(10).fit,
        {"R changepoint": InR(SEGMENTS, "sort(result@cpts.full[9, ])", "options(warn = -1)")},
        lambda ours, theirs: np.array_equal(ours.boundaries_, theirs),
        target=1,
    ),
    "breiman": Job(
        lambda: labelled(5_000),
        classify,
        {"R randomForest": InR("randomForest::randomForest(y ~ ., x)", "result$err.rate[500, 1]")},
        lambda ours, theirs: ours.oob_error_ < theirs[0] + 0.01,
        target=1,
    ),
    "imputer": Job(
        lambda: labelled(2_000, missing=0.1),
        impute,
        {"R rfImpute": InR(ONE_FOREST, "result$x0", "sink('log')")},
        fills_as_well,
        target=1,
    ),
    "memory-clara": Job(lambda: mixed(1_000_000), sk.CLARA(random_state=0).fit, memory_limit=1.5),
}
