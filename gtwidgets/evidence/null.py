"""The max-T null distribution: the strongest gate of the whole search, under each relabelling.

A gate's statistic is a sum of its standardised values over the case units. Summing over every labelling is a
matrix product with a matrix of zeros and ones, so the sums over all subsets of a few units are tabled once,
and a labelling adds eight table rows where a product would add a row for each unit. The values are 32-bit
fixed-point numbers: as quick as float32, a hundred times as precise, and the same in any order of addition.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import carray
from numba.core import cgutils, types
from numba.extending import intrinsic

from gtwidgets.compiled import kernel
from gtwidgets.counting.lattice import Lattice
from gtwidgets.counting.subsets import gate_total, gates_up_to, subsets_up_to
from gtwidgets.counting.thinning import thin
from gtwidgets.errors import GatingError, remedy
from gtwidgets.outcomes.design import Design
from gtwidgets.tasks import CORES, memory_available, spans, stream_tasks

MAX_FAMILY = 100_000_000
ONE = 1 << 30  # a correlation of 1
_LANES = 64  # gates that are summed side by side
_TABLES = 8  # tables that one pass adds up
_MOST_BITS = 7  # units to a table, so that the tables stay in a core's own cache
_TASK_SUMS = 5_000_000_000
_TASK_COUNTS = 500_000
_LEAST_SPREAD = 1e-20
# arcsin(sqrt(p)) / sqrt(p) up to p = 1/2, good to 1e-13. Unlike the library's arcsin, it vectorises.
_TERMS = 16
_FIT = np.polynomial.Chebyshev.interpolate(lambda p: np.arcsin(np.sqrt(p)) / np.sqrt(p), _TERMS - 1, [0, 0.5])
_ARCSINE = np.ascontiguousarray(_FIT.convert(kind=np.polynomial.Polynomial).coef[::-1])


@dataclass(frozen=True, eq=False)
class Null:
    """What the permutations showed. It depends neither on pruning nor on which group is the case."""

    correlations: list[np.ndarray]  # [depth - 1][key], toward the first unit's group; 0 outside the family
    maxima: np.ndarray  # (labellings,) ascending
    family: int
    kept: np.ndarray  # (samples,) the cells left by thinning

    @property
    def strongest(self) -> int:
        """The largest absolute correlation with the observed labels."""
        return int(max(max(level.max(), -level.min()) for level in self.correlations))

    def p_values(self, correlations: np.ndarray) -> np.ndarray:
        """The share of labellings in which some gate is as strong."""
        tie = 2 * len(self.kept)  # each unit's value was rounded
        weaker = np.searchsorted(self.maxima, np.abs(correlations) - tie)
        return (len(self.maxima) - weaker) / len(self.maxima)


def check_family(markers: int, depth: int, samples: int) -> None:
    """Refuse a search whose gates are too many to test."""
    memory = memory_available()

    def fits(deepest: int) -> bool:
        gates, counts = gates_up_to(markers, deepest), samples * subsets_up_to(markers, deepest)
        return gates <= MAX_FAMILY and 4 * gates + 12 * counts < memory

    if not fits(depth):
        deepest = max(filter(fits, range(1, depth)), default=1)
        raise GatingError(
            f"An adjusted p-value must allow for all {gates_up_to(markers, depth):,} gates of {markers} "
            f"markers to depth {depth}, which is too many: the limit is {MAX_FAMILY:,}, memory permitting. "
            + remedy("Grow the tree with {}, or with fewer markers.", depth=deepest)
        )


def permute(
    lattice: Lattice, design: Design, depth: int, min_cells: int, permutations: int, seed: int
) -> Null:
    """Correlate every gate of more than ``min_cells`` cells with the observed and the permuted labels."""
    rng = np.random.default_rng(seed)
    kept = design.matched_sizes(lattice.cells)
    seeds = rng.integers(2**64, size=len(kept), dtype=np.uint64)
    thinned = thin(lattice.deepen(depth), kept, seeds).deepen(depth)
    sizes, level_of = design.pooled(kept).astype(np.float64), design.level_of.astype(np.int64)
    level_sizes = np.bincount(level_of).astype(np.float64)
    shares = np.bincount(level_of, design.in_case) / level_sizes
    spread = math.sqrt((level_sizes * shares * (1 - shares)).sum())
    bits = min(_MOST_BITS, -(-len(sizes) // _TABLES))
    rows = _table_rows(design.labellings(permutations, rng) == design.in_case[0], bits)
    observed = design.in_case == design.in_case[0]
    correlations = [np.zeros(gate_total(lattice.markers, k), dtype=np.int32) for k in range(1, depth + 1)]

    def search(task: tuple[int, int, int]) -> tuple[np.ndarray, int]:
        level, first, last = task
        counts = lattice.gate_counts(level, first, last)
        family = np.flatnonzero(counts.sum(axis=1, dtype=np.int64) > min_cells)
        counts = design.pooled(counts if thinned is lattice else thinned.gate_counts(level, first, last))
        values = np.empty((-(-len(family) // _LANES), len(sizes), _LANES), dtype=np.int32)
        _standardise(counts[family], sizes, level_of, level_sizes, ONE / spread if spread else 0.0, values)
        sums = values[:, observed].sum(axis=1, dtype=np.int32)
        correlations[level - 1][(first << level) + family] = sums.ravel()[: len(family)]
        maxima = np.zeros(len(rows), dtype=np.int32)
        _raise_maxima(values, bits, rows, maxima)
        return maxima, len(family)

    share = max(4096, sum(map(len, correlations)) // (4 * CORES))
    gates = min(share, _TASK_SUMS // (len(rows) * len(sizes)), _TASK_COUNTS // len(kept))
    tasks = [(k, *at) for k in range(depth, 0, -1) for at in spans(math.comb(lattice.markers, k), gates >> k)]
    maxima, family = np.zeros(len(rows), dtype=np.int32), 0
    for block_maxima, block_family in stream_tasks(search, tasks, "Permuting"):
        maxima, family = np.maximum(maxima, block_maxima), family + block_family
    return Null(correlations, np.sort(maxima), family, kept)


def _table_rows(labellings: np.ndarray, bits: int) -> np.ndarray:
    """(labellings, tables): the row of each table that sums a labelling's units."""
    tables = -(-labellings.shape[1] // (bits * _TABLES)) * _TABLES
    padded = np.zeros((len(labellings), tables * bits), dtype=bool)
    padded[:, : labellings.shape[1]] = labellings
    subsets = np.packbits(padded.reshape(-1, tables, bits), axis=2, bitorder="little")[..., 0]
    return subsets + (np.arange(tables, dtype=np.uint32) << bits)


@kernel(fastmath={"contract"})
def _standardise(
    counts: np.ndarray,
    sizes: np.ndarray,
    level_of: np.ndarray,
    level_sizes: np.ndarray,
    length: float,
    out: np.ndarray,
) -> None:
    """arcsin(sqrt(fraction)), centred inside each level and scaled to a length. A constant gate gives 0.

    ``counts`` is (gates, units), and ``out`` is (tiles, units, lanes): a tile's gates lie side by side.
    """
    angles, means = np.empty((len(sizes), _LANES)), np.empty((len(level_sizes), _LANES))
    scales = np.empty(_LANES)
    for tile in range(len(out)):
        for level in range(len(means)):
            for lane in range(_LANES):
                means[level, lane] = scales[lane] = 0.0
        for unit in range(len(sizes)):
            row, mean = angles[unit], means[level_of[unit]]
            per_cell, weight = 1 / sizes[unit], 1 / level_sizes[level_of[unit]]
            for lane in range(_LANES):
                row[lane] = counts[min(tile * _LANES + lane, len(counts) - 1), unit]
            size = sizes[unit]
            for lane in range(len(row)):
                smaller, series = min(row[lane], size - row[lane]) * per_cell, 0.0
                for power in range(_TERMS):
                    series = series * smaller + _ARCSINE[power]
                angle = math.sqrt(smaller) * series
                row[lane] = angle if 2 * row[lane] <= size else math.pi / 2 - angle
            for lane in range(len(row)):
                mean[lane] += row[lane] * weight
        for unit in range(len(sizes)):
            row, mean = angles[unit], means[level_of[unit]]
            for lane in range(len(row)):
                row[lane] -= mean[lane]
                scales[lane] += row[lane] * row[lane]
        for lane in range(_LANES):
            scales[lane] = length / math.sqrt(scales[lane]) if scales[lane] > _LEAST_SPREAD else 0.0
        for unit in range(len(sizes)):
            for lane in range(len(scales)):
                out[tile, unit, lane] = np.int32(np.rint(angles[unit, lane] * scales[lane]))


def _allocate_lanes(context: Any) -> Any:
    """Stack memory cannot overlap the tables, which lets the loop that adds into it vectorise."""
    return types.CPointer(types.int32)(), lambda c, builder, *_: cgutils.alloca_once(
        builder, c.get_data_type(types.int32), size=_LANES
    )


_stack_lanes: Any = intrinsic(_allocate_lanes)


@kernel
def _raise_maxima(values: np.ndarray, bits: int, rows: np.ndarray, maxima: np.ndarray) -> None:
    """Raise each labelling's maximum to its largest absolute sum over these gates."""
    tables, lanes = rows.shape[1], np.uint64(_LANES)
    table = np.zeros((tables << bits) * _LANES, dtype=np.int32)
    partial = carray(_stack_lanes(), _LANES)
    for tile in values:
        for unit in range(len(tile)):
            start, half = np.uint64((unit // bits << bits) * _LANES), np.uint64(_LANES << unit % bits)
            for row in range(start, start + half, lanes):
                for lane in range(lanes):
                    table[np.uint64(row) + half + lane] = table[np.uint64(row) + lane] + tile[unit, lane]
        for labelling in range(len(rows)):
            for lane in range(lanes):
                partial[lane] = 0
            for at in range(0, tables - _TABLES, _TABLES):
                for lane in range(lanes):
                    partial[lane] += _sum(table, rows, labelling, at, lane)
            best = maxima[labelling]
            for lane in range(lanes):
                total = np.int32(partial[lane] + _sum(table, rows, labelling, tables - _TABLES, lane))
                best = max(best, max(total, np.int32(-total)))
            maxima[labelling] = best


@kernel(inline="always")
def _sum(table: np.ndarray, rows: np.ndarray, labelling: int, at: int, lane: int) -> int:
    total = 0
    for place in range(_TABLES):
        total += table[np.uint64(rows[labelling, np.uint64(at + place)]) * np.uint64(_LANES) + lane]
    return total
