"""Pass-bys: one event for each vehicle that goes past the camera."""

import numpy as np

from earsight.corpus.classes import SoundClasses
from earsight.recipes.labels import LabelSettings
from earsight.tables.events import Events, Row
from earsight.tables.names import strings
from earsight.tracking.approaches import closest_approaches
from earsight.tracking.tracks import Tracks


def pass_bys(tracks: Tracks, classes: SoundClasses, settings: LabelSettings) -> Events:
    """Give an event for each vehicle of `classes` whose track crosses a third of the picture.

    Each is the second around the closest approach, with the vehicle's `direction` in the picture
    (left, right, up or down). A recording with none has one row with an empty label, unless it
    shows nothing or its sound is unrelated to its picture.
    """
    rows: list[Row] = []
    score, direction = [], []
    for path, own in tracks.recordings.items():
        if not own.fit.related:
            continue
        before = len(rows)
        for row, travel in zip(*closest_approaches(own, settings), strict=True):
            seconds = float(own.frame_seconds[own.frame_index[row]]) + own.fit.offset_seconds
            axis = int(np.abs(travel).argmax())
            for name, objects in classes.items():
                if (
                    own.classes[own.class_index[row]] in objects
                    and 0 <= seconds <= own.frame_seconds[-1] + 0.5
                ):
                    rows.append((path, max(seconds - 0.5, 0), seconds + 0.5, name))
                    score.append(own.score[row])
                    direction.append(
                        (("left", "right"), ("up", "down"))[axis][int(travel[axis] > 0)]
                    )
        if len(rows) == before and own.shows_traffic.any():
            rows.append((path, np.nan, np.nan, ""))
            score.append(np.nan)
            direction.append("")
    vehicles = (name for name, objects in classes.items() if set(objects) & set(settings.vehicles))
    return Events.of(
        rows, score=np.array(score), direction=strings(direction), vocabulary=tuple(vehicles)
    )
