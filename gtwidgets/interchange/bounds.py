"""Turn our cuts (``x > t``) into other programs' bounds (``x >= min``) that select the same cells."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.gates import Box, Dimension, Gate, Not, Spillover
from gtwidgets.gates.shapes import FAR
from gtwidgets.interchange.hierarchy import Hierarchy, Level, intervals
from gtwidgets.interchange.steps import as_box
from gtwidgets.reading.fcs.text import to_number
from gtwidgets.samples.panel import Panel
from gtwidgets.samples.sample import Sample
from gtwidgets.tasks import run_tasks

MAX_BOUND = 1e30
Cut = tuple[Dimension, float]
Gap = tuple[float, float]  # the nearest values on the negative and the positive side of a cut
_GLANCE = 2000


@dataclass(frozen=True)
class Extent:
    """A dimension's finite values. Few are below ``usual_low``, and ``whole`` says that none is missing."""

    low: float = math.inf
    high: float = -math.inf
    usual_low: float = math.inf
    whole: bool = True

    def __or__(self, other: "Extent") -> "Extent":
        return Extent(
            min(self.low, other.low),
            max(self.high, other.high),
            min(self.usual_low, other.usual_low),
            self.whole and other.whole,
        )


class Bounds:
    """What one pass over the samples says about a hierarchy: bounds, counts and the extent of the data.

    A cut gets one bound for all the samples that share it. ``rounded`` is for a reader that rounds events to
    float32: where that blurs cells of different samples together, each sample gets a bound of its own.
    """

    def __init__(
        self, hierarchy: Hierarchy, samples: Sequence[Sample], also: Iterable[Dimension], rounded: bool
    ) -> None:
        self.hierarchy, dimensions = hierarchy, list(dict.fromkeys([*hierarchy.dimensions, *also]))
        surveys = run_tasks(lambda sample: _survey(hierarchy, sample, dimensions), samples, "Placing gates")
        self.extents: dict[Dimension, Extent] = defaultdict(Extent)
        pooled: dict[Cut, Gap] = {}
        for gaps, extents, _ in surveys:
            for cut, (low, high) in gaps.items():
                below, above = pooled.get(cut, (low, high))
                pooled[cut] = (max(low, below), min(high, above))
            for dimension, extent in extents.items():
                self.extents[dimension] |= extent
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
    step = to_number(sample.source.keywords.get("$TIMESTEP", "")) if channel.casefold() == "time" else None
    return step if step and step > 0 else 1.0


def unwrap(gate: Gate, sample: str) -> tuple[Gate, bool]:
    """A level's box or shape in one sample, and whether the level is its inside."""
    gate, inside = gate if isinstance(gate, Box) else gate.for_sample(sample), True
    while isinstance(gate, Not):
        gate, inside = gate.gate, not inside
    return gate, inside


def _survey(
    hierarchy: Hierarchy, sample: Sample, dimensions: list[Dimension]
) -> tuple[dict[Cut, Gap], dict[Dimension, Extent], np.ndarray]:
    cuts = cuts_in(hierarchy, sample.name)
    gaps = {d: np.full((2, len(values)), [[-np.inf], [np.inf]]) for d, values in cuts.items()}
    extents = dict.fromkeys(dimensions, Extent())
    counts = np.zeros(len(hierarchy.levels), dtype=np.int64)
    for events in hierarchy.runs(sample, dimensions):
        counts += [np.count_nonzero(mask) for mask in hierarchy.masks(events).values()]
        for dimension in dimensions:
            values = events[dimension]
            extents[dimension] |= _extent(values)
            if dimension in cuts:
                _narrow(gaps[dimension], cuts[dimension], values)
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


def _extent(values: np.ndarray) -> Extent:
    low, high = float(values.min()), float(values.max())
    if not math.isfinite(high - low):
        finite = values[np.isfinite(values)]
        return (_extent(finite) if len(finite) else Extent()) | Extent(whole=False)
    glance = values[:: len(values) // _GLANCE + 1]
    return Extent(low, high, float(np.partition(glance, len(glance) // 100)[len(glance) // 100]))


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
