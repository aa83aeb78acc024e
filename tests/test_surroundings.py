"""Fits among forks, threads, other processes, interrupts and limits."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV

import skcluster
from skcluster._runtime.threads import thread_count
from skcluster.selection import NoSplit
from tests.benchmarks.workloads import blobs
from tests.discovery import CLUSTERERS, make

pytestmark = pytest.mark.slow

X = blobs(1200, 4, 3, spread=6)
SMALL_FIT = (
    "import skcluster; print(skcluster.FuzzyCMeans(2, init=[[0], [9]]).fit_predict([[0], [9]]))"
)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and rlimits")


def labels_of(estimator):
    return make(estimator, n_jobs=2).fit(X).labels_


def python(code, **options):
    return subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, **options
    )


@on_linux
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_fits_after_its_parent():
    in_parent = [labels_of(estimator) for estimator in CLUSTERERS]
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert_array_equal(child.map_async(labels_of, CLUSTERERS).get(120), in_parent)


def test_several_threads_fit_at_once():
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(labels_of, 2 * CLUSTERERS))
    assert_array_equal(together, 2 * [labels_of(estimator) for estimator in CLUSTERERS])


def test_the_workers_of_a_search_share_the_cores():
    def threads(model, rows):
        return thread_count(model.n_jobs)

    grid = {"n_clusters": [2, 3]}
    search = GridSearchCV(skcluster.PAM(), grid, scoring=threads, cv=NoSplit(), n_jobs=2).fit(
        X[:50]
    )
    assert 2 * search.best_score_ <= max(os.cpu_count(), 2)


def test_an_install_with_nowhere_to_write(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(
        Path(skcluster.__file__).parent, tmp_path / "skcluster", ignore=ignored
    )
    for module in package.rglob("__init__.py"):  # a file in the folder's place stops even root
        (module.parent / "__pycache__").touch()
    environment = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    assert python(SMALL_FIT, cwd=tmp_path, env=environment).communicate()[0] == "[0 1]\n"
    assert not list(tmp_path.rglob("*.nbi"))


def test_several_processes_fill_a_cold_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for n_processes in 3, 1:
        children = [python(SMALL_FIT, env=environment) for _ in range(n_processes)]
        assert [child.communicate()[0] for child in children] == ["[0 1]\n"] * n_processes


INTERRUPTED = """
import signal, numpy as np, skcluster as sk
from skcluster._runtime import threads
signal.signal(signal.SIGINT, signal.default_int_handler)
model, X = sk.KMeansR(200, n_jobs=2), np.random.default_rng(0).normal(size=(400_000, 20))
model.fit(X[:300])
print(flush=True)
try:
    model.fit(X)
except KeyboardInterrupt:
    threads._pool().shutdown()  # waits for the helpers
    print("stopped")
"""


@on_linux
def test_ctrl_c_stops_the_helper_threads_too():
    child = python(INTERRUPTED)
    try:
        child.stdout.readline()
        time.sleep(1)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=20)[0] == "stopped\n"  # one start takes minutes
    finally:
        child.kill()


CAPPED = """
import resource, numpy as np, psutil, skcluster as sk
X = np.random.default_rng(0).normal(size=(40_000, 3))
long = np.random.default_rng(0).normal(size=(2_000_000, 1))
mixture = sk.ModelBased(30, models="EII", init="kmeans", tol=1).fit(X[:600, :1])
mixture.predict(long[:9])
cap = psutil.Process().memory_info().vms + 2**28
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for job in [
    sk.Agglomerative(linkage="average").fit, sk.Divisive().fit, sk.Fanny().fit,
    sk.CLARA(sample_size=30_000).fit, sk.GowerDistance().fit_transform,
    sk.RandomForestEmbedding().fit, sk.FuzzyCMeans(2000).fit, sk.OrderedPartition(2000).fit,
    sk.LatentClass(2000).fit, sk.ModelBased(2000).fit, sk.Spectral(2000).fit,
    lambda _: sk.HDBSCAN().fit(long), lambda _: mixture.predict_proba(long),
]:
    try:
        job(X)
    except MemoryError as error:
        print(error)
print(len(mixture.predict(long)), len(mixture.score_samples(long)))  # in blocks
"""


@on_linux
def test_a_memory_cap_is_heeded():
    *messages, in_blocks = python(CAPPED).communicate()[0].splitlines()
    assert ["more than this process can get" in message for message in messages] == [True] * 13
    assert in_blocks == "2000000 2000000"
