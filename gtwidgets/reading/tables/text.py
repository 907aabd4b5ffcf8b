"""The text in a table's cells, and the numbers that it stands for."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError

MISSING = ("", "NA", "N/A", "NaN", "nan", "#N/A", "null", "n/a", "na", "NULL", "None", "-", "\N{EN DASH}")
_REMARKS = re.compile(
    r"(?:note|remark|comment|source|method|description|reason|info|unit|detail)s?|column\d+"
)
_SUMMARY = re.compile(
    r"(?:grand|sub)?totals?|sum|(?:geo)?mean|average|avg|median|(?:r|robust)?(?:sd|cv)|st(?:d|d?dev)|sem"
    r"|standard(?:deviation|error)|geometricmean|variance|iqr|min(?:imum)?|max(?:imum)?|count|totaln\d+"
    r"|mittelwert|summe|gesamt(?:ergebnis)?|moyenne|somme|promedio"
)
_GUARDED_FORMULA = re.compile(r"^'(?=[=+\-@])")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_ACCOUNTANTS_NEGATIVE = re.compile(r"(\d.*?) ?[-\N{MINUS SIGN}]|\((\d.*)\)")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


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
    if size := _size_of_odd_negative(text):
        raise GatingError(f"{where}: {text!r} is not a number. Write every negative value like -{size}.")
    raise GatingError(f"{where}: {text[:60]!r} is not a number. Correct that cell.")


def is_number(text: str) -> bool:
    text = text.replace("\u2212", "-")
    return bool(_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text))


def is_value(text: str) -> bool:
    """Whether a cell holds a number or a percentage, even in a notation that is refused."""
    return is_number(text.removesuffix("%").rstrip()) or bool(_size_of_odd_negative(text))


def are_numbers(texts: Sequence[str]) -> bool:
    """Whether a column's filled cells are meant as numbers, so that any which is not one is a fault."""
    others = [text for text in texts if not is_number(text)]
    return bool(texts) and (2 * len(others) <= len(texts) or all(map(_size_of_odd_negative, others)))


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks of those numbers that can be read in only one way."""
    readings = ([mark for mark in ".," if _read_number(text, mark) is not None] for text in texts)
    return {marks[0] for marks in readings if len(marks) == 1}


@lru_cache(maxsize=4096)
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


def heads_remarks(header: str) -> bool:
    """Whether a column is called notes, comments or the like, or has no header."""
    return bool(_REMARKS.fullmatch(header_key(header)))


def is_rule(row: Sequence[str]) -> bool:
    """Whether a row holds nothing but dashes, as a line under a header or a row without units does."""
    return not any(cell.strip("-\N{EN DASH}") for cell in row)


def is_summary(row: Sequence[str]) -> bool:
    """Whether a row is headed Total, Mean, SD or the like, as spreadsheets and FlowJo add them."""
    return bool(_SUMMARY.fullmatch(header_key(next(filter(None, row), ""))))


def continues_summary(row: Sequence[str]) -> bool:
    """Whether a row is headed n, 25% or the like, which is a summary only below a plainer one."""
    return bool(re.fullmatch(r"(?i)n|\d\d?%|q[13]|se|mode|range", next(filter(None, row), "")))


def decode(data: bytes, path: Path) -> str:
    """Other encodings are refused, since a wrong guess would change names or merge them."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise not_utf8(path) from error
    if "\0" in text:
        raise not_utf8(path)
    return text


def not_utf8(path: Path) -> GatingError:
    return GatingError(
        f"{path.name} is not UTF-8 text, so letters such as ï or γ in it would be misread. "
        'In Excel, choose Save As and then "CSV UTF-8".'
    )


def split_rows(text: str, delimiter: str, path: Path) -> list[list[str]]:
    try:
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        texts = ([cell_text(cell) for cell in row] for row in rows)
        return [[""] * len(row) if is_rule(row) else row for row in texts]
    except csv.Error as error:
        raise GatingError(f"{path.name} is not a table ({error}). Save it again as CSV.") from error


def _size_of_odd_negative(text: str) -> str:
    """The 129.1 in "129.1-" or "(129.1)", as a spreadsheet's formats may write it. Else ""."""
    match = _ACCOUNTANTS_NEGATIVE.fullmatch(text)
    return size if match and is_number(size := match[1] or match[2]) else ""


def _read_number(text: str, mark: str) -> float | None:
    text = text.replace("\u2212", "-")
    if not _NUMBER[mark].fullmatch(text):
        return None
    return float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))
