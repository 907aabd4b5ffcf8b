"""Choose the gates of the wider search from the pooled cells, and count them in every sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gtwidgets.candidates.cuts import Cuts
from gtwidgets.candidates.pool import Pool
from gtwidgets.candidates.populations import MOST_STATES, padded, populations
from gtwidgets.candidates.shares import ListedShares, Shares, ThresholdShares, gate_codes, mirrored
from gtwidgets.counting.bits import Bits, pack_runs, pack_tables
from gtwidgets.counting.counts import Counts
from gtwidgets.counting.crossing import cells_in, count_crossed, count_pairs, packed, sizes
from gtwidgets.counting.subsets import gate_total, states_of
from gtwidgets.gates import Box, Gate
from gtwidgets.lazy import lazy
from gtwidgets.samples.sample import Sample
from gtwidgets.study.study import Study
from gtwidgets.tasks import run_tasks, spans

PARENT_DEPTH = 3  # deeper gates of thresholds are tested only as shares of all cells
_PARENT_SHARES = (0.05, 0.15, 0.3, 0.5, 0.7, 0.9)  # of all cells, above the cuts that make a parent alone
_LEAST_PARENT = 0.005
_LEAST_SIDE = 0.03  # of a parent, on each side of a cut
_MOST_SHARES, _MOST_COUNTS = 120_000, 12_000_000  # in one kind of share; the counts are over all samples
_NOISES_A_COFACTOR = 2.5
_DEEP = "more thresholds"
_PARENTS_A_TASK = 256


class Family(NamedTuple):
    """Shares of one kind, whose statistics are put on one scale."""

    name: str
    parts: tuple[Shares, ...]
    vast: bool  # so many that each is tested in one way only


@dataclass(frozen=True, eq=False)
class Candidates:
    """Every share that is tested. No label enters their choice, so one permutation test allows for it."""

    cuts: Cuts
    families: list[Family]
    pool: Pool
    names: list[str]
    lists: dict[str, np.ndarray]  # the gates of each kind that the tree's own search lacks
    depth: int

    @classmethod
    def of(cls, study: Study, counted: Counts, depth: int) -> "Candidates":
        """With a ``depth`` under 3, no gate has more cuts than that."""
        thresholds = counted.states[1::2]
        pool = Pool.of(counted.tubes, list(dict.fromkeys(cut.dimension for cut in thresholds)))
        cells = pool.typical()
        cuts = Cuts.of(study, thresholds, pool.dimensions, np.hstack(pool.parts))
        above = packed(cells[cuts.dimension_of] > cuts.values[:, None])
        valid = packed(np.ones((1, cells.shape[1]), dtype=bool))[0]
        lister = _Lister(cuts, above, valid, depth, min(_MOST_SHARES, _MOST_COUNTS // len(counted.tubes)))

        lists = {"one cut": lister.single_cuts()}
        if depth >= 2:
            lists["one cut within another"] = lister.within(
                lister.single_parents(), (0.1, 0.3, 0.5, 0.7, 0.9)
            )
        if depth >= 3:
            found = populations(cuts, cells, _on_axes(study, cuts, cells))
            lists["one cut within two"] = lister.within(lister.threshold_pairs(), (0.5,))
            lists["one cut within a population"] = lister.within(found, (0.2, 0.5, 0.8))
            lists["a population"] = lister.new(found[(found >= 0).sum(axis=1) > 1])
        listed = _count(counted.tubes, cuts, lists)
        return cls(cuts, _families(counted, depth, listed), pool, counted.names, lists, depth)

    def counted_in(self, tubes: Sequence[Sample]) -> "Candidates":
        """The same shares, of other cells of the same samples."""
        counted = Counts.of(tubes, self.cuts.states[: 2 * self.cuts.thresholds], 0, self.depth)
        return replace(self, families=_families(counted, self.depth, _count(tubes, self.cuts, self.lists)))

    @property
    def parts(self) -> list[Shares]:
        return [part for family in self.families for part in family.parts]

    def states_of(self, gates: Sequence[Gate]) -> np.ndarray:
        """Each gate's states, ascending, and then -1. A gate that needs any other cut has none."""
        rows = []
        for gate in gates:
            states = (
                {self._numbers.get(cut, -1) for cut in gate.conditions} if isinstance(gate, Box) else {-1}
            )
            rows.append([] if -1 in states else sorted(states))
        return padded(rows, max([1, *map(len, rows)]))

    def box(self, states: Sequence[int]) -> Box:
        return Box(tuple(self.cuts.states[state] for state in states if state >= 0))

    @lazy
    def pooled_bits(self) -> Bits:
        """The pool's cells, on which gates are compared with each other."""
        return pack_tables(self.pool.parts, self.cuts.dimension_of, self.cuts.above, self.names)

    @lazy
    def _numbers(self) -> dict[object, int]:
        return {state: number for number, state in reversed(list(enumerate(self.cuts.states)))}


@dataclass(frozen=True, eq=False)
class _Lister:
    """``above`` and ``valid`` are typical cells. A list has up to ``most`` gates, own cuts first."""

    cuts: Cuts
    above: np.ndarray
    valid: np.ndarray
    depth: int
    most: int

    def single_cuts(self) -> np.ndarray:
        return self.new(2 * np.arange(len(self.cuts), dtype=np.int16)[:, None] + 1)

    def single_parents(self) -> np.ndarray:
        """Both sides of each threshold, and of a few other cuts of each marker."""
        spread = self._choose(self.valid[None], _PARENT_SHARES)[1]
        chosen = np.union1d(np.arange(self.cuts.thresholds), spread)
        return (2 * chosen[:, None] + [0, 1]).reshape(-1, 1).astype(np.int16)

    def threshold_pairs(self) -> np.ndarray:
        return states_of(np.arange(gate_total(self.cuts.thresholds, 2)), self.cuts.thresholds, 2)

    def within(self, parents: np.ndarray, aims: Sequence[float]) -> np.ndarray:
        """In each parent, each marker's cuts that come nearest to leaving some shares of it above them."""
        affordable = max(1, self.most // (len(self.cuts.ladders) * len(aims)))
        parents = parents[:: -(-len(parents) // affordable) or 1]

        def gates_of(span: tuple[int, int]) -> np.ndarray:
            own = parents[slice(*span)]
            parent_of, cut_of = self._choose(cells_in(self.above, self.valid, own), aims)
            return np.column_stack([2 * cut_of + 1, own[parent_of]]).astype(np.int16)

        none = np.empty((0, parents.shape[1] + 1), dtype=np.int16)
        return self.new(np.concatenate([none, *run_tasks(gates_of, spans(len(parents), _PARENTS_A_TASK))]))

    def new(self, gates: np.ndarray) -> np.ndarray:
        """The gates that the tree's own search lacks."""
        other_cut = (gates >= 2 * self.cuts.thresholds).any(axis=1)
        return gates[other_cut | ((gates >= 0).sum(axis=1) > self.depth)]

    def _choose(self, parents: np.ndarray, aims: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        whole = sizes(parents)[:, None]
        shares = count_crossed(parents, self.above) / np.maximum(whole, 1)
        chosen, rows = np.zeros(shares.shape, dtype=bool), np.arange(len(shares))[:, None]
        for ladder in self.cuts.ladders:
            misses = np.abs(shares[:, ladder, None] - np.array(aims))
            chosen[rows, ladder[misses.argmin(axis=1)]] = True
        chosen &= np.minimum(shares, 1 - shares) >= _LEAST_SIDE
        chosen &= whole >= _LEAST_PARENT * sizes(self.valid)
        parent_of, cut_of = np.nonzero(chosen)
        return parent_of, cut_of


def _on_axes(study: Study, cuts: Cuts, cells: np.ndarray) -> np.ndarray:
    """Values on scales where populations are round: raw ones as an arcsinh, and none far wider than most."""
    scaled = cells.copy()
    for values, noise in zip(scaled, cuts.noises, strict=True):
        if noise >= 0 and not study.transformed:
            cofactor = _NOISES_A_COFACTOR * noise or max(np.quantile(values, 0.02), values.max() * 1e-5, 1e-9)
            np.arcsinh(values / cofactor, out=values)
    low, high = np.quantile(scaled, [0.001, 0.999], axis=1, keepdims=True)
    widths = np.maximum(high - low, 1e-12)
    return np.asarray((scaled.clip(low, high) - low) * np.minimum(1, 2 * np.median(widths) / widths))


def _count(tubes: Sequence[Sample], cuts: Cuts, lists: dict[str, np.ndarray]) -> dict[str, ListedShares]:
    """Every listed gate and its parent, in one pass over the cells."""
    ends = np.cumsum([0, *map(len, lists.values())])
    gates = np.full((ends[-1], MOST_STATES + 1), -1, dtype=np.int16)
    for start, states in zip(ends, lists.values(), strict=False):
        gates[start : start + len(states), : states.shape[1]] = states
    everything = np.full((1, MOST_STATES), -1, dtype=np.int16)
    rests = np.concatenate([everything, gates[:, 1:]])
    _, firsts, numbers = np.unique(gate_codes(rests), return_index=True, return_inverse=True)
    parents, all_cells, parent_of = rests[firsts], numbers[0], numbers[1:].astype(np.int32)
    cut_of, negative = (gates[:, 0] >> 1).astype(np.int32), np.flatnonzero(gates[:, 0] & 1 == 0)
    inside = np.zeros((len(tubes), len(gates)), dtype=np.int32)
    wholes = np.zeros((len(tubes), len(parents)), dtype=np.int32)

    def count(sample: int) -> None:
        for words, valid in pack_runs(tubes[sample], cuts.above):
            held = cells_in(words, valid, parents)
            inside[sample] += count_pairs(held, words, parent_of, cut_of)
            wholes[sample] += sizes(held)

    run_tasks(count, range(len(tubes)), "Counting at other cuts")
    inside[:, negative] = wholes[:, parent_of[negative]] - inside[:, negative]
    listed = {}
    for name, start, stop in zip(lists, ends, ends[1:], strict=False):
        own = slice(start, stop)
        if name == "a population":
            listed[name] = ListedShares(lists[name], inside[:, own].copy(), wholes[:, [all_cells]], None)
        else:
            listed[name] = ListedShares(lists[name], inside[:, own].copy(), wholes, parent_of[own])
    return listed


def _of_all_cells(shares: ListedShares, cells: np.ndarray) -> ListedShares:
    """Both sides of some shares of parents, each gate once."""
    inside, wholes = shares.counts(np.arange(len(shares)))
    states = np.concatenate([shares.states, mirrored(shares.states)])
    kept = np.sort(np.unique(gate_codes(states), return_index=True)[1])
    return ListedShares(
        states[kept], np.hstack([inside, wholes - inside]).take(kept, axis=1), cells[:, None], None
    )


def _families(counted: Counts, depth: int, listed: dict[str, ListedShares]) -> list[Family]:
    lattice = counted.lattice.deepen(depth)
    depths = range(1, min(depth, lattice.markers) + 1)

    def thresholds(wanted: Sequence[int], of_parent: bool) -> list[Shares]:
        return [ThresholdShares(lattice, own, of_parent) for own in wanted if own in depths]

    parts: dict[str, list[Shares]] = {name: [shares] for name, shares in listed.items()}
    for own, name in enumerate(("one cut", "one cut within another", "one cut within two")[:depth], 1):
        parts[name] += thresholds([own], of_parent=True)
    if depth >= 2:
        pairs = _of_all_cells(listed["one cut within another"], lattice.table[0])
        parts["two cuts"] = [pairs, *thresholds([2], of_parent=False)]
    parts["three thresholds"] = thresholds([3], of_parent=False)
    parts[_DEEP] = thresholds(depths[PARENT_DEPTH:], of_parent=False)
    families = [Family(name, tuple(filter(len, own)), name == _DEEP) for name, own in parts.items()]
    return [family for family in families if family.parts]
