"""One gate for all samples wherever it suits them, from the gates that each sample suggests."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gtwidgets.cleaning.probe import Probe
from gtwidgets.gates import And, Box, BySample, Gate, PerSample

FEWEST_EVENTS = 300  # a smaller sample suggests nothing, and follows the others
_TRIED = (0.5, 0.25, 0.75, 0.0, 1.0)  # quantiles of the suggestions
_LEEWAY = 0.015  # of a sample's events, besides a part of what its own gate would take
_MAY_TAKE_LESS = 0.06  # at most
_MAY_TAKE_UNASKED = 0.10  # from a sample that suggests nothing, beyond the most that any sample asks for


class Suggestion(NamedTuple):
    """A gate, and the numbers by which it is ordered among those of other samples."""

    place: float | tuple[float, float]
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
        least = wanted - min(_MAY_TAKE_LESS, _LEEWAY + wanted / 3)
        return least <= taken <= wanted + _LEEWAY + wanted / 6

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
    """One gate from each sample's form of it, with the same levels in all, as a hierarchy needs."""
    first = next(iter(gates.values()))
    if all(gate == first for gate in gates.values()):
        return first
    parts = {sample: gate.gates if isinstance(gate, And) else (gate,) for sample, gate in gates.items()}
    if (depth := max(map(len, parts.values()))) == 1:
        return PerSample(BySample.of(gates))
    levels = ({s: own[n] if n < len(own) else Box() for s, own in parts.items()} for n in range(depth))
    return And(tuple(map(per_sample, levels)))
