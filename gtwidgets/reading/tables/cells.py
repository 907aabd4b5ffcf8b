"""Events from tables with a row for each cell: CSV, FlowJo's exports among them, and Parquet."""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from gtwidgets.errors import GatingError, listing
from gtwidgets.files import PathLike
from gtwidgets.reading.annotations import as_annotation, coded_texts
from gtwidgets.reading.tables.cell_layout import header_channels, is_channel, is_row_names, read_layout
from gtwidgets.reading.tables.text import MISSING, cell_text, decode, is_number, parse_number, split_rows
from gtwidgets.samples.source import Annotation, FileSource
from gtwidgets.tasks import stream_tasks

_PIECE_BYTES = 1 << 22
_CELLS_SEEN = 20
_FIRST_ROWS = 1 << 12
_unfinished = threading.local()


class TableSource(FileSource):
    """A table that is decoded a piece at a time, so that it need not fit in memory."""

    _bounds: list[int]  # the row at which each piece starts, then the number of rows
    _values: np.ndarray | None = None
    _held: Mapping[str, Annotation] = {}

    def read(self, channels: Sequence[str], start: int = 0, stop: int | None = None) -> np.ndarray:
        columns = self._positions(channels)
        if self._values is not None:
            rows = slice(None) if columns == list(range(len(self.channels))) else columns
            return np.ascontiguousarray(self._values[rows, start:stop])
        start, stop, _ = slice(start, stop).indices(self.n_events)
        values = np.empty((len(columns), max(0, stop - start)), self.dtype)
        row = start
        while row < stop and columns:
            piece = bisect_right(self._bounds, row) - 1
            first, last = self._bounds[piece], min(stop, self._bounds[piece + 1])
            # Blocks are read in order and may end inside a piece, so each thread keeps that one.
            key, kept = repr((self.path, self._stamp, piece, columns)), vars(_unfinished)
            table = kept.get(key) or self._decode(piece, columns)
            kept.clear()
            if last < self._bounds[piece + 1]:
                kept[key] = table
            _copy(table.slice(row - first, last - row), values[:, row - start : last - start])
            row = last
        return values

    def annotation(self, name: str, start: int = 0, stop: int | None = None) -> Annotation:
        if name in self._held:
            return self._held[name][start:stop]
        start, stop, _ = slice(start, stop).indices(self.n_events)
        first = bisect_right(self._bounds, start) - 1
        pieces = range(first, bisect_left(self._bounds, stop))
        column = pa.concat_tables(self._decode_annotation(piece, name) for piece in pieces)[0]
        return _as_annotation(column.slice(start - self._bounds[first], stop - start))

    def _decode(self, piece: int, columns: Sequence[int]) -> pa.Table:
        raise NotImplementedError

    def _decode_annotation(self, piece: int, name: str) -> pa.Table:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_values", "_held")}


class CsvSource(TableSource):
    """A delimited file. Opening it checks every row; with ``keep``, the values then stay in memory.

    A column with nothing in it is a channel with no values, unless it is among ``texts``.
    """

    def __init__(self, path: PathLike, keep: bool = True, texts: Collection[str] = ()) -> None:
        super().__init__(path)
        self._layout = layout = read_layout(self.path)
        if not layout.numeric:
            raise GatingError(
                f"{self.path.name} has no events: no rows of numbers follow its header. Leave it out."
            )
        self._offsets = self._cut(layout.first_byte, layout.end_byte)
        sparse = [n for n in layout.blank if layout.header[n] not in texts and not self._holds_words(n)]
        self._numeric = sorted([*layout.numeric, *sparse])
        self.channels, notes = header_channels([layout.header[n] for n in self._numeric])
        self._texts = {
            name: n
            for n, name in enumerate(layout.header)
            if n not in self._numeric and not is_row_names(name)
        }
        self.annotations, self.dtype = tuple(self._texts), np.dtype(np.float64)
        if self._check_rows(keep):
            notes.append("some values are missing, and such cells are in no gate on them")
        if layout.summaries:
            notes.append(f"the rows {listing(map(repr, layout.summaries))} are not cells, and are left out")
        self.notes = tuple(notes)

    def _check_rows(self, keep: bool) -> bool:
        """Count the rows of each piece, and say whether any value is missing."""
        wanted = dict.fromkeys(self._numeric, pa.float64()) | dict.fromkeys(self._texts.values(), pa.string())
        self._bounds, tables, gaps = [0], [], False
        for table in stream_tasks(lambda piece: self._parse(piece, wanted), range(len(self._offsets) - 1)):
            self._bounds.append(self._bounds[-1] + len(table))
            gaps = gaps or any(column.null_count for column in table.columns)
            if keep:
                tables.append(table)
        self.n_events = self._bounds[-1]
        if keep:
            whole = pa.concat_tables(tables)
            self._values = np.empty((len(self.channels), self.n_events))
            _copy(whole.select(range(len(self.channels))), self._values)
            self._held = {name: _as_annotation(whole[str(n)]) for name, n in self._texts.items()}
        return gaps

    def _holds_words(self, position: int) -> bool:
        """Judge a column that is blank in the first and last rows by the first cells that it fills."""
        for piece in range(len(self._offsets) - 1):
            distinct = self._parse(piece, {position: pa.string()})[0].unique()[:_CELLS_SEEN].to_pylist()
            if filled := [text for text in map(cell_text, distinct) if text not in MISSING]:
                return 2 * sum(map(is_number, filled)) < len(filled)
        return False

    def _cut(self, first: int, end: int) -> list[int]:
        """The bytes at which pieces start, each at the start of a line, then the end of the last."""
        offsets = [first]
        with self._open() as file:
            while offsets[-1] + _PIECE_BYTES < end:
                file.seek(offsets[-1] + _PIECE_BYTES)
                file.readline()
                offsets.append(min(file.tell(), end))
        return sorted({*offsets, end})

    def _decode(self, piece: int, columns: Sequence[int]) -> pa.Table:
        positions = [self._numeric[column] for column in columns]
        return self._parse(piece, dict.fromkeys(positions, pa.float64())).select([str(n) for n in positions])

    def _decode_annotation(self, piece: int, name: str) -> pa.Table:
        # The column of numbers shows which rows are empty, so that they are skipped as they are for values.
        return self._parse(piece, {self._texts[name]: pa.string(), self._numeric[0]: pa.float64()})

    def _parse(self, piece: int, wanted: dict[int, pa.DataType]) -> pa.Table:
        layout = self._layout
        with self._open() as file:
            file.seek(self._offsets[piece])
            data = file.read(self._offsets[piece + 1] - self._offsets[piece])
        types = {str(position): kind for position, kind in wanted.items()}
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, column_names=list(map(str, range(len(layout.header))))
                ),
                pyarrow.csv.ParseOptions(delimiter=layout.delimiter),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=MISSING,
                    decimal_point=layout.decimal or ".",
                ),
            )
            # Only whole rows tell an empty row, which spreadsheets leave, from a missing value.
            numbers = [column for column in table.columns if column.type != pa.string()]
            if not numbers or not all(column.null_count for column in numbers):
                return table
        except pa.ArrowInvalid:
            pass
        return self._parse_by_row(data, piece, wanted)

    def _parse_by_row(self, data: bytes, piece: int, wanted: dict[int, pa.DataType]) -> pa.Table:
        """The slow way, which takes padding, empty rows and thousands marks, and names the cell at fault."""
        layout, width = self._layout, len(self._layout.header)
        with self._open() as file:
            file.seek(layout.first_byte)
            before = zip(self._offsets[:piece], self._offsets[1:], strict=False)
            first = layout.first_line + sum(file.read(stop - start).count(b"\n") for start, stop in before)
        columns: dict[int, list[Any]] = {position: [] for position in wanted}
        for number, row in enumerate(split_rows(decode(data, self.path), layout.delimiter, self.path), first):
            if not any(row) or tuple(row) == layout.header or (row[0].startswith("#") and not any(row[1:])):
                continue
            if len(row) <= layout.numeric[-1] or any(row[width:]):
                raise GatingError(
                    f"{self.path.name}, row {number}, has {len(row)} cells where the header has {width}: "
                    f"{layout.delimiter.join(row)[:60]!r}. Delete that row, or export the file again."
                )
            for position, column in columns.items():
                text = row[position] if position < len(row) else ""
                if wanted[position] == pa.string():
                    column.append(text)
                else:
                    where = f"{self.path.name}, row {number}, column {layout.header[position]!r}"
                    column.append(None if text in MISSING else parse_number(text, where, layout.decimal))
        return pa.table(
            {str(position): pa.array(column, wanted[position]) for position, column in columns.items()}
        )


class ParquetSource(TableSource):
    """A Parquet file. Opening it reads only its schema."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(path)
        with self._parquet() as file:
            fields = list(file.schema_arrow)
            sizes = [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
        numeric = [field for field in fields if is_channel(field.name) and _is_number_type(field.type)]
        if not numeric:
            raise GatingError(f"{self.path.name} has no columns of numbers. Leave it out.")
        self._headers = [field.name for field in numeric]
        self.channels, renamed = header_channels(self._headers)
        if len(set(self._headers)) < len(numeric):
            raise GatingError(f"{self.path.name} has two columns of one name. Give each its own.")
        self.notes = tuple(renamed)
        others = [field for field in fields if field not in numeric and not pa.types.is_nested(field.type)]
        self.annotations = tuple(field.name for field in others if not is_row_names(field.name))
        self._bounds = list(accumulate(sizes, initial=0))
        self.n_events = self._bounds[-1]
        self.dtype = np.result_type(np.float32, *(field.type.to_pandas_dtype() for field in numeric))

    def read(self, channels: Sequence[str], start: int = 0, stop: int | None = None) -> np.ndarray:
        if not channels or start or stop is None or not 0 < stop < min(self.n_events, _FIRST_ROWS):
            return super().read(channels, start, stop)
        headers = [self._headers[column] for column in self._positions(channels)]
        with self._parquet() as file:  # a glimpse is not worth decoding a whole row group
            batch = next(file.iter_batches(stop, columns=list(dict.fromkeys(headers))))
        if len(batch) < stop:
            return super().read(channels, start, stop)
        values = np.empty((len(headers), stop), self.dtype)
        _copy(pa.table(batch).select(headers), values)
        return values

    def _decode_annotation(self, piece: int, name: str) -> pa.Table:
        with self._parquet() as file:
            return file.read_row_group(piece, [name])

    def _decode(self, piece: int, columns: Sequence[int]) -> pa.Table:
        headers = [self._headers[column] for column in columns]
        with self._parquet() as file:
            return file.read_row_group(piece, list(dict.fromkeys(headers))).select(headers)

    @contextmanager
    def _parquet(self) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        with self._open():
            try:
                with ParquetFile(self.path) as file:
                    yield file
            except pa.ArrowException as error:
                raise GatingError(
                    f"{self.path.name} is not a readable Parquet file ({error}). Save it again."
                ) from error


def _as_annotation(column: pa.ChunkedArray) -> Annotation:
    if column.type != pa.string() or column.null_count or not len(column):
        return as_annotation(column.to_pandas())
    coded = column.dictionary_encode().combine_chunks()
    return coded_texts(coded.indices.to_numpy(), coded.dictionary.to_pylist())


def _copy(table: pa.Table, values: np.ndarray) -> None:
    for column, row in zip(table.columns, values, strict=True):
        if column.num_chunks:
            np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks], out=row)


def _is_number_type(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))
