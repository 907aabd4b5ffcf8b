"""Write files whole or not at all, and keep users' text as text in spreadsheets."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from gtwidgets.errors import GatingError

PathLike = str | os.PathLike[str]
_FORMULA = re.compile(r"(?![-+]?\d*\.?\d+(?:[eE][-+]?\d+)?\Z)(?=[=+\-@\t\r])")


@contextmanager
def staged(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path of the same name, and move it to ``path`` if the block succeeds.

    Files and folders that the block writes beside the scratch path move along with it.
    """
    target = Path(path).expanduser()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".gtwidgets-") as scratch:
            yield Path(scratch) / target.name
            for written in sorted(file for file in Path(scratch).rglob("*") if file.is_file()):
                destination = target.parent / written.relative_to(scratch)
                destination.parent.mkdir(parents=True, exist_ok=True)
                written.replace(destination)
    except OSError as error:
        raise GatingError(f"Cannot write {target}: {error.strerror}. Choose another place.") from error


def as_text(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_csv(table: pd.DataFrame, path: PathLike) -> Path:
    """Write a table's columns (not its index). Gates become their text, and no text becomes a formula."""
    safe = table.set_axis([as_text(str(column)) for column in table.columns], axis=1)
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            column = safe.iloc[:, position].astype(object)
            safe.isetitem(position, column.map(lambda cell: as_text(str(cell)), na_action="ignore"))
    with staged(path) as scratch:
        safe.to_csv(scratch, index=False)
    return Path(path)
