"""Classical scaling of a forest's distances, without the matrix.

With P the proximities and J the centring matrix, the distances sqrt(1 - P) have the inner products
J P J / 2. P times a vector needs only the leaves: add the vector up within each leaf, and give
each row the sums of its own. New rows are placed as by Gower (1968), "Adding a point to vector
diagrams in multivariate analysis".
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import kernel
from skcluster._runtime.threads import chunks, parallel_map

_FEWEST_FOR_LANCZOS = 200  # rows
_LEAVES_PER_TASK = 2**19
_MOST_TASKS = 16  # each holds a partial result
_NEGLIGIBLE = 1e-10  # an eigenvalue this small is rounding error


class Leaves(NamedTuple):
    """The training rows' leaves, with one tree a row."""

    of_training: Integers
    most: int  # in any tree

    def proximities_times(self, vectors: Floats, of_rows: Integers, n_jobs: int | None) -> Floats:
        """Multiply the proximities of some rows to the training rows by each row of ``vectors``."""
        n_trees, n_samples = self.of_training.shape

        def multiply(trees: slice) -> Floats:
            out = np.zeros((len(vectors), of_rows.shape[1]))
            _add_leaf_sums(
                self.of_training[trees], vectors, of_rows[trees], np.zeros(self.most), out
            )
            return out

        size = max(_LEAVES_PER_TASK // n_samples, -(-n_trees // _MOST_TASKS))
        return sum(parallel_map(multiply, chunks(n_trees, size), n_jobs), np.zeros(1)) / n_trees


def principal_axes(leaves: Leaves, n_components: int, n_jobs: int | None) -> tuple[Floats, Floats]:
    """Return the leading eigenvalues, and axes such that a row's proximities times an axis, less
    the training mean of that product, is its coordinate. Axes beyond the rank are zero.
    """
    n_samples = leaves.of_training.shape[1]

    def inner_products_times(vectors: Floats) -> Floats:
        centred = np.atleast_2d(vectors - vectors.mean(axis=-1, keepdims=True))
        products = leaves.proximities_times(centred, leaves.of_training, n_jobs)
        return (products - products.mean(axis=1, keepdims=True)) / 2

    start: Floats = np.random.default_rng(0).standard_normal((n_samples,))
    if n_samples < max(_FEWEST_FOR_LANCZOS, 3 * n_components):
        values, vectors = np.linalg.eigh(inner_products_times(np.eye(n_samples)))
    elif (leaves.of_training == leaves.of_training[:, :1]).all():  # no tree parts any two rows
        values, vectors = np.zeros(1), start[:, None]
    else:
        shape = n_samples, n_samples
        operator = LinearOperator(shape, lambda v: inner_products_times(v.ravel()), dtype=float)
        values, vectors = eigsh(operator, n_components, which="LA", v0=start, tol=1e-8)

    eigenvalues, axes = np.zeros(n_components), np.zeros((n_components, n_samples))
    for component, index in enumerate(np.argsort(-values)[:n_components]):
        if values[index] > _NEGLIGIBLE * n_samples:
            vector = vectors[:, index] - vectors[:, index].mean()
            sign = np.sign(vector[abs(vector).argmax()])
            eigenvalues[component] = values[index]
            axes[component] = sign * vector / (2 * np.sqrt(values[index]))
    return eigenvalues, axes


@kernel
def _add_leaf_sums(
    of_training: Integers, vectors: Floats, of_rows: Integers, sums: Floats, out: Floats
) -> None:
    for tree in range(len(of_training)):
        training, rows = of_training[tree], of_rows[tree]
        for which in range(len(vectors)):
            vector, result = vectors[which], out[which]
            sums[:] = 0.0
            for i in range(len(training)):
                sums[np.uint32(training[i])] += vector[i]
            for i in range(len(rows)):
                result[i] += sums[np.uint32(rows[i])]
