"""Events from tables with a row for each cell: CSV, FlowJo's exports among them, and Parquet."""

import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from gtwidgets.errors import GatingError
from gtwidgets.files import PathLike
from gtwidgets.reading.tables.cell_layout import MISSING, header_channels, is_channel, read_layout
from gtwidgets.reading.tables.small import decode, parse_number, split_rows
from gtwidgets.samples.panel import Panel
from gtwidgets.samples.source import Channel, FileSource
from gtwidgets.tasks import stream_tasks

_PIECE_BYTES = 1 << 22
_TOP_CHANNEL = 1024
_unfinished = threading.local()


class TableSource(FileSource):
    """A table that is decoded a piece at a time, so that it need not fit in memory.

    ``texts`` names its other columns. ``channel_values`` is whether it looks like FlowJo's axis positions.
    """

    texts: tuple[str, ...]
    channel_values = False
    _bounds: list[int]  # the row at which each piece starts, then the number of rows
    _values: np.ndarray | None = None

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

    def _decode(self, piece: int, columns: Sequence[int]) -> pa.Table:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_values"}


class CsvSource(TableSource):
    """A delimited file. Opening it checks every row; with ``keep``, the values then stay in memory."""

    def __init__(self, path: PathLike, keep: bool = True) -> None:
        super().__init__(path)
        self._layout = layout = read_layout(self.path)
        if not layout.numeric:
            raise GatingError(
                f"{self.path.name} has no events: no rows of numbers follow its header. Leave it out."
            )
        self.channels, notes = header_channels([layout.header[n] for n in layout.numeric])
        self.texts = tuple(name for n, name in enumerate(layout.header) if name and n not in layout.numeric)
        self._offsets = self._cut(layout.first_byte)
        measured = _measured(self.channels)
        everything = range(len(self.channels))
        self._bounds, self.channel_values, tables, gaps = [0], bool(measured), [], 0
        for table in stream_tasks(lambda n: self._decode(n, everything), range(len(self._offsets) - 1)):
            self._bounds.append(self._bounds[-1] + len(table))
            self.channel_values = self.channel_values and all(
                _on_display_axis(table[row]) for row in measured
            )
            gaps += sum(column.null_count for column in table.columns)
            tables += [table] if keep else []
        self.n_events, self.dtype = self._bounds[-1], np.dtype(np.float64)
        self.notes = (
            *notes,
            *(["some values are missing, and such cells are in no gate on them"] if gaps else []),
        )
        if keep:
            self._values = np.empty((len(self.channels), self.n_events))
            _copy(pa.concat_tables(tables), self._values)

    def text(self, header: str) -> pa.ChunkedArray:
        """One of the ``texts`` columns."""
        wanted = {self._layout.header.index(header): pa.string()}
        return pa.concat_tables(self._parse(piece, wanted) for piece in range(len(self._offsets) - 1))[0]

    def _cut(self, first: int) -> list[int]:
        """The bytes at which pieces start, each at the start of a line, then the file's size."""
        offsets = [first]
        with self._open() as file:
            while offsets[-1] + _PIECE_BYTES < self._stamp[0]:
                file.seek(offsets[-1] + _PIECE_BYTES)
                file.readline()
                offsets.append(file.tell())
        return sorted({*offsets, self._stamp[0]})

    def _decode(self, piece: int, columns: Sequence[int]) -> pa.Table:
        positions = [self._layout.numeric[column] for column in columns]
        return self._parse(piece, dict.fromkeys(positions, pa.float64())).select([str(n) for n in positions])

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
                    check_utf8=False,
                ),
            )
            # Only whole rows tell an empty row, which spreadsheets leave, from a missing value.
            if not all(column.null_count or column.type == pa.string() for column in table.columns):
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
        numeric = [
            f
            for f in fields
            if is_channel(f.name) and (pa.types.is_floating(f.type) or pa.types.is_integer(f.type))
        ]
        if not numeric:
            raise GatingError(f"{self.path.name} has no columns of numbers. Leave it out.")
        self._headers = [field.name for field in numeric]
        self.channels, renamed = header_channels(self._headers)
        if len(set(self._headers)) < len(numeric):
            raise GatingError(f"{self.path.name} has two columns of one name. Give each its own.")
        self.notes = tuple(renamed)
        self.texts = tuple(
            f.name for f in fields if f not in numeric and not f.name.startswith("__index_level_")
        )
        self._bounds = list(accumulate(sizes, initial=0))
        self.n_events = self._bounds[-1]
        self.dtype = np.result_type(np.float32, *(field.type.to_pandas_dtype() for field in numeric))

    def text(self, header: str) -> pa.ChunkedArray:
        """One of the ``texts`` columns."""
        with self._parquet() as file:
            return file.read([header])[0]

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


def _copy(table: pa.Table, values: np.ndarray) -> None:
    for column, row in zip(table.columns, values, strict=True):
        if column.num_chunks:
            np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks], out=row)


@lru_cache(maxsize=8)
def _measured(channels: tuple[Channel, ...]) -> list[int]:
    markers = Panel(channels).markers.values()
    return [row for row, marker in enumerate(markers) if marker.kind not in ("time", "instrument")]


def _on_display_axis(column: pa.ChunkedArray) -> bool:
    values = column.to_numpy()
    return not ((values < 0) | (values > _TOP_CHANNEL) | (np.floor(values) < values)).any()
