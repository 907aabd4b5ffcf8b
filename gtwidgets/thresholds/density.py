"""One marker's density, on an axis where its populations look like hills."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

BINS = 256
FULL_WEIGHT_CELLS = 100  # a sample with fewer cells counts for less, or its noise would pass for populations
_QUANTILES = 20_000
_OUTLYING = 0.0005
_DISPLAY_TOP = 10_000  # no display scale goes higher, and few ion counts do
_ARCSINH_TOP = 8.5  # nor does a logarithm or an arcsinh
_PILE = 0.15  # fewer cells than this on the lowest or highest value were clipped, and are no population


@dataclass(frozen=True, slots=True)
class Scale:
    """``arcsinh(x / cofactor)``, or the values themselves.

    No cut below ``floor`` is meaningful, and a lone peak above ``bright`` is taken to be positive.
    """

    cofactor: float | None = None
    floor: float = -np.inf
    bright: float = 2000
    zero_heavy: bool = False

    def forward(self, values: np.ndarray) -> np.ndarray:
        return values if self.cofactor is None else np.arcsinh(values / self.cofactor)

    def back(self, positions: np.ndarray) -> np.ndarray:
        return positions if self.cofactor is None else np.sinh(positions) * self.cofactor


@dataclass(frozen=True, slots=True)
class Density:
    """Smoothed shares of cells in `BINS` bins, whose middles lie at ``values`` in the data's units."""

    scale: Scale
    values: np.ndarray
    pooled: np.ndarray
    error: np.ndarray  # the standard error of pooled
    by_sample: np.ndarray  # (samples, BINS)
    cells: np.ndarray  # in each sample

    @property
    def allowed(self) -> np.ndarray:
        """The bins at which a cut is meaningful."""
        return self.values >= self.scale.floor


def _typical_values(rows: Sequence[np.ndarray]) -> np.ndarray:
    """Sorted quantiles of some sorted samples, to which each contributes alike."""
    each = max(FULL_WEIGHT_CELLS, _QUANTILES // len(rows))
    counts = [each * min(len(row), FULL_WEIGHT_CELLS) // FULL_WEIGHT_CELLS for row in rows]
    shares = {n: (np.arange(n) + 0.5) / n for n in set(counts)}
    picks = [row[(shares[n] * len(row)).astype(np.intp)] for row, n in zip(rows, counts, strict=True)]
    return np.sort(np.concatenate(picks)).astype(np.float64)


def density_of(rows: Sequence[np.ndarray], transformed: bool) -> Density | None:
    """``rows`` holds each sample's finite values, sorted. A marker that is constant has no density."""
    typical = _typical_values(rows)
    if typical[0] == typical[-1]:
        return None
    scale = _choose_scale(typical, transformed)
    positions = scale.forward(typical)
    low, high = _span(positions)
    edges = np.linspace(low - (high - low) / 10, high + (high - low) / 10, BINS + 1)
    bounds = scale.back(edges)
    first, last = typical[0], typical[-1]
    skip = int(_PILE * len(typical))
    if not scale.zero_heavy and typical[1] == first < typical[skip] < typical[-1 - skip]:
        bounds = bounds.clip(min=np.nextafter(np.float32(first), np.float32(np.inf)))
    if typical[-2] == last > typical[-1 - skip] > typical[skip]:
        bounds = bounds.clip(max=last)
    counts = np.diff([row.searchsorted(bounds.astype(row.dtype)) for row in rows])
    cells = np.array([len(row) for row in rows])
    weights = 1 / np.maximum(cells, FULL_WEIGHT_CELLS)
    weights /= weights @ cells

    effective = 1 / (weights**2 @ cells)
    width = (high - low) * max(0.018, 0.11 * effective**-0.2)
    width = min(max(width, 0.7 * _step(positions), 0.15 * scale.zero_heavy), (high - low) / 6)
    middles = (edges[1:] + edges[:-1]) / 2
    offsets = np.arange(1 - BINS, BINS) * (edges[1] - edges[0]) / width
    bell = np.exp(-0.5 * np.minimum(offsets**2, 200))
    bell /= bell.sum()
    smooth = counts.astype(float) @ sliding_window_view(bell, BINS)[::-1].copy()
    error = np.sqrt(np.convolve(weights**2 @ counts, bell**2, "valid"))
    return Density(scale, scale.back(middles), weights @ smooth, error, smooth / cells[:, None], cells)


def _span(ordered: np.ndarray) -> tuple[float, float]:
    """The range of sorted values without the farthest outliers."""
    skip = int(_OUTLYING * len(ordered))
    low, high = ordered[skip], ordered[-1 - skip]
    return (low, high) if low < high else (ordered[0], ordered[-1])


def _step(ordered: np.ndarray) -> float:
    """The widest gap between neighbouring values that are both common, as whole counts are."""
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    common = np.diff(starts, append=len(ordered)) > len(ordered) / 200
    return float(np.diff(ordered[starts])[common[1:] & common[:-1]].max(initial=0))


def _choose_scale(typical: np.ndarray, transformed: bool) -> Scale:
    low, top = _span(typical)
    positive = typical[typical > 0]
    # Mass cytometers record no ions as 0, or as a random number from -1 to 0.
    zeros = 1 - len(positive) / len(typical) if low >= -1.5 and 1.5 < top < _DISPLAY_TOP else 0
    if not transformed and _subtracted_counts(typical, top):
        return Scale(5.0, floor=5.0, bright=5.0, zero_heavy=True)
    if top <= _ARCSINH_TOP and low > -0.25:
        return Scale(floor=0.5, bright=2.0, zero_heavy=True) if zeros > 0.05 else Scale()
    if transformed or len(positive) < 2 or (top <= _ARCSINH_TOP and zeros < 0.2):
        return Scale()
    if noise := _noise(typical, top):  # a cofactor under it would split the negative peak in two
        raw = Scale(max(2.5 * noise, top / 2000), floor=noise, bright=max(5 * noise, 1000))
    elif zeros > 0.003:
        raw = Scale(5.0, floor=5.0, bright=5.0 if zeros > 0.03 else 20.0, zero_heavy=True)
    else:
        raw = Scale(max(float(positive[len(positive) // 50]), top / 2000))
    surely_raw = top > _DISPLAY_TOP or (raw.zero_heavy and (top < 250 or _few_counts(typical)))
    return raw if surely_raw or _tallest(positive) > 1.6 * _tallest(raw.forward(positive)) else Scale()


def _subtracted_counts(typical: np.ndarray, top: float) -> bool:
    """Whether these are ion counts less a background: most values under zero lie above -1, but not all."""
    far, near, zero = typical.searchsorted([-1.5, -1, 0])
    return bool(top > 2 * _ARCSINH_TOP and far > 0 and zero - near > max(near, 0.001 * len(typical)))


def _noise(typical: np.ndarray, top: float) -> float:
    """The spread of fluorescence around zero, which the values under zero show alone; 0 if there are none."""
    under, dark = typical.searchsorted([0, 1e-30])
    if dark <= 0.005 * len(typical):
        return 0.0
    if under > dark / 2 and _span(typical)[0] < -1.5:
        return -1.5 * float(typical[under // 2])
    # If they were clipped to zero, their mirror image remains.
    mirrored = float(typical[min(dark * 3 // 2, len(typical) - 1)])
    return 1.5 * mirrored if not _few_counts(typical) and 30 < 10 * mirrored < top else 0.0


def _few_counts(typical: np.ndarray) -> bool:
    """Whether the zeros come with values just above them, as ion counts do and clipped values do not."""
    dark, faint = typical.searchsorted([1e-30, 3])
    return bool(faint - dark > dark / 10)


def _tallest(ordered: np.ndarray) -> int:
    """The most values in one bin. An axis that crowds them into a few bins hides populations."""
    return int(np.diff(ordered.searchsorted(np.linspace(*_span(ordered), 65))).max())
