"""Drawn gates. Each keeps the dimensions, axes and coordinates that it was drawn with."""

import math
from dataclasses import dataclass

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.gates.axes import Axis, Linear
from gtwidgets.gates.dimension import Dimension, Ratio
from gtwidgets.gates.gate import Cells, Condition, Gate
from gtwidgets.lazy import lazy

MAX_VERTICES = 5000
MAX_RESOLUTION = 4096
ELLIPSE_RESOLUTION = 256
Point = tuple[float, float]
FAR = 1e9  # what stands for an open side in a format that has none
_OUTLINE_STEPS = 24


@dataclass(frozen=True, repr=False)
class Shape(Gate):
    """A region of the dimensions in ``on``."""

    on: tuple[Dimension | Ratio, ...]

    def dimensions(self) -> tuple[Dimension, ...]:
        parts = ((d.numerator, d.denominator) if isinstance(d, Ratio) else (d,) for d in self.on)
        return tuple(dimension for part in parts for dimension in part)

    def __str__(self) -> str:
        return f"{type(self).__name__} on {' × '.join(map(str, self.on))}"

    def _columns(self, cells: Cells) -> list[np.ndarray]:
        return [ratio_values(d, cells) if isinstance(d, Ratio) else cells[d] for d in self.on]


@dataclass(frozen=True, repr=False)
class Rectangle(Shape):
    """``min <= x < max`` on each dimension, where None leaves a side open.

    With ``axes`` it counts as FlowJo is reported to: events are rounded to float32, ``max`` is inside, and
    those off the scale sit on its edge. So a side that reaches the end of its axis is open, and a rectangle
    wholly beyond it is empty. Only linear axes pile events at the top.
    """

    bounds: tuple[tuple[float | None, float | None], ...]
    axes: tuple[Axis, ...] = ()

    @lazy
    def limits(self) -> list[Point]:
        """The ``min <= x < max`` in force on each dimension, in data units. An open side is infinite."""
        limits = [(-np.inf if lo is None else lo, np.inf if hi is None else hi) for lo, hi in self.bounds]
        for index, axis in enumerate(self.axes):
            limits[index] = _in_flowjo(*limits[index], axis)
        return limits

    @property
    def closed_limits(self) -> list[Point]:
        """`limits` as ``min <= x <= max``, which is how FlowJo states them."""
        return [(low, math.nextafter(high, low) if high < np.inf else high) for low, high in self.limits]

    def contains(self, cells: Cells) -> np.ndarray:
        inside = np.ones(len(cells), dtype=bool)
        for column, (low, high) in zip(self._columns(cells), self.limits, strict=True):
            values = column.astype(np.float32, copy=False) if self.axes else column
            inside &= values >= _round_up(low, values)
            if high < np.inf:
                inside &= values < _round_up(high, values)
        return inside

    def outline(self) -> np.ndarray:
        """A closed (points, 2) path in data units. Open sides, as on a missing dimension, are infinite."""
        if isinstance(self.on[0], Ratio):
            return _wedge(self.on[0], *self.limits[0])
        (left, right), (bottom, top) = [
            *(self.closed_limits if self.axes else self.limits),
            (-np.inf, np.inf),
        ][:2]
        return np.array([(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)])


@dataclass(frozen=True, repr=False)
class Range(Rectangle):
    """An interval of one ratio, which reads as it is typed: ``FSC-A/FSC-H<1.5``."""

    @classmethod
    def of(cls, ratio: Ratio, low: float | None, high: float | None) -> "Range":
        return cls((ratio,), ((low, high),))

    def __and__(self, other: Gate) -> Gate:
        if not isinstance(other, Range) or other.on != self.on:
            return super().__and__(other)
        lows, highs = (
            [end for end in ends if end is not None] for ends in zip(*self.bounds, *other.bounds, strict=True)
        )
        return Range(self.on, ((max(lows, default=None), min(highs, default=None)),))

    def __str__(self) -> str:
        name = Dimension(str(self.on[0]))
        sides = zip(self.bounds[0], (True, False), strict=True)
        cuts = [
            Condition(name, math.nextafter(end, -math.inf), above) for end, above in sides if end is not None
        ]
        return " ".join(map(str, cuts))


@dataclass(frozen=True, repr=False)
class Polygon(Shape):
    """Vertices in data units, joined by lines that are straight on ``axes``. Its edges are inside it.

    With a ``resolution`` it counts as FlowJo does, on a grid of that many bins a side, with events that are
    off the scale piled on the edge. Without one it is exact, as in Gating-ML.
    """

    vertices: tuple[Point, ...]
    axes: tuple[Axis, Axis] = (Linear(), Linear())
    resolution: int | None = None

    def __post_init__(self) -> None:
        if len(self.on) != 2 or not 3 <= len(self.vertices) <= MAX_VERTICES:
            raise GatingError(f"A polygon needs two dimensions and from 3 to {MAX_VERTICES} vertices.")
        columns = np.array(self.vertices, dtype=np.float64).T
        if self.resolution is None:
            columns = np.array(
                [a.scale(column / a.gain) for a, column in zip(self.axes, columns, strict=True)]
            )
        if not (np.abs(columns) < 1e100).all():
            raise GatingError("A polygon's vertices must be finite, and above zero on a log axis.")
        if self.resolution is not None and not 2 <= self.resolution <= MAX_RESOLUTION:
            raise GatingError(f"A polygon's resolution must be from 2 to {MAX_RESOLUTION}.")

    def contains(self, cells: Cells) -> np.ndarray:
        from gtwidgets.gates import lookup  # loads numba

        x, y = self._columns(cells)
        if self.resolution:
            return lookup.flowjo_polygon(self.vertices, self.axes, self.resolution).look_up(x, y).view(bool)
        kinds = lookup.exact_polygon(self.vertices, self.axes).look_up(x, y)
        near = np.flatnonzero(kinds == lookup.BORDER)
        corners = lookup.corners_on(self.vertices, self.axes)
        kinds[near] = lookup.in_polygon(self.axes[0].scale(x[near]), self.axes[1].scale(y[near]), corners)
        return kinds.view(bool)

    def outline(self) -> np.ndarray:
        """A closed (points, 2) path in data units, with enough points to be drawn on any axes."""
        paths = []
        for axis, column in zip(self.axes, np.array([*self.vertices, self.vertices[0]]).T, strict=True):
            places = np.nan_to_num(axis.scale(column / axis.gain), neginf=0)
            steps = np.arange((len(places) - 1) * _OUTLINE_STEPS + 1) / _OUTLINE_STEPS
            paths.append(axis.value(np.interp(steps, np.arange(len(places)), places)))
        return np.column_stack(paths)


@dataclass(frozen=True, repr=False)
class Ellipse(Shape):
    """FlowJo's ellipse, in the bins of its grid. Counts are close to FlowJo's, and not always equal.

    ``edge`` holds the two ends of one diameter and then those of the other.
    ``foci`` and ``distance`` are kept only to be written back.
    """

    edge: tuple[Point, ...]
    axes: tuple[Axis, Axis]
    foci: tuple[Point, ...] = ()
    distance: float = 0.0

    def __post_init__(self) -> None:
        if len(self.on) != 2 or len(self.edge) != 4:
            raise GatingError("An ellipse needs two dimensions and four points on its edge.")

    def contains(self, cells: Cells) -> np.ndarray:
        from gtwidgets.gates import lookup  # loads numba

        bins = lookup.flowjo_ellipse(*self.geometry(), self.axes, ELLIPSE_RESOLUTION)
        return bins.look_up(*self._columns(cells)).view(bool)

    def outline(self) -> np.ndarray:
        """A closed (points, 2) path in data units."""
        (centre, along, across), (cos, sin) = self.geometry(), _circle()
        path = (centre + along * cos + 1j * np.exp(1j * np.angle(along)) * across * sin) / ELLIPSE_RESOLUTION
        return np.column_stack([self.axes[0].value(path.real), self.axes[1].value(path.imag)])

    def geometry(self) -> tuple[complex, complex, float]:
        """The centre, the step from there to one end, and the half-width across."""
        first, second, third, fourth = (complex(*point) for point in self.edge)
        return (first + second) / 2, (second - first) / 2, abs(fourth - third) / 2


@dataclass(frozen=True, repr=False)
class Ellipsoid(Shape):
    """Gating-ML's ellipsoid: places on ``axes`` within a squared Mahalanobis distance of ``mean``."""

    mean: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]
    distance_square: float
    axes: tuple[Axis, ...]

    def __post_init__(self) -> None:
        sizes = {len(self.on), len(self.mean), len(self.covariance), *map(len, self.covariance)}
        if len(sizes) > 1 or len(self.on) < 2 or np.linalg.matrix_rank(self.covariance) < len(self.on):
            raise GatingError("An ellipsoid needs a mean and an invertible covariance for its dimensions.")

    def contains(self, cells: Cells) -> np.ndarray:
        places = zip(self.axes, self._columns(cells), self.mean, strict=True)
        offsets = np.array([axis.scale(column) - mean for axis, column, mean in places])
        with np.errstate(invalid="ignore"):
            return (np.linalg.inv(self.covariance) @ offsets * offsets).sum(axis=0) <= self.distance_square

    def outline(self) -> np.ndarray:
        """A closed (points, 2) path in data units: the shadow on the first two dimensions."""
        variances, directions = np.linalg.eigh(np.array(self.covariance)[:2, :2] * self.distance_square)
        x, y = directions * np.sqrt(np.abs(variances)) @ _circle()
        return np.column_stack([self.axes[0].value(x + self.mean[0]), self.axes[1].value(y + self.mean[1])])


def _in_flowjo(low: float, high: float, axis: Axis) -> Point:
    low, high, (bottom, top) = low / axis.gain, high / axis.gain, axis.ends
    top = top if isinstance(axis, Linear) else max(top, FAR)
    if low >= top or high <= bottom:
        return (low, low) if low >= top else (high, high)
    return -np.inf if low <= bottom else low, np.inf if high >= top else math.nextafter(high, np.inf)


def ratio_values(ratio: Ratio, cells: Cells) -> np.ndarray:
    above = cells[ratio.numerator] - np.float64(ratio.offsets[0])
    with np.errstate(divide="ignore", invalid="ignore"):
        return ratio.factor * above / (cells[ratio.denominator] - np.float64(ratio.offsets[1]))


def _wedge(ratio: Ratio, low: float, high: float) -> np.ndarray:
    """Where a ratio is in an interval, on the plot of its numerator against its positive denominator."""
    below = np.geomspace(1e-3, 1e12, 30 * _OUTLINE_STEPS)
    out, back = (np.column_stack([slope / ratio.factor * below, below]) for slope in (low, high))
    return np.concatenate([out, back[::-1], out[:1]]) + ratio.offsets


def _round_up(bound: float, values: np.ndarray) -> np.floating:
    """The bound in the precision of the values, with every comparison unchanged."""
    if values.dtype != np.float32:
        return np.float64(bound)
    with np.errstate(over="ignore"):
        rounded = np.float32(bound)
    return rounded if float(rounded) >= bound else np.nextafter(rounded, np.float32(np.inf))


def _circle() -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 4 * _OUTLINE_STEPS + 1)
    return np.array([np.cos(angles), np.sin(angles)])
