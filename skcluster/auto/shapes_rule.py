"""Rank partitions of points in two or three dimensions, by a weighted sum of nine measures."""

import numpy as np
import pandas as pd

from skcluster._table import NOISE
from skcluster.auto.candidates import Candidate
from skcluster.auto.measures import Points, agreement
from skcluster.auto.sample import Sample

#: Fitted to generated shapes alone, by ``python -m tests.quality.weights``.
WEIGHTS = {
    "separation": 34.1,
    "modularity": 5.3,
    "peaks": 6.4,
    "evenness": 6.1,
    "gaussian_fit": 2.3,
    "agreement": 2.6,
    "eigengap": 0.3,
    "noise": -4.7,
    "silhouette": -5.4,
}

_FIT_SCALE = 20  # a Gaussian fit that is 1 / 20 worse for each row than the best keeps 1 / e
_NEARLY_ZERO = 1e-4  # as an eigenvalue


def measure(points: Points, candidates: list[Candidate]) -> pd.DataFrame:
    """A row for each candidate, and a column for each of the ``WEIGHTS``."""
    spectra = [each.model.eigenvalues_ for each in candidates if each.method == "spectral"]
    log_eigenvalues = np.log(max(spectra, key=len) + _NEARLY_ZERO)
    eigengaps = dict(enumerate(np.diff(log_eigenvalues), 1))
    counts = np.array([each.n_clusters for each in candidates])

    def of(candidate: Candidate, k: int) -> dict[str, float]:
        labels = points.without_noise(candidate.labels)
        shares, separation = np.bincount(labels) / len(labels), 1 - points.crossing(labels)
        rivals = (candidates[i] for i in np.flatnonzero(counts == k))
        others = [each.labels for each in rivals if each.method != candidate.method]
        return {
            "separation": separation,
            "modularity": separation * (1 - shares @ shares),
            "peaks": points.peaks(labels),
            "evenness": -(shares @ np.log(shares)) / np.log(k),
            "gaussian_fit": points.gaussian_fit(labels),
            "agreement": max([0, *(agreement(candidate.labels, other) for other in others)]),
            "eigengap": eigengaps.get(k, 0.0),
            "noise": np.mean(candidate.labels == NOISE),
            "silhouette": points.silhouette(labels),
        }

    table = pd.DataFrame(map(of, candidates, counts))
    fits = table["gaussian_fit"]
    return table.assign(gaussian_fit=np.exp(_FIT_SCALE * (fits - fits.max())))


def rank(
    table: pd.DataFrame, wanted: int | None, candidates: list[Candidate], sample: Sample
) -> tuple[int, pd.DataFrame]:
    """Return the winner, and the measures with each candidate's ``score`` and ``verdict``."""
    terms = table[list(WEIGHTS)] * pd.Series(WEIGHTS)
    scores = terms.sum(axis=1)
    best = int(scores[table["n_clusters"] == (wanted or table["n_clusters"])].idxmax())
    weakest = (terms - terms.loc[best]).idxmin(axis=1)
    return best, table.assign(score=scores, verdict="loses most on " + weakest)
