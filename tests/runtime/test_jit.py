import os
import subprocess
import sys

import numba
import pytest

from skcluster._runtime.jit import announcing_compilation, kernel

COUNT = """
import gc, numba, skcluster
def compiled():
    kernels = [o for o in gc.get_objects() if isinstance(o, numba.core.registry.CPUDispatcher)]
    own = [k for k in kernels if k.py_func.__module__.startswith("skcluster")]
    return sum(sum(k.stats.cache_misses.values()) for k in own)
at_import = compiled()
skcluster.PairwiseDistance().fit_transform([[0], [1]])
print(at_import, compiled())
"""


@pytest.mark.slow
def test_kernels_compile_at_first_use_and_then_come_from_disk(tmp_path):
    def compilations():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        printed = subprocess.check_output([sys.executable, "-c", COUNT], env=environment)
        return [int(count) for count in printed.split()]

    at_import, after_use = compilations()
    assert at_import == 0 < after_use
    assert compilations() == [0, 0]


def test_a_kernel_with_nowhere_to_cache_still_runs():
    assert kernel(eval("lambda x: x + 1"))(1) == 2


@pytest.mark.slow
def test_numba_disable_jit_allows_the_import_and_names_itself_in_a_fit():
    code = "import skcluster; print('imported'); skcluster.PAM(1).fit([[0], [1]])"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert run.stdout == "imported\n" and "Unset NUMBA_DISABLE_JIT" in run.stderr


def test_compilation_is_announced_once(capsys):
    for _ in range(2):
        with announcing_compilation("Please wait."):
            numba.njit(lambda: 1)()
    assert capsys.readouterr().err == "Please wait.\n"
