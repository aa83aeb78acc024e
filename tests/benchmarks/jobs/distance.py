import numpy as np

from skcluster import GowerDistance
from tests.benchmarks.race import InR, Job
from tests.benchmarks.workloads import mixed


def same_first_row(ours, theirs):
    return np.allclose(ours[0, 1:], theirs, rtol=1e-9)


def gower(**shape):
    daisy = InR("cluster::daisy(x, 'gower', warnType = FALSE)", "result[1:(nrow(x) - 1)]")
    return Job(
        data=lambda: mixed(10_000, **shape),
        ours=GowerDistance(missing="skip" if shape else "auto").fit_transform,
        peers={"R daisy": daisy},
        agree=same_first_row,
        target=30,
    )


JOBS = {"gower": gower(), "gower-gaps": gower(missing=0.1)}
