"""The axis on which a marker's populations look like hills, for each kind of value."""

from dataclasses import dataclass, replace

import numpy as np

from gtwidgets.gates.axes import ION_COFACTOR
from gtwidgets.thresholds.pile import log_unit, lost_tail, mirror_of_pile, pile_spread, piled
from gtwidgets.thresholds.quantiles import densest, quantile, share_between, span
from gtwidgets.thresholds.spike import has_cliff, spike, zero_and_one_count

_ION_FLOOR = 5.0  # counts, which stray ions reach in cells without the marker
_ION_NOISE = 2.0
_FLOOR_PLACE = 0.22  # how far up a stained marker's arcsinh axis that floor usually lies
_LONGEST_ARCSINH = 80  # more would overflow
_BRIGHT = 5  # times the noise
_WHOLE_PEAK = 2.5  # times the noise: a cofactor under the noise would split the negative peak in two


@dataclass(frozen=True, slots=True)
class Scale:
    """The axis ``arcsinh((x - zero) / cofactor)``, or the values themselves, and what is known of it.

    A cut up to ``noise`` parts only the noise around zero, and none is put below ``floor``. A main peak above
    ``bright`` is positive; where that is None, the values do not tell. With ``spike``, all values up to
    ``zero`` mean that nothing was detected. With ``arcsinh_unit``, the values are an arcsinh already, in
    units of that length, and it is undone first.
    """

    cofactor: float | None = None
    zero: float = 0.0
    noise: float = -np.inf
    floor: float = -np.inf
    bright: float | None = None
    spike: bool = False
    arcsinh_unit: float | None = None

    @classmethod
    def undoing_arcsinh(cls, zero: float, unit: float, noise: float) -> "Scale":
        """For fluorescence whose ``noise`` is so many times the cofactor with which it was transformed."""
        floor = zero + unit * float(np.arcsinh(noise))
        return cls(_WHOLE_PEAK * noise, zero, noise=floor, floor=floor, arcsinh_unit=unit)

    @property
    def instrument_units(self) -> bool:
        return self.bright is not None and self.arcsinh_unit is None

    def forward(self, values: np.ndarray) -> np.ndarray:
        signals = np.maximum(self._signals(values), 0) if self.spike else self._signals(values)
        return signals if self.cofactor is None else np.arcsinh(signals / self.cofactor)

    def back(self, positions: np.ndarray) -> np.ndarray:
        return self._values(positions if self.cofactor is None else np.sinh(positions) * self.cofactor)

    def mirrored(self, lower: float, peak: float, times: float) -> float:
        """The value so many times as far above a peak as another is below it. Noise is even in signal."""
        low, middle = self._signals(np.array([lower, peak]))
        return float(self._values(middle + times * (middle - low)))

    def times(self, value: float, factor: float) -> float:
        """The value of so many times another's signal."""
        return float(self._values(factor * self._signals(np.array(value))))

    def unclipped(self, typical: np.ndarray) -> np.ndarray | None:
        """Quantiles of the values that the cells on the lowest one had, if that lies inside the noise."""
        if self.spike or not piled(typical) or self.noise <= max(typical[0], self.zero):
            return None
        return self._values(lost_tail(self._signals(typical)))

    def _signals(self, values: np.ndarray) -> np.ndarray:
        if self.arcsinh_unit is None:
            return values - self.zero
        return np.sinh(np.clip((values - self.zero) / self.arcsinh_unit, -_LONGEST_ARCSINH, _LONGEST_ARCSINH))

    def _values(self, signals: np.ndarray) -> np.ndarray:
        return self.zero + (signals if self.arcsinh_unit is None else np.arcsinh(signals) * self.arcsinh_unit)


def count_scale(typical: np.ndarray) -> Scale:
    # Where a background was subtracted, its noise reaches as far above zero as below.
    floor = min(max(_ION_FLOOR, -quantile(typical, 0.005)), 3 * _ION_FLOOR)
    # A background that peaks above the floor leaves few cells without any ion.
    bright = floor if share_between(typical, -np.inf, 0) > 0.03 else 4 * _ION_FLOOR
    return Scale(ION_COFACTOR, noise=_ION_NOISE, floor=floor, bright=bright, spike=True)


def transformed_count_scale(typical: np.ndarray) -> Scale:
    low, top = span(typical)
    zero = spike(typical)
    if zero is None and not has_cliff(typical, 0.005):
        return Scale()
    low = low if zero is None else zero
    reach = _FLOOR_PLACE * (top - low)
    floor = low + np.clip(low - quantile(typical, 0.005), reach, 2 * reach)
    return Scale(zero=low, noise=low + reach * _ION_NOISE / _ION_FLOOR, floor=floor, spike=True)


def logarithm_scale(typical: np.ndarray) -> Scale:
    """Beyond its first decade, a logarithm is an arcsinh with a very small cofactor."""
    unit, zero = log_unit(typical), float(typical[0])
    if unit is None:
        return Scale()
    signals = np.sinh(np.minimum((typical - zero) / unit, _LONGEST_ARCSINH))
    # A background above zero leaves only its lower tail in the pile, and the spread of that tail tells more.
    noise = 1.5 * mirror_of_pile(signals)
    bright = zero + unit * float(np.arcsinh(_BRIGHT * max(noise, pile_spread(signals))))
    return replace(Scale.undoing_arcsinh(zero, unit, noise), bright=bright)


def rescaled_scale(typical: np.ndarray) -> Scale:
    """For raw values that have lost their zero and their unit, both of which must be guessed."""
    low, top = span(typical)
    middle, width = densest(typical, 0.1)
    cliff, least = has_cliff(typical), (top - low) / 50
    if cliff and middle - low < least / 2:
        zero, cofactor = low, least
    elif width <= least / 4:
        zero, cofactor = middle, max(least, middle - quantile(typical, 0.02))
    else:  # the main peak is too broad for noise, and if it leans upward it is a stain's
        lower, median, upper = (quantile(typical, share) for share in (0.16, 0.5, 0.84))
        return Scale(lower - low or least, low) if upper - median > 1.25 * (median - lower) else Scale()
    noise = zero + cofactor / _WHOLE_PEAK
    return Scale(cofactor, zero, noise=noise, floor=zero + cofactor, spike=zero == low)


def rescaled_count_scale(typical: np.ndarray) -> Scale:
    """For ion counts that were z-scored or the like. The cells without any ion show the zero and the unit."""
    found = zero_and_one_count(typical)
    if found is None:
        return rescaled_scale(typical)
    zero, count = found
    floor = zero + count * count_scale((typical - zero) / count).floor
    return Scale(ION_COFACTOR * count, zero, noise=zero + count * _ION_NOISE, floor=floor, spike=True)


def fluorescence_scale(typical: np.ndarray, bright: float) -> Scale:
    low, top = span(typical)
    least = max(top, -low) / 2000
    if noise := fluorescence_noise(typical):
        cofactor = max(_WHOLE_PEAK * noise, least)
        return Scale(cofactor, noise=noise, floor=noise, bright=max(_BRIGHT * noise, bright))
    return Scale(max(quantile(typical, 0.02), least), noise=0.0, floor=0.0, bright=bright)


def fluorescence_noise(typical: np.ndarray) -> float:
    """The spread of fluorescence around zero, which the values under zero show alone; 0 if there are none."""
    under, dark = typical.searchsorted([0, 1e-30])
    if dark > 0.005 * len(typical) and under > dark / 2:
        return -1.5 * float(typical[under // 2])
    # If they were clipped to zero, or to 1 for a logarithmic axis, their mirror image remains.
    mirrored = mirror_of_pile(typical)
    if not piled(typical) or 10 * abs(typical[0]) >= mirrored:
        return 0.0
    runs_into_pile = share_between(typical, typical[0], mirrored / 2) > piled(typical) / 6
    # A pile of most cells may be all the negative ones, and then positive cells would pass for its image.
    far_under_top = piled(typical) < 0.5 and 10 * mirrored < span(typical)[1]
    return 1.5 * mirrored if runs_into_pile or far_under_top else 0.0
