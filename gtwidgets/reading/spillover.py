"""Spillover matrices: the one that a file carries, and the one that a user gives."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gtwidgets.errors import GatingError, listing
from gtwidgets.files import PathLike
from gtwidgets.gates import Spillover
from gtwidgets.reading.fcs.text import to_number
from gtwidgets.reading.tables.small import Table, read_table
from gtwidgets.reading.tables.text import header_key, is_number
from gtwidgets.samples.channel_names import raw_name, split_header
from gtwidgets.samples.source import Channel, Source
from gtwidgets.tasks import spans

_KEYWORDS = ("$SPILLOVER", "SPILL", "$SPILL", "SPILLOVER")
_IDENTITY_TOLERANCE = 1e-5
_LARGEST_SPILL = 3
_RUN_EVENTS = 4000  # few enough to stay in the processor's cache


def own_spillover(source: Source) -> Spillover | None:
    """The matrix that a file's values still need, if any. One that cannot be applied is a `GatingError`."""
    keyword = next((name for name in _KEYWORDS if _has_numbers(source.keywords.get(name, ""))), None)
    if keyword is None:
        return None
    try:
        return _parse(source.keywords[keyword], tuple(channel.name for channel in source.channels))
    except GatingError as error:
        raise GatingError(f"The {keyword} matrix of {_name(source)} cannot be applied. {error}") from error


def read_spillover(given: PathLike | pd.DataFrame) -> Spillover:
    """A table with a column for each detector and a row for each dye, in fractions or percent."""
    table = read_table(given, what="spillover matrix").without_summaries()
    dyes, detectors, matrix = _grid(table)
    if len(matrix) == len(detectors):
        # Rows that are not named after the detectors, as with "CD4 FITC", follow the columns' order.
        rows, columns = list(map(_plain, dyes)), list(map(_plain, detectors))
        if sorted(rows) == sorted(columns):
            matrix = matrix[[rows.index(name) for name in columns]]
        dyes, peaks = detectors, matrix.diagonal()
    else:
        _check_unmixes(table.name, dyes, detectors, matrix)
        peaks = matrix.max(axis=1)
    unit = 100 if np.allclose(peaks, 100) else 1
    if not np.allclose(peaks, unit):
        raise GatingError(
            f"{table.name} is not a spillover matrix: each dye must show as 1, or 100%, in its own detector. "
            "Check the order of its rows, and that it is not the inverted (compensation) matrix."
        )
    if unit == 1 and len(dyes) == len(detectors) and _may_be_percent(matrix):
        raise GatingError(
            f"{table.name} has 1 on its diagonal, but values such as {matrix.max():g} beside it, which could "
            "be percent. Write the whole matrix in percent, with 100 on the diagonal."
        )
    if len(set(dyes)) < len(dyes):
        raise GatingError(f"{table.name} names a channel twice. Keep one.")
    try:
        return _invertible(dyes, detectors, matrix / unit)
    except GatingError as error:
        raise GatingError(
            f"{table.name} cannot be applied. {error} Look for two rows that are alike."
        ) from error


def _grid(table: Table) -> tuple[list[str], list[str], np.ndarray]:
    """The rows' names, if they have any, the columns' names, and the numbers. Remarks are passed over."""
    columns = list(table.cells.columns)
    if all(map(is_number, columns)):
        raise GatingError(f"{table.name} has no channel names. Put them in a row above the numbers.")
    if table.cells.empty:
        raise GatingError(f"{table.name} has no numbers. Give it a row for each dye.")
    words = [name for name in columns if table.has_remarks(name)]
    columns = [name for name in columns if name != "column 1" and name not in words]
    if not columns:
        raise GatingError(f"{table.name} has no numbers. Give it a column for each detector.")
    bare = table.cells.replace(r"\s*%$", "", regex=True)
    matrix = replace(table, cells=bare).numbers(columns)
    for row, column in np.argwhere(np.isnan(matrix)):
        raise GatingError(
            f"{table.name} has no number in row {table.cells.index[row]}, column {columns[column]!r}."
        )
    in_percent = (bare[columns] != table.cells[columns]).to_numpy()
    if not (matrix[~in_percent] == 100).any():
        matrix[in_percent] /= 100
    detectors = list(map(_channel_name, columns))
    names = [list(map(_channel_name, table.cells[name])) for name in words if all(table.cells[name])]
    dyes = max(names, key=lambda own: len(set(map(_plain, own)) & set(map(_plain, detectors))), default=[])
    return dyes, detectors, matrix


def _check_unmixes(name: str, dyes: Sequence[str], detectors: Sequence[str], matrix: np.ndarray) -> None:
    """A matrix with fewer rows than columns unmixes, unless it is a square one that has lost a row."""
    rows, size = list(map(_plain, dyes)), f"{len(matrix)} rows for {len(detectors)} detectors"
    if not dyes or len(dyes) > len(detectors):
        raise GatingError(f"{name} has {size}. Give it a row for each dye.")
    own = [_plain(detectors[column]) for column in matrix.argmax(axis=1)]
    after_detectors = set(rows) <= set(map(_plain, detectors))
    one_short = 2 < len(dyes) == len(detectors) - 1 == len(set(own))
    if after_detectors or one_short:
        lacking = [d for d in detectors if _plain(d) not in (rows if after_detectors else own)]
        raise GatingError(
            f"{name} has {size}, and none for {listing(lacking)}. Add it, or delete that column."
        )


def _may_be_percent(matrix: np.ndarray) -> bool:
    """A dye may show more in another detector than in its own, but seldom, and not by much."""
    spills = matrix - np.eye(len(matrix))
    large = np.count_nonzero(spills > 1)
    return bool(spills.max() > _LARGEST_SPILL or large > max(1, np.count_nonzero(spills > 0) / 5))


def _plain(name: str) -> str:
    return header_key(raw_name(name))


def fit_spillover(matrix: Spillover, source: Source) -> Spillover:
    """A user's matrix under a file's own channel names. It may name channels in any case, or by label."""
    detectors = tuple(_detector(name, source) for name in matrix.detectors)
    if len(set(detectors)) < len(detectors):
        raise GatingError(f"The matrix names a channel of {_name(source)} twice. Keep one.")
    labels = {channel.label.casefold() for channel in source.channels if channel.name in detectors}
    if len(matrix.channels) < len(detectors) and {dye.casefold() for dye in matrix.channels} < labels:
        raise GatingError(
            f"The matrix has rows for only {listing(matrix.channels)} of the markers on its {len(detectors)} "
            "channels. Give it a row for each."
        )
    channels = detectors if matrix.channels == matrix.detectors else matrix.channels
    return matrix if detectors == matrix.detectors else Spillover(channels, detectors, matrix.rows)


def is_identity(rows: ArrayLike) -> bool:
    """Whether a matrix is too close to the identity to count as compensation."""
    matrix = np.asarray(rows)
    return matrix.shape[0] == matrix.shape[1] and np.allclose(
        matrix, np.eye(len(matrix)), 0, _IDENTITY_TOLERANCE
    )


def compensated(stored: np.ndarray, channels: list[str], matrix: Spillover) -> np.ndarray:
    """A float64 copy of (channels, events) under a square matrix."""
    values, rows = np.empty(stored.shape), [channels.index(name) for name in matrix.detectors]
    for start, stop in spans(stored.shape[1], _RUN_EVENTS):
        values[:, start:stop] = stored[:, start:stop]
        values[rows, start:stop] = matrix.apply(stored[rows, start:stop])
    return values


@lru_cache(maxsize=32)  # a study's files mostly share one matrix, which is then inverted once
def _has_numbers(text: str) -> bool:
    """Some instruments write a size and names alone, which is no matrix."""
    size, *cells = text.rstrip(", ").split(",")
    count = to_number(size)
    return bool(size) if count is None else len(cells) > count


def _parse(text: str, channels: tuple[str, ...]) -> Spillover | None:
    size, *cells = (cell.strip() for cell in text.rstrip(", ").split(","))
    if not (size.isdecimal() and len(size) < 6):
        raise GatingError("It does not begin with the number of its channels.")
    count = int(size)
    names, numbers = cells[:count], [to_number(cell) for cell in cells[count:]]
    done = {raw_name(name) for name in channels if raw_name(name) != name}
    pending = [name for name in names if name in channels and raw_name(name) == name]
    if not pending and done.intersection(map(raw_name, names)):
        return None
    if len(numbers) != count**2:
        raise GatingError(f"It has {len(numbers)} numbers where {count} channels need {count**2}.")
    if None in numbers:
        raise GatingError(f"It holds {cells[count + numbers.index(None)][:40]!r}, which is not a number.")
    matrix = np.array(numbers, dtype=np.float64).reshape(count, count)
    if is_identity(matrix):
        return None
    if (
        not pending
        and set(names) <= (numbered := {str(n): name for n, name in enumerate(channels, 1)}).keys()
    ):
        names = [numbered[name] for name in names]
    if twice := [name for name in names if raw_name(name) != name]:
        raise GatingError(f"It covers {listing(twice)}, which FlowJo has compensated already.")
    if unknown := [name for name in names if name not in channels]:
        raise GatingError(f"It names channels that the file lacks: {listing(unknown)}.")
    if len(set(names)) < count:
        raise GatingError("It names a channel twice.")
    return _invertible(names, names, matrix)


def _invertible(channels: Sequence[str], detectors: Sequence[str], matrix: np.ndarray) -> Spillover:
    spillover = Spillover(tuple(channels), tuple(detectors), tuple(map(tuple, matrix.tolist())))
    _ = spillover.unmixing  # refuses a singular matrix now, not at the first count
    return spillover


def _detector(name: str, source: Source) -> str:
    def spellings(channel: Channel) -> tuple[str, ...]:
        return (
            channel.name,
            channel.name.casefold(),
            raw_name(channel.name).casefold(),
            channel.label.casefold(),
            header_key(raw_name(channel.name)),
        )

    wanted = raw_name(name)
    for rank, spelling in enumerate((wanted, *[wanted.casefold()] * 3, header_key(wanted))):
        found = [channel.name for channel in source.channels if spellings(channel)[rank] == spelling]
        if len(found) == 1 and raw_name(found[0]) != found[0]:
            raise GatingError(
                f"{_name(source)} is compensated already, as its channel {found[0]} shows, and must not be "
                "compensated twice. Leave out the matrix, or use the uncompensated files."
            )
        if len(found) == 1:
            return found[0]
    raise GatingError(
        f"The matrix names {name!r}, which is not a channel of {_name(source)}. "
        f"Use its channels' names: {listing((channel.name for channel in source.channels), 60)}."
    )


def _channel_name(header: str) -> str:
    return split_header(header)[0]


def _name(source: Source) -> str:
    return source.path.name if source.path else "the table of cells"
