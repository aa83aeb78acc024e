"""The disk cache, in fresh processes on a copy of the runtime with two small modules."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skcluster import _runtime

pytestmark = pytest.mark.slow

STEP = """
from skcluster._runtime.jit import inlined
@inlined
def step(x): return x + {}
"""
KERNEL = """
from skcluster._runtime.jit import kernel
from skcluster.steps import step
from skcluster.unused import helper
@kernel
def run(x): return 2 * step(x)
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
    (package / "unused.py").write_text("def helper(): ...")
    (package / "kernels.py").write_text(KERNEL)
    return package


def use(package, first="", program=USE, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "cache")} | variables
    command = [sys.executable, "-B", "-c", first + program]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).strip()


def cached(package):
    return sorted(filter(Path.is_file, (package.parent / "cache").rglob("*")))


def test_only_an_edit_to_what_a_kernel_reaches_compiles_it_again(package):
    assert use(package) == COMPILED
    (package / "unused.py").write_text("def helper(): return 1")
    os.utime(package / "kernels.py", (0, 0))
    assert use(package) == LOADED
    (package / "steps.py").write_text(STEP.format(2))
    assert use(package) == "6 5.0 2"
    (package / "steps.py").write_text(STEP.format(1))
    assert use(package) == LOADED


def test_another_checkout_shares_the_folder(package, tmp_path_factory):
    use(package)
    other = shutil.copytree(package, tmp_path_factory.mktemp("other") / "skcluster")
    assert use(other, NUMBA_CACHE_DIR=str(package.parent / "cache")) == LOADED


RULE = """
from typing import NamedTuple
class Rule(NamedTuple):
    size: int
    def apply(self): return self.size + {}
"""
RULED = """
from skcluster._runtime.jit import dispatched, kernel
@dispatched
def apply(rule): ...
@kernel
def run(rules): return apply(rules[0])
"""


def test_an_edit_to_the_method_of_an_argument_is_seen(package):
    (package / "ruled.py").write_text(RULED)
    program = "from skcluster import rule, ruled; print(ruled.run((rule.Rule(1),)))"
    for added in 1, 2:
        (package / "rule.py").write_text(RULE.format(added))
        assert use(package, program=program) == str(1 + added)


SIZES = """
from typing import NamedTuple
import numpy as np
from skcluster._runtime.jit import inlined
from skcluster.size import SIZE
class Pair(NamedTuple): size: int
SIZES, PAIR = np.array([SIZE]), Pair(SIZE)
@inlined
def with_default(size=SIZE): return size
@inlined
def inner():
    def closure(): return SIZE
    return closure()
"""
SIZED = """
from skcluster import sizes
from skcluster._runtime.jit import kernel
from skcluster.sizes import PAIR, SIZE, SIZES, with_default
@kernel
def run(): return {}
"""


@pytest.mark.parametrize(
    "expression", ["SIZE", "sizes.SIZE", "SIZES[0]", "with_default()", "sizes.inner()", "PAIR.size"]
)
def test_an_edit_to_an_imported_constant_is_seen(package, expression):
    (package / "sizes.py").write_text(SIZES)
    (package / "sized.py").write_text(SIZED.format(expression))
    for size in 1, 2:
        (package / "size.py").write_text(f"SIZE = {size}")
        assert use(package, program="from skcluster.sized import run; print(run())") == str(size)


def test_checked_indices_are_compiled_apart(package):
    assert [use(package), use(package, NUMBA_BOUNDSCHECK="1")] == [COMPILED, COMPILED]


def zero_some_machine_code(content):
    middle = len(content) // 3
    return content[:middle] + bytes(500) + content[middle + 500 :]


@pytest.mark.parametrize(
    "damage",
    [lambda content: b"", lambda content: content[: len(content) // 2], zero_some_machine_code],
    ids=["empty", "truncated", "garbled"],
)
def test_a_damaged_cache_is_repaired(package, damage):
    use(package)
    for path in cached(package):
        path.write_bytes(damage(path.read_bytes()))
    assert [use(package), use(package)] == [COMPILED, LOADED]


def test_code_for_another_signature_is_not_run(package):
    use(package)
    shutil.copy(*cached(package))
    assert [use(package), use(package)] == ["4 3.0 1", LOADED]


@pytest.mark.skipif(sys.platform == "win32", reason="needs rlimits")
def test_a_full_disk_means_compiling_again(package):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096));"
    assert use(package, limit) == COMPILED
    assert not cached(package)
    assert [use(package), use(package)] == [COMPILED, LOADED]


# Permissions would not bind the superuser.
READ_ONLY = """
import os, sys
def refuse(event, arguments):
    if event == "os.mkdir" or event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        raise PermissionError
sys.addaudithook(refuse)
"""


@pytest.mark.parametrize("variables", [{}, {"NUMBA_CACHE_DIR": ""}], ids=["chosen", "default"])
def test_a_cache_that_cannot_be_written_to_is_still_read(package, variables):
    assert use(package, READ_ONLY, **variables) == COMPILED
    assert use(package, **variables) == COMPILED
    assert use(package, READ_ONLY, **variables) == LOADED
