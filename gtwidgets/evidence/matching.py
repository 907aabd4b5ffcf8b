"""Match the groups' cell counts, in the designs where weighting alone leaves too many false alarms.

Counting noise is independent from gate to gate, and donors' differences are not. A test rests mostly on its
smaller group. So where that group's samples are also the smaller ones, the true labelling has more chances of
a strong gate than any other, although each gate alone is tested fairly.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gtwidgets.gates import Dimension, Gate
from gtwidgets.outcomes.design import Design

_UNEVEN = np.log(1.2)


@dataclass(frozen=True, slots=True, repr=False)
class EvenlySpaced(Gate):
    """A share of a sample's events, spread over its file. No seed enters it."""

    share: float

    def contains(self, cells: Any) -> np.ndarray:
        return np.asarray(cells.positions * self.share % 1 < self.share)

    def dimensions(self) -> tuple[Dimension, ...]:
        return ()

    def __str__(self) -> str:
        return f"{self.share:.0%} of events"


def shares_kept(design: Design, cells: np.ndarray) -> np.ndarray | None:
    """The share of each sample's cells that the test uses, or None if it can use them all."""
    sizes = design.pooled(cells)
    if abs(_imbalance(design, np.log(sizes))) < _UNEVEN:
        return None
    kept = sizes.astype(float)
    for units in design.levels:
        cases, controls = (units[design.in_case[units] == side] for side in (True, False))
        if len(cases) and len(controls):
            kept[cases], kept[controls] = (
                _capped(sizes[cases], sizes[controls]),
                _capped(sizes[controls], sizes[cases]),
            )
    return np.asarray(kept / sizes)[design.unit_of]


def _imbalance(design: Design, log_sizes: np.ndarray) -> float:
    """The units' mean size, weighted as the true labelling weighs them, less that under relabelling."""
    units = np.bincount(design.level_of)
    case_shares, level_sizes = (
        (np.bincount(design.level_of, own) / units)[design.level_of] for own in (design.in_case, log_sizes)
    )
    weights = np.square(design.in_case - case_shares)
    return float(weights @ (log_sizes - level_sizes) / max(weights.sum(), 1e-9))


def _capped(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """No more cells than the other group has at the same rank."""
    ranks = np.argsort(np.argsort(own, kind="stable"))
    places = (np.arange(len(other)) + 0.5) / len(other)
    return np.minimum(own, np.interp((ranks + 0.5) / len(own), places, np.sort(other)))
