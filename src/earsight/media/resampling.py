"""Sound from one rate to another, with FFmpeg's resampler.

A PyAV resampler holds megabytes that only the cycle collector frees, so resamplers are lent out
again and again. Each use feeds whole seconds, which leaves one in the phase in which it began.
"""

from functools import lru_cache
from queue import Empty, SimpleQueue

import av
import numpy as np

from earsight.base.arrays import Floats

LEAD_SECONDS = 1


def resample(samples: Floats, from_rate: int, to_rate: int) -> Floats:
    """Resample `[1 or 2, sample]` sound, less its first `LEAD_SECONDS`, which settle the filter.

    The last few milliseconds are not to be relied on either.
    """
    if from_rate == to_rate:
        return samples[:, LEAD_SECONDS * to_rate :]
    layout = "mono" if len(samples) == 1 else "stereo"
    idle = _idle_resamplers(layout, from_rate, to_rate)
    try:
        resampler, owed = idle.get_nowait()
    except Empty:
        resampler, owed = av.AudioResampler("fltp", layout, to_rate, threads=1), 0

    padded = np.pad(samples, [(0, 0), (0, -samples.shape[1] % from_rate)])
    frame = av.AudioFrame.from_ndarray(padded, "fltp", layout)
    frame.sample_rate = from_rate
    parts = [part.to_ndarray() for part in resampler.resample(frame)]
    result: Floats = np.concatenate(parts, axis=1, dtype=np.float32)
    # The filter holds back a few samples, which come out at the start of its next use.
    idle.put((resampler, owed + padded.shape[1] // from_rate * to_rate - result.shape[1]))
    return result[:, owed + LEAD_SECONDS * to_rate :]


@lru_cache(maxsize=32)
def _idle_resamplers(*_: object) -> SimpleQueue[tuple[av.AudioResampler, int]]:
    return SimpleQueue()
