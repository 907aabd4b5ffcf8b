"""How a table of cells is laid out: where its rows begin, and what its columns are."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice, takewhile
from pathlib import Path

from gtwidgets.errors import GatingError
from gtwidgets.reading.tables.layout import find_delimiter, find_header, is_footer, usual_width
from gtwidgets.reading.tables.text import (
    MISSING,
    are_numbers,
    continues_summary,
    decimal_marks,
    decode,
    heads_remarks,
    is_summary,
    split_rows,
)
from gtwidgets.samples.channel_names import split_header
from gtwidgets.samples.source import Channel, distinct_channels, reading

MAX_PREAMBLE_BYTES = 1 << 20
_END_BYTES = 1 << 15
_ROWS_SEEN = 10
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_BLANK = b'\t;,| \r\n"\xef\xbb\xbf'
_ROW_NAMES = re.compile(r"|unnamed: \d+|\.\.\.\d+|__index_level_\d+__")
_DESCRIPTIONS = re.compile(r"group|condition|batch|(?:sample|donor|patient|subject)(?:[ _](?:id|name))?")


@dataclass(frozen=True, slots=True)
class TableLayout:
    """A delimited file's header, and the bytes and the line at which its cells' rows lie.

    The rows that were seen hold numbers in the columns ``numeric``, and nothing in the columns ``blank``.
    ``summaries`` names the rows that lie before or after those of cells, such as Mean.
    """

    header: tuple[str, ...]
    numeric: tuple[int, ...]
    blank: tuple[int, ...]
    delimiter: str
    decimal: str | None
    first_byte: int
    end_byte: int
    first_line: int
    summaries: tuple[str, ...]


def read_layout(path: Path) -> TableLayout:
    """Look past any title or FlowJo preamble. A table with no numbers has no ``numeric`` columns."""
    head, ending, size = _both_ends(path)
    last = list(islice((line for line in ending if line.strip(_BLANK)), _ROWS_SEEN))
    if not last:
        raise GatingError(f"{path.name} is empty. Leave it out.")
    delimiter = find_delimiter(decode(b"\n".join(reversed(last)), path), path)

    @cache
    def cells(line: bytes) -> list[str]:
        return next(iter(split_rows(decode(line, path), delimiter, path)), [])

    tail = list(map(cells, last))
    position = find_header(map(cells, _lines(head)), [row for row in tail if not is_footer(row)] or tail)
    if position is None:
        raise GatingError(f"{path.name} has no header. Put the channels' names in a row above the numbers.")
    lines = list(islice(_lines(head), position + 1 + 2 * _ROWS_SEEN))
    header, below = cells(lines[position]), lines[position + 1 :]
    start = sum(map(len, lines[: position + 1]))
    if len(head) == size <= start + _END_BYTES:
        ending = head[start:].splitlines(keepends=True)[::-1]
    above = _extra_lines(below, lambda line: is_summary(cells(line)))
    footer = _extra_lines(ending, lambda line: is_footer(cells(line)) or continues_summary(cells(line)))
    while footer and continues_summary(cells(footer[-1])):
        footer.pop()
    seen = [*below[len(above) :][:_ROWS_SEEN], *ending[len(footer) :][:_ROWS_SEEN]]
    body = [row for row in map(cells, seen) if any(row)]
    header = _fitted(header, body, delimiter, path)
    columns = {
        n: [row[n] for row in body if n < len(row) and row[n] not in MISSING]
        for n, name in enumerate(header)
        if is_channel(name)
    }
    numeric = tuple(n for n, seen in columns.items() if are_numbers(seen))
    return TableLayout(
        header=tuple(header),
        numeric=numeric,
        blank=tuple(n for n, seen in columns.items() if not seen and not heads_remarks(header[n])),
        delimiter=delimiter,
        decimal=_decimal_mark([text for n in numeric for text in columns[n]], path),
        first_byte=start + sum(map(len, above)),
        end_byte=size - sum(map(len, footer)),
        first_line=position + len(above) + 2,
        summaries=tuple(
            next(filter(None, cells(line))) for line in [*above, *footer[::-1]] if any(cells(line))
        ),
    )


def is_channel(header: str) -> bool:
    """Row numbers and what describes a sample are not measurements, even if they are numbers."""
    return not (is_row_names(header) or _DESCRIPTIONS.fullmatch(header.strip().casefold()))


def is_row_names(header: str) -> bool:
    """Whether a header is one that R or pandas gives to its own names for rows."""
    return bool(_ROW_NAMES.fullmatch(header.strip().casefold()))


def header_channels(headers: Sequence[str]) -> tuple[tuple[Channel, ...], list[str]]:
    """Channels from headers such as "CD4" or FlowJo's "Comp-FITC-A :: CD4", and notes on repeated names."""
    return distinct_channels(Channel(*split_header(header)) for header in headers)


def _both_ends(path: Path) -> tuple[bytes, list[bytes], int]:
    """A file's first whole lines, its last ones from the end backwards, and its size."""
    with reading(path), path.open("rb") as file:
        head = file.read(MAX_PREAMBLE_BYTES)
        size = file.seek(0, 2)
        file.seek(max(0, size - _END_BYTES))
        ending = file.read().splitlines(keepends=True)[::-1]
    if size > len(head):
        head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]
    return head, ending if size <= _END_BYTES else ending[:-1], size


def _lines(data: bytes) -> Iterator[bytes]:
    return (match[0] for match in _LINE.finditer(data))


def _extra_lines(lines: Sequence[bytes], is_extra: Callable[[bytes], bool]) -> list[bytes]:
    """The leading lines that are extra or blank. If there are many, they are cells after all."""
    leading = list(takewhile(lambda line: not line.strip(_BLANK) or is_extra(line), lines[:_ROWS_SEEN]))
    return leading if len(leading) < len(lines[:_ROWS_SEEN]) else []


def _fitted(header: list[str], body: Sequence[list[str]], delimiter: str, path: Path) -> list[str]:
    """The header with a cell for each column."""
    if not body or len(header) != usual_width(body) - 1:
        return header
    if len(header) == 1 and delimiter == "," and body[0][-1].isdecimal():
        raise GatingError(
            f"{path.name} has one header over rows such as {','.join(body[0])}, whose comma could mark "
            "decimals or a second column. Save it with decimal points, and a header for each column."
        )
    # A delimiter ends each row, or else R gave its row names no header.
    return ["", *header] if any(row[-1] for row in body) else [*header, ""]


def _decimal_mark(numbers: Sequence[str], path: Path) -> str | None:
    with_comma = [text for text in numbers if "," in text]
    marks = decimal_marks(numbers) if with_comma else set()
    if with_comma and not marks:
        raise GatingError(
            f"{path.name} has numbers such as {with_comma[0]}, whose comma could mark decimals or "
            "thousands. Save it with decimal points and no thousands marks."
        )
    if with_comma and "." not in marks:
        return ","
    return "." if any("." in text for text in numbers) else None
