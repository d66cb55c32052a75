"""What can be asked of a recording, and the 10 s blocks in which it is answered."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from earsight.base.arrays import Bools, Floats, Pixels
from earsight.base.clock import BLOCK_SECONDS


@dataclass(frozen=True)
class SoundRequest:
    """Sound at one rate, mixed to mono or as a stereo pair."""

    sample_rate: int
    channels: Literal[1, 2] = 1


@dataclass(frozen=True)
class FrameRequest:
    """Upright frames at `(k + 0.5) / per_second` seconds, for k = 0, 1, ..."""

    per_second: float
    width: int
    height: int
    fit: Literal["inside", "stretch"] = "inside"
    """`inside` keeps the shape and scales to the largest size that fits, without padding.
    `stretch` fills the size."""
    pixels: Literal["rgb", "grey"] = "rgb"
    tolerance_seconds: float = 0.0
    """With 0, the frame on show at the wanted time. Otherwise one this near that is cheaper to
    decode may be given instead; which one depends only on the file and on this request."""
    earliest: bool = False
    """Within the tolerance, take the first frame that is cheap, and not the nearest."""
    shift_seconds: float = 0.0
    """Added to every time. A shift that is not zero is at least the usual time between frames."""
    follow_keyframes: bool = False
    """Where keyframes come every second or two, take about as many frames, but at times counted
    from each keyframe, so that the rest of the way to the next need not be decoded. A shift that
    would lead into that stretch gives no frame."""


@dataclass(frozen=True, eq=False)
class Sound:
    """One block of sound."""

    samples: Floats
    """`[channel, sample]`, float32. Holes are zeros. The last block may be short."""
    known: Bools
    """One per started second of the block: False where most of that second is a hole."""

    @classmethod
    def without_holes(cls, samples: Floats, sample_rate: int) -> "Sound":
        """Wrap `[channel, sample]` of which every second is known."""
        return cls(samples, np.ones(-(-samples.shape[1] // sample_rate), bool))

    @property
    def known_in_block(self) -> Bools:
        """`known` for all ten seconds of a block: False past the recording's end."""
        return np.pad(self.known, (0, BLOCK_SECONDS - len(self.known)))


@dataclass(frozen=True, eq=False)
class Frames:
    """One block of frames. A wanted time with no picture has no entry."""

    images: Pixels
    """`[frame, y, x, 3]`, or `[frame, y, x]` for grey. One size for the whole recording."""
    wanted_seconds: Floats
    pts_seconds: Floats


@dataclass(frozen=True, eq=False)
class Block:
    """The answers to every request, for one block of a recording."""

    start_seconds: float
    end_seconds: float
    sound: Mapping[SoundRequest, Sound]
    frames: Mapping[FrameRequest, Frames]
    faults: tuple[str, ...] = ()
    """Damage met in this block, each worded to follow the file's name."""
