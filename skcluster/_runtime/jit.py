"""The one compilation policy.

Kernels are serial, release the GIL, compile at their first call and cache to disk. They never
use ``parallel=True``, whose threading layers abort after a fork or under concurrent callers.
"""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import overload, register_jitable

from skcluster._runtime.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


# Without reference counts, threads that share an array do not fight over its counter.
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _compile(function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return _refuse  # type: ignore[return-value]
    dispatcher = numba.njit(**_OPTIONS | options)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def _refuse(*_: Any) -> None:
    raise RuntimeError("skcluster's vector instructions must be compiled. Unset NUMBA_DISABLE_JIT.")


class _Announcer(event.Listener):
    def __init__(self, message: str) -> None:
        self.unsaid = [message]

    def on_start(self, _: event.Event) -> None:
        if self.unsaid:
            print(self.unsaid.pop(), file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass


_announcer_of = cache(_Announcer)  # so that a process says it once


def announcing_compilation(message: str) -> AbstractContextManager:
    """Explain a long wait on standard error, if some kernel is not in the disk cache."""
    return event.install_listener("numba:compile", _announcer_of(message))


def kernel(function: Function) -> Function:
    """Compile with strict IEEE arithmetic, so that ties fall as in R. It cannot allocate arrays."""
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """Compile a kernel whose sums may be reordered into vectors. Never where ties are promised."""
    return _compile(function, fastmath={"reassoc", "contract"})


def inlined(function: Function) -> Function:
    """Compile a step into the kernels that call it. Called from Python, it is plain Python."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def dispatched(function: Function) -> Function:
    """Make ``function(rule, ...)`` call the method of the same name on a named tuple, in kernels.

    The method is chosen from the tuple's class at compile time. One kernel thus serves many
    rules at full speed and still caches, which it would not if it took a jitted function.
    """

    def choose(*arguments: Any) -> Any:
        return getattr(arguments[0].instance_class, function.__name__)

    overload(function, strict=False, jit_options=_OPTIONS | {"forceinline": True})(choose)
    return function
