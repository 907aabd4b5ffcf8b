"""Write files whole or not at all, and keep users' text as text in spreadsheets."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from gtwidgets.errors import GatingError

PathLike = str | os.PathLike[str]
_SCRATCH = ".gtwidgets-"
_STEM_BYTES = 100
_DEVICE = re.compile(r"(?i)(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))")  # names that Windows reserves
_FORMULA = re.compile(r"(?![-+]?\d*\.?\d+(?:[eE][-+]?\d+)?\Z)(?=[=+\-@\t\r])")


@contextmanager
def staged(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path of the same name, and move it to ``path`` if the block succeeds.

    Files and folders that the block writes beside the scratch path move along with it.
    """
    target = Path(path).expanduser()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=_SCRATCH) as scratch:
            yield Path(scratch) / target.name
            for written in sorted(file for file in Path(scratch).rglob("*") if file.is_file()):
                destination = target.parent / written.relative_to(scratch)
                destination.parent.mkdir(parents=True, exist_ok=True)
                written.replace(destination)
    except OSError as error:
        raise GatingError(f"Cannot write {target}: {error.strerror}. Choose another place.") from error


def final_place(path: PathLike) -> Path:
    """Where a path that is being `staged` will end up."""
    return Path(*(part for part in Path(path).resolve().parts if not part.startswith(_SCRATCH)))


def file_stems(names: Iterable[str]) -> list[str]:
    """File names without a suffix that are legal on every system, and differ even if case is ignored."""
    stems: dict[str, str] = {}
    for name in names:
        legal = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name).encode(errors="replace")[:_STEM_BYTES]
        stem = base = legal.decode(errors="ignore").strip(". ").lstrip("=+-@") or "_"
        if _DEVICE.match(base):
            stem = base = f"_{base}"
        copy = 1
        while stem.casefold() in stems:
            copy += 1
            stem = f"{base}_{copy}"
        stems[stem.casefold()] = stem
    return list(stems.values())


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
