"""numba's disk cache, made safe against upgrades, damage and full disks.

A kernel contains steps and constants from other files, but numba watches only the kernel's own.
Here each file is named after a digest of the whole package's source.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize


def _digest_of_package() -> str:
    package, digest = Path(__file__).parents[1], sha256(numba.__version__.encode())
    for path in sorted(filter(Path.is_file, package.rglob("*.py"))):
        digest.update(path.relative_to(package).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:16]


_SOURCE = _digest_of_package()  # at import: the files may be replaced under a running process


class KernelCache(caching.FunctionCache):
    """Whatever goes wrong with the files, the kernel is compiled again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        module = function.__module__.rpartition(".")[2]
        name = f"{module}.{function.__name__}-{_SOURCE}.{sys.implementation.cache_tag}"
        self._cache_file = _CheckedFiles(
            self.cache_path, name, self._impl.locator.get_source_stamp()
        )

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling garbage can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            for path in Path(self.cache_path).glob("*.nb[ic]"):
                if _SOURCE not in path.name:
                    with suppress(OSError):
                        path.unlink()
            super().save_overload(sig, data)


class _CheckedFiles(caching.IndexDataCacheFile):
    """Machine code is run only if it is intact and was stored for this very signature.

    numba checks neither, and processes that save at once can give two signatures one file.
    """

    def save(self, key: Any, data: Any) -> None:
        payload = serialize.dumps((key, self._source_stamp, data))
        super().save(key, (sha256(payload).digest(), payload))

    def load(self, key: Any) -> Any:
        digest, payload = super().load(key) or (None, b"")
        if digest != sha256(payload).digest():
            return None
        *stored_for, data = pickle.loads(payload)
        return data if stored_for == [key, self._source_stamp] else None
