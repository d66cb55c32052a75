"""A corpus's embeddings as one array on disk, so that memory does not limit its size."""

import os
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from earsight.base.arrays import Array, Bools, Ints
from earsight.base.atomic import writing
from earsight.base.clock import BLOCK_SECONDS
from earsight.base.progress import track
from earsight.extract.chunks import Chunk
from earsight.extract.embeddings import ImageEmbedder, SoundEmbedder
from earsight.extract.extraction import Extraction
from earsight.extract.sources import SourceFile
from earsight.extract.store import Arrays
from earsight.tables.scores import Windows


class Blocks(Protocol):
    """Gives `[block, second, dimension]` in float16, for an array of block numbers."""

    def __getitem__(self, blocks: Ints, /) -> Array: ...


class _BlockFile:
    """Blocks in a nameless file. Mapping it would count all of it as the process's memory."""

    def __init__(self, folder: Path, dimension: int) -> None:
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._shape = BLOCK_SECONDS, dimension
        weakref.finalize(self, self._file.close)

    def append(self, embeddings: Array) -> None:
        if not embeddings.any():  # A hole in the file takes no disk.
            self._file.truncate(self._file.seek(embeddings.nbytes, os.SEEK_CUR))
            return
        unwritten = embeddings.view(np.uint8).ravel().data
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]

    def __getitem__(self, blocks: Ints, /) -> Array:
        found = np.empty((len(blocks), *self._shape), np.float16)
        for row, block in zip(found, blocks.tolist(), strict=True):
            self._file.seek(block * row.nbytes)
            self._file.readinto(row.view(np.uint8).ravel().data)
        return found


@dataclass(frozen=True, eq=False)
class Embeddings:
    """Every block of every recording, in order."""

    values: Blocks
    known: Bools
    """`[block, second]`: not a hole, and not past the end."""
    silent: Bools
    file_index: Ints

    def positions(self, windows: Windows, window_seconds: int) -> tuple[Ints, Ints]:
        """Give each window's block, and its place in that block."""
        return block_positions(self.file_index, windows, window_seconds)


def block_positions(
    file_index: Ints, windows: Windows, window_seconds: int = 1
) -> tuple[Ints, Ints]:
    """Give each window's block and its place there, given the recording of every block."""
    block, within = np.divmod(windows.start_seconds.round().astype(int), BLOCK_SECONDS)
    return np.searchsorted(file_index, windows.file_index) + block, within // window_seconds


def gather(
    extraction: Extraction, embedder: SoundEmbedder | ImageEmbedder, sources: Sequence[SourceFile]
) -> Embeddings:
    """Copy embeddings from the cache to a nameless file beside it.

    A recording that lacks what the embedder reads gets zeros, none of them known, and so does a
    stretch that was not extracted.
    """
    known, silent, counts = [], [], np.zeros(len(sources), int)
    with writing(extraction.cache):
        values = _BlockFile(extraction.cache, embedder.network.info.output_shape[-1])
        for index, source in enumerate(track(sources, "Reading embeddings")):
            has = embedder.requests(source.recording)
            for one in extraction.parts(source):
                read = has and extraction.has(one)
                chunk = extraction.read(embedder, one) if read else _blank(embedder, one)
                values.append(chunk["embedding"])
                known.append(chunk["known"])
                silent.append(chunk.get("silent", np.zeros_like(chunk["known"])))
                counts[index] += len(chunk["known"]) // BLOCK_SECONDS
    return Embeddings(
        values,
        np.concatenate(known).reshape(-1, BLOCK_SECONDS),
        np.concatenate(silent).reshape(-1, BLOCK_SECONDS),
        np.repeat(np.arange(len(sources)), counts),
    )


def _blank(embedder: SoundEmbedder | ImageEmbedder, chunk: Chunk) -> Arrays:
    shape = (chunk.seconds, embedder.network.info.output_shape[-1])
    return {"embedding": np.zeros(shape, np.float16), "known": np.zeros(chunk.seconds, bool)}
