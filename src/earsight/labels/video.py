"""A corpus's video labels: each recording's tracks, through the recipe's rule."""

from collections.abc import Sequence

import numpy as np

from earsight.base.arrays import Floats
from earsight.base.clock import count_windows
from earsight.base.progress import track
from earsight.corpus.classes import SoundClasses
from earsight.extract.sources import SourceFile, windows_of
from earsight.labels.audibility import audibility_labels
from earsight.labels.union import union_labels
from earsight.recipes.sounds_recipe import SoundsRecipe
from earsight.tables.scores import DECISION_POINT, Scores
from earsight.tracking.tracks import Tracks

_NAMED = 20


def video_labels(
    tracks: Tracks, sources: Sequence[SourceFile], classes: SoundClasses, recipe: SoundsRecipe
) -> Scores:
    """Label every window of `sources` for each class.

    A recording without tracks is unknown, and so is a class with an object that was not looked for.
    """
    return labels_and_streams(tracks, sources, classes, recipe)[0]


def labels_and_streams(
    tracks: Tracks, sources: Sequence[SourceFile], classes: SoundClasses, recipe: SoundsRecipe
) -> tuple[Scores, Floats]:
    """Give `video_labels`, and the score of each window that is unknown only for steady traffic."""
    windows = windows_of(sources, recipe.window_seconds)
    values = np.full((2, len(windows), len(classes)), np.nan, np.float32)
    for index, source in enumerate(track(sources, "Labelling")):
        if (own := tracks.recordings.get(source.recording.path)) is None:
            continue
        seconds = count_windows(source.recording.duration_seconds)
        if recipe.labels.rule == "union":
            both = (union_labels(own, classes, seconds),) * 2
        else:
            both = audibility_labels(own, classes, seconds, recipe.labels)
        rows = windows.rows_of(index)
        values[:, rows] = [
            _widen(one, recipe.window_seconds)[: rows.stop - rows.start] for one in both
        ]
    values[..., [not set(objects) <= set(tracks.classes) for objects in classes.values()]] = np.nan
    labels, graded = values
    return Scores(windows, tuple(classes), labels), np.where(np.isnan(labels), graded, np.nan)


def site_notes(tracks: Tracks) -> list[str]:
    """Name the sites whose sound is unrelated to their picture, or out of step with it."""
    fits = {one.fit.site: one.fit for one in tracks.recordings.values()}
    unrelated = [site for site, fit in fits.items() if not fit.related]
    shifted = [
        f"{site} ({fit.offset_seconds:+g} s)"
        for site, fit in fits.items()
        if fit.related and fit.offset_seconds
    ]
    notes = []
    for sites, text in (
        (unrelated, "Vehicle labels are unknown where the sound does not follow the picture"),
        (shifted, "Labels were moved in time where the sound is out of step with the picture"),
    ):
        more = f" and {len(sites) - _NAMED:,} more" if len(sites) > _NAMED else ""
        notes += [f"{text}: {', '.join(sites[:_NAMED])}{more}"] if sites else []
    return notes


def _widen(labels: Floats, window_seconds: int) -> Floats:
    """A window is positive if any of its seconds is, and negative only if all are."""
    starts = np.arange(0, len(labels), window_seconds)
    highest = np.fmax.reduceat(labels, starts)
    return np.where(highest >= DECISION_POINT, highest, np.maximum.reduceat(labels, starts))
