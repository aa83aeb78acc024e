"""What the fuzzy methods share: an m that keeps the clusters apart, and their summary."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from skcluster._runtime.arrays import Floats
from skcluster._runtime.checks import check_number, warn

Result = TypeVar("Result")

_LADDER = [1 + 0.5**step for step in range(11)]  # 2, 1.5, 1.25, ...

# Two clusters count as one if their columns of memberships have at least this cosine. Unlike the
# gap between centres, that means the same in any units and any number of dimensions.
_SAME = 0.98


def check_fuzzifier(m: float | str) -> None:
    if m != "auto":
        check_number("m, unless 'auto',", m, 1, inclusive=False)


def fit_apart(
    m: float | str, fit: Callable[[float], tuple[Result, Floats]]
) -> tuple[float, Result, Floats]:
    """Fit at ``m`` or, if that is "auto", at ever lower values until no clusters coincide.

    ``fit`` returns a result and its memberships. They are passed on, after the m that was used.
    """
    for candidate in _LADDER if m == "auto" else [float(m)]:
        result, memberships = fit(candidate)
        if not has_collapsed(memberships):
            break
    else:
        remedy = "Ask for fewer clusters." if m == "auto" else "Lower m, or set it to 'auto'."
        warn(f"At m={candidate:g}, some clusters have collapsed onto one another. {remedy}")
    return candidate, result, memberships


def has_collapsed(memberships: Floats) -> bool:
    """Whether the rows can hardly tell some two clusters apart."""
    products = memberships.T @ memberships
    norms = np.sqrt(np.diag(products))
    return bool((np.triu(products, 1) > _SAME * np.outer(norms, norms)).any())


def describe_memberships(memberships: Floats) -> dict[str, Floats]:
    """Each cluster's sum of memberships, and their mean over the rows labelled with it."""
    labels, n_clusters = memberships.argmax(axis=1), memberships.shape[1]
    sizes = np.bincount(labels, minlength=n_clusters)
    own = np.bincount(labels, memberships.max(axis=1), n_clusters)
    return {
        "fuzzy_size": memberships.sum(axis=0),
        "mean_membership": own / np.where(sizes > 0, sizes, np.nan),
    }
