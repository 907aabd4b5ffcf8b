"""What a panel's values are, and so on which axis each marker's populations look like hills.

Transformed values are judged by their shape alone, so that a linear rescaling moves no cell across a cut.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from gtwidgets.samples.channel_names import is_mass
from gtwidgets.samples.sample import Sample
from gtwidgets.thresholds.quantiles import densest, quantile, share_between, span

_SMALL = 15  # logarithms, arcsinhs and z-scores stay under this, and raw values do not
_DISPLAY_TOP = 10_000  # no display scale goes higher, and few ion counts do
_CROWDED = 1.7  # of `_crowding`: transformed panels have up to 1.1, and raw ones 2.2 or more
_ION_FLOOR = 5.0  # counts, which stray ions reach in cells without the marker
_ION_NOISE = 2.0
_FLOOR_PLACE = 0.22  # how far up a stained marker's arcsinh axis that floor usually lies


class Units(Enum):
    FLUORESCENCE = auto()
    ION_COUNTS = auto()
    TRANSFORMED = auto()
    TRANSFORMED_COUNTS = auto()  # their zeros still make a spike
    RESCALED = auto()  # raw values that were z-scored or the like, and have lost their zero


@dataclass(frozen=True, slots=True)
class Instrument:
    """What the files, or the user, say of the values."""

    transformed: bool = False
    named: bool = False
    mass: bool = False
    compensated: bool = False
    top: float = 0.0

    @classmethod
    def of(cls, sample: Sample, channels: Sequence[str], transformed: bool) -> "Instrument":
        name = sample.source.keywords.get("$CYT", "")
        metals = sum(map(is_mass, channels)) > len(channels) / 2
        mass = metals or bool(
            re.search(r"cytof(?!l)|helios|dvs|fluidigm", name, re.IGNORECASE)
        )  # not CytoFLEX
        tops = [channel.top or 0.0 for channel in sample.source.channels if channel.name in channels]
        return cls(transformed, bool(name), mass, sample.spillover is not None, min(tops, default=0.0))


@dataclass(frozen=True, slots=True)
class Scale:
    """The axis ``arcsinh((x - zero) / cofactor)``, or the values themselves, and what is known of it.

    A cut up to ``noise`` parts only the noise around zero, and none is put below ``floor``. A main peak above
    ``bright`` is positive; where that is None, the values do not tell. With ``spike``, all values up to
    ``zero`` mean that nothing was detected.
    """

    cofactor: float | None = None
    zero: float = 0.0
    noise: float = -np.inf
    floor: float = -np.inf
    bright: float | None = None
    spike: bool = False

    @property
    def instrument_units(self) -> bool:
        return self.bright is not None

    def forward(self, values: np.ndarray) -> np.ndarray:
        shifted = np.maximum(values - self.zero, 0) if self.spike else values - self.zero
        return shifted if self.cofactor is None else np.arcsinh(shifted / self.cofactor)

    def back(self, positions: np.ndarray) -> np.ndarray:
        return self.zero + (positions if self.cofactor is None else np.sinh(positions) * self.cofactor)


@dataclass(frozen=True, slots=True)
class Measurement:
    """What holds for a whole panel. Fluorescence above ``bright`` is more than its background."""

    units: Units
    bright: float = np.inf

    @classmethod
    def of(cls, panel: Sequence[np.ndarray], instrument: Instrument) -> "Measurement":
        """``panel`` holds the typical values of each marker that varies."""
        if not panel:
            return cls(Units.TRANSFORMED)
        units = _units(panel, instrument)
        if units is not Units.FLUORESCENCE:
            return cls(units)
        noises = [noise for noise in map(_noise, panel) if noise]
        if 3 * len(noises) > len(panel):
            return cls(units, 5 * float(np.median(noises)))
        # With no values around zero, as from a logarithmic amplifier, the dimmest cells must serve.
        background = np.median([abs(quantile(typical[typical > typical[0]], 0.25)) for typical in panel])
        return cls(units, min(6 * float(background), max(1000, instrument.top / 1000)))

    def scale(self, typical: np.ndarray) -> Scale:
        """The axis for one marker."""
        match self.units:
            case Units.FLUORESCENCE:
                return _fluorescence_scale(typical, self.bright)
            case Units.ION_COUNTS:
                return _count_scale(typical)
            case Units.TRANSFORMED_COUNTS:
                return _transformed_count_scale(typical)
            case Units.RESCALED:
                return _rescaled_scale(typical)
        return Scale()


def _units(panel: Sequence[np.ndarray], instrument: Instrument) -> Units:
    def most(test: Callable[[np.ndarray], bool]) -> bool:
        return 2 * sum(map(test, panel)) >= len(panel)

    if instrument.compensated and not instrument.mass:
        return Units.FLUORESCENCE
    # Markers that no cell has are crowded on any scale, so the panel is judged by its least crowded.
    crowding = np.quantile([_crowding(typical) for typical in panel], 0.25)
    top = np.quantile([span(typical)[1] for typical in panel], 0.75)
    if instrument.transformed or top <= _SMALL or most(_is_z_scored):
        if crowding > 2 * _CROWDED and len(panel) > 4:
            return Units.RESCALED
    elif instrument.mass and instrument.named:
        return Units.ION_COUNTS
    elif crowding > _CROWDED or (top > _DISPLAY_TOP and (instrument.named or most(_starts_at_zero))):
        counted = instrument.mass or (not instrument.named and top < _DISPLAY_TOP and most(_few_ions))
        return Units.ION_COUNTS if counted else Units.FLUORESCENCE
    return Units.TRANSFORMED_COUNTS if most(_has_spike) else Units.TRANSFORMED


def _crowding(typical: np.ndarray) -> float:
    """How much of the range the top 1 % of cells take, over how far up it the average cell lies."""
    base, middle, high = (quantile(typical, share) for share in (0.05, 0.5, 0.99))
    top = span(typical)[1]
    if high <= middle:
        return 100.0
    place = (typical.clip(base, top).mean() - base) / (top - base)
    return float((top - high) / (high - middle) / place)


def _is_z_scored(typical: np.ndarray) -> bool:
    """Raw values of a stain do not average zero, and their spread is far from 1."""
    return bool(abs(typical.mean()) < 0.2 and 0.3 < typical.std() < 1.5)


def _starts_at_zero(typical: np.ndarray) -> bool:
    return abs(quantile(typical, 0.1)) < 0.03 * span(typical)[1]


def _few_ions(typical: np.ndarray) -> bool:
    """Mass cytometers record no ions as 0, or as a random number from -1 to 0, and a few as a few counts.

    Fluorescence has no such step at zero or, if it was clipped there, no crowd just above.
    """
    none, one, few = (share_between(typical, *ends) for ends in ((-1.001, 0), (0, 1), (0, 3)))
    below = share_between(typical, -np.inf, -1.001)
    return none > max(0.003, below, one / 2) and few > none / 10


def _has_cliff(typical: np.ndarray, least_share: float = 0.05) -> bool:
    """Whether the density starts abruptly, and has no lower tail."""
    low, top = span(typical)
    return share_between(typical, -np.inf, low + 0.04 * (top - low)) > least_share


def _has_spike(typical: np.ndarray) -> bool:
    """Whether many cells share the lowest values, or a peak too sharp for the slope beside it."""
    if _has_cliff(typical):
        return True
    low, top = span(typical)
    middle, width = densest(typical, 0.2)
    beside = share_between(typical, middle + 6 * width, middle + 16 * width)
    return width < 0.025 * (top - low) and beside > 0.07


def _count_scale(typical: np.ndarray) -> Scale:
    # Where a background was subtracted, its noise reaches as far above zero as below.
    floor = min(max(_ION_FLOOR, -quantile(typical, 0.005)), 3 * _ION_FLOOR)
    # A background that peaks above the floor leaves few cells without any ion.
    bright = floor if share_between(typical, -np.inf, 0) > 0.03 else 4 * _ION_FLOOR
    return Scale(5.0, noise=_ION_NOISE, floor=floor, bright=bright, spike=True)


def _transformed_count_scale(typical: np.ndarray) -> Scale:
    low, top = span(typical)
    spike = _spike(typical)
    if spike is None and not _has_cliff(typical, 0.005):
        return Scale()
    low = low if spike is None else spike
    reach = _FLOOR_PLACE * (top - low)
    floor = low + np.clip(low - quantile(typical, 0.005), reach, 2 * reach)
    return Scale(zero=low, noise=low + reach * _ION_NOISE / _ION_FLOOR, floor=floor, spike=True)


def _spike(typical: np.ndarray) -> float | None:
    """The middle of a sharp peak in the lower half of the range, if there is one."""
    low, top = span(typical)
    lower = typical[typical <= (low + top) / 2]
    if len(lower) < 0.03 * len(typical) + 2:
        return None
    middle, _ = densest(lower, 0.03 * len(typical) / len(lower))
    step = (top - low) / 50
    on_it = share_between(typical, middle - step / 2, middle + step / 2)
    below, above = (
        share_between(typical, middle + at * step, middle + (at + 1) * step) for at in (-3.5, 2.5)
    )
    return middle if on_it > 1.5 * max(below, above) else None


def _rescaled_scale(typical: np.ndarray) -> Scale:
    low, top = span(typical)
    middle, width = densest(typical, 0.1)
    cliff = _has_cliff(typical)
    if width > 0.005 * (top - low) and not cliff:
        return Scale()
    zero = low if cliff and middle - low < 0.01 * (top - low) else middle
    cofactor = max(zero - quantile(typical, 0.02), (top - zero) / 50) or top - low
    return Scale(cofactor, zero, noise=zero + cofactor / 2.5, floor=zero + cofactor, spike=zero == low)


def _fluorescence_scale(typical: np.ndarray, bright: float) -> Scale:
    low, top = span(typical)
    least = max(top, -low) / 2000
    if noise := _noise(typical):  # a cofactor under it would split the negative peak in two
        return Scale(max(2.5 * noise, least), noise=noise, floor=noise, bright=max(5 * noise, bright))
    return Scale(max(quantile(typical, 0.02), least), noise=0.0, floor=0.0, bright=bright)


def _noise(typical: np.ndarray) -> float:
    """The spread of fluorescence around zero, which the values under zero show alone; 0 if there are none."""
    under, dark = typical.searchsorted([0, 1e-30])
    if dark <= 0.005 * len(typical):
        return 0.0
    if under > dark / 2:
        return -1.5 * float(typical[under // 2])
    # If they were clipped to zero, their mirror image remains.
    mirrored = float(typical[min(dark * 3 // 2, len(typical) - 1)])
    return 1.5 * mirrored if 10 * mirrored < span(typical)[1] else 0.0
