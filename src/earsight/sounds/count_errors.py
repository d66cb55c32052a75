"""Count the events of held-out sites, and measure the counts against the labels."""

from dataclasses import replace

import numpy as np

from earsight.base.arrays import Floats, Ints
from earsight.metrics.count_error import CountError, measure_count_error
from earsight.sounds.prediction import Prediction
from earsight.sounds.targets import Targets
from earsight.sounds.train import HeldOut
from earsight.tables.events import Events
from earsight.tables.names import class_columns
from earsight.tables.scores import Scores
from earsight.tables.spans import overlaps

_SPAN_SECONDS = 60
"""Counts are compared over spans this long, within which errors of timing cancel."""


def held_out_events(unseen: HeldOut) -> Events:
    """Give the events that `predict` would, from the models that had not seen each site."""
    scores = unseen.scores
    events = Prediction(
        scores.windows,
        scores.classes,
        scores.values,
        "sounds",
        unfamiliar=unseen.unfamiliar >= 0.5,
        passes=unseen.passes,
        level=np.zeros(len(scores), np.float32),
        decided=True,
    ).events()
    return replace(events, level=None)


def count_errors(
    events: Events, unseen: HeldOut, targets: Targets, site: Ints
) -> dict[str, CountError | None]:
    """Measure each class's held-out `events`, given a number for each recording's site.

    A class that passes by is set against its pass-bys, and any other against its merged labels.
    """
    labels, windows = targets.labels, targets.labels.windows
    counted = _per_window(events, labels)
    merged = _per_window(replace(labels, task="sounds").events(), labels)
    reference = np.where(np.isnan(labels.values), np.nan, merged)
    passing = unseen.counted
    reference[:, passing] = targets.passes[:, passing]
    reference[(unseen.unfamiliar >= 0.5) | ~unseen.scores.heard] = np.nan
    keys = np.stack([windows.file_index, windows.start_seconds // _SPAN_SECONDS], axis=1)
    seconds, errors = windows.end_seconds - windows.start_seconds, {}
    for column, name in enumerate(labels.classes):
        known = np.isfinite(reference[:, column])
        spans, span = np.unique(keys[known], axis=0, return_inverse=True)
        columns = reference[:, column], counted[:, column], seconds
        true, found, lengths = (np.bincount(span, one[known]).astype(float) for one in columns)
        against = "pass-bys in the video" if passing[column] else "events in the video labels"
        if known.any() and targets.human[known, column].mean() > 0.5:
            against = "people's events"
        sites = site[spans[:, 0].astype(int)]
        # An animal in view says only that it sounds somewhere, so those labels hold no events.
        vague = targets.intermittent[column] and against != "people's events"
        error = None if vague else measure_count_error(true, found, lengths, sites, against)
        if error and against == "pass-bys in the video":
            # Busy streets hide vehicles from the ear. A quieter site may hide none.
            error.ratio = min(error.ratio[0], 1), error.ratio[1]
        errors[name] = error
    return errors


def _per_window(events: Events, like: Scores) -> Floats:
    """Count `[window, class]` the events whose middles lie there."""
    real = events.take(events.present)
    middle = (real.start_seconds + real.end_seconds) / 2
    event, window = overlaps(like.windows, real.files_in(like.windows.files), middle, middle)
    counts = np.zeros(like.values.shape)
    np.add.at(counts, (window, class_columns(real.label.tolist(), like.classes)[event]), 1)
    return counts
