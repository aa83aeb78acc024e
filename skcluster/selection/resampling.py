"""The one routine that repeats a random experiment, and what the experiments share."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from joblib.parallel import get_active_backend
from sklearn.base import BaseEstimator
from sklearn.utils.parallel import Parallel, delayed

from skcluster._runtime.checks import check_integer
from skcluster._runtime.progress import progress_bar
from skcluster._runtime.threads import awaited, thread_count
from skcluster._table import UNSEEN_WARNING
from skcluster.selection.sweep import seeded

Result = TypeVar("Result")
Experiment = Callable[[BaseEstimator, np.random.Generator], Result]


def repeat(
    experiment: Experiment[Result],
    estimator: BaseEstimator,
    n_repeats: int,
    seed: int,
    n_jobs: int | None,
    verbose: int,
) -> list[Result]:
    """Run ``experiment`` with a fresh clone and a random stream of its own each time.

    It runs on threads, unless ``joblib.parallel_config`` names another backend.
    """
    streams = np.random.SeedSequence(seed).spawn(check_integer("n_resamples", n_repeats, 2))
    backend, _ = get_active_backend(prefer="threads")
    return_as = "generator" if backend.supports_return_generator else "list"
    results = []
    with (
        progress_bar(verbose, "Resamples", len(streams)) as progress,
        awaited(_run) as run,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", f".* {UNSEEN_WARNING}")  # the whole table has them
        tasks = (delayed(run)(experiment, estimator, stream) for stream in streams)
        for result in Parallel(thread_count(n_jobs), prefer="threads", return_as=return_as)(tasks):
            results.append(result)
            progress.update(1)
    return results


def by_count(columns: Mapping[str, Any], best: int) -> pd.DataFrame:
    """A table with a row for each number of clusters, and the choice both marked and noted."""
    frame = pd.DataFrame(columns).rename_axis("n_clusters")
    frame["best"] = frame.index == best
    frame.attrs["n_clusters_"] = int(best)
    frame.attrs["best_n_clusters"] = int(best)  # its name in version 0.2
    return frame


def _run(
    experiment: Experiment[Result], estimator: BaseEstimator, stream: np.random.SeedSequence
) -> Result:
    random = np.random.default_rng(stream)
    clone = seeded(estimator, int(random.integers(2**31)))
    threads = [key for key in clone.get_params() if key.endswith("n_jobs")]
    clone.set_params(**dict.fromkeys(threads, 1))  # the repeats have them
    try:
        return experiment(clone, random)
    except ValueError as error:
        error.add_note("This happened on a random resample or reference table, not on X itself.")
        raise
