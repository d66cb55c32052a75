"""A video stream's packets to blocks of frames, decoding only what the wanted frames depend on."""

import math
from collections import deque
from collections.abc import Sequence

import av
import numpy as np

from earsight.base.arrays import Pixels
from earsight.media.blocks import FrameRequest, Frames
from earsight.media.file import TimedPacket
from earsight.media.pixels import Scaler, image_shape
from earsight.media.references import References
from earsight.media.timeline import (
    MAX_TOLERANCE_SECONDS,
    CodedFrame,
    Timeline,
    frame_interval,
    longest_hold,
)

_UNSTAMPED_FORMATS = ("avi", "asf", "mpeg")
"""These do not say, for every packet, when its frame is shown."""
_MAX_REORDER = 16
_MAX_BACKLOG = 600
"""The most packets held in the hope of skipping them, or in case they must be decoded again."""
_INTERLACED_ORDERS = (2, 3, 4, 5)


def margin_seconds(stream: av.VideoStream) -> float:
    """Give how far around a block its frames may lie."""
    return longest_hold(stream) + MAX_TOLERANCE_SECONDS


def no_frames(request: FrameRequest, picture_size: tuple[int, int] | None) -> Frames:
    """Make a block with no picture."""
    images = np.empty((0, *image_shape(request, picture_size)), np.uint8)
    return Frames(images, np.empty(0), np.empty(0))


class PictureTrack:
    """Queues packets, and runs the decoder over those that matter."""

    def __init__(
        self,
        stream: av.VideoStream,
        file_format: str,
        requests: Sequence[FrameRequest],
        picture_size: tuple[int, int],
        start_seconds: float,
        duration_seconds: float,
    ) -> None:
        self._decoder = decoder = stream.codec_context
        self._picture_size = picture_size
        self._duration_seconds = duration_seconds
        self._scalers = {request: Scaler(request, picture_size) for request in requests}
        self._references = References(decoder)
        self._timeline = Timeline(stream)

        # Without showing times, a frame is known by when it leaves the decoder: `_delay` packets
        # after the one whose turn it takes.
        self._stamped = file_format not in _UNSTAMPED_FORMATS
        self._delay = 0 if self._stamped else decoder.reorder_depth
        self._shift = self._delay * frame_interval(stream) if file_format == "mpeg" else 0.0
        # The two fields of a frame may be separate packets, of which only the first comes out.
        self._may_skip = not self._delay and decoder.field_order not in _INTERLACED_ORDERS

        self._queue: deque[CodedFrame] = deque()
        self._in_decoder: dict[int, CodedFrame] = {}
        self._count = 0
        self._since_key: list[CodedFrame] = []
        self._running = False
        self._damaged = True
        self._clean_from = -math.inf
        self._previous: tuple[CodedFrame, av.VideoFrame] | None = None

        self._keep_from = start_seconds - margin_seconds(stream)
        self._kept: dict[CodedFrame, av.VideoFrame] = {}
        self._wanted: dict[CodedFrame, set[FrameRequest]] = {}
        self._images: dict[tuple[CodedFrame, FrameRequest], Pixels] = {}

    def add(self, timed: TimedPacket) -> None:
        packet = timed.packet
        seconds = timed.seconds if self._stamped else timed.decode_seconds + self._shift
        disposable = self._may_skip and self._references.is_disposable(memoryview(packet))
        coded = CodedFrame(
            packet, self._count, seconds, timed.duration_seconds, timed.can_start, disposable
        )
        coded.is_damaged = packet.is_corrupt
        self._count += 1
        self._queue.append(coded)
        if not packet.is_discard:
            self._timeline.add(coded)
        if coded.is_key and seconds <= self._keep_from and not self._delay:
            self._jump_to(coded)
            self._timeline.forget_before(self._keep_from)
        elif len(self._queue) > _MAX_BACKLOG and seconds < self._keep_from:
            self._feed()
            self._timeline.forget_before(self._keep_from)

    def take(
        self, start: float, end: float, is_last: bool
    ) -> tuple[dict[FrameRequest, Frames], list[float]]:
        """Decode a block: give its frames for each request, and the times lost to damage."""
        chosen: dict[FrameRequest, list[tuple[float, CodedFrame]]] = {}
        for request in self._scalers:
            chosen[request] = []
            times = self._timeline.wanted(request, start, end, self._duration_seconds)
            for seconds in times.tolist():
                if coded := self._timeline.choose(seconds, request):
                    chosen[request].append((seconds, coded))
                    self._wanted.setdefault(coded, set()).add(request)

        next_wanted = min(
            self._timeline.next_wanted(request, end, self._duration_seconds)
            for request in self._scalers
        )
        self._keep_from = math.inf if is_last else self._timeline.first_needed(next_wanted)
        self._decode_wanted()
        self._timeline.forget_before(next_wanted)
        self._kept = {c: frame for c, frame in self._kept.items() if c.seconds >= self._keep_from}

        answers, lost = {}, []
        for request, pairs in chosen.items():
            found = [(at, coded) for at, coded in pairs if (coded, request) in self._images]
            lost += [at for at, coded in pairs if (coded, request) not in self._images]
            answers[request] = no_frames(request, self._picture_size)
            if found:
                answers[request] = Frames(
                    np.stack([self._images[coded, request] for _, coded in found]),
                    np.array([at for at, _ in found]),
                    np.array([coded.seconds for _, coded in found]),
                )
        self._images.clear()
        return answers, lost

    def _decode_wanted(self) -> None:
        for coded, frame in self._kept.items():
            self._deliver(coded, frame)
        for coded in sorted(self._wanted, key=lambda coded: coded.seconds):
            if key := self._last_key(min(coded.seconds, self._keep_from), coded.serial):
                self._jump_to(key)
            while self._queue and self._queue[0].serial <= coded.serial + self._delay:
                self._feed()
        # Reordering holds frames back until later packets come, or until the decoder is drained.
        for _ in range(4 * _MAX_REORDER):
            if not any(coded in self._wanted for coded in self._in_decoder.values()):
                break
            if self._queue and self._keep_from < math.inf:
                self._feed()
            else:
                self._drain()
                # The picture may go on after a hole, from the same keyframe.
                self._queue.extendleft(reversed(self._since_key))
        self._wanted.clear()

    def _last_key(self, seconds: float, serial: int) -> CodedFrame | None:
        """Find the last queued keyframe from which a frame can be decoded."""
        last = None
        for coded in self._queue:
            if coded.serial > serial - (_MAX_REORDER if self._delay else 0):
                break
            if coded.is_key and coded.seconds <= seconds:
                last = coded
        return last

    def _jump_to(self, key: CodedFrame) -> None:
        if self._queue[0] is not key:
            self._drain()
            while self._queue[0] is not key:
                self._queue.popleft()

    def _feed(self) -> None:
        coded = self._queue.popleft()
        packet = coded.packet
        if coded.is_key or len(self._since_key) > _MAX_BACKLOG:
            self._since_key = []
        if coded.is_key or self._since_key:
            self._since_key.append(coded)
        if packet.is_keyframe and self._damaged:
            self._drain()
            self._damaged, self._clean_from = False, coded.seconds
        self._damaged |= coded.is_damaged and not coded.is_disposable
        if self._damaged or coded.is_damaged:
            return
        # Frames shown before a keyframe but stored after it may need the frames before that too.
        coded.is_damaged = coded.seconds < self._clean_from
        skip = coded.is_disposable and coded not in self._wanted and coded.seconds < self._keep_from
        self._decoder.skip_frame = "NONREF" if skip else "DEFAULT"
        self._running = True
        if not skip:
            self._in_decoder[coded.serial] = coded
            self._in_decoder.pop(coded.serial - 4 * _MAX_REORDER, None)
        packet.pts = packet.dts = coded.serial
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            self._mark_damaged(coded)
            return
        for frame in frames:
            self._receive(coded.serial - self._delay if self._delay else frame.pts, frame)

    def _drain(self) -> None:
        """Take the frames that the decoder holds back. It can then go on only from a keyframe."""
        if self._running:
            try:
                frames = self._decoder.decode(None)
            except av.FFmpegError:
                frames = []
            turns = sorted(self._in_decoder)[-len(frames) :]
            for turn, frame in zip(turns, frames, strict=False):
                self._receive(turn if self._delay else frame.pts, frame)
            self._decoder.flush_buffers()
        self._in_decoder.clear()
        self._running, self._damaged, self._previous = False, True, None

    def _receive(self, serial: int | None, frame: av.VideoFrame) -> None:
        coded = None if serial is None else self._in_decoder.pop(serial, None)
        if coded is None:
            return
        if frame.is_corrupt:
            self._mark_damaged(coded)
        self._deliver(coded, frame)
        # A packet with no frame of its own, such as a second field, leaves the last one on show.
        for passed in [c for c in self._in_decoder.values() if c.seconds < coded.seconds]:
            if self._previous and self._previous[0].serial == passed.serial - 1:
                del self._in_decoder[passed.serial]
                passed.is_damaged |= self._previous[0].is_damaged
                self._deliver(passed, self._previous[1])
        self._previous = coded, frame

    def _deliver(self, coded: CodedFrame, frame: av.VideoFrame) -> None:
        if coded.is_damaged:
            return
        for request in self._wanted.pop(coded, ()):
            self._images[coded, request] = self._scalers[request].scale(frame)
        if coded.seconds >= self._keep_from:
            self._kept[coded] = frame

    def _mark_damaged(self, coded: CodedFrame) -> None:
        """Give up a frame, and all that may depend on it, until the next keyframe."""
        coded.is_damaged = True
        if coded.is_disposable:
            return
        for later in self._in_decoder.values():
            if later.serial > coded.serial:
                if later.is_key:
                    self._clean_from = later.seconds
                    return
                later.is_damaged = True
        self._damaged = True
