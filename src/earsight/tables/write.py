"""Write tables as CSV, TSV or Parquet, by extension."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from earsight.base.arrays import Array
from earsight.base.atomic import replacing, writing
from earsight.base.errors import EarsightError
from earsight.tables.names import names_from
from earsight.tables.text import ESCAPE, rows_text, spreadsheet_safe

_CELLS_PER_BATCH = 500_000


class Columnar(Protocol):
    """`Scores`, `Events`, or another `Table`."""

    def columns(self) -> tuple[tuple[Path, ...], list[tuple[str, Array]]]: ...


def check_table_name(path: str | Path) -> None:
    """Refuse an output name that says no table format, before any long work is done for it."""
    if Path(path).suffix.lower() not in (".csv", ".tsv", ".parquet"):
        raise EarsightError(f"cannot write {path}: end its name with .csv, .tsv or .parquet")


class TableWriter(ExitStack):
    """Writes batches that have the same columns as one table, and holds none of them.

    The table replaces `path` when the `with` block ends without an error, if a batch was added.
    No text becomes a spreadsheet formula.
    """

    def __init__(self, path: str | Path, *, relative_to: Path | None = None) -> None:
        super().__init__()
        check_table_name(path)
        self._path, self._relative_to = Path(path), relative_to
        self._write: Callable[[pa.Table], object] | None = None

    def add(self, table: Columnar) -> None:
        """Add the rows of `Scores`, `Events` or the like."""
        files, columns = table.columns()
        keys = [heading.strip().lower() for heading, _ in columns]
        if clash := {"file", "start", "end"}.intersection(keys[3:]):
            raise EarsightError(
                f"cannot write {self._path}: a class may not be called {clash.pop()!r}"
            )
        self.add_arrow(arrow_table(file_names(files, self._path, self._relative_to), columns))

    def add_arrow(self, table: pa.Table) -> None:
        """Add rows of any text and numbers."""
        with writing(self._path):
            self._write = self._write or self._open(table.schema)
            self._write(table)

    def _open(self, schema: pa.Schema) -> Callable[[pa.Table], object]:
        file = self.enter_context(self.enter_context(replacing(self._path)).open("wb"))
        if (suffix := self._path.suffix.lower()) == ".parquet":
            from pyarrow.parquet import ParquetWriter

            # Without Arrow's own schema, other tools see plain text instead of categories.
            out = ParquetWriter(file, schema, compression="zstd", store_schema=False)
            return partial(ParquetWriter.write_table, self.enter_context(out))
        delimiter = "\t" if suffix == ".tsv" else ","
        file.write(rows_text([map(spreadsheet_safe, schema.names)], delimiter).encode())
        return lambda table: file.writelines(_lines(table, delimiter))


def write_table(table: Columnar, path: str | Path, *, relative_to: Path | None = None) -> None:
    """Write a table. Paths start at its folder, or at `relative_to` if it will be moved there."""
    with TableWriter(path, relative_to=relative_to) as writer:
        writer.add(table)


write_scores = write_events = write_table


def file_names(files: Sequence[Path], path: Path, relative_to: Path | None = None) -> pa.Array:
    """Name files as the table at `path` does."""
    try:
        return pa.array(names_from(files, relative_to or path.parent), pa.string())
    except UnicodeEncodeError as error:
        raise EarsightError(
            f"cannot write {path}: the name {error.object!r} is not UTF-8; rename that file"
        ) from error


def arrow_table(files: pa.Array, columns: Sequence[tuple[str, Array]]) -> pa.Table:
    """Join (heading, values) pairs, of which the first indexes `files`. NaN becomes null."""
    arrays = [pa.DictionaryArray.from_arrays(columns[0][1].astype(np.int32), files)]
    for _, values in columns[1:]:
        if values.dtype.kind in "OU":
            arrays.append(pa.array(map(str, values.tolist()), pa.string()).dictionary_encode())
        else:
            arrays.append(pa.array(values, mask=np.isnan(values)))
    return pa.Table.from_arrays(arrays, [heading for heading, _ in columns])


def write_arrow(table: pa.Table, path: Path) -> None:
    """Replace `path` with any table of text and numbers."""
    with TableWriter(path) as writer:
        writer.add_arrow(table)


def _lines(table: pa.Table, delimiter: str) -> Iterator[bytes]:
    """Arrow's own writer quotes every name or none, so the lines are joined here."""
    columns = [_quoted(column.combine_chunks()) for column in table.columns]
    step = _CELLS_PER_BATCH // len(columns)
    for first in range(0, len(table), step):
        cells = [column.slice(first, step).cast(pa.string()) for column in columns]
        lines = pc.binary_join_element_wise(*cells, delimiter, null_handling="replace")
        yield ("\n".join(lines.to_pylist()) + "\n").encode()


def _quoted(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return pa.DictionaryArray.from_arrays(column.indices, _quoted(column.dictionary))
    if not pa.types.is_string(column.type):
        return column
    text = pc.replace_substring(pc.replace_substring_regex(column, *ESCAPE), '"', '""')
    return pc.replace_substring_regex(text, r'(?s)^(.*[",;\t\r\n].*)$', r'"\1"')
