"""What goes into a kernel: the files of the functions that it reaches, and their constants."""

from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

PACKAGE = Path(__file__).parents[1]

# Read at import, since the files may be replaced under a running process.
_SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path.read_bytes()
    for path in filter(Path.is_file, PACKAGE.rglob("*.py"))
}
# Their options, operators and intrinsics are compiled in without being reached by name.
_IN_EVERY_KERNEL = {f"skcluster._runtime.{name}" for name in ("jit", "lanes", "intrinsics")}


def is_own(code: Any) -> bool:
    """Whether the package defines a function or class."""
    return code.__module__ in _SOURCES


@cache
def digest(code: FunctionType | type) -> str:
    """A digest that changes with anything that numba would compile into a function or class."""
    reached, unread = {code}, [code]
    constants = set()
    while unread:
        for name, value in _used_by(unread.pop()):
            if isinstance(value, int | float | str | tuple | np.generic | np.dtype):
                constants.add(f"{name}={value!r}")
            elif isinstance(value, np.ndarray):
                constants.add(f"{name}={value.dtype}{value.tolist()}")
            used = type(value) if isinstance(value, tuple) else getattr(value, "py_func", value)
            if isinstance(used, FunctionType | type) and is_own(used) and used not in reached:
                reached.add(used)
                unread.append(used)
    modules = _IN_EVERY_KERNEL | {each.__module__ for each in reached}
    parts = [_SOURCES[module] for module in sorted(modules)]
    return sha256(b"".join(parts) + repr(sorted(constants)).encode()).hexdigest()


def _used_by(code: FunctionType | type) -> Iterator[tuple[str, Any]]:
    """A class's methods, or the globals and defaults that a function names."""
    if isinstance(code, type):
        yield from (item for item in vars(code).items() if isinstance(item[1], FunctionType))
        return
    yield code.__name__, code.__defaults__
    names = set(_names_in(code.__code__))
    for name in names & code.__globals__.keys():
        value = code.__globals__[name]
        yield name, value
        if isinstance(value, ModuleType) and value.__name__ in _SOURCES:
            yield from (item for item in vars(value).items() if item[0] in names)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
