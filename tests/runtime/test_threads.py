import multiprocessing
import threading
from concurrent.futures import CancelledError

import pytest

from skcluster._runtime.threads import chunks, parallel_map, thread_count


def meet_in_two_threads():
    barrier = threading.Barrier(2, timeout=20)
    return sorted(parallel_map(lambda _: barrier.wait(), range(2), 2))


def test_results_keep_their_order():
    assert parallel_map(lambda x: x * x, range(500), 4) == [x * x for x in range(500)]


def test_nested_calls_finish():
    assert parallel_map(lambda n: sum(parallel_map(int, range(n), 3)), [3, 4, 5], 3) == [3, 6, 10]


def test_an_error_in_any_thread_reaches_the_caller():
    barrier, caller = threading.Barrier(2, timeout=20), threading.get_ident()

    def fail_in_helper(_):
        barrier.wait()
        if threading.get_ident() != caller:
            raise KeyError("helper")

    with pytest.raises(KeyError, match="helper"):
        parallel_map(fail_in_helper, range(2), 2)


def test_a_helper_gives_up_when_its_caller_has_left():
    barrier, caller = threading.Barrier(2, timeout=20), threading.get_ident()
    has_left, gave_up = threading.Event(), threading.Event()

    def work(_):
        barrier.wait()
        if threading.get_ident() == caller:
            raise KeyboardInterrupt
        has_left.wait(20)
        with pytest.raises(CancelledError):
            parallel_map(int, [1], 1)
        gave_up.set()

    with pytest.raises(KeyboardInterrupt):
        parallel_map(work, range(2), 2)
    has_left.set()
    assert gave_up.wait(20)
    assert parallel_map(int, range(9), 2) == list(range(9))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_pool_survives_a_fork():
    assert meet_in_two_threads() == [0, 1]
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert child.apply(meet_in_two_threads) == [0, 1]


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_bad_n_jobs(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        thread_count(n_jobs)
    with pytest.raises(ValueError, match="n_jobs"):
        parallel_map(int, [1], n_jobs)


def test_chunks_cover_the_range():
    assert chunks(10, 4, start=1) == [slice(1, 5), slice(5, 9), slice(9, 10)]
