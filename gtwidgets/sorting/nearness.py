"""How like the target a cell is, so that the cells which could contaminate a gate are the ones kept."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_FENCES = (0.01, 0.99, 0.12, 0.88)  # quantiles of the target
_MOST_FENCES = 40
_LOOKED_AT = 4000


@dataclass(frozen=True)
class Nearness:
    """A cell earns points for each (marker, low, high, points) fence that it lies outside.

    ``nearer[n]`` is about the share of other cells that have at most n points.
    """

    fences: list[tuple[int, float, float, int]]
    nearer: np.ndarray

    @classmethod
    def of(cls, targets: np.ndarray, others: np.ndarray) -> "Nearness":
        """From (markers, cells) arrays of some targets and some other cells."""
        targets, others = (cells[:, :: cells.shape[1] // _LOOKED_AT + 1] for cells in (targets, others))
        ends = np.sort(targets)[:, (np.array(_FENCES) * targets.shape[1]).astype(int)]
        fences = []
        for low, high, passed in ((0, 1, 0.02), (2, 3, 0.24)):
            outside = ((others < ends[:, [low]]) | (others > ends[:, [high]])).mean(axis=1).clip(0.01, 0.99)
            points = np.log(outside / (1 - outside) * (1 - passed) / passed).round().clip(0, 6).astype(int)
            fences += [(m, ends[m, low], ends[m, high], n) for m, n in enumerate(points.tolist()) if n]
        fences = sorted(fences, key=lambda fence: -fence[3])[:_MOST_FENCES]
        counts = np.bincount(_points(fences, others.__getitem__, others.shape[1]), minlength=256)
        return cls(fences, np.cumsum(counts) / max(1, counts.sum()))

    def shares(self, column: Callable[[int], np.ndarray], cells: int) -> np.ndarray:
        """For each cell, the share of other cells that are at least as near. ``column`` gives a marker."""
        return self.nearer[_points(self.fences, column, cells)]


def _points(
    fences: list[tuple[int, float, float, int]], column: Callable[[int], np.ndarray], cells: int
) -> np.ndarray:
    total = np.zeros(cells, dtype=np.uint8)
    for marker, low, high, points in fences:
        values = column(marker)
        total += ((values < low) | (values > high)).view(np.uint8) * np.uint8(points)
    return total
