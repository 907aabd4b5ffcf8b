"""Rectangles, ratios and polygons on a study's markers, as gates that FlowJo can count cell for cell."""

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from gtwidgets.errors import GatingError
from gtwidgets.gates import Gate, Named
from gtwidgets.gates.axes import Axis
from gtwidgets.gates.dimension import Ratio
from gtwidgets.gates.shapes import Point, Polygon, Range, Rectangle
from gtwidgets.interchange.flowjo.axes import axis_for
from gtwidgets.interchange.populations import by_sample
from gtwidgets.study.study import Study, check_study

RESOLUTION = 256  # FlowJo's grid
Interval = tuple[float | None, float | None]


def rectangle(study: Study, bounds: Mapping[str, Interval], name: str | None = None) -> Gate:
    """The cells with ``low <= value < high`` on each marker, in compensated units. None leaves a side open.

    As in ``gt.rectangle(study, {"FSC-A": (30_000, 120_000), "SSC-A": (None, 60_000)}, "Lymphocytes")``.
    """
    check_study(study)
    if not isinstance(bounds, Mapping) or not bounds:
        raise GatingError(
            "Give a rectangle each marker's two bounds, as in {'CD4': (1000, None), 'CD8': (None, 500)}."
        )
    on = tuple(study.panel.find(marker).dimension for marker in bounds)
    shape = Rectangle(on, tuple(_interval(marker, ends) for marker, ends in bounds.items()))
    return shape if name is None else Named(str(name), shape)


def ratio(
    study: Study,
    numerator: str,
    denominator: str,
    low: float | None = None,
    high: float | None = None,
    name: str | None = None,
) -> Gate:
    """The cells with ``low <= numerator / denominator < high``. The text "FSC-A/FSC-H<1.5" gives the same."""
    check_study(study)
    on = Ratio(study.panel.find(numerator).dimension, study.panel.find(denominator).dimension)
    if (ends := _interval(str(on), (low, high))) == (None, None):
        raise GatingError(f"Give {on} a low bound, a high one or both.")
    return Range.of(on, *ends) if name is None else Named(str(name), Range.of(on, *ends))


def polygon(
    study: Study,
    x: str,
    y: str,
    vertices: ArrayLike,
    name: str | None = None,
    axes: Sequence[Axis] | None = None,
) -> Gate:
    """The cells inside some (x, y) vertices in compensated units, counted on FlowJo's grid of 256 × 256 bins.

    Its sides are straight on ``axes``, such as ``(gt.Linear(0, 262144), gt.Biex())``. By default they are
    the workspace's, or else linear for scatter and for values below 50, and biexponential for the rest.
    """
    check_study(study)
    on = [study.panel.find(marker) for marker in (x, y)]
    if on[0].channel == on[1].channel:
        raise GatingError(f"A polygon needs two different markers, not {on[0].name} twice.")
    points = _points(vertices)
    if axes is None:
        axes = [axis_for(study, marker, column) for marker, column in zip(on, points.T, strict=True)]
    if not isinstance(axes, Sequence) or len(axes) != 2 or not all(isinstance(axis, Axis) for axis in axes):
        raise GatingError(
            f"Give a polygon two axes, such as (gt.Linear(0, 262144), gt.Biex()), not {axes!r}."
        )
    title = f"{on[0].name} × {on[1].name} polygon" if name is None else str(name)
    return drawn_polygon(study, title, (x, y), points.tolist(), axes)


def _interval(name: str, ends: Interval) -> Interval:
    pair = tuple(ends) if isinstance(ends, tuple | list | np.ndarray) else ()
    if len(pair) != 2 or not all(end is None or (isinstance(end, Real) and end == end) for end in pair):
        raise GatingError(f"Give {name} a low and a high bound, with None for an open side, not {ends!r}.")
    low, high = (
        -np.inf if pair[0] is None else float(pair[0]),
        np.inf if pair[1] is None else float(pair[1]),
    )
    if low >= high:
        raise GatingError(f"No cell can have {name} from {low:g} up to {high:g}. Give the low bound first.")
    return None if low == -np.inf else low, None if high == np.inf else high


def _points(vertices: ArrayLike) -> np.ndarray:
    advice = "A polygon needs three or more vertices of two numbers each, as in [(0, 0), (100, 0), (0, 100)]."
    try:
        points = np.array(vertices, dtype=np.float64)
    except (TypeError, ValueError):
        raise GatingError(advice) from None
    if points.shape[1:] != (2,) or len(points) < 3 or not np.isfinite(points).all():
        raise GatingError(advice)
    return points


def drawn_polygon(
    study: Study, name: str, on: Sequence[str], vertices: Sequence[Point], axes: Sequence[Axis]
) -> Named:
    """``vertices`` are in data units of the two markers ``on``, and were drawn on ``axes``.

    Where those are a workspace's, each sample is counted on its own version of them, as in FlowJo.
    """
    x, y = (study.panel.find(marker).dimension for marker in on)
    sides = zip((x.channel, y.channel), axes, np.transpose(vertices), strict=True)
    across, up = (_own_axes(study, *side) for side in sides)
    gates = {}
    for sample in across:
        own = (across[sample], up[sample])
        points = np.multiply(_stretched(vertices, axes, own), [axis.gain for axis in own]).tolist()
        gates[sample] = Named(name, Polygon((x, y), tuple(map(tuple, points)), own, RESOLUTION))
    return by_sample(gates)


def _own_axes(study: Study, channel: str, drawn: Axis, values: np.ndarray) -> dict[str, Axis]:
    """An axis of another kind, or one that the polygon lies beyond, would change it, and is not taken."""
    if not study.origin:
        return {"": drawn}
    shown = drawn == study.origin.axis(channel)

    def fitting(own: Axis) -> Axis:
        reaches = own.ends[0] < values.max() and values.min() < own.ends[1]
        return own if shown and reaches and type(own) is type(drawn) else drawn

    return {sample: fitting(axes.get(channel, drawn)) for sample, axes in study.origin.axes.items()}


def _stretched(vertices: Sequence[Point], drawn: Sequence[Axis], own: Sequence[Axis]) -> list[Point]:
    """A side along the plot's edge took in the cells piled there, so it moves out to a longer axis's end."""
    points = np.array(vertices, dtype=np.float64)
    places = np.column_stack([axis.scale(column) for axis, column in zip(drawn, points.T, strict=True)])
    edge = (places > 1 - 1 / RESOLUTION).astype(int) - (places < 1 / RESOLUTION)
    (low, high), (bottom, top) = (np.transpose([axis.ends for axis in axes]) for axes in (drawn, own))
    edge *= np.where(edge > 0, top > high, bottom < low)
    path: list[Point] = []
    for n, point in enumerate(points):
        before, after = ((edge[n] != 0) & (edge[n] == edge[m % len(edge)]) for m in (n - 1, n + 1))
        moved = np.where(before | after, np.where(edge[n] > 0, top, bottom), point)
        turns = [moved if before.any() else point, moved if after.any() else point]
        path += dict.fromkeys((float(x), float(y)) for x, y in turns)
    return path
