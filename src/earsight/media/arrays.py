"""A user's waveform or frames to what the file reader would give for the same content."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, Literal

import av
import numpy as np

from earsight.base.arrays import Array, Floats, Pixels
from earsight.base.clock import BLOCK_SECONDS
from earsight.base.errors import EarsightError
from earsight.media import limits
from earsight.media.blocks import FrameRequest, SoundRequest
from earsight.media.mixing import FILTER_SECONDS, mix_and_resample, to_full_scale
from earsight.media.pixels import Scaler

_WAVEFORM = "the waveform"


def to_mono(waveform: Any, sample_rate: float, target_rate: int) -> Floats:
    """Mix and resample a waveform to mono float32 `[sample]` at `target_rate`.

    Args:
        waveform: An array or tensor: `[sample]`, `[channel, sample]` or `[sample, channel]`. Floats
            have a full scale of 1; integers of up to 32 bits have their type's.
        sample_rate: The waveform's rate, in Hz.
        target_rate: The rate to give.

    Raises:
        EarsightError: The waveform is empty or not finite, or its shape, type or rate is unusable.
    """
    stream = SoundConverter(sample_rate, target_rate)
    samples = np.concatenate([stream.push(waveform), stream.close()])
    if not samples.size:
        raise EarsightError(f"{_WAVEFORM} is empty")
    return samples


class SoundConverter:
    """`to_mono` for consecutive chunks of any size. The results, joined, equal it to rounding.

    Sound comes out in whole seconds, each 0.1 s after its end, or at once if the rates are equal.
    With `channels=2` it is `[2, sample]`, not `[sample]`. The first chunk's shorter axis is taken
    for its channels, unless `input_channels` gives their number.
    """

    def __init__(
        self,
        sample_rate: float,
        target_rate: int,
        channels: Literal[1, 2] = 1,
        *,
        input_channels: int | None = None,
    ) -> None:
        given: Any = _to_numpy(sample_rate)[()]
        if not isinstance(given, Real) or given % 1:
            raise EarsightError(f"sample_rate must be a whole number of Hz, not {sample_rate!r}")
        self._rate = int(sample_rate)
        limits.check_sound(_WAVEFORM, self._rate, input_channels or 1)
        self._request = SoundRequest(target_rate, channels)
        self._nothing = np.empty(0 if channels == 1 else (2, 0), np.float32)
        self._wait = 0 if self._rate == target_rate else round(FILTER_SECONDS * self._rate)
        self._channels, self._channel_axis = input_channels, 0
        self._held: list[Floats] = []
        """One second of context, then the `_waiting` samples that have not been given out."""
        self._waiting = 0
        self._closed = False

    def push(self, chunk: Any) -> Floats:
        """Take the next samples, and give the whole seconds that are ready, if any."""
        if self._closed:
            raise EarsightError("the stream is closed")
        samples = self._channels_first(_to_numpy(chunk))
        ready = [self._nothing]
        for start in range(0, samples.shape[1], BLOCK_SECONDS * self._rate):
            part = to_full_scale(samples[:, start : start + BLOCK_SECONDS * self._rate])
            self._held = self._held or [np.zeros((len(part), self._rate), np.float32)]
            self._held.append(part)
            self._waiting += part.shape[1]
            if (seconds := (self._waiting - self._wait) // self._rate) > 0:
                ready.append(self._take(seconds * self._rate))
        return np.concatenate(ready, axis=-1)

    def close(self) -> Floats:
        """End the stream, and give the rest."""
        self._closed = True
        return self._take(self._waiting) if self._waiting else self._nothing

    def _take(self, length: int) -> Floats:
        after = np.zeros((len(self._held[0]), round(FILTER_SECONDS * self._rate)), np.float32)
        samples = np.concatenate([*self._held, after], axis=1)
        self._held = [samples[:, length : self._rate + self._waiting]]
        self._waiting -= length
        mixed = mix_and_resample(samples, self._rate, length, self._request)
        return mixed.ravel() if len(mixed) == 1 else mixed

    def _channels_first(self, samples: Array) -> Array:
        """Check a chunk, and view it as `[channel, sample]`."""
        if samples.ndim not in (1, 2):
            raise EarsightError(
                f"{_WAVEFORM} must be [sample], [channel, sample] or [sample, channel], "
                f"not of shape {samples.shape}"
            )
        if not samples.size:
            return samples.reshape(1, 0)
        if samples.dtype.kind == "f":
            low, high = float(samples.min()), float(samples.max())
            if not -limits.MAX_SAMPLE <= low <= high <= limits.MAX_SAMPLE:
                raise EarsightError(
                    f"{_WAVEFORM} holds NaN, infinity or values far beyond its full scale of 1"
                )
        elif samples.dtype.kind not in "iu" or samples.dtype.itemsize > 4:
            raise EarsightError(
                f"{_WAVEFORM} must hold floats, or integers of up to 32 bits, not {samples.dtype}"
            )
        shape = (samples := np.atleast_2d(samples)).shape
        if self._channels is None:
            limits.check_sound(_WAVEFORM, self._rate, min(shape))
            self._channels = min(shape)
        if self._channels not in shape:
            raise EarsightError(
                f"a chunk of shape {shape} does not have the stream's {self._channels} channels"
            )
        if shape[self._channel_axis] != self._channels:
            self._channel_axis = 1 - self._channel_axis
        return samples.T if self._channel_axis else samples


def fit_frames(frames: Iterable[Any], request: FrameRequest) -> Pixels:
    """Scale RGB frames to a request's size and pixels, as uint8 `[frame, y, x, 3]` or grey.

    Args:
        frames: Arrays or tensors, or one that stacks them: each `[y, x, 3]` or `[3, y, x]`, and
            uint8 or floats from 0 to 1. All are used, whatever times the request names.
        request: The size, fit and kind of pixels to give.

    Raises:
        EarsightError: There are no frames, or a frame's shape or values are unusable.
    """
    scaler, images = None, []
    for frame in frames:
        image = _to_rgb(_to_numpy(frame))
        scaler = scaler or Scaler(request, (image.shape[1], image.shape[0]))
        images.append(scaler.scale(av.VideoFrame.from_ndarray(image, "rgb24")))
    if not images:
        raise EarsightError("there are no frames")
    return np.stack(images)


def _to_rgb(image: Array) -> Pixels:
    if image.ndim != 3 or 3 not in image.shape[::2] or not image.size:
        raise EarsightError(
            f"each frame must be RGB, [y, x, 3] or [3, y, x], not of shape {image.shape}"
        )
    if image.shape[2] != 3:
        image = image.transpose(1, 2, 0)
    limits.check_picture("a frame", image.shape[1], image.shape[0])
    if image.dtype.kind == "f" and 0 <= image.min() <= image.max() <= 1:
        image = np.rint(image * 255.0)
    elif image.dtype != np.uint8:
        raise EarsightError(
            "frames must hold uint8, or floats from 0 to 1, "
            f"not {image.dtype} from {image.min():g} to {image.max():g}"
        )
    return np.ascontiguousarray(image, np.uint8)


def _to_numpy(values: Any) -> Array:
    if hasattr(values, "detach"):  # A PyTorch tensor: maybe on a GPU, or of a type NumPy lacks.
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() else values
        return np.asarray(values.numpy())
    return np.asarray(values)
