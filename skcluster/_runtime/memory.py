"""Refuse at once what cannot fit, instead of swapping or being killed half-way."""

import math

import numpy as np
import psutil
from numpy.typing import DTypeLike, NDArray

from skcluster._runtime import cgroups

_TOO_SMALL_TO_ASK = 2**24  # bytes; asking the system takes longer than a small fit


def available_bytes() -> int:
    """The memory that this process can still take."""
    process = psutil.Process()
    available = min([psutil.virtual_memory().available, *cgroups.bytes_left()])
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) >= 0:
        available = min(available, limit - process.memory_info().vms)
    return max(available, 0)


def fits(n_bytes: int, share: float = 1.0) -> bool:
    """Whether that much is within a ``share`` of what the process can still take."""
    return n_bytes < _TOO_SMALL_TO_ASK or n_bytes <= share * available_bytes()


def require_memory(n_bytes: int, purpose: str, remedy: str) -> None:
    """Raise a MemoryError with the size needed and the ways out, unless it fits."""
    if not fits(n_bytes):
        raise MemoryError(
            f"{purpose} needs {n_bytes / 1e9:,.1f} GB, more than this process can get. {remedy}"
        )


def allocate(
    shape: tuple[int, ...], purpose: str, remedy: str, dtype: DTypeLike = np.float64
) -> NDArray:
    """Return an uninitialised array, if it fits."""
    require_memory(math.prod(map(int, shape)) * np.dtype(dtype).itemsize, purpose, remedy)
    return np.empty(shape, dtype)
