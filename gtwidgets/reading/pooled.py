"""One table that holds the cells of several samples: which column tells them apart, and their rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, listing
from gtwidgets.reading.guessing import doubtful_columns, guessed_splits
from gtwidgets.reading.keys import FEWEST_ROWS, SAMPLE_HEADERS, Keys, Split, names_samples
from gtwidgets.reading.name_finder import NameFinder
from gtwidgets.reading.sheets import join_sheet, listed_names, read_sheet
from gtwidgets.reading.spellings import spelling_key
from gtwidgets.reading.tables.text import header_key, is_summary
from gtwidgets.samples.notes import Notes

Rows = slice | np.ndarray


def named_split(keys: Keys) -> Split | None:
    """The samples, if a column is called as programs call theirs. One called sample is the last word."""
    named = filter(names_samples, keys.names)
    for name in sorted(named, key=lambda name: SAMPLE_HEADERS.index(header_key(name))):
        split = keys.split(name)
        if header_key(name) == "sample" or 1 < len(split.samples) <= max(FEWEST_ROWS, keys.n_rows / 2):
            return split
    return None


def find_split(keys: Keys, given: Any, where: str, notes: Notes) -> Split | None:
    """The samples by the column that the sheet's names are in, or by its name, or else by the values."""
    listed = [] if given is None else listed_names(read_sheet(given))
    named = named_split(keys)
    if named and (not listed or 2 * _count_listed(named, listed) > len(named.names)):
        return named
    guess = _combined(guessed_splits(keys))
    if listed:
        splits = (*map(keys.split, keys.names), guess)
        fitting = [s for s in splits if s and 1 < len(s.names) < 2 * _count_listed(s, listed)]
        return max(fitting, key=lambda split: _count_listed(split, listed), default=named)
    if guess:
        notes.warn(
            f"No column of {where} is called sample, so its {len(guess.names)} samples are told apart by "
            f"{' and '.join(guess.columns)}. If that is wrong, add a column called sample."
        )
    elif doubtful := doubtful_columns(keys):
        notes.warn(
            f"All cells of {where} are read as one sample, though {listing(doubtful)} may tell several "
            "samples apart. To settle it, add a column called sample."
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
    slips = {n: m for n, m in enumerate(usual) if sizes[n] < min(FEWEST_ROWS, sizes[m] / 4)}
    if not slips:
        return split
    changes = listing(f"{split.names[n]!r} as {split.names[m]!r}" for n, m in slips.items())
    notes.warn(f"In {where}, the column {split.columns[0]} seems to have typing slips, so we read {changes}.")
    merged, kept = pd.factorize(np.array([slips.get(n, n) for n in range(len(keys))]))
    return Split(merged[split.codes], [split.names[n] for n in kept], split.columns)
