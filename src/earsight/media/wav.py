"""WAV, RF64 and Wave64 headers, and a view of the sound where FFmpeg would go by a wrong one."""

import io
import re
import struct
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from earsight.base.digests import file_stamp

_KEPT_CHUNKS = (b"fmt ", b"ds64", b"bext", b"LIST", b"guan", b"wamd")
_MAX_CHUNKS = 256
_MAX_KEPT_BYTES = 1 << 16
_SLACK_BYTES = 1024
"""So few bytes too many or too few are a stray tag or padding, and not sound."""
_AUDIOMOTH_BLOCK = 512
_UNCOMPRESSED = (1, 3, 0xFFFE)
"""The format tags of integers, of floats, and of either with a channel mask."""

Span = tuple[int | None, int]
"""An offset in the file and a length, in bytes. Without an offset, so many zeros."""


@dataclass(frozen=True)
class WavLayout:
    """Where a file's sound really lies, and its other chunks."""

    chunks: tuple[tuple[bytes, bytes], ...]
    """The name and content of the format and metadata chunks."""
    spans: tuple[Span, ...] | None
    """The bytes of sound in order, or None if the header has them right."""
    is_cut: bool
    fault: str | None

    def chunk(self, name: bytes) -> bytes:
        """Give the content of all chunks with a name, which is empty if there are none."""
        return b"".join(content for other, content in self.chunks if other == name)

    @property
    def packet_bytes(self) -> int | None:
        """The size of half a second of uncompressed sound, within FFmpeg's limits on a packet."""
        form = self.chunk(b"fmt ")
        if _number(form[:2]) not in _UNCOMPRESSED:
            return None
        return min(max(_number(form[4:8]) // 2 * _number(form[12:14]), 1 << 10), 1 << 22)


def read_layout(path: Path, file: BinaryIO) -> WavLayout | None:
    """Walk an open file's chunks. Give None if it is not a WAV file with a format and sound."""
    head = _read_at(file, 0, 40)
    is_wave64 = head[:4] + head[24:28] == b"riffwave"
    if not is_wave64 and head[:4] + head[8:12] not in (b"RIFFWAVE", b"RF64WAVE", b"BW64WAVE"):
        return None
    end = file.seek(0, io.SEEK_END)
    header, align, at = (24, 8, 40) if is_wave64 else (8, 2, 12)
    chunks: dict[bytes, list[bytes]] = {}
    data = None
    for _ in range(_MAX_CHUNKS):
        if len(raw := _read_at(file, at, header)) < header:
            break
        name, at = raw[:4], at + header
        size = (
            max(0, int.from_bytes(raw[16:], "little") - header) if is_wave64 else _number(raw[4:])
        )
        if name == b"data" and data is None:
            stated = _number(chunks[b"ds64"][0][8:16]) if b"ds64" in chunks else size
            size = _true_size(file, at, stated, end)
            data = at, stated, size
        elif name in _KEPT_CHUNKS:
            chunks.setdefault(name, []).append(file.read(min(size, _MAX_KEPT_BYTES)))
        at = min(at + size + -size % align, end)
    if data is None or b"fmt " not in chunks:
        return None

    start, stated, size = data
    # Programs that cannot go back to write the size state zero, or one of the largest numbers.
    is_stated = 0 < stated < 2**62 and not 0x7FFF0000 <= stated % 2**31 <= 0x7FFFFFFF
    spans: tuple[Span, ...] = ((start, size),)
    if _is_triggered(path, chunks):
        spans = _triggered_spans(path, file_stamp(path), start, size)
    fault = None
    if is_stated and (size - stated) % 2**32 and size > stated:
        fault = f"has an unfinished header, which states {stated / size:.0%} of it; all is read"
    elif _read_at(file, start + size + size % 2, 4) == b"RIFF":
        fault = "has another WAV file joined to its end, which is not read"
    return WavLayout(
        tuple((name, one) for name in chunks if name != b"ds64" for one in chunks[name]),
        None if spans == ((start, size),) and size <= stated < 2**62 else spans,
        is_cut=is_stated and stated > size + _SLACK_BYTES,
        fault=fault,
    )


def _true_size(file: BinaryIO, start: int, stated: int, end: int) -> int:
    """Believe a data chunk's size, or that past 4 GiB, only if no more sound follows it."""
    available = end - start
    if stated >= available:
        return available
    size = stated + (available - stated) // 2**32 * 2**32
    rest, after = available - size, _read_at(file, start + size, 4096)
    if stated and (rest < _SLACK_BYTES or not any(after + _read_at(file, end - 4096, 4096))):
        return size
    # Writers differ on padding, and tagging programs append what is no chunk.
    follows = re.match(rb"\0{0,7}(?:ID3[\2-\4]|APETAGEX|[A-Za-z_][\w ]{3}(....))", after, re.DOTALL)
    is_wave64_chunk = b"\xf3\xac\xd3\x11" in after[:16] or b"\x2f\x91\xcf\x11" in after[:16]
    if is_wave64_chunk or (follows and _number(follows[1] or b"") <= rest):
        return size
    return available


def _is_triggered(path: Path, chunks: dict[bytes, list[bytes]]) -> bool:
    """Tell an AudioMoth file that leaves out quiet periods, by its name or its comment."""
    comment = b"".join(chunks.get(b"LIST", []))
    named = re.search(r"\d{6}T\b", path.stem) or (
        b"AudioMoth" in comment and b"hreshold" in comment
    )
    return bool(named) and chunks[b"fmt "][0][12:16] == struct.pack("<HH", 2, 16)


@lru_cache(maxsize=8)
def _triggered_spans(path: Path, _stamp: object, start: int, size: int) -> tuple[Span, ...]:
    """Put back the quiet periods as zeros, as AudioMoth's own expander does.

    Each is one aligned 512-byte block: its length in blocks as 32 samples of -1 or 1, then zeros.
    """
    spans: list[Span] = []
    end, step = start + size, 8192 * _AUDIOMOTH_BLOCK
    with path.open("rb") as file:
        for at in range(start + -start % _AUDIOMOTH_BLOCK, end, step):
            raw = _read_at(file, at, min(step, end - at))
            blocks = np.frombuffer(raw, "<i2", len(raw) // _AUDIOMOTH_BLOCK * 256).reshape(-1, 256)
            rows = np.flatnonzero((np.abs(blocks[:, :32]) == 1).all(axis=1))
            for row in rows[~blocks[rows, 32:].any(axis=1)].tolist():
                if count := _number(np.packbits(blocks[row, :32] > 0, bitorder="little").tobytes()):
                    marker = at + row * _AUDIOMOTH_BLOCK
                    spans += [(start, marker - start), (None, count * _AUDIOMOTH_BLOCK)]
                    start = marker + _AUDIOMOTH_BLOCK
    return (*spans, (start, end - start))


class RepairedWav(io.RawIOBase):
    """A read-only RF64 file made of a true header and spans of another file, which is untouched."""

    def __init__(self, file: BinaryIO, layout: WavLayout) -> None:
        self._file, self._spans = file, layout.spans or ()
        size = sum(length for _, length in self._spans)
        chunks = [(b"ds64", struct.pack("<QQQI", 0, size, 0, 0)), *layout.chunks]
        self._header = b"RF64\xff\xff\xff\xffWAVE"
        for name, content in chunks:
            self._header += name + struct.pack("<I", len(content)) + content
            self._header += bytes(len(content) % 2)
        self._header += b"data\xff\xff\xff\xff"
        lengths = (length for _, length in self._spans)
        self._starts = list(accumulate(lengths, initial=len(self._header)))
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._starts[-1])[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self._starts, self._at) - 1
        if index < 0:
            found = self._header[self._at :][: len(buffer)]
        elif index < len(self._spans):
            (offset, length), into = self._spans[index], self._at - self._starts[index]
            count = min(len(buffer), length - into)
            found = bytes(count) if offset is None else _read_at(self._file, offset + into, count)
        else:
            return 0
        buffer[: len(found)] = found
        self._at += len(found)
        return len(found)


def _read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(max(0, offset))
    return file.read(count)


def _number(raw: bytes) -> int:
    return int.from_bytes(raw, "little")
