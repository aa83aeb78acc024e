"""The k-means algorithms with no bounds, screens or running sums. They assume no empty cluster."""

import numpy as np
from scipy.spatial.distance import cdist


def means(X, labels, k, weights=None):
    members = [labels == cluster for cluster in range(k)]
    return np.array(
        [np.average(X[own], 0, None if weights is None else weights[own]) for own in members]
    )


def lloyd(X, centers, weights=None):
    labels, n_iter = None, 0
    while True:
        previous, labels, n_iter = labels, cdist(X, centers).argmin(axis=1), n_iter + 1
        if np.array_equal(previous, labels):
            return labels, n_iter
        centers = means(X, labels, len(centers), weights)


def macqueen(X, centers, weights=None):
    labels, n_iter = cdist(X, centers).argmin(axis=1), 0
    centers = means(X, labels, len(centers), weights)
    while True:
        before, n_iter = labels.copy(), n_iter + 1
        for i, row in enumerate(X):
            labels[i] = np.square(centers - row).sum(axis=1).argmin()
            if labels[i] != before[i]:
                centers = means(X, labels, len(centers), weights)
        if np.array_equal(before, labels):
            return labels, n_iter


def hartigan_wong(X, centers, weights=None):
    n, k = len(X), len(centers)
    homes, alternatives = np.argsort(cdist(X, centers), axis=1)[:, :2].T.copy()
    centers, sizes = means(X, homes, k, weights), np.bincount(homes, weights)

    def visit(i, candidates):
        """Move the row to its cheapest candidate if that helps, and return the clusters changed."""
        home, weight = homes[i], 1 if weights is None else weights[i]
        if np.count_nonzero(homes == home) == 1:
            return []
        distances = np.square(centers - X[i]).sum(axis=1)
        costs = distances * sizes / (sizes + weight)
        best = alternatives[i] = min(candidates, key=costs.__getitem__)
        if costs[best] >= distances[home] * sizes[home] / (sizes[home] - weight):
            return []
        homes[i], alternatives[i] = best, home
        centers[:], sizes[:] = means(X, homes, k, weights), np.bincount(homes, weights)
        return [home, best]

    live_until, n_quiet = np.full(k, n), 0
    for done in range(1000):
        for i in range(n):
            live = live_until > done * n + i
            others = [c for c in range(k) if c != homes[i] and (live[c] or live[homes[i]])]
            changed = visit(i, [alternatives[i], *others])
            live_until[changed], n_quiet = (done + 1) * n + i, 0 if changed else n_quiet + 1
            if n_quiet == n:
                return homes, done + 1
        i = n_still = 0
        while n_still < n:
            changed = visit(i, [alternatives[i]])
            live_until[changed] = (done + 2) * n
            i, n_still, n_quiet = (
                (i + 1) % n,
                0 if changed else n_still + 1,
                0 if changed else n_quiet,
            )
    raise AssertionError("no convergence")
