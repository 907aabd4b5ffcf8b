"""Gates on a ratio, for FlowJo: FCS copies get the ratio as a channel, so that a rectangle is exact."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gtwidgets.gates import And, BySample, Dimension, Gate, Named, Not, Or, PerSample
from gtwidgets.gates.dimension import Ratio
from gtwidgets.gates.shapes import Rectangle, ratio_values
from gtwidgets.interchange.hierarchy import numbered
from gtwidgets.samples.sample import Events, Sample
from gtwidgets.samples.source import Annotation, Channel
from gtwidgets.study.study import Study

_HEADROOM = (
    4  # times the furthest bound: ratios beyond it, infinite ones too, pile there to keep the axis short
)


def ratios_as_channels(gates: Sequence[Gate], study: Study) -> tuple[Sequence[Gate], Study]:
    """The same gates on a study that has a channel for each ratio. With no ratio, the very same study."""
    names: dict[Ratio, str] = {}
    reach: dict[Ratio, float] = defaultdict(float)

    def is_free(name: str) -> bool:
        return name not in [*names.values(), *study.tubes[0].channels]

    def on_channels(rectangle: Rectangle) -> Rectangle:
        sides = []
        for on, limits in zip(rectangle.on, rectangle.limits, strict=True):
            if isinstance(on, Ratio):
                if on not in names:
                    names[on] = numbered(f"{on.numerator} over {on.denominator}", is_free)
                reach[on] = max(reach[on], 1.0, *(abs(limit) for limit in limits if np.isfinite(limit)))
                on = Dimension(names[on], label=str(on))
            sides.append(on)
        return replace(rectangle, on=tuple(sides))

    pre_gates = [_with_rectangles(gate, on_channels) for gate in study.pre_gates]
    changed = [_with_rectangles(gate, on_channels) for gate in gates]
    if not names:
        return gates, study
    derived = {name: (ratio, _HEADROOM * reach[ratio]) for ratio, name in names.items()}
    tubes = [
        replace(tube.root, source=_WithRatios(tube.root, derived), resident=False) for tube in study.tubes
    ]
    labels = {channel.name: channel.label for channel in study.panel.channels}
    wider = Study(tubes, study.sheet, labels=labels, transformed=study.transformed)
    for gate in pre_gates:
        wider = wider.within(gate)
    return changed, wider


def _with_rectangles(gate: Gate, change: Callable[[Rectangle], Gate]) -> Gate:
    if isinstance(gate, Rectangle) and gate.on != gate.dimensions():
        return change(gate)
    if isinstance(gate, Named | Not):
        return replace(gate, gate=_with_rectangles(gate.gate, change))
    if isinstance(gate, And | Or):
        return type(gate)(tuple(_with_rectangles(part, change) for part in gate.gates))
    if isinstance(gate, PerSample):
        return PerSample(BySample.of({name: _with_rectangles(own, change) for name, own in gate.gates.items}))
    return gate


@dataclass(frozen=True, eq=False)
class _WithRatios:
    """A sample's source with more channels. ``derived`` has each one's ratio and largest size."""

    sample: Sample
    derived: Mapping[str, tuple[Ratio, float]]

    @property
    def path(self) -> Path | None:
        return self.sample.source.path

    @property
    def channels(self) -> tuple[Channel, ...]:
        return (*self.sample.source.channels, *map(Channel, self.derived))

    @property
    def n_events(self) -> int:
        return self.sample.source.n_events

    @property
    def keywords(self) -> Mapping[str, str]:
        return self.sample.source.keywords

    @property
    def annotations(self) -> tuple[str, ...]:
        return ()

    def annotation(self, name: str, start: int = 0, stop: int | None = None) -> Annotation:
        raise KeyError(name)

    def read(self, channels: Sequence[str], start: int = 0, stop: int | None = None) -> np.ndarray:
        stop = self.n_events if stop is None else stop
        stored = [name for name in channels if name not in self.derived]
        rows = dict(zip(stored, self.sample.source.read(stored, start, stop), strict=True)) if stored else {}
        for name in self.derived.keys() & channels:
            ratio, largest = self.derived[name]
            events = Events(self.sample, [ratio.numerator.channel, ratio.denominator.channel], start, stop)
            rows[name] = ratio_values(ratio, events).clip(-largest, largest)
        return np.array([rows[name] for name in channels]).reshape(len(channels), stop - start)
