"""Dead cells: far brighter in a viability dye than the live ones, and no larger."""

import math
from dataclasses import dataclass

import numpy as np

from gtwidgets.cleaning.agreement import Suggestion
from gtwidgets.cleaning.channels import Channels
from gtwidgets.cleaning.hills import Hill, below, find_hills, rounded, spread_below
from gtwidgets.cleaning.probe import Probe
from gtwidgets.cleaning.scales import Scale, scale_of
from gtwidgets.gates import Dimension, Gate, Not
from gtwidgets.gates.shapes import Rectangle

_SHALLOWEST = 0.6
_FEWEST_LIVE = 0.1
_LEAST_STEP = math.log(5)  # from the live peak to the dead one
_FAR = math.log(20)  # from the live peak to where events are dead, even with no valley before them
_SPREADS = 3.5
# Monocytes, granulocytes and blasts glow in the dye's channel, or take more of it up. Beside the live
# cells, events with so many times the forward or the side scatter may be those.
_LARGER = (1.15, 2.5)
_FEWEST_LARGE = 0.02


@dataclass(frozen=True)
class _Cut:
    dye: Dimension
    value: float
    dip: float


def suggest_live(probe: Probe, channels: Channels, transformed: bool) -> Suggestion | None:
    """Of several dyes, or several detectors of one, the clearest is taken."""
    scatter = {d: times for d, times in zip((channels.forward, channels.side), _LARGER, strict=True) if d}
    cuts = [
        _cut(probe, dye, scatter, scale_of(probe[dye], channels.mass, transformed)) for dye in channels.dyes
    ]
    if not (best := min(filter(None, cuts), key=lambda cut: cut.dip, default=None)):
        return None
    return Suggestion(best.value, _sparing_large_cells(probe, best, scatter))


def _cut(probe: Probe, dye: Dimension, scatter: dict[Dimension, float], scale: Scale | None) -> _Cut | None:
    if scale is None:
        return None
    places = scale.forward(probe[dye])
    measured = places[scale.measured(probe[dye])]
    hills = find_hills(measured, scale.smoothing, _SHALLOWEST)
    # Without scatter to tell a dead cell from a nucleus, most events must be the live ones.
    fewest = _FEWEST_LIVE if scatter else 0.5
    shares = np.cumsum([hill.share for hill in hills])
    live = hills[int(np.searchsorted(shares, fewest))]
    spread = spread_below(measured[measured > live.low], live.peak)
    alive = (places > live.low) & (places <= min(live.high, live.peak + 2 * spread + scale.smoothing))

    def could_be_dead(hill: Hill) -> bool:
        inside = (places > hill.low) & (places <= hill.high)
        sizes = ((probe[d][inside], probe[d][alive], times) for d, times in scatter.items())
        small = inside.any() and all(
            np.median(own) <= times * np.median(other) for own, other, times in sizes
        )
        return bool(small and hill.peak - live.peak >= max(_LEAST_STEP * scale.unit, _SPREADS * spread))

    far = live.peak + max(_FAR * scale.unit, 1.5 * _SPREADS * spread)
    brighter = [hill for hill in hills if hill.peak > live.peak] or [Hill(far, far, math.inf, 0, 1)]
    dead = None
    for hill in reversed(brighter):
        if not could_be_dead(hill):
            break
        dead = hill
    if dead is None:
        return None
    return _Cut(dye, rounded(max(scale.back(dead.low), scale.floor)), dead.dip)


def _sparing_large_cells(probe: Probe, cut: _Cut, scatter: dict[Dimension, float]) -> Gate:
    """A plain cut, unless it would take most of the large cells. Then only small events count as dead."""
    bright = probe[cut.dye] > cut.value
    most_spared, gate = _FEWEST_LARGE / 2, below(cut.dye, cut.value)
    for dimension, times in scatter.items():
        limit = rounded(1.1 * times * np.median(probe[dimension][~bright]))
        large = probe[dimension] > limit
        spared = float(np.mean(large & bright))
        if spared > most_spared and bright[large].mean() > 0.15 + 1.5 * bright[~large].mean():
            most_spared = spared
            gate = Not(Rectangle((cut.dye, dimension), ((cut.value, None), (None, limit))))  # type: ignore[assignment]
    return gate
