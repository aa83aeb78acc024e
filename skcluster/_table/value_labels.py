"""Undo or refuse the categories that pandas makes of any SPSS or Stata column with value labels."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from skcluster._runtime.checks import sample_of
from skcluster._table.ambiguity import Ambiguous

_MOST_POINTS = 12  # as on a scale from 0 to 10, or of months
_NO_ANSWER = re.compile(
    r"\b(refus\w+|declined|(do ?n.?t|do not) know|can.?t (say|choose)|prefer not|no (answer|res"
    r"ponse)|not (applicable|answered|asked|stated|ascertained)|inapplicable|missing|unknown)\b"
    r"|^(dk|n/?a|iap)$",
    re.IGNORECASE,
)
_OPEN_END = re.compile(
    r"\b(none|never|more|less|fewer|over|under|above|below|older|younger)\b|[<>≤≥+]", re.IGNORECASE
)


def is_measurement(column: pd.Series, is_from_spss: bool) -> bool:
    """Whether a category holds only numbers, and they can hardly be codes."""
    levels = column.cat.categories.tolist()
    numbers = _numbers_among(levels)
    if not numbers or (len(numbers) < len(levels) and column.isin(_words_among(levels)).any()):
        return False
    if column.cat.ordered:
        return len(numbers) > _MOST_POINTS and numbers == sorted(numbers)
    if is_from_spss:
        return _are_floats(numbers)
    return len(numbers) > _MOST_POINTS and any(number % 1 for number in numbers)


def as_numbers(column: pd.Series) -> pd.Series:
    """The cells of a category, in the type that its levels have."""
    return pd.Series(np.asarray(column), column.index, name=column.name).infer_objects()


def numbers_as_levels(levels: Sequence[Any], n_filled: int) -> None:
    """As an unordered category, a measurement would make 30 as far from 31 as from 80."""
    numbers, words = _numbers_among(levels), _words_among(levels)
    if len(numbers) < 2 or _are_postcodes(numbers, n_filled):
        return
    are_many = len(numbers) > _MOST_POINTS
    if words and 2 * len(numbers) > len(words) and (are_many or _are_floats(numbers)):
        raise _numbers_with_words(numbers, words)
    if are_many and not words and _are_floats(numbers):
        raise Ambiguous(
            f"is a category of {len(numbers)} floats ({sample_of(numbers, 3)}), as read_spss makes "
            "of a measurement with a value label. If it is one, convert it with .astype(float). If "
            "they are codes, use .cat.rename_categories(int), or declare it 'nominal' in "
            "column_types."
        )


def words_off_the_scale(levels: Sequence[Any], n_filled: int) -> None:
    """In an ordered category, "Refused" would be the lowest or the highest answer."""
    numbers, words = _numbers_among(levels), _words_among(levels)
    no_answers = [word for word in words if _NO_ANSWER.search(word)]
    if no_answers and {levels[0], levels[-1]} & set(no_answers):
        raise Ambiguous(
            f"is an ordered category with {sample_of(no_answers)} at an end of its scale. Mark "
            f"that as missing with .cat.remove_categories({no_answers!r}). If the levels have no "
            "order, use .cat.as_unordered(), or declare it 'nominal' in column_types."
        )
    strays = [word for word in words if not _OPEN_END.search(word)]
    if len(numbers) > 1 and {levels[0], levels[-1]} & set(strays) and not _is_rating(levels):
        raise _numbers_with_words(numbers, strays)


def _numbers_with_words(numbers: list[Any], words: list[str]) -> Ambiguous:
    return Ambiguous(
        f"is a category of numbers ({sample_of(numbers, 3)}) along with {sample_of(words)}, as "
        "read_spss and read_stata make of value labels. If the words stand for missing values, "
        "use pd.to_numeric(column, errors='coerce'). If they stand for numbers, read the file "
        "with convert_categoricals=False. If the levels are right as they are, use "
        ".cat.rename_categories(str), or declare it 'nominal' in column_types."
    )


def _is_rating(levels: Sequence[Any]) -> bool:
    """Whether the levels are a scale from 1 up, or from 0 to 10, that has its ends in words."""
    if not (isinstance(levels[0], str) and isinstance(levels[-1], str)):
        return False
    points = range(1, 10) if len(levels) == 11 else range(2, len(levels))
    return all(
        level == point or (isinstance(level, str) and 2 * point == points[0] + points[-1])
        for level, point in zip(levels[1:-1], points, strict=True)
    )


def _are_postcodes(numbers: list[Any], n_filled: int) -> bool:
    """A measurement of five digits or more repeats only where it was rounded."""
    are_long = [number >= 10_000 and number % 1 == 0 and number % 10 != 0 for number in numbers]
    return 2 * len(numbers) <= n_filled and 2 * sum(are_long) > len(numbers)


def _numbers_among(levels: Sequence[Any]) -> list[Any]:
    return [level for level in levels if isinstance(level, Real) and not isinstance(level, bool)]


def _words_among(levels: Sequence[Any]) -> list[str]:
    return [level for level in levels if isinstance(level, str)]


def _are_floats(numbers: list[Any]) -> bool:
    return all(isinstance(number, float) for number in numbers)
