"""Fit gates to some samples and try them on the others."""

from dataclasses import dataclass

import numpy as np

from gtwidgets.sorting.pool import Pool
from gtwidgets.sorting.search import Sketch, sketches, training_of

_SAMPLE_FOLDS, _CELL_FOLDS = 5, 3
_FITTED_TARGETS = 1_500
_NEAREST, _MOST_NEAREST = 800, 5_000


@dataclass(frozen=True)
class Trial:
    """A gate fitted to all cells. ``gated`` marks those that it took when it was fitted without them."""

    sketch: Sketch
    gated: np.ndarray
    purity: float
    recovery: float

    @property
    def f_score(self) -> float:
        return 2 * self.purity * self.recovery / (self.purity + self.recovery) if self.recovery else 0.0


class Trials:
    """``by_sample`` says that whole samples are held out. Otherwise only one has targets to spare."""

    def __init__(self, pool: Pool, most_markers: int, most_levels: int, polygons: bool) -> None:
        self._pool, self._limits, self._polygons = pool, (most_markers, most_levels), polygons
        self._weights = pool.thinned(_FITTED_TARGETS, min(_NEAREST + pool.others // 250, _MOST_NEAREST))
        targets = np.bincount(pool.samples[pool.wanted & (self._weights > 0)], minlength=len(pool.names))
        self.by_sample = bool(targets.sum() - targets.max() >= max(3, 0.05 * targets.sum()))
        if self.by_sample:  # samples are dealt in order of their targets, so that every fold gets some
            dealt = np.argsort(np.argsort(-targets, kind="stable")) % min(_SAMPLE_FOLDS, (targets > 0).sum())
            folds = dealt[pool.samples]
        else:
            folds = np.where(pool.wanted, np.cumsum(pool.wanted), np.cumsum(~pool.wanted)) % _CELL_FOLDS
        self._folds = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
        self._held_out = [(pool.places.take(f, axis=1), pool.binned.take(f, axis=1)) for f in self._folds]

    def run(self, beta: float) -> list[list[Trial]]:
        """For each number of markers from one up: rectangles alone, and then with polygons if allowed."""
        pool = self._pool
        whole = self._fitted(self._weights, beta)
        gated = np.zeros((len(whole), len(whole[0]), len(pool.wanted)), dtype=bool)
        for fold, places in zip(self._folds, self._held_out, strict=True):
            weights = self._weights.copy()
            weights[fold] = 0
            for size, shapes in enumerate(self._fitted(weights, beta)):
                for shape, sketch in enumerate(shapes):
                    gated[size, shape, fold] = sketch.inside_each(*places).all(axis=0)
        return [list(map(self._trial, shapes, masks)) for shapes, masks in zip(whole, gated, strict=True)]

    def _fitted(self, weights: np.ndarray, beta: float) -> list[list[Sketch]]:
        cells = training_of(self._pool.places, self._pool.wanted, weights, beta)
        return sketches(cells, *self._limits, self._polygons)

    def _trial(self, sketch: Sketch, gated: np.ndarray) -> Trial:
        return Trial(sketch, gated, *self._pool.shares(gated))
