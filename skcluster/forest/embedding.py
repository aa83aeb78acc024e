"""Coordinates from an unsupervised random forest."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.checks import check_integer
from skcluster._state import all_or_nothing
from skcluster._state.sharing import once_per_search
from skcluster._table import blank_rows, expand, open_table
from skcluster.forest.scaling import principal_axes
from skcluster.forest.unsupervised import UnsupervisedForest


class RandomForestEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, UnsupervisedForest):
    """Turn a mixed table into coordinates, by an unsupervised random forest.

    The forest learns to tell the rows from synthetic ones whose columns are independent. Rows that
    often end in the same leaf are close. The coordinates are the classical scaling of
    sqrt(1 - proximity), found without the n-by-n matrix. See :ref:`forest`.

    Parameters
    ----------
    n_estimators : int, default=500
        The number of trees.
    n_components : int, default=10
        The number of coordinates.
    max_features : {"sqrt", "log2"}, int, float or None, default="sqrt"
        How many columns are tried at each node: a rule, a count, a share, or all. R's ``mtry``.
    min_samples_leaf : int, default=1
        The fewest drawn rows, real or synthetic, in a leaf.
    random_state : int, RandomState or None, default=None
        Seeds the forest.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core. It never changes the result.
    verbose : int, default=0
        Show progress bars if true.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        The coordinates of the training rows.
    eigenvalues_ : ndarray of shape (n_components,)
        The sum of squares of each coordinate, largest first.
    oob_score_ : float
        How often the trees that did not see a row tell rightly whether it is real. At about 0.5
        or below, the columns are independent and the forest has found no structure.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the fall in Gini impurity.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of str
        Their names, if they are all strings.

    See Also
    --------
    ForestDistance : The same forest as a metric.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.pipeline import make_pipeline
    >>> from skcluster import KMeansR, RandomForestEmbedding
    >>> forest = RandomForestEmbedding(n_components=2, random_state=0)
    >>> labels = make_pipeline(forest, KMeansR(3, random_state=0)).fit_predict(load_iris().data)
    >>> forest.embedding_.shape
    (150, 2)
    """

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        n_components: int = 10,
        max_features: str | int | float | None = "sqrt",
        min_samples_leaf: int = 1,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.n_components = n_components
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @all_or_nothing
    @once_per_search
    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Grow the forest and embed the rows.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            The training rows.
        y : ignored
            Present for pipelines.

        Returns
        -------
        self
            The fitted transformer.
        """
        check_integer("n_components", self.n_components, 1)
        self._grow(open_table(self, X, reset=True))
        self.eigenvalues_, self._axes = principal_axes(
            self.ensemble_.training, self.n_components, self.n_jobs
        )
        projections = self._project(self._leaves)
        self._offsets = projections.mean(axis=0)
        self.embedding_ = expand(projections - self._offsets, self._kept, np.nan)
        self._n_features_out = self.n_components
        return self

    def fit_transform(self, X: TableLike, y: Any = None) -> Floats:
        """Fit, and return a copy of ``embedding_``.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            The training rows.
        y : ignored
            Present for pipelines.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The same values as ``fit(X).transform(X)``.
        """
        return self.fit(X).embedding_.copy()

    def transform(self, X: TableLike) -> Floats:
        """Place rows by their proximities to the training rows.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Rows with the columns seen at fit.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            Their coordinates; NaN for a row with no values.
        """
        rows = self._read_new(X)
        coordinates = self.ensemble_.map_leaves(self._project, rows) - self._offsets
        coordinates[blank_rows(rows)] = np.nan
        return coordinates

    def _project(self, leaves: Integers) -> Floats:
        return self.ensemble_.training.proximities_times(self._axes, leaves, self.n_jobs).T.copy()
