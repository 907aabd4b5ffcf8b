"""Events that lie on the ends of the scatter axes, where their size is unknown."""

from collections.abc import Sequence

import numpy as np

from gtwidgets.cleaning.agreement import per_sample
from gtwidgets.cleaning.channels import Channels
from gtwidgets.cleaning.probe import Probe
from gtwidgets.gates import Box, Condition, Dimension, Gate

_FEWEST_PILED = 3
_NEAR_TOP = 0.8  # of the axis
# A pile is a population, or the rest of one, if it holds more than the first share of the events, or if more
# than the second lie near it. Clumps run off forward scatter, but granulocytes off side scatter.
_POPULATION = {"forward": (0.2, 0.15), "side": (0.1, 0.04)}
_FEWEST_AT_ZERO, _MOST_AT_ZERO = 0.002, 0.1


def margin_gate(probes: Sequence[Probe], channels: Channels) -> tuple[Gate | None, dict[Dimension, float]]:
    """The gate, and the share of events in each pile that is kept because it belongs to a population."""
    cuts: dict[str, list[Condition]] = {probe.sample: [] for probe in probes}
    spared, probes = {}, [probe for probe in probes if len(probe)]
    for kind, (largest_pile, crowded) in _POPULATION.items():
        if not (dimension := getattr(channels, kind)):
            continue
        tops = _tops(probes, dimension)
        piled = np.mean([np.mean(p[dimension] >= tops.get(p.sample, np.inf)) for p in probes])
        near = np.mean([np.mean(p[dimension] >= _NEAR_TOP * tops.get(p.sample, np.inf)) for p in probes])
        if piled > largest_pile or near - piled > crowded:
            spared[dimension], tops = float(piled), {}
        bottom = _bottom(probes, dimension)
        for probe in probes:
            if bottom:
                cuts[probe.sample].append(Condition(dimension, bottom, True))
            if probe.sample in tops:
                cuts[probe.sample].append(Condition(dimension, _just_under(tops[probe.sample]), False))
    gate = per_sample({sample: Box(tuple(own)) for sample, own in cuts.items()})
    return (gate if any(cuts.values()) else None), spared


def _bottom(probes: Sequence[Probe], dimension: Dimension) -> float | None:
    """A cut just above zero, and so inside a plot, if a few events have no scatter or less than none."""
    at_zero = max(np.mean(probe[dimension] <= 0) for probe in probes)
    if not _FEWEST_AT_ZERO <= at_zero <= _MOST_AT_ZERO:
        return None
    usual = min(np.median(values[values > 0]) for probe in probes if ((values := probe[dimension]) > 0).any())
    return float(10 ** np.floor(np.log10(float(usual) / 200)))


def _tops(probes: Sequence[Probe], dimension: Dimension) -> dict[str, float]:
    """Where each sample's axis ends. One with no pile takes the others' end, unless it has events beyond."""
    piles = {probe.sample: top for probe in probes if (top := _pile(probe[dimension]))}
    if not piles:
        return {}
    lowest, highest = min(piles.values()), max(piles.values())
    if lowest < 0.99 * highest:
        return piles
    return {p.sample: lowest for p in probes if not (p[dimension] > 1.001 * highest).any()}


def _pile(values: np.ndarray) -> float | None:
    """The highest value, if far more events have it than have the few values under it."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) < 50 or distinct[-1] <= 0:
        return None
    return float(distinct[-1]) if counts[-1] >= max(_FEWEST_PILED, 3 * counts[-11:-1].mean()) else None


def _just_under(top: float) -> float:
    return float(f"{top * 0.9997:.5g}")
