"""How any table is laid out: what parts its cells, and which row is its header."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from itertools import islice
from pathlib import Path

from gtwidgets.reading.tables.text import MISSING, header_key, is_number, is_summary, is_value, split_rows

DELIMITERS = "\t;,|"
_TITLE_ROWS = 50

Row = Sequence[str]


def find_delimiter(text: str, path: Path, expected: Set[str] = frozenset()) -> str:
    """The mark that parts some lines into ``expected`` headers, or else into numbers, or else evenly."""

    def fit(delimiter: str) -> tuple[int, bool, int, int]:
        rows = [row for row in split_rows(text, delimiter, path) if any(row)]
        hits = max((count_expected(row, expected) for row in rows[:_TITLE_ROWS] if expected), default=0)
        parted = [row for row in rows[-_TITLE_ROWS:] if len(row) > 1]
        numbers = sum(is_number(cell) for row in parted[-3:] for cell in row)
        # Only a comma can also be part of a number, so any other mark between numbers outranks it.
        between_numbers = delimiter != "," and numbers > 1
        return hits, between_numbers, max(Counter(map(len, parted)).values(), default=0), numbers

    present = [mark for mark in DELIMITERS if mark in text] or [","]
    return present[0] if len(present) == 1 else max(present, key=fit)


def find_header(rows: Iterable[Row], body: Sequence[Row], expected: Set[str] = frozenset()) -> int | None:
    """The header's position among a table's rows, past any title. ``body`` holds some of its last rows.

    It is the row with the most ``expected`` headers, or else the one that names the columns of numbers.
    """
    if not expected and (numeric := _columns_of_numbers(body)):
        return _above_numbers(rows, numeric, usual_width(body))
    top = list(islice(rows, _TITLE_ROWS))
    hits = [count_expected(row, expected) for row in top]
    filled = [sum(map(bool, row)) for row in top]
    widest = max(filled, default=0)
    if any(hits):  # a title may hold such a word too, but fills fewer cells
        return max(range(len(top)), key=lambda n: (hits[n], filled[n] > 1, min(filled[n], widest - 1)))
    for position, row in enumerate(top):
        blank_corner = 0 < filled[position] == widest - 1 and (filled[position] > 1 or not row[0])
        if filled[position] == widest or blank_corner:
            return position
    return None


def count_expected(row: Row, expected: Set[str]) -> int:
    return len(expected & set(map(header_key, row))) if expected else 0


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells in a row, or the largest of those that are as common."""
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def is_footer(row: Row) -> bool:
    """Whether a row at the end of a table of numbers holds a summary or a remark."""
    filled = [cell for cell in row if cell not in MISSING]
    return is_summary(row) or (len(filled) == 1 and " " in filled[0] and not any(map(is_number, row)))


def _columns_of_numbers(body: Sequence[Row]) -> list[int]:
    """Where most rows have a number, of those from the first with any. A short table's header is not one."""
    width = usual_width(body) if body else 0
    rows = [row for row in body if len(row) == width and not row[0].startswith("$")]
    rows = [row for row in rows if any(map(is_value, row))]
    columns = ([cell for cell in column if cell not in MISSING] for column in zip(*rows, strict=True))
    return [n for n, cells in enumerate(columns) if 2 * sum(map(is_value, cells)) >= len(cells) > 0]


def _above_numbers(rows: Iterable[Row], numeric: Sequence[int], width: int) -> int | None:
    """The last row of names before the numbers begin. FlowJo's keywords may stand above it."""
    header, certain, headless = None, False, 0
    for position, row in enumerate(rows):
        if not any(row) or row[0].startswith("$"):
            continue
        cells = [row[n] for n in numeric if n < len(row) and row[n] not in MISSING]
        words = [cell for cell in cells if not is_value(cell)]
        if cells and not words and len(row) >= width:
            headless += 1
            if certain or headless > 1:
                break
        # Neither a first row with a slip in it nor a row of units is the header.
        names = 2 * len(words) > len(cells) and 2 * len(set(words)) > len(words)
        if names or (words and header is None):
            header, headless = position, 0
            certain = 2 * len(cells) > len(numeric)
    return header
