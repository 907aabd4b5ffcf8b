"""Columns that describe cells and were not measured. Those that describe a whole sample join its sheet."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from gtwidgets.errors import listing
from gtwidgets.reading.spellings import one_spelling, spelling_key
from gtwidgets.reading.tables.text import cell_text, header_key
from gtwidgets.samples.notes import Notes
from gtwidgets.samples.roles import ANIMALS, BATCHES, PEOPLE, TIMES, TISSUES, columns_called
from gtwidgets.samples.source import Annotation, Source

_CONDITIONS = ("group", "condition", "treatment", "stim", "stimulation", "genotype")
_MOST_SPELLINGS = 10


def as_annotation(column: pd.Series) -> Annotation:
    """A copy in which numbers and booleans stay as they are, and all else is text, missing where blank."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy(copy=True)
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    codes, levels = (column.cat.codes, column.cat.categories) if categorical else _factorized(column)
    return coded_texts(np.asarray(codes), levels)


def coded_texts(codes: np.ndarray, levels: Iterable[object]) -> pd.Categorical:
    """``codes`` are positions in ``levels``, or -1. Levels that differ only in padding become one."""
    merged, texts = pd.factorize(np.array([cell_text(level) or None for level in levels], dtype=object))
    if len(texts) < len(merged):
        codes = np.append(merged, -1)[codes]
    return pd.Categorical.from_codes(codes.copy(), pd.Index(texts, dtype=object))


def joined(parts: Sequence[Annotation]) -> Annotation:
    """The samples' values end to end. If any sample has text, all values become text."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    texts = [p if isinstance(p, pd.Categorical) else as_annotation(pd.Series(p, dtype=object)) for p in parts]
    return union_categoricals(texts)


@lru_cache(maxsize=4096)
def describes_samples(header: str) -> bool:
    """Whether a column is called as those of a sample sheet are: group, donor, batch and the like."""
    times = [word for word in TIMES if word != "time"]  # which in a table of cells is that of acquisition
    return bool(columns_called([header], (*_CONDITIONS, *PEOPLE, *ANIMALS, *BATCHES, *times, *TISSUES)))


def part_annotations(
    sources: Sequence[Source], sheet: pd.DataFrame, notes: Notes
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The sheet with each column that is constant in every sample, and the names of those that are not."""
    of_cells = []
    for name in dict.fromkeys(name for source in sources for name in source.annotations):
        values: list[str] = []
        for source in sources:
            if len(found := _distinct_texts(source, name)) > 1:
                break
            values += found
        else:
            sheet = with_column(sheet, name, values, notes)
            continue
        of_cells.append(name)
        if describes_samples(name):
            notes.warn(
                f"The column {name} differs among the cells of {sheet['sample'].iloc[len(values)]} "
                f"({listing(found, 3)}), so it does not join the sample sheet. If these are different "
                "samples, name each in a column called sample."
            )
    if of_cells:
        notes.add(f"These columns stay with their cells, and are not searched: {listing(of_cells)}.")
    return sheet, tuple(of_cells)


def with_column(sheet: pd.DataFrame, name: str, values: Sequence[str], notes: Notes) -> pd.DataFrame:
    """Add a text for each sample, unless the sheet has such a column already."""
    if not any(values) or header_key(name) in map(header_key, sheet.columns):
        return sheet
    column = one_spelling(pd.Series(values, sheet.index, dtype=object), f"The column {name}", notes)
    return sheet.assign(**{"group" if header_key(name) == "group" else name: column})


def _distinct_texts(source: Source, name: str) -> list[str]:
    """A few of a sample's values, commonest first. "mock" among "Mock" is no other value."""
    if name not in source.annotations:
        return [""]
    column = source.annotation(name)
    codes = column.codes if isinstance(column, pd.Categorical) else column
    if (codes == codes[0]).all():
        return [cell_text(column[0])]
    counts = pd.Series(column).value_counts(dropna=False)
    texts = [cell_text(value) for value in counts.index[counts > 0][:_MOST_SPELLINGS]]
    if not describes_samples(name):  # among cells' labels, a blank or another letter case may mean something
        return texts
    spellings: dict[str, str] = {}
    for text in filter(None, texts):
        spellings.setdefault(spelling_key(text), text)
    return list(spellings.values()) or [""]


def _factorized(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    try:
        return pd.factorize(column)
    except TypeError:  # cells that hold lists
        return pd.factorize(column.astype(str))
