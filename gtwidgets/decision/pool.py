"""The cells that trees learn from: a few markers, pooled over a study's samples."""

from bisect import bisect_right
from collections.abc import Sequence
from decimal import ROUND_CEILING, Context

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gtwidgets.decision.learner import Examples
from gtwidgets.errors import GatingError
from gtwidgets.gates import Threshold, value_for
from gtwidgets.lazy import lazy
from gtwidgets.study.study import Study
from gtwidgets.tasks import stream_tasks
from gtwidgets.thresholds.estimate import NEVER_ESTIMATED

MAX_VALUES = 100_000_000  # cells × markers
ALL, PRODUCERS = "all", "producers"


class Pool:
    """The target and its predictors, in the cells that have a value for each of them.

    ``values`` and ``positive`` are (markers, cells) with the target first, and ``starts`` says where each
    sample begins. A predictor such as FSC-A may have no threshold, and is then positive in no cell.
    """

    def __init__(self, study: Study, target: str, predictors: Sequence[str]) -> None:
        self.study, self.target, self.predictors = study, target, list(predictors)
        self.markers = [target, *predictors]
        self.dimensions = [study.panel.find(name).dimension for name in self.markers]
        total = int(study.n_cells.sum())
        if total * len(self.markers) > MAX_VALUES:
            raise GatingError(
                f"{total:,} cells × {len(self.markers)} markers is more than the {MAX_VALUES:,} values that "
                "decision trees can hold. Pre-gate the study, select some samples, or name fewer predictors."
            )
        self.thresholds = study.cuts([target]) | _thresholds(study, predictors)
        parts = [
            part.compress(np.isfinite(part).all(axis=0), axis=1)
            for part in stream_tasks(lambda tube: tube.values(self.dimensions), study.tubes, "Reading")
        ]
        self.starts = np.cumsum([0, *(part.shape[1] for part in parts)])
        self.values = np.concatenate(parts, axis=1, dtype=np.float64)
        self.n_missing = total - len(self)
        self.positive = np.zeros(self.values.shape, bool)
        for name, cells in self.samples.items():
            cuts = [value_for(self.thresholds.get(marker, np.inf), name) for marker in self.markers]
            self.positive[:, cells] = self.values[:, cells] > np.array(cuts)[:, None]

    def __len__(self) -> int:
        return int(self.values.shape[1])

    @property
    def samples(self) -> dict[str, slice]:
        """Each sample's cells."""
        return dict(zip(self.study.names, map(slice, self.starts, self.starts[1:]), strict=True))

    def threshold(self, marker: str) -> float:
        """A marker's threshold: the median where it differs by sample, and NaN if it has none."""
        cut = self.thresholds.get(marker, np.nan)
        return cut if isinstance(cut, float) else float(np.median([value_for(cut, n) for n in self.samples]))

    def tubes(self, population: str) -> np.ndarray:
        """Which cells are in a population. Producers are positive for the target or for any predictor."""
        return np.asarray(self.positive.any(axis=0) | (population == ALL))

    def examples(self, population: str) -> Examples:
        """A population, sorted for learning."""
        return self._producers if population == PRODUCERS else self._everyone

    def readable(self, feature: int, cut: float) -> float:
        """A short number, of three digits or more, that parts the cells just as a predictor's cut does."""
        values, order = self._everyone.values[feature], self._everyone.order[feature]
        following = values[order[bisect_right(order, cut, key=values.__getitem__)]]
        for digits in range(3, 17):
            short = float(Context(prec=digits, rounding=ROUND_CEILING).create_decimal(repr(float(cut))))
            if short < following:
                return short
        return float(cut)

    def percent_positive(self) -> pd.DataFrame:
        """Samples × markers."""
        rows = {
            name: percent(np.count_nonzero(self.positive[:, cells], axis=1), cells.stop - cells.start)
            for name, cells in self.samples.items()
        }
        return pd.DataFrame(rows, index=self.markers).T[list(self.thresholds)]

    def coexpression(self) -> pd.DataFrame:
        """Of the cells positive for a row's marker, the percentage positive for each other, and for none."""
        names = list(self.thresholds)
        positive = self.positive[[self.markers.index(name) for name in names]]
        bits = np.packbits(positive, axis=1)
        columns = np.vstack([bits, np.packbits(positive.sum(axis=0, dtype=np.uint16) == 1)])
        both = np.array([np.bitwise_count(row & columns).sum(axis=1) for row in bits])
        return pd.DataFrame(percent(both, both.diagonal()[:, None]), index=names, columns=[*names, "alone"])

    @lazy
    def _everyone(self) -> Examples:
        return Examples.of(self.values[1:], self.positive[0], 2)

    @lazy
    def _producers(self) -> Examples:
        kept = self.tubes(PRODUCERS)
        return Examples.of(self.values[1:, kept], self.positive[0, kept], 2)


def percent(part: ArrayLike, whole: ArrayLike) -> np.ndarray:
    """A percentage, or NaN of nothing."""
    return 100 * np.asarray(part) / np.where(np.asarray(whole) > 0, whole, np.nan)


def _thresholds(study: Study, markers: Sequence[str]) -> dict[str, Threshold]:
    return study.cuts(
        n for n in markers if n in study.given or study.panel.find(n).kind not in NEVER_ESTIMATED
    )
