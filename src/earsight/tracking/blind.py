"""When the picture says nothing: dark, blocked or frozen, or from a camera that travels."""

import numpy as np

from earsight.base.arrays import Bools
from earsight.extract.chunks import STRETCH_SECONDS
from earsight.extract.detections import Detections

_LEAST_CONTRAST = 0.06
_LEAST_DETAIL = 0.002
_STILL = 0.005
_LIVELY = 0.1
_PARALLAX = 0.4
_STRONG_PARALLAX = 0.7
_TRAVEL_SECONDS = 7


def blind_frames(detections: Detections, moving: Bools) -> Bools:
    """Mark the frames that cannot show that a source is absent.

    Args:
        detections: One recording's.
        moving: Per frame, whether an object is moving in it.
    """
    featureless = (detections.contrast < _LEAST_CONTRAST) | (detections.detail < _LEAST_DETAIL)
    return featureless | _frozen(detections, moving)


def travelling_frames(detections: Detections) -> Bools:
    """Mark the frames of a camera that is carried or driven, in which parked things seem to move.

    Those have strong parallax, or some in half the frames around them.
    """
    seconds = detections.frame_seconds
    first, stop = np.searchsorted(
        seconds, [seconds - _TRAVEL_SECONDS, seconds + _TRAVEL_SECONDS + 0.01]
    )
    count = np.append(0, np.cumsum(detections.parallax >= _PARALLAX))
    lasting = 2 * (count[stop] - count[first]) >= stop - first
    return np.asarray(lasting | (detections.parallax >= _STRONG_PARALLAX))


def _frozen(detections: Detections, moving: Bools) -> Bools:
    """Find runs of identical frames that a live camera would not have given.

    A surveillance codec repeats an empty street exactly, and those are the best negatives there
    are. So a run is frozen only if it is the whole recording, or if it interrupts a picture that
    was flickering with noise, or an object in mid-motion that then stays in view.
    """
    still = detections.activity < _STILL
    frozen = np.zeros(len(still), bool)
    sure = detections.frame_index[detections.first_of_object & (detections.score >= 0.5)]
    objects = np.bincount(sure, minlength=len(still))
    # Frames on either side of a part that was not watched are no neighbours.
    stretch = np.cumsum(np.diff(detections.frame_seconds, prepend=0) > STRETCH_SECONDS)
    for first, stop in np.flatnonzero(np.diff(still, prepend=False, append=False)).reshape(-1, 2):
        around = np.r_[max(0, first - 2) : first, stop : min(stop + 2, len(still))]
        around = around[
            (stretch[around] >= stretch[first]) & (stretch[around] <= stretch[stop - 1])
        ]
        noisy = ((detections.activity[around] > _LIVELY) & ~moving[around]).any()
        busy = len(around) and (detections.activity[around] > 3 * _LIVELY).all()
        stuck = first - 1 in around and moving[first - 1] and objects[first] >= objects[first - 1]
        frozen[first:stop] = stop - first >= 2 and (still.all() or noisy or busy or stuck)
    return frozen
