"""A sound model's scores, with what else it says of each window, and the events that follow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from earsight.base.arrays import Array, Bools, Floats, Ints
from earsight.tables.events import Events, run_starts
from earsight.tables.names import class_columns, strings
from earsight.tables.scores import DECISION_POINT, Scores, Windows
from earsight.tables.spans import overlaps

_LEAST_PASSES = 0.04
"""Expected pass-bys a window. Less ends a run, so that a quiet hour never adds up to a vehicle."""
_ARRAYS = ("values", "unfamiliar", "passes", "level")


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Scores):
    """`Scores` from a sound model, whose `events()` are pass-bys for the classes that it counts."""

    unfamiliar: Bools = field(kw_only=True)
    """`[window]`: the sound is unlike anything in training, so its scores are not to be trusted."""
    passes: Floats = field(kw_only=True)
    """`[window, class]`: the number of pass-bys. NaN for a class that is not counted."""
    level: Floats = field(kw_only=True)
    """`[window]`: the A-weighted level in dBFS, or minus infinity for silence and holes."""
    decided: bool = field(kw_only=True, default=False)
    """`passes` are whole pass-bys, which have already been weighed against the scores."""

    @classmethod
    def join(cls, parts: Sequence["Prediction"]) -> "Prediction":
        """Join predictions for consecutive sound of one recording."""
        spans = [
            (p.windows.file_index, p.windows.start_seconds, p.windows.end_seconds) for p in parts
        ]
        windows = Windows(parts[0].windows.files, *map(np.concatenate, zip(*spans, strict=True)))
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(p, name) for p in parts]) for name in _ARRAYS
        }
        return replace(parts[0], windows=windows, **arrays)

    @property
    def heard(self) -> Bools:
        """`[window]`: neither a hole, nor a dead microphone's silence, nor unfamiliar."""
        return np.asarray(super().heard & np.isfinite(self.level) & ~self.unfamiliar)

    def active(self, threshold: float | Mapping[str, float]) -> Bools:
        """`[window]`: it may be part of an event."""
        return np.asarray((self.positive(threshold) | (self.passes >= _LEAST_PASSES)).any(axis=1))

    def take(self, rows: Ints | Bools | slice) -> "Prediction":
        """Keep some rows, in their order."""
        arrays = {name: getattr(self, name)[rows] for name in _ARRAYS}
        return replace(self, windows=self.windows.take(rows), **arrays)

    def events(
        self,
        threshold: float | Mapping[str, float] = DECISION_POINT,
        *,
        min_seconds: float = 0,
        max_gap_seconds: float = 0,
    ) -> Events:
        """Give a row for each pass-by of a counted class, and merge the other classes' windows.

        A pass-by is the second around the moment of passing. Each event has its highest `score` and
        `level`. Only `heard` windows give events. The arguments are those of `Scores.events`; a
        pass-by needs a score of `threshold` in the window of its moment or in the one before, but
        one that is `decided` meets any threshold up to the decision point.
        """
        counted = np.isfinite(self.passes).any(axis=0)
        trusted = self.values * self.heard[:, None]
        scores = Scores(self.windows, self.classes, trusted, "sounds")
        merged = replace(scores, values=np.where(counted, trusted * 0 - 1, trusted)).events(
            threshold, min_seconds=min_seconds, max_gap_seconds=max_gap_seconds
        )
        file = merged.files_in(self.windows.files)
        parts = [(file, merged.start_seconds, merged.end_seconds, merged.label)]
        if self.decided:
            scores = replace(scores, values=np.maximum(trusted, DECISION_POINT))
        positive = scores.positive(threshold)
        for column in np.flatnonzero(counted).tolist():
            parts.append(self._pass_bys(column, positive[:, column]))
        file, start, end, label = map(np.concatenate, zip(*parts, strict=True))

        real = np.flatnonzero(label != "")
        event, window = overlaps(self.windows, file[real], start[real], end[real])
        score, level = np.full((2, len(file)), np.nan, np.float32)
        own = class_columns(label[real].tolist(), self.classes)[event]
        np.fmax.at(score, real[event], self.values[window, own])
        np.fmax.at(level, real[event], self.level[window].round(1))
        events = Events(
            self.windows.files, file, start, end, label,
            score=score, level=level, vocabulary=self.classes,
        )  # fmt: skip
        kept = np.flatnonzero((label != "") | ~np.isin(file, file[real]))
        return events.take(kept[np.lexsort((start[kept], file[kept]))])

    def _pass_bys(self, column: int, positive: Bools) -> tuple[Ints, Floats, Floats, Array]:
        """Place a pass-by wherever a run's expected number reaches 0.5, 1.5, and so on."""
        windows = self.windows
        row = np.flatnonzero((self.passes[:, column] >= _LEAST_PASSES) & self.heard)
        file, start, end = (
            windows.file_index[row],
            windows.start_seconds[row],
            windows.end_seconds[row],
        )
        passes = self.passes[row, column].astype(float)
        first = run_starts(file, start, end, 0)
        total = np.cumsum(passes)
        total -= np.repeat((total - passes)[first], np.diff(first, append=len(row)))
        before = np.floor(total - passes + 0.5)
        count = (np.floor(total + 0.5) - before).astype(int)
        follows = np.append(False, positive[:-1] & (np.diff(windows.file_index) == 0))
        count *= (positive | follows)[row]
        at = np.repeat(np.arange(len(row)), count)
        reached = before[at] + 0.5 + np.arange(len(at)) - (np.cumsum(count) - count)[at]
        moment = end[at] - (end - start)[at] * (total[at] - reached) / passes[at]
        moment = np.minimum(moment.round(2), end[at] - 0.01)
        last = windows.end_seconds[np.searchsorted(windows.file_index, file[at], side="right") - 1]
        spans = np.maximum(moment - 0.5, 0).round(2), np.minimum((moment + 0.5).round(2), last)
        return file[at], *spans, strings([self.classes[column]] * len(at))
