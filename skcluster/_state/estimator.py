"""The base of every estimator."""

from collections.abc import Callable
from copy import copy
from functools import wraps
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from skcluster._runtime.threads import limits_held
from skcluster._state import format_1, format_2
from skcluster._state.plain import from_plain, to_plain

Method = TypeVar("Method", bound=Callable[..., Any])

FORMAT = 3

_WHILE_IN_A_SEARCH = "_parent_callback_ctx"  # set by scikit-learn, and no part of the model


class Estimator(BaseEstimator):
    """An estimator whose pickles hold a format number, arrays and built-in containers."""

    def __getstate__(self) -> dict[str, Any]:
        own = (item for item in vars(self).items() if item[0] != _WHILE_IN_A_SEARCH)
        return {"_format": FORMAT} | {name: to_plain(value) for name, value in own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        number = state.pop("_format", 1)
        if number > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {number}, and this version of "
                f"skcluster reads up to format {FORMAT}. Upgrade skcluster."
            )
        if number == 1:
            state = format_1.migrate(type(self), state)
        else:
            state = {name: from_plain(value) for name, value in state.items()}
        if number <= 2:
            state = format_2.migrate(type(self), state)
        self.__dict__.update(state)

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin


def all_or_nothing(fit: Method) -> Method:
    """Run a fit on a copy, whose state replaces the estimator's in one step once it returns.

    A fit that is refused or interrupted then leaves the estimator as it was. The copy sees NumPy's
    integers as Python's, which cannot overflow.
    """

    @wraps(fit)
    def wrapper(self: Estimator, *arguments: Any, **keywords: Any) -> Any:
        draft = copy(self)
        integers = {
            name: value
            for name, value in vars(self).items()
            if isinstance(value, np.integer) and not name.startswith("_") and not name.endswith("_")
        }
        draft.__dict__.update({name: int(value) for name, value in integers.items()})
        with limits_held():
            result = fit(draft, *arguments, **keywords)
        self.__dict__ = vars(draft) | integers
        return self if result is draft else result

    return wrapper  # type: ignore[return-value]
