"""Where one sample's events come from."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from io import BufferedReader
from pathlib import Path
from typing import Literal, Protocol, TypeAlias

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, suggestion
from gtwidgets.files import PathLike

Kind = Literal[
    "stained",
    "exclusion",
    "unstained",
    "height",
    "duplicate",
    "time",
    "scatter",
    "dna",
    "barcode",
    "instrument",
    "label",
]
Annotation: TypeAlias = pd.Categorical | np.ndarray  # a text or number for each event, not a measurement


@dataclass(frozen=True, slots=True)
class Channel:
    """One column of events: its ``$PnN``, its ``$PnS`` or "", and its ``$PnR`` as a scale value.

    ``type`` is its ``$PnTYPE``, if any. ``kind`` is set where its keywords or values tell more than its name.
    """

    name: str
    label: str = ""
    top: float | None = field(default=None, compare=False)
    type: str = field(default="", compare=False)
    kind: Kind | None = field(default=None, compare=False)


class Source(Protocol):
    """Picklable access to one sample's stored values: scaled, and not compensated by us."""

    @property
    def path(self) -> Path | None: ...

    @property
    def channels(self) -> tuple[Channel, ...]: ...

    @property
    def n_events(self) -> int: ...

    @property
    def keywords(self) -> Mapping[str, str]:
        """FCS keywords in upper case. Empty for anything that is not an FCS file."""

    def read(self, channels: Sequence[str], start: int = 0, stop: int | None = None) -> np.ndarray:
        """A C-contiguous (channels, events) array, float32 where that is exact and float64 otherwise."""

    @property
    def annotations(self) -> tuple[str, ...]:
        """The columns that are not channels, such as each cell's population."""

    def annotation(self, name: str, start: int = 0, stop: int | None = None) -> Annotation: ...


@dataclass(frozen=True, eq=False)
class ArraySource:
    """Events that are held in memory, as a C-contiguous (channels, events) array."""

    values: np.ndarray = field(repr=False)
    channels: tuple[Channel, ...]
    path: Path | None = None
    keywords: Mapping[str, str] = field(default_factory=dict, repr=False)
    other_columns: Mapping[str, Annotation] = field(default_factory=dict, repr=False)

    @property
    def annotations(self) -> tuple[str, ...]:
        return tuple(self.other_columns)

    def annotation(self, name: str, start: int = 0, stop: int | None = None) -> Annotation:
        return self.other_columns[name][start:stop]

    @property
    def n_events(self) -> int:
        return int(self.values.shape[1])

    def read(self, channels: Sequence[str], start: int = 0, stop: int | None = None) -> np.ndarray:
        names = [channel.name for channel in self.channels]
        rows = slice(None) if list(channels) == names else [names.index(name) for name in channels]
        return np.ascontiguousarray(self.values[rows, start:stop])


class FileSource:
    """What sources on disk share. A file that changes after it was opened is refused, not misread."""

    channels: tuple[Channel, ...]
    n_events: int
    dtype: np.dtype
    notes: tuple[str, ...] = ()
    annotations: tuple[str, ...] = ()

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser().absolute()
        with reading(self.path):
            self._stamp = _stamp(self.path.stat())

    @property
    def keywords(self) -> Mapping[str, str]:
        return {}

    def annotation(self, name: str, start: int = 0, stop: int | None = None) -> Annotation:
        raise KeyError(name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    def check_unchanged(self) -> None:
        """Raise if the file has gone or changed, though its events may still be in memory."""
        with self._open():
            pass

    @contextmanager
    def _open(self) -> Iterator[BufferedReader]:
        try:
            with self.path.open("rb") as file:
                if _stamp(os.fstat(file.fileno())) != self._stamp:
                    raise self._changed()
                yield file
        except OSError as error:
            raise _unreadable(self.path, error) from error

    def _changed(self) -> GatingError:
        return GatingError(f"{self.path.name} has changed since it was opened. Read the study again.")

    def _positions(self, channels: Sequence[str]) -> list[int]:
        names = [channel.name for channel in self.channels]
        if channels == names:
            return list(range(len(names)))
        positions = {name: position for position, name in enumerate(names)}
        for name in set(channels).difference(positions):
            raise GatingError(f"{self.path.name} has no channel {name!r}. {suggestion(name, positions)}")
        return [positions[name] for name in channels]


def is_called_time(channel: str) -> bool:
    """The FCS standard, FlowJo and Gating-ML know the clock by this name alone, and scale it by $TIMESTEP."""
    return channel.casefold() == "time"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's errors about a file into ours."""
    try:
        yield
    except OSError as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: OSError) -> GatingError:
    return GatingError(f"Cannot read {path}: {error.strerror or error}. Check the path.")


def distinct_channels(described: Iterable[Channel]) -> tuple[tuple[Channel, ...], list[str]]:
    """Channels with a suffix on each repeated name, and a note for each suffix."""
    entries = list(described)
    taken = {channel.name for channel in entries}
    uses: dict[str, int] = {}
    channels, notes = [], []
    for channel in entries:
        name = channel.name
        uses[name] = uses.get(name, 0) + 1
        if uses[name] > 1:
            while (unique := f"{name}_{uses[name]}") in taken:
                uses[name] += 1
            notes.append(f"the channel name {name} is repeated, so the later one is called {unique}")
            channel = replace(channel, name=unique)
        channels.append(channel)
    return tuple(channels), notes


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns
