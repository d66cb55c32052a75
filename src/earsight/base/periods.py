"""Periods of the local clock, such as hours, across changes of daylight saving.

An instant is in seconds since 1970 UTC.
"""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache

import numpy as np

from earsight.base.arrays import Floats
from earsight.base.errors import EarsightError

HOUR, DAY = 3600, 86400
_UNITS = {"s": 1, "m": 60, "min": 60, "h": HOUR, "d": DAY}


@dataclass(frozen=True)
class Periods:
    """Each day in `zone`, cut into periods of `seconds` from midnight."""

    seconds: int
    zone: tzinfo

    def edges(self, first: float, last: float) -> Floats:
        """Give the instants at which periods begin, from `first` or before to after `last`."""
        days = [datetime.fromtimestamp(at, self.zone).toordinal() for at in (first, last)]
        edges = np.concatenate([_day(self, day) for day in range(days[0], days[1] + 2)])
        low, high = np.searchsorted(edges, [first, last], side="right")
        return edges[low - 1 : high + 1]


def parse_period(text: str) -> int:
    """Read a length such as `15min`, `1h` or `1d`, as seconds."""
    seconds = parse_length(text) or 0
    if seconds < 10 or seconds % 1 or DAY % seconds:
        raise EarsightError(
            f"--every is {text!r}, but must be at least 10s and divide a day, as 15min, 1h or 1d"
        )
    return int(seconds)


def parse_length(text: str) -> float | None:
    """Read a length such as `90min` or `1.5h`, as seconds. None if it is not one."""
    found = re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+) ?(s|m|min|h|d)", text.strip().lower())
    return float(found[1]) * _UNITS[found[2]] if found else None


def hours_text(seconds: float) -> str:
    """Write a length as `40 s`, `25 min` or `1.5 h`."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < HOUR else f"{seconds / HOUR:,.1f} h"


def iso_time(instant: float, zone: tzinfo, timespec: str = "seconds") -> str:
    """Write an instant in ISO 8601, with its offset. NaN is empty."""
    if np.isnan(instant):
        return ""
    return datetime.fromtimestamp(instant, zone).isoformat(timespec=timespec)


@lru_cache(maxsize=64)
def _day(periods: Periods, ordinal: int) -> Floats:
    """Give the instants at which one day's periods begin."""
    midnight = datetime.fromordinal(ordinal).replace(tzinfo=periods.zone)
    clock = [midnight + timedelta(seconds=at) for at in range(0, DAY, periods.seconds)]
    # An hour that the clock repeats has periods of its own. Longer periods grow by it.
    first = [one.timestamp() for one in clock]
    again = np.maximum(first, [one.replace(fold=1).timestamp() for one in clock])
    instants = np.union1d(first, again if periods.seconds <= HOUR else [])
    return np.asarray(instants)
