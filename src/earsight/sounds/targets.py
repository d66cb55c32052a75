"""The training targets: video labels, under people's labels wherever those speak."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from earsight.base.arrays import Array, Bools, Floats, Ints
from earsight.tables.events import Events
from earsight.tables.reference import reference_for
from earsight.tables.scores import DECISION_POINT, Scores


@dataclass(frozen=True, eq=False)
class Targets:
    """Labels for each window, and for whole recordings."""

    labels: Scores
    human: Bools
    """`[window, class]`: the label is a person's."""
    representative: Bools
    """`[window, class]`: a person's, from a complete annotation and not a picked-out answer."""
    weak: Floats
    """`[file, class]`: 1 if the sound is somewhere in the file, 0 if nowhere, else NaN."""
    intermittent: Bools
    """`[class]`: its source, when in view, sounds only now and then."""
    passes: Floats
    """`[window, class]`: the number of pass-bys, or NaN where they are not counted."""
    stream: Floats
    """`[window, class]`: where the video shows only steady traffic, how far one vehicle stands out
    (under 0.5). NaN elsewhere. Such a window's label is unknown."""
    picked: Bools
    """`[window, class]`: it was watched for what it might teach, and no person has labelled it."""

    def unbiased(self) -> "Targets":
        """Forget the `picked` labels. What is left may calibrate and measure a classifier."""
        values, passes, stream = (
            np.where(self.picked, np.nan, one)
            for one in (self.labels.values, self.passes, self.stream)
        )
        return replace(
            self, labels=replace(self.labels, values=values), passes=passes, stream=stream
        )

    @property
    def from_video(self) -> Bools:
        """`[class]`: some of its labels are the video's."""
        return np.asarray((~self.human & ~np.isnan(self.labels.values)).any(axis=0))

    def only(self, columns: Sequence[int]) -> "Targets":
        """Keep some classes."""
        labels = Scores(
            self.labels.windows,
            tuple(self.labels.classes[column] for column in columns),
            self.labels.values[:, columns],
        )
        rest: tuple[Array, ...] = (
            self.human,
            self.representative,
            self.weak,
            self.intermittent,
            self.passes,
            self.stream,
            self.picked,
        )
        return Targets(labels, *(array[..., columns] for array in rest))

    def per_file(self) -> tuple[Ints, Ints]:
        """Count positive and negative labels as `[file, class]`, whole-file ones included."""
        counts = np.stack([self.weak == 1, self.weak == 0]).astype(int)
        values, file = self.labels.values, self.labels.windows.file_index
        for count, side in zip(
            counts, (values >= DECISION_POINT, values < DECISION_POINT), strict=True
        ):
            np.add.at(count, file, side)
        return counts[0], counts[1]


def combine(video: Scores, tables: Sequence[Events], audible: Bools) -> Targets:
    """Lay each table over the video labels and the tables before it.

    Windows that are not `audible` (holes and digital silence) teach nothing.
    """
    values, windows = video.values.copy(), video.windows
    human, representative = np.zeros((2, *values.shape), bool)
    weak = np.full((len(windows.files), len(video.classes)), np.nan, np.float32)
    for table in tables:
        reference = reference_for(table, windows, video.classes)
        speaks = ~np.isnan(reference.strong)
        values[speaks | reference.unsure] = reference.strong[speaks | reference.unsure]
        human = (human | speaks) & ~reference.unsure
        if table.state is None:
            representative |= speaks
        weak = np.where(np.isnan(reference.weak), weak, reference.weak)
    values[~audible] = np.nan
    weak[np.bincount(windows.file_index, audible, len(weak)) == 0] = np.nan
    human &= audible[:, None]
    labels, steady = Scores(windows, video.classes, values), np.zeros(len(video.classes), bool)
    unknown, picked = values * np.nan, np.zeros_like(human)
    return Targets(labels, human, representative & human, weak, steady, unknown, unknown, picked)
