"""Cross-validate a forest, with everything that sees labels inside the training fold."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.counting.counts import Counts
from gtwidgets.counting.subsets import gate_total
from gtwidgets.errors import GatingError, GatingWarning, check_whole, suggestion
from gtwidgets.gatingtree.preparation import notes_on
from gtwidgets.gatingtree.search import Search
from gtwidgets.gatingtree.significance import MAX_PERMUTATIONS
from gtwidgets.outcomes.design import Within, design_of
from gtwidgets.outcomes.groups import CASE, CONTROL, LEFT_OUT
from gtwidgets.prediction.features import Model, capped, cell_cap
from gtwidgets.prediction.forest import GatingForest, check_quantile
from gtwidgets.prediction.performance import Performance, roc_area
from gtwidgets.study.study import Study
from gtwidgets.tasks import progress, run_tasks

_CAPS_KEPT = 6
_SMALL_SEARCH = 2_000_000  # up to this many gates, folds run side by side; beyond, each has all the cores


def cross_validate(
    study: Study,
    case: str,
    control: str,
    depth: int = 3,
    folds: int = 5,
    seed: int = 0,
    *,
    permutations: int = 0,
    within: Within = "auto",
    executor: Any = None,
    **options: Any,
) -> "CrossValidation":
    """Predict each sample with a `GatingForest` that has seen neither it nor its donor.

    The tree is grown, pruned and ranked anew in each training fold, from counts that are made once.

    Parameters
    ----------
    folds, seed
        Donors are dealt at random into folds, each with its share of both groups and of the batches.
    permutations, within
        To get `CrossValidation.p_value`, repeat everything on this many relabellings, which move as in
        `GatingTree.test`.
    options
        Other settings of `GatingForest`.

    Examples
    --------
    >>> import gtwidgets as gt
    >>> gt.cross_validate(gt.simulate(), case="case", control="control").auc > 0.9
    True
    """
    known = [field.name for field in fields(GatingForest)]
    if unknown := [name for name in options if name not in known]:
        raise GatingError(f"A forest has no setting {unknown[0]!r}. {suggestion(unknown[0], known)}")
    check_whole("folds", folds, 2)
    check_whole("permutations", permutations, 0, MAX_PERMUTATIONS)
    forest = GatingForest(case, control, depth=depth, seed=seed, **options)
    return CrossValidation(forest, *forest.compare(study, executor), folds, permutations, within)


class CrossValidation(Performance):
    """What `cross_validate` found. ``predictions`` also gives each sample's ``fold``, from 1.

    ``null_aucs`` holds the AUC under each relabelling, and ``p_value`` the share of them that is as high as
    the observed one. Without permutations they are empty and None.
    """

    def __init__(
        self,
        forest: GatingForest,
        search: Search,
        counted: Counts,
        folds: int,
        permutations: int,
        within: Within,
    ) -> None:
        self._forest, self._search, self._counted, self._folds = forest, search, counted, folds
        labels = search.outcome.labels(search.study, counted.names)
        self._capped = lru_cache(_CAPS_KEPT)(lambda cap: capped(counted, cap, forest.seed))
        is_case, columns = labels == CASE, search.study.roles.individuals or ["individual"]
        design = design_of(search.study, counted.names, is_case, within)
        self._donors, self._batches = design.kin_of, design.batch_of
        self._check_folds(is_case, columns[0] if len(set(self._donors)) < len(is_case) else "sample")
        for caveat in design.confounders:
            warnings.warn(caveat, GatingWarning, stacklevel=3)

        fold_of, probability = self._deal(is_case), self._predict(is_case, [forest.quantile])[0]
        groups = search.study.column("group")[counted.names]
        predictions = {"group": groups, "is_case": is_case, "fold": fold_of + 1, "probability": probability}
        notes = [f"Each sample was predicted in one of {folds} folds."]
        if len(set(self._donors)) < len(is_case):
            notes.append(f"The samples of one {columns[0]} stay in one fold.")
        caps = [
            cell_cap(counted.lattice.cells, np.where(fold_of == f, LEFT_OUT, labels)) for f in range(folds)
        ]
        if caps := [cap for cap in caps if cap]:
            notes.append(
                f"In {len(caps)} of the folds the groups' cell counts differ, so samples are thinned at "
                f"random, to no fewer than {min(caps):,} cells."
            )
        if empty := sum((probability[fold_of == fold] == 0.5).all() for fold in range(folds)):
            notes.append(
                f"In {empty} of the folds nothing told the groups apart, and samples were given 0.5."
            )
        super().__init__(pd.DataFrame(predictions), notes)

        self.null_aucs, self.p_value = np.empty(0), None
        if permutations:
            labellings = design.labellings(permutations, np.random.default_rng(forest.seed))[
                :, design.unit_of
            ]
            self.null_aucs = np.array(self._map(self._auc, list(labellings), "Permuting"))
            self.p_value = float(np.mean(self.null_aucs >= self.auc))
            self.notes += [f"p = {self.p_value:.2g}, by {len(labellings):,} relabellings.", *design.notes]
        self.notes += [*design.confounders, *notes_on(search, counted)]

    def sweep(self, quantiles: Iterable[float] = (0, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)) -> pd.DataFrame:
        """The auc and average_precision at each quantile of the score, on the same folds.

        The best of them was chosen with the held-out labels, and so is optimistic.
        """
        chosen = list(quantiles)
        for quantile in chosen:
            check_quantile(quantile)
        predicted = self._predict(self.predictions["is_case"].to_numpy(), chosen)
        results = [Performance(self.predictions.assign(probability=row)) for row in predicted]
        rows = [(q, result.auc, result.average_precision) for q, result in zip(chosen, results, strict=True)]
        return pd.DataFrame(rows, columns=["quantile", "auc", "average_precision"])

    def _auc(self, is_case: np.ndarray) -> float:
        return roc_area(is_case, self._predict(is_case, [self._forest.quantile])[0])

    def _predict(self, is_case: np.ndarray, quantiles: Sequence[float]) -> np.ndarray:
        """(quantiles, samples) probabilities, each from the fold that left the sample out."""
        forest, fold_of = self._forest, self._deal(is_case)
        predicted = np.empty((len(quantiles), len(is_case)))

        def predict_fold(fold: int) -> None:
            held = fold_of == fold
            labels = np.where(held, LEFT_OUT, np.where(is_case, CASE, CONTROL))
            sides = forest.grow(
                self._search, self._capped(cell_cap(self._counted.lattice.cells, labels)), labels
            )
            for row, quantile in zip(predicted, quantiles, strict=True):
                model = Model(sides, quantile, forest.trees, forest.seed)
                row[held] = model.predict(model.fractions[:, held])

        self._map(predict_fold, range(self._folds), "Cross-validating")
        return predicted

    def _map(self, function: Any, items: Sequence[Any], label: str) -> list[Any]:
        if gate_total(len(self._search.markers), self._search.depth) <= _SMALL_SEARCH:
            return run_tasks(function, items, label)
        return list(progress(map(function, items), label, len(items)))

    def _deal(self, is_case: np.ndarray) -> np.ndarray:
        """Each sample's fold. Larger donors go first, each to the fold with the least of its groups.

        They go batch by batch, since a fold that lacked one batch's cases would learn that batch as control.
        """
        donors = self._donors
        batches = self._batches[np.unique(donors, return_index=True)[1]]
        sizes = np.column_stack([np.bincount(donors, is_case), np.bincount(donors, ~is_case)])
        shuffled = np.random.default_rng(self._forest.seed).permutation(len(sizes))
        order = shuffled[np.lexsort((batches[shuffled], sizes[shuffled, 0], -sizes[shuffled].sum(axis=1)))]
        held, fold_of = np.zeros((self._folds, 2)), np.empty(len(sizes), dtype=np.int64)
        for donor in order:
            fold_of[donor] = np.lexsort((held.sum(axis=1), held @ sizes[donor]))[0]
            held[fold_of[donor]] += sizes[donor]
        return fold_of[donors]

    def _check_folds(self, is_case: np.ndarray, kind: str) -> None:
        groups = {self._search.outcome.case: is_case, self._search.outcome.control: ~is_case}
        fewest, group = min((len(set(self._donors[tubes])), name) for name, tubes in groups.items())
        if fewest < 3:
            raise GatingError(
                f"The group {group!r} has too few {kind}s ({fewest}). Cross-validation needs at least three."
            )
        if fewest < self._folds:
            raise GatingError(
                f"The group {group!r} has {fewest} {kind}s, fewer than the {self._folds} folds. "
                f"Use folds={fewest}."
            )
