"""Turn our cuts (``x > t``) into other programs' bounds (``x >= min``) that select the same cells."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.gates import Box, Dimension, Gate, Not, Spillover
from gtwidgets.gates.shapes import FAR
from gtwidgets.interchange.hierarchy import Hierarchy, Level, intervals
from gtwidgets.interchange.steps import as_box
from gtwidgets.reading.fcs.text import to_number
from gtwidgets.samples.panel import Panel
from gtwidgets.samples.sample import Sample
from gtwidgets.samples.source import is_called_time
from gtwidgets.tasks import run_tasks

MAX_BOUND = 1e30
Cut = tuple[Dimension, float]
Gap = tuple[float, float]  # the nearest values on the negative and the positive side of a cut
_GLANCE = 2000


class Extent(NamedTuple):
    """A dimension's finite values. Few are below ``usual_low``, and ``whole`` says that none is missing."""

    low: float = math.inf
    high: float = -math.inf
    usual_low: float = math.inf
    whole: bool = True

    @classmethod
    def of_all(cls, extents: Sequence["Extent"]) -> "Extent":
        lows, highs, usual_lows, wholes = zip(*extents, strict=True)
        return cls(min(lows), max(highs), min(usual_lows), all(wholes))

    def __or__(self, other: "Extent") -> "Extent":
        return self.of_all([self, other])


class Bounds:
    """What one pass over the samples says about a hierarchy: bounds, counts and the extent of the data.

    A cut gets one bound for all the samples that share it. ``rounded`` is for a reader that rounds events to
    float32: where that blurs cells of different samples together, each sample gets a bound of its own.
    """

    def __init__(
        self, hierarchy: Hierarchy, samples: Sequence[Sample], also: Iterable[Dimension], rounded: bool
    ) -> None:
        self.hierarchy, dimensions = hierarchy, list(dict.fromkeys([*hierarchy.dimensions, *also]))
        variants = {sample.name: hierarchy.variant(sample.name) for sample in samples}
        models = {variant: name for name, variant in variants.items()}
        cuts = {variant: cuts_in(hierarchy, name) for variant, name in models.items()}
        surveys = run_tasks(
            lambda sample: _survey(hierarchy, sample, dimensions, cuts[variants[sample.name]]),
            samples,
            "Placing gates",
        )
        extents = map(Extent.of_all, zip(*(own for _, own, _ in surveys), strict=True))
        self.extents = defaultdict(Extent, zip(dimensions, extents, strict=True))
        pooled = _common_gaps(gaps for gaps, _, _ in surveys)
        shared = {cut: _bound(cut[1], *gap) for cut, gap in pooled.items() if not (rounded and _blurs(gap))}
        self.placed: dict[str, dict[Cut, float]] = {}
        self.counts: dict[str, dict[Level, int]] = {}
        self.blurred: set[str] = set()  # samples in which no bound works once the events are rounded
        for sample, (gaps, _, counts) in zip(samples, surveys, strict=True):
            self.placed[sample.name] = {
                cut: shared[cut] if cut in shared else _bound(cut[1], *gap) for cut, gap in gaps.items()
            }
            self.counts[sample.name] = dict(zip(hierarchy.levels, counts.tolist(), strict=True))
            if rounded and any(_blurs(gap) for cut, gap in gaps.items() if cut not in shared):
                self.blurred.add(sample.name)
        reach = [size for extent in self.extents.values() for size in (-extent.low, extent.high)]
        largest = max([1.0, *reach, *(abs(value) for _, value in pooled)])
        self.far = max(FAR, 10.0 ** math.ceil(math.log10(min(largest, MAX_BOUND)) + 1))

    def sides(self, box: Box, sample: str) -> dict[Dimension, tuple[float, float]]:
        """Each dimension's (min, max), meaning min <= x < max. An open side is infinite."""
        placed = self.placed[sample]
        return {
            dimension: (placed.get((dimension, low), low), placed.get((dimension, high), high))
            for dimension, (low, high) in intervals(box, sample).items()
        }

    def spares(self, panel: Panel) -> list[Dimension]:
        """The dimensions that can be left fully open without losing a cell, side scatter first."""
        markers = sorted(
            panel.markers.values(),
            key=lambda m: (m.kind != "scatter", m.kind != "stained", "SSC" not in m.channel.upper()),
        )
        return [
            m.dimension for m in markers if m.dimension in self.extents and self.extents[m.dimension].whole
        ]


def matrix_of(dimension: Dimension, sample: Sample) -> Spillover | None:
    """The matrix that compensates a dimension in a sample, if any does."""
    matrix = sample.spillover if dimension.compensation is True else dimension.compensation
    return matrix if isinstance(matrix, Spillover) and dimension.channel in matrix.channels else None


def channels_behind(dimensions: Sequence[Dimension], sample: Sample) -> set[str]:
    """The channels whose stored values go into some dimensions."""
    matrices = filter(None, (matrix_of(dimension, sample) for dimension in dimensions))
    return {dimension.channel for dimension in dimensions}.union(*(matrix.detectors for matrix in matrices))


def time_unit(channel: str, sample: Sample) -> float:
    """What a channel's values are multiplied by in a gate: other programs draw time in seconds."""
    step = to_number(sample.source.keywords.get("$TIMESTEP", "")) if is_called_time(channel) else None
    return step if step and step > 0 else 1.0


def unwrap(gate: Gate, sample: str) -> tuple[Gate, bool]:
    """A level's box or shape in one sample, and whether the level is its inside."""
    gate, inside = gate if isinstance(gate, Box) else gate.for_sample(sample), True
    while isinstance(gate, Not):
        gate, inside = gate.gate, not inside
    return gate, inside


def _common_gaps(by_sample: Iterable[dict[Cut, Gap]]) -> dict[Cut, Gap]:
    """Around each cut, the stretch in which no sample has a cell."""
    common: dict[Cut, Gap] = {}
    for gaps in by_sample:
        for cut, (low, high) in gaps.items():
            below, above = common.get(cut, (low, high))
            common[cut] = (max(low, below), min(high, above))
    return common


def _survey(
    hierarchy: Hierarchy, sample: Sample, dimensions: list[Dimension], cuts: dict[Dimension, np.ndarray]
) -> tuple[dict[Cut, Gap], list[Extent], np.ndarray]:
    gaps = {d: np.full((2, len(values)), [[-np.inf], [np.inf]]) for d, values in cuts.items()}
    runs: list[list[Extent]] = []
    counts = np.zeros(len(hierarchy.levels), dtype=np.int64)
    for events in hierarchy.runs(sample, dimensions):
        counts += [np.count_nonzero(mask) for mask in hierarchy.masks(events).values()]
        runs.append(_extents([events[dimension] for dimension in dimensions]))
        for dimension, values in cuts.items():
            _narrow(gaps[dimension], values, events[dimension])
    extents = [Extent.of_all(parts) for parts in zip([Extent()] * len(dimensions), *runs, strict=True)]
    found = {
        (dimension, cut): (low, high)
        for dimension, values in cuts.items()
        for cut, low, high in zip(values.tolist(), *gaps[dimension].tolist(), strict=True)
    }
    return found, extents, counts


def cuts_in(hierarchy: Hierarchy, sample: str) -> dict[Dimension, np.ndarray]:
    """The places at which a sample's rectangles cut each dimension, in order."""
    cuts: dict[Dimension, set[float]] = defaultdict(set)
    for level in hierarchy.levels:
        if not level.members and (box := as_box(unwrap(level.gate, sample)[0])):
            for dimension, (low, high) in intervals(box, sample).items():
                closed = {low} - {-math.inf} | {high} - {math.inf}
                if not all(abs(cut) <= MAX_BOUND for cut in closed):
                    raise GatingError(
                        f"'{level.name}' cuts {dimension} beyond ±{MAX_BOUND:g}. Use a smaller number."
                    )
                cuts[dimension] |= closed
    return {dimension: np.array(sorted(values)) for dimension, values in cuts.items()}


def _extents(columns: Sequence[np.ndarray]) -> list[Extent]:
    """All at once, as the calls take longer than the work in a small sample."""
    table = np.array(columns)
    glance = table[:, :: table.shape[1] // _GLANCE + 1]
    rank = glance.shape[1] // 100
    ends = table.min(axis=1), table.max(axis=1), np.partition(glance, rank)[:, rank]
    extents = [Extent(*numbers) for numbers in np.transpose(ends).tolist()]
    for row in np.flatnonzero(~(np.isfinite(ends[0]) & np.isfinite(ends[1]))):
        finite = table[row][np.isfinite(table[row])]
        extents[row] = (_extents([finite])[0] if len(finite) else Extent())._replace(whole=False)
    return extents


def _narrow(gaps: np.ndarray, cuts: np.ndarray, values: np.ndarray) -> None:
    ordered = np.concatenate([[-np.inf], np.sort(values), [np.nan]])  # missing values sort last
    above = np.searchsorted(ordered, cuts, side="right")
    np.fmax(gaps[0], ordered[above - 1], out=gaps[0])
    np.fmin(gaps[1], ordered[above], out=gaps[1])


def _single(value: float) -> float:
    return float(np.float32(min(max(value, -2 * MAX_BOUND), 2 * MAX_BOUND)))


def _blurs(gap: Gap) -> bool:
    return _single(gap[0]) == _single(gap[1])


def _bound(cut: float, low: float, high: float) -> float:
    """A number above ``low`` and not above ``high``, whichever of the three a reader rounds to float32."""
    if _single(low) < _single(cut) < _single(high):
        return min(cut, math.nextafter(cut, math.inf), key=lambda value: len(repr(value)))  # as it was typed
    room = max(abs(cut), 1) * 2e-4
    low, high = low if low > -math.inf else cut - room, high if high < math.inf else cut + room
    if not _blurs((low, high)):
        low, high = max(low, _single(low)), min(high, _single(high))
        if _single((low + high) / 2) == _single(low):
            low = (_single(low) + _single(high)) / 2
    return max((low + high) / 2, math.nextafter(low, math.inf))
