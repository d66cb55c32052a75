"""One open file: its chosen streams, and its packets on the recording's clock."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from earsight.base.errors import EarsightError
from earsight.media import limits
from earsight.media.find import why_not_a_file
from earsight.media.references import References
from earsight.media.wav import RepairedWav, WavLayout, read_layout

Kind = Literal["video", "audio"]

# FFmpeg picks a format by content. Playlists and image sequences would open other files.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,dv,dhav,wav,w64,mp3,flac,aac,aiff,caf,au,amr,wv"
)
_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": FORMATS,
    # Read AVI by its index. Counting its chunks instead would shift the clock at a damaged one.
    "fflags": "+sortdts",
}
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__[:3] == "18." else {}
"""Arguments for `av.open`, without which PyAV 18 refuses a file whose tags are not UTF-8."""
_MAX_READ_ERRORS = 100


class TimedPacket(NamedTuple):
    """A packet, with times in seconds from the start of the file's earliest stream."""

    packet: "av.Packet[Any]"
    kind: Kind
    seconds: float
    """When it is shown or heard."""
    decode_seconds: float
    duration_seconds: float
    can_start: bool
    """Whether decoding can begin here."""


class MediaFile:
    """An open recording. Only the named file is ever read.

    FFmpeg opens a file by decoding a frame, which takes ten times as long as the rest. With
    `headers_only`, it does not in an MP4, whose index gives every time. What only a decoder knows,
    such as interlacing, is then missing from the video stream.
    """

    def __init__(self, path: Path, *, headers_only: bool = False) -> None:
        self.path = path
        self._headers_only = headers_only
        self._open()
        self.format = self.container.format.name.split(",")[0]
        self.size_bytes: int = self.container.size or 0
        self.zero_seconds = (self.container.start_time or 0) / av.time_base

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def _open(self) -> None:
        if reason := why_not_a_file(self.path):
            raise EarsightError(f"{self.path} {reason}")
        with ExitStack() as opened:
            try:
                file = opened.enter_context(self.path.open("rb"))
                head = file.read(12)
                self.wav: WavLayout | None = read_layout(self.path, file)
            except OSError as error:
                raise EarsightError(f"{self.path} cannot be read: {error.strerror}") from error
            options = {"max_pixels": str(limits.MAX_PIXELS)}
            if self._headers_only and _is_mp4(head):
                options["skip_frame"] = "all"
            target: Any = str(self.path.absolute())
            if self.wav and (size := self.wav.packet_bytes):
                # FFmpeg's own packets are so small that handling them takes longer than decoding.
                options |= {"max_size": str(size), "max_probe_packets": "1"}
            if self.wav and self.wav.spans:
                target = RepairedWav(file, self.wav)
            try:
                self.container: InputContainer = opened.enter_context(
                    av.open(target, "r", container_options=_OPTIONS, options=options, **ANY_TAGS)
                )
            except av.FFmpegError as error:
                raise EarsightError(f"{self.path} {_why_unreadable(head, error)}") from error
            self._opened = opened.pop_all()

        streams = self.container.streams
        pictures = [s for s in streams.video if not s.disposition & Disposition.attached_pic]
        best_picture, best_sound = streams.best("video"), streams.best("audio")
        self.video = next((s for s in pictures if s is best_picture), next(iter(pictures), None))
        # A phone's spatial track may have no decoder, while its stereo twin has.
        sounds = [s for s in streams.audio if s.codec_context and s.codec_context.sample_rate]
        self.audio = next((s for s in sounds if s is best_sound), next(iter(sounds), None))
        for stream in streams:
            if stream is not self.video and stream is not self.audio:
                stream.discard = Discard.all
        if self.video and self.video.codec_context:
            self.video.codec_context.thread_count = 1
            self.video.codec_context.options = {"max_pixels": str(limits.MAX_PIXELS)}
        self._at_start = True

    def rewind(self) -> None:
        """Go back to the first packet. A seek to zero would miss it in some formats."""
        if not self._at_start:
            self._opened.close()
            self._open()

    def seek(self, seconds: float, kind: Kind | None = None) -> bool:
        """Ask for the keyframe before a time. Some formats land later, so check what comes."""
        self._at_start = False
        stream = {"video": self.video, "audio": self.audio, None: self.video or self.audio}[kind]
        if stream is None or not stream.time_base:
            return False
        if self.format in ("wav", "w64") and not stream.codec_context.name.startswith("pcm_"):
            return False  # FFmpeg would go by the header's byte rate, which is rounded or wrong.
        try:
            self.container.seek(
                int((seconds + self.zero_seconds) / stream.time_base), stream=stream
            )
        except (av.FFmpegError, OverflowError):
            return False
        return True

    def seek_byte(self, position: int) -> bool:
        """Go to a place in a file that can be read from anywhere, such as a transport stream."""
        self._at_start = False
        try:
            self.container.seek(position, unsupported_byte_offset=True)
        except av.FFmpegError:
            return False
        return True

    def packets(self, kinds: tuple[Kind, ...] = ("video", "audio")) -> Iterator[TimedPacket]:
        """Yield packets from the present position, going on past those that cannot be read."""
        self._at_start = False
        chosen: dict[int, tuple[Kind, float]] = {}
        pairs: tuple[tuple[Kind, Any], ...] = (("video", self.video), ("audio", self.audio))
        for kind, stream in pairs:
            if stream and stream.time_base:
                stream.discard = Discard.default if kind in kinds else Discard.all
                if kind in kinds:  # Packets read while opening come even when discarded.
                    chosen[stream.index] = kind, float(stream.time_base)
        decoder = self.video.codec_context if self.video else None
        references = References(decoder) if decoder else None
        following: dict[Kind, float] = {}
        for packet in self._demux():
            if not packet.size or packet.stream_index not in chosen:
                continue
            kind, tick = chosen[packet.stream_index]
            pts, dts = packet.pts, packet.dts
            stamp = dts if pts is None else pts
            seconds = following.get(kind) if stamp is None else stamp * tick - self.zero_seconds
            if seconds is None:
                continue
            decode_seconds = seconds if dts is None else dts * tick - self.zero_seconds
            duration = (packet.duration or 0) * tick
            following[kind] = seconds + duration
            can_start = kind == "audio" or (
                packet.is_keyframe
                and (not references or references.stands_alone(memoryview(packet)))
            )
            yield TimedPacket(packet, kind, seconds, decode_seconds, duration, can_start)

    def _demux(self) -> Iterator["av.Packet[Any]"]:
        errors = 0
        while errors < _MAX_READ_ERRORS:
            try:
                for packet in self.container.demux():
                    errors = 0
                    yield packet
            except (av.FFmpegError, IndexError) as error:
                # A failing disk is not damage in the file: its holes must not be remembered.
                if isinstance(error, OSError) and not self._disk_works:
                    raise EarsightError(f"{self.path} cannot be read: {error.strerror}") from error
                errors += 1
            else:
                return

    @cached_property
    def _disk_works(self) -> bool:
        """Read every byte: FFmpeg uses the system's error codes for damaged data too."""
        try:
            with self.path.open("rb") as file:
                while file.read(1 << 20):
                    pass
        except OSError:
            return False
        return True


def _is_mp4(head: bytes) -> bool:
    return head[4:8] == b"ftyp"


def _why_unreadable(head: bytes, error: av.FFmpegError) -> str:
    if not head:
        return "is empty"
    if _is_mp4(head):
        return "has no usable index: the recording or the copy was probably interrupted"
    if head.startswith(b"\0\5\26\7"):
        return "is a macOS resource fork, not a recording"
    if head.startswith((b"#EXTM3U", b"ffconcat")):
        return "is a playlist, not a recording"
    if head.startswith(b"version http"):
        return "is a Git LFS pointer, not a recording"
    if head.startswith((b"\0\0\0\1", b"\0\0\1")):
        return "is bare video with no times and no sound; copy it to MP4 with FFmpeg"
    return f"is not a recording in a known format, or its header is damaged ({error.strerror})"
