"""Moving a threshold for all samples or for some, without flattening differences between them."""

import math
import re
from dataclasses import replace

from gtwidgets.errors import GatingError
from gtwidgets.gates import BySample, Threshold, value_for
from gtwidgets.gates.axes import Axis
from gtwidgets.samples.gate_text import NUMBER, number_in
from gtwidgets.samples.panel import HIGH
from gtwidgets.study.study import Study
from gtwidgets.widgets.encoding import value_at
from gtwidgets.widgets.state.selection import Pick, Step, condition_of


def middle(cut: Threshold, samples: list[str]) -> float:
    """The value that stands for some samples' thresholds: the lower median, which is one of them."""
    values = sorted(value_for(cut, name) for name in samples) if isinstance(cut, BySample) else [cut]
    return values[(len(values) - 1) // 2]


def moved(
    cut: Threshold, axis: Axis, target: float, samples: list[str], moving: list[str], original: Study
) -> Threshold:
    """The `middle` of ``samples`` taken to ``target``. All of ``moving`` go as far along the axis."""
    start = middle(cut, samples)
    shift = float(axis.scale(target) - axis.scale(start))

    def shifted(value: float) -> float:
        if value == start:
            return target
        return value_at(axis, float(axis.scale(value)) + shift) if shift else value

    values = {name: value_for(cut, name) for name in original.names}
    values |= {name: shifted(values[name]) for name in moving}
    distinct = set(values.values())
    return distinct.pop() if len(distinct) == 1 else BySample.of(values)


def adopted(pick: Pick, study: Study) -> tuple[dict[str, Threshold], Pick]:
    """The thresholds that make a gate's own cuts into marker states, and the gate in those states.

    Where the gate cuts a marker twice, the higher cut becomes its second threshold.
    """
    thresholds: dict[str, Threshold] = {}
    states: dict[Step, str] = {}
    for channel in {cut.marker for cut in pick.own_cuts}:
        cuts = {step: condition_of(step, study) for step in pick.steps}
        on_channel = [step for step, cut in cuts.items() if str(cut.dimension) == channel]
        on_channel.sort(key=lambda step: middle(cuts[step].threshold, study.names))
        if len(on_channel) > 2:
            raise GatingError(
                f"The gate cuts {channel} more than twice, and a marker has two thresholds at most."
            )
        for step, marker in zip(on_channel, (channel, channel + HIGH), strict=False):
            thresholds[marker] = cuts[step].threshold
            states[step] = marker + ("+" if cuts[step].positive else "-")
    return thresholds, replace(pick, steps=tuple(states.get(step, step) for step in pick.steps))


def typed_number(text: str, what: str) -> float:
    """A number as people type it or as the explorer shows it: 1500, 1,500, 1.5e3 or 1.5K."""
    plain = str(text).lower().replace("\N{MINUS SIGN}", "-").replace(" ", "").removesuffix("%")
    value = number_in(plain) if re.fullmatch(NUMBER, plain) else math.nan
    if not math.isfinite(value):
        raise GatingError(
            f"{what} must be a number such as 1500 or 0.25, with a point for decimals, not {text!r}."
        )
    return value
