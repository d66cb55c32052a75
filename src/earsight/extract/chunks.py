"""A chunk: a few minutes of one recording. It is the unit of caching and resume."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from earsight.base.clock import BLOCK_SECONDS, count_windows
from earsight.base.digests import digest_of
from earsight.extract.sources import READER_VERSION, SourceFile
from earsight.extract.store import Arrays, CacheEntry
from earsight.media.blocks import Block, FrameRequest, Sound, SoundRequest
from earsight.media.recording import Recording

CHUNK_SECONDS = 12 * BLOCK_SECONDS
STRETCH_SECONDS = 3 * BLOCK_SECONDS
"""Where only a part of a corpus is wanted, it is chosen in stretches, which divide the chunks."""


class BlockExtractor(Protocol):
    """Turns one block into arrays, knowing nothing of any other block."""

    @property
    def key(self) -> str:
        """A digest of everything that affects the result, besides the recording."""

    def requests(self, recording: Recording) -> Sequence[SoundRequest | FrameRequest]:
        """Say what to decode. Nothing, if the recording lacks what this extractor needs."""

    def __call__(self, block: Block, recording: Recording) -> Arrays: ...


class ChunkExtractor(ABC):
    """Turns a whole chunk of sound into arrays, for a network that needs context."""

    margin_seconds: tuple[int, int]
    """How much sound it needs before and after the chunk, each at most one block."""

    @property
    @abstractmethod
    def key(self) -> str:
        """A digest of everything that affects the result, besides the recording."""

    @abstractmethod
    def requests(self, recording: Recording) -> Sequence[SoundRequest]:
        """Ask for one kind of sound, or for nothing if the recording has none."""

    @abstractmethod
    def __call__(self, sound: Sound, seconds: slice) -> Arrays:
        """Give the results for `seconds`, counted from the start of `sound`.

        `sound` is never padded: a recording's first chunk has no margin before it, and its last
        may end before `seconds.stop`.
        """


Extractor = BlockExtractor | ChunkExtractor


@dataclass(frozen=True)
class Chunk:
    """Whole blocks of one recording: one of its chunks, or a stretch of one."""

    source: SourceFile
    start_seconds: int
    end_seconds: int

    @property
    def seconds(self) -> int:
        """The length, counting a short last block as whole."""
        return self.end_seconds - self.start_seconds

    @property
    def whole(self) -> "Chunk":
        """The chunk that holds this."""
        start = self.start_seconds - self.start_seconds % CHUNK_SECONDS
        return Chunk(self.source, start, min(start + CHUNK_SECONDS, _end_of(self.source)))

    def divided(self, seconds: int) -> list["Chunk"]:
        """Cut this into parts of one length. The last may be shorter."""
        starts, end = range(self.start_seconds, self.end_seconds, seconds), self.end_seconds
        return [Chunk(self.source, at, min(at + seconds, end)) for at in starts]

    def entry(
        self, extractor: Extractor | str, cache: Path, reader: int = READER_VERSION
    ) -> CacheEntry:
        """Name the cache's file for this chunk, given an extractor or its key."""
        name = digest_of(
            reader,
            extractor if isinstance(extractor, str) else extractor.key,
            self.source.fingerprint,
            self.source.recording.sound_offset_seconds,
            self.start_seconds,
            self.end_seconds,
        )
        return CacheEntry(cache / "results" / name[:2] / f"{name}.parquet")


def cut(source: SourceFile) -> list[Chunk]:
    """Cut a recording into chunks."""
    return Chunk(source, 0, _end_of(source)).divided(CHUNK_SECONDS)


def stretches_of(source: SourceFile) -> list[Chunk]:
    """Cut a recording into stretches."""
    return [stretch for chunk in cut(source) for stretch in chunk.divided(STRETCH_SECONDS)]


def _end_of(source: SourceFile) -> int:
    return -(-count_windows(source.recording.duration_seconds) // BLOCK_SECONDS) * BLOCK_SECONDS
