"""Moving a threshold for all samples or for some, without flattening differences between them."""

import math

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.gates import BySample, Threshold, value_for
from gtwidgets.gates.axes import Axis
from gtwidgets.study.study import Study
from gtwidgets.widgets.encoding import value_at

_SUFFIXES = {"k": 1e3, "m": 1e6}


def middle(cut: Threshold, samples: list[str]) -> float:
    """The value that stands for some samples' thresholds: the lower median, which is one of them."""
    values = sorted(value_for(cut, name) for name in samples) if isinstance(cut, BySample) else [cut]
    return values[(len(values) - 1) // 2]


def moved(
    cut: Threshold, axis: Axis, target: float, samples: list[str], moving: list[str], original: Study
) -> Threshold:
    """The `middle` of ``samples`` taken to ``target``. All of ``moving`` go as far along the axis."""
    start = middle(cut, samples)
    shift, values = float(axis.scale(target) - axis.scale(start)), {}
    for name in original.names:
        value = values[name] = value_for(cut, name)
        if name in moving and shift:
            values[name] = target if value == start else value_at(axis, float(axis.scale(value)) + shift)
    distinct = set(values.values())
    return distinct.pop() if len(distinct) == 1 else BySample.of(values)


def typed_number(text: str, what: str) -> float:
    """A number as people type it or as the explorer shows it: 1500, 1,500, 1.5e3 or 1.5K."""
    plain = str(text).strip().lower().replace("\N{MINUS SIGN}", "-").removesuffix("%").replace(" ", "")
    whole, _, _ = plain.rstrip("km").partition(".")
    first, *thousands = whole.split(",")
    if all(len(part) == 3 for part in thousands) and not (thousands and first.lstrip("+-") in ("", "0")):
        plain = plain.replace(",", "", len(thousands))
    factor = _SUFFIXES.get(plain[-1:], 1.0)
    try:
        value = float(plain[:-1] if factor > 1 else plain) * factor
    except ValueError:
        value = np.nan
    if not math.isfinite(value):
        raise GatingError(
            f"{what} must be a number such as 1500 or 0.25, with a point for decimals, not {text!r}."
        )
    return value
