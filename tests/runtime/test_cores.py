"""What n_jobs comes to among the limits of other libraries, on a pretended eight cores."""

import os
import subprocess
import sys
import threading

import joblib
import pytest
from distributed import Client
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from skcluster._runtime import cores
from skcluster._runtime.threads import parallel_map, thread_count


@pytest.fixture(autouse=True)
def eight_cores(monkeypatch):
    monkeypatch.setattr(cores, "_usable_cores", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with threadpool_limits(8):
        monkeypatch.setattr(
            cores, "_LIBRARIES", [(library, start and 8) for library, start in cores._LIBRARIES]
        )
        yield


def counts():
    return [thread_count(n_jobs) for n_jobs in (-1, -2, None, 5)]


def test_without_limits():
    assert counts() == [8, 7, 1, 5]
    assert thread_count(-20) == 1


@pytest.mark.parametrize(("value", "every"), [("2", 2), ("99", 8), ("0", 8), ("", 8)])
def test_omp_num_threads(value, every, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert counts() == [every, every - 1, 1, 5]


@pytest.mark.parametrize("user_api", [None, "blas", "openmp"])
def test_threadpool_limits(user_api):
    with threadpool_limits(3, user_api):
        assert counts() == [3, 2, 1, 5]
    assert counts() == [8, 7, 1, 5]


@pytest.mark.parametrize("options", [{}, {"backend": "multiprocessing"}, {"prefer": "threads"}])
@pytest.mark.parametrize(("n_jobs", "every"), [(3, 3), (-1, 8), (-3, 6), (99, 8)])
def test_parallel_config(n_jobs, every, options):
    with parallel_config(n_jobs=n_jobs, **options):
        assert counts() == [every, every - 1, every, 5]


@pytest.mark.parametrize(
    "limit",
    [lambda: threadpool_limits(1, "openmp"), lambda: parallel_config(n_jobs=1)],
    ids=["openmp", "joblib"],
)
def test_a_limit_binds_the_helper_threads_while_it_lasts(limit):
    barrier = threading.Barrier(2, timeout=20)

    def every(_):
        barrier.wait()
        return thread_count(-1)

    unlimited = sorted(parallel_map(every, range(2), 2))
    with limit():
        assert parallel_map(every, range(2), 2) == [1, 1]
    assert sorted(parallel_map(every, range(2), 2)) == unlimited


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_a_worker_that_is_not_told_its_share_takes_one_thread(backend):
    assert Parallel(2, backend)(delayed(thread_count)(-1) for _ in range(2)) == [1, 1]
    assert Parallel(1, backend)([delayed(thread_count)(-1)]) == [8]


def test_a_dask_worker_takes_one_thread():
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, **options), parallel_config("dask"):
        assert Parallel(2)(delayed(thread_count)(n_jobs) for n_jobs in (-1, None)) == [1, 1]


@pytest.mark.slow
def test_a_loky_worker_takes_its_share():
    def alone_and_in_threads():
        inner = Parallel(2, "threading")(delayed(thread_count)(-1) for _ in range(2))
        return thread_count(-1), inner

    for share in 1, 2:
        with parallel_config("loky", inner_max_num_threads=share):
            seen = Parallel(2)([delayed(alone_and_in_threads)()])
        assert seen == [(min(share, joblib.cpu_count()), [1, 1])]


@pytest.mark.slow
def test_a_blas_variable_in_the_environment_is_no_limit():
    code = "from skcluster._runtime.threads import thread_count; print(thread_count(-1))"
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment)
    assert int(printed) == joblib.cpu_count()
