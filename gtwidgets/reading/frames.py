"""Studies from one table that holds the cells of all samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, listing
from gtwidgets.reading.assembly import Options, assemble
from gtwidgets.reading.contents import Contents
from gtwidgets.reading.sheets import join_sheet
from gtwidgets.reading.tables.cell_layout import header_channels, is_channel
from gtwidgets.reading.tables.small import cell_text, header_key, is_number
from gtwidgets.samples.source import ArraySource, Channel, Source
from gtwidgets.tasks import run_tasks

Rows = slice | np.ndarray
_CELLS_SEEN = 100
SAMPLE_HEADERS = ("sample", "sampleid", "samplename", "file", "filename")


@dataclass(frozen=True, eq=False)
class RowsSource:
    """A run of rows of a table on disk. It has no path, since no file holds just these events."""

    table: Source
    first: int
    n_events: int
    path: Path | None = None

    @property
    def channels(self) -> tuple[Channel, ...]:
        return self.table.channels

    @property
    def keywords(self) -> dict[str, str]:
        return {}

    def read(self, channels: Sequence[str], start: int = 0, stop: int | None = None) -> np.ndarray:
        start, stop, _ = slice(start, stop).indices(self.n_events)
        return self.table.read(channels, self.first + start, self.first + stop)


def read_frame(cells: pd.DataFrame, samples: Any = None, **settings: Any) -> Contents:
    """See `Study.from_frame`."""
    if not isinstance(cells, pd.DataFrame):
        raise GatingError(f"The cells must be a DataFrame, not a {type(cells).__name__}.")
    options = Options(samples, **settings)
    columns = [(str(name), cells.iloc[:, position]) for position, name in enumerate(cells.columns)]
    numeric = [(name, c) for name, c in columns if is_channel(name) and c.dtype.kind in "fiu"]
    others = {name: c for name, c in columns if not (is_channel(name) and c.dtype.kind in "fiu")}
    for name, column in others.items():
        seen = [cell_text(cell) for cell in column.iloc[:_CELLS_SEEN]]
        fractions = {text for text in seen if is_number(text) and not text.isdecimal()}
        if is_channel(name) and 2 * len(fractions) > len(seen) > 2:
            raise GatingError(
                f"The column {name!r} holds numbers as text. Convert it with pandas.to_numeric."
            )
    if not numeric:
        raise GatingError("The table of cells has no columns of numbers. Give it one for each marker.")
    if "sample" in cells.index.names and "sample" not in others:
        others["sample"] = pd.Series(cells.index.get_level_values("sample"))
    dtype = np.result_type(np.float32, *(getattr(c.dtype, "numpy_dtype", c.dtype) for _, c in numeric))
    arrays = [
        c.to_numpy() if isinstance(c.dtype, np.dtype) else c.to_numpy(dtype, na_value=np.nan)
        for _, c in numeric
    ]
    channels, renamed = header_channels([name for name, _ in numeric])
    for note in renamed:
        options.notes.warn(f"In the table of cells, {note}.")
    rows, found = split_samples(others, len(cells), options, "the table of cells")

    def gather(chosen: Rows) -> ArraySource:
        return ArraySource(np.stack([array[chosen] for array in arrays], dtype=dtype), channels)

    return assemble(run_tasks(gather, rows), found, options)


def split_samples(
    texts: dict[str, pd.Series], n_cells: int, options: Options, where: str
) -> tuple[list[Rows], pd.DataFrame]:
    """Each sample's rows, and the joined sheet. A column that is constant in each sample joins it."""
    if not n_cells:
        raise GatingError(f"There are no events in {where}. Give it a row for each cell.")
    keys = {header_key(name): name for name in texts}
    key = next((keys[name] for name in SAMPLE_HEADERS if name in keys), None)
    if key is None and options.samples is not None:
        raise GatingError(f"There is no column 'sample' in {where}. Add one that names each cell's sample.")
    codes, labels = (np.zeros(n_cells, np.intp), ["sample"]) if key is None else pd.factorize(texts[key])
    names = [cell_text(label) for label in labels]
    if "" in names or codes.min() < 0:
        raise GatingError(
            f"Some cells in {where} have no sample. Fill in the column {key!r}, or drop those rows."
        )
    ends = np.cumsum(np.bincount(codes)).tolist()
    rows: list[Rows] = [slice(first, last) for first, last in zip([0, *ends], ends, strict=False)]
    firsts = np.array([0, *ends[:-1]])
    if (codes[1:] < codes[:-1]).any():
        order = np.argsort(codes.astype(np.min_scalar_type(len(names))), kind="stable")
        rows, firsts = [order[run] for run in rows], order[firsts]

    found, unused = pd.DataFrame({"sample": names}), []
    for name, column in texts.items():
        if name == key or not name:
            continue
        levels = pd.factorize(column)[0]
        if (levels == levels[firsts][codes]).all():
            values = [cell_text(cell) or None for cell in column.iloc[firsts]]
            found["group" if header_key(name) == "group" else name] = values
        else:
            unused.append(name)
    if unused:
        options.notes.add(f"Columns that are not markers are left out: {listing(unused)}.")
    sheet = join_sheet(options.samples, found, options.notes, where=where)
    return [rows[position] for position in sheet.index], sheet
