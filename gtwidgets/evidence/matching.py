"""Match the groups' cell counts, in the designs where weighting alone leaves too many false alarms.

Weighting gives a small sample the mean and the variance of a large one, but not its shape. Its counts are
more skewed, and its noise is independent from gate to gate where donors' differences are not. That is
harmless while sizes are unrelated to the groups. It is not when they plainly follow them, or when the smaller
group, on which a test mostly rests, happens to have the smaller samples.
"""

import itertools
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
    if not any(_sizes_matter(design, own, np.log(sizes)) for own in _aims(design)):
        return None
    kept, classes = sizes.astype(float), _classes(design)
    for units in design.levels:
        groups = [units[classes[units] == own] for own in np.unique(classes[units])]
        for own, other in itertools.permutations(groups, 2):
            kept[own] = np.minimum(kept[own], _capped(sizes[own], sizes[other]))
    return np.asarray(kept / sizes)[design.unit_of]


def _aims(design: Design) -> np.ndarray:
    """(aims, units): the labels, or scores that are spread as widely as the labels of even groups."""
    model = design.model
    if model is None:
        return design.in_case[None]
    return model.in_case.T if model.is_labels else (model.scores / (2 * model.scores.std(axis=0) + 1e-12)).T


def _classes(design: Design) -> np.ndarray:
    """The groups, or the thirds of a measured outcome."""
    if design.model is None or design.model.kind == "groups":
        return design.labels
    scores = design.model.scores[:, 0]
    lower, upper = np.quantile(scores, [1 / 3, 2 / 3])
    return np.asarray((scores >= upper).astype(int) - (scores <= lower))


def _sizes_matter(design: Design, scores: np.ndarray, log_sizes: np.ndarray) -> bool:
    units = np.bincount(design.level_of)[design.level_of]
    labels, sizes = (
        own - np.bincount(design.level_of, own)[design.level_of] / units for own in (scores, log_sizes)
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
