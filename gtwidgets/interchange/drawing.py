"""A polygon drawn on a study's plot, as a gate that FlowJo can count cell for cell."""

from collections.abc import Sequence

import numpy as np

from gtwidgets.gates import Named
from gtwidgets.gates.axes import Axis
from gtwidgets.gates.shapes import Point, Polygon
from gtwidgets.interchange.populations import by_sample
from gtwidgets.study.study import Study

RESOLUTION = 256  # FlowJo's grid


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
