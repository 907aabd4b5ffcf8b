"""Choose a gate's markers, by adding them and by dropping them, and fit its sides to each choice."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import NamedTuple

import numpy as np

from gtwidgets.sorting.sides import (
    LIMIT,
    Training,
    X,
    Y,
    count_levels,
    direction,
    f_score,
    improved,
    next_sides,
)

_BEAM, _TRIED = 2, 3  # sets of markers that are kept, and markers that are tried with each
_SPARE = 3  # markers too many, with which the search backward begins
_BLUR, _LEAST_BLUR, _MOST_BLUR = 1.8, 1.5, 14  # times the target's spread over the fifth root of its cells
_PRICE_IN_CELLS, _LEAST_PRICE = 0.3, 0.0015  # of a side or a plot, as F-score
# New samples stray further than those that were seen, so a gate should be a little generous.
_GENEROSITY = 1.2

Markers = tuple[int, ...]


@dataclass(frozen=True)
class Sketch:
    """Straight sides on a pool's places: each keeps the cells with ``a * x + b * y <= limit``.

    ``sharp`` marks those that lie on an edge of the target, where every digit counts.
    """

    markers: np.ndarray  # (sides, 2): x and y, which are equal in a cut on one marker
    factors: np.ndarray  # (sides, 2): a and b
    limits: np.ndarray
    sharp: np.ndarray
    levels: int

    @property
    def used(self) -> list[int]:
        return list(dict.fromkeys(self.markers.ravel().tolist()))

    @property
    def slanted(self) -> np.ndarray:
        return self.markers[:, 0] != self.markers[:, 1]

    def along(self, places: np.ndarray) -> np.ndarray:
        """(sides, cells): what each side compares with its limit."""
        (x, y), (a, b) = self.markers.T, self.factors.T.astype(np.float32)
        return a[:, None] * places[x] + b[:, None] * places[y]

    def inside_each(self, places: np.ndarray, binned: np.ndarray) -> np.ndarray:
        """(sides, cells). A slanted side sees only each cell's bin, as a polygon does in FlowJo."""
        inside = np.empty((len(self.limits), places.shape[1]), dtype=bool)
        for n, ((x, y), (a, b)) in enumerate(zip(self.markers.tolist(), self.factors.tolist(), strict=True)):
            along = a * places[x] if x == y else a * binned[x] + b * binned[y]
            inside[n] = along <= float(self.limits[n])
        return inside


def training_of(places: np.ndarray, wanted: np.ndarray, weights: np.ndarray, beta: float) -> Training:
    """The cells that have a weight. A lost target costs ``beta`` squared times as much as a stray cell."""
    targets, others = (np.flatnonzero((weights > 0) & side) for side in (wanted, ~wanted))
    order = np.concatenate([targets, others])
    places = places.take(order, axis=1)
    low, high = np.sort(places[:, : len(targets)])[:, [len(targets) * 16 // 100, len(targets) * 84 // 100]].T
    blurs = np.clip(_BLUR * (high - low) / 2 * len(targets) ** -0.2, _LEAST_BLUR, _MOST_BLUR)
    cost = _GENEROSITY * beta**2
    return Training(places, weights[order].astype(np.float32), len(targets), blurs.astype(np.float64), cost)


def sketches(cells: Training, most_markers: int, most_levels: int, polygons: bool) -> list[list[Sketch]]:
    """The best gate on at most one marker, on two, and so on: of rectangles, and then with any polygons."""
    square, slanted = (_Search(cells, most_levels, slants) for slants in (False, True))
    backward = [fit for fit in square.backward(most_markers + _SPARE) if len(fit.used) <= most_markers]
    shapes = [[*square.forward(most_markers), *backward]]
    if polygons:
        tilted = [slanted.fitted(fit.used, fit.sides) for fit in backward]
        shapes.append([*shapes[0], *slanted.forward(most_markers), *tilted])
    best = [_best_of_each_size(fits, most_markers, most_levels) for fits in shapes]
    distinct = {id(fit): fit for fits in best for fit in fits}
    drawn = {key: _sketch(cells, square.total, fit.sides) for key, fit in distinct.items()}
    return [[drawn[id(fit)] for fit in same_size] for same_size in zip(*best, strict=True)]


def _best_of_each_size(fits: list["_Fit"], most_markers: int, most_levels: int) -> list["_Fit"]:
    ranked = sorted((fit for fit in fits if count_levels(fit.sides) <= most_levels), key=_score, reverse=True)
    return [next(fit for fit in ranked if len(fit.used) <= most) for most in range(1, most_markers + 1)]


class _Fit(NamedTuple):
    """Sides, the markers that they were free to use, and their F-score less their price."""

    markers: Markers
    sides: np.ndarray
    score: float

    @property
    def used(self) -> Markers:
        return tuple(sorted({int(marker) for marker in self.sides[:, : Y + 1].ravel().tolist()}))


def _score(fit: _Fit) -> float:
    return fit.score


class _Search:
    def __init__(self, cells: Training, most_levels: int, slanted: bool) -> None:
        self.cells, self.most_levels, self.slanted = cells, most_levels, slanted
        self.total = float(cells.weights[: cells.targets].sum())
        self.price = max(_LEAST_PRICE, _PRICE_IN_CELLS / cells.targets)

    def forward(self, most: int) -> Iterator[_Fit]:
        """Add the markers that help most, one at a time, to each of the best few gates."""
        beam = [_Fit((), np.empty((0, 4)), 0.0)]
        for _ in range(most):
            starts = dict(start for fit in reversed(beam) for start in self._widened(fit))
            fits = sorted(starmap(self.fitted, starts.items()), key=_score, reverse=True)
            yield from fits
            beam = [fit for fit in fits if count_levels(fit.sides) <= self.most_levels][:_BEAM]

    def backward(self, most: int) -> Iterator[_Fit]:
        """Begin with too many markers, and drop the one that is missed least, one at a time.

        Going forward, the marker that removes most cells may be of no use in the end. And until a gate for
        a rare target is nearly whole, the F-score would rather keep a pure tail of it.
        """
        sides = self._cautious_cuts(most)
        fit = self.fitted(_Fit((), sides, 0.0).used, sides)
        while True:
            yield fit
            if len(used := fit.used) <= 2:
                return
            spare = self._least_missed(fit.sides, used)
            sides = fit.sides[(fit.sides[:, : Y + 1] != spare).all(axis=1)]
            if not len(sides):
                return
            fit = self.fitted(tuple(marker for marker in used if marker != spare), sides)

    def fitted(self, markers: Markers, sides: np.ndarray) -> _Fit:
        on, levels = np.array(markers, dtype=np.intp), self.most_levels if self.slanted else 0
        return _Fit(markers, *improved(self.cells, self.total, sides, on, levels, self.price))

    def _widened(self, fit: _Fit) -> Iterator[tuple[Markers, np.ndarray]]:
        room = self.slanted and (count_levels(fit.sides) < self.most_levels or len(fit.markers) == 1)
        partners = np.array(fit.markers if room else (), dtype=np.intp)
        added, scores = next_sides(self.cells, self.total, fit.sides, partners, 2 * self.price)
        new = [marker for marker in np.argsort(-scores, kind="stable").tolist() if marker not in fit.markers]
        for marker in new[:_TRIED]:
            yield tuple(sorted((*fit.markers, marker))), np.vstack([fit.sides, added[marker]])

    def _cautious_cuts(self, most: int) -> np.ndarray:
        """Cuts on different markers. Each removes the most other cells, and keeps nearly all targets."""
        cells, sides, alone = self.cells, np.empty((0, 4)), np.empty(0, dtype=np.intp)
        strays = float(cells.weights.sum()) / self.total - 1  # other cells that are left, for each target
        for _ in range(min(most, len(cells.places))):
            cost = max(cells.missed_cost, strays)
            added, scores = next_sides(cells._replace(missed_cost=cost), self.total, sides, alone, 0.0)
            scores[sides[:, X].astype(np.intp)] = -1
            sides = np.vstack([sides, added[scores.argmax()]])
            strays = (1 + cost) * (1 / max(scores.max(), 1e-9) - 1)
        return sides

    def _least_missed(self, sides: np.ndarray, used: Markers) -> int:
        without = (sides[(sides[:, : Y + 1] != marker).all(axis=1)] for marker in used)
        return used[int(np.argmax([f_score(self.cells, self.total, rest) for rest in without]))]


def _sketch(cells: Training, total: float, sides: np.ndarray) -> Sketch:
    markers = sides[:, [X, Y]].astype(np.intp)
    lines = np.array([direction(cells.blurs, int(x), int(y), angle) for x, y, angle, _ in sides.tolist()])
    limits, sharp = sides[:, LIMIT] - lines[:, 2], np.zeros(len(sides), dtype=bool)
    sketch = Sketch(markers, lines[:, :2], limits, sharp, count_levels(sides))
    if _sharpen(sketch, cells, total, lines[:, 3]):
        _sharpen(sketch, cells, total, lines[:, 3])  # one side's errors may have hidden another's edge
    return sketch


def _sharpen(sketch: Sketch, cells: Training, total: float, blurs: np.ndarray) -> bool:
    """Move each limit to any sharp edge of the target that is near it. Returns whether one moved."""
    along, limits, moved = sketch.along(cells.places), sketch.limits, False
    outside = along > limits[:, None]
    failed = outside.sum(axis=0)
    inside = failed == 0
    hits = cells.weights[: cells.targets] @ inside[: cells.targets]
    break_even = hits / (cells.missed_cost * total + cells.weights @ inside)  # the purity worth taking in
    for n, blur in enumerate(blurs.tolist()):
        near = np.flatnonzero((failed == outside[n]) & (np.abs(along[n] - limits[n]) < 2 * blur + 1))
        gains = cells.weights[near] * ((near < cells.targets) - break_even)
        if (edge := _edge(along[n, near], gains, limits[n])) is not None:
            limits[n], sketch.sharp[n], moved = edge, True, True
    return moved


def _edge(places: np.ndarray, gains: np.ndarray, limit: float) -> float | None:
    """A place near a blurred limit that is better beyond chance, or perfect, as where a threshold cut."""
    if len(places) < 4:
        return None
    order = places.argsort()
    places, gains = places[order], gains[order]
    sums = gains.cumsum()
    best, now = int(sums.argmax()) + 1, int(places.searchsorted(limit, "right"))
    if best == len(places) or places[best - 1] == places[best] or sums[best - 1] <= 0:
        return None
    moved = gains[min(best, now) : max(best, now)]
    perfect = len(moved) > 0 and len(places) >= 12 and gains[:best].min() > 0 > gains[best:].max()
    better = abs(moved.sum()) > 2 * np.sqrt(moved @ moved)
    return float(places[best - 1] + places[best]) / 2 if perfect or better else None
