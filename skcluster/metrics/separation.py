"""Measures of how well clusters are separated that need only dissimilarities."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from skcluster._core.dissimilarities import Dissimilarities
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.checks import check_integer
from skcluster.distance.resolve import Metric
from skcluster.metrics.links import Links
from skcluster.metrics.pairs import silhouette_widths
from skcluster.metrics.partition import without_noise


def silhouette_samples(
    X: TableLike,
    labels: ArrayLike,
    *,
    metric: Metric = "auto",
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = -1,
) -> Floats:
    """Compute each row's silhouette width, as R's ``silhouette`` does, without storing a matrix.

    The width is (b - a) / max(a, b). Here a is the row's mean dissimilarity to the rest of its
    cluster, and b is its mean dissimilarity to the nearest other cluster. A row that is alone in
    its cluster gets 0. Noise gets 0 too, and does not affect the other rows.

    Parameters
    ----------
    X : table of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed
        The rows, or their dissimilarities.
    labels : array of shape (n_samples,)
        Each row's cluster; -1 is noise.
    metric : str, distance transformer or callable, default="auto"
        How rows are compared. Use the clusterer's metric. ``"auto"`` is Euclidean distance if every
        column is numeric, and Gower's distance otherwise. See :ref:`metric`.
    sample_weight : array of shape (n_samples,), optional
        How many observations each row stands for, such as a count or a survey weight. See
        :ref:`weights`.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core.

    Returns
    -------
    ndarray of shape (n_samples,)
        Widths from -1 to 1; a negative one is nearer another cluster than its own.

    References
    ----------
    - Rousseeuw (1987). Silhouettes: a graphical aid to the interpretation and validation of cluster
      analysis. *Journal of Computational and Applied Mathematics* 20.

    Examples
    --------
    >>> from skcluster.metrics import silhouette_samples
    >>> silhouette_samples([[0], [2], [9], [11], [50]], [0, 0, 1, 1, -1]).round(2)
    array([0.8 , 0.75, 0.75, 0.8 , 0.  ])
    """
    space = Dissimilarities.of(X, metric, n_jobs, sample_weight=sample_weight)
    return _silhouettes(space, labels)


def silhouette_score(
    X: TableLike,
    labels: ArrayLike,
    *,
    metric: Metric = "auto",
    sample_weight: ArrayLike | None = None,
    sample_size: int | None = None,
    random_state: int | np.random.RandomState | None = None,
    n_jobs: int | None = -1,
) -> float:
    """Compute the mean of :func:`silhouette_samples`, in which noise counts 0; higher is better.

    Parameters
    ----------
    X : table of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed
        The rows, or their dissimilarities.
    labels : array of shape (n_samples,)
        Each row's cluster; -1 is noise.
    metric : str, distance transformer or callable, default="auto"
        How rows are compared. Use the clusterer's metric. ``"auto"`` is Euclidean distance if every
        column is numeric, and Gower's distance otherwise. See :ref:`metric`.
    sample_weight : array of shape (n_samples,), optional
        How many observations each row stands for, such as a count or a survey weight. See
        :ref:`weights`.
    sample_size : int, optional
        Use only this many rows, drawn at random. The time grows with the square of the rows, so try
        5,000 on a long table.
    random_state : int, RandomState or None, default=None
        Seeds that draw.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core.

    Returns
    -------
    float
        From -1 to 1.

    Examples
    --------
    >>> from skcluster.metrics import silhouette_score
    >>> round(silhouette_score([[0], [2], [9], [11]], [0, 0, 1, 1]), 3)
    0.775
    """
    space = Dissimilarities.of(X, metric, n_jobs, sample_weight=sample_weight)
    if sample_size is not None:
        drawn = check_random_state(random_state).permutation(len(space))
        space = space.take(np.sort(drawn[: check_integer("sample_size", sample_size, 3)]))
    return float(np.average(_silhouettes(space, labels)[space.kept], weights=space.weights))


def _silhouettes(space: Dissimilarities, labels: ArrayLike) -> Floats:
    clustered, codes = without_noise(space, labels)
    return clustered.expand(silhouette_widths(clustered, codes), 0)


def dunn_index(
    X: TableLike, labels: ArrayLike, *, metric: Metric = "auto", n_jobs: int | None = -1
) -> float:
    """Compute Dunn's index of separation; higher is better.

    It is the smallest dissimilarity between two clusters, divided by the largest within a cluster.
    Noise is left out.

    Parameters
    ----------
    X : table of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed
        The rows, or their dissimilarities.
    labels : array of shape (n_samples,)
        Each row's cluster; -1 is noise.
    metric : str, distance transformer or callable, default="auto"
        How rows are compared. Use the clusterer's metric. ``"auto"`` is Euclidean distance if every
        column is numeric, and Gower's distance otherwise. See :ref:`metric`.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core.

    Returns
    -------
    float
        At least 0; infinite if the rows of each cluster are identical.

    Examples
    --------
    >>> from skcluster.metrics import dunn_index
    >>> dunn_index([[0], [2], [9], [11]], [0, 0, 1, 1])
    3.5
    """
    space, codes = without_noise(Dissimilarities.of(X, metric, n_jobs), labels)

    source = space.defined()

    def extremes(rows: slice) -> tuple[float, float]:
        between, within = np.inf, 0.0
        for columns, block in source.blocks(rows, start=rows.start):
            same = codes[rows, None] == codes[columns]
            between = min(between, np.where(same, np.inf, block).min())
            within = max(within, (block * same).max())
        return between, within

    between, within = np.array(source.map_strips(extremes, n_jobs)).T
    if within.max() == 0:
        return np.inf if between.min() > 0 else 0.0
    return float(between.min() / within.max())


def connectivity(
    X: TableLike,
    labels: ArrayLike,
    *,
    n_neighbors: int = 10,
    metric: Metric = "auto",
    n_jobs: int | None = -1,
) -> float:
    """Measure how often a row's nearest neighbours are in another cluster; lower is better.

    Each row adds 1 / j if its j-th nearest neighbour is in another cluster, as in R's clValid.
    Noise is left out. If two neighbours are equally near, the earlier row comes first.

    Parameters
    ----------
    X : table of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed
        The rows, or their dissimilarities.
    labels : array of shape (n_samples,)
        Each row's cluster; -1 is noise.
    n_neighbors : int, default=10
        The number of neighbours of each row. Try 5 to 20, and fewer than the smallest cluster has
        rows.
    metric : str, distance transformer or callable, default="auto"
        How rows are compared. Use the clusterer's metric. ``"auto"`` is Euclidean distance if every
        column is numeric, and Gower's distance otherwise. See :ref:`metric`.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core.

    Returns
    -------
    float
        At least 0.

    References
    ----------
    - Handl, Knowles and Kell (2005). Computational cluster validation in post-genomic data
      analysis. *Bioinformatics* 21(15). https://doi.org/10.1093/bioinformatics/bti517

    Examples
    --------
    >>> from skcluster.metrics import connectivity
    >>> connectivity([[0], [2], [9], [11]], [0, 0, 1, 1], n_neighbors=2)
    2.0
    """
    n_neighbors = check_integer("n_neighbors", n_neighbors, 1)
    space, codes = without_noise(Dissimilarities.of(X, metric, n_jobs), labels)
    return connectivity_in(space, codes, n_neighbors)


def connectivity_in(space: Dissimilarities, labels: Integers, n_neighbors: int = 10) -> float:
    n_cut = Links.of(space, n_neighbors).cut_by(labels).sum(axis=0)
    return float((n_cut / np.arange(1, len(n_cut) + 1)).sum())
