"""Check a tree without fixing its ties: each merge must join two of the closest clusters."""

import numpy as np


def coefficients(linkage, n_i, n_j, n_k, beta):
    """The textbook alpha_i, alpha_j, beta and gamma of Lance and Williams."""
    n = n_i + n_j
    return {
        "single": (0.5, 0.5, 0, -0.5),
        "complete": (0.5, 0.5, 0, 0.5),
        "average": (n_i / n, n_j / n, 0, 0),
        "mcquitty": (0.5, 0.5, 0, 0),
        "weighted": (0.5, 0.5, 0, 0),
        "flexible": ((1 - beta) / 2, (1 - beta) / 2, beta, 0),
        "ward": ((n_i + n_k) / (n + n_k), (n_j + n_k) / (n + n_k), -n_k / (n + n_k), 0),
        "centroid": (n_i / n, n_j / n, -n_i * n_j / n**2, 0),
        "median": (0.5, 0.5, -0.25, 0),
    }[linkage.partition(".")[0]]


def assert_each_merge_is_a_minimum(tree, matrix, linkage, beta=-0.25):
    """A merged cluster takes the place of its first part, and the other is put infinitely far."""
    power = 2 if linkage in ("ward", "ward.D2", "centroid", "median") else 1
    between, n = matrix**power, len(matrix)
    np.fill_diagonal(between, np.inf)
    at_least = between.min(axis=1)  # lower bounds, which spare most rows a second look
    sizes, alive, places = np.ones(n), np.ones(n, bool), list(range(n))
    for step, (left, right, height, size) in enumerate(tree):
        i, j = places[int(left)], places[int(right)]
        slack = 1e-9 * between[i, j] + 1e-12
        assert abs(height**power - between[i, j]) <= slack < np.inf, f"height of merge {step}"
        for k in np.flatnonzero(at_least < between[i, j] - slack):
            at_least[k] = between[k, alive].min()
            assert at_least[k] >= between[i, j] - slack, f"a pair is closer than merge {step}"

        alive[[i, j]] = False
        to_i, to_j = between[i, alive], between[j, alive]
        a, b, c, d = coefficients(linkage, sizes[i], sizes[j], sizes[alive], beta)
        merged = np.full(n, np.inf)
        merged[alive] = a * to_i + b * to_j + c * between[i, j] + d * abs(to_i - to_j)
        between[i] = between[:, i] = merged
        between[j] = np.inf
        np.minimum(at_least, merged, out=at_least)
        at_least[i], at_least[j], alive[i] = merged.min(), np.inf, True
        sizes[i] += sizes[j]
        assert size == sizes[i]
        places.append(i)
