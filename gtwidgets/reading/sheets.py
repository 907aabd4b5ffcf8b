"""Sample sheets, joined to the samples that they describe."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from gtwidgets.errors import GatingError, listing, suggestion
from gtwidgets.reading.name_finder import DATA_EXTENSION, NameFinder
from gtwidgets.reading.spellings import one_spelling
from gtwidgets.reading.tables.small import Table, read_table
from gtwidgets.reading.tables.text import header_key
from gtwidgets.samples.notes import Notes

_HEADERS = {
    "file": ("file", "file name", "files", "fcs file", "fcs file name", "fcs", "path", "file path"),
    "sample": ("sample", "sample id", "sample name", "samples"),
    "group": ("group", "groups", "group name"),
    "include": ("include",),
}
YES, _NO = ("yes", "y", "true", "1"), ("no", "n", "false", "0")
_LOST_LETTER = re.compile(r"[\w-]\?|\?\w")


def read_sheet(given: Any) -> Table:
    """A sample sheet from a path, a DataFrame, its columns, {file: group} or {group: files}.

    Its known columns are called file, sample, group and include. A file's other headers go to lower case.
    """
    if isinstance(given, Table):
        return given
    if isinstance(given, Mapping | pd.Series):
        given = _sheet_frame(given)
    table = read_table(given, [name for names in _HEADERS.values() for name in names], "sample sheet")
    known = {found: name for name, headers in _HEADERS.items() if (found := table.column(*headers))}
    if not {"file", "sample"} & set(known.values()):
        known[_column_of_files(table)] = "file"
    names = [known.get(c, c if isinstance(given, pd.DataFrame) else c.lower()) for c in table.cells.columns]
    for name in (name for name, uses in Counter(names).items() if uses > 1):
        raise GatingError(f"{table.name} has more than one {name} column. Keep only one.")
    cells = table.cells.set_axis(names, axis=1).drop_duplicates()
    return Table(table.name, cells.loc[:, (cells != "").any() | cells.columns.isin(["file"])])


def _column_of_files(table: Table) -> str:
    """The one column that holds file names, whatever it is called."""
    holding = [
        header
        for header, cells in table.cells.items()
        if 2 * sum(bool(DATA_EXTENSION.search(cell.casefold())) for cell in cells) > len(cells)
    ]
    return str(holding[0]) if len(holding) == 1 else table.require("file")


def listed_names(sheet: Table) -> list[str]:
    """What a sample sheet calls its files."""
    return list(sheet.cells["file" if "file" in sheet.cells else "sample"])


def join_sheet(
    given: Any, found: pd.DataFrame, notes: Notes, *, where: str, spare_rows: bool = False
) -> pd.DataFrame:
    """Describe the samples that were found, in the sheet's order and under their index in ``found``.

    ``found`` has a default "sample" name for each, perhaps its "file", and any other default columns, which
    the sheet's columns replace. Each needs a row. With ``spare_rows``, other rows are passed over.
    """
    if given is None:
        return found
    sheet = read_sheet(given)
    key = "file" if "file" in sheet.cells and ("file" in found or "sample" not in sheet.cells) else "sample"
    finder = NameFinder(found)
    sheet = sheet.without_summaries(finder.knows)
    rows = _matched_rows(sheet, key, finder, where, spare_rows)
    kept = {position: number for position, number in rows.items() if _included(sheet, number)}
    if len(kept) < len(rows):
        notes.add(
            f"Left out, as {sheet.name} asks: {listing(finder.names[p] for p in rows if p not in kept)}."
        )
    joined = found.iloc[list(kept)].copy()
    described = sheet.cells.loc[list(kept.values())].set_axis(joined.index)
    for column, values in described.items():
        if column == "sample":
            joined["sample"] = values.where(values != "", joined["sample"])
        elif column not in ("file", "include"):
            joined[column] = one_spelling(values, f"{sheet.name}, column {column}", notes)
    if "group" in described:
        _check_groups(joined, described["group"], sheet.name, notes)
    return joined


def _matched_rows(sheet: Table, key: str, finder: NameFinder, where: str, spare_rows: bool) -> dict[int, int]:
    """Each sample's position, with the number of its one row, in the sheet's order."""
    rows: dict[int, int] = {}
    missing = []
    for number, name in sheet.cells[key].items():
        if not name:
            raise GatingError(f"{sheet.name}, row {number}, names no {key}. Fill it in, or delete the row.")
        if (position := finder.find(name)) is None:
            missing += [name] if _included(sheet, number) else []
        elif rows.setdefault(position, number) != number:
            raise GatingError(
                f"{sheet.name} lists {name} twice, in rows {rows[position]} and {number}. Keep one."
            )
    unlisted = [name for position, name in enumerate(finder.names) if position not in rows]
    if missing and not spare_rows:
        hint = f" {suggestion(missing[0], unlisted)}" if unlisted else ""
        raise GatingError(
            f"{sheet.name} lists {listing(missing)}, which {where} lacks. "
            f"Correct the name or delete the row.{hint}"
        )
    if unlisted:
        raise GatingError(
            f"{sheet.name} has no row for {listing(unlisted)}, which {where} holds. Add a row for each; "
            "to leave one out, put no in a column called include."
        )
    return rows


def _check_groups(joined: pd.DataFrame, typed: pd.Series, sheet_name: str, notes: Notes) -> None:
    if lacking := list(joined["sample"][joined["group"].isna()]):
        raise GatingError(
            f"{sheet_name} gives no group for {listing(lacking)}. Give each a group, even one that you will "
            "not compare, or put no in a column called include."
        )
    if lost := [name for name in dict.fromkeys(typed) if _LOST_LETTER.search(name)]:
        notes.warn(
            f"{sheet_name} has the group {listing(map(repr, lost))}. Excel's plain CSV puts ? for "
            'letters such as γ, which can merge groups. If it did, retype them and save as "CSV UTF-8".'
        )


def _sheet_frame(given: Mapping[Any, Any] | pd.Series) -> pd.DataFrame:
    lists = [pd.api.types.is_list_like(value) for _, value in given.items()]
    if not any(lists):
        return pd.DataFrame(list(given.items()), columns=["file", "group"])
    if all(lists) and not {"file", "sample"} & {header_key(str(key)) for key, _ in given.items()}:
        return pd.DataFrame(
            [(n, group) for group, names in given.items() for n in names], columns=["file", "group"]
        )
    try:
        return pd.DataFrame(dict(given))
    except ValueError as error:
        raise GatingError(f"The sample sheet's columns do not make a table: {error}.") from error


def _included(sheet: Table, number: Any) -> bool:
    answer = sheet.cells.at[number, "include"] if "include" in sheet.cells else ""
    if answer.casefold() not in ("", *YES, *_NO):
        raise GatingError(f"{sheet.name}, row {number}, has {answer!r} under include. Write yes or no.")
    return answer.casefold() not in _NO
