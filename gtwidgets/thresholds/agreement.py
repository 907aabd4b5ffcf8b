"""What the other markers say of a marker: which cells should lack it, and which should have it.

Each marker is predicted from all the others by least squares, and the cells are put in strata by that
prediction. A cut between two kinds of cell parts the strata; a cut through one kind's spread does not.
"""

import numpy as np

from gtwidgets.tasks import one_blas_thread
from gtwidgets.thresholds.density import BINS

MOST_CELLS = 24_000
TELLING = 0.15  # of `Agreement.explained`, under which the other markers say nothing of a cut
_CELLS_PER_BEND, _CELLS_PER_LINE = 20, 10  # with fewer for each term, a regression would learn noise
_KNOTS = (BINS * 0.36, BINS * 0.64)  # each marker enters as a line that bends at the thirds of its range
# The shares of cells below each stratum. Those at the top are thin, as positive cells are often few.
_STRATA = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99])
_FEWEST_CELLS = 300  # to fill the strata
_LOWEST_STRATA = 4
_FEW = 0.01  # fewer cells than this may agree on every marker because they are clumps


class Agreement:
    """One marker's cells by stratum and bin."""

    def __init__(self, counts: np.ndarray) -> None:
        under = counts.cumsum(axis=1)
        sizes = np.maximum(under[:, -1:], 1)
        share = under.sum(axis=0) / sizes.sum()
        between = (sizes * (under / sizes - share) ** 2).sum(axis=0) / sizes.sum()
        # For a cut above each bin, the share of the variance of + and - that the strata explain.
        self.explained: np.ndarray = between / (share * (1 - share) + _FEW)
        negatives = under[:_LOWEST_STRATA].sum(axis=0)
        # The bin at which the cells that are least likely to have the marker end.
        self.negative_edge = int(negatives.searchsorted(0.985 * negatives[-1]))


class Predictions:
    """``places`` is (markers, cells), in bins of each marker's density."""

    @one_blas_thread()
    def __init__(self, places: np.ndarray) -> None:
        self._bins = places.astype(np.uint8)
        markers, cells = places.shape
        knots = _KNOTS if cells >= _CELLS_PER_BEND * markers * (1 + len(_KNOTS)) else ()
        self._predicted = None
        if markers > 1 and cells >= max(_CELLS_PER_LINE * markers, _FEWEST_CELLS):
            terms = np.concatenate([places, *(np.maximum(places - np.float32(knot), 0) for knot in knots)])
            terms -= terms.mean(axis=1, keepdims=True)
            self._predicted = _coefficients(terms, len(places)).astype(terms.dtype) @ terms

    def agreement(self, marker: int) -> Agreement | None:
        """None if there are no other markers, or too few cells to learn from."""
        if self._predicted is None:
            return None
        predicted = self._predicted[marker]
        bounds = np.sort(predicted)[(_STRATA * len(predicted)).astype(int)]
        # Several times as fast as a binary search among so few bounds.
        strata = (predicted > bounds[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8).astype(np.uint16)
        counts = np.bincount(strata * BINS + self._bins[marker], minlength=(len(_STRATA) + 1) * BINS)
        return Agreement(counts.reshape(-1, BINS))


def _coefficients(terms: np.ndarray, markers: int) -> np.ndarray:
    """(markers, terms): each marker's regression on the terms of the others, all from one inverse."""
    covariance = (terms @ terms.T).astype(np.float64) / terms.shape[1]
    precision = np.linalg.inv(covariance + np.eye(len(terms)))  # the ridge is one bin, squared
    coefficients = np.empty((markers, len(terms)))
    for marker in range(markers):
        own = np.arange(marker, len(terms), markers)
        coefficients[marker] = -np.linalg.solve(precision[np.ix_(own, own)], precision[own])[0]
        coefficients[marker, own] = 0
    return coefficients
