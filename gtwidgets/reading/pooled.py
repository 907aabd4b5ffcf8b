"""One table that holds the cells of several samples: which column tells them apart, and their rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, listing
from gtwidgets.reading.annotations import describes_samples
from gtwidgets.reading.glimpse import is_whole
from gtwidgets.reading.sheets import NameFinder, join_sheet, listed_names, read_sheet, spelling_key
from gtwidgets.reading.tables.text import cell_text, header_key, is_summary
from gtwidgets.samples.channel_names import channel_kinds, is_surely_measured
from gtwidgets.samples.notes import Notes
from gtwidgets.samples.roles import BATCHES, columns_called, header_words
from gtwidgets.samples.source import Annotation, Channel

Rows = slice | np.ndarray
Column = Callable[[int | None], Annotation]  # gives its first so many rows, or all

_SAMPLE_HEADERS = (
    *("sample", "sampleid", "samplename", "file", "filename", "fcsfile", "omiqfileindex", "origident"),
    *("fileno", "fileid", "filenum", "filenumber", "fileindex", "sampleno", "samplenumber", "sampleindex"),
)
_CONTAINERS = {"sample", "specimen", "file", "fcs", "tube", "well", "library", "dataset"}
_QUALIFIERS = {"id", "no", "number", "index", "name", "code", "key", "tag", "source", "origin", "original"}
_SHORTEST_RUN = 20  # rows, below which a run of one value is chance and not a sample


@dataclass(frozen=True, slots=True)
class Split:
    """Each row's sample as a position in ``names``, and the columns that said so."""

    codes: np.ndarray
    names: list[str]
    columns: tuple[str, ...]

    @property
    def samples(self) -> list[str]:
        """The names that are not blank."""
        return list(filter(None, self.names))

    @property
    def used_up(self) -> tuple[str, ...]:
        """The column that is now the samples' names. A batch of one sample each is no batch."""
        name, *others = self.columns or ("",)
        return () if others or (describes_samples(name) and not columns_called([name], BATCHES)) else (name,)


@lru_cache(maxsize=4096)
def names_samples(header: str) -> bool:
    return header_key(header) in _SAMPLE_HEADERS


def possible_keys(
    channels: Sequence[Channel], read: Callable[[str, int | None], Annotation]
) -> dict[str, Column]:
    """The channels that might number samples, with a way to read each."""
    kinds = channel_kinds(channels)
    unsure = [
        c.name for c in channels if not is_surely_measured(c) and kinds[c.name] not in ("time", "label")
    ]
    return {name: (lambda stop, name=name: read(name, stop)) for name in unsure}  # type: ignore[misc]


def named_split(columns: Mapping[str, Column]) -> Split | None:
    """The samples, if a column is called as programs call theirs. One called sample is the last word."""
    for name in sorted(
        filter(names_samples, columns), key=lambda name: _SAMPLE_HEADERS.index(header_key(name))
    ):
        split = _split_by(name, columns[name](None))
        if header_key(name) == "sample" or 1 < len(split.samples) <= max(_SHORTEST_RUN, len(split.codes) / 2):
            return split
    return None


def may_name_samples(header: str) -> bool:
    return names_samples(header) or _names_container(header)


def split_by_header(columns: Mapping[str, Column]) -> Split | None:
    """As `named_split`, or else by a column such as TubeID."""
    others = (_split_by(name, columns[name](None)) for name in columns if _names_container(name))
    return named_split(columns) or next(filter(_tells_samples, others), None)


def find_split(columns: Mapping[str, Column], given: Any, where: str, notes: Notes) -> Split | None:
    """The samples by the column that the sheet's names are in, or by its name, or else by the values."""
    listed = [] if given is None else listed_names(read_sheet(given))
    named = named_split(columns)
    if named and (not listed or 2 * _count_listed(named, listed) > len(named.names)):
        return named
    likely = [name for name in columns if names_samples(name) or _may_tell_samples(name, columns[name])]
    splits = {name: _split_by(name, columns[name](None)) for name in (columns if listed else likely)}
    guess = _combined([splits[name] for name in likely if _tells_samples(splits[name])])
    if listed:
        fitting = [
            s for s in (*splits.values(), guess) if s and 1 < len(s.names) < 2 * _count_listed(s, listed)
        ]
        best = max(fitting, key=lambda split: _count_listed(split, listed), default=None)
        return best or named
    if guess:
        notes.warn(
            f"No column of {where} is called sample, so its {len(guess.names)} samples are told apart by "
            f"{' and '.join(guess.columns)}. If that is wrong, add a column called sample."
        )
    return guess


def sample_rows(split: Split, given: Any, where: str, notes: Notes) -> tuple[list[Rows], pd.DataFrame]:
    """Each sample's rows, and the joined sheet."""
    split = _checked(split, where, notes)
    ends = np.cumsum(np.bincount(split.codes)).tolist()
    runs = [slice(first, last) for first, last in zip([0, *ends], ends, strict=False)]
    rows: Sequence[Rows] = runs
    if (split.codes[1:] < split.codes[:-1]).any():
        order = np.argsort(split.codes.astype(np.min_scalar_type(len(runs))), kind="stable")
        rows = [_as_run(order[run]) for run in runs]
    kept = [n for n, run in enumerate(runs) if run.stop - run.start > 1 or not is_summary([split.names[n]])]
    if summaries := [name for n, name in enumerate(split.names) if len(kept) < len(runs) and n not in kept]:
        notes.warn(f"In {where}, the rows {listing(map(repr, summaries))} are not cells, and are left out.")
    found = pd.DataFrame({"sample": [split.names[n] for n in kept]}, index=kept)
    sheet = join_sheet(given, found, notes, where=where)
    return [rows[position] for position in sheet.index], sheet


def _as_run(rows: np.ndarray) -> Rows:
    return slice(int(rows[0]), int(rows[-1]) + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows


def _split_by(name: str, column: Annotation) -> Split:
    """A blank is the sample ""."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f" and not is_whole(column):
        if names_samples(name) and (bands := _bands(column)) is not None:
            column = bands
        elif len(np.unique(column[: 10 * _SHORTEST_RUN])) > 5 * _SHORTEST_RUN:
            return Split(np.zeros(len(column), np.intp), [""], (name,))
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    return Split(codes, [cell_text(level) for level in levels], (name,))


def _bands(column: np.ndarray) -> np.ndarray | None:
    """FlowJo scatters the numbers of the files that it joins, but leaves each file in a band of its own."""
    gaps = np.minimum.accumulate(column[::-1])[::-1][1:] - np.maximum.accumulate(column)[:-1]
    starts = gaps > max(0, gaps.max(initial=0)) / 4
    numbers = np.cumsum(np.append(1, starts))
    return numbers if numbers[-1] > 1 and np.bincount(numbers)[1:].min() > 1 else None


def _may_tell_samples(name: str, column: Column) -> bool:
    """A cheap look, which spares reading the whole of every column."""
    if channel_kinds([Channel(name)])[name] == "label":
        return False
    head = column(_SHORTEST_RUN)
    steady = len(head) == _SHORTEST_RUN and len(pd.unique(head)) == 1 and head.dtype != bool
    return steady or describes_samples(name) or _names_container(name) or _is_file_name(cell_text(head[0]))


@lru_cache(maxsize=4096)
def _names_container(header: str) -> bool:
    """Whether a column is called after what held a sample, as "Tube Name" and "source_file" are."""
    words = set(header_words(header))
    return bool(words & _CONTAINERS) and words <= _CONTAINERS | _QUALIFIERS


def _tells_samples(split: Split) -> bool:
    """Samples lie in long runs of rows, unless the table was shuffled. Then only a name can tell."""
    if len(split.names) < 2 or "" in split.names:
        return False
    if describes_samples(split.columns[0]) or all(map(_is_file_name, split.names)):
        return len(split.codes) >= 2 * len(split.names)
    if _names_container(split.columns[0]):  # an index sort has a well for each cell
        return len(split.codes) >= _SHORTEST_RUN * len(split.names)
    flags = {name.casefold() for name in split.names} in ({"0", "1"}, {"true", "false"})
    starts = np.flatnonzero(np.diff(split.codes, prepend=-1, append=-1))
    return not flags and bool(np.diff(starts).min() >= _SHORTEST_RUN)


def _is_file_name(text: str) -> bool:
    return text.casefold().endswith((".fcs", ".lmd", ".csv"))


def _combined(splits: Sequence[Split]) -> Split | None:
    """Every combination of some columns is a sample, named by the fewest of them that tell it."""
    if not splits:
        return None
    finest, *others = sorted(splits, key=lambda split: -len(split.names))
    for other in others:
        size = len(other.names)
        codes, pairs = pd.factorize(finest.codes * size + other.codes)
        if len(pairs) > len(finest.names):
            names = [f"{finest.names[pair // size]}_{other.names[pair % size]}" for pair in pairs]
            finest = Split(codes, names, finest.columns + other.columns)
    return finest


def _count_listed(split: Split, listed: Sequence[str]) -> int:
    """How many of a column's values the sample sheet names."""
    if len(split.names) > 2 * len(listed):
        return 0
    finder = NameFinder(pd.DataFrame({"sample": split.names}))
    return sum(map(finder.knows, filter(None, listed)))


def _checked(split: Split, where: str, notes: Notes) -> Split:
    """Refuse cells of no sample, and take a name in another letter case for a slip if it is a rare one."""
    if "" in split.names:
        raise GatingError(
            f"Some cells in {where} have no sample. "
            f"Fill in the column {split.columns[0]!r}, or drop those rows."
        )
    sizes = np.bincount(split.codes)
    keys = list(map(spelling_key, split.names))
    commonest = {keys[n]: n for n in np.argsort(sizes, kind="stable").tolist()}
    usual = [commonest[key] for key in keys]
    slips = {n: m for n, m in enumerate(usual) if sizes[n] < min(_SHORTEST_RUN, sizes[m] / 4)}
    if not slips:
        return split
    changes = listing(f"{split.names[n]!r} as {split.names[m]!r}" for n, m in slips.items())
    notes.warn(f"In {where}, the column {split.columns[0]}: read {changes}.")
    merged, kept = pd.factorize(np.array([slips.get(n, n) for n in range(len(keys))]))
    return Split(merged[split.codes], [split.names[n] for n in kept], split.columns)
