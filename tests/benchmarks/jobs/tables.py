"""The jobs around a fit."""

import numpy as np
from sklearn.preprocessing import StandardScaler

from skcluster import Scale
from skcluster.metrics import profile
from tests.benchmarks.race import Job
from tests.benchmarks.workloads import blobs, mixed


def labelled():
    table = mixed(1_000_000)
    return table, table["c4"].cat.codes.to_numpy(np.intp)


def by_groupby(data):
    """Only the means and the commonest levels; ours also ranks the columns."""
    table, labels = data
    groups = table.groupby(labels)
    modes = {
        name: groups[name].value_counts().unstack().idxmax(axis=1)
        for name in table.select_dtypes("category")
    }
    return groups.mean(numeric_only=True).assign(**modes)


JOBS = {
    "scale": Job(
        lambda: blobs(1_000_000, 20, 10),
        Scale().fit_transform,
        {"StandardScaler": StandardScaler().fit_transform},
        np.allclose,
        target=2,
    ),
    "profile": Job(
        labelled,
        lambda data: profile(*data),
        {"pandas": by_groupby},
        lambda ours, theirs: np.allclose(ours["x0"], theirs["x0"]) and all(ours.c9 == theirs.c9),
        target=1,
    ),
}
