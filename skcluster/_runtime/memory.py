"""Refuse at once what cannot fit, instead of swapping or being killed half-way."""

import math
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import DTypeLike, NDArray

_TOO_SMALL_TO_ASK = 2**24  # bytes; asking the system takes longer than a small fit
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int:
    """The memory that this process can still take."""
    available = psutil.virtual_memory().available
    for path in _CONTAINER_LIMITS:  # psutil reports the host's memory inside a container
        with suppress(OSError, ValueError):
            limit = int(Path(path).read_text())
            available = min(available, limit - psutil.Process().memory_info().rss)
    return max(available, 0)


def allocate(
    shape: tuple[int, ...], purpose: str, remedy: str, dtype: DTypeLike = np.float64
) -> NDArray:
    """Return an uninitialised array, or raise a MemoryError with its size and the ways out."""
    needed = math.prod(shape) * np.dtype(dtype).itemsize
    if needed < _TOO_SMALL_TO_ASK or needed <= available_bytes():
        with suppress(MemoryError):  # an address-space limit
            return np.empty(shape, dtype)
    raise MemoryError(
        f"{purpose} needs {needed / 1e9:,.1f} GB, more than this process can get. {remedy}"
    )
