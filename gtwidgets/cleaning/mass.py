"""Mass cytometry's junk: calibration beads, events with no nucleus, and two cells in one ion cloud."""

import math

import numpy as np

from gtwidgets.cleaning.agreement import Suggestion
from gtwidgets.cleaning.channels import Channels
from gtwidgets.cleaning.hills import above, below, find_hills, rounded, spread_below
from gtwidgets.cleaning.probe import Probe
from gtwidgets.cleaning.scales import Scale, scale_of
from gtwidgets.gates import Not
from gtwidgets.gates.axes import ION_COFACTOR
from gtwidgets.gates.shapes import Rectangle

_BEAD_BRIGHT = math.asinh(150 / ION_COFACTOR)  # beads give a thousand counts or so in each of their metals
_FEWEST_BEADS = 3
_FEWEST_CELLS = 0.2
_DIMMEST_CELLS = math.asinh(20 / ION_COFACTOR)
_TOO_LITTLE_DNA = math.log(5)  # under the cells' peak. Kinds of cell differ by about a factor of two
_DOUBLE_DNA = math.log(1.5)
_LONG = math.log(1.3)


def suggest_no_beads(probe: Probe, channels: Channels, transformed: bool) -> Suggestion | None:
    """Cells that an antibody makes bright in cerium are not also bright in the beads' other metals."""
    assert channels.cerium
    scale = scale_of(probe[channels.cerium], True, transformed)
    if scale is None:
        return None
    places = scale.forward(probe[channels.cerium])
    bright = places > _BEAD_BRIGHT
    if bright.sum() < _FEWEST_BEADS:
        return None
    if not channels.bead_metals and (channels.cerium in channels.stained or bright.mean() > 0.3):
        return None
    if not all(np.median(scale.forward(probe[d][bright])) > _BEAD_BRIGHT for d in channels.bead_metals):
        return None
    cut = rounded(scale.back(max(float(np.median(places[bright])) - math.log(8), _BEAD_BRIGHT - 0.5)))
    return Suggestion(cut, below(channels.cerium, cut))


def suggest_nucleated(probe: Probe, channels: Channels, transformed: bool) -> Suggestion | None:
    if not (cells := _dna_peak(probe, channels, transformed)):
        return None
    scale, peak, spread = cells
    cut = scale.back(peak - max(_TOO_LITTLE_DNA, 4 * spread))
    return Suggestion(rounded(cut), above(channels.dna[0], rounded(cut))) if cut > 0 else None


def suggest_single_clouds(probe: Probe, channels: Channels, transformed: bool) -> Suggestion | None:
    """A doublet has both more DNA and a longer event. A dividing cell has only the DNA."""
    assert channels.length
    cells = _dna_peak(probe, channels, transformed)
    lengths = probe[channels.length]
    if not cells or not (lengths > 0).all() or np.median(lengths) < 8:  # lengths that were transformed
        return None
    scale, peak, spread = cells
    logs = np.log(lengths[scale.forward(probe[channels.dna[0]]) <= peak + spread])
    usual = float(np.median(logs))
    length = math.floor(math.exp(usual + max(_LONG, 1.5 * spread_below(logs, usual)))) + 0.5
    dna = rounded(scale.back(peak + max(_DOUBLE_DNA, 1.5 * spread)))
    corner = Rectangle((channels.dna[0], channels.length), ((dna, None), (length, None)))
    return Suggestion(dna * length, Not(corner))


def _dna_peak(probe: Probe, channels: Channels, transformed: bool) -> tuple[Scale, float, float] | None:
    """The scale, and on it the peak and the spread of single cells."""
    values = probe[channels.dna[0]]
    scale = scale_of(values, True, transformed)
    if scale is None:
        return None
    places = scale.forward(values[scale.measured(values)])
    hills = [h for h in find_hills(places, 0.08, 0.7) if h.share >= _FEWEST_CELLS and h.peak > _DIMMEST_CELLS]
    if not hills:
        return None
    # Debris may outnumber the cells, and doublets may make a hill of their own.
    cells = next(hill for hill in hills if hill.peak > hills[-1].peak - _TOO_LITTLE_DNA)
    near = places[places > max(cells.low, cells.peak - _TOO_LITTLE_DNA)]
    return scale, cells.peak, spread_below(near, cells.peak)
