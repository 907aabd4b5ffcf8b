"""One gate for all samples wherever it suits them, from the gates that each sample suggests."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gtwidgets.cleaning.probe import Probe
from gtwidgets.gates import Box, BySample, Gate, PerSample

FEWEST_EVENTS = 300  # a smaller sample suggests nothing, and follows the others
_TRIED = (0.5, 0.25, 0.75, 0.0, 1.0)  # quantiles of the suggestions
_MAY_TAKE_MORE = 0.02  # of a sample's events, than its own gate would; and a sixth of what that takes
_MAY_TAKE_LESS = 0.06
_MAY_TAKE_UNASKED = 0.10  # from a sample that suggests nothing, beyond the most that any sample asks for


class Suggestion(NamedTuple):
    """A gate, and a number by which it is ordered among those of other samples."""

    place: float
    gate: Gate


def agreed_gate(probes: Sequence[Probe], suggest: Callable[[Probe], Suggestion | None]) -> Gate | None:
    """The suggestion that suits most samples. One that it does not suit keeps its own, or all its events.

    So a batch that was run at other voltages gets other gates, and otherwise there is only one.
    """
    own = {probe.sample: suggest(probe) if len(probe) >= FEWEST_EVENTS else None for probe in probes}
    made = sorted(filter(None, own.values()), key=lambda suggestion: suggestion.place)
    if not made:
        return None
    asked = {p.sample: p.outside(wish.gate) for p in probes if (wish := own[p.sample])}
    unasked = max(asked.values()) + _MAY_TAKE_UNASKED

    def suits(gate: Gate, probe: Probe) -> bool:
        taken = probe.outside(gate)
        if probe.sample not in asked:
            return taken <= unasked
        wanted = asked[probe.sample]
        return wanted - _MAY_TAKE_LESS <= taken <= wanted + _MAY_TAKE_MORE + wanted / 6

    best, suited = made[0].gate, list[bool]()
    for gate in dict.fromkeys(made[int(q * (len(made) - 1))].gate for q in _TRIED):
        verdicts = [suits(gate, probe) for probe in probes]
        if not suited or np.sum(verdicts) > np.sum(suited):
            best, suited = gate, verdicts
        if all(suited):
            return best
    fallback = {name: wish.gate if wish else Box() for name, wish in own.items()}
    return per_sample(
        {p.sample: best if ok else fallback[p.sample] for p, ok in zip(probes, suited, strict=True)}
    )


def per_sample(gates: dict[str, Gate]) -> Gate:
    first = next(iter(gates.values()))
    return first if all(gate == first for gate in gates.values()) else PerSample(BySample.of(gates))
