"""What each mode of review asks: about a run's own recordings, or about a table of candidates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from earsight.base.arrays import Floats, Ints
from earsight.reviewing.queue import (
    ClassQueue,
    best_first,
    block_numbers,
    rank_within,
    shuffled,
    take_turns,
)
from earsight.reviewing.run import RunLabels
from earsight.sounds.answers import CANDIDATE_ANSWERS
from earsight.tables.events import Events
from earsight.tables.names import class_columns
from earsight.tables.scores import DECISION_POINT, Scores, Windows

QUEUE, CANDIDATES = "queue", CANDIDATE_ANSWERS
PRECISION, MISSING = "audit-precision", "audit-missing"
TITLES = {
    QUEUE: "Most useful questions first",
    CANDIDATES: "Precision of the candidates",
    PRECISION: "Precision of the video labels",
    MISSING: "Clips that video marks and the reference does not",
}
_LONGEST_SECONDS = 5
"""Of a longer event, the middle is asked about: a yes makes the whole span positive."""


class Question(NamedTuple):
    """Is this class heard in this span? `file` and `column` are positions in the playlist."""

    file: int
    start_seconds: float
    end_seconds: float
    column: int


@dataclass(frozen=True, eq=False)
class Questions:
    """A queue of spans for each class's column. The classes take turns."""

    mode: str
    spans: Windows
    queues: Mapping[int, ClassQueue]

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, number: int) -> Question:
        return self.about(*self._order[number].tolist())

    def about(self, row: int, column: int) -> Question:
        """Give the question about one span and class."""
        spans = self.spans
        start, end = float(spans.start_seconds[row]), float(spans.end_seconds[row])
        return Question(int(spans.file_index[row]), start, end, column)

    @cached_property
    def _order(self) -> Ints:
        rows = [queue.rows for queue in self.queues.values()]
        column = np.repeat(list(self.queues), list(map(len, rows)))
        return np.stack([np.concatenate(rows), column], axis=1)[take_turns(column)]


def run_questions(run: RunLabels, site: Ints, columns: Sequence[int]) -> Questions:
    """Ask first where the held-out score is high and no label says yes; people's labels last."""
    queues = {}
    for column in columns:
        label, score = run.labels.values[:, column], run.held_out[:, column]
        human = run.human[:, column] | (run.tagged[run.windows.file_index, column])
        worth = np.where(np.isnan(score), label, score * (1 - np.nan_to_num(label))) + 1e-3
        worth[human] *= 1e-4
        marked = np.flatnonzero((np.fmax(label, score) >= DECISION_POINT) & ~human & ~run.picked)
        sampled = shuffled(marked, run.labels.classes[column], len(label))
        queues[column] = best_first(run.windows, worth, sampled, site)
    return Questions(QUEUE, run.windows, queues)


def candidate_questions(
    table: Scores | Events, classes: Mapping[int, str], site: Ints, window_seconds: int
) -> Questions:
    """Ask about a table's highest scores, and at random about its events or positive windows.

    Args:
        table: Scores or timed events, from `predict` or `search`.
        classes: The classes to ask about, by their columns in the playlist.
        site: A number for the site of each of the table's files.
        window_seconds: Events are widened to whole windows, without which a no would train nothing.
    """
    if isinstance(table, Scores):
        spans, own = table.windows, class_columns(classes.values(), table.classes)
        worths = [table.values[:, column] for column in own]
        marked = [worth >= DECISION_POINT for worth in worths]
    else:
        spans, rows = _spans_of(table, window_seconds)
        label = class_columns(table.label[rows].tolist(), list(classes.values()))
        score = np.ones(len(rows)) if table.score is None else np.nan_to_num(table.score[rows])
        marked = [label == at for at in range(len(classes))]
        worths = [np.where(own, score - score.min(initial=0), np.nan) for own in marked]
    queues = {
        column: best_first(spans, worth, shuffled(np.flatnonzero(own), name, len(spans)), site)
        for (column, name), worth, own in zip(classes.items(), worths, marked, strict=True)
    }
    return Questions(CANDIDATES, spans, queues)


def audit_questions(video: Scores, columns: Sequence[int], reference: Floats | None) -> Questions:
    """Ask at random about the windows that video marks.

    With people's `reference`, as `[window, class]`, ask only about the 10 s clips that they called
    empty, each by its surest window. That is the check of Afolaranmi et al., section 3.3.
    """
    queues, block = {}, block_numbers(video.windows)
    for column in columns:
        rows: Ints = np.flatnonzero(video.values[:, column] >= DECISION_POINT)
        if reference is not None:
            rows = rows[(np.bincount(block, reference[:, column] != 0) == 0)[block[rows]]]
            rows = rows[rank_within(block[rows], video.values[rows, column]) == 0]
        rows = shuffled(rows, video.classes[column], len(video))
        queues[column] = ClassQueue(rows, np.ones(len(rows), bool))
    return Questions(PRECISION if reference is None else MISSING, video.windows, queues)


def _spans_of(events: Events, window_seconds: int) -> tuple[Windows, Ints]:
    """Give the spans to ask about, in order, and the row of `events` that each stands for."""
    rows = np.flatnonzero(events.present & ~events.whole_file)
    first = np.floor(events.start_seconds[rows] / window_seconds + 1e-6)
    count = np.maximum(np.ceil(events.end_seconds[rows] / window_seconds - 1e-6) - first, 1)
    asked = np.minimum(count, max(_LONGEST_SECONDS // window_seconds, 1))
    start = (first + (count - asked) // 2) * window_seconds
    spans = Windows(events.files, events.file_index[rows], start, start + asked * window_seconds)
    order = np.lexsort((start, spans.file_index))
    return spans.take(order), rows[order]
