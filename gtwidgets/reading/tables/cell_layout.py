"""How a table of cells is laid out: where its rows begin, and what its columns are."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gtwidgets.errors import GatingError
from gtwidgets.reading.tables.small import DELIMITERS, decimal_marks, decode, is_number, split_rows
from gtwidgets.samples.source import Channel, distinct_channels, reading

MAX_PREAMBLE_BYTES = 1 << 20
MISSING = ("", "NA", "N/A", "NaN", "nan", "#N/A", "null")
_ROWS_SEEN = 10
_NOT_MEASURED = re.compile(
    r"|unnamed: 0|\.\.\.1|__index_level_\d+__|group|condition|batch"
    r"|(?:sample|donor|patient|subject)(?:[ _](?:id|name))?"
)


@dataclass(frozen=True, slots=True)
class TableLayout:
    """A delimited file's header, the columns that hold numbers, and the byte and line where rows begin."""

    header: tuple[str, ...]
    numeric: tuple[int, ...]
    delimiter: str
    decimal: str | None
    first_byte: int
    first_line: int


def read_layout(path: Path) -> TableLayout:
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
    header_line = _header_line((cells(line, delimiter) for line in range(len(lines))), tail, width)
    if header_line is None:
        raise GatingError(f"{path.name} has no header. Put the channels' names in a row above the numbers.")
    header = cells(header_line, delimiter)
    body = [row for n in range(header_line + 1, len(lines))[:_ROWS_SEEN] if any(row := cells(n, delimiter))]
    body += [row for line, row in zip(last, tail, strict=True) if line > header_line]
    if body and len(header) == 1 and delimiter == "," and width == 2 and body[0][-1].isdecimal():
        raise GatingError(
            f"{path.name} has one header over rows such as {','.join(body[0])}, whose comma could mark "
            "decimals or a second column. Save it with decimal points, and a header for each column."
        )
    if body and len(header) == width - 1:  # a delimiter ends each row, or R gave its row names no header
        header.insert(len(header) if not body[0][-1] else 0, "")
    columns = [[row[n] for row in body if n < len(row) and row[n] not in MISSING] for n in range(len(header))]
    numeric = tuple(
        n
        for n, column in enumerate(columns)
        if is_channel(header[n]) and 2 * sum(map(is_number, column)) >= len(column) > 0
    )
    texts = [text for n in numeric for text in columns[n]]
    comma = any("," in text for text in texts) and "." not in decimal_marks(texts)
    if comma and not decimal_marks(texts):
        raise GatingError(
            f"{path.name} has numbers such as {next(t for t in texts if ',' in t)}, whose comma could mark "
            "decimals or thousands. Save it with decimal points and no thousands marks."
        )
    first_byte = sum(map(len, lines[: header_line + 1]))
    decimal = "," if comma else "." if any("." in text for text in texts) else None
    return TableLayout(tuple(header), numeric, delimiter, decimal, first_byte, header_line + 2)


def _header_line(rows: Iterable[list[str]], tail: Sequence[list[str]], width: int) -> int | None:
    """The last line of words before the first that is like the table's last rows."""

    def tally(row: list[str]) -> tuple[int, int]:
        numbers = sum(map(is_number, row))
        return numbers, sum(cell not in MISSING for cell in row) - numbers

    usual_numbers, usual_words = max(map(tally, tail))
    header = None
    for line, row in enumerate(rows):
        numbers, words = tally(row)
        if not any(row) or row[0].startswith("$"):
            continue
        if not usual_numbers:
            return line
        like_the_rest = numbers >= usual_numbers and words <= usual_words and len(row) == width
        if like_the_rest or (numbers > 1 and not words):
            break
        # Neither a first row with a slip in it nor a row of units is the header.
        if header is None or (numbers < words and 2 * len(set(filter(None, row))) > words):
            header = line
    return header


def is_channel(header: str) -> bool:
    """Row numbers and what describes a sample are not measurements, even if they are numbers."""
    return not _NOT_MEASURED.fullmatch(header.strip().casefold())


def header_channels(headers: Sequence[str]) -> tuple[tuple[Channel, ...], list[str]]:
    """Channels from headers such as "CD4" or FlowJo's "Comp-FITC-A :: CD4", and notes on repeated names."""
    parts = [[part.strip() for part in header.partition(" :: ")] for header in headers]
    return distinct_channels((name, "" if label == "null" else label, None) for name, _, label in parts)
