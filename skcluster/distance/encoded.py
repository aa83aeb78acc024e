"""Rows as a fitted distance compares them, from which completed ones can be made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster.distance import completion
from skcluster.distance.source import Source


@dataclass(frozen=True, eq=False)
class Encoded:
    """Some rows and the training rows, with the methods of the distance that encoded them."""

    rows: Rows
    training_rows: Rows
    compare: Callable[[Rows, Rows], Source]
    as_numbers: completion.AsNumbers
    weights: Floats | None = None  # of the training rows

    def source(self) -> Source:
        return self.compare(self.rows, self.training_rows)

    @cached_property
    def donors(self) -> Rows:
        return completion.choose_donors(self.training_rows, self.weights, self.as_numbers)

    def with_donors_among(self, rows: Integers) -> Self:
        """Let only some of the training rows give values."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, training_rows=self.training_rows[rows], weights=weights)

    def lack_values(self, rows: Rows) -> bool:
        """Whether any of these rows is incomplete, and not blank."""
        if sparse.issparse(rows):
            return False
        is_missing = np.isnan(self.as_numbers(rows)[0])
        return bool((is_missing.any(axis=1) & ~is_missing.all(axis=1)).any())

    def complete(self, rows: Rows, n_jobs: int | None, donors: Rows = None) -> Rows:
        """Complete some rows; by default from the training rows."""
        if not self.lack_values(rows):
            return rows
        donors = self.donors if donors is None else donors
        return completion.complete(rows, donors, self.as_numbers, n_jobs)

    def complete_within(self, labels: Integers, n_jobs: int | None) -> Rows:
        """The training rows, each completed from its own cluster as far as that has the values."""
        rows = self.training_rows.copy()
        is_incomplete = np.isnan(self.as_numbers(rows)[0]).any(axis=1)
        for label in np.unique(labels[is_incomplete]):
            own = np.flatnonzero(labels == label)
            rows[own] = self.with_donors_among(own).complete(rows[own], n_jobs)
        return self.complete(rows, n_jobs)
