"""Search C4.5's settings for the smallest tree that predicts a marker well."""

import warnings
from collections.abc import Iterable
from itertools import combinations, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.decision.choice import beats_chance, shortlist
from gtwidgets.decision.grid import CONFIDENCES, LEAF_SIZES, PRUNING_FOLDS, Grid, score_grid
from gtwidgets.decision.learner import check_setting
from gtwidgets.decision.pool import ALL, PRODUCERS, Pool
from gtwidgets.decision.tree import DecisionTree, Setting
from gtwidgets.errors import GatingError, GatingWarning, check_whole, listing
from gtwidgets.lazy import lazy
from gtwidgets.study.labels import Labels
from gtwidgets.study.study import Study, check_study

FULL_GRID_PREDICTORS = 6  # with more, subsets are searched stepwise unless all are asked for
MAX_FULL_GRID_PREDICTORS = 10
STEP_GAIN = 0.005  # the G-mean that a step must add for another to follow
FINALISTS = 3  # of a step's subsets, those that are tried with every setting
_LEAST_SILENT = 0.01  # with a smaller share of cells negative for every marker, producers are all cells again
_SCORES = ["g_mean", "auc", "f_mean", "sensitivity", "specificity"]


def search_decision_trees(
    study: Study,
    target: str,
    predictors: Iterable[str] | None = None,
    *,
    subsets: str = "auto",
    leaf_sizes: Iterable[float] = LEAF_SIZES,
    confidences: Iterable[float | None] = CONFIDENCES,
    pruning_folds: Iterable[int] = PRUNING_FOLDS,
    folds: int = 5,
    seed: int = 0,
    executor: Any = None,
) -> "DecisionSearch":
    """Find the smallest C4.5 tree that predicts a marker's state well from other markers' intensities.

    Parameters
    ----------
    study : Study
        Its cells are pooled. Use `Study.within` and `Study.select` to choose them.
    target : str
        The marker to predict. A cell is positive when it is above this marker's threshold.
    predictors : list of str, optional
        By default, all of the study's other markers that a pre-gate has not settled.
    subsets : "auto", "all" or "stepwise"
        Which subsets of the predictors to try. "auto" tries all subsets of up to six predictors.
    leaf_sizes, confidences, pruning_folds : lists
        Least weights of a leaf, pessimistic prunings (None is unpruned), and reduced-error prunings.
    folds, seed : int
        The stratified cross-validation that scores each setting.
    executor : concurrent.futures.Executor or Dask client, optional
        Where to fit the trees. By default, on all of this computer's cores.
    """
    check_study(study)
    if subsets not in ("auto", "all", "stepwise"):
        raise GatingError(f"subsets must be 'auto', 'all' or 'stepwise', not {subsets!r}.")
    sizes, levels, reduced = map(_distinct, (leaf_sizes, confidences, pruning_folds))
    if not sizes or not (levels or reduced):
        raise GatingError(
            "The grid is empty. Give at least one leaf size, and one confidence or pruning fold."
        )
    for size, level, parts in zip_longest(sizes, levels, reduced, fillvalue=None):
        check_setting(sizes[0] if size is None else size, level, parts)
    grid = Grid(
        tuple(sorted(sizes)), levels, reduced, check_whole("folds", folds, 2), check_whole("seed", seed, 0)
    )
    search = DecisionSearch(study, target, predictors, subsets, grid, executor)
    if not search.best.better_than_chance:
        warnings.warn(search.best.summary, GatingWarning, stacklevel=2)
    return search


class DecisionSearch:
    """What `search_decision_trees` found.

    Attributes
    ----------
    table : DataFrame
        Every setting's scores. Settings that make the same tree on all their cells share a ``tree`` number.
    good : list of DecisionTree
        The distinct good trees on all cells, the smallest first. Empty if none beats chance.
    best : DecisionTree
        The first of them. Where there is none, the tree that the rules would choose, labelled as chance.
    good_producers, best_producers
        The same without the cells that are negative for every marker; None if too few cells are left, or
        nearly all.
        These describe producers only, and cannot predict: cells were chosen by what is to be predicted.
    notes : list of str
        What the reader of the results should know.
    """

    def __init__(
        self,
        study: Study,
        target: str,
        predictors: Iterable[str] | None,
        subsets: str,
        grid: Grid,
        executor: Any,
    ) -> None:
        self.study, self.grid, self.subsets, self._executor = study, grid, subsets, executor
        self.target = study.panel.find(target).name
        self.predictors = _predictors(study, self.target, predictors)
        self.stepwise = _is_stepwise(subsets, len(self.predictors))
        self.pool = Pool(study, self.target, self.predictors)
        if shortage := self._shortage(ALL):
            raise GatingError(f"{shortage} Check its threshold, or choose other samples or another target.")
        self.notes = self._notes()
        table, self.good, self.best = self._search(ALL)
        self.good_producers: list[DecisionTree] = []
        self.best_producers: DecisionTree | None = None
        if shortage := self._shortage(PRODUCERS):
            self.notes.append(f"There is no tree for producers only. {shortage}")
        else:
            more, self.good_producers, self.best_producers = self._search(PRODUCERS)
            more["tree"] += table["tree"].max() + 1
            table = pd.concat([table, more], ignore_index=True)
        self.table = table

    @lazy
    def percent_positive(self) -> pd.DataFrame:
        """The percentage of cells above each marker's threshold, as samples × markers."""
        return self.pool.percent_positive()

    @lazy
    def coexpression(self) -> pd.DataFrame:
        """Of the cells positive for a row's marker, the percentage positive for each column's.

        The last column, ``alone``, gives the single producers: those positive for none of the others.
        """
        return self.pool.coexpression()

    def good_in(self, population: str) -> list[DecisionTree]:
        """`good` for the population "all", and `good_producers` for "producers"."""
        return self.good_producers if population == PRODUCERS else self.good

    def for_target(self, target: str, study: Study | None = None) -> "DecisionSearch":
        """The same search for another target. If that was a predictor, the present target takes its place."""
        channel = self.study.panel.find(target).channel
        others = [self.target if self.study.panel.find(n).channel == channel else n for n in self.predictors]
        study = self.study if study is None else study
        return DecisionSearch(study, target, others, self.subsets, self.grid, self._executor)

    def by(self, column: str = "group") -> dict[str, "DecisionSearch | str"]:
        """The same search in each condition of a sample-sheet column, or the reason why there is none."""
        found: dict[str, DecisionSearch | str] = {}
        for level in self.study.sheet_text[self.study.column(column).name].dropna().unique():
            part = self.study.select(**{column: level})
            try:
                found[str(level)] = DecisionSearch(
                    part, self.target, self.predictors, self.subsets, self.grid, self._executor
                )
            except GatingError as error:
                found[str(level)] = str(error)
        return found

    def __repr__(self) -> str:
        tried = (
            f"{len(self.table):,} settings on {len(self.pool):,} cells gave {len(self.good):,} good trees."
        )
        return "\n".join([tried, *self.notes, repr(self.best)])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_executor": None}

    def _search(self, population: str) -> tuple[pd.DataFrame, list[DecisionTree], DecisionTree]:
        table = (
            self._step_through(population)
            if self.stepwise
            else self._score(population, self._all_subsets(), self.grid)
        )
        table["tree"] = pd.factorize(table.pop("shape"))[0]
        table["better_than_chance"] = beats_chance(table)
        kept = shortlist(table)
        good = kept[kept["better_than_chance"]]
        table["good"] = table.index.isin(good.index)
        rows = good.drop_duplicates("tree") if len(good) else kept[:1]
        trees = [self._tree(population, row) for row in rows.to_dict("records")]
        table["predictors"] = table["predictors"].map(", ".join)
        return table, trees if len(good) else [], trees[0]

    def _all_subsets(self) -> list[tuple[str, ...]]:
        sizes = range(1, len(self.predictors) + 1)
        return [subset for size in sizes for subset in combinations(self.predictors, size)]

    def _step_through(self, population: str) -> pd.DataFrame:
        """Add the predictor that raises the G-mean most, for as long as one raises it enough."""
        tables, chosen, reached = [], (), -np.inf
        while rest := [name for name in self.predictors if name not in chosen]:
            subsets = [tuple(name for name in self.predictors if name in (*chosen, added)) for added in rest]
            tables.append(self._step(population, subsets, f", step {len(chosen) + 1}"))
            top = tables[-1].loc[tables[-1]["g_mean"].idxmax()]
            if top["g_mean"] < reached + STEP_GAIN:
                break
            chosen, reached = top["predictors"], top["g_mean"]
        return pd.concat(tables, ignore_index=True)

    def _step(self, population: str, subsets: list[tuple[str, ...]], stage: str) -> pd.DataFrame:
        """Try each subset with a few settings, and the best of them with all."""
        if len(subsets) <= FINALISTS:
            return self._score(population, subsets, self.grid, stage)
        sketched = self._score(population, subsets, self.grid.sketch, stage)
        best = sketched.groupby("predictors", sort=False)["g_mean"].max().nlargest(FINALISTS).index.tolist()
        finalists = self._score(population, [own for own in subsets if own in best], self.grid, stage)
        return pd.concat([finalists, sketched[~sketched["predictors"].isin(best)]], ignore_index=True)

    def _score(
        self, population: str, subsets: list[tuple[str, ...]], grid: Grid, stage: str = ""
    ) -> pd.DataFrame:
        uses = np.array([[name in subset for name in self.predictors] for subset in subsets])
        label = f"Fitting {self.target} trees on {'all cells' if population == ALL else population}{stage}"
        table = score_grid(self.pool.examples(population), uses, grid, label, self._executor)
        table.insert(0, "predictors", [subsets[row] for row in table.pop("subset")])
        table.insert(0, "population", population)
        return table

    def _tree(self, population: str, row: dict[str, Any]) -> DecisionTree:
        confidence, folds = (
            None if pd.isna(row[name]) else row[name] for name in ("confidence", "pruning_folds")
        )
        setting = Setting(row["predictors"], row["min_leaf"], confidence, folds)
        scores = {name: row[name] for name in _SCORES}
        return DecisionTree(
            self.pool, population, setting, self.grid.seed, row["leaves"], scores, row["better_than_chance"]
        )

    def _shortage(self, population: str) -> str:
        """Why a population cannot be cross-validated, if it cannot."""
        labels = self.pool.positive[0, self.pool.tubes(population)]
        if population == PRODUCERS and len(labels) > (1 - _LEAST_SILENT) * len(self.pool):
            return "Nearly every cell is positive for some predictor."
        count, state = min((labels.sum(), "positive"), ((~labels).sum(), "negative"))
        if count >= self.grid.folds:
            return ""
        cells = "cells" if population == ALL else population
        target = Labels(self.study)(self.target)
        return (
            f"Only {count} of {len(labels):,} {cells} are {state} for {target} at its threshold of "
            f"{self.pool.threshold(self.target):g}: too few for {self.grid.folds} folds."
        )

    def _notes(self) -> list[str]:
        notes = []
        if self.target not in self.study.given:
            doubt = self.study.doubts([self.target]).get(self.target)
            target = Labels(self.study)(self.target)
            notes.append(
                f"The threshold of {target}, {self.pool.threshold(self.target):.4g}, is an estimate"
                f"{f' ({doubt})' if doubt else ''}. It defines what is predicted, so check it."
            )
        if self.pool.n_missing:
            notes.append(f"{self.pool.n_missing:,} cells with a missing value were left out.")
        if self.stepwise:
            notes.append(
                f"Subsets of the {len(self.predictors)} predictors were searched stepwise, adding one at a "
                f"time while the G-mean rose by {STEP_GAIN}. A subset that was not tried may do better."
            )
        return notes


def _distinct(values: Any) -> tuple[Any, ...]:
    many = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(dict.fromkeys(values if many else [values]))


def _predictors(study: Study, target: str, named: Iterable[str] | None) -> list[str]:
    channel = study.panel.find(target).channel
    found = [
        study.panel.find(name) for name in _distinct(study.searched_markers() if named is None else named)
    ]
    if named is not None and (same := [marker.name for marker in found if marker.channel == channel]):
        raise GatingError(
            f"{listing(same)} is the target, so it would predict itself. Leave it out of the predictors."
        )
    names = list(dict.fromkeys(marker.base or marker.name for marker in found if marker.channel != channel))
    if not names:
        raise GatingError(f"There is no marker to predict {target} from. Name at least one predictor.")
    return names


def _is_stepwise(subsets: str, n_predictors: int) -> bool:
    if subsets == "all" and n_predictors > MAX_FULL_GRID_PREDICTORS:
        raise GatingError(
            f"{n_predictors} predictors have {2**n_predictors - 1:,} subsets, too many to try. "
            f"Name at most {MAX_FULL_GRID_PREDICTORS}, or search stepwise."
        )
    return subsets == "stepwise" or (subsets == "auto" and n_predictors > FULL_GRID_PREDICTORS)
