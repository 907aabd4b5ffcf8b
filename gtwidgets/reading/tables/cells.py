"""Events from delimited files with a row for each cell, FlowJo's exports among them."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, listing
from gtwidgets.files import PathLike
from gtwidgets.reading.annotations import as_annotation, joined
from gtwidgets.reading.tables.cell_layout import header_channels, is_row_names, read_layout
from gtwidgets.reading.tables.pieces import TableSource
from gtwidgets.reading.tables.plain_rows import Columns, has_gaps, parse_plain_rows
from gtwidgets.reading.tables.text import MISSING, are_numbers, cell_text, decode, parse_number, split_rows
from gtwidgets.samples.source import Annotation
from gtwidgets.tasks import stream_tasks

_PIECE_BYTES = 1 << 22
_CELLS_SEEN = 20


class CsvSource(TableSource):
    """A delimited file. Opening it checks every row; with ``keep``, the values then stay in memory.

    A column with nothing in it is a channel with no values, unless it is among ``texts``.
    """

    repeats_header = False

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
        if self.repeats_header:
            notes.append("the header is repeated further down, as if several samples' files were joined")
        if layout.summaries:
            notes.append(f"the rows {listing(map(repr, layout.summaries))} are not cells, and are left out")
        self.notes = tuple(notes)

    def row_names(self) -> Iterator[pd.Index]:
        """The columns in which R or pandas wrote its own names for the rows."""
        pieces = range(len(self._offsets) - 1)
        for position in (n for n, name in enumerate(self._layout.header) if is_row_names(name)):
            last = self._parse(pieces[-1], self._numeric[:1], [position])[position][-1:]
            if {str(self.n_events - 1), str(self.n_events)}.isdisjoint(last):  # else they only count the rows
                parts = [self._parse(piece, self._numeric[:1], [position])[position] for piece in pieces]
                yield pd.Index(np.concatenate(list(map(np.asarray, parts))), object)

    def _check_rows(self, keep: bool) -> bool:
        """Count the rows of each piece, and say whether any value is missing."""
        texts = list(self._texts.values())

        def check(piece: int) -> tuple[Columns, bool]:
            columns = self._parse(piece, self._numeric, texts)
            return columns, any(has_gaps(columns[n]) for n in self._numeric)

        self._bounds, pieces, gaps = [0], [], False
        for columns, gap in stream_tasks(check, range(len(self._offsets) - 1)):
            self._bounds.append(self._bounds[-1] + len(columns[self._numeric[0]]))
            gaps = gaps or gap
            if keep:
                pieces.append(columns)
        self.n_events = self._bounds[-1]
        if keep:
            self._values = np.empty((len(self.channels), self.n_events))
            for position, row in zip(self._numeric, self._values, strict=True):
                np.concatenate([columns[position] for columns in pieces], out=row)
            self._held = {name: joined([columns[n] for columns in pieces]) for name, n in self._texts.items()}
        return gaps

    def _holds_words(self, position: int) -> bool:
        """Judge a column that is blank in the first and last rows by the first cells that it fills."""
        for piece in range(len(self._offsets) - 1):
            distinct = pd.unique(self._parse(piece, [], [position])[position])[:_CELLS_SEEN]
            if filled := [text for text in map(cell_text, distinct) if text not in MISSING]:
                return not are_numbers(filled)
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

    def _decode(self, piece: int, columns: Sequence[int]) -> list[np.ndarray]:
        positions = [self._numeric[column] for column in columns]
        parsed = self._parse(piece, list(dict.fromkeys(positions)), [])
        return [np.asarray(parsed[position]) for position in positions]

    def _decode_annotation(self, piece: int, name: str) -> Annotation:
        # The column of numbers shows which rows are empty, so that they are skipped as they are for values.
        return self._parse(piece, self._numeric[:1], [self._texts[name]])[self._texts[name]]

    def _parse(self, piece: int, numbers: Sequence[int], texts: Sequence[int]) -> Columns:
        with self._open() as file:
            file.seek(self._offsets[piece])
            data = file.read(self._offsets[piece + 1] - self._offsets[piece])
        columns = parse_plain_rows(data, self._layout, numbers, texts)
        # Only whole rows tell an empty row, which spreadsheets leave, from a missing value.
        if columns is None or (numbers and all(has_gaps(columns[n]) for n in numbers)):
            return self._parse_by_row(data, piece, numbers, texts)
        return columns

    def _parse_by_row(self, data: bytes, piece: int, numbers: Sequence[int], texts: Sequence[int]) -> Columns:
        """The slow way, which takes padding, empty rows and thousands marks, and names the cell at fault."""
        layout, width = self._layout, len(self._layout.header)
        with self._open() as file:
            file.seek(layout.first_byte)
            before = zip(self._offsets[:piece], self._offsets[1:], strict=False)
            first = layout.first_line + sum(file.read(stop - start).count(b"\n") for start, stop in before)
        columns: dict[int, list[Any]] = {position: [] for position in (*numbers, *texts)}
        for number, row in enumerate(split_rows(decode(data, self.path), layout.delimiter, self.path), first):
            self.repeats_header |= tuple(row) == layout.header
            if not any(row) or tuple(row) == layout.header or (row[0].startswith("#") and not any(row[1:])):
                continue
            if len(row) <= layout.numeric[-1] or any(row[width:]):
                raise GatingError(
                    f"{self.path.name}, row {number}, has {len(row)} cells where the header has {width}: "
                    f"{layout.delimiter.join(row)[:60]!r}. Delete that row, or export the file again."
                )
            for position, column in columns.items():
                text = row[position] if position < len(row) else ""
                if position in texts:
                    column.append(text)
                else:
                    where = f"{self.path.name}, row {number}, column {layout.header[position]!r}"
                    column.append(None if text in MISSING else parse_number(text, where, layout.decimal))
        return {
            position: as_annotation(pd.Series(column, dtype=object if position in texts else np.float64))
            for position, column in columns.items()
        }
