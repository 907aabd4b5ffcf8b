"""Match the groups' cell counts, in the designs where weighting alone leaves too many false alarms.

Weighting gives a small sample the mean and the variance of a large one, but not its shape. Its counts are
more skewed, and its noise is independent from gate to gate where donors' differences are not. That is
harmless while sizes are unrelated to the groups. It is not when they plainly follow them, or when the smaller
group, on which a test mostly rests, happens to have the smaller samples.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gtwidgets.gates import Dimension, Gate
from gtwidgets.outcomes.design import Design

_UNEVEN = np.log(1.2)
_PLAINLY = 2.3  # standard deviations under relabelling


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
    if not _sizes_matter(design, np.log(sizes)):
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


def _sizes_matter(design: Design, log_sizes: np.ndarray) -> bool:
    units = np.bincount(design.level_of)[design.level_of]
    labels, sizes = (
        own - np.bincount(design.level_of, own)[design.level_of] / units
        for own in (design.in_case, log_sizes)
    )
    weights = np.square(labels)
    if not weights.any():
        return False
    difference, imbalance = labels @ sizes / weights.sum(), weights @ sizes / weights.sum()
    level_weights = np.bincount(design.level_of, weights)[design.level_of] / np.maximum(units - 1, 1)
    by_chance = np.sqrt(level_weights @ np.square(sizes)) / weights.sum()
    return bool(abs(imbalance) > _UNEVEN or abs(difference) > max(_UNEVEN, _PLAINLY * by_chance))


def _capped(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """No more cells than the other group has at the same rank."""
    ranks = np.argsort(np.argsort(own, kind="stable"))
    places = (np.arange(len(other)) + 0.5) / len(other)
    return np.minimum(own, np.interp((ranks + 0.5) / len(own), places, np.sort(other)))
