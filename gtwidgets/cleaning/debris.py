"""Debris: a population that is far smaller than the cells, and that no marker picks out."""

import numpy as np

from gtwidgets.cleaning.agreement import Suggestion
from gtwidgets.cleaning.channels import Channels
from gtwidgets.cleaning.hills import Hill, above, find_hills, rounded
from gtwidgets.cleaning.probe import Probe

_SMALL = 0.5  # of the next population's forward scatter. Lymphocytes have about 0.6 of a monocyte's
_TINY = 0.3  # so small that no further evidence is needed
_FEWEST_CELLS = 0.05
_SHALLOWEST = 0.75
_HIGHEST_CUT = 0.6  # of the smallest cells' forward scatter


def suggest_debris(probe: Probe, channels: Channels) -> Suggestion | None:
    assert channels.forward
    size = probe[channels.forward]
    known = size[size > 0]
    if len(known) < 0.8 * len(size):
        return None
    scale = float(np.quantile(known, 0.95))
    on_scale = known[known < min(1.5 * scale, known.max())]  # a pile on the axis' end is no population
    if len(on_scale) < len(size) / 4:
        return None
    hills = find_hills(on_scale, scale / 45, _SHALLOWEST)
    stains = np.array([probe[dimension] for dimension in channels.stained]).reshape(-1, len(probe))
    for n in range(len(hills) - 1, 0, -1):
        cells, cut = hills[n], hills[n].low
        if hills[n - 1].peak > _SMALL * cells.peak or sum(h.share for h in hills[n:]) < _FEWEST_CELLS:
            continue
        if all(_is_debris(hill, cells, size, stains) for hill in hills[:n]):
            cut = rounded(min(cut, _HIGHEST_CUT * cells.peak))
            return Suggestion(cut, above(channels.forward, cut))
    return None


def _is_debris(hill: Hill, cells: Hill, size: np.ndarray, stains: np.ndarray) -> bool:
    """Small cells, such as lymphocytes beside tumour cells, have a marker that the large ones lack."""
    small = np.nanquantile(stains[:, (size > hill.low) & (size <= hill.high)], [0.75, 0.9, 0.97], axis=1)
    large = np.nanquantile(stains[:, size > cells.low], [0.9, 0.97], axis=1)
    if len(stains) and ((small[0] > large[0]) | (small[2] > 2 * np.abs(large[1]))).any():
        return False
    dimmer = len(stains) > 0 and bool((large[0] > 2 * np.abs(small[1])).any())
    tiny = hill.peak < _TINY * cells.peak
    if hill.share > 0.5:
        return dimmer and (tiny or _is_ragged(hill, size))
    return tiny or (dimmer and _is_ragged(hill, size))


def _is_ragged(hill: Hill, size: np.ndarray) -> bool:
    """Cells of one kind are alike in size. Fragments are not, and they run down to the trigger."""
    low, high = np.quantile(size[(size > 0) & (size <= hill.high)], [0.1, 0.9])
    return bool(high > 1.7 * low)
