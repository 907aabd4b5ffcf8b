"""The largest sum over the case units, under each of many labellings.

That is a matrix product with a matrix of zeros and ones. So the sums over all subsets of a few units are
tabled once, and a labelling adds eight table rows where a product would add a row for each unit. The values
are 16-bit fixed-point numbers: twice as quick as float32, and the same in any order of addition.
A score of a few bits is summed bit by bit: for each further bit, the units come again with doubled values.
"""

from typing import Any

import numpy as np
from numba import carray
from numba.core import cgutils, types
from numba.extending import intrinsic

from gtwidgets.compiled import kernel

_LANES = 128  # shares that are summed side by side
_TABLES = 8  # tables that one pass adds up
_MOST_BITS = 7  # units to a table, so that the tables stay in a core's own cache
_LARGEST = 32_000
UNITS_A_PASS = _TABLES * _MOST_BITS


class Sums:
    """``labellings`` is (labellings, units) booleans or small whole numbers, the observed one first.

    No sum may pass ``bound``.
    """

    def __init__(self, labellings: np.ndarray, bound: float) -> None:
        self._places = range(max(1, int(labellings[0].max()).bit_length()))
        labellings = np.hstack([labellings.view(np.uint8) >> place & 1 for place in self._places]).view(bool)
        self._observed, self._step = labellings[0], np.float32(bound / _LARGEST)
        self._bits = min(_MOST_BITS, -(-labellings.shape[1] // _TABLES))
        self._rows = _table_rows(labellings, self._bits)

    def __call__(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each of (units, shares) vectors' observed sum, and each labelling's largest absolute sum."""
        units, shares = vectors.shape
        values = np.zeros((units, -(-shares // _LANES) * _LANES), dtype=np.int16)
        values[:, :shares] = np.rint(vectors / self._step)
        if len(self._places) > 1:
            values = np.vstack([values << place for place in self._places])
        maxima = np.zeros(len(self._rows), dtype=np.int16)
        _raise_maxima(values, self._bits, self._rows, maxima)
        observed = values[self._observed, :shares].sum(axis=0, dtype=np.int16)
        return observed * self._step, maxima * self._step


def _table_rows(labellings: np.ndarray, bits: int) -> np.ndarray:
    """(labellings, tables): the row of each table that sums a labelling's units."""
    tables = -(-labellings.shape[1] // (bits * _TABLES)) * _TABLES
    padded = np.zeros((len(labellings), tables * bits), dtype=bool)
    padded[:, : labellings.shape[1]] = labellings
    subsets = np.packbits(padded.reshape(-1, tables, bits), axis=2, bitorder="little")[..., 0]
    return subsets + (np.arange(tables, dtype=np.uint32) << bits)


def _allocate_lanes(context: Any) -> Any:
    """Stack memory cannot overlap the tables, which lets the loop that adds into it vectorise."""
    return types.CPointer(types.int16)(), lambda c, builder, *_: cgutils.alloca_once(
        builder, c.get_data_type(types.int16), size=_LANES
    )


_stack_lanes: Any = intrinsic(_allocate_lanes)


@kernel
def _raise_maxima(values: np.ndarray, bits: int, rows: np.ndarray, maxima: np.ndarray) -> None:
    """Raise each labelling's maximum to its largest absolute sum over these shares."""
    tables, lanes = rows.shape[1], np.uint64(_LANES)
    table = np.zeros((tables << bits) * _LANES, dtype=np.int16)
    partial = carray(_stack_lanes(), _LANES)
    for tile in range(values.shape[1] // _LANES):
        first = np.uint64(tile * _LANES)
        for unit in range(len(values)):
            start, half = np.uint64((unit // bits << bits) * _LANES), np.uint64(_LANES << unit % bits)
            for row in range(start, start + half, lanes):
                for lane in range(lanes):
                    table[np.uint64(row) + half + lane] = (
                        table[np.uint64(row) + lane] + values[unit, first + lane]
                    )
        for labelling in range(len(rows)):
            for lane in range(lanes):
                partial[lane] = 0
            for at in range(0, tables - _TABLES, _TABLES):
                for lane in range(lanes):
                    partial[lane] += _sum(table, rows, labelling, at, lane)
            best = maxima[labelling]
            for lane in range(lanes):
                total = np.int16(partial[lane] + _sum(table, rows, labelling, tables - _TABLES, lane))
                best = max(best, max(total, np.int16(-total)))
            maxima[labelling] = best


@kernel(inline="always")
def _sum(table: np.ndarray, rows: np.ndarray, labelling: int, at: int, lane: int) -> int:
    total = 0
    for place in range(_TABLES):
        total += table[np.uint64(rows[labelling, np.uint64(at + place)]) * np.uint64(_LANES) + lane]
    return total
