"""The distances of R's ``dist``, correlation distances and binary coefficients."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from skcluster._runtime.arrays import Floats, Rows
from skcluster._runtime.checks import check_choice, check_number
from skcluster._table import (
    Table,
    learn_numeric_schema,
    read_values,
    require_dense,
    require_no_overflow,
    warn_of_row_counters,
)
from skcluster.distance import vector_sources as sources
from skcluster.distance.base import Distance
from skcluster.distance.source import Source


class _Metric(NamedTuple):
    source: Callable[[Rows, Rows], Source]
    takes_sparse: bool = False
    power: float | None = None  # to which differences are raised, if their sum can overflow


def _minkowski(power: float, rooted: bool = True) -> _Metric:
    source = partial(sources.MinkowskiSource, power=power, rooted=rooted)
    return _Metric(source, takes_sparse=True, power=1 if power == np.inf else power)


def _binary(denominator: Callable) -> _Metric:
    return _Metric(partial(sources.BinarySource, denominator=denominator), takes_sparse=True)


METRICS = {
    "euclidean": _minkowski(2),
    "sqeuclidean": _minkowski(2, rooted=False),
    "manhattan": _minkowski(1),
    "maximum": _minkowski(np.inf),
    "minkowski": _minkowski(2),  # the power is the parameter p
    "canberra": _Metric(sources.CanberraSource, power=1),
    "braycurtis": _Metric(sources.BrayCurtisSource, power=1),
    "cosine": _Metric(sources.CosineSource, takes_sparse=True),
    "pearson": _Metric(sources.PearsonSource),
    "spearman": _Metric(sources.SpearmanSource),
    "kendall": _Metric(sources.KendallSource),
    "matching": _binary(lambda both, mismatches, usable: usable),
    "jaccard": _binary(lambda both, mismatches, usable: both + mismatches),
    "rogerstanimoto": _binary(lambda both, mismatches, usable: (usable + mismatches) / 2),
    "dice": _binary(lambda both, mismatches, usable: 2 * both + mismatches),
}
METRICS |= {
    "binary": METRICS["jaccard"],
    "chebyshev": METRICS["maximum"],
    "cityblock": METRICS["manhattan"],
    "correlation": METRICS["pearson"],
}


class PairwiseDistance(Distance):
    """Dissimilarities between rows of numbers, as R's ``dist`` and ``get_dist`` give them.

    Booleans count as 0 and 1, dates and durations in days. See :ref:`distances` for each
    formula and its rule for gaps.

    Parameters
    ----------
    metric : str, default="euclidean"
        - Differences: ``"euclidean"``, ``"sqeuclidean"``, ``"manhattan"`` (``"cityblock"``),
          ``"maximum"`` (``"chebyshev"``), ``"minkowski"``. These take sparse input.
        - Relative differences: ``"canberra"``, ``"braycurtis"``.
        - One minus a similarity: ``"cosine"`` (takes sparse input), ``"pearson"``
          (``"correlation"``), ``"spearman"``, ``"kendall"``.
        - One minus a binary coefficient, where non-zero is "on": ``"jaccard"`` (``"binary"``),
          ``"matching"``, ``"rogerstanimoto"``, ``"dice"``. These take sparse input.
    p : float, default=2
        The power of ``"minkowski"``.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core. It never changes the result.
    verbose : int, default=0
        Show a progress bar if true.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of str
        Their names, if they are all strings.

    See Also
    --------
    GowerDistance : For tables with text or categories.

    Examples
    --------
    >>> from skcluster import PairwiseDistance
    >>> distance = PairwiseDistance("manhattan").fit([[0, 0], [3, 4]])
    >>> distance.transform([[1, 1], [1, None]])  # a gap scales the other columns up
    array([[2., 5.],
           [2., 4.]])
    """

    def __init__(
        self, metric: str = "euclidean", *, p: float = 2, n_jobs: int | None = -1, verbose: int = 0
    ) -> None:
        self.metric = metric
        self.p = p
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = str(self.metric) in METRICS and METRICS[self.metric].takes_sparse
        return tags

    @property
    def _metric(self) -> _Metric:
        return _minkowski(self.p) if self.metric == "minkowski" else METRICS[self.metric]

    def _learn(self, table: Table) -> Rows:
        check_choice("metric", self.metric, METRICS)
        if self.p != np.inf:
            check_number("p", self.p, 0, inclusive=False)
        self._schema = learn_numeric_schema(
            table, f"metric={self.metric!r}", "Use Gower's distance (metric='gower'), or drop them."
        )
        rows = self._encode(table)
        warn_of_row_counters(table, rows)
        return rows

    def _encode(self, table: Table) -> Rows:
        if not self._metric.takes_sparse:
            require_dense(table, f"metric={self.metric!r}")
        rows = read_values(table, self._schema)
        if self._metric.power is not None:
            require_no_overflow(table, rows, table.shape[1], self._metric.power)
        return rows

    def _compare(self, rows: Rows) -> Source:
        sides = rows, self._rows
        if sparse.issparse(rows) != sparse.issparse(self._rows):
            sides = _as_sparse(rows), _as_sparse(self._rows)
        return self._metric.source(*sides)

    def _points(self, source: Any) -> Floats | str:
        if isinstance(source, sources.CosineSource):
            return f"the {self.metric} distance gives none"
        if source.is_sparse:
            return "the rows are sparse"
        return "the rows have gaps" if source.has_missing else source.left


def _as_sparse(rows: Rows) -> Rows:
    matrix = sparse.csr_array(rows)
    if np.isnan(matrix.data).any():
        raise ValueError(
            "Rows with gaps (NaN) cannot be compared with sparse rows. "
            "Fill the gaps, or use dense tables both at fit and afterwards."
        )
    return matrix
