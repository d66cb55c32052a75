"""Limits far above real use, past which a file is refused before it costs time or memory."""

from pathlib import Path

from earsight.base.errors import EarsightError

MAX_PIXELS = 8192 * 8192
MAX_SIDE = 16384
MAX_CHANNELS = 64
MAX_SAMPLE_RATE = 768_000
MIN_SAMPLE_RATE = 1000
MAX_SAMPLES_PER_SECOND = 64 * 96_000
"""Over all channels: a block is held in memory at its own rate."""
MAX_SAMPLE = 1e6
"""Full scale is 1. Floats may be unscaled integers, but beyond this they are garbage."""
MAX_DURATION_SECONDS = 31 * 24 * 3600
MAX_VIDEO_SECONDS = 30 * 3600
"""For a picture that is read, and for any MP4. A recording is tracked as a whole, and FFmpeg holds
an MP4's whole index for each reader."""
MAX_GAP_SECONDS = 24 * 3600
"""The total of the long spans with neither sound nor picture."""


def check_picture(path: Path | str, width: int, height: int) -> None:
    """Refuse a picture that is too large."""
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise EarsightError(
            f"{path} has a {width}x{height} picture; "
            f"the limit is {MAX_PIXELS:,} pixels and {MAX_SIDE:,} a side"
        )


def check_sound(path: Path | str, sample_rate: int, channels: int) -> None:
    """Refuse sound with too many channels or an extreme rate."""
    if channels > MAX_CHANNELS:
        raise EarsightError(f"{path} has {channels} sound channels; the limit is {MAX_CHANNELS}")
    if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
        raise EarsightError(
            f"{path} has a sample rate of {sample_rate:,} Hz; "
            f"the limits are {MIN_SAMPLE_RATE:,} and {MAX_SAMPLE_RATE:,}"
        )
    if sample_rate * channels > MAX_SAMPLES_PER_SECOND:
        raise EarsightError(
            f"{path} has {channels} channels at {sample_rate:,} Hz; "
            f"the limit is {MAX_SAMPLES_PER_SECOND:,} samples a second in all"
        )


def check_video_length(path: Path, duration_seconds: float) -> None:
    """Refuse a video that would take too much memory in one piece."""
    if duration_seconds > MAX_VIDEO_SECONDS:
        raise EarsightError(
            f"{path} lasts {duration_seconds / 3600:,.1f} hours; the limit for video and MP4 is "
            f"{MAX_VIDEO_SECONDS // 3600}. Split it, as with `ffmpeg -i FILE -c copy -f segment "
            f"-segment_time 3600 -reset_timestamps 1 %03d{path.suffix}`"
        )


def check_times(path: Path, duration_seconds: float, gap_seconds: float) -> None:
    """Refuse a recording that is too long, or is mostly a jump in its timestamps."""
    if duration_seconds > MAX_DURATION_SECONDS:
        raise EarsightError(
            f"{path} lasts {duration_seconds / 86400:,.1f} days by its timestamps; "
            f"the limit is {MAX_DURATION_SECONDS // 86400}"
        )
    if gap_seconds > MAX_GAP_SECONDS:
        raise EarsightError(
            f"{path} has gaps of {gap_seconds / 3600:,.1f} hours in its timestamps; "
            f"the limit is {MAX_GAP_SECONDS // 3600}"
        )
