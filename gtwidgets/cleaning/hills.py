"""The plainly separate populations along one channel."""

from dataclasses import dataclass

import numpy as np

from gtwidgets.gates import Box, Condition, Dimension

_BINS = 200
_SURE = 3.0  # standard errors by which a hill must rise above the valley beside it


@dataclass(frozen=True)
class Hill:
    """The values from ``low`` to ``high``. ``dip`` is the density at ``low`` over the lower peak by it."""

    low: float
    peak: float
    high: float
    share: float
    dip: float


def find_hills(values: np.ndarray, width: float, dip: float) -> list[Hill]:
    """Hills from left to right, after smoothing by ``width``, with valleys no higher than ``dip`` of them."""
    start, stop = np.quantile(values, [0.001, 0.999]) + np.array([-3, 3]) * width
    counts, edges = np.histogram(values, _BINS, (start, stop))
    middles = (edges[1:] + edges[:-1]) / 2
    bell = np.exp(-0.5 * (np.arange(1 - _BINS, _BINS) * (edges[1] - edges[0]) / width) ** 2)
    density = np.convolve(counts, bell, "valid")  # about the number of events near each bin
    peaks = _distinct_peaks(density, dip)
    valleys = [_floor_middle(density, left, right) for left, right in zip(peaks, peaks[1:], strict=False)]
    bounds = [-np.inf, *middles[valleys].tolist(), np.inf]
    shares = np.add.reduceat(counts, [0, *valleys]) / counts.sum()
    dips = [0.0, *(density[v] / density[peaks[n : n + 2]].min() for n, v in enumerate(valleys))]
    return [
        Hill(bounds[n], float(middles[peak]), bounds[n + 1], float(shares[n]), float(dips[n]))
        for n, peak in enumerate(peaks)
    ]


def spread_below(values: np.ndarray, peak: float) -> float:
    """A hill's standard deviation, from its left flank."""
    flank = peak - values[values <= peak]
    return float(np.median(flank)) / 0.6745 if len(flank) else 0.0


def rounded(value: float) -> float:
    """To three figures, as an operator would type it."""
    return float(f"{value:.3g}")


def above(dimension: Dimension, cut: float) -> Box:
    return Box((Condition(dimension, cut, True),))


def below(dimension: Dimension, cut: float) -> Box:
    return Box((Condition(dimension, cut, False),))


def _distinct_peaks(density: np.ndarray, dip: float) -> list[int]:
    """From the tallest down, each peak that a clear valley parts from every taller one."""
    padded = np.pad(density, 1)
    tops = np.flatnonzero((density > padded[:-2]) & (density >= padded[2:]))
    peaks: list[int] = []
    for top in sorted(tops.tolist(), key=lambda place: -density[place]):
        floor = max((density[min(top, p) : max(top, p)].min() for p in peaks), default=0.0)
        rise = density[top] - floor
        if not peaks or (floor <= dip * density[top] and rise > _SURE * np.sqrt(density[top] + floor)):
            peaks.append(top)
    return sorted(peaks)


def _floor_middle(density: np.ndarray, left: int, right: int) -> int:
    """The middle of a valley's floor, which noise moves less than its lowest point."""
    between = density[left:right]
    level = between.min() + 0.05 * (min(density[left], density[right]) - between.min())
    floor = np.flatnonzero(between <= level)
    return left + int(floor[len(floor) // 2])
