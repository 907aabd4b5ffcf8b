"""Recognise a sample by its cells, without keeping any.

It survives another name, file format or order of rows, a little rounding, and other pre-gates.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gtwidgets.gates import Dimension
from gtwidgets.samples.sample import Events, Sample

MOST_MARKERS = 8
_PROBES = 128
_CELLS_SEEN = 1 << 14
_LEAST_MATCH = 0.2  # the share of the probes that a sample must hold, beyond twice what chance gives
_MANTISSA_BITS, _BITS_A_CELL = 23, 48
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """The hashes of a few cells. ``chance`` is how often one other cell shares a cell's hash."""

    probes: np.ndarray
    chance: float

    @classmethod
    def of(cls, tube: Sample, dimensions: Sequence[Dimension]) -> "Fingerprint":
        events = next((events for events in tube.blocks(dimensions) if len(events)), None)
        if events is None:
            return cls(np.empty(0, np.uint64), 1.0)
        values = _values(events, dimensions)[:, :_CELLS_SEEN]
        hashes = _hashes(values)
        _, first, uses = np.unique(hashes, return_index=True, return_counts=True)
        lone = first[uses == 1]
        zeros = np.count_nonzero(values[:, lone] == 0, axis=0)  # a cell full of zeros is like many others
        probes = hashes[lone[np.argsort(zeros, kind="stable")[:_PROBES]]]
        chance = (len(hashes) - len(lone)) / len(hashes) ** 2
        return cls(probes, chance if len(probes) else 1.0)

    def is_in(self, hashes: np.ndarray) -> bool:
        """``hashes`` are a sample's, from `cell_hashes`."""
        if not len(self.probes):
            return False
        nearest = hashes[np.searchsorted(hashes, self.probes).clip(max=len(hashes) - 1)]
        by_chance = -np.expm1(-self.chance * len(hashes))
        return bool(np.mean(nearest == self.probes) >= _LEAST_MATCH + 2 * by_chance)


def cell_hashes(tube: Sample, dimensions: Sequence[Dimension]) -> np.ndarray:
    """A hash of every event, before any pre-gate, ascending."""
    parts = [_hashes(_values(events, dimensions)) for events in tube.root.blocks(dimensions)]
    return np.sort(np.concatenate(parts))


def _values(events: Events, dimensions: Sequence[Dimension]) -> np.ndarray:
    return np.stack([events[dimension] for dimension in dimensions], dtype=np.float32, casting="same_kind")


def _hashes(values: np.ndarray) -> np.ndarray:
    """The more markers there are, the fewer digits of each it takes to tell cells apart."""
    dropped = np.uint32(_MANTISSA_BITS - min(16, _BITS_A_CELL // len(values)))
    hashes = np.zeros(values.shape[1], dtype=np.uint64)
    for row in values + np.float32(0):  # adding 0 turns -0 into 0
        rounded = (row.view(np.uint32) + (np.uint32(1) << dropped >> 1)) >> dropped
        hashes = (hashes ^ hashes >> np.uint64(32) ^ rounded) * _MIXER
    return hashes
