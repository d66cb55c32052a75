"""How long a file really is. Headers overstate cut files, and some state nothing."""

import math
from itertools import islice, pairwise

import av

from earsight.base.errors import EarsightError
from earsight.media import limits
from earsight.media.source import Source
from earsight.media.timeline import frame_interval, longest_hold

_AGREEMENT_SECONDS = 0.1
"""Within this, the header is believed: it knows about codec padding, and packets do not."""
_CUT_SECONDS = 1.0
_SPARSE_BYTES_PER_SECOND = 500
"""Below this, a file may be mostly a jump in its timestamps, and is small enough to scan."""
_LONG_GAP_SECONDS = 60
_TRANSPORT_BYTES = (188, 192, 204)
"""The sizes in which a transport stream's packets come."""
_BROADCAST_FORMATS = ("mpegts", "mpeg")
_ESTIMATED_FORMATS = (*_BROADCAST_FORMATS, "aac", "amr")


def measure(source: Source) -> tuple[float, tuple[str, ...]]:
    """Give the duration in seconds and any fault, reading only the end of an ordinary file."""
    stated = max(0, source.container.duration or 0) / av.time_base
    size = source.size_bytes
    if source.format in _BROADCAST_FORMATS:
        _check_clock(source)
    end, gaps, is_torn = -math.inf, 0.0, False
    back = 2.0
    while end == -math.inf and back < stated < size / _SPARSE_BYTES_PER_SECOND:
        if source.seek(stated - back, "audio" if _sound_ends_last(source) else None):
            end, gaps, is_torn = _scan(source)
        back *= 8
    if end == -math.inf:
        source.rewind()
        end, gaps, is_torn = _scan(source)
    if end <= 0:
        raise EarsightError(f"{source.path} holds no sound and no picture")
    limits.check_times(source.path, end, gaps)

    if abs(stated - end) <= _AGREEMENT_SECONDS:
        return stated or end, _size_faults(source, end, is_torn)
    # Matroska and FLV count their length from timestamp zero, not from the first packet.
    missing = min(stated - end, abs(stated - end - source.zero_seconds))
    if missing > _CUT_SECONDS and _states_its_length(source):
        return round(end, 6), (f"is cut short: only {end:.1f} s of {stated:.1f} s are there",)
    return round(end, 6), _size_faults(source, end, is_torn)


def _sound_ends_last(source: Source) -> bool:
    """In MP4 a seek by the picture, if that ended early, would mean reading all the sound."""
    video, audio = source.video, source.audio
    if source.format != "mov" or not (video and audio and video.time_base and audio.time_base):
        return False
    return (audio.duration or 0) * audio.time_base > (video.duration or 0) * video.time_base + 1


def _scan(source: Source) -> tuple[float, float, bool]:
    """Read on to the end: give its time, the total of long gaps, and whether a packet is torn."""
    end, gaps = -math.inf, 0.0
    interval = frame_interval(source.video) if source.video else 0.0
    hold = longest_hold(source.video) if source.video else 0.0
    is_torn = False
    for stamped in source.packets():
        is_torn |= stamped.packet.is_corrupt
        if stamped.packet.is_discard or (stamped.packet.is_corrupt and stamped.kind == "video"):
            continue
        lasts = stamped.duration_seconds
        # MP4 books a hole as some frame's duration, and not always that of the frame before it.
        if stamped.kind == "video" and not 0 < lasts <= hold:
            lasts = interval
        if lasts > _LONG_GAP_SECONDS:
            gaps += lasts
        if end > -math.inf and stamped.seconds - end > _LONG_GAP_SECONDS:
            gaps += stamped.seconds - end
        end = max(end, stamped.seconds + lasts)
    return end, gaps, is_torn


def _states_its_length(source: Source) -> bool:
    """Tell a stated length from FFmpeg's guess, which a whole file need not reach."""
    if source.format == "mp3":
        return source.zero_seconds > 0  # Only a header with the length also states a lead-in.
    return source.format not in _ESTIMATED_FORMATS


def _size_faults(source: Source, seconds: float, is_torn: bool) -> tuple[str, ...]:
    """Notice a cut in the formats whose length FFmpeg takes from what is there."""
    cut = (f"is cut short: only {seconds:.1f} s are there",)
    if source.format == "mpegts":
        return cut if all(source.size_bytes % unit for unit in _TRANSPORT_BYTES) else ()
    if source.format not in ("wav", "avi"):
        return cut if is_torn and source.format in ("mov", "mpeg", "asf") else ()
    with source.path.open("rb") as file:
        head = file.read(8)
    stated_bytes = int.from_bytes(head[4:], "little")
    # Programs that write to a pipe state one of the largest sizes.
    is_stated = head[:4] == b"RIFF" and not 0x7FFF0000 <= stated_bytes % 2**31 <= 0x7FFFFFFF
    return cut if is_stated and stated_bytes > source.size_bytes + 1024 else ()


def _check_clock(source: Source) -> None:
    """Refuse recordings joined end to end, where one time would name several moments."""
    times = []
    size = source.size_bytes
    steps = 32
    for position in [size * step // steps for step in range(steps)]:
        if source.seek_byte(position):
            sample = sorted(stamped.decode_seconds for stamped in islice(source.packets(), 5))
            times += sample[len(sample) // 2 :][:1]
    if any(later < earlier - 3 for earlier, later in pairwise(times)):
        raise EarsightError(
            f"{source.path} has a clock that starts again part of the way through, as in joined "
            "files; give the parts separately, or copy it to MP4 with FFmpeg"
        )
