"""Doublets in flow: two cells give a pulse that is too wide for its height."""

import math
from collections.abc import Mapping

import numpy as np

from gtwidgets.cleaning.agreement import Suggestion
from gtwidgets.cleaning.channels import Channels
from gtwidgets.cleaning.hills import below, rounded
from gtwidgets.cleaning.probe import Probe
from gtwidgets.gates import Dimension
from gtwidgets.gates.axes import Axis, Linear
from gtwidgets.gates.shapes import Polygon

RESOLUTION = 256  # FlowJo's grid
_SIZES = (0, 0.2, 0.4, 0.6, 0.8, 0.92, 0.98, 1)  # quantiles of height. Large cells have wider pulses too
_FEWEST_OF_A_SIZE = 40
_SPREADS = 3.5
_LEAST_STRETCH = math.log(1.25)
_MOST_DOUBLETS = 0.3
_CURVE_POINTS = 16


def suggest_singlets(probe: Probe, channels: Channels, axes: Mapping[Dimension, Axis]) -> Suggestion | None:
    """A cut on the width where the cytometer records one, since any program counts that exactly."""
    assert channels.forward
    area = probe[channels.forward].astype(np.float64)
    with np.errstate(all="ignore"):
        height = probe[channels.height] if channels.height else area / probe[channels.width]  # type: ignore[index]
        stretch = np.log(area / height)
        usable = np.isfinite(stretch) & (area > 0)
        if usable.mean() < 0.8:
            return None
        width = np.log(probe[channels.width]) if channels.width else None
    if width is not None and not np.std((width - stretch)[usable & np.isfinite(width)]) < 0.05:
        width = None  # it is no area over height, but grows with a cell's size
    limit = _widest_single((stretch if width is None else width)[usable], height[usable])
    cut = rounded(math.exp(limit))
    if channels.width and width is not None:
        found = Suggestion(cut, below(channels.width, cut))
    else:
        assert channels.height
        on = channels.forward, channels.height
        found = Suggestion(cut, wedge(on, cut, (axes[on[0]], axes[on[1]])))
    return found if probe.outside(found.gate) <= _MOST_DOUBLETS else None


def wedge(on: tuple[Dimension, ...], slope: float, axes: tuple[Axis, Axis]) -> Polygon:
    """The part of a plot of area and height in which area is at most ``slope`` times height."""
    straight = all(isinstance(axis, Linear) for axis in axes)
    (left, right), (bottom, top) = (axis.ends for axis in axes)
    start, stop = max(left, slope * bottom), min(right, slope * top)
    first, last = axes[0].scale([start, stop])
    places = np.linspace(first, last, 2 if straight else _CURVE_POINTS)
    edge = [(area, area / slope) for area in axes[0].value(places).tolist()]
    corners = [*edge, (right, top), (left, top), *([(left, bottom)] if left < start else [])]
    return Polygon(on, tuple(dict.fromkeys(corners)), axes, RESOLUTION)


def redrawn_wedge(polygon: Polygon, axes: Mapping[str, Axis]) -> Polygon:
    """A `wedge` on other axes, which are given by channel."""
    on = polygon.dimensions()
    across, up = (axes.get(d.channel, own) for d, own in zip(on, polygon.axes, strict=True))
    if (across, up) == polygon.axes:
        return polygon
    area, height = polygon.vertices[1]
    return wedge(on, rounded(area / height), (across, up))


def _widest_single(stretch: np.ndarray, height: np.ndarray) -> float:
    """The upper edge of the single cells' band, at the size at which it is highest."""
    by_height = stretch[np.argsort(height, kind="stable")]
    parts = np.split(by_height, (np.array(_SIZES[1:-1]) * len(stretch)).astype(int))
    edges = [_band(part) for part in parts if len(part) >= _FEWEST_OF_A_SIZE]
    return max(_band(stretch)[0] + _LEAST_STRETCH, *(middle + _SPREADS * spread for middle, spread in edges))


def _band(stretch: np.ndarray) -> tuple[float, float]:
    """The middle and the standard deviation of the narrower events, among which there is no doublet."""
    low, high = np.quantile(stretch, [0.16, 0.5])
    return float(high), float(high - low)
