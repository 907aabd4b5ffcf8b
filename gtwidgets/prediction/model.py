"""What every model of two groups does, whichever gates it reads: fit, predict, and be judged."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, GatingWarning, listing
from gtwidgets.outcomes.design import design_of
from gtwidgets.prediction.choice import Choice, Pool
from gtwidgets.prediction.performance import Performance
from gtwidgets.study.study import Study, check_study


class GateModel(ABC):
    """A transformer from samples to gates, and a scikit-learn classifier on top. A saved one holds no cells.

    Attributes
    ----------
    features_, classifier_
        The two, fitted.
    groups_
        The case and the control, as the training study spells them.
    """

    case: str
    control: str

    @abstractmethod
    def transformer(self) -> Any:
        """The transformer with this model's settings, not yet fitted."""

    @abstractmethod
    def classifier(self) -> Any:
        """The classifier, not yet fitted."""

    @abstractmethod
    def _describe(self, choice: Any) -> pd.DataFrame:
        """A row for each feature, with its ``gate``, ``higher_in`` and ``importance``."""

    def pool(self, study: Study, executor: Any = None) -> Pool:
        """Check the settings and count the study, which needs no labels."""
        self.classifier()
        pool: Pool = self.transformer().pool(study, self.case, self.control, executor)
        return pool

    def is_case(self, pool: Pool) -> np.ndarray:
        return np.asarray(
            pool.study.column("group")[pool.cells.index] == pool.study.level("group", self.case)
        )

    def fit(self, study: Study, executor: Any = None) -> Self:
        """Choose the gates and fit the classifier, on the case and control samples of a study."""
        pool = self.pool(study, executor)
        self._fit(pool)
        caveats = list(design_of(study, list(pool.cells.index), self.is_case(pool), None).confounders)
        if self._importances.empty:
            caveats.append("No gate is left to predict from, so every sample is given the probability 0.5.")
        for caveat in caveats:
            warnings.warn(caveat, GatingWarning, stacklevel=2)
        return self

    def predict_held_out(self, choice: Choice, is_case: np.ndarray, training: np.ndarray) -> np.ndarray:
        """The probabilities that a model of the ``training`` samples gives the others."""
        fitted = self._trained(choice.values[training], is_case[training])
        return _probability(fitted, choice.values[~training], _odds(is_case[training]))

    @property
    def importances(self) -> pd.DataFrame:
        """The features by falling ``importance``, each with its ``gate`` and ``higher_in``."""
        self._check_fitted()
        return self._importances.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    @property
    def cell_cap_(self) -> int | None:
        """Where the training groups' cell counts differ, every sample is thinned to this many. Else None."""
        return self.features_.counter_.cell_cap  # type: ignore[no-any-return]

    def predict_proba(self, study: Study) -> pd.Series:
        """Each sample's probability of the case group, were both equally common. It needs no groups.

        The training study's pre-gates are applied, unless the study has them already. Thresholds that the
        study was given are used, and otherwise the training study's: none is estimated anew. Samples with
        fewer than ``min_events`` cells are left out, with a warning.
        """
        self._check_fitted()
        check_study(study)
        counts = self.features_.counter_.count(study)
        large = _large_enough(counts.cells, study.names, self._least_cells)
        probability = _probability(self.classifier_, self.features_.measure_(counts)[large], self._odds)
        return pd.Series(probability, pd.Index(study.names)[large], name="probability")

    def predict(self, study: Study) -> pd.Series:
        """Each sample's likelier group. An even vote goes to the control group."""
        is_case = self.predict_proba(study) > 0.5
        return is_case.map({True: self.groups_[0], False: self.groups_[1]}).rename("group")

    def evaluate(self, study: Study) -> Performance:
        """Judge the model on the case and control samples of another cohort."""
        self._check_fitted()
        check_study(study)
        study = study.select(group=self.groups_)
        if seen := self.features_.counter_.cohort.seen_in(study):
            raise GatingError(
                f"The model was fitted to {listing(seen)}, so it would score well on them regardless. "
                "Judge it on other samples, or with gt.cross_validate."
            )
        probability = self.predict_proba(study)
        groups = study.column("group")[probability.index]
        is_case = groups == study.level("group", self.groups_[0])
        if is_case.nunique() < 2:
            raise GatingError(f"Only {groups.iloc[0]} has samples with enough cells. Lower min_events.")
        small = [name for name in study.names if name not in probability.index]
        notes = [f"Left out, with too few cells: {listing(small)}."] if small else []
        predictions = pd.DataFrame({"group": groups, "is_case": is_case, "probability": probability})
        return Performance(predictions, notes)

    def _fit(self, pool: Pool) -> Any:
        is_case = self.is_case(pool)
        choice = pool.choose(is_case, np.ones(len(is_case), dtype=bool))
        self.groups_ = tuple(pool.study.level("group", group) for group in (self.case, self.control))
        self.features_ = self.transformer().keep(pool, choice)
        self.classifier_ = self._trained(choice.values, is_case)
        self._odds, self._least_cells = _odds(is_case), pool.least_cells
        self._importances = self._describe(choice)
        return choice

    def _trained(self, values: np.ndarray, is_case: np.ndarray) -> Any:
        return self.classifier().fit(values, is_case) if values.shape[1] else None

    def _check_fitted(self) -> None:
        if "features_" not in vars(self):
            raise GatingError("This model is not fitted yet. Call its fit(study) first.")


def _odds(is_case: np.ndarray) -> float:
    return float(is_case.sum() / (~is_case).sum())


def _probability(classifier: Any, values: np.ndarray, odds: float) -> np.ndarray:
    """The groups count as equally common. Otherwise a fold that held out more cases would lean to control."""
    if classifier is None:
        return np.full(len(values), 0.5)
    votes = classifier.predict_proba(values)[:, 1]
    return np.asarray(votes / (votes + (1 - votes) * odds))


def _large_enough(cells: np.ndarray, names: list[str], least: int) -> np.ndarray:
    small = listing((f"{name} ({n:,})" for name, n in zip(names, cells, strict=True) if n < least), 60)
    if (cells < least).all():
        raise GatingError(
            f"No sample has {least:,} cells inside the pre-gates: {small}. Check the pre-gates."
        )
    if small:
        warnings.warn(f"Left out, with fewer than {least:,} cells: {small}.", GatingWarning, stacklevel=3)
    return cells >= least
