"""Ticks and numbers in the data's own units."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gtwidgets.gates.axes import Axis, Linear

SUPERSCRIPTS = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_CHARACTER_PIXELS, _GAP_PIXELS = 5.6, 7.0
_SUPERSCRIPT = str.maketrans("-0123456789", SUPERSCRIPTS)


class Tick(NamedTuple):
    """A place from 0 to 1. A minor tick has no label."""

    position: float
    label: str


@lru_cache(maxsize=1024)
def ticks(axis: Axis, pixels: float = 240, vertical: bool = False) -> tuple[Tick, ...]:
    """Ticks from left to right, whose labels do not touch at 10 px on an axis that is ``pixels`` long."""
    low, high = map(float, axis.value([0.0, 1.0]))
    wanted = _even(low, high, pixels) if isinstance(axis, Linear) else _decades(low, high, axis)
    places = axis.scale([value for value, _ in wanted]) * pixels
    kept: list[tuple[float, float, str]] = []
    for place, (_, label) in zip(places.tolist(), wanted, strict=True):
        reach = ((1.5 if vertical else len(label)) * _CHARACTER_PIXELS + _GAP_PIXELS) / 2
        if label and all(abs(place - other) >= reach + far for other, far, text in kept if text):
            kept.append((place, reach, label))
        elif all(abs(place - other) >= 1.5 for other, _, _ in kept):
            kept.append((place, 0, ""))
    return tuple(Tick(place / pixels, label) for place, _, label in sorted(kept))


def _even(low: float, high: float, pixels: float) -> list[tuple[float, str]]:
    """Round steps, as wide as their labels need."""
    unit = 10.0 ** math.floor(math.log10((high - low) / 10))
    for step in (unit * factor for factor in (1, 2, 5, 10, 20, 50)):
        if len(multiples := range(math.ceil(low / step), math.floor(high / step) + 1)) < 2:
            break  # one tick gives no scale
        values = [n * step for n in multiples]
        labels = [_short(value, step) for value in values]
        needed = max(32.0, max(map(len, labels), default=0) * _CHARACTER_PIXELS + _GAP_PIXELS)
        if step / (high - low) * pixels >= needed or len(values) <= 3:
            break
    return list(zip(values, labels, strict=True))


def _short(value: float, step: float) -> str:
    size, suffix = (1e6, "M") if step >= 5e5 else (1e3, "K") if step >= 1e3 else (1.0, "")
    return f"{value / size:.8g}{suffix}".replace("-", "−") if value else "0"


def _decades(low: float, high: float, axis: Axis) -> list[tuple[float, str]]:
    """Zero, powers of ten from the largest down, and the steps between them: the order of precedence."""
    top = math.floor(math.log10(max(abs(low), abs(high))))
    powers = range(top, top - 9, -1)
    if low <= 0:  # decades that crowd against zero say nothing
        apart = np.abs(axis.scale([10.0**power for power in powers]) - axis.scale(0.0)) > 0.025
        powers = powers[: max(1, int(apart.sum()))]
    major = [(0.0, "0")] + [(sign * 10.0**power, _power(sign, power)) for sign in (1, -1) for power in powers]
    major = [(value, label) for value, label in major if low <= value <= high]
    sparse = sum(value > 0 for value, _ in major) < 2
    minor = [
        (value, _short(value, 10.0**power) if sparse and factor in (2, 5) else "")
        for sign in (1, -1)
        for power in powers
        for factor in (5, 2, 3, 4, 6, 7, 8, 9)
        if low <= (value := sign * factor * 10.0**power) <= high
    ]
    return major + minor


def _power(sign: int, power: int) -> str:
    text = "1" if power == 0 else "10" if power == 1 else f"10{str(power).translate(_SUPERSCRIPT)}"
    return text if sign > 0 else f"−{text}"
