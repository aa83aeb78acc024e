"""Ask a model about a table that it may be unable to read."""

import warnings
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")


def quietly(question: Callable[..., Result], *arguments: Any) -> Result | None:
    """None if the table cannot be read, though it may still describe the training rows."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return question(*arguments)
        except (ValueError, TypeError):
            return None
