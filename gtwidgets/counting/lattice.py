"""Per-sample counts of every gate, from the counts of the all-positive ones.

Counts do not depend on the groups, so swapping, permuting and cross-validating recount nothing.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gtwidgets.compiled import aligned, kernel, popcount
from gtwidgets.counting.bits import Bits, Packed, joined, pack, pack_batches
from gtwidgets.counting.crossing import fill_gate
from gtwidgets.counting.squeeze import squeeze, squeezing_is_fast
from gtwidgets.counting.subsets import binomials, subsets_up_to, unrank
from gtwidgets.gates import Condition
from gtwidgets.samples.sample import Sample
from gtwidgets.tasks import CORES, memory_available, reporting, run_tasks, spans

_BLOCK_WORDS = 512  # of every marker, this many words stay in a core's own cache
_TASK_WORDS = 600_000_000
_TASK_SUBSETS = 2048
_LEAST_TASK_WORDS = 1_000_000
_SQUEEZE_WORDS = 64  # a sample must have this many words for squeezing to pay,
_SQUEEZE_GAIN = 20  # and each squeezed row must serve this many subsets
_SQUEEZED_TASK_WORDS = 100_000_000
_HELD_WORDS = 50_000
_WORDS_WORTH_COUNTING = 20_000
_SUBSETS_WHILE_READING = 300_000  # more take far longer than reading, and a tree may never need them


class Lattice:
    """For each subset of markers up to ``depth``, the cells of each sample that are positive for them all."""

    def __init__(
        self, markers: int, table: np.ndarray, missing: np.ndarray, bits: Bits | Callable[[], Bits]
    ) -> None:
        """``table`` is (subsets, samples), smaller subsets first. ``bits`` may be put off as a function."""
        self.markers, self.table, self.missing, self._bits = markers, table, missing, bits

    @classmethod
    def of(cls, bits: Bits) -> "Lattice":
        return cls(len(bits.words), bits.cells.astype(np.int32)[None], bits.missing, bits)

    @classmethod
    def read(cls, samples: Sequence[Sample], cuts: Sequence[Condition], depth: int) -> "Lattice":
        """Threshold the samples. Those on disk are counted, to ``depth`` at most, while the next are read."""
        if all(sample.resident for sample in samples):
            return cls.of(pack(samples, cuts))
        most = min(_SUBSETS_WHILE_READING, memory_available() // (16 * len(samples)))
        depth = sum(subsets_up_to(len(cuts), k) <= most for k in range(1, depth + 1))
        table = np.empty((subsets_up_to(len(cuts), depth), len(samples)), dtype=np.int32)
        packed, counted = list[Packed](), 0
        for batch in pack_batches(samples, cuts):
            packed += batch
            waiting = sum(one.words.shape[1] for one in packed[counted:])
            if waiting >= _WORDS_WORTH_COUNTING or len(packed) == len(samples):
                with reporting(lambda *_: None):  # the reading shows the progress
                    table[:, counted : len(packed)] = cls.of(joined(packed[counted:])).deepen(depth).table
                counted = len(packed)
        bits = joined(packed)
        return cls(len(cuts), table, bits.missing, bits)

    @classmethod
    def counted_by(
        cls, executor: Any, samples: Sequence[Sample], cuts: Sequence[Condition], depth: int
    ) -> "Lattice":
        """Have an executor's workers read the samples and send back their counts, as deep as they fit."""
        subsets = np.array([subsets_up_to(len(cuts), k) - 1 for k in range(1, depth + 1)], dtype=float)
        depth = int(np.count_nonzero(16 * len(samples) * subsets < memory_available()))
        results = run_tasks(partial(_count_sample, cuts=cuts, depth=depth), samples, "Counting", executor)
        tables, missing = zip(*results, strict=True)
        return cls(
            len(cuts), np.concatenate(tables, axis=1), np.concatenate(missing), partial(pack, samples, cuts)
        )

    @property
    def bits(self) -> Bits:
        if callable(self._bits):
            self._bits = self._bits()
        return self._bits

    @property
    def cells(self) -> np.ndarray:
        """The cells of each sample."""
        return self.table[0].astype(np.int64)

    @property
    def depth(self) -> int:
        """How deep the counts go so far."""
        return next(k for k in range(self.markers + 1) if self._start(k + 1) == len(self.table))

    def deepen(self, depth: int) -> "Lattice":
        """Count whatever is still missing down to a depth."""
        known, depth = self.depth, min(depth, self.markers)
        if depth > known:
            table = np.empty((self._start(depth + 1), self.table.shape[1]), dtype=np.int32)
            table[: self._start(known + 1)] = self.table[: self._start(known + 1)]
            self._count(table, range(known + 1, depth + 1), np.ones(self.markers, dtype=bool))
            # Only now, so that neither an interrupt nor another thread meets counts that are half done.
            self.table = max(self.table, table, key=len)
        return self

    def select(self, samples: np.ndarray) -> "Lattice":
        """Only the samples marked True."""
        if samples.all():
            return self
        table = self.table.compress(samples, axis=1)
        bits = partial(_selected, self._bits, samples) if callable(self._bits) else self._bits.select(samples)
        return Lattice(self.markers, table, self.missing[samples], bits)

    def moved(self, rows: Sequence[int], repacked: Bits, depth: int) -> "Lattice":
        """After some markers' thresholds moved. Only the subsets that hold one of them are counted again."""
        bits, depth = self.bits.with_rows(rows, repacked), min(depth, self.depth)
        lattice = Lattice(self.markers, self.table[: self._start(depth + 1)].copy(), self.missing, bits)
        lattice._count(lattice.table, range(1, depth + 1), np.isin(np.arange(self.markers), rows))
        return lattice

    def gate_counts(self, depth: int, first: int, last: int) -> np.ndarray:
        """(gates, samples) counts for the subsets ranked ``first`` to ``last - 1``, in key order.

        The lattice must reach that depth: see `deepen`.
        """
        return self._signed(depth, np.arange(first, last, dtype=np.int64))

    def counts_at(self, depth: int, keys: np.ndarray) -> np.ndarray:
        """`gate_counts` for some keys. It is quickest where they lie close together, and reads no cell."""
        ranks, places = np.unique(keys >> depth, return_inverse=True)
        counts = self._signed(depth, ranks)
        return counts.take((places << depth) + (keys & ((1 << depth) - 1)), axis=0)

    def count_gates(self, states: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
        """(gates, samples) counts of gates, as (gates, depth) states padded with -1, perhaps in one more."""
        bits, states = self.bits, np.ascontiguousarray(states, dtype=np.int16)
        valid = bits.valid if within is None else bits.gate(within)
        counts = np.zeros((len(states), self.table.shape[1]), dtype=np.int32)

        def count(at: tuple[int, int]) -> None:
            own, inside = slice(*at), aligned(_BLOCK_WORDS, np.uint64)
            _count_gates(bits.words, valid, bits.starts, states[own], inside, counts[own])

        run_tasks(
            count, spans(len(states), _task_size(len(states), len(bits.valid) * max(1, states.shape[1])))
        )
        return counts

    def _signed(self, depth: int, ranks: np.ndarray) -> np.ndarray:
        """(gates, samples) counts of every pattern of signs on some subsets."""
        counts = np.empty((len(ranks) << depth, self.table.shape[1]), dtype=np.int32)
        subset, rows, sizes = np.zeros((3, 1 << depth), dtype=np.int64)
        choose = binomials(self.markers, depth)
        _sign_patterns(self.table, choose, ranks, subset, rows, sizes, counts.reshape(-1))
        return counts

    def _start(self, depth: int) -> int:
        return subsets_up_to(self.markers, depth - 1)

    def _count(self, table: np.ndarray, depths: range, changed: np.ndarray) -> None:
        bits, tasks = self.bits, list[Callable[[], None]]()
        samples, words = table.shape[1], len(bits.valid)
        levels = {depth: table[self._start(depth) : self._start(depth + 1)] for depth in reversed(depths)}
        most = max((len(rows) for depth, rows in levels.items() if depth > 1), default=0)
        pays = most > _SQUEEZE_GAIN * math.comb(self.markers, 2)
        if pays and changed.all() and words >= _SQUEEZE_WORDS * samples and squeezing_is_fast():
            squeezed = {depth: levels.pop(depth) for depth in depths if depth > 1}
            for top in reversed(range(min(squeezed) - 1, self.markers)):
                work = (sum(math.comb(top, depth - 1) for depth in squeezed) + top) * words // samples
                batches = spans(samples, min(_SQUEEZED_TASK_WORDS // work, _HELD_WORDS * samples // words))
                tasks += [partial(_count_under, bits, top, *at, squeezed) for at in batches]
        for depth, rows in levels.items():
            count = partial(_count_run, bits.words, bits.starts, binomials(self.markers, depth), changed)
            tasks += [partial(count, a, rows[a:b]) for a, b in spans(len(rows), _task_size(len(rows), words))]
        run_tasks(lambda task: task(), tasks, "Counting")


def _count_under(bits: Bits, top: int, first: int, last: int, levels: dict[int, np.ndarray]) -> None:
    """Subsets that end in ``top`` are the smaller subsets below it, counted in the cells that have it."""
    words, starts = squeeze(bits.words, bits.starts[first : last + 1], top)
    for depth, rows in levels.items():
        if depth - 1 <= top:
            counts = np.empty((math.comb(top, depth - 1), last - first), dtype=np.int32)
            _count_run(words, starts, binomials(top, depth - 1), np.ones(top, dtype=bool), 0, counts)
            rows[math.comb(top, depth) : math.comb(top + 1, depth), first:last] = counts


def _task_size(items: int, words: int) -> int:
    """Enough tasks for every core, each long enough to hand over and short enough for Ctrl-C."""
    share = max(-(-items // (2 * CORES)), _LEAST_TASK_WORDS // words)
    return min(share, _TASK_SUBSETS, _TASK_WORDS // words)


def _selected(bits: Callable[[], Bits], samples: np.ndarray) -> Bits:
    return bits().select(samples)


def _count_sample(sample: Sample, cuts: Sequence[Condition], depth: int) -> tuple[np.ndarray, np.ndarray]:
    lattice = Lattice.of(pack([sample], cuts)).deepen(depth)
    return lattice.table, lattice.missing


def _count_run(
    words: np.ndarray,
    starts: np.ndarray,
    choose: np.ndarray,
    changed: np.ndarray,
    first: int,
    out: np.ndarray,
) -> None:
    """Count the subsets from rank ``first`` that hold a changed marker."""
    subset = np.full(len(choose), len(words), dtype=np.int64)
    shared = aligned((len(choose), _BLOCK_WORDS), np.uint64)
    shared[-1] = ~np.uint64(0)
    _count_subsets(words, starts, choose, changed, first, subset, shared, out)


@kernel
def _count_subsets(
    words: np.ndarray,
    starts: np.ndarray,
    choose: np.ndarray,
    changed: np.ndarray,
    first: int,
    subset: np.ndarray,
    shared: np.ndarray,
    out: np.ndarray,
) -> None:
    """`_count_run`, a cache-sized block at a time.

    ``shared[j]`` is the AND of the subset's markers from place j up, which consecutive ranks have in common.
    """
    depth = choose.shape[0] - 1
    for sample in range(len(starts) - 1):
        for block in range(starts[sample], starts[sample + 1], _BLOCK_WORDS):
            size, offset = np.uint64(min(_BLOCK_WORDS, starts[sample + 1] - block)), np.uint64(block)
            unrank(first, choose, subset)
            row, stale = 0, depth - 1
            while row < len(out):
                touched = False
                for place in range(1, depth):
                    touched |= changed[subset[place]]
                for marker in range(subset[0], min(subset[1], subset[0] + len(out) - row)):
                    if touched or changed[marker]:
                        while stale > 0:
                            higher = subset[stale]
                            for word in range(size):
                                shared[stale, word] = shared[stale + 1, word] & words[higher, offset + word]
                            stale -= 1
                        total = 0 if block == starts[sample] else out[row, sample]
                        for word in range(size):
                            total += popcount(shared[1, word] & words[marker, offset + word])
                        out[row, sample] = total
                    row += 1
                place = 1
                while place < depth - 1 and subset[place] + 1 == subset[place + 1]:
                    subset[place] = place
                    place += 1
                if place < depth:
                    subset[0], subset[place], stale = 0, subset[place] + 1, max(stale, place)


@kernel
def _sign_patterns(
    table: np.ndarray,
    choose: np.ndarray,
    ranks: np.ndarray,
    subset: np.ndarray,
    rows: np.ndarray,
    sizes: np.ndarray,
    flat: np.ndarray,
) -> None:
    """Inclusion-exclusion: "A+ B-" is "A+" less "A+ B+"."""
    depth, markers, samples = choose.shape[0] - 1, choose.shape[1] - 1, table.shape[1]
    for number in range(len(ranks)):
        unrank(ranks[number], choose, subset)
        for place in range(depth):
            for signs in range(1 << place):
                size = sizes[signs]
                sizes[signs | 1 << place] = size + 1
                rows[signs | 1 << place] = (
                    rows[signs] + choose[size, markers] + choose[size + 1, subset[place]]
                )
        base = number << depth
        for signs in range(1 << depth):
            row, start = rows[signs], np.uint64((base + signs) * samples)
            for sample in range(np.uint64(samples)):
                flat[start + sample] = table[row, sample]
        for place in range(depth):
            run = np.uint64(samples << place)
            for signs in range(0, 1 << depth, 2 << place):
                start = np.uint64((base + signs) * samples)
                for at in range(run):
                    flat[start + at] -= flat[start + run + at]


@kernel
def _count_gates(
    words: np.ndarray,
    valid: np.ndarray,
    starts: np.ndarray,
    states: np.ndarray,
    inside: np.ndarray,
    out: np.ndarray,
) -> None:
    for sample in range(len(starts) - 1):
        for block in range(starts[sample], starts[sample + 1], _BLOCK_WORDS):
            size = min(_BLOCK_WORDS, starts[sample + 1] - block)
            for gate in range(len(states)):
                fill_gate(words, valid, states[gate], block, size, inside)
                total = 0
                for word in range(np.uint64(size)):
                    total += popcount(inside[word])
                out[gate, sample] += total
