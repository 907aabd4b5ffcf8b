"""Cross-validate a model, with everything that sees labels inside the training fold."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, GatingWarning, check_whole, suggestion
from gtwidgets.evidence.search_test import MAX_PERMUTATIONS
from gtwidgets.outcomes.design import Design, Within, design_of
from gtwidgets.outcomes.factors import kinds
from gtwidgets.prediction.choice import Pool
from gtwidgets.prediction.classifier import GatingClassifier
from gtwidgets.prediction.folds import check_folds, deal
from gtwidgets.prediction.forest import GatingForest
from gtwidgets.prediction.model import GateModel
from gtwidgets.prediction.node_features import NodePool, check_quantile
from gtwidgets.prediction.performance import Performance, roc_area
from gtwidgets.study.study import Study
from gtwidgets.tasks import progress

_MODELS: dict[str, Any] = {"gates": GatingClassifier, "forest": GatingForest}


def cross_validate(
    study: Study,
    case: str,
    control: str,
    depth: int = 3,
    folds: int = 5,
    seed: int = 0,
    *,
    model: str | None = None,
    permutations: int = 0,
    within: Within = "auto",
    executor: Any = None,
    **options: Any,
) -> "CrossValidation":
    """Predict each sample with a model that has seen neither it nor its donor.

    The gates are chosen anew in each training fold, from counts that are made once.

    Parameters
    ----------
    folds, seed
        Donors are dealt at random into folds, each with its share of both groups and of the batches.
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
    chosen = _model(model, {"case": case, "control": control, "depth": depth, **options}, seed)
    pool = chosen.pool(study, executor)
    design = design_of(study, list(pool.cells.index), chosen.is_case(pool), within)
    check_folds(design, study.column("group")[pool.cells.index].to_numpy(), folds)
    for caveat in design.confounders:
        warnings.warn(caveat, GatingWarning, stacklevel=2)
    return CrossValidation(_Trial(chosen, pool, design, folds, seed), permutations)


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
    folds: int
    seed: int

    def predict(self, is_case: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[int]]:
        """Each sample's fold and its probability from the other folds, and any caps on cells."""
        fold_of = deal(self.design, is_case, self.folds, self.seed)
        probability, caps = np.empty(len(is_case)), []
        for fold in np.unique(fold_of):
            training = fold_of != fold
            choice = self.pool.choose(is_case, training)
            probability[~training] = self.model.predict_held_out(choice, is_case, training)
            caps += [choice.cell_cap] if choice.cell_cap else []
        return fold_of, probability, caps

    def forest(self) -> tuple[GatingForest, NodePool]:
        """The forest with the model's settings, and its counts."""
        if isinstance(self.model, GatingForest) and isinstance(self.pool, NodePool):
            return self.model, self.pool
        settings = {name: value for name, value in vars(self.model).items() if name != "gates"}
        forest = GatingForest(**settings, seed=self.seed)
        return forest, forest.transformer().pool(self.pool.study, forest.case, forest.control)

    def null_aucs(self, permutations: int) -> np.ndarray:
        rng = np.random.default_rng(self.seed)
        labellings = self.design.labellings(permutations, rng)[:, self.design.unit_of]
        aucs = (roc_area(is_case, self.predict(is_case)[1]) for is_case in labellings)
        return np.array(list(progress(aucs, "Permuting", len(labellings))))


class CrossValidation(Performance):
    """What `cross_validate` found. ``predictions`` also gives each sample's ``fold``, from 1.

    ``null_aucs`` holds the AUC under each relabelling, and ``p_value`` the share of them that is as high as
    the observed one. Without permutations they are empty and None.
    """

    def __init__(self, trial: _Trial, permutations: int) -> None:
        self._trial: _Trial | None = trial
        pool, design, is_case = trial.pool, trial.design, trial.model.is_case(trial.pool)
        fold_of, probability, caps = trial.predict(is_case)
        groups = pool.study.column("group")[pool.cells.index]
        predictions = {"group": groups, "is_case": is_case, "fold": fold_of + 1, "probability": probability}
        super().__init__(pd.DataFrame(predictions), _notes(design, fold_of, probability, caps))

        self.null_aucs, self.p_value = np.empty(0), None
        if permutations:
            self.null_aucs = trial.null_aucs(permutations)
            self.p_value = float(np.mean(self.null_aucs >= self.auc))
            self.notes += [f"p = {self.p_value:.2g}, by {len(self.null_aucs):,} relabellings.", *design.notes]
        self.notes += [*design.confounders, *pool.notes]

    def sweep(self, quantiles: Iterable[float] = (0, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)) -> pd.DataFrame:
        """The forest's auc and average_precision at each quantile of the score, on the same folds.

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
            probability = trial.predict(self.predictions["is_case"].to_numpy())[1]
            result = Performance(self.predictions.assign(probability=probability))
            rows.append((quantile, result.auc, result.average_precision))
        return pd.DataFrame(rows, columns=["quantile", "auc", "average_precision"])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_trial": None}  # it holds the cells


def _notes(design: Design, fold_of: np.ndarray, probability: np.ndarray, caps: list[int]) -> list[str]:
    notes = [f"Each sample was predicted in one of {kinds(fold_of)} folds."]
    if kinds(design.kin_of) < len(fold_of):
        notes.append("The samples of one donor stay in one fold.")
    if caps:
        notes.append(
            f"In {len(caps)} of the folds the groups' cell counts differ, so samples are thinned at "
            f"random, to no fewer than {min(caps):,} cells."
        )
    if empty := sum((probability[fold_of == fold] == 0.5).all() for fold in np.unique(fold_of)):
        notes.append(f"In {empty} of the folds nothing told the groups apart, and samples were given 0.5.")
    return notes
