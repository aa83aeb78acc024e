"""One call from a table to clusters."""

from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skcluster._core.clusterer import Clusterer, MetricClusterer
from skcluster._core.display import ShowsBestEstimator
from skcluster._core.means import cluster_means, sums_of_squares, to_centers
from skcluster._core.mixed import Columns
from skcluster._core.partitions import lazy_on_dask
from skcluster._core.score import Comparison
from skcluster._core.space import with_final_step
from skcluster._core.weights import weights_of_kept
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.checks import check_integer, draw_seed
from skcluster._runtime.jit import announcing_compilation
from skcluster._state import all_or_nothing
from skcluster._table import NOISE, blank_rows, open_table, require_some_row, typed_frame
from skcluster.auto import shapes_rule, structure, tables_rule
from skcluster.auto.candidates import fit_candidates, k_means, labels_only
from skcluster.auto.sample import Sample
from skcluster.distance.repeats import require_distinct_rows
from skcluster.distance.source import nearest_columns

_MOST_COMPARED_ROWS, _ROWS_PER_CLUSTER = 3000, 20
_MOST_FITTED_ROWS = 100_000
_COMPILING = (
    "AutoCluster is compiling, for up to half a minute. Later runs load the code from disk."
)


class AutoCluster(ShowsBestEstimator, Clusterer):
    """Choose the preprocessing, the method and the number of clusters for any table.

    It compares k-means, Gaussian mixtures, latent classes, spectral clustering and HDBSCAN on a
    sample of the rows. It also says whether the table has groups at all. The columns' units do not
    matter. See :ref:`auto_cluster`.

    Parameters
    ----------
    n_clusters : int, default=None
        The number of clusters, if you know it. By default it is chosen, from 2 to at most 45.
    random_state : int, RandomState or None, default=None
        Seeds the sample and every method. Pass an integer to get the same result each time.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core. It never changes the result.
    verbose : int, default=0
        Pass 1 to show progress bars.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster; -1 for a row with no values, or for noise if HDBSCAN was chosen.
    n_clusters_ : int
        The number of clusters.
    best_estimator_ : Pipeline
        The chosen steps, fitted. Print it, clone it, or tune it further.
    candidates_ : DataFrame
        A row for each clustering that was tried, the chosen one first: its ``method``,
        ``n_clusters``, the measures that it was judged by, and a ``verdict``.
    structure_ : {"clear", "weak", "none"}
        How far the clusters stand out from those found in similar tables that have no groups.
        ``"none"`` means that the labels only cut one cloud of rows into slices.
    evidence_ : DataFrame
        The figures behind ``structure_``.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of str
        The columns' names, if they are all strings.

    References
    ----------
    - Helgeson, Vock and Bair (2021). Nonparametric cluster significance testing with reference to a
      unimodal null distribution. *Biometrics* 77(4). https://doi.org/10.1111/biom.13376
    - Hubert and Arabie (1985). Comparing partitions. *Journal of Classification* 2.
    - Rousseeuw (1987). Silhouettes: a graphical aid to the interpretation and validation of cluster
      analysis. *Journal of Computational and Applied Mathematics* 20.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skcluster import AutoCluster
    >>> model = AutoCluster(random_state=0).fit(load_wine(as_frame=True).data)
    >>> model.n_clusters_, model.structure_
    (3, 'clear')
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @all_or_nothing
    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Try the candidates, and fit the best.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            The rows. They may hold numbers, text, categories, dates and missing values.
        y : ignored
            Not used. Pipelines pass it.

        Returns
        -------
        self
            The fitted estimator.
        """
        if self.n_clusters is not None:
            check_integer("n_clusters", self.n_clusters, 1, besides="None")
        table, name = open_table(self, X, reset=True), type(self).__name__
        columns = Columns.learn(table, None, name)
        values, kept = columns.read(table, name)
        require_some_row(kept)
        seed = draw_seed(self.random_state)
        shuffled = np.random.default_rng(seed).permutation(len(values))
        frame, positions = typed_frame(table), np.flatnonzero(kept)
        rows = np.sort(
            shuffled[: max(_MOST_COMPARED_ROWS, _ROWS_PER_CLUSTER * (self.n_clusters or 0))]
        )
        sample = Sample(frame.iloc[positions[rows]], values[rows], columns, seed, self.n_jobs)

        with announcing_compilation(_COMPILING), labels_only():
            if sample.n_distinct.max() < 2:
                raise ValueError(
                    f"AutoCluster needs rows that differ, but those of X (n_samples={len(kept)}) "
                    "are all the same."
                )
            require_distinct_rows(
                sample.points.space.source, max(self.n_clusters or 0, 2), len(kept)
            )
            pipeline = self._choose(sample)
        # A graph's best settings depend on the number of rows, so it keeps to the sample.
        if not isinstance(pipeline[-1], MetricClusterer):
            rows = np.union1d(shuffled[:_MOST_FITTED_ROWS], _with_every_level(values, columns))
        with labels_only():
            if len(rows) == len(values):
                self.labels_ = pipeline.fit(X)[-1].labels_
            else:
                on_rows = positions[rows]
                part = frame.iloc[on_rows] if table.is_frame else table.data[on_rows]
                self.labels_ = pipeline.fit(part).predict(X)
        self.best_estimator_, self.n_clusters_ = pipeline, len(pipeline[-1].summary())
        self._row_names, self._row_weights = table.index, None
        self._store_means(sample, frame.iloc[positions[rows]], self.labels_[positions[rows]])
        return self

    @lazy_on_dask
    def predict(self, X: TableLike) -> Integers:
        """Label each row with the chosen steps.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Rows with the columns seen at fit.

        Returns
        -------
        ndarray of shape (n_rows,)
            The labels; -1 for a row with no values, or for noise.
        """
        check_is_fitted(self, "best_estimator_")
        last = copy(self.best_estimator_[-1]).set_params(n_jobs=self.n_jobs)
        return with_final_step(self.best_estimator_, last).predict(open_table(self, X, reset=False))

    def compact(self) -> Self:
        model = super().compact()
        model.best_estimator_ = with_final_step(
            self.best_estimator_, self.best_estimator_[-1].compact()
        )
        return model

    def _choose(self, sample: Sample) -> Pipeline:
        """Set ``candidates_``, ``evidence_`` and ``structure_``."""
        candidates = fit_candidates(sample, self.n_clusters, self.verbose)
        rule = shapes_rule if sample.has_shapes else tables_rule
        names = [(each.method, each.n_clusters) for each in candidates]
        table = pd.DataFrame(names, columns=["method", "n_clusters"])
        table = table.join(rule.measure(sample.points, candidates))

        best, ranked = rule.rank(table, None, candidates, sample)
        labels = sample.points.without_noise(candidates[best].labels)
        self.evidence_ = structure.compare_with_one_cluster(sample, labels, self.verbose)
        self.structure_ = structure.verdict(self.evidence_)
        if self.n_clusters == 1:
            self.candidates_ = ranked.assign(verdict="n_clusters is 1")
            return k_means(sample, 1)
        if self.n_clusters is not None:
            best, ranked = rule.rank(table, self.n_clusters, candidates, sample)
            ranked.loc[table["n_clusters"] != self.n_clusters, "verdict"] = (
                f"n_clusters is {self.n_clusters}"
            )
        is_slice = self.structure_ == "none"
        ranked.loc[best, "verdict"] = (
            "chosen, but it only slices one cloud" if is_slice else "chosen"
        )
        self.candidates_ = ranked.loc[[best, *ranked.index.drop(best)]].reset_index(drop=True)
        return candidates[best].pipeline

    def _store_means(self, sample: Sample, frame: pd.DataFrame, labels: Integers) -> None:
        """What ``score`` needs, to be the same measure whichever method was chosen."""
        self._embedding = sample.quiet(sample.embedding()).set_output(transform="default")
        points, is_clustered = self._embedding.fit_transform(frame), labels != NOISE
        points, labels = points[is_clustered], labels[is_clustered]
        self._means = cluster_means(points, labels, self.n_clusters_, None)
        squares = sums_of_squares(points, labels, self._means, None)
        self._spreads = squares / np.bincount(labels, minlength=self.n_clusters_).clip(min=1)

    def _compare(self, X: TableLike, sample_weight: Any) -> tuple[Comparison | None, Floats | None]:
        table = open_table(self, X, reset=False)
        points = self._embedding.transform(table)
        kept = ~blank_rows(points)
        weights = weights_of_kept("sample_weight", sample_weight, kept, table.index)
        if not kept.any():
            return None, None
        points, labels = points[kept], self.predict(table)[kept]
        nearest = nearest_columns(to_centers(points, self._means), self.n_jobs)[0]
        labels, sizes = np.where(labels == NOISE, nearest, labels), self._sizes(self.n_clusters_)
        return Comparison.to_means(
            points, labels, self._means, self._spreads, sizes, self.n_jobs
        ), weights

    def _cluster_figures(self) -> dict[str, Any]:
        return {"share": self._sizes(self.n_clusters_).shares, "structure": self.structure_}


def _with_every_level(values: Floats, columns: Columns) -> Integers:
    """Some rows among which each level occurs."""
    firsts = [pd.Series(values[:, j]).drop_duplicates().index for j in columns.schema["levels"]]
    return np.concatenate([[0], *firsts])
