"""One sample's cells, compensated and pre-gated, whether they live in memory or on disk."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, suggestion
from gtwidgets.gates import And, Dimension, Gate, Spillover
from gtwidgets.lazy import lazy
from gtwidgets.samples.source import Annotation, Channel, Kind, Source
from gtwidgets.tasks import spans

BLOCK_EVENTS = 1 << 15


class Events:
    """A run of one sample's events, which is what `Gate.contains` takes.

    ``table`` is (channels, cells) under the sample's own compensation, and ``rows`` finds a channel in it.
    """

    def __init__(self, owner: "Sample", channels: Sequence[str], start: int, stop: int) -> None:
        self.sample, self._source, self._spillover = owner.name, owner.source, owner.spillover
        self.start, self._stop = start, stop
        self.rows = {name: row for row, name in enumerate(channels)}
        self._columns: dict[Dimension, np.ndarray] = {}

    def __len__(self) -> int:
        return self._stop - self.start

    @lazy
    def table(self) -> np.ndarray:
        matrix = self._spillover
        if matrix is None or self.rows.keys().isdisjoint(matrix.channels):
            return self._read(list(self.rows))
        plain = [name for name in self.rows if name not in matrix.channels]
        stored = self._read([*matrix.detectors, *plain])
        table = np.empty((len(self.rows), len(self)))
        table[[self.rows[name] for name in plain]] = stored[len(matrix.detectors) :]
        for name, values in zip(matrix.channels, matrix.apply(stored[: len(matrix.detectors)]), strict=True):
            if name in self.rows:
                table[self.rows[name]] = values
        return table

    @property
    def positions(self) -> np.ndarray:
        """Each cell's row number in its file."""
        return np.arange(self.start, self._stop)

    def __getitem__(self, dimension: Dimension) -> np.ndarray:
        channel, own = dimension.channel, self._spillover
        wanted = own if dimension.compensation is True else dimension.compensation
        matrix = wanted if isinstance(wanted, Spillover) and channel in wanted.channels else None
        if channel in self.rows and matrix == (own if own and channel in own.channels else None):
            return self.table[self.rows[channel]]
        if dimension not in self._columns:
            if matrix is None:
                self._columns[dimension] = self._read([channel])[0]
            else:
                compensated = matrix.apply(self._read(matrix.detectors))
                self._columns[dimension] = compensated[matrix.channels.index(channel)].copy()
        return self._columns[dimension]

    def _read(self, channels: Sequence[str]) -> np.ndarray:
        known = [channel.name for channel in self._source.channels]
        for name in set(channels).difference(known):
            raise GatingError(f"Sample {self.sample!r} has no channel {name!r}. {suggestion(name, known)}")
        return self._source.read(channels, self.start, self._stop)


class Subset(Events):
    """Some of the cells of other events. Values are gathered only when they are asked for."""

    def __init__(self, whole: Events, index: np.ndarray) -> None:
        self.sample, self.rows, self.start = whole.sample, whole.rows, whole.start
        # Going straight to the outermost events spares a copy of the table for each pre-gate in between.
        self._whole: Events = whole._whole if isinstance(whole, Subset) else whole
        self._index: np.ndarray = whole._index.take(index) if isinstance(whole, Subset) else index

    def __len__(self) -> int:
        return len(self._index)

    @lazy
    def table(self) -> np.ndarray:
        return self._whole.table.take(self._index, axis=1)

    @property
    def positions(self) -> np.ndarray:
        return self._whole.positions[self._index]

    def __getitem__(self, dimension: Dimension) -> np.ndarray:
        return self._whole[dimension].take(self._index)


@dataclass(frozen=True, eq=False)
class Sample:
    """A source with its compensation and pre-gates: small, picklable, and the same to every engine.

    A ``resident`` sample keeps its events in memory once read. Any other is read afresh, block by block.
    """

    name: str
    source: Source
    spillover: Spillover | None = None
    resident: bool = True
    parent: "Sample | None" = field(default=None, repr=False)
    gate: Gate | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict, repr=False)  # where values tell more than names
    annotations: tuple[str, ...] = ()  # the study's columns that describe cells, such as their population

    def within(self, gate: Gate) -> "Sample":
        """The cells of this sample inside a gate, sharing its events."""
        return replace(self, parent=self, gate=gate.for_sample(self.name))

    @property
    def root(self) -> "Sample":
        """The sample before any pre-gate."""
        return self.parent.root if self.parent else self

    @property
    def channels(self) -> list[str]:
        unmixed = self.spillover.channels if self.spillover else ()
        return list(dict.fromkeys([*(channel.name for channel in self.source.channels), *unmixed]))

    @property
    def described_channels(self) -> list[Channel]:
        """`channels`, with all that is known of each."""
        stored = {channel.name: channel for channel in self.source.channels}
        known = (stored.get(name, Channel(name)) for name in self.channels)
        return [replace(c, kind=self.kinds[c.name]) if c.name in self.kinds else c for c in known]

    def annotation(self, name: str) -> Annotation:
        """One of ``annotations`` for each cell inside the pre-gates. It is missing if this file lacks it."""
        if name not in self.source.annotations:
            return pd.Categorical.from_codes(np.full(self.n_cells, -1), pd.Index([], dtype=object))
        column = self.source.annotation(name)
        return (
            column[np.concatenate([events.positions for events in self.blocks(())])] if self.gate else column
        )

    def blocks(self, dimensions: Iterable[Dimension]) -> Iterator[Events]:
        """The cells in file order, in one run or more, ready for the given dimensions."""
        if self.resident:
            yield self._held
        elif self.parent and self.gate:
            for events in self.parent.blocks([*dimensions, *self.gate.dimensions()]):
                yield Subset(events, np.flatnonzero(self.gate.contains(events)))
        else:
            wanted = {dimension.channel for dimension in dimensions}
            channels = [name for name in self.channels if name in wanted]
            for start, stop in spans(self.source.n_events, BLOCK_EVENTS) or [(0, 0)]:
                yield Events(self, channels, start, stop)

    def values(self, dimensions: Sequence[Dimension]) -> np.ndarray:
        """A new (dimensions, cells) array."""
        parts = [np.stack([events[d] for d in dimensions]) for events in self.blocks(dimensions)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def mask(self, gate: Gate) -> np.ndarray:
        """One boolean for each cell inside the pre-gates."""
        return np.concatenate([gate.contains(events) for events in self.blocks(gate.dimensions())])

    def count(self, gates: Sequence[Gate]) -> np.ndarray:
        """The cells in each gate, from one pass over the events."""
        counts = np.zeros(len(gates), dtype=np.int64)
        for events in self.blocks(And(tuple(gates)).dimensions()):
            counts += np.array([np.count_nonzero(gate.contains(events)) for gate in gates], dtype=np.int64)
        return counts

    def medians(self, gates: Sequence[Gate], dimensions: Sequence[Dimension]) -> np.ndarray:
        """(gates, dimensions) medians of the values that are not missing, or NaN if there are none."""
        medians = np.full((len(gates), len(dimensions)), np.nan)
        for gate, row in zip(gates, medians, strict=True):
            for at, values in enumerate(self.within(gate).values(dimensions) if dimensions else ()):
                if len(known := values[~np.isnan(values)]):
                    row[at] = np.median(known.astype(np.float64))
        return medians

    @lazy
    def n_cells(self) -> int:
        """The cells inside the pre-gates."""
        return sum(map(len, self.blocks(()))) if self.gate else self.source.n_events

    @lazy
    def _held(self) -> Events:
        if self.parent and self.gate:
            whole = self.parent._held
            return Subset(whole, np.flatnonzero(self.gate.contains(whole)))
        return Events(self, self.channels, 0, self.source.n_events)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_held"}
