"""Let the candidates of a scikit-learn search share their work.

A search hands each candidate a fresh clone and a fresh copy of the fold, and nothing that they
have in common. So results are looked up by what the fold and the parameters hold, in a store that
lives among the local variables of the running search's ``fit``. It ends with that call, and no
estimator ever refers to it. Outside a search, and in its workers, everything is simply computed.
"""

import inspect
from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, TypeVar

from sklearn.model_selection import GridSearchCV

from skcluster._runtime.arrays import TableLike
from skcluster._runtime.memory import available_bytes
from skcluster._state.contents import Contents

Result = TypeVar("Result")
Method = TypeVar("Method", bound=Callable[..., Any])

_SEARCH = inspect.unwrap(GridSearchCV.fit).__code__  # the randomized and halving ones run it too
_MOST_ENTRIES = 256
MOST_BYTES = 2**30


@dataclass(eq=False)
class _Entry:
    key: Contents
    rows: Contents
    inputs: Any  # kept alive, since the contents refer to them
    value: Any

    @property
    def nbytes(self) -> int:
        return self.key.nbytes + self.rows.nbytes + getattr(self.value, "nbytes", 0)


@dataclass(eq=False)
class _Store:
    room: int
    entries: list[_Entry] = field(default_factory=list)

    def make_room(self, in_use: _Entry | None) -> None:
        """Shrink the others to ``room``. The largest go first, or at least their matrices do.

        A search comes back to its folds in turn, so among equals it is best to drop the newest.
        """
        others = [entry for entry in reversed(self.entries) if entry is not in_use]
        while sum(entry.nbytes for entry in others) > self.room or len(others) >= _MOST_ENTRIES:
            largest = max(others, key=lambda entry: entry.nbytes)
            if not (hasattr(largest.value, "release") and largest.value.release()):
                others.remove(largest)
                self.entries.remove(largest)


def room_to_share() -> int:
    """The bytes that a search may keep for later candidates; 0 if none is running."""
    store = _store()
    return 0 if store is None else store.room


def shared(compute: Callable[[TableLike], Result], X: TableLike, key: Any) -> Result:
    """Return ``compute(X)``, which depends only on ``X`` and ``key``. Never change the result.

    A result that can grow tells its ``nbytes``, and may offer to ``release`` what it can redo.
    """
    if not ((store := _store()) and (wanted := Contents.of(key)) and (rows := Contents.of(X))):
        return compute(X)
    matches = (each for each in store.entries if each.key.equals(wanted) and each.rows.equals(rows))
    store.make_room(found := next(matches, None))
    if found is not None:
        return found.value
    if rows.nbytes > store.room:
        return compute(X)
    X = deepcopy(X)  # the caller may change its own
    value = compute(X)
    if rows := Contents.of(X):
        store.entries.append(_Entry(wanted, rows, (key, X), value))
    return value


def recall(X: TableLike, is_wanted: Callable[[Any], bool]) -> Any:
    """A result that passes the test and was computed from ``X``, if that is given; or None."""
    store = _store()
    entries = [] if store is None else [each for each in store.entries if is_wanted(each.value)]
    rows = Contents.of(X) if entries else None
    return next((each.value for each in entries if X is None or each.rows.equals(rows)), None)


def once_per_search(fit: Method) -> Method:
    """Let equal transformers share one fit on the same rows."""

    @wraps(fit)
    def wrapper(self: Any, X: TableLike, *arguments: Any, **keywords: Any) -> Any:
        def run(rows: TableLike) -> _Fitted:
            twin = copy(self)
            result = fit(twin, rows, *arguments, **keywords)
            learnt = {
                name: value
                for name, value in vars(twin).items()
                if before.get(name, twin) is not value
            }
            return _Fitted(
                learnt, before.keys() - vars(twin).keys(), None if result is twin else result
            )

        before = vars(self)
        fitted = shared(run, X, key=(fit.__qualname__, copy(self), arguments, keywords))
        self.__dict__ = {
            name: before[name] for name in before if name not in fitted.forgotten
        } | fitted.learnt
        return self if fitted.result is None else fitted.result

    return wrapper  # type: ignore[return-value]


@dataclass(eq=False)
class _Fitted:
    """What a fit did to an estimator's attributes, and what else it returned."""

    learnt: dict[str, Any]
    forgotten: set[str]
    result: Any

    @cached_property
    def nbytes(self) -> int:
        return contents.nbytes if (contents := Contents.of(self.learnt)) else 0


def _store() -> _Store | None:
    frame = inspect.currentframe()
    while frame is not None and frame.f_code is not _SEARCH:
        frame = frame.f_back
    if frame is None:
        return None
    if __name__ not in (variables := frame.f_locals):
        variables[__name__] = _Store(min(MOST_BYTES, available_bytes() // 4))
    return variables[__name__]
