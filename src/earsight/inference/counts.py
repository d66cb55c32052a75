"""The summary table: how many events of each class, by site and period of the clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from earsight.base.arrays import Floats
from earsight.base.periods import Periods, iso_time
from earsight.corpus.deployments import Deployment
from earsight.runs.description import SoundDescription
from earsight.tables.events import Events
from earsight.tables.names import class_columns, strings
from earsight.tables.scores import Scores
from earsight.tables.write import write_arrow

UNDATED = float("inf")
"""Stands for the period of sound that has no clock time."""


@dataclass(frozen=True)
class CountRow:
    """One row of the summary. `low` and `high` are None where no count error was measured."""

    site: str
    start: str
    label: str
    count: int
    low: int | None
    high: int | None
    seconds_heard: float


COLUMNS = tuple(field.name for field in fields(CountRow))
_KINDS = [pa.string()] * 3 + [pa.int64()] * 3 + [pa.float64()]
_ROWS_AT_ONCE = 10_000


class Counts:
    """Events and seconds heard, added up by site and period."""

    def __init__(
        self, classes: Sequence[str], description: SoundDescription, periods: Periods
    ) -> None:
        self.classes, self.description, self.periods = tuple(classes), description, periods
        self.cells: dict[tuple[str, float], Floats] = {}
        """By site and period's first instant: the count of each class, then the seconds heard."""

    def add(self, scores: Scores, events: Events, deployments: Sequence[Deployment]) -> None:
        """Count the events that `scores` gave. `deployments` are in the order of its files."""
        windows, file = scores.windows, events.files_in(scores.windows.files)
        length = (windows.end_seconds - windows.start_seconds) * scores.heard
        column = class_columns(events.label.tolist(), self.classes)
        real = np.flatnonzero(column >= 0)
        real = real[np.argsort(file[real], kind="stable")]
        bounds = np.searchsorted(file[real], np.arange(len(deployments) + 1))
        for index, where in enumerate(deployments):
            rows, own = windows.rows_of(index), real[bounds[index] : bounds[index + 1]]
            times = np.append(windows.start_seconds[rows], windows.end_seconds[rows][-1:])
            onsets = events.start_seconds[own].round(3)
            if not len(span := np.append(times[:-1], [*onsets, *(times[-1:] - 1e-3)])):
                continue
            if np.isnan(where.start):
                starts, edges = np.array([UNDATED]), np.array([-np.inf, np.inf])
            else:
                starts = self.periods.edges(where.start + span.min(), where.start + span.max())
                edges = (starts - where.start).round(3)
            cells = np.zeros((len(edges) - 1, len(self.classes) + 1))
            np.add.at(cells, (np.searchsorted(edges, onsets, side="right") - 1, column[own]), 1)
            if len(times):
                cells[:, -1] = np.diff(np.interp(edges, times, np.append(0, length[rows].cumsum())))
            for start, cell in zip(starts.tolist(), cells, strict=False):
                self.cells[where.site, start] = self.cells.get((where.site, start), 0) + cell

    def add_unheard(self, site: str, first: float, last: float) -> None:
        """Give the periods between two instants their rows, though nothing was heard in them."""
        for start in self.periods.edges(first, last)[:-1].tolist():
            self.cells.setdefault((site, start), np.zeros(len(self.classes) + 1))

    def rows(self) -> Iterator[CountRow]:
        """Yield the table's rows, by site, period and class. Sound without a clock comes last."""
        for site, start in sorted(self.cells):
            when = "" if start == UNDATED else iso_time(start, self.periods.zone)
            yield from self.rows_for(site, when, self.cells[site, start])

    def rows_for(self, site: str, start: str, cell: Floats) -> Iterator[CountRow]:
        """Yield a row for each class of one cell, or of a sum of cells."""
        for label, count in zip(self.classes, cell.astype(int).tolist(), strict=False):
            yield self.row(site, start, label, count, float(cell[-1]))

    def row(self, site: str, start: str, label: str, count: int, seconds: float) -> CountRow:
        """Give one row, with the interval of its count."""
        error, heard = self.description.of(label).count_error, round(seconds, 3)
        low, high = error.interval(count, heard) if error and heard else (None, None)
        return CountRow(site, start, label, count, low, high, heard)

    def to_arrow(self) -> pa.Table:
        """Give the table: `site,start,label,count,low,high,seconds_heard`."""
        schema = pa.schema(zip(COLUMNS, _KINDS, strict=True))
        rows, parts = map(vars, self.rows()), []
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            parts.append(pa.RecordBatch.from_pylist(some, schema))
        return pa.Table.from_batches(parts, schema)

    def to_pandas(self) -> Any:
        """Give the table as a pandas `DataFrame`."""
        return self.to_arrow().to_pandas()

    def write(self, path: str | Path) -> None:
        """Write a `.csv`, `.tsv` or `.parquet` file."""
        write_arrow(self.to_arrow(), Path(path))


def deployed(
    events: Events, scores: Scores, deployments: Sequence[Deployment], periods: Periods
) -> Events:
    """Add each event's site and the clock time of its start, and calibrate its level."""
    file = events.files_in(scores.windows.files)
    start, gain = np.array([(one.start, one.full_scale_db) for one in deployments]).T[:, file]
    instants = (start + events.start_seconds).round(3).tolist()
    return replace(
        events,
        site=strings(one.site for one in deployments)[file],
        time=strings(iso_time(at, periods.zone, "milliseconds") for at in instants),
        level=None if events.level is None else (events.level + gain).round(1),
    )
