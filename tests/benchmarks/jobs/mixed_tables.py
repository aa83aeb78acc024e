"""The methods that take a mixed table as it comes."""

import warnings

import numpy as np
from sklearn.metrics import adjusted_rand_score

from skcluster import AutoCluster, LatentClass
from tests.benchmarks.race import Job
from tests.benchmarks.workloads import mixed
from tests.quality.contenders import k_means_by_silhouette


def latent_classes(table):
    model = LatentClass(6, unskew=False, n_init=1, max_iter=30, tol=0, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # of the rounds cut short
        return model.fit(table).log_likelihood_ / len(table)


def stepmix(table):
    from stepmix import StepMix

    numbers = table.select_dtypes("number")
    codes = table.select_dtypes("category").apply(lambda column: column.cat.codes)
    parts = {
        "numbers": {"model": "gaussian_diag", "n_columns": numbers.shape[1]},
        "codes": {"model": "categorical", "n_columns": codes.shape[1]},
    }
    rounds = {"n_init": 1, "max_iter": 30, "abs_tol": 0, "rel_tol": 0}
    model = StepMix(6, measurement=parts, **rounds, random_state=0, progress_bar=0)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(np.hstack([numbers, codes])).lower_bound_


JOBS = {
    "latent": Job(
        lambda: mixed(100_000),
        latent_classes,
        {"StepMix": stepmix},
        lambda ours, theirs: ours > theirs - 1e-3,
        target=4,
    ),
    "auto": Job(
        lambda: mixed(10_000),
        AutoCluster(random_state=0).fit_predict,
        {"KMeans, silhouette": lambda table: k_means_by_silhouette(table, None)},
        lambda ours, theirs: adjusted_rand_score(ours, theirs) > 0.8,
        target=1,
    ),
    "memory-latent": Job(
        lambda: mixed(1_000_000), LatentClass(6, random_state=0).fit, memory_limit=1.5
    ),
    "memory-auto": Job(lambda: mixed(1_000_000), AutoCluster(random_state=0).fit, memory_limit=3),
}
