"""How many cores the surroundings allow: the machine, threadpoolctl, joblib and Dask."""

import multiprocessing
import os
import threading
from functools import cache
from typing import NamedTuple

import joblib
import sklearn  # noqa: F401 (loads the BLAS and OpenMP libraries that are looked for below)
from threadpoolctl import ThreadpoolController

# threadpoolctl keeps no record of a limit: it only sets these libraries' own counts. BLAS often
# starts with a low count that says nothing about other code, so there only a change is a limit.
_LIBRARIES = [
    (library, library.num_threads if library.user_api == "blas" else None)
    for library in ThreadpoolController().select(user_api=["blas", "openmp"]).lib_controllers
]


class Allowance(NamedTuple):
    every: int  # the threads for n_jobs=-1
    default: int  # for n_jobs=None


@cache
def _usable_cores() -> int:
    return joblib.cpu_count()


if hasattr(os, "register_at_fork"):  # a child may be pinned to other cores
    os.register_at_fork(after_in_child=_usable_cores.cache_clear)


def allowance() -> Allowance:
    """What this thread may use now. Most limits are set for one thread, and for a while."""
    cores = _usable_cores()
    backend, configured = joblib.parallel.get_active_backend(prefer=None, require=None)
    if _is_worker_without_share(backend.nesting_level or 0):
        return Allowance(1, 1)
    limits = [cores]
    if configured:
        limits.append(configured if configured > 0 else cores + 1 + configured)
    if (variable := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        limits.append(int(variable) or cores)
    for library, at_import in _LIBRARIES:
        if (count := library.num_threads) and count != at_import:
            limits.append(count)
    every = max(1, int(min(limits)))
    return Allowance(every, every if configured else 1)


def _is_worker_without_share(nesting_level: int) -> bool:
    """Only loky tells its workers their share, by OMP_NUM_THREADS. Others may fill every core."""
    if nesting_level == 1:
        is_loky = multiprocessing.current_process().name.startswith("LokyProcess")
        return not (is_loky and threading.current_thread() is threading.main_thread())
    return nesting_level > 1 or "Dask-Default-Threads" in threading.current_thread().name
