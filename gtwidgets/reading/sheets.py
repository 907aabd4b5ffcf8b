"""Sample sheets and marker tables, joined to the samples and channels that they describe."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd

from gtwidgets.errors import GatingError, listing, suggestion
from gtwidgets.reading.tables.small import Table, read_table
from gtwidgets.reading.tables.text import cell_text, header_key
from gtwidgets.samples.notes import Notes
from gtwidgets.samples.panel import Panel
from gtwidgets.samples.source import Channel

_HEADERS = {
    "file": ("file", "file name", "files", "fcs file", "fcs file name", "fcs", "path", "file path"),
    "sample": ("sample", "sample id", "sample name", "samples"),
    "group": ("group", "groups", "group name"),
    "include": ("include",),
}
_CHANNEL = ("channel", "channel name", "channels", "fcs colname", "detector", "parameter", "pnn", "name")
_MARKER = ("marker", "marker name", "markers", "antigen", "label", "stain", "target", "pns", "desc")
YES, _NO = ("yes", "y", "true", "1"), ("no", "n", "false", "0")
_LOST_LETTER = re.compile(r"[\w-]\?|\?\w")
_EXTENSION = re.compile(r"\.(?:fcs|lmd|csv|tsv|txt|parquet|pq)$")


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
        if 2 * sum(bool(_EXTENSION.search(cell.casefold())) for cell in cells) > len(cells)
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


def _matched_rows(
    sheet: Table, key: str, finder: "NameFinder", where: str, spare_rows: bool
) -> dict[int, int]:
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


class NameFinder:
    """Finds a sample by its file or name as users type them: in any case, with or without an extension."""

    def __init__(self, found: pd.DataFrame) -> None:
        self.names = list(found["file" if "file" in found else "sample"])
        self._spellings = (self.names, list(found["sample"]))
        self._built: list[dict[str, list[int]]] = []

    def knows(self, name: str) -> bool:
        return any(self._matches(name))

    def _matches(self, name: str) -> Iterator[list[int]]:
        """The samples that fit a name, from the strictest reading to the loosest. Most fit the first."""
        ranks = product((cell_text, _folded, _without_extension, _stem, _unpadded), self._spellings)
        for rank, (spell, names) in enumerate(ranks):
            if rank == len(self._built):
                self._built.append(defaultdict(list))
                for position, own in enumerate(names):
                    self._built[rank][spell(own)].append(position)
            yield self._built[rank].get(spell(name), [])

    def find(self, name: str) -> int | None:
        for matches in self._matches(name):
            if len(matches) > 1:
                raise GatingError(
                    f"{name!r} could mean {listing(self.names[m] for m in matches)}. Name one in full."
                )
            if matches:
                return matches[0]
        return None


def read_labels(given: Any, channels: Sequence[Channel], notes: Notes) -> dict[str, str]:
    """Marker names by channel, from a marker table's path, a DataFrame or {channel: marker}."""
    if isinstance(given, Mapping | pd.Series):
        given = pd.DataFrame(list(given.items()), columns=["channel", "marker"])
    elif isinstance(given, list | tuple):
        raise GatingError(
            "Here markers= names channels, as in {'FITC-A': 'CD4'}. Pass a list of markers to grow_tree."
        )
    panel = Panel(channels)
    table = read_table(given, (*_CHANNEL, *_MARKER), "marker table").without_summaries(panel.knows)
    labels: dict[str, str] = {}
    pairs = zip(table.cells[table.require(*_CHANNEL)], table.cells[table.require(*_MARKER)], strict=True)
    for name, label in pairs:
        if label in ("", "NA"):  # R writes NA for a channel with no marker
            continue
        try:
            channel = panel.on_channel(name).channel
        except GatingError as error:
            hint = suggestion(name, (channel.name for channel in channels))
            raise GatingError(
                f"{table.name} gives {label} the channel {name!r}, which the data lack. {hint}"
            ) from error
        if labels.setdefault(channel, label) != label:
            raise GatingError(f"{table.name} calls {channel} both {labels[channel]} and {label}. Keep one.")
    if shared := [label for label, uses in Counter(labels.values()).items() if uses > 1]:
        notes.add(f"{table.name} gives several channels the name {listing(shared)}, so they keep their own.")
    return labels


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


def one_spelling(values: pd.Series, where: str, notes: Notes) -> pd.Series:
    """Merge values that differ only in case or spaces, unless nothing else differs, as with Aa and aa."""
    spellings = defaultdict(list)
    uses = Counter(filter(None, values))
    for value in sorted(uses, key=lambda value: (-uses[value], _is_untidy(value))):
        spellings[spelling_key(value)].append(value)
    usual = {
        value: alike[0] if len(spellings) > 1 else value for alike in spellings.values() for value in alike
    }
    if changed := [f"{value!r} as {first!r}" for value, first in usual.items() if value != first]:
        notes.warn(
            f"{where}: read {listing(changed)}. If they are meant to differ, give them distinct names."
        )
    return pd.Series([usual.get(value) for value in values], index=values.index, dtype=object)


def spelling_key(value: str) -> str:
    """What is left of a value without its letter case, its spaces and a stray mark at its end."""
    return "".join(unicodedata.normalize("NFKC", value).casefold().split()).rstrip(".,;")


def _is_untidy(value: str) -> bool:
    return value != unicodedata.normalize("NFKC", value).rstrip(".,;")


def _folded(name: str) -> str:
    return cell_text(name).replace("\\", "/").casefold()


def _without_extension(name: str) -> str:
    return _EXTENSION.sub("", _folded(name))


def _stem(name: str) -> str:
    return _without_extension(name).rpartition("/")[2]


def _unpadded(name: str) -> str:
    """Spreadsheets turn 01 into 1."""
    stem = _stem(name)
    return stem.lstrip("0") or "0" if stem.isdecimal() else stem
