"""Place rows in a plane, so that their distances there follow the model's own."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from sklearn.decomposition import PCA

from skcluster._core.dissimilarities import Dissimilarities
from skcluster._runtime.arrays import Floats, Integers
from skcluster.plot.fitted import Fitted, sample_rows

_MOST_LANDMARKS = 1000
_ROUNDING = 1e-10  # of the largest eigenvalue


class Projection(NamedTuple):
    points: Floats  # (n, 2)
    axis_names: tuple[str, str]
    to_scale: bool  # both axes are in the same unit
    place: Callable[[Floats], Floats] | None = None  # for vectors in the model's own columns


def project(fitted: Fitted, rows: Integers) -> Projection:
    """Use the model's own columns if it has just one or two, else PCA, else classical scaling."""
    space = fitted.space_at(rows)
    coordinates = space.source.coordinates
    if coordinates is None or sparse.issparse(coordinates[0]):
        return _classical_scaling(space)
    vectors = np.asarray(coordinates[0], dtype=np.float64)
    is_raw = not fitted.transformers and space.distance.keeps_columns
    if vectors.shape[1] > 2 or (vectors.shape[1] == 2 and not is_raw):
        return _principal_components(vectors)
    names = getattr(fitted.model, "feature_names_in_", ["Column 0", "Column 1"])
    if vectors.shape[1] == 2:
        return Projection(vectors, (names[0], names[1]), False, np.asarray)
    name = names[0] if is_raw else "Transformed value"
    return Projection(np.column_stack([rows, vectors]), ("Row", name), False)


def _principal_components(vectors: Floats) -> Projection:
    _require_spread(np.ptp(vectors, axis=0).any())
    origin = vectors.mean(axis=0)  # PCA's fastest solver loses digits far from zero
    pca = PCA(2, random_state=0).set_output(transform="default").fit(vectors - origin)

    def place(vectors: Floats) -> Floats:
        return pca.transform(vectors - origin)

    return Projection(place(vectors), _names("PC", pca.explained_variance_ratio_), True, place)


def _classical_scaling(space: Dissimilarities) -> Projection:
    """Scale some landmarks exactly, and place every row by its dissimilarities to them.

    De Silva and Tenenbaum's landmark MDS. If all rows are landmarks, it is R's ``cmdscale``.
    """
    landmarks = sample_rows(len(space), _MOST_LANDMARKS)
    squares = np.square(space.take(landmarks).square())
    _require_spread(squares.any())
    means = squares.mean(axis=0)
    values, vectors = linalg.eigh((means + means[:, None] - squares - means.mean()) / 2)
    largest, axes = values[:-3:-1], vectors[:, :-3:-1]
    is_real = largest > _ROUNDING * largest[0]
    signs = np.sign(axes[abs(axes).argmax(axis=0), [0, 1]])  # LAPACK's own are arbitrary
    weights = axes * signs * is_real / np.sqrt(np.where(is_real, largest, 1))

    to_landmarks = space.defined().take(columns=landmarks)

    def place(rows: slice) -> Floats:
        block = np.hstack([block for _, block in to_landmarks.blocks(rows)])
        return (means - np.square(block)) @ weights / 2

    points = np.concatenate(to_landmarks.map_strips(place, space.n_jobs))
    shares = largest * is_real / values[values > 0].sum()
    return Projection(points, _names("Coordinate ", shares), True)


def _names(prefix: str, shares: Floats) -> tuple[str, str]:
    first, second = (f"{prefix}{i + 1} ({abs(shares[i]):.1%} of variance)" for i in range(2))
    return first, second


def _require_spread(has_spread: bool | np.bool_) -> None:
    if not has_spread:
        raise ValueError("The rows are all alike, so there is no map. Fit on rows that differ.")
