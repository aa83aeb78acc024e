"""The disk cache, in fresh processes on a copy of the runtime with two small modules."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skcluster import _runtime

STEP = """
from skcluster._runtime.jit import inlined
@inlined
def step(x): return x + {}
"""
KERNEL = """
from skcluster._runtime.jit import kernel
from skcluster.steps import step
@kernel
def {0}(x): return 2 * step(x)
run = {0}
"""
USE = "from skcluster.kernels import run; print(run(1), run(0.5), len(run.stats.cache_misses))"
COMPILED, LOADED = "4 3.0 2", "4 3.0 0"


@pytest.fixture
def package(tmp_path):
    package, ignored = tmp_path / "skcluster", shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(_runtime.__file__).parent, package / "_runtime", ignore=ignored)
    (package / "_runtime" / "__init__.py").write_text("")
    (package / "__init__.py").write_text("")
    (package / "steps.py").write_text(STEP.format(1))
    (package / "kernels.py").write_text(KERNEL.format("double"))
    return package


def use(package, first=""):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "cache")}
    command = [sys.executable, "-B", "-c", first + USE]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).strip()


def cached(package, pattern="*.nb*"):
    return sorted((package.parent / "cache").rglob(pattern))


def test_an_edit_to_another_file_is_seen_and_old_files_go(package):
    assert [use(package), use(package)] == [COMPILED, LOADED]
    before = cached(package)
    (package / "steps.py").write_text(STEP.format(2))
    assert use(package) == "6 5.0 2"
    (package / "kernels.py").write_text(KERNEL.format("renamed"))
    assert use(package) == "6 5.0 2"
    assert len(cached(package)) == len(before) == 3


def zero_some_machine_code(content):
    middle = len(content) // 3
    return content[:middle] + bytes(500) + content[middle + 500 :]


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.nbi", lambda content: b""),
        ("*.nbi", lambda content: content[:30] + content[:29:-1]),
        ("*.nbc", lambda content: content[: len(content) // 2]),
        ("*.nbc", zero_some_machine_code),
    ],
    ids=["empty index", "garbled index", "truncated code", "garbled code"],
)
def test_a_damaged_cache_is_repaired(package, pattern, damage):
    use(package)
    for path in cached(package, pattern):
        path.write_bytes(damage(path.read_bytes()))
    assert [use(package), use(package)] == [COMPILED, LOADED]


def test_code_for_another_signature_is_not_run(package):
    use(package)
    first, second = cached(package, "*.nbc")
    shutil.copy(first, second)
    assert [use(package), use(package)] == ["4 3.0 1", LOADED]


@pytest.mark.skipif(sys.platform == "win32", reason="needs rlimits")
@pytest.mark.parametrize("n_bytes", [0, 4096], ids=["no file fits", "only the index fits"])
def test_a_full_disk_means_compiling_again(package, n_bytes):
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({n_bytes}, {n_bytes}));"
    assert use(package, limit) == COMPILED
    assert not cached(package, "*.nbc*")
    assert [use(package), use(package)] == [COMPILED, LOADED]
