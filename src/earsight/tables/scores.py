"""The scores table: one row per window, one column per class."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earsight.base.arrays import Bools, Floats, Ints
from earsight.base.clock import tile_windows

DECISION_POINT = 0.5
KEY_COLUMNS = ("file", "start", "end")
"""Every other column is a class, so no class can have one of these names."""
RESERVED_NAMES = (*KEY_COLUMNS, "label")
"""With a class of such a name, a scores table would not read back as one."""


@dataclass(frozen=True, eq=False)
class Windows:
    """Spans of recordings as parallel arrays, ordered by file and then by start.

    `files` holds each recording once, as an absolute path.
    """

    files: tuple[Path, ...]
    file_index: Ints
    start_seconds: Floats
    end_seconds: Floats

    @classmethod
    def tile(
        cls, files: Sequence[Path], durations_seconds: Sequence[float], window_seconds: float = 1
    ) -> "Windows":
        """Cover each recording with windows from time zero."""
        return cls(tuple(files), *tile_windows(durations_seconds, window_seconds))

    def __len__(self) -> int:
        return len(self.file_index)

    def rows_of(self, file_index: int) -> slice:
        """Give the rows of one recording."""
        first, stop = np.searchsorted(self.file_index, [file_index, file_index + 1])
        return slice(int(first), int(stop))

    def take(self, rows: Ints | Bools | slice) -> "Windows":
        """Keep some rows, in their order. `files` stays whole."""
        return Windows(
            self.files, self.file_index[rows], self.start_seconds[rows], self.end_seconds[rows]
        )


@dataclass(frozen=True, eq=False)
class Scores:
    """`values[window, class]` in [0, 1], with NaN for unknown."""

    windows: Windows
    classes: tuple[str, ...]
    values: Floats

    @property
    def rows_sum_to_one(self) -> bool:
        """Whether each known row is one probability shared among classes, as for scenes."""
        rounding = min(0.005 + 0.002 * len(self.classes), 0.05)
        totals = self.values.sum(axis=1)
        errors = np.abs(totals[~np.isnan(totals)] - 1)
        return len(self.classes) > 1 and len(errors) > 0 and bool(errors.max() <= rounding)

    def take(self, rows: Ints | Bools | slice) -> "Scores":
        """Keep some rows, in their order."""
        return Scores(self.windows.take(rows), self.classes, self.values[rows])
