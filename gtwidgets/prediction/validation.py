"""Cross-validate a model, with everything that sees labels inside the training fold."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, GatingWarning, check_whole, suggestion
from gtwidgets.evidence.search_test import MAX_PERMUTATIONS
from gtwidgets.outcomes.design import Design, Within
from gtwidgets.outcomes.factors import firsts, kinds
from gtwidgets.outcomes.measures import Survival
from gtwidgets.prediction.choice import Choice, Pool
from gtwidgets.prediction.classifier import GatingClassifier
from gtwidgets.prediction.folds import check_folds, deal
from gtwidgets.prediction.forest import GatingForest
from gtwidgets.prediction.goals import Goal
from gtwidgets.prediction.model import NO_COVARIATES, GateModel, caveats_of, scores_by_time, time_column
from gtwidgets.prediction.node_features import NodePool, check_quantile
from gtwidgets.prediction.performance import TWO_GROUPS, Performance
from gtwidgets.study.study import Study
from gtwidgets.tasks import progress

_MODELS: dict[str, Any] = {"gates": GatingClassifier, "forest": GatingForest}


def cross_validate(
    study: Study,
    case: str | Iterable[str] | None = None,
    control: str | Iterable[str] | None = None,
    depth: int = 3,
    folds: int = 5,
    seed: int = 0,
    *,
    outcome: str | Survival | None = None,
    model: str | None = None,
    permutations: int = 0,
    within: Within = "auto",
    executor: Any = None,
    **options: Any,
) -> "CrossValidation":
    """Predict each sample with a model that has seen neither it nor its donor.

    The gates are chosen anew in each training fold, from counts that are made once. Where donors have
    several time points or tissues, each has models of its own: see `Performance.by_time`.

    Parameters
    ----------
    case, control, outcome
        What to predict, as in `grow_tree`.
    folds, seed
        Donors are dealt at random into folds, each with its share of the outcomes and of the batches.
    model
        "gates" for `GatingClassifier`, or "forest" for the paper's `GatingForest`. By default the first,
        unless an option is given that only the forest has.
    permutations, within
        To get `CrossValidation.p_value`, repeat everything on this many relabellings, which move as in
        `GatingTree.test`.
    options
        Other settings of the model.

    Examples
    --------
    >>> import gtwidgets as gt
    >>> gt.cross_validate(gt.simulate(), case="case", control="control").auc > 0.9
    True
    """
    check_whole("folds", folds, 2)
    check_whole("seed", seed, 0)
    check_whole("permutations", permutations, 0, MAX_PERMUTATIONS)
    if options.pop("adjust_for", None):
        raise GatingError(NO_COVARIATES)
    compared = {"case": case, "control": control, "outcome": outcome}
    chosen = _model(model, {**compared, "depth": depth, **options}, seed)
    pool = chosen.pool(study, executor)
    design, (goal, truth) = chosen.design(pool, within), chosen.goal_and_truth(pool)
    check_folds(design, goal.observed(truth).get("group"), folds)
    for caveat in caveats_of(design):
        warnings.warn(caveat, GatingWarning, stacklevel=2)
    return CrossValidation(_Trial(chosen, pool, design, goal, truth, folds, seed), permutations)


def _model(name: str | None, settings: dict[str, Any], seed: int) -> GateModel:
    takes = {kind: {field.name for field in fields(model)} for kind, model in _MODELS.items()}
    if name is None:
        name = "gates" if takes["gates"].issuperset(settings) or "gates" in settings else "forest"
    if name not in _MODELS:
        raise GatingError(f"There is no model {name!r}. {suggestion(str(name), _MODELS)}")
    for unknown in settings.keys() - takes[name]:
        raise GatingError(
            f"This model has no setting {unknown!r}. {suggestion(unknown, sorted(takes[name]))}"
        )
    return GatingForest(**settings, seed=seed) if name == "forest" else GatingClassifier(**settings)


@dataclass(frozen=True, eq=False)
class _Trial:
    model: GateModel
    pool: Pool
    design: Design
    goal: Goal
    truth: np.ndarray
    folds: int
    seed: int

    def predictions(self) -> tuple[pd.DataFrame, list[Choice]]:
        """Each sample's outcome, its fold and its prediction from the other folds, and each fold's gates."""
        goal, truth = self.goal, self.truth
        fold_of = deal(self.design, goal.strata(truth), self.folds, self.seed)
        strata = self.design.strata
        time_of = strata.stratum_of if strata.are_repeats else np.zeros_like(fold_of)
        part_of = fold_of * len(strata.names) + time_of
        parts, choices = [], []
        for part, first in zip(np.unique(part_of), firsts(part_of), strict=True):
            training = self._narrowed(fold_of != fold_of[first], time_of == time_of[first])
            choices.append(choice := self.pool.choose(truth, training))
            trained = self.model.trained(goal, choice.values[training], truth[training])
            parts.append(trained.predictions(choice.values[part_of == part]))
        predicted = np.empty((len(truth), parts[0].shape[1]))
        predicted[np.argsort(part_of, kind="stable")] = np.concatenate(parts)
        columns = (
            goal.observed(truth) | time_column(strata) | {"fold": fold_of + 1} | goal.predicted(predicted)
        )
        return pd.DataFrame(columns, self.pool.cells.index), choices

    def _narrowed(self, training: np.ndarray, same_time: np.ndarray) -> np.ndarray:
        """The training samples of one time point or tissue, if it has two donors of each outcome."""
        outcomes, donors = self.goal.strata(self.truth), self.design.kin_of
        for own in (training & (outcomes == outcome) for outcome in np.unique(outcomes)):
            if kinds(donors[own & same_time]) < min(2, kinds(donors[own])):
                return training
        return training & same_time

    def performance(self) -> Performance:
        return Performance(self.predictions()[0])

    def forest(self) -> tuple[GatingForest, NodePool]:
        """The forest with the model's settings, and its counts."""
        if isinstance(self.model, GatingForest) and isinstance(self.pool, NodePool):
            return self.model, self.pool
        settings = {name: value for name, value in vars(self.model).items() if name != "gates"}
        forest = GatingForest(**settings, seed=self.seed)
        return forest, forest.transformer().pool(self.pool.study, forest.outcome_in(self.pool.study))

    def null_scores(self, permutations: int) -> np.ndarray:
        design, rng = self.design, np.random.default_rng(self.seed)
        if design.has_two_groups:
            by_unit = design.labellings(permutations, rng)
        else:
            by_unit = self.truth[firsts(design.unit_of)][design.orders(permutations, rng)]
        scores = (replace(self, truth=own[design.unit_of]).performance().score for own in by_unit)
        return np.array(list(progress(scores, "Permuting", len(by_unit))))


class CrossValidation(Performance):
    """What `cross_validate` found. ``predictions`` also gives each sample's ``fold``, from 1.

    ``null_scores`` holds the `score` under each relabelling, and ``p_value`` the share of them that is as
    high as the observed one. Without permutations they are empty and None.
    """

    def __init__(self, trial: _Trial, permutations: int) -> None:
        self._trial: _Trial | None = trial
        predictions, choices = trial.predictions()
        super().__init__(predictions)
        self.notes += _notes(trial.design, self, choices)

        self.null_scores, self.p_value = np.empty(0), None
        if permutations:
            self.null_scores = trial.null_scores(permutations)
            self.p_value = float(np.mean(self.null_scores >= self.score))
            told = f"p = {self.p_value:.2g}, by {len(self.null_scores):,} relabellings."
            self.notes += [told, *trial.design.notes]
        self.notes += [*caveats_of(trial.design), *trial.pool.notes]

    def sweep(self, quantiles: Iterable[float] = (0, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)) -> pd.DataFrame:
        """The forest's `measures`, such as auc, at each quantile of the score, on the same folds.

        The best of them was chosen with the held-out labels, and so is optimistic.
        """
        chosen, rows = list(quantiles), []
        for quantile in chosen:
            check_quantile(quantile)
        if self._trial is None:
            raise GatingError("A saved result holds no cells to sweep over. Run cross_validate again.")
        forest, pool = self._trial.forest()
        for quantile in chosen:
            trial = replace(self._trial, model=forest, pool=replace(pool, quantile=quantile))
            rows.append({"quantile": quantile, **trial.performance().measures})
        return pd.DataFrame(rows, columns=["quantile", *self.measures])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_trial": None}  # it holds the cells


def _notes(design: Design, result: Performance, choices: list[Choice]) -> list[str]:
    notes = [f"Each sample was predicted in one of {result.predictions['fold'].nunique()} folds."]
    fits = "fits" if design.strata.are_repeats else "folds"
    if design.strata.are_repeats:
        notes.append(
            f"Each {' and '.join(design.strata.columns)} has models of its own, where it has enough donors. "
            f"The scores are {scores_by_time(result)}."
        )
    if kinds(design.kin_of) < len(design.kin_of):
        notes.append("The samples of one donor stay in one fold.")
    if caps := [choice.cell_cap for choice in choices if choice.cell_cap]:
        notes.append(
            f"In {len(caps)} of the {fits} the groups' cell counts differ, so samples are thinned at "
            f"random, to no fewer than {min(caps):,} cells."
        )
    if empty := sum(not choice.gates for choice in choices):
        told = "nothing told the groups apart, and samples were given 0.5"
        if result.kind != TWO_GROUPS:
            told = "no gate was left, and all samples got the same prediction"
        notes.append(f"In {empty} of the {fits} {told}.")
    return notes
