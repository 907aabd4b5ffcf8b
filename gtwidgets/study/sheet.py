"""A study's sample sheet: as it was written, with its types, and with its columns' roles."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, as_list, listing, suggestion
from gtwidgets.reading.tables.text import cell_text, decimal_marks, is_number, parse_number
from gtwidgets.samples.roles import Roles, find_column, header_among, header_words, settle_roles

BLANKS = ("na", "n/a", "#n/a", "nan", "null")
_BLANKS_AMONG_NUMBERS = (*BLANKS, "-", ".")  # among words, "-" may be the opposite of "+"
_NAMES = ("sample", "file", "group")
_NAMING_WORDS = {"id", "barcode", "code", "well"}
_ID_LIKE = re.compile(r"0\d.*|\d{16,}")  # a number would lose its zeros, or its last digits
# 1.10 may follow 1.9, and is then not 1.1.
_DOSE = re.compile(r"-?(?:0|[1-9][0-9]{0,9})(?:[.,](?:[0-9]|00|[0-9][1-9]))?")


@dataclass(frozen=True, eq=False)
class Sheet:
    """Two tables, indexed by sample. ``text`` has None where blank; in ``typed``, numbers are numbers."""

    text: pd.DataFrame
    typed: pd.DataFrame
    roles: Roles
    named_roles: Mapping[str, Any]

    @classmethod
    def of(cls, table: pd.DataFrame | None, samples: Sequence[str], roles: object = None) -> "Sheet":
        """``table`` has a row for each sample, in order."""
        if not isinstance(roles, Mapping | None):
            raise GatingError(f"Give roles as a mapping such as {{'donor': 'mouse'}}, not {roles!r}.")
        columns: dict[str, Any] = {"sample": list(samples)}
        for header, cells in () if table is None else table.items():
            columns.setdefault(str(header), [cell_text(cell) or None for cell in cells])
        if "group" in columns:
            columns["group"] = _one_for_each_number(columns["group"])
        return cls._settled(pd.DataFrame(columns, index=list(samples), dtype=object), roles or {})

    @classmethod
    def _settled(cls, text: pd.DataFrame, named_roles: Mapping[str, Any]) -> "Sheet":
        roles = settle_roles(text, named_roles)
        names = {*_NAMES, *roles.individuals, roles.batch}
        typed = {header: cells if header in names else _typed(cells) for header, cells in text.items()}
        return cls(text, pd.DataFrame(typed), roles, dict(named_roles))

    def with_roles(self, named_roles: Mapping[str, Any]) -> "Sheet":
        return self._settled(self.text, {**self.named_roles, **named_roles})

    def with_columns(self, columns: Mapping[str, Any]) -> "Sheet":
        table = self.text.copy()
        for name, values in columns.items():
            header = header_among(_NAMES, name) or name
            table = table.rename(columns={header_among(self.text.columns, header): header})
            table[header] = _in_order(header, values, list(table.index))
        if not table["sample"].equals(self.text["sample"]):
            raise GatingError("The samples cannot be renamed here. Name them in the sample sheet.")
        return self.of(table, list(table.index), self.named_roles)

    def rows(self, keep: np.ndarray) -> "Sheet":
        """Some of the samples, with the types and roles of them all."""
        return Sheet(self.text[keep], self.typed[keep], self.roles, self.named_roles)

    def column(self, name: str) -> pd.Series:
        return self.typed[find_column(self.typed, name)]

    def matches(self, column: str, wanted: object) -> np.ndarray:
        """Which samples have a value, or one of several."""
        cells = self.column(column)
        held = set(cells.dropna())
        levels = [v if isinstance(v, str) and v in held else self.level(column, v) for v in as_list(wanted)]
        return np.asarray(cells.isin(levels))

    def level(self, column: str, value: object) -> Any:
        """A value as the column holds it. It may be given in another letter case, or as 1 for "1.0"."""
        header, wanted = find_column(self.text, column), cell_text(value)
        level_of = dict(zip(self.text[header], self.typed[header], strict=True))
        level_of = {text: level for text, level in level_of.items() if pd.notna(level)}
        for spell in (str, str.casefold, _as_number):
            matches = {level for text, level in level_of.items() if spell(text) == spell(wanted)}
            if len(matches) == 1:
                return matches.pop()
        raise GatingError(f"No sample has the {column} {value!r}. {suggestion(wanted, level_of)}")


def with_counts(sheet: pd.DataFrame, **counts: Any) -> pd.DataFrame:
    """Add columns of ours. Where the user has one of that name, it stays, and ours begins with n_."""
    return sheet.assign(**{f"n_{name}" if name in sheet else name: n for name, n in counts.items()})


def _in_order(header: str, values: Any, samples: list[str]) -> list[Any]:
    if isinstance(values, Mapping | pd.Series):
        by_name = {cell_text(name): value for name, value in values.items()}
        if lacking := [name for name in samples if name not in by_name]:
            raise GatingError(
                f"The column {header} has no value for {listing(lacking)}. None leaves one blank."
            )
        return [by_name[name] for name in samples]
    if not pd.api.types.is_list_like(values) or len(values) != len(samples):
        raise GatingError(f"Give the column {header} a value for each of the {len(samples)} samples.")
    return list(values)


def _typed(cells: pd.Series) -> pd.Series:
    """A column as numbers, if all that it holds are numbers and none looks like a name."""
    texts = {text for text in cells if text and text.casefold() not in _BLANKS_AMONG_NUMBERS}
    if not texts or _NAMING_WORDS.intersection(header_words(str(cells.name))):
        return cells
    if not all(is_number(text) and not _ID_LIKE.fullmatch(text) for text in texts):
        return cells
    marks = decimal_marks(texts)
    if len(marks) > 1 or (not marks and _may_hold_thousands(texts)):
        return cells
    try:
        numbers = {text: parse_number(text, "", min(marks, default=".")) for text in texts}
    except GatingError:
        return cells
    values = cells.map(numbers).astype(float)
    whole = values.notna().all() and (values == values.round()).all() and values.abs().max() < 2**53
    return values.astype(np.int64) if whole else values


def _may_hold_thousands(texts: set[str]) -> bool:
    """1,500 could be either of two numbers, and so could 1.500 beside 750."""
    beside_hundreds = any(len(text) == 3 and text.isdecimal() for text in texts)
    return any("," in text or ("." in text and beside_hundreds) for text in texts)


def _one_for_each_number(groups: list[str | None]) -> list[str | None]:
    """Where a column has both 1 and 1.0 or 1,0, they are one group. So are 0.5 and 0,5."""
    usual: dict[float, str] = {}
    numbers = {group: float(group.replace(",", ".")) for group in groups if group and _DOSE.fullmatch(group)}
    for group in sorted(numbers, key=len):
        usual.setdefault(numbers[group], group)
    return [usual[numbers[group]] if group in numbers else group for group in groups]


def _as_number(text: str) -> float | str:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return text
