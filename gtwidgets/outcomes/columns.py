"""Outcomes and covariates from the sample sheet. What cannot be used is named, with its samples."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gtwidgets.errors import LEAVE_SAMPLES_OUT, GatingError, listing
from gtwidgets.outcomes.kept import kept_with_sheet
from gtwidgets.reading.tables.text import is_number
from gtwidgets.study.sheet import BLANKS
from gtwidgets.study.study import Study

_TITRE = re.compile(r"1 ?[:/] ?([1-9]\d*)")
_NEARLY_A_TITRE = re.compile(r"[<>≤≥]?=? ?0?1 ?[:/] ?[\d,]+(?::00)?")  # Excel turns 1:40 into a time of day
_WITH_UNIT = re.compile(r"(-?\d+(?:\.\d+)?) ?(%|[^\W\d_]+(?:/[^\W\d_]+)?)")


@kept_with_sheet
def values_in(study: Study, column: str, names: Sequence[str]) -> pd.Series:
    """Some samples' values in a column: all numbers, or else all names of kinds."""
    cells = filled(study, column, names)
    if not _has_numbers(cells) and not _holds_names(study, cells):
        if cells.map(lambda text: is_number(text) or bool(_NEARLY_A_TITRE.fullmatch(text))).mean() > 0.5:
            raise _not_numbers(cells)
        return cells.groupby(cells.str.casefold()).transform("first")  # "M" and "m" are one kind
    return cells


@kept_with_sheet
def numbers_in(study: Study, column: str, names: Sequence[str]) -> pd.Series:
    cells = filled(study, column, names)
    if not _has_numbers(cells):
        raise _not_numbers(cells)
    return cells.astype(float)


@kept_with_sheet
def covariates_in(study: Study, columns: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """(samples, terms): each column of numbers as it is, and a 0 or 1 for each kind in any other."""
    terms = [np.empty((len(names), 0))]
    for column in columns:
        cells = values_in(study, column, names)
        terms.append(cells.to_frame() if _has_numbers(cells) else pd.get_dummies(cells))
    return np.hstack([np.asarray(term, dtype=float) for term in terms])


def is_numeric(study: Study, column: str) -> bool:
    return _has_numbers(study.column(column))


def is_measured(study: Study, column: str) -> bool:
    """Whether a column holds numbers, as they stand or in a notation such as 1:40."""
    return _has_numbers(read_column(study, column))


def check_varies(cells: pd.Series) -> None:
    if cells.nunique() < 2:
        value = str(cells.iloc[0]).removesuffix(".0")
        raise GatingError(
            f"The {cells.name} is {value} in every sample ({listing(cells.index)}), so nothing can go with "
            "it. Choose another outcome."
        )


def with_values(cells: pd.Series) -> str:
    return listing(f"{name} ({value})" for name, value in cells.items())


def filled(study: Study, column: str, names: Sequence[str]) -> pd.Series:
    cells = read_column(study, column)[list(names)]
    blank = cells.isna() | cells.astype(str).str.casefold().isin(BLANKS)
    if _has_numbers(cells):
        blank |= ~np.isfinite(cells)
    if blank.any():
        raise GatingError(
            f"The column {cells.name} has no value for {listing(cells.index[blank])}, so these samples "
            "cannot be used. " + LEAVE_SAMPLES_OUT
        )
    return cells


@kept_with_sheet
def read_column(study: Study, column: str) -> pd.Series:
    """A column, with titres such as 1:40 as 40, and measurements such as "45 y" without their one unit."""
    cells = study.column(column)
    if _has_numbers(cells) or _holds_names(study, cells):
        return cells
    texts = cells[~cells.astype(str).str.casefold().isin(BLANKS)].dropna()
    found = [_TITRE.fullmatch(text) for text in texts]
    if not all(found):
        found = [_WITH_UNIT.fullmatch(text) for text in texts]
        units = {match[2].casefold() if match else "" for match in found}
        are_groups = 2 * texts.nunique() <= len(texts)  # as with "6h" and "24h"
        if "" in units or len(units) > 1 or are_groups:
            return cells
    numbers = pd.Series([float(match[1]) for match in found if match], texts.index, float, cells.name)
    return numbers.reindex(cells.index) if numbers.nunique() > 2 else cells


def _holds_names(study: Study, cells: pd.Series) -> bool:
    return cells.name in ("sample", "file", "group", study.roles.batch, *study.roles.individuals)


def _has_numbers(cells: pd.Series) -> bool:
    return cells.dtype.kind in "if"


def _not_numbers(cells: pd.Series) -> GatingError:
    texts = cells[~cells.map(lambda text: is_number(text) or bool(_TITRE.fullmatch(text)))]
    if len(texts):
        return GatingError(
            f"The column {cells.name} should hold numbers, but has text for {with_values(texts)}. Type a "
            "number for each in the sample sheet, or delete their rows. If the values name groups, begin "
            "each with a letter."
        )
    return GatingError(
        f"The column {cells.name} cannot be read as numbers: {with_values(cells)}. Write plain numbers "
        "throughout, with no leading zeros or thousands separators, under a header that is no ID. If the "
        "values name groups, begin each with a letter."
    )
