"""What the clusterers with mean centres share: restarts, predict and score."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from skcluster import _table as tables
from skcluster._core import pseudo_f
from skcluster._core.numeric import NumericClusterer
from skcluster._core.partitions import Partitions
from skcluster._runtime.arrays import Flags, Floats, Integers, TableLike
from skcluster._runtime.checks import check_choice, check_integer, draw_seed
from skcluster._runtime.memory import allocate
from skcluster._runtime.progress import progress_bar
from skcluster._runtime.threads import Least, parallel_map, thread_count
from skcluster.centroid import distributed, starts
from skcluster.distance.repeats import distinct_rows, require_distinct_rows
from skcluster.distance.storage import fill_full
from skcluster.distance.vector_sources import MinkowskiSource

#: Given a number of threads, returns starting centres.
Start: TypeAlias = Callable[[int], Floats]
Result = TypeVar("Result")

_WORTH_THREADS = 2**15  # cells times clusters
_SAMPLED_ROWS, _SAMPLED_PER_CLUSTER = 2000, 20  # of a Dask collection, for the starts


class CentroidClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NumericClusterer):
    """A clusterer of complete numeric rows that labels each by its nearest centre.

    It keeps ``_centers`` shifted as the rows are, in float64.
    """

    n_clusters: int
    init: str | ArrayLike
    n_init: int
    max_iter: int
    random_state: int | np.random.RandomState | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def transform(self, X: TableLike) -> Floats:
        """Compute each row's Euclidean distance to each centre.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Rows with the columns seen at fit.

        Returns
        -------
        ndarray of shape (n_rows, n_clusters)
            One column for each cluster; float32 if ``X`` is.
        """
        rows, kept = self._read_new(X)
        source = MinkowskiSource(rows, self._centers)
        out = allocate(source.shape, "The result", "Transform fewer rows at a time.", rows.dtype)
        return tables.expand(fill_full(source, out, self.n_jobs), kept, np.nan)

    def score(self, X: TableLike, y: Any = None) -> float:
        """Rate the clustering on ``X`` by the Calinski-Harabasz pseudo-F; higher is better.

        Unlike the inertia, it does not always prefer more clusters. See :ref:`score`.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            The training rows, or held-out ones.
        y : ignored
            Present for pipelines.

        Returns
        -------
        float
            The pseudo-F; 0 for a single cluster, or for one cluster for each row.
        """
        rows, _ = self._read_new(X)
        if not len(rows):
            return 0.0
        sums = pseudo_f.sums_about_means(rows, self._label(rows), self._means, self._grand_mean)
        return pseudo_f.pseudo_f(*sums, self.labels_)

    def _check_counts(self) -> None:
        for name in "n_clusters", "n_init", "max_iter":
            check_integer(name, getattr(self, name), 1)

    def _read_partitions(self, X: TableLike) -> tuple[Partitions, Flags, Floats]:
        """Read a Dask collection on its workers.

        Return the rows that are not blank, which those are, and some to draw the starts from.
        """
        parts, k, seed = Partitions.of(X), self.n_clusters, draw_seed(self.random_state)
        n_sampled = _SAMPLED_ROWS + _SAMPLED_PER_CLUSTER * k
        self._read_training(parts.take(parts.sample_to_learn_from(n_sampled, seed)), n_distinct=1)
        self._row_names = None
        parts = parts.convert(self._for_workers()._read_partition)
        kept = np.ones(len(parts), bool)
        kept[parts.find(_blank_rows)] = False
        parts = parts.keep(kept)
        rows = parts.sample(n_sampled, seed)
        rows = np.union1d(rows, parts.find(_distinct_rows, k))
        sample = parts.take(rows)
        require_distinct_rows(MinkowskiSource(sample, sample), k)
        if isinstance(self.init, str) and self.init == "k-means++":  # it may miss a small far group
            spread_out = starts.kmeans_plusplus(
                sample, k, np.random.SeedSequence(seed), self.n_jobs
            )
            sample = parts.take(
                np.union1d(rows, distributed.farthest_rows(parts, spread_out, k)[0])
            )
        return parts, kept, sample

    def _read_partition(self, part: TableLike) -> Floats:
        return tables.expand(*self._read_new(part), np.nan)

    def _starts(self, rows: Floats) -> list[Start]:
        if not isinstance(self.init, str):
            return [partial(_constant, self._given_centers(rows.shape[1]))]
        check_choice("init, unless an array of centres,", self.init, ("k-means++", "random"))
        seed = draw_seed(self.random_state)
        if self.init == "random":
            drawn = starts.draw_as_r(rows, self.n_clusters, self.n_init, seed)
            return [partial(_constant, rows[chosen].astype(np.float64)) for chosen in drawn]
        seeds = np.random.SeedSequence(seed).spawn(self.n_init)
        return [partial(starts.kmeans_plusplus, rows, self.n_clusters, each) for each in seeds]

    def _given_centers(self, n_features: int) -> Floats:
        table = tables.as_table(self.init)
        if table.shape != (self.n_clusters, n_features):
            raise ValueError(
                f"init must hold n_clusters={self.n_clusters} centres of {n_features} columns; "
                f"got shape {table.shape}."
            )
        schema = self._schema  # an array holds plain numbers, as cluster_centers_ does
        centers = tables.read_values(
            table, schema if table.is_frame else tables.learn_schema(table)
        )
        if np.isnan(centers).any():
            raise ValueError("init must be finite, but it holds NaN.")
        tables.require_no_overflow(table, centers, 4 * centers.size)
        distinct = distinct_rows(MinkowskiSource(centers, centers))
        if len(distinct) < self.n_clusters:
            repeat = np.setdiff1d(np.arange(self.n_clusters), distinct)[0]
            raise ValueError(
                f"init must hold distinct centres, but row {repeat} is a duplicate. "
                "Replace it, or lower n_clusters."
            )
        return centers - self._origin

    def _best_run(
        self,
        rows: Floats | Partitions,
        starts: list[Start],
        run: Callable[[Floats, int], tuple[float, Result]],
    ) -> Result:
        """Run every start, side by side, and keep the result of least loss; the first on ties."""
        in_turn = isinstance(rows, Partitions) or rows.size * self.n_clusters < _WORTH_THREADS
        n_threads = 1 if in_turn else thread_count(self.n_jobs)
        threads_each = -(-n_threads // len(starts))
        best = Least[Result]()

        def attempt(number: int) -> None:
            loss, result = run(starts[number](threads_each), threads_each)
            best.offer(loss, number, result)

        with progress_bar(self.verbose, "Starts", len(starts)) as progress:
            parallel_map(attempt, range(len(starts)), n_threads, progress)
        return best.result

    def _store_centers(
        self, dtype: DTypeLike, centers: Floats, labels: Integers, kept: Flags, means: Floats
    ) -> None:
        self._centers, self._means = centers, means
        self._grand_mean = np.bincount(labels, minlength=len(means)) @ means / len(labels)
        self._n_features_out = len(centers)
        self.cluster_centers_ = (centers + self._origin).astype(dtype)
        self.labels_ = tables.expand(labels.astype(np.intp), kept, tables.NOISE)


def _constant(centers: Floats, n_threads: int) -> Floats:
    return centers


def _blank_rows(rows: Floats) -> Integers:
    return np.flatnonzero(tables.blank_rows(rows))


def _distinct_rows(rows: Floats, enough: int) -> Integers:
    return distinct_rows(MinkowskiSource(rows, rows), enough)
