"""Small tables as people save them: sample sheets, thresholds, marker tables and matrices."""

import csv
import io
import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, listing
from gtwidgets.files import PathLike
from gtwidgets.samples.source import reading

MAX_TABLE_BYTES = 20_000_000
MAX_WORKSHEET_CELLS = 2_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
DELIMITED = (".csv", ".tsv", ".txt")
DELIMITERS = "\t;,|"
_TITLE_ROWS = 50
_GUARDED_FORMULA = re.compile(r"^'(?=[=+\-@])")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True, eq=False)
class Table:
    """Text cells under their headers, stripped, with "" where empty. The index is the row number."""

    name: str
    cells: pd.DataFrame
    delimiter: str = ""

    def column(self, *headers: str) -> str | None:
        """The column under the first of these headers that there is, ignoring case and punctuation."""
        for header in headers:
            found = [column for column in self.cells.columns if header_key(column) == header_key(header)]
            if any(not self.cells[other].equals(self.cells[found[0]]) for other in found[1:]):
                raise GatingError(f"{self.name} has more than one {header} column. Keep only one.")
            if found:
                return str(found[0])
        return None

    def require(self, *headers: str) -> str:
        """Like `column`, for a column that must be there."""
        if (found := self.column(*headers)) is None:
            raise GatingError(
                f"{self.name} has no column {headers[0]!r}; its columns are {listing(self.cells.columns)}. "
                f"Put {headers[0]} in its header row."
            )
        return found

    def numbers(self, columns: Sequence[str]) -> np.ndarray:
        """A (rows, columns) array, with NaN for empty cells. Pass all numeric columns at once.

        Whether "1,500" is 1.5 or 1500 is settled by the other cells, and refused if they do not settle it.
        """
        block = self.cells[list(columns)]
        marks = decimal_marks(block.to_numpy().ravel())
        if not marks and self.delimiter != ";" and not any("," in text for text in block.to_numpy().ravel()):
            marks = {"."}
        values = np.full(block.shape, np.nan)
        for (row, column), text in np.ndenumerate(block.to_numpy()):
            where = f"{self.name}, row {block.index[row]}, column {columns[column]!r}"
            if text:
                values[row, column] = parse_number(text, where, min(marks) if len(marks) == 1 else None)
        return values


def read_table(given: PathLike | pd.DataFrame, headers: Collection[str] = (), what: str = "table") -> Table:
    """Read a CSV, TSV, Excel or OpenDocument file, or a DataFrame, as text.

    ``headers`` are the column names to expect, in any spelling. They tell the header from a title above it,
    and the right worksheet from the others. Empty rows and columns are dropped. A column with no header is
    called "column 1", by its position, and a repeated header gets " (2)".
    """
    if isinstance(given, pd.DataFrame):
        frame = given.reset_index(allow_duplicates=True) if _has_own_index(given) else given
        rows = [[cell_text(cell) for cell in row] for row in [frame.columns, *frame.itertuples(index=False)]]
        return _table(f"The {what}", rows, 0, "")
    if not isinstance(given, str | os.PathLike):
        raise GatingError(f"The {what} must be a file's path or a DataFrame, not a {type(given).__name__}.")
    path, keys = Path(given).expanduser(), {header_key(header) for header in headers}
    with reading(path):
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise GatingError(f"{path.name} is over {MAX_TABLE_BYTES:,} bytes, too large for a {what}.")
        if path.suffix.lower() in WORKBOOKS:
            return _from_workbook(path, keys)
        text = decode(path.read_bytes(), path)

    def fit(delimiter: str) -> tuple[int, int]:
        rows = split_rows(text[:100_000], delimiter, path)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return _find_header(rows, keys)[1], max(widths.values(), default=0)

    delimiter = max(DELIMITERS, key=fit)
    rows = split_rows(text, delimiter, path)
    return _table(path.name, rows, _find_header(rows, keys)[0], delimiter)


def parse_number(text: str, where: str, decimal: str | None = None) -> float:
    """A number with a decimal point or comma, and perhaps thousands marks. ``where`` opens the message.

    Text that reads both ways, such as "1,500", needs ``decimal`` to say which mark is the decimal one.
    """
    if decimal is None and _EITHER_WAY.fullmatch(text):
        whole, fraction = re.split("[.,]", text)
        raise GatingError(
            f"{where}: {text!r} could mean {whole}{fraction} or {whole}.{fraction}. "
            f"Write {whole}{fraction}, or {text}0 for the fraction."
        )
    for value in (_read_number(text, mark) for mark in (",." if decimal == "," else ".,")):
        if value is not None and math.isfinite(value):
            return value
    raise GatingError(f"{where}: {text[:60]!r} is not a number. Correct that cell.")


def is_number(text: str) -> bool:
    text = text.replace("\u2212", "-")
    return bool(_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text))


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks of those numbers that can be read in only one way."""
    readings = ([mark for mark in ".," if _read_number(text, mark) is not None] for text in texts)
    return {marks[0] for marks in readings if len(marks) == 1}


def header_key(text: str) -> str:
    """A header without its case, spaces and punctuation: "File name" and "file_name" are one."""
    return re.sub(r"[\W_]+", "", text.casefold())


def cell_text(cell: Any) -> str:
    """A cell as its user sees it: 7.0 is "7", and a missing value is ""."""
    if isinstance(cell, str) and cell.isascii() and "'" not in cell:
        return cell.strip()
    if not isinstance(cell, str) and pd.isna(cell) is True:
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    text = str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else str(cell)
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")
    return _GUARDED_FORMULA.sub("", text.strip().strip("\u200b\ufeff"))


def decode(data: bytes, path: Path) -> str:
    text = data.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise GatingError(f"{path.name} is not UTF-8 text. Save it as CSV UTF-8.")
    return text


def split_rows(text: str, delimiter: str, path: Path) -> list[list[str]]:
    try:
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        return [[cell_text(cell) for cell in row] for row in rows]
    except csv.Error as error:
        raise GatingError(f"{path.name} is not a table ({error}). Save it again as CSV.") from error


def _read_number(text: str, mark: str) -> float | None:
    text = text.replace("\u2212", "-")
    if not _NUMBER[mark].fullmatch(text):
        return None
    return float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))


def _has_own_index(frame: pd.DataFrame) -> bool:
    if frame.index.name in frame.columns:
        return False
    return frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index)


def _from_workbook(path: Path, keys: set[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    merges = path.suffix.lower() != ".ods"
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in book.sheet_names]
        texts = {sheet.name: _worksheet_rows(sheet, path, merges) for sheet in sheets if sheet.end}
    except CalamineError as error:
        raise GatingError(f"{path.name} is not a readable workbook ({error}). Save it again.") from error
    hits = {name: _find_header(rows, keys)[1] for name, rows in texts.items()}
    best = [name for name in texts if hits[name] == max(hits.values())]
    if any(texts[name] != texts[best[0]] for name in best):
        raise GatingError(
            f"{path.name} has several worksheets that could be meant: {listing(best)}. Keep one."
        )
    rows = texts[best[0]] if best else []
    return _table(path.name, rows, _find_header(rows, keys)[0], "")


def _worksheet_rows(sheet: Any, path: Path, merges: bool) -> list[list[str]]:
    if (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_WORKSHEET_CELLS:
        raise GatingError(
            f"{path.name} has a worksheet of over {MAX_WORKSHEET_CELLS:,} cells. Save a smaller one."
        )
    rows = [[cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top : bottom + 1]:  # a group merged down its samples' rows belongs to each
            if left == right < len(row):
                row[left] = rows[top][left]
    return rows


def _find_header(rows: Sequence[Sequence[str]], keys: set[str]) -> tuple[int, int]:
    """The header's position, and how many expected names it has. A title fills fewer cells than a header."""
    top = rows[:_TITLE_ROWS]
    filled = [sum(map(bool, row)) for row in top]
    hits = [len(keys.intersection(map(header_key, row))) for row in top]
    widest = max(filled, default=0)
    if any(hits):
        position = max(range(len(top)), key=lambda row: (hits[row], min(filled[row], widest - 1)))
        if filled[position] == 1 and widest > 1 and hits.count(1) > 1:
            position = max(range(len(top)), key=lambda row: (hits[row], filled[row]))
        return position, hits[position]
    # The corner above a column of row names may be blank.
    wide = (
        row
        for row, n in enumerate(filled)
        if n == widest or (0 < n == widest - 1 and (n > 1 or not top[row][0]))
    )
    return next(wide, 0), 0


def _table(name: str, rows: Sequence[Sequence[str]], position: int, delimiter: str) -> Table:
    if not any(map(any, rows)):
        raise GatingError(f"{name} is empty. Fill it in, or leave it out.")
    header = list(rows[position])
    body = {
        number: row
        for number, row in enumerate(rows[position + 1 :], position + 2)
        if any(row) and row != header and not (row[0].startswith("#") and not any(row[1:]))
    }
    if body and all(len(row) == len(header) + 1 and row[-1] for row in body.values()) and delimiter == "\t":
        header.insert(0, "")  # R's write.table gives its row names no header
    for number, row in body.items():
        if any(row[len(header) :]):
            raise GatingError(
                f"{name}, row {number}, has more cells than its header: {delimiter.join(row)[:80]!r}. "
                f"Put quotes round any value that holds a {delimiter!r}."
            )
    columns: dict[str, list[str]] = {}
    uses: Counter[str] = Counter()
    for index, title in enumerate(header):
        cells = [row[index] if index < len(row) else "" for row in body.values()]
        uses[title] += 1
        if title:
            repeat = f" ({uses[title]})" if uses[title] > 1 else ""
            columns[title + repeat] = cells
        elif any(cells):
            columns[f"column {index + 1}"] = cells
    return Table(name, pd.DataFrame(columns, index=list(body), dtype=object), delimiter)
