"""How a table of cells is laid out: where its rows begin, and what its columns are."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gtwidgets.errors import GatingError
from gtwidgets.study.source import Channel, distinct_channels, reading
from gtwidgets.study.tables import DELIMITERS, decimal_marks, decode, header_key, is_number, split_rows

MAX_PREAMBLE_BYTES = 1 << 20
MISSING = ("", "NA", "N/A", "NaN", "nan", "#N/A", "null")
_ROWS_SEEN = 20
_ROW_NUMBERS = re.compile(r"|Unnamed: 0|__index_level_\d+__")


@dataclass(frozen=True, slots=True)
class Layout:
    """A delimited file's header, the columns that hold numbers, and the byte and line where rows begin."""

    header: tuple[str, ...]
    numeric: tuple[int, ...]
    delimiter: str
    decimal: str
    first_byte: int
    first_line: int


def read_layout(path: Path) -> Layout:
    """Look past any title or FlowJo preamble. A table with no numbers has no ``numeric`` columns."""
    with reading(path), path.open("rb") as file:
        head = file.read(MAX_PREAMBLE_BYTES)
    lines = head.splitlines(keepends=True)[: -1 if len(head) == MAX_PREAMBLE_BYTES else None]
    filled = (n for n in reversed(range(len(lines))) if lines[n].strip(b'\t;,| \r\n"\xef\xbb\xbf'))
    if not (last := list(islice(filled, _ROWS_SEEN))):
        raise GatingError(f"{path.name} is empty. Leave it out.")

    def cells(line: int, delimiter: str) -> list[str]:
        return next(iter(split_rows(decode(lines[line], path), delimiter, path)), [])

    def fit(delimiter: str) -> tuple[int, int]:
        rows = [cells(line, delimiter) for line in last[:5]]
        return sum(is_number(cell) for row in rows for cell in row), len(rows[0])

    # Only a comma can also be part of a number, so it is the delimiter only if nothing else splits the rows.
    fits = {mark: fit(mark) for mark in DELIMITERS if mark == "," or mark.encode() in lines[last[0]]}
    delimiter = max(fits, key=lambda mark: (mark != "," and fits[mark][0] > 1, fits[mark]))
    tail = [cells(line, delimiter) for line in last]
    width = Counter(map(len, tail)).most_common(1)[0][0]
    most = max(sum(map(is_number, row)) for row in tail)

    header: list[str] = [] if most else cells(last[-1], delimiter)
    header_line = last[-1]
    for line in range(len(lines) if most else 0):
        row = cells(line, delimiter)
        numbers, words = sum(map(is_number, row)), sum(not is_number(c) and c not in MISSING for c in row)
        # A row with one slip in it is still a row. A preamble line begins with its keyword.
        if numbers and (numbers >= most or not words or numbers > words + 1) and not row[0].startswith("$"):
            if header and len(row) >= width - 1 or not words:
                break
        if any(row):
            header, header_line = row, line
    if not header:
        raise GatingError(f"{path.name} has no header. Put the channels' names in a row above the numbers.")
    body = [row for n in range(header_line + 1, len(lines))[:_ROWS_SEEN] if any(row := cells(n, delimiter))]
    body += [row for line, row in zip(last, tail, strict=True) if line > header_line]
    if body and len(header) == width - 1:  # a delimiter ends each row, or R gave its row names no header
        header.insert(len(header) if not body[0][-1] else 0, "")
    columns = [[row[n] for row in body if n < len(row) and row[n] not in MISSING] for n in range(len(header))]
    numeric = tuple(
        n
        for n, column in enumerate(columns)
        if is_channel(header[n]) and 2 * sum(map(is_number, column)) >= len(column) and body
    )
    texts = [text for n in numeric for text in columns[n]]
    comma = any("," in text for text in texts) and "." not in decimal_marks(texts[: 4 * _ROWS_SEEN])
    if comma and not decimal_marks(texts):
        raise GatingError(
            f"{path.name} has numbers such as {next(t for t in texts if ',' in t)}, whose comma could mark "
            "decimals or thousands. Save it with decimal points and no thousands marks."
        )
    first_byte = sum(map(len, lines[: header_line + 1]))
    return Layout(tuple(header), numeric, delimiter, "," if comma else ".", first_byte, header_line + 2)


def is_channel(header: str) -> bool:
    """Row numbers and sample names are not measurements, even if they are numbers."""
    return not _ROW_NUMBERS.fullmatch(header) and header_key(header) not in ("sample", "group")


def header_channels(headers: Sequence[str]) -> tuple[tuple[Channel, ...], list[str]]:
    """Channels from headers such as "CD4" or FlowJo's "Comp-FITC-A :: CD4", and notes on repeated names."""
    parts = [[part.strip() for part in header.partition(" :: ")] for header in headers]
    return distinct_channels((name, "" if label == "null" else label, None) for name, _, label in parts)
