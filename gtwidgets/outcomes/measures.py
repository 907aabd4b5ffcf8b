"""Outcomes that are measured: a number, and the time to an event."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, listing
from gtwidgets.outcomes.columns import check_varies, numbers_in, with_values
from gtwidgets.outcomes.cox import fit_cox
from gtwidgets.outcomes.design import Design
from gtwidgets.outcomes.events import events_in
from gtwidgets.outcomes.kept import kept_with_sheet
from gtwidgets.outcomes.model import Kind, basis_of, normal_scores
from gtwidgets.outcomes.outcome import Outcome
from gtwidgets.study.study import Study

LEAST_EVENTS = 5
SHORT, LONG = "short survival", "long survival"


@dataclass(frozen=True)
class Survival:
    """The time to an event, with censoring, as an ``outcome`` of `grow_tree`.

    Parameters
    ----------
    time
        The sheet's column with the time to the event, or else to the last follow-up.
    event
        The column that says whether it happened: 1 or 0, yes or no, dead or alive, relapsed or censored.
    """

    time: str
    event: str


@dataclass(frozen=True)
class Number(Outcome):
    """A column of numbers. Its sides are the samples above ``cut``, and the others."""

    column: str = ""
    cut: float = 0
    kind: ClassVar[Kind] = "number"

    @classmethod
    def of(cls, study: Study, column: str) -> "Number":
        cells = numbers_in(study, column, study.names)
        check_varies(cells)
        cuts = np.unique(cells)[:-1]
        cut = cuts[np.abs((cells.to_numpy() > cuts[:, None]).mean(axis=1) - 0.5).argmin()]
        for side in (cells > cut, cells <= cut):
            if side.sum() < 2:
                raise GatingError(
                    f"Only one sample stands apart in {cells.name}: {with_values(cells[side])}. It takes at "
                    "least two with higher values and two with lower ones."
                )
        return cls(f"high {cells.name}", f"low {cells.name}", column=str(cells.name), cut=float(cut))

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def arguments(self) -> dict[str, Any]:
        return {
            "case": None if self.case == self._high else self.case,
            "control": None,
            "outcome": self.column,
        }

    @property
    def subject(self) -> str:
        return self.column

    @property
    def notes(self) -> list[str]:
        return [
            f"The test uses every sample's {self.column}, and the effect is the slope in percentage points "
            "for each unit of it. The tree's enrichment is for each standard deviation. For the means, "
            f"{self._high} is above {self.cut:g}.",
            *super().notes,
        ]

    def claim(self, higher_in: str) -> str:
        return f"{'rises' if higher_in == self._high else 'falls'} with {self.column}"

    def higher_in(self, aim: int, effect: float) -> str:
        return f"low {self.column}" if effect < 0 else self._high

    @kept_with_sheet
    def group_of(self, study: Study) -> pd.Series:
        above = numbers_in(study, self.column, study.names) > self.cut
        return above.map({True: self._high, False: f"low {self.column}"})

    def values(self, study: Study, names: Sequence[str]) -> np.ndarray:
        return numbers_in(study, self.column, names).to_numpy()

    @property
    def _high(self) -> str:
        return f"high {self.column}"

    def measured(self, study: Study, names: Sequence[str]) -> np.ndarray:
        return self.values(study, names)[:, None]

    def _scores(
        self, in_case: np.ndarray, measured: np.ndarray, covariates: np.ndarray, level_of: np.ndarray
    ) -> np.ndarray:
        return normal_scores(measured[:, 0])[:, None] * (1 if self.case == self._high else -1)


@dataclass(frozen=True)
class TimeToEvent(Outcome):
    """Survival. Its sides are the samples whose event came sooner than was to be expected, and the others."""

    time: str = ""
    event: str = ""
    kind: ClassVar[Kind] = "survival"

    @classmethod
    def of(cls, study: Study, survival: Survival) -> "TimeToEvent":
        times, events = (
            numbers_in(study, survival.time, study.names),
            events_in(study, survival.event, study.names),
        )
        if (times < 0).any():
            raise GatingError(f"The {times.name} cannot be negative: {with_values(times[times < 0])}.")
        outcome = cls(SHORT, LONG, time=str(times.name), event=str(events.name))
        outcome._check_events(list(events.index[events]))
        check_varies(times)
        return outcome

    @property
    def columns(self) -> tuple[str, ...]:
        return self.time, self.event

    @property
    def arguments(self) -> dict[str, Any]:
        case = None if self.case == SHORT else self.case
        return {"case": case, "control": None, "outcome": Survival(self.time, self.event)}

    @property
    def subject(self) -> str:
        return f"survival ({self.time}, {self.event})"

    @property
    def notes(self) -> list[str]:
        return [
            "The test and the tree use every sample's time, with censoring. The effect is the hazard ratio "
            "for one standard deviation more. Means and plots of cells set the events that came sooner than "
            f"expected ({SHORT}, in tables) against all other samples, even those censored early ({LONG}).",
            *super().notes,
        ]

    def claim(self, higher_in: str) -> str:
        return f"goes with {'shorter' if higher_in == SHORT else 'longer'} survival"

    def higher_in(self, aim: int, effect: float) -> str:
        return LONG if effect < 1 else SHORT

    @kept_with_sheet
    def group_of(self, study: Study) -> pd.Series:
        early = self.values(study, study.names) > 0
        return pd.Series(np.where(early, SHORT, LONG), study.names, dtype=object)

    def values(self, study: Study, names: Sequence[str]) -> np.ndarray:
        """Log-rank scores."""
        measured = self.measured(study, names)
        return _martingales(measured, np.empty((len(names), 0)), np.zeros(len(names), dtype=int)).round(12)

    def design(self, study: Study, names: Sequence[str]) -> Design:
        design, events = super().design(study, names), events_in(study, self.event, names).to_numpy()
        self._check_events(
            list(dict(zip(design.unit_of[events], np.array(names)[events], strict=True)).values())
        )
        return design

    def _check_events(self, samples: list[str]) -> None:
        if len(samples) < LEAST_EVENTS:
            raise GatingError(
                f"There are too few events in the column {self.event}: {len(samples)} "
                f"({listing(samples) or 'no sample has one'}). Survival needs at least {LEAST_EVENTS}, in "
                "independent samples."
            )

    def measured(self, study: Study, names: Sequence[str]) -> np.ndarray:
        return np.column_stack([numbers_in(study, self.time, names), events_in(study, self.event, names)])

    def _scores(
        self, in_case: np.ndarray, measured: np.ndarray, covariates: np.ndarray, level_of: np.ndarray
    ) -> np.ndarray:
        return _martingales(measured, covariates, level_of)[:, None] * (1 if self.case == SHORT else -1)


def _martingales(measured: np.ndarray, covariates: np.ndarray, level_of: np.ndarray) -> np.ndarray:
    """Their sum of products with a gate's values is the numerator of Cox's score test of that gate."""
    terms = basis_of(covariates, level_of) * np.sqrt(len(level_of))
    return np.asarray(fit_cox(terms[None], measured[:, 0], measured[:, 1], level_of).martingales[0])
