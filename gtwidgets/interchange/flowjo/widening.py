"""Give a sample of the user's workspace a longer axis, where a new gate would lie off its own."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gtwidgets.gates import Dimension
from gtwidgets.gates.axes import Axis
from gtwidgets.gates.shapes import Rectangle, Shape
from gtwidgets.interchange.bounds import Bounds, Extent, unwrap
from gtwidgets.interchange.flowjo.axes import axis_tag, drawn_axes, new_cuts
from gtwidgets.interchange.flowjo.sample import WorkspaceSample
from gtwidgets.interchange.markup import parse_fragment


def off_axis(bounds: Bounds, sample: str, axes: Mapping[Dimension, Axis]) -> list[Dimension]:
    """The dimensions that are cut past an end of their axis, with cells out there."""
    every = new_cuts(bounds.hierarchy, sample)
    cuts = ((d, value) for d, values in every.items() if d in axes for value in values)
    return list(dict.fromkeys(d for d, value in cuts if _is_past(value, axes[d], bounds.extents[d])))


def widen(entry: WorkspaceSample, parameter: str, wider: Axis, bounds: Bounds, sample: str) -> bool:
    """Replace a parameter's axis, unless that would change the cells of a gate that is drawn on it."""
    dimension = entry.dimension(parameter)
    theirs = (unwrap(p.shape, "")[0] for p in entry.populations.values() if p.shape is not None)
    ours = drawn_axes(bounds.hierarchy, sample, rectangles=False)
    if any(d.channel == dimension.channel for d in ours) or not _are_unchanged(theirs, dimension, wider):
        return False
    old = entry.axis_element(parameter)
    new = parse_fragment(axis_tag(parameter, wider, entry.axis(parameter).gain))
    new.tail = old.tail
    old.getparent().replace(old, new)  # type: ignore[union-attr]
    return True


def _is_past(value: float, axis: Axis, extent: Extent) -> bool:
    bottom, top = axis.ends
    return top <= min(value, extent.high) or max(value, extent.low) <= bottom


def _are_unchanged(shapes: Iterable[object], dimension: Dimension, wider: Axis) -> bool:
    for shape in shapes:
        if not isinstance(shape, Shape) or dimension not in shape.on:
            continue
        if not isinstance(shape, Rectangle):
            return False
        pairs = zip(shape.on, shape.axes, strict=False)
        axes = tuple(wider if on == dimension else axis for on, axis in pairs)
        if replace(shape, axes=axes).limits != shape.limits:
            return False
    return True
