"""What every model does, whichever gates it reads: fit, predict, and be judged."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from gtwidgets.errors import GatingError, GatingWarning, Interface, listing, worded
from gtwidgets.outcomes.choice import outcome_of
from gtwidgets.outcomes.design import Design, Within, design_of, strata_on_paper
from gtwidgets.outcomes.measures import Survival
from gtwidgets.outcomes.outcome import Outcome
from gtwidgets.outcomes.strata import Strata
from gtwidgets.prediction.choice import Pool
from gtwidgets.prediction.goals import Goal, GroupGoal, goal_of
from gtwidgets.prediction.performance import Performance
from gtwidgets.prediction.targets import targets_of
from gtwidgets.study.study import Study, check_study

NO_COVARIATES = (
    "A model predicts from the cells alone, and so is not adjusted for covariates. Leave them out, or set "
    "them beside the columns of gt.GateFeatures in a model of your own."
)
_PREDICTION = Interface("prediction", lambda setting: None)


def caveats_of(design: Design) -> list[str]:
    """A design's confounders, without the remedies that only a test has."""
    return [worded(caveat, _PREDICTION) for caveat in design.confounders]


def time_column(strata: Strata) -> dict[str, Any]:
    """The column ``at`` of `Performance.predictions`, if donors have several time points or tissues."""
    if not strata.are_repeats:
        return {}
    return {"at": pd.Categorical.from_codes(strata.stratum_of, pd.Index(strata.names))}


def scores_by_time(result: Performance) -> str:
    return "; ".join(f"{name}: {own.score:.2f}" for name, own in result.by_time.items())


@dataclass(frozen=True, eq=False)
class Trained:
    """A fitted scikit-learn estimator and, for groups, each one's share of the training samples."""

    estimator: Any
    priors: np.ndarray | None

    def predictions(self, values: np.ndarray) -> np.ndarray:
        """Groups count as equally common. Otherwise a fold that held out more cases would lean to control."""
        if self.priors is None:
            return np.asarray(self.estimator.predict(values))[:, None]
        votes = self.estimator.predict_proba(values) / self.priors
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))


class GateModel(ABC):
    """A transformer from samples to gates, and a scikit-learn estimator on top. A saved one holds no cells.

    Attributes
    ----------
    features_, classifier_
        The two, fitted. For a number or survival, the second is a regressor.
    groups_
        The case and the control as the training study spells them, or all the groups.
    """

    case: Any
    control: Any
    outcome: str | Survival | None

    @abstractmethod
    def transformer(self) -> Any:
        """The transformer with this model's settings, not yet fitted."""

    @abstractmethod
    def classifier(self) -> Any:
        """The estimator for groups, not yet fitted."""

    @abstractmethod
    def regressor(self) -> Any:
        """The estimator for a number or survival, not yet fitted."""

    @abstractmethod
    def _describe(self, choice: Any) -> pd.DataFrame:
        """A row for each feature, with its ``gate``, ``higher_in`` and ``importance``."""

    def outcome_in(self, study: Study) -> Outcome:
        check_study(study)
        return outcome_of(study, self.case, self.control, self.outcome)

    def pool(self, study: Study, executor: Any = None) -> Pool:
        """Check the settings and count the study, which needs no labels."""
        self.classifier()
        pool: Pool = self.transformer().pool(study, self.outcome_in(study), executor)
        return pool

    def goal_and_truth(self, pool: Pool) -> tuple[Goal, np.ndarray]:
        goal = goal_of(self.outcome_in(pool.study))
        return goal, goal.truth(pool.study, list(pool.cells.index))

    def design(self, pool: Pool, within: Within) -> Design:
        outcome, names = self.outcome_in(pool.study), list(pool.cells.index)
        return design_of(pool.study, names, outcome.values(pool.study, names), within, outcome.columns)

    def fit(self, study: Study, executor: Any = None) -> Self:
        """Choose the gates and fit the estimator, on those samples of a study that have the outcome.

        If donors have several time points or tissues, select one first.
        """
        pool = self.pool(study, executor)
        design = self.design(pool, None)
        if design.strata.are_repeats:
            raise GatingError(
                f"Donors have samples at {listing(design.strata.names)}, and a model is for one of these: "
                "a rise at one and a fall at another would cancel. Fit it to study.select(...), with one "
                f"{' and '.join(design.strata.columns)}. To pool them, use study.with_roles(time=None)."
            )
        self._fit(pool, np.ones(len(pool.cells), dtype=bool))
        caveats = caveats_of(design)
        if self._importances.empty:
            given = "the probability 0.5" if self._has_two_groups else "the same prediction"
            caveats.append(f"No gate is left to predict from, so every sample is given {given}.")
        for caveat in caveats:
            warnings.warn(caveat, GatingWarning, stacklevel=2)
        return self

    def trained(self, goal: Goal, values: np.ndarray, truth: np.ndarray) -> Trained:
        """The estimator on some samples' (samples, features) values."""
        if not isinstance(goal, GroupGoal):
            regressor = self.regressor() if values.shape[1] else DummyRegressor()
            return Trained(regressor.fit(values, goal.to_fit(truth)), None)
        classifier = self.classifier() if values.shape[1] else DummyClassifier()
        return Trained(classifier.fit(values, truth), np.bincount(truth) / len(truth))

    @property
    def importances(self) -> pd.DataFrame:
        """The features by falling ``importance``, each with its ``gate`` and ``higher_in``."""
        self._check_fitted()
        return self._importances.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    @property
    def cell_cap_(self) -> int | None:
        """Where the training groups' cell counts differ, every sample is thinned to this many. Else None."""
        return self.features_.counter_.cell_cap  # type: ignore[no-any-return]

    def predict_proba(self, study: Study) -> pd.Series | pd.DataFrame:
        """Each sample's probability of the case group, were both equally common. It needs no groups.

        Three or more groups give a column for each. The training study's pre-gates are applied, unless the
        study has them already. Thresholds that the study was given are used, and otherwise the training
        study's: none is estimated anew. Samples with fewer than ``min_events`` cells are left out, with a
        warning.
        """
        self._check_fitted()
        if not isinstance(self._goal, GroupGoal):
            raise GatingError("Only groups have probabilities. For a number or a risk, call predict.")
        names, predictions = self._predictions(study)
        if self._has_two_groups:
            return pd.Series(predictions[:, 1], names, name="probability")
        return pd.DataFrame(predictions, names, self.groups_)

    def predict(self, study: Study) -> pd.Series:
        """Each sample's likeliest group, its number, or its risk. An even vote goes to the control group."""
        names, predictions = self._predictions(study)
        if isinstance(self._goal, GroupGoal):
            return pd.Series(self._goal.likeliest(predictions), names, name="group")
        return pd.DataFrame(self._goal.predicted(predictions), names).iloc[:, 0]

    def evaluate(self, study: Study) -> Performance:
        """Judge the model on another cohort. Samples of other groups than its own are passed over."""
        self._check_fitted()
        check_study(study)
        goal = self._goal
        study = goal.judged(study)
        if seen := self.features_.counter_.cohort.seen_in(study):
            raise GatingError(
                f"The model was fitted to {listing(seen)}, so it would score well on them regardless. "
                "Judge it on other samples, or with gt.cross_validate."
            )
        names, predictions = self._predictions(study)
        truth = goal.truth(study, names)
        strata = strata_on_paper(study, names, goal.strata(truth), self._outcome_columns)
        table = pd.DataFrame(goal.observed(truth) | time_column(strata) | goal.predicted(predictions), names)
        if isinstance(goal, GroupGoal) and len(left := set(table["group"])) < len(goal.groups):
            verb = "has" if len(left) == 1 else "have"
            raise GatingError(
                f"Only {listing(sorted(left))} {verb} samples with enough cells. Lower min_events."
            )
        targets_of(truth)  # which refuses an outcome that never varies
        small = [name for name in study.names if name not in names]
        result = Performance(table, [f"Left out, with too few cells: {listing(small)}."] if small else [])
        if result.by_time:
            pooled = " and ".join(strata.columns)
            result.notes.append(f"That score pools every {pooled}. Apart, they are {scores_by_time(result)}.")
        return result

    @property
    def _has_two_groups(self) -> bool:
        return isinstance(self._goal, GroupGoal) and len(self.groups_) == 2

    def _predictions(self, study: Study) -> tuple[list[str], np.ndarray]:
        """For the samples that have enough cells."""
        self._check_fitted()
        check_study(study)
        counts = self.features_.counter_.count(study)
        large = _large_enough(counts.cells, study.names, self._least_cells)
        names = [name for name, kept in zip(study.names, large, strict=True) if kept]
        return names, self._trained.predictions(self.features_.measure_(counts)[large])

    def _fit(self, pool: Pool, training: np.ndarray) -> Any:
        self._goal, truth = self.goal_and_truth(pool)
        self._outcome_columns = self.outcome_in(pool.study).columns
        choice = pool.choose(truth, training)
        self.groups_, self._least_cells = self._goal.groups, pool.least_cells
        self.features_ = self.transformer().keep(pool, choice)
        self._trained = self.trained(self._goal, choice.values[training], truth[training])
        self.classifier_ = self._trained.estimator
        self._importances = self._describe(choice)
        return choice

    def __sklearn_clone__(self) -> Self:
        return replace(self)  # type: ignore[type-var]

    def _check_fitted(self) -> None:
        if "features_" not in vars(self):
            raise GatingError("This model is not fitted yet. Call its fit(study) first.")


def _large_enough(cells: np.ndarray, names: list[str], least: int) -> np.ndarray:
    small = listing((f"{name} ({n:,})" for name, n in zip(names, cells, strict=True) if n < least), 60)
    if (cells < least).all():
        raise GatingError(
            f"No sample has {least:,} cells inside the pre-gates: {small}. Check the pre-gates."
        )
    if small:
        warnings.warn(f"Left out, with fewer than {least:,} cells: {small}.", GatingWarning, stacklevel=4)
    return cells >= least
