"""Predict a search's time and memory from small pilot searches, and refuse one that cannot fit.

Whether a gate is a node depends only on its own markers. So trees on random handfuls of the markers
tell what share of the gates of each depth will be nodes, and time this machine as they grow.
"""

import math
import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from gtwidgets.counting.bits import pack
from gtwidgets.counting.lattice import Lattice
from gtwidgets.counting.subsets import gate_total, gates_up_to, subsets_up_to
from gtwidgets.errors import GatingError, GatingWarning
from gtwidgets.gatingtree.growth import NODE_BYTES, grow_nodes, lattice_pays
from gtwidgets.gatingtree.nodes import climb_of
from gtwidgets.gatingtree.scoring import Settings
from gtwidgets.gatingtree.search import Search
from gtwidgets.outcomes.measures import Survival
from gtwidgets.samples.sample import BLOCK_EVENTS
from gtwidgets.study.study import Study
from gtwidgets.tasks import CORES, memory_available, one_blas_thread, run_tasks

_PILOT_GATES = 400_000
_PILOTS = 12
_LONG_SECONDS = 120
_PILOT_WORDS = 2_000_000_000
_FRONTIER_SLOWNESS = 8  # a frontier gate is listed, sorted and counted by itself


@dataclass(frozen=True, slots=True)
class Cost:
    """What a search is expected to take. ``memory`` is in bytes, beside the study itself."""

    seconds: float
    memory: int
    nodes: int
    gates: int

    def __repr__(self) -> str:
        length = f"{self.seconds:.2g} s" if self.seconds < 90 else f"{self.seconds / 60:,.0f} minutes"
        duration = "Under 1 s" if self.seconds < 1 else f"About {length}"
        memory = "under 1 MB" if self.memory < 1e6 else f"about {self.memory / 1e6:,.0f} MB"
        return f"{duration} and {memory}, for about {self.nodes:,} nodes among {self.gates:,} gates"


def predict_cost(
    study: Study,
    case: str | Iterable[str] | None = None,
    control: str | Iterable[str] | None = None,
    markers: Iterable[str] | None = None,
    depth: int = Settings.depth,
    min_cells: int = Settings.min_cells,
    min_delta: float = Settings.min_delta,
    min_events: int = Settings.min_events,
    rule: str = Settings.rule,
    executor: Any = None,
    *,
    outcome: str | Survival | None = None,
    adjust_for: str | Iterable[str] | None = None,
    at: str | float | None = None,
) -> Cost:
    """Predict the time and memory of `grow_tree` with the same arguments.

    The prediction is for this computer alone, with or without an ``executor``, and for the tree without
    its findings.
    """
    settings = Settings(depth, min_cells, min_delta, min_events, rule)
    search = Search.of(study, case, control, markers, settings, outcome=outcome, adjust_for=adjust_for, at=at)
    return _Pilot(search).cost(len(search.markers), search.depth)


def check_fits(search: Search) -> None:
    """Refuse a search that would not fit in memory, and name one that would. Announce a long one."""
    markers, depth, memory = len(search.markers), search.depth, memory_available()
    counts = 8 * len(search.candidates) * subsets_up_to(markers, depth)
    if gates_up_to(markers, depth) * NODE_BYTES + counts < memory:
        return
    pilot = _Pilot(search)
    cost = pilot.cost(markers, depth)
    if cost.memory > memory:
        depths = [k for k in range(1, depth) if pilot.cost(markers, k).memory <= memory]
        panels = [n for n in range(depth, markers) if pilot.cost(n, depth).memory <= memory]
        fits = [f"depth={k}" for k in depths[-1:]] + [f"at most {n} markers" for n in panels[-1:]]
        raise GatingError(
            f"{markers} markers at depth {depth} would need about {cost.memory / 1e9:,.1f} GB of memory, and "
            f"{memory / 1e9:,.1f} GB are free. Use {', or '.join(fits) or 'fewer samples'}."
        )
    if cost.seconds > _LONG_SECONDS:
        warnings.warn(f"This search will be slow. {cost}. Ctrl-C stops it.", GatingWarning, stacklevel=4)


class _Pilot:
    def __init__(self, search: Search) -> None:
        markers, depth, samples = len(search.markers), search.depth, search.candidates
        events = np.array([sample.source.n_events for sample in samples])
        share = (
            np.where([s.resident for s in samples], events, events.clip(max=BLOCK_EVENTS)).sum()
            / events.sum()
        )
        pack(samples[:1], search.states[1:2], most_blocks=1)  # so that loading the kernel is not timed
        start = time.perf_counter()
        bits = pack(samples, search.states[1::2], most_blocks=1)
        self.read_seconds = (time.perf_counter() - start) / share
        self.samples, self.words, self.memory = len(samples), int(len(bits.valid) / share), memory_available()

        size = max(
            n for n in range(depth, markers + 1) if n == depth or gates_up_to(n, depth) <= _PILOT_GATES
        )
        subsets = subsets_up_to(size, depth) - 1
        repeats = max(CORES, min(_PILOTS, _PILOT_WORDS // (subsets * len(bits.valid))))
        rng = np.random.default_rng(0)
        panels = [
            np.sort(rng.choice(markers, size, replace=False)) for _ in range(repeats if size < markers else 1)
        ]
        has_cells = bits.cells > 0
        names = [sample.name for sample in compress(samples, has_cells)]
        labels = search.outcome.labels(search.study, names)
        settings = replace(search.settings, min_cells=round(search.settings.min_cells * share))

        def grow(lattice: Lattice) -> np.ndarray:
            nodes = grow_nodes(lattice.select(has_cells), climb, settings, np.full(lattice.markers, -1))
            return np.bincount(nodes["depth"], minlength=depth + 1)

        if len(set(labels)) < 2:
            raise GatingError("One of the groups has no cells inside the pre-gate. Widen the pre-gate.")
        climb = climb_of(search.changed(min_cells=settings.min_cells), names, bits.cells[has_cells], labels)
        grow(Lattice.of(replace(bits, words=bits.words[:1])))  # again, not to time the loading of kernels
        start = time.perf_counter()
        lattices = run_tasks(
            lambda rows: Lattice.of(replace(bits, words=bits.words[rows])).deepen(depth), panels
        )
        counted = time.perf_counter()
        with one_blas_thread():
            nodes = np.mean(run_tasks(grow, lattices), axis=0)
        self.word_seconds = (counted - start) / (len(panels) * subsets * len(bits.valid))
        scored = sum(gate_total(size, k) for k in range(1, depth + 1) if nodes[k - 1])
        self.gate_seconds = (time.perf_counter() - counted) / (len(panels) * scored)
        self.survival = [nodes[k] / gate_total(size, k) for k in range(depth + 1)]

    def cost(self, markers: int, depth: int) -> Cost:
        nodes = [self.survival[k] * gate_total(markers, k) for k in range(depth + 1)]
        seconds, counts, frontier, whole = self.read_seconds, 0.0, 0.0, True
        for k in range(1, depth + 1):
            whole = whole and lattice_pays(markers, k, nodes[k - 1], self.samples, self.words, self.memory)
            if whole and nodes[k - 1]:
                seconds += math.comb(markers, k) * self.words * self.word_seconds
                seconds += gate_total(markers, k) * self.gate_seconds
                counts += 4 * self.samples * math.comb(markers, k)
            else:
                children = min(gate_total(markers, k), 2 * nodes[k - 1] * (markers - k + 1))
                seconds += children * (
                    k * self.words * self.word_seconds + _FRONTIER_SLOWNESS * self.gate_seconds
                )
                frontier = max(frontier, 32 * nodes[k - 1] * markers)
        memory = sum(nodes) * NODE_BYTES + counts + frontier + 16 * self.words * (markers + 1)
        return Cost(seconds, int(memory), int(sum(nodes[1:])), gates_up_to(markers, depth))
