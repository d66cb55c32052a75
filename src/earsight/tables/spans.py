"""Which windows a span of time touches, for millions of spans at once."""

import numpy as np

from earsight.base.arrays import Array, Bools, Floats, Ints
from earsight.base.errors import EarsightError
from earsight.tables.events import Events
from earsight.tables.limits import MAX_OVERLAPS
from earsight.tables.scores import Windows


def overlaps(windows: Windows, file_index: Ints, start: Floats, end: Floats) -> tuple[Ints, Ints]:
    """List every (span, window) pair that shares some time, in the spans' order.

    `file_index` counts in `windows.files`. NaN times mean the whole file, and an instant belongs
    to the window that holds it.
    """
    start = np.nan_to_num(_rounded(start), nan=-1.0)
    end = np.maximum(np.nan_to_num(_rounded(end), nan=np.inf), start + 1e-7)
    window_end = _rounded(windows.end_seconds)
    starts = _keys(windows.file_index, _rounded(windows.start_seconds))
    ends = np.maximum.accumulate(_keys(windows.file_index, window_end))
    first = np.searchsorted(ends, _keys(file_index, start), side="right")
    count = np.maximum(np.searchsorted(starts, _keys(file_index, end)) - first, 0)
    if (pairs := int(count.sum())) > MAX_OVERLAPS:
        raise EarsightError(
            f"the events of {windows.files[file_index[count.argmax()]]} and others overlap "
            f"{pairs:,} windows in all; the limit is {MAX_OVERLAPS:,}"
        )
    span = np.repeat(np.arange(len(first)), count)
    window = np.arange(len(span)) + np.repeat(first - (np.cumsum(count) - count), count)
    # A short window inside a longer one can lie in the range and still miss the span.
    shared = window_end[window] > start[span]
    return span[shared], window[shared]


def covered(windows: Windows, spans: Events) -> Bools:
    """Mark the windows that any of `spans` touches. Those of other files touch none."""
    files, marked = set(windows.files), np.zeros(len(windows), bool)
    spans = spans.take(np.array([one in files for one in spans.files], bool)[spans.file_index])
    file = spans.files_in(windows.files)
    marked[overlaps(windows, file, spans.start_seconds, spans.end_seconds)[1]] = True
    return marked


def _rounded(seconds: Floats) -> Floats:
    """Keep 0.1 + 0.2 from reaching into the window that starts at 0.3."""
    return np.round(np.asarray(seconds, float), 6)


def _keys(file_index: Ints, seconds: Floats) -> Array:
    """NumPy orders complex numbers by real and then imaginary part: here, by file and time."""
    keys = np.empty(len(file_index), complex)
    keys.real, keys.imag = file_index, seconds
    return keys
