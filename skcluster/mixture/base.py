"""What the mixtures share: each row's probabilities and density, and the score."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skcluster._core.clusterer import Clusterer, weights_to_score
from skcluster._core.offers import Offers
from skcluster._core.partitions import lazy_on_dask
from skcluster._core.weights import weights_of_kept
from skcluster._runtime.arrays import Flags, Floats, Integers, TableLike
from skcluster._runtime.memory import allocate, require_memory
from skcluster._runtime.threads import chunks
from skcluster._table import expand, require_some_row

_CELLS_PER_BLOCK = 2**22


class MixtureClusterer(Clusterer):
    """A clusterer that gives each row to its likeliest component."""

    n_clusters_: int
    weights_: Floats

    offers = Offers(probabilities=True, bic=True, chosen={"n_clusters": "n_clusters_"})

    @lazy_on_dask
    def predict_proba(self, X: TableLike) -> Floats:
        """Compute the probability that each row came from each component.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Rows with the columns seen at fit.

        Returns
        -------
        ndarray of shape (n_rows, n_clusters)
            Probabilities that sum to 1 in each row.
        """
        rows, kept, _ = self._read_new(X)
        purpose = f"Storing {self.n_clusters_} probabilities for each of {len(rows):,} rows"
        shares = allocate((len(rows), self.n_clusters_), purpose, "Pass fewer rows at a time.")
        for part in self._blocks(rows):
            shares[part] = self._posteriors(rows[part])[0]
        return expand(shares, kept, np.nan)

    @lazy_on_dask
    def score_samples(self, X: TableLike) -> Floats:
        """Compute the logarithm of the mixture's density at each row. A low value marks an outlier.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Rows with the columns seen at fit.

        Returns
        -------
        ndarray of shape (n_rows,)
            The log-likelihoods; NaN for a row with no values.
        """
        rows, kept, _ = self._read_new(X)
        return expand(self._log_densities(rows), kept, np.nan)

    def score(self, X: TableLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Compute the mean log-likelihood of the rows; higher is better.

        On the training rows, more components always score higher. To choose their number, use
        ``bic_``, or score rows that were held out.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Rows with the columns seen at fit.
        y : ignored
            Not used. Pipelines pass it.
        sample_weight : array of shape (n_rows,), optional
            How much each of these rows counts in the mean. For the training rows, it defaults to
            the weights of the fit.

        Returns
        -------
        float
            The mean logarithm of the density.
        """
        self._require_labels("score")
        sample_weight = weights_to_score(self, X, sample_weight)
        rows, kept, index = self._read_new(X)
        require_some_row(kept)
        weights = weights_of_kept("sample_weight", sample_weight, kept, index)
        return float(np.average(self._log_densities(rows), weights=weights))

    @abstractmethod
    def _read_new(self, X: TableLike) -> tuple[Any, Flags, pd.Index | None]:
        """The rows that are not blank, which those are, and the names of all."""

    @abstractmethod
    def _posteriors(self, rows: Any) -> tuple[Floats, Floats]:
        """Each row's probability of each component, and the logarithm of its density."""

    def _blocks(self, rows: Floats) -> list[slice]:
        return chunks(len(rows), _CELLS_PER_BLOCK // (self.n_clusters_ + rows.shape[1]) + 1)

    def _likeliest(self, rows: Floats) -> Integers:
        labels = np.empty(len(rows), np.intp)
        for part in self._blocks(rows):
            labels[part] = self._posteriors(rows[part])[0].argmax(axis=1)
        return labels

    def _log_densities(self, rows: Floats) -> Floats:
        log_densities = np.empty(len(rows))
        for part in self._blocks(rows):
            log_densities[part] = self._posteriors(rows[part])[1]
        return log_densities

    @staticmethod
    def _require_room(n_rows: int, n_clusters: int) -> None:
        """A fit ends by holding every row's probabilities."""
        purpose = f"Fitting {n_clusters} clusters to {n_rows:,} rows"
        remedy = "Ask for fewer clusters, or fit on a sample of the rows."
        require_memory(8 * n_rows * min(n_clusters, n_rows), purpose, remedy)

    @property
    def _n_memberships(self) -> int:
        return self.n_clusters_

    def _store_uncertainties(self, shares: Floats, counts: Floats) -> Integers:
        """Return the labels."""
        labels = shares.argmax(axis=1)
        sizes = np.bincount(labels, counts, self.n_clusters_)
        doubts = np.bincount(labels, counts * (1 - shares.max(axis=1)), self.n_clusters_)
        self._uncertainties = doubts / np.where(sizes > 0, sizes, np.nan)
        return labels

    def _cluster_figures(self) -> dict[str, Any]:
        return {"weight": self.weights_, "uncertainty": self._uncertainties}
