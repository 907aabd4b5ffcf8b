"""A study's clean-up: its steps in order, and what takes the place of one."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from gtwidgets.cleaning.agreement import per_sample
from gtwidgets.cleaning.doublets import redrawn_wedge
from gtwidgets.gates import And, Box, Dimension, Gate, Named, Not, Or, PerSample
from gtwidgets.gates.axes import Axis
from gtwidgets.gates.shapes import Ellipse, Polygon

JUNK = {
    "time": "events in unsteady flow",
    "margins": "events off the scatter scales",
    "beads": "beads",
    "debris": "debris",
    "doublets": "doublets",
    "dead": "dead cells",
}


@dataclass(frozen=True)
class Step:
    """One clean-up gate. It ``removes`` one of the kinds of `JUNK`.

    A user's gate takes its place if it reads one of ``channels`` and none of ``unless``.
    ``taken`` is about the share of each sample's events that it removes, after the steps before it.
    """

    removes: str
    gate: Named
    channels: frozenset[str]
    unless: frozenset[str] = frozenset()
    taken: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)

    def gives_way_to(self, gate: Gate) -> bool:
        parts = (channel_set(part.dimensions()) for part in gate_parts(gate))
        return any(part & self.channels and not part & self.unless for part in parts)

    def on_axes(self, axes: Mapping[str, Mapping[str, Axis]]) -> "Step":
        """The step with its polygon, if it has one, drawn on other axes, given by sample and then channel.

        FlowJo counts a polygon on the grid of its axes, and a sample has only one axis for each channel.
        """
        if not any(axes.values()) or not any(isinstance(part, Polygon) for part in gate_parts(self.gate)):
            return self
        forms = {sample: self.gate.gate.for_sample(sample) for sample in self.taken}
        for sample, form in forms.items():
            if isinstance(form, Polygon):
                forms[sample] = redrawn_wedge(form, axes.get(sample, {}))
        return replace(self, gate=Named(self.gate.name, per_sample(forms)))


def grid_axes(gate: Gate) -> dict[str, Axis]:
    """The axes on whose grids a gate's shapes are counted, by channel."""
    return {
        dimension.channel: axis
        for part in gate_parts(gate)
        if isinstance(part, Ellipse) or (isinstance(part, Polygon) and part.resolution)
        for dimension, axis in zip(part.dimensions(), part.axes, strict=False)
    }


def channel_set(dimensions: Iterable[Dimension | None]) -> frozenset[str]:
    return frozenset(dimension.channel for dimension in dimensions if dimension)


def gate_parts(gate: Gate) -> Iterator[Gate]:
    """Each cut and each shape in a gate."""
    if isinstance(gate, Named | Not):
        yield from gate_parts(gate.gate)
    elif isinstance(gate, And | Or):
        for part in gate.gates:
            yield from gate_parts(part)
    elif isinstance(gate, PerSample):
        for _, form in gate.gates.items:
            yield from gate_parts(form)
    elif isinstance(gate, Box):
        yield from (Box((condition,)) for condition in gate.conditions)
    else:
        yield gate
