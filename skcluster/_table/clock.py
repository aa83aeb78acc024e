"""Times of day as fractions of a day, which starts at an hour when nothing happens."""

import datetime

import numpy as np
import pandas as pd

from skcluster._runtime.arrays import Floats

_SECONDS = 86_400


def quietest_time(column: pd.Series) -> float:
    """The middle of the longest pause. That around midnight counts double, so that it wins ties."""
    times = np.unique(_since_midnight(column.dropna()))
    if not len(times):
        return 0.0
    pauses = np.diff(times, append=times[0] + 1)
    longest = np.append(pauses[:-1], 2 * pauses[-1]).argmax()
    middle = float(times[longest] + pauses[longest] / 2)
    return middle - round(middle)


def to_days(column: pd.Series, day_start: float) -> Floats:
    """Count from midnight, within the 24 hours that follow ``day_start``."""
    days = _since_midnight(column)
    return days - np.floor(days - day_start)


def to_times(days: Floats) -> list[datetime.time | None]:
    """The reverse, to the nearest second."""
    moments = pd.to_datetime(np.round(days % 1 * _SECONDS), unit="s")
    return [None if moment is pd.NaT else moment.time() for moment in moments]


def _since_midnight(column: pd.Series) -> Floats:
    places, times = pd.factorize(column)
    seconds = [3600 * t.hour + 60 * t.minute + t.second + t.microsecond / 1e6 for t in times]
    return np.array([*seconds, np.nan])[places] / _SECONDS  # factorize marks a missing value -1
