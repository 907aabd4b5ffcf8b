"""Axes for a new workspace, on which the events show and every bound lies strictly inside."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, replace
from functools import lru_cache

import numpy as np

from gtwidgets.gates import Dimension
from gtwidgets.gates.axes import Arcsinh, Axis, Biex, Linear, Log
from gtwidgets.gates.shapes import Ellipse, Polygon, Rectangle
from gtwidgets.interchange.bounds import Bounds, Extent, cuts_in, unwrap
from gtwidgets.interchange.flowjo.sample import AXES
from gtwidgets.interchange.hierarchy import Hierarchy
from gtwidgets.interchange.markup import tag
from gtwidgets.samples.panel import Marker
from gtwidgets.study.display_axes import LINEAR_KINDS
from gtwidgets.study.study import Study

_SETTINGS = {axis: (kind, names) for kind, (axis, names) in AXES.items()}
_USUAL_TOP = 262144.0


def inside(axis: Axis, values: Iterable[float]) -> bool:
    """FlowJo takes a bound at or past the end of its axis as open."""
    bottom, top = axis.ends
    return all(bottom < value < top for value in values)


def fitted_axes(study: Study, bounds: Bounds) -> dict[str, Axis]:
    """An axis for each channel, the same in every sample."""
    marks: dict[str, set[float]] = defaultdict(set)
    for placed in bounds.placed.values():
        for (dimension, cut), bound in placed.items():
            marks[dimension.channel] |= {cut, bound}
    extents: dict[str, Extent] = defaultdict(Extent)
    for dimension, extent in bounds.extents.items():
        extents[dimension.channel] |= extent
    axes = {}
    for channel, marker in zip(study.panel.channels, study.panel.markers.values(), strict=True):
        linear = study.transformed or marker.kind in LINEAR_KINDS
        top = 0 if study.transformed or marker.kind == "time" else channel.top or 0
        axes[channel.name] = _fit(extents[channel.name], marks[channel.name], top, linear)
    return axes


def axis_for(study: Study, marker: Marker, marks: Iterable[float]) -> Axis:
    """The axis to draw a shape on: the workspace's if it reaches all ``marks``, or else one that does."""
    marks = set(map(float, marks))
    own = study.origin.axis(marker.channel) if study.origin else None
    if own and all(own.ends[0] <= mark <= own.ends[1] for mark in marks):
        return own
    linear = study.transformed or marker.kind in LINEAR_KINDS
    # The shape alone sets the axis, so that it holds the same cells whichever samples are read with it.
    margin = (max(marks) - min(marks)) / 20
    marks |= {min(marks) - margin, max(marks) + margin}
    return _fit(Extent(), marks, 0 if linear else _USUAL_TOP, linear)


def drawn_axes(hierarchy: Hierarchy, sample: str, rectangles: bool) -> dict[Dimension, Axis]:
    """The axes that imported shapes were drawn on. Those of ``rectangles`` do not change their cells."""
    gates = [unwrap(level.gate, sample)[0] for level in hierarchy.levels if not level.members]
    kinds = Rectangle if rectangles else Polygon | Ellipse
    return {
        dimension: axis
        for gate in gates
        if isinstance(gate, kinds)
        for dimension, axis in zip(gate.dimensions(), gate.axes, strict=False)
    }


def new_cuts(hierarchy: Hierarchy, sample: str) -> dict[Dimension, np.ndarray]:
    """The cuts that must fit on an axis. Those of rectangles from FlowJo may reach past it, as drawn."""
    gates = {level: unwrap(level.gate, sample)[0] for level in hierarchy.levels if not level.members}
    levels = (level for level, gate in gates.items() if not (isinstance(gate, Rectangle) and gate.axes))
    return cuts_in(replace(hierarchy, levels=tuple(levels)), sample)


@lru_cache(maxsize=4096)
def axis_tag(name: str, axis: Axis, unit: float) -> str:
    """``unit`` is what the parameter's values are multiplied by on a linear axis."""
    parameter = tag("data-type:parameter", {"data-type:name": name})
    if isinstance(axis, Linear):
        low, high = (end * (unit / axis.gain) for end in (axis.low, axis.high))
        settings = {"transforms:minRange": low, "transforms:maxRange": high, "gain": unit}
        return tag("transforms:linear", settings, parameter)
    kind, names = _SETTINGS[type(axis)]
    settings = {} if isinstance(axis, Log) else {"length": 256}
    settings |= zip(names, astuple(axis), strict=True)  # type: ignore[call-overload]
    if isinstance(axis, Arcsinh):
        settings |= {"maxRange": axis.top, "W": -axis.top}
    return tag(
        f"transforms:{kind}", {f"transforms:{key}": value for key, value in settings.items()}, parameter
    )


def _fit(extent: Extent, marks: set[float], top: float, linear: bool) -> Axis:
    low = min([0.0, extent.low if linear else extent.usual_low, *marks])
    high = max([extent.high, -low, *marks]) or 1.0
    high = top if 1.05 * high < top < 1000 * high else _round_up(1.05 * high)
    if not linear and (axis := Biex.reaching(1.05 * low, high, marks)):
        return axis
    return Linear(-_round_up(max(-low, high / 100) * 1.02) if low < 0 or 0 in marks else 0.0, high)


def _round_up(value: float) -> float:
    """To three figures."""
    step = 10.0 ** (math.floor(math.log10(value)) - 2)
    return float(f"{math.ceil(value / step) * step:.3g}")
