"""Tables of thresholds: a row for each marker, samples × markers, or the R package's file."""

import re
import warnings
from dataclasses import replace
from typing import Any

import pandas as pd

from gtwidgets.errors import GatingError, GatingWarning, listing
from gtwidgets.files import PathLike
from gtwidgets.gates import BySample, Threshold, value_for
from gtwidgets.reading.tables.small import Table, read_table
from gtwidgets.reading.tables.text import MISSING, header_key
from gtwidgets.samples.panel import Panel
from gtwidgets.samples.roles import header_among

OTHERS = ""  # in place of a sample or batch: every one that is not named
_MARKER = ("marker", "markers", "antigen", "variable", "channel", "parameter")
_THRESHOLD = ("threshold", "thresholds", "cutoff", "cut")
_R_THRESHOLD = "negative.gate"
_UNNAMED = ("index", "column 1")

Entry = tuple[str, str, float]  # marker, sample or batch, threshold


def table_entries(given: PathLike | pd.DataFrame, panel: Panel, sheet: pd.DataFrame) -> dict[str, Any]:
    """Map each marker to a number, or to a Series of numbers by sample or batch."""
    usual = [header_among(sheet.columns, name) or name for name in ("sample", "file", "batch")]
    keys = list(dict.fromkeys([*usual, *map(str, sheet.columns)]))
    table = read_table(given, [*_MARKER, *_THRESHOLD, _R_THRESHOLD, *panel.markers], "threshold table")
    table = table.without_summaries(lambda name: panel.knows(name) or name in sheet.to_numpy())
    key = next((name for name in keys if table.column(name)), None)
    if table.column(_R_THRESHOLD):
        entries = _from_r_package(table, panel)
    elif table.column(*_THRESHOLD):
        entries = _from_rows(table, panel, key)
    elif table.column(*_MARKER) and not key:
        entries = _from_marker_rows(table, panel, sheet)
    else:
        entries = _from_marker_columns(table, panel, key)
    if key and key not in sheet.columns and any(level for _, level, _ in entries):
        raise GatingError(f"{table.name} gives thresholds by {key}, but the sample sheet has no such column.")
    if not entries:
        raise GatingError(f"{table.name} holds no threshold. Fill it in, or leave it out.")
    cuts: dict[str, dict[str, float]] = {}
    for marker, level, cut in entries:
        if cuts.setdefault(marker, {}).setdefault(level, cut) != cut:
            place = f" for {level}" if level else ""
            raise GatingError(f"{table.name} gives {marker} two different thresholds{place}. Keep one.")
    return {
        marker: own[OTHERS] if list(own) == [OTHERS] else pd.Series(own).rename_axis(key)
        for marker, own in cuts.items()
    }


def threshold_rows(cuts: dict[str, Threshold], samples: list[str]) -> pd.DataFrame:
    """The columns marker and threshold, with sample between them if any threshold differs by sample."""
    rows = [
        (marker, sample, value_for(cut, sample))
        for marker, cut in cuts.items()
        for sample in (samples if isinstance(cut, BySample) else [OTHERS])
    ]
    table = pd.DataFrame(rows, columns=["marker", "sample", "threshold"])
    return table.drop(columns="sample") if (table["sample"] == OTHERS).all() else table


def _from_rows(table: Table, panel: Panel, key: str | None) -> list[Entry]:
    names, column = table.cells[table.require(*_MARKER)], table.require(*_THRESHOLD)
    levels = table.cells[table.require(key)] if key else [OTHERS] * len(names)
    for row, name in names[table.cells[column].isin(MISSING) | (names == "")].items():
        lack = f"{name} has no threshold" if name else "there is no marker"
        raise GatingError(f"{table.name}, row {row}: {lack}. Fill it in, or delete the row.")
    markers = [_find(panel, name, f"{table.name}, row {row}") for row, name in names.items()]
    return list(zip(markers, levels, table.numbers([column])[:, 0].tolist(), strict=True))


def _from_marker_rows(table: Table, panel: Panel, sheet: pd.DataFrame) -> list[Entry]:
    """A row for each marker, and a column for each sample or batch."""
    column = table.require(*_MARKER)
    levels = [level for level in table.cells.columns if level != column and not table.has_remarks(level)]
    if {text.casefold() for text in levels}.isdisjoint(
        str(cell).casefold() for cell in sheet.to_numpy().flat
    ):
        table.require(*_THRESHOLD)
    markers = [_find(panel, name, f"{table.name}, row {row}") for row, name in table.cells[column].items()]
    return _filled(pd.DataFrame(table.numbers(levels).T, index=levels, columns=markers))


def _from_marker_columns(table: Table, panel: Panel, key: str | None) -> list[Entry]:
    """A column for each marker, and a row for each sample or batch, or one row for all."""
    column = table.column(key) if key else table.column(*_UNNAMED)
    # A marker's column of words is a slip, and is refused below. Any other one holds remarks.
    names = [n for n in table.cells.columns if n != column and (panel.knows(n) or not table.has_remarks(n))]
    if not any(map(panel.knows, names)) or (not column and len(table.cells) != 1):
        raise GatingError(
            f"{table.name} has the columns {listing(table.cells.columns)}. "
            "Give it a header row with the columns marker and threshold."
        )
    levels = table.cells[column] if column else [OTHERS]
    markers = [_find(panel, name, table.name) for name in names]
    return _filled(pd.DataFrame(table.numbers(names), index=list(levels), columns=markers))


def _filled(grid: pd.DataFrame) -> list[Entry]:
    return [
        (str(marker), level, cut) for marker, cuts in grid.items() for level, cut in cuts.dropna().items()
    ]


def _from_r_package(table: Table, panel: Panel) -> list[Entry]:
    """R holds log10 of each threshold, under a name that it has made syntactic, and 0 or NA for none."""
    names = table.cells[table.require(*_MARKER)].str.removesuffix(".logdata")
    column = table.require(_R_THRESHOLD)
    logs = replace(table, cells=table.cells.where(table.cells != "NA", "")).numbers([column])[:, 0]
    spellings = {header_key(spelling): spelling for spelling in panel.aliases}
    entries, unset = [], []
    for (row, name), log in zip(names.items(), logs.tolist(), strict=True):
        if abs(log) > 30:
            raise GatingError(
                f"{table.name}, row {row}: {column} holds the log10 of a threshold, which cannot be {log:g}. "
                "For plain values, call the column threshold."
            )
        if not abs(log) > 0:
            unset.append(name)
            continue
        if name.casefold() not in panel.aliases:
            name = spellings.get(header_key(re.sub(r"^X(?=[\W\d])", "", name)), name)
        # With R's 15 digits, 900 comes back as 899.999999999999, and a cell at 900 as positive.
        entries.append((_find(panel, name, f"{table.name}, row {row}"), OTHERS, float(f"{10**log:.12g}")))
    if unset:
        note = f"{table.name} sets no threshold for {listing(unset)}, since 0 means none in R's format."
        warnings.warn(note, GatingWarning, stacklevel=2)
    return entries


def _find(panel: Panel, name: str, where: str) -> str:
    try:
        return panel.find(name).name
    except GatingError as error:
        raise GatingError(f"{where}: {error}") from None
