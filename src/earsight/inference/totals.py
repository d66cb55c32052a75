"""What `predict` gathers from a corpus's scores, one batch of recordings at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from earsight.base.arrays import Ints
from earsight.base.summary import TextTable
from earsight.extract.sources import SourceFile
from earsight.inference.thresholds import EventRule
from earsight.sounds.prediction import Prediction
from earsight.tables.events import Events
from earsight.tables.scores import Scores

_CELLS_PER_BATCH = 1_000_000


def batches(sources: Sequence[SourceFile], classes: int) -> list[range]:
    """Cut recordings into consecutive groups whose scores are small enough to hold."""
    cells = np.cumsum([source.recording.duration_seconds * (classes + 4) for source in sources])
    firsts = np.unique(cells // _CELLS_PER_BATCH, return_index=True)[1].tolist()
    return list(map(range, firsts, [*firsts[1:], len(sources)]))


def decisions_table(
    title: str, classes: Sequence[str], windows: int, positive: Ints, unknown: Ints
) -> TextTable:
    """Tabulate how many of all the windows are positive, negative and unknown for each class."""
    columns = (one.tolist() for one in (positive, windows - positive - unknown, unknown))
    rows = list(zip(classes, *columns, strict=True))
    return TextTable(title, ("class", "positive", "negative", "unknown"), rows)


@dataclass(eq=False)
class Totals:
    """Totals of decisions and of unheard time."""

    classes: tuple[str, ...]
    rule: EventRule
    windows: int = 0
    recordings: int = 0
    seconds: float = 0
    unheard_seconds: float = 0
    unfamiliar_seconds: float = 0

    def __post_init__(self) -> None:
        self._positive, self._unknown = np.zeros((2, len(self.classes)), np.int64)

    def add(self, scores: Scores) -> None:
        """Take in a batch of whole recordings."""
        length = scores.windows.end_seconds - scores.windows.start_seconds
        self.windows += len(scores)
        self.recordings += len(scores.windows.files)
        self.seconds += length.sum()
        self.unheard_seconds += length[~scores.heard].sum()
        self._positive += scores.positive(self.rule.thresholds).sum(axis=0)
        self._unknown += np.isnan(scores.values).sum(axis=0)
        if isinstance(scores, Prediction):
            self.unfamiliar_seconds += length[scores.unfamiliar].sum()

    def table(self) -> TextTable:
        """Count each class's windows by their decision."""
        title = f"{self.windows:,} windows of {self.recordings:,} recordings"
        return decisions_table(title, self.classes, self.windows, self._positive, self._unknown)

    def notes(self) -> list[str]:
        """Say how much sound counts as unheard, and why."""
        reasons = {
            "are unlike anything in training": self.unfamiliar_seconds,
            "are holes, or a dead microphone's silence": self.unheard_seconds
            - self.unfamiliar_seconds,
        }
        return [
            f"{seconds:,.0f} s ({seconds / self.seconds:.0%}) {reason}, and are not heard time."
            for reason, seconds in reasons.items()
            if seconds >= 0.5
        ]


def unfamiliar_spans(scores: Scores) -> Events | None:
    """Give the spans of sound unlike anything in training, if there are any."""
    if not (isinstance(scores, Prediction) and scores.unfamiliar.any()):
        return None
    marks = scores.unfamiliar[:, None].astype(np.float32)
    spans = Scores(scores.windows, ("unfamiliar",), marks, "sounds").events()
    return replace(spans.take(spans.present), score=None)
