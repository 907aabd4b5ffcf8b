"""Which samples are independent, and between which of them a group label may move."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, listing, remedy
from gtwidgets.study.study import Study

Within = str | Sequence[str] | None

_CONFOUNDED_SHARE = 0.15  # of the variance of the group label, beyond what chance explains


@dataclass(frozen=True, eq=False)
class Design:
    """Samples gathered into *units* (one donor's repeats in one group), and units into *levels*."""

    within: tuple[str, ...]
    unit_of: np.ndarray  # (samples,)
    in_case: np.ndarray  # (units,) booleans
    level_of: np.ndarray  # (units,)
    notes: tuple[str, ...]  # what was taken from the sheet
    confounders: tuple[str, ...]  # a sentence for each column that goes with the groups

    @property
    def levels(self) -> list[np.ndarray]:
        """The units of each level."""
        return [np.flatnonzero(self.level_of == level) for level in range(self.level_of.max() + 1)]

    @property
    def relabellings(self) -> int:
        """In how many ways the labels can lie, the observed one included."""
        return math.prod(math.comb(len(units), int(self.in_case[units].sum())) for units in self.levels)

    def smallest_p(self, permutations: int) -> float:
        """The best that a test can give. Where groups are even, a labelling ties with its mirror image."""
        even = all(self.in_case[units].mean() in (0, 0.5, 1) for units in self.levels)
        return min(1.0, max((1 + even) / self.relabellings, 1 / (permutations + 1)))

    def labellings(self, permutations: int, rng: np.random.Generator) -> np.ndarray:
        """(labellings, units) booleans: all if they are few, else the observed one and random ones."""
        total = self.relabellings
        found, run = np.tile(self.in_case, (min(total, permutations + 1), 1)), 1
        for units in self.levels:
            if total > len(found):
                found[1:, units] = rng.permuted(found[1:, units], axis=1)
                continue
            chosen = np.array(list(itertools.combinations(units, int(self.in_case[units].sum()))), np.int64)
            found[:, units] = False
            np.put_along_axis(found, chosen[np.arange(total) // run % len(chosen)], True, axis=1)
            run *= len(chosen)
        return found

    def pooled(self, counts: np.ndarray) -> np.ndarray:
        """(..., samples) counts summed into (..., units)."""
        if len(self.unit_of) == len(self.in_case):
            return counts
        order = np.argsort(self.unit_of, kind="stable")
        starts = np.searchsorted(self.unit_of[order], np.arange(len(self.in_case)))
        return np.add.reduceat(counts[..., order], starts, axis=-1, dtype=counts.dtype)

    def matched_sizes(self, cells: np.ndarray) -> np.ndarray:
        """The cells that each sample keeps when no unit outnumbers its counterpart in the other group."""
        sizes = self.pooled(cells)
        kept = sizes.astype(float)
        for units in self.levels:
            sides = [units[self.in_case[units] == side] for side in (True, False)]
            ranked = [side[np.argsort(sizes[side], kind="stable")] for side in sides]
            for own, other in (ranked, ranked[::-1]) if all(map(len, ranked)) else ():
                own_at, other_at = ((np.arange(len(side)) + 0.5) / len(side) for side in (own, other))
                kept[own] = np.minimum(sizes[own], np.interp(own_at, other_at, sizes[other]))
        return np.maximum(1, np.rint(cells * (kept / sizes)[self.unit_of])).astype(np.int64)


def design_of(study: Study, names: Sequence[str], in_case: np.ndarray, within: Within = "auto") -> Design:
    """Read the design of some samples from the sheet. ``within`` is as in `GatingTree.test`."""
    sheet, notes = study.sheet_text.loc[list(names)], []
    donor_columns = study.roles.individuals
    donors = donor_codes(sheet, donor_columns[:1])
    unit_of = pd.factorize(2 * donors + in_case)[0]
    if repeats := np.unique(donors[np.bincount(unit_of)[unit_of] > 1]).tolist():
        who = listing(sheet[donor_columns[0]].iloc[np.argmax(donors == donor)] for donor in repeats)
        notes.append(f"Repeats of one {donor_columns[0]} in one group are pooled, and count once: {who}.")

    if automatic := isinstance(within, str) and within == "auto":
        columns, levels = _usual_levels(sheet, study.roles.batch, donor_columns, in_case, notes)
    else:
        columns = _columns_given(study, within)
        levels = _codes(sheet, columns)
        if not _mixed(levels, in_case).any():
            raise GatingError(
                f"No {_joined(columns)} has samples of both groups, so the groups are confounded with it and "
                "cannot be compared within it. " + remedy("Name another column, or use {}.", within=None)
            )
    for column in columns:
        if blank := sheet.index[_text(sheet[column]) == ""].tolist():
            notes.append(f"These have no {column}, and are compared with each other: {listing(blank)}.")

    # A donor whose repeats lie in several levels is comparable only with donors spread over the same ones.
    spreads = [frozenset(levels[unit_of == unit].tolist()) for unit in range(unit_of.max() + 1)]
    level_of = pd.factorize(pd.Series(spreads))[0]
    unit_in_case = in_case[np.unique(unit_of, return_index=True)[1]]
    if idle := sheet.index[~_mixed(level_of, unit_in_case)[unit_of]].tolist():
        notes.append(
            f"These share no {_joined(columns)} with the other group, so they cannot show a difference: "
            f"{listing(idle)}."
        )
    taken = f"within each {_joined(columns)}" if columns else "among all samples"
    notes.insert(0, f"Group labels are permuted {taken}.")
    if automatic and not set(columns) & set(donor_columns):
        for column in [c for c in sheet if c not in columns and _pairs_up(sheet, c, in_case)][:1]:
            notes[0] += f" {column} pairs the samples: " + remedy(
                "if the pairs are real, use {}.", within=column
            )
    confounders = _confounders(sheet.drop(columns=donor_columns), in_case, columns, study.roles.batch)
    return Design(tuple(columns), unit_of, unit_in_case, level_of, tuple(notes), tuple(confounders))


def donor_codes(sheet: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """A number for each sample, shared by those that any of the columns links. A blank links nothing."""
    codes = np.arange(len(sheet))
    for column in columns:
        text = _text(sheet[column])
        for value in [value for value, uses in Counter(text).items() if value and uses > 1]:
            linked = np.isin(codes, codes[text == value])
            codes[linked] = codes[linked].min()
    return codes


def batches_of(sheet: pd.DataFrame, batch: str | None) -> tuple[list[str], np.ndarray]:
    """The batch column, if there is one, and a number for each sample's batch."""
    column = [batch] if batch else []
    codes = _codes(sheet, column)
    # One batch says nothing, nor does a column that is only another name for the samples.
    return ([], np.zeros_like(codes)) if codes.max() in (0, len(sheet) - 1) else (column, codes)


def _usual_levels(
    sheet: pd.DataFrame,
    batch_column: str | None,
    donor_columns: list[str],
    in_case: np.ndarray,
    notes: list[str],
) -> tuple[list[str], np.ndarray]:
    batch, batches = batches_of(sheet, batch_column)
    for column in donor_columns:
        donors = donor_codes(sheet, [column])
        if (paired := _mixed(donors, in_case)).any():
            if _mixed(batches[~paired], in_case[~paired]).any():
                where = f" within each {batch[0]}" if batch else ""
                who = listing(sheet.index[~paired])
                notes.append(f"These are unpaired, and are compared with each other{where}: {who}.")
            return [column], np.where(paired, donors, len(sheet) + batches)
    return batch, batches


def _columns_given(study: Study, within: Within) -> list[str]:
    names = within if isinstance(within, list | tuple) else [] if within is None else [within]
    if not all(isinstance(name, str) for name in names):
        raise GatingError(f'within must be "auto", None, or columns of the sample sheet, not {within!r}.')
    return list(dict.fromkeys(study.column(str(name)).name for name in names))


def _confounders(
    sheet: pd.DataFrame, in_case: np.ndarray, within: Sequence[str], batch: str | None
) -> list[str]:
    found, batches = [], [batch]
    for column in sheet:
        text = _text(sheet[column])
        text, label = text[text != ""], in_case[text != ""].astype(float)
        codes, kinds = pd.factorize(text)[0], len(set(text))
        if str(column).casefold() in ("group", "sample", "file") or kinds < 2 or np.ptp(label) == 0:
            continue
        numbers = pd.Series(pd.to_numeric(text, errors="coerce"))
        measured = kinds > 4 and numbers.notna().all() and column not in (*within, *batches)
        if measured:
            unexplained, fitted = 1 - np.corrcoef(numbers.rank(), label)[0, 1] ** 2, 2
        elif kinds < len(text) and (column in (*within, *batches) or kinds <= len(text) / 2):
            means = np.bincount(codes, label) / np.bincount(codes)
            unexplained, fitted = np.var(label - means[codes]) / np.var(label), kinds
        else:
            continue
        if unexplained == 0 and not measured:
            found.append(
                f"{column} is completely confounded with the groups: no {column} has samples of both, so no "
                "test can tell which of the two makes a difference."
            )
            if kinds > 2 and column not in batches:
                found[-1] += (
                    " If it marks repeats of one individual, rename it donor, so that they count once."
                )
        elif 1 - unexplained * (len(text) - 1) / (len(text) - fitted) >= _CONFOUNDED_SHARE:
            remedy = "" if measured else f" To allow for it, test within {column}."
            outcome = f"so a difference may be due to it.{remedy}"
            if column in within:
                outcome = "which p-values allow for, but enrichment and AUC do not."
            found.append(f"{column} is partly confounded with the groups, {outcome}")
    return found


def _pairs_up(sheet: pd.DataFrame, column: str, in_case: np.ndarray) -> bool:
    """Whether each value of a column belongs to one sample of each group."""
    cases, controls = (sorted(_text(sheet[column])[side]) for side in (in_case, ~in_case))
    return cases == controls and len(set(cases) - {""}) == len(cases)


def _mixed(levels: np.ndarray, in_case: np.ndarray) -> np.ndarray:
    """For each sample or unit, whether its level holds both groups."""
    return np.isin(levels, levels[in_case]) & np.isin(levels, levels[~in_case])


def _codes(sheet: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    codes = np.zeros(len(sheet), dtype=np.int64)
    for column in columns:
        codes = pd.factorize(codes * len(sheet) + pd.factorize(_text(sheet[column]))[0])[0]
    return codes


def _text(column: pd.Series) -> np.ndarray:
    blank = column.isna().tolist()
    values = ["" if no else str(v).strip().casefold() for v, no in zip(column.tolist(), blank, strict=True)]
    return np.array(values, dtype=object)


def _joined(columns: Sequence[str]) -> str:
    return " and ".join(columns)
