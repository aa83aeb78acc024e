"""Compiled kernels on disk, each in one file that is named after all that went into it.

numba's own cache watches only a kernel's file, though steps and constants come from others. It
also ignores a folder that it cannot write to. Here no file is ever changed or deleted for another
version's sake, so checkouts and processes can share a folder.
"""

import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import llvmlite
import numba
from numba.core import caching, serialize, types
from numba.core.compiler import CompileResult
from numba.misc.appdirs import AppDirs

from skcluster._runtime import sources

_CHECKSUM_BYTES = sha256().digest_size


class KernelCache(caching.NullCache):
    """Whatever goes wrong with the files, the kernel is compiled again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> CompileResult | None:
        target_context.refresh()
        for path in self._paths(sig, target_context.codegen()):
            with suppress(OSError):
                content = path.read_bytes()
                checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == _checksum(path, payload):
                    return CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # addresses, which hold in this process alone
            return
        payload = serialize.dumps(cres._reduce())
        for path in self._paths(sig, cres.codegen):
            with suppress(OSError):
                _write_whole(path, _checksum(path, payload) + payload)
                return

    def _paths(self, sig: Any, codegen: Any) -> list[Path]:
        """Where this kernel may be. Nowhere, if some of its source is not the package's."""
        code = [self._function, *_named_tuples(sig)]  # their methods are compiled in
        if not all(map(sources.is_own, code)):
            return []
        origins = [(each.__module__, sources.digest(each)) for each in code]
        config: Any = numba.config
        compiler = numba.__version__, llvmlite.__version__, config.BOUNDSCHECK, config.OPT
        key = origins, str(sig), compiler, sys.implementation.cache_tag, codegen.magic_tuple()
        name = f"{self._function.__name__}-{sha256(repr(key).encode()).hexdigest()[:24]}.kernel"
        return [folder / name for folder in _folders()]


def _folders() -> list[Path]:
    """A kernel is read from any of these, and written to the first that allows it."""
    config: Any = numba.config
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, "skcluster")]
    for_user = AppDirs(appname="numba", appauthor=False).user_cache_dir
    return [sources.PACKAGE / "__pycache__", Path(for_user, "skcluster")]


def _named_tuples(members: Any) -> Iterator[type]:
    for member in members:
        if isinstance(member, types.NamedTuple | types.NamedUniTuple):
            yield member.instance_class
        if isinstance(member, types.BaseTuple):
            yield from _named_tuples(member)


def _checksum(path: Path, payload: bytes) -> bytes:
    """Machine code is run only if it is intact, and was stored under this very name."""
    return sha256(path.name.encode() + payload).digest()


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid4().hex}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
