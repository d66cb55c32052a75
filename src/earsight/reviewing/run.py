"""A sounds run, as review needs it. The folder may be a stranger's, so nothing in it is trusted."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from earsight.base.arrays import Bools, Floats
from earsight.base.errors import EarsightError
from earsight.corpus.classes import SoundClasses
from earsight.media.limits import MAX_DURATION_SECONDS
from earsight.reviewing.playlist import CachedDetections, Playlist
from earsight.runs import folder
from earsight.runs.description import RANDOM
from earsight.runs.manifest import MANIFEST
from earsight.tables.events import Events
from earsight.tables.groups import group_events
from earsight.tables.names import class_columns, paths_from
from earsight.tables.read import read_events, read_scores
from earsight.tables.reference import reference_for
from earsight.tables.scores import Scores, Windows
from earsight.tables.spans import covered
from earsight.tracking.read import read_tracks

_Offset = Annotated[float, Field(ge=-MAX_DURATION_SECONDS, le=MAX_DURATION_SECONDS)]


class _Details(BaseModel):
    objects: SoundClasses = Field(min_length=1)
    sound_offsets: dict[str, _Offset] = {}
    detections: CachedDetections | None = None


@dataclass(frozen=True, eq=False)
class RunLabels:
    """A run's labels and held-out scores, all as `[window, class]` on the same windows."""

    labels: Scores
    video: Scores
    held_out: Floats
    reference: Floats
    """What people's table says: 1, 0, or NaN where it does not speak."""
    human: Bools
    """The label is a person's."""
    tagged: Bools
    """`[file, class]`: a person says that the sound is somewhere in the recording."""
    picked: Bools
    """`[window]`: it was watched for what it might teach, so no estimate may rest on it."""

    @property
    def windows(self) -> Windows:
        """The windows that every table here shares."""
        return self.labels.windows


def run_playlist(run: folder.Run, cache: Path) -> Playlist:
    """List a run's recordings and classes. No model that it names is fetched or run."""
    if run.manifest.job != "sounds":
        raise EarsightError(
            f"{run.folder} is not a run of `train sounds`, so it has no labels to review"
        )
    try:
        details = _Details.model_validate(run.manifest.details)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise EarsightError(f"{run.folder / MANIFEST} is damaged at {where}") from None
    offsets, recordings = details.sound_offsets, read_events(run.path(folder.RECORDINGS))
    return Playlist(
        cache,
        details.objects,
        recordings.files,
        {},
        dict(zip(paths_from(offsets, str(run.folder)), offsets.values(), strict=True)),
        read_tracks(run.path(folder.TRACKS)) if folder.TRACKS in run.manifest.files else {},
        details.detections,
    ).placed(recordings)


def read_run_labels(run: folder.Run, objects: SoundClasses, people: Events | None) -> RunLabels:
    """Read a run's tables. `people` stands in for the labels that it was trained with."""
    trained = read_scores(run.path(folder.LABELS))
    windows, classes = trained.windows, tuple(objects)
    if (windows.end_seconds - windows.start_seconds).max() > run.manifest.window_seconds + 1e-3:
        raise EarsightError(f"{run.folder / folder.LABELS} has longer windows than {MANIFEST} says")

    def aligned(name: str) -> Floats:
        if name == folder.VIDEO_LABELS and name not in run.manifest.files:
            return np.full((len(windows), len(classes)), np.nan, np.float32)
        table = trained if name == folder.LABELS else read_scores(run.path(name))
        own = table.windows
        if own.files != windows.files or not np.array_equal(
            own.start_seconds, windows.start_seconds
        ):
            raise EarsightError(f"{run.folder / name} has other windows than {folder.LABELS}")
        padded = np.pad(table.values.astype(np.float32), ((0, 0), (0, 1)), constant_values=np.nan)
        return padded[:, class_columns(classes, table.classes)]

    labels, video = aligned(folder.LABELS), aligned(folder.VIDEO_LABELS)
    # A run of 0.1.0 keeps no table of people's labels, but has no third source of labels either.
    human = np.isfinite(labels) & (labels != video) & (run.manifest.format_version == 1)
    unlearned = class_columns(classes, trained.classes) < 0
    labels[:, unlearned] = video[:, unlearned]
    if people is None and folder.REFERENCE in run.manifest.files:
        people = read_events(run.path(folder.REFERENCE))
    reference = reference_for(group_events(people or Events.of([]), objects), windows, classes)
    spoken = np.isfinite(reference.strong)
    watched = Events.of([])
    if folder.WATCHED in run.manifest.files:
        watched = read_events(run.path(folder.WATCHED))
    picked = covered(windows, watched.take(watched.label != RANDOM))
    return RunLabels(
        Scores(windows, classes, np.where(spoken, reference.strong, labels)),
        Scores(windows, classes, video),
        aligned(folder.HELD_OUT),
        reference.strong,
        human | spoken,
        reference.weak == 1,
        picked,
    )
