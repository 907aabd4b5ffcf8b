"""Where one sample's events come from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np


@dataclass(frozen=True, slots=True)
class Channel:
    """One column of events: its ``$PnN``, its ``$PnS`` or "", and its ``$PnR`` as a scale value."""

    name: str
    label: str = ""
    top: float | None = field(default=None, compare=False)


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


@dataclass(frozen=True, eq=False)
class ArraySource:
    """Events that are held in memory, as a C-contiguous (channels, events) array."""

    values: np.ndarray = field(repr=False)
    channels: tuple[Channel, ...]
    path: Path | None = None
    keywords: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def n_events(self) -> int:
        return int(self.values.shape[1])

    def read(self, channels: Sequence[str], start: int = 0, stop: int | None = None) -> np.ndarray:
        names = [channel.name for channel in self.channels]
        rows = slice(None) if list(channels) == names else [names.index(name) for name in channels]
        return np.ascontiguousarray(self.values[rows, start:stop])
