"""The cache's files: one Parquet file per chunk and extractor, with a row per block."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from earsight.base.arrays import Array
from earsight.base.atomic import replacing
from earsight.base.digests import digest_of

Arrays = dict[str, Array]
"""Named arrays, which join along their first axis from block to block."""

_DAMAGED = (OSError, pa.ArrowException, LookupError, TypeError, ValueError)


def join(parts: Sequence[Arrays]) -> Arrays:
    """Join the arrays of consecutive blocks or chunks."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@dataclass(frozen=True)
class CacheEntry:
    """One file of the cache. A damaged one reads as missing."""

    path: Path
    blocks: range | None = None
    """The rows to read, if not all."""

    def write(self, blocks: Sequence[Arrays], faults: Sequence[str]) -> None:
        """Store a chunk's blocks, with the damage met in decoding them."""
        layout = {name: [array.dtype.str, array.shape[1:]] for name, array in blocks[0].items()}
        header = {"layout": layout, "faults": list(faults)}
        table = pa.table(
            {name: [block[name].tobytes() for block in blocks] for name in layout},
            # Parquet's checksums cover the pages, but not the footer that holds this.
            metadata={"earsight": json.dumps([header, digest_of(header)])},
        )
        with replacing(self.path, durable=False) as draft:
            pq.write_table(
                table, draft, use_dictionary=False, write_statistics=False, write_page_checksum=True
            )

    def faults(self) -> list[str] | None:
        """Give the damage recorded with the chunk, or None if there is no entry."""
        try:
            return _header(pq.read_schema(self.path))[1]
        except _DAMAGED:
            return None

    def read(self) -> Arrays | None:
        """Give the chunk's arrays, or None if there is no entry."""
        try:
            with pq.ParquetFile(self.path, page_checksum_verification=True) as file:
                table = file.read(use_threads=False)
                if len(table) != file.metadata.num_rows:
                    return None
            layout, _ = _header(table.schema)
            if self.blocks is not None:
                table = table.slice(self.blocks.start, len(self.blocks))
            return {
                name: np.frombuffer(b"".join(table[name].to_pylist()), dtype).reshape(-1, *shape)
                for name, (dtype, shape) in layout.items()
            }
        except _DAMAGED:
            return None


def _header(schema: pa.Schema) -> tuple[dict[str, tuple[str, list[int]]], list[str]]:
    header, digest = json.loads(schema.metadata[b"earsight"])
    if digest != digest_of(header):
        raise ValueError("the header has changed")
    return header["layout"], header["faults"]
