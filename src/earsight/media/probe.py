"""What a file holds, found without decoding more than its first frame."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import av

from earsight.base.errors import EarsightError
from earsight.media import limits
from earsight.media.file import MediaFile
from earsight.media.find import absolute_name
from earsight.media.length import measure
from earsight.media.pixels import Orientation
from earsight.media.recording import Recording
from earsight.media.start_time import clock_was_reset, read_start

_FIRST_FRAME_PACKETS = 2000
_LENGTH_TOLERANCE = 0.25
"""A recorder is started and stopped by hand. A larger difference suggests the wrong file."""


def probe(path: Path, sound_file: Path | None = None, *, picture: bool = True) -> Recording:
    """Describe a recording. `sound_file` takes the place of the file's own sound.

    Without `picture`, a file that has sound is described as sound alone, and no frame is decoded.

    Raises:
        EarsightError: The file cannot be read, or is past a limit.
    """
    recording = _probe_file(absolute_name(path), picture)
    if sound_file is None:
        return recording
    try:
        sound = _probe_file(absolute_name(sound_file), picture)
        if sound.sound_path is None:
            raise EarsightError(f"{sound.path} has no sound")
    except EarsightError as error:
        return replace(
            recording, faults=(*recording.faults, f"has an unusable sound file: {error}")
        )
    faults = [f"has a sound file that {fault}" for fault in sound.faults]
    seen, heard = recording.duration_seconds, sound.duration_seconds
    if abs(seen - heard) > max(2, _LENGTH_TOLERANCE * seen):
        faults.append(
            f"is {seen:.0f} s long, but its sound file {sound.path.name} is {heard:.0f} s"
        )
    start = recording.recorded_at
    dated = sound if sound.recorded_at and (not start or clock_was_reset(start)) else recording
    return replace(
        recording,
        sound_path=sound.path,
        duration_seconds=max(recording.duration_seconds, sound.duration_seconds),
        recorded_at=dated.recorded_at,
        recorded_at_origin=dated.recorded_at_origin,
        faults=(*recording.faults, *faults),
    )


def _probe_file(path: Path, picture: bool) -> Recording:
    with MediaFile(path, headers_only=True) as file:
        if file.audio:
            decoder = file.audio.codec_context
            limits.check_sound(path, decoder.sample_rate, decoder.layout.nb_channels)
        # Without sound, only the picture can tell a silent video from a file that is no use.
        looked = picture or not file.audio
        size = _picture_size(file) if looked else None
        faults = []
        if looked and file.video and not size:
            faults.append(_why_no_picture(file.video))
        if file.container.streams.audio and not file.audio:
            faults.append("has sound that cannot be decoded")
        if not size and not file.audio:
            raise EarsightError(f"{path} {' and '.join(faults) or 'holds no sound and no picture'}")
        duration, length_faults = measure(file)
        if size or file.format == "mov":
            limits.check_video_length(path, duration)
        sound_path = path if file.audio else None
        start, origin = read_start(file, duration)
    return Recording(
        path,
        sound_path,
        size,
        duration,
        start,
        faults=(*faults, *length_faults),
        recorded_at_origin=origin,
    )


def _picture_size(file: MediaFile) -> tuple[int, int] | None:
    """Give the size as displayed. Only a decoded frame tells how it is turned."""
    stream = file.video
    if stream is None or not stream.codec_context:
        return None
    limits.check_picture(file.path, stream.codec_context.width, stream.codec_context.height)
    frame = _first_frame(file, stream.codec_context)
    if frame is None:
        return None
    pixel_shape = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1
    width = max(1, round(frame.width * pixel_shape))
    limits.check_picture(file.path, width, frame.height)
    return (frame.height, width) if Orientation.of(frame).transposed else (width, frame.height)


def _why_no_picture(stream: av.VideoStream) -> str:
    # FFmpeg also drops a size past our limit.
    if stream.codec_context and not stream.codec_context.width:
        return f"has a picture of no usable size; the limit is {limits.MAX_PIXELS:,} pixels"
    return "has a picture that cannot be decoded"


def _first_frame(file: MediaFile, decoder: av.VideoCodecContext) -> av.VideoFrame | None:
    for timed in islice(file.packets(("video",)), _FIRST_FRAME_PACKETS):
        try:
            frames = decoder.decode(timed.packet)
            if not frames and timed.packet.is_keyframe and not timed.packet.is_discard:
                frames = decoder.decode(None)
                decoder.flush_buffers()
        except av.FFmpegError:
            decoder.flush_buffers()
            continue
        if frames:
            return frames[0]
    try:
        return next(iter(decoder.decode(None)), None)
    except av.FFmpegError:
        return None
