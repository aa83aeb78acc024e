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
    power = 2 if linkage in ("ward", "ward.D2", "centroid", "median") else 1
    n = len(matrix)
    between = np.zeros((2 * n - 1, 2 * n - 1))
    between[:n, :n] = matrix**power
    sizes, alive = np.ones(2 * n - 1), list(range(n))
    for new, (i, j, height, size) in enumerate(tree, start=n):
        i, j = int(i), int(j)
        least = between[np.ix_(alive, alive)][np.triu_indices(len(alive), 1)].min()
        np.testing.assert_allclose([between[i, j], height**power], least, rtol=1e-9, atol=1e-12)

        a, b, c, d = coefficients(linkage, sizes[i], sizes[j], sizes, beta)
        merged = a * between[i] + b * between[j] + c * between[i, j]
        between[new] = between[:, new] = merged + d * abs(between[i] - between[j])
        sizes[new] = sizes[i] + sizes[j]
        assert size == sizes[new]
        alive = [node for node in alive if node not in (i, j)] + [new]
