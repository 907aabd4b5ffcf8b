"""CSV files that a spreadsheet opens as they are meant."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gtwidgets.files.names import PathLike
from gtwidgets.files.replacing import staged

_FORMULA = re.compile(r"(?![-+]?\d*\.?\d+(?:[eE][-+]?\d+)?\Z)(?=[=+\-@\t\r])")


def as_text(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_csv(
    table: pd.DataFrame, path: PathLike, *, inputs: Iterable[Path] = (), overwrite: bool = False
) -> Path:
    """Write a table's columns (not its index). Gates become their text, and no text becomes a formula."""
    safe = table.set_axis([as_text(str(column)) for column in table.columns], axis=1)
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            column = safe.iloc[:, position].astype(object)
            safe.isetitem(position, column.map(lambda cell: as_text(str(cell)), na_action="ignore"))
    with staged(path, inputs=inputs, overwrite=overwrite) as scratch:
        safe.to_csv(scratch, index=False, encoding="utf-8-sig")  # without the mark, Excel garbles IFNγ
    return Path(path)
