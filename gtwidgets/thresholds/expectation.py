"""Whether a marker's main peak is its negative or its positive cells."""

from dataclasses import dataclass

import numpy as np

from gtwidgets.thresholds.agreement import Agreement
from gtwidgets.thresholds.scale import Scale
from gtwidgets.thresholds.shape import Shape, bin_at

_PLAIN = 0.6  # of `Agreement.explained`


@dataclass(frozen=True, slots=True)
class Expectation:
    """What is known of a marker apart from its density.

    A main peak above ``bright`` is taken to be positive; where that is None, nothing tells. It is surely
    negative up to ``dim``, and surely positive above ``brilliant``. On an ``exclusion`` channel it is the
    cells to keep, however bright. A ``common`` marker, such as CD45, is likelier on all cells than on none.
    """

    bright: float | None = None
    dim: float = -np.inf
    brilliant: float = np.inf
    exclusion: bool = False
    common: bool = False

    @classmethod
    def on(cls, scale: Scale) -> "Expectation":
        """What the distance from zero says."""
        if scale.bright is None:
            return cls()
        return cls(scale.bright, scale.floor if scale.spike else scale.bright / 2, 3 * scale.bright)


def peak_is_positive(shape: Shape, expected: Expectation) -> bool:
    if expected.exclusion or not shape.density.allowed[shape.peak]:
        return False
    if expected.bright is not None:
        least = expected.dim if expected.common else expected.bright
        return bool(shape.density.values[shape.peak] > least)
    # A tail is likelier to be a few cells of the other kind than a quirk of these.
    down, up = shape.tails
    return expected.common or down > 1.2 * up


def side_is_plain(shape: Shape, expected: Expectation) -> bool:
    """Whether the main peak is surely negative, or surely positive."""
    if expected.exclusion or not shape.density.allowed[shape.peak]:
        return True
    if expected.bright is None:
        return expected.common
    return not expected.dim < shape.density.values[shape.peak] <= expected.brilliant


def negative_under(shape: Shape, shoulder: int, expected: Expectation, agreement: Agreement | None) -> bool:
    """Whether the cells under a lower shoulder may be negative, and the main peak positive."""
    another_kind = agreement is not None and agreement.explained[shoulder] > _PLAIN
    if expected.bright is None:
        return bool(another_kind or not expected.common or shape.density.scale.spike)
    if not peak_is_positive(shape, expected):
        return False
    dark = shape.below[bin_at(float(shape.density.place(expected.bright)))]
    if expected.common:
        return bool(dark >= shape.below[shoulder] / 2)
    return bool(dark >= shape.below[shoulder] / 5 or another_kind)
