"""Fit the weights by which AutoCluster ranks shapes. It takes about seven minutes on two cores.

Each generated scene is a choice among its candidates, and a multinomial logit learns to prefer
those that match the scene's own shapes. No other data is used.
"""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from skcluster._core.mixed import Columns
from skcluster._table import as_table
from skcluster.auto import shapes_rule
from skcluster.auto.candidates import fit_candidates
from skcluster.auto.measures import agreement
from skcluster.auto.sample import Sample
from tests.quality.shapes import scene

SEEDS = range(480)  # the benchmark's scenes come after these
TOLERANCE = 0.03  # a candidate whose index is this much lower is wanted e times less
RIDGE = 1e-3


def choices(seed):
    """The candidates' measures and merits: of all, and of those with the true number of shapes."""
    points, groups = scene(seed)
    columns = Columns.learn(as_table(points), None, "AutoCluster")
    sample, k = Sample(points, points.to_numpy(), columns, 0, 1), groups.max() + 1
    if not sample.has_shapes:
        return []
    candidates = fit_candidates(sample, k, 0)
    measures = shapes_rule.measure(sample.points, candidates)[list(shapes_rule.WEIGHTS)].to_numpy()
    merits = np.array([agreement(groups[groups >= 0], c.labels[groups >= 0]) for c in candidates])
    has_k = np.array([each.n_clusters == k for each in candidates])
    return [(measures, merits), (measures[has_k], merits[has_k])]


def fit(problems):
    scales = np.vstack([measures for measures, _ in problems]).std(axis=0)

    def loss(weights):
        value, gradient = RIDGE * weights @ weights / 2, RIDGE * weights
        for measures, merits in problems:
            logs, wanted = log_softmax(measures @ (weights / scales)), softmax(merits / TOLERANCE)
            value -= wanted @ logs / len(problems)
            gradient += (np.exp(logs) - wanted) @ measures / scales / len(problems)
        return value, gradient

    return minimize(loss, np.zeros(len(scales)), jac=True).x / scales


if __name__ == "__main__":
    by_scene = Parallel(-1)(map(delayed(choices), SEEDS))
    fitted = fit([problem for problems in by_scene for problem in problems])
    print(pd.DataFrame({"in use": shapes_rule.WEIGHTS}).assign(fitted=fitted.round(1)))
