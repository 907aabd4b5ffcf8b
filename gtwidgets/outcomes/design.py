"""Which samples are independent, and between which of them a group label may move."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, listing, remedy
from gtwidgets.lazy import lazy
from gtwidgets.outcomes.batches import possible_batches, relabellings
from gtwidgets.outcomes.compared import Compared
from gtwidgets.outcomes.confounders import batch_caveat, column_caveat
from gtwidgets.outcomes.factors import Factor, crossed, firsts, is_mixed, kinds, linked, spreads
from gtwidgets.outcomes.follow_up import is_follow_up, may_be_survival_time
from gtwidgets.outcomes.kept import kept_with_sheet
from gtwidgets.outcomes.levels import Levels, comparable_units, joined, named_levels, usual_levels
from gtwidgets.outcomes.model import NEGLIGIBLE, Model
from gtwidgets.outcomes.sections import in_sections, sections_of
from gtwidgets.outcomes.strata import Strata, StratumContrast, strata_of
from gtwidgets.outcomes.units import Units, pooling_note, units_of, units_on_paper
from gtwidgets.samples.roles import role_remedy
from gtwidgets.study.study import Study

Within = str | Sequence[str] | None


@dataclass(frozen=True, eq=False)
class Design:
    """Samples gathered into *units* (one donor's repeats in one group), and units into *levels*."""

    within: tuple[str, ...]
    unit_of: np.ndarray  # (samples,)
    labels: np.ndarray  # (units,) each one's outcome
    in_case: np.ndarray  # (units,) booleans: the side that the tree climbs toward
    level_of: np.ndarray  # (units,)
    notes: tuple[str, ...]  # what was taken from the sheet
    confounders: tuple[str, ...]  # what may change a conclusion, such as a column that goes with the groups
    strata: Strata  # a donor's time points or tissues
    kin_of: np.ndarray  # (samples,) shared by all that a donor or a pair links, whatever their groups
    batch_of: np.ndarray  # (samples,)
    model: Model | None = None  # None for two groups with no covariates

    @property
    def has_two_groups(self) -> bool:
        return bool(self.labels.dtype == bool)

    @lazy
    def movable(self) -> np.ndarray:
        """Which units share their level with one of another outcome."""
        return is_mixed(self.level_of, self.labels)

    def on_high_side(self, aim: int) -> np.ndarray:
        return self.in_case if self.model is None else self.model.in_case[:, aim]

    @property
    def has_repeats(self) -> bool:
        return len(self.labels) < len(self.unit_of)

    @property
    def donors(self) -> int:
        """The individuals, or the pairs of them, that the samples come from."""
        return kinds(self.kin_of)

    def side_weights(self, aim: int) -> np.ndarray:
        """(2, units): weights whose two means differ as the test's scores say, covariates and all."""
        if self.model is None or self.model.is_labels or not self.model.scores[:, aim].any():
            return np.array([self.on_high_side(aim), ~self.on_high_side(aim)], dtype=float)
        return np.asarray(np.maximum(np.outer([1, -1], self.model.scores[:, aim]), 0))

    @property
    def levels(self) -> list[np.ndarray]:
        """The units of each level."""
        return [np.flatnonzero(self.level_of == level) for level in range(self.level_of.max() + 1)]

    @lazy
    def relabellings(self) -> int:
        """In how many ways the labels can lie, the observed one included."""
        return relabellings(self.level_of, self.labels)

    @property
    def is_even(self) -> bool:
        """Whether the mirror image of every labelling is one too, as far as labels can move."""
        return self.has_two_groups and all(self.in_case[units].mean() in (0, 0.5, 1) for units in self.levels)

    def smallest_p(self, permutations: int) -> float:
        """The best that a test can give. Where groups are even, a labelling ties with its mirror image."""
        return min(1.0, max((1 + self.is_even) / self.relabellings, 1 / (permutations + 1)))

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

    def orders(self, permutations: int, rng: np.random.Generator) -> np.ndarray:
        """(1 + permutations, units): whose score each unit gets, its own first and then at random."""
        found = np.tile(np.arange(len(self.level_of)), (permutations + 1, 1))
        for units in self.levels:
            if self.movable[units[0]]:
                found[1:, units] = rng.permuted(found[1:, units], axis=1)
        return found

    def pooled(self, counts: np.ndarray) -> np.ndarray:
        """(..., samples) counts summed into (..., units)."""
        order = np.argsort(self.unit_of, kind="stable")
        if len(self.unit_of) == len(self.in_case):
            return counts if (order == np.arange(len(order))).all() else counts[..., order]
        starts = np.searchsorted(self.unit_of[order], np.arange(len(self.in_case)))
        return np.add.reduceat(counts[..., order], starts, axis=-1, dtype=counts.dtype)

    @lazy
    def contrasts(self) -> list[StratumContrast]:
        """What the groups can be compared on. Without repeats there is one, with no name."""
        found = [own for own in self.strata.contrasts if self._can_move(self.units_in(own))]
        aims = range(len(self.model.sides) if self.model else 1)
        return [replace(own, aim=aim) for own in found or self.strata.contrasts[:1] for aim in aims]

    def units_in(self, contrast: StratumContrast) -> np.ndarray:
        """Which units have the samples that a contrast needs."""
        needed = [own for own in (contrast.stratum, contrast.baseline) if own is not None]
        return np.all([self.pooled(self.strata.holds(s).astype(int)) > 0 for s in needed], axis=0)

    def _can_move(self, units: np.ndarray) -> bool:
        return bool(units.any() and is_mixed(self.level_of[units], self.labels[units]).any())

    def has_both_sides(self, contrast: StratumContrast) -> bool:
        """Whether the units in a contrast differ in what it looks for."""
        values = self.in_case if self.model is None else self.model.unadjusted[:, contrast.aim]
        own = values[self.units_in(contrast)].astype(float)
        return bool(len(own) and np.ptp(own) > NEGLIGIBLE)

    def samples_in(self, contrast: StratumContrast) -> np.ndarray:
        """Which samples show a contrast: those of its stratum, from donors that have all it needs."""
        has_all = self.units_in(contrast)[self.unit_of]
        return np.asarray(has_all & self.strata.holds(contrast.stratum))

    def pooled_at(self, counts: np.ndarray, stratum: int) -> np.ndarray:
        """`pooled` over one stratum's samples. A unit that has none gets 0."""
        return self.pooled(np.where(self.strata.holds(stratum), counts, 0) if self.strata.columns else counts)

    def check_strata(self) -> None:
        """Refuse groups that were sampled at different times, or from different tissues."""
        strata = self.strata
        if strata.columns and not is_mixed(spreads(strata.stratum_of, self.unit_of), self.labels).any():
            column = strata.columns[0]
            raise GatingError(
                f"A donor's samples differ in {' and '.join(strata.columns)} ({listing(strata.names)}), and "
                "no donor has the same ones as a donor of the other group. Keep one for each group in the "
                "sample sheet"
                + remedy(
                    ", or with study.select.", command=".", explorer=", or untick the others under Samples."
                )
                + " To pool them, "
                + role_remedy(ignore=column)
            )

    def in_order_of(self, names: Sequence[str]) -> "Design":
        """The same design, with its units and levels numbered as the samples' names are sorted."""
        samples = np.argsort(names, kind="stable")
        units = pd.unique(self.unit_of[samples])
        return replace(
            self,
            unit_of=np.argsort(units)[self.unit_of],
            labels=self.labels[units],
            in_case=self.in_case[units],
            model=self.model and self.model.at(units),
            level_of=pd.factorize(self.level_of[units])[0],
        )


@kept_with_sheet
def design_of(
    study: Study,
    names: Sequence[str],
    labels: np.ndarray,
    within: Within = "auto",
    used: tuple[str, ...] = ("group",),
) -> Design:
    """Read the design of some samples from the sheet and the files. ``within`` is as in `GatingTree.test`."""
    return _read_design(Compared.of(study, names, labels, used), _headers(study, within))


@kept_with_sheet
def has_strata(
    study: Study, names: Sequence[str], labels: np.ndarray, within: Within, used: tuple[str, ...]
) -> bool:
    """Whether `design_of` may find time points or tissues. This reads no file, and refuses no design."""
    compared = Compared.of(study, names, labels, used)
    named = [compared.columns[name] for name in _headers(study, within) or ()]
    units = units_on_paper(compared)
    return bool(strata_of(compared, units, named).columns or sections_of(compared, units.unit_of))


def strata_on_paper(study: Study, names: Sequence[str], labels: np.ndarray, used: tuple[str, ...]) -> Strata:
    """The donors' time points or tissues. This reads no file, and refuses no design."""
    compared = Compared.of(study, names, labels, used)
    return strata_of(compared, units_on_paper(compared), [])


def _read_design(compared: Compared, headers: tuple[str, ...] | None) -> Design:
    named = [compared.columns[name] for name in headers or ()]
    units, batches = units_of(compared), possible_batches(compared)
    strata = strata_of(compared, units, named)
    named = [column for column in named if column.name not in strata.columns]
    if headers is None or (headers and not named):
        levels = usual_levels(compared, units.unit_of, batches)
    else:
        levels = named_levels(compared, named)
    if headers is None:
        levels, strata = in_sections(compared, units.unit_of, levels, strata)

    labels = compared.labels[firsts(units.unit_of)]
    level_of = comparable_units(levels.codes, strata.stratum_of, units.unit_of, labels)
    idle = ~is_mixed(level_of, labels)[units.unit_of]
    return Design(
        within=tuple(factor.name for factor in levels.within),
        unit_of=units.unit_of,
        labels=labels,
        in_case=labels > 0,
        level_of=level_of,
        notes=tuple(_notes(compared, levels, strata, idle)),
        confounders=(*units.caveats, *_confounders(compared, units, levels, batches)),
        strata=strata,
        kin_of=_kin(compared, units),
        batch_of=crossed(np.zeros(len(idle)), *(factor.codes for factor in levels.batches)),
    )


def _headers(study: Study, within: Within) -> tuple[str, ...] | None:
    if isinstance(within, str) and within == "auto":
        return None
    names = within if isinstance(within, list | tuple) else [] if within is None else [within]
    if not all(isinstance(name, str) for name in names):
        raise GatingError(f'within must be "auto", None, or columns of the sample sheet, not {within!r}.')
    return tuple(dict.fromkeys(study.column(str(name)).name for name in names))


def _kin(compared: Compared, units: Units) -> np.ndarray:
    kin_of = units.unit_of
    for name in compared.roles.individuals:
        kin_of = linked(kin_of, compared.columns[name].links)
    return kin_of


def _notes(compared: Compared, levels: Levels, strata: Strata, idle: np.ndarray) -> list[str]:
    everyone = "among all donors" if strata.columns else "among all samples"
    taken = f"within each {joined(levels.within)}" if levels.within else everyone
    measured = compared.labels.dtype.kind == "f"
    notes = [f"{'The outcome is' if measured else 'Group labels are'} permuted {taken}."]
    if strata.alone:
        notes.append(
            f"The groups are compared in all samples, and at {listing(map(strata.name_of, strata.alone))} "
            "alone. Adjusted p allows for all these comparisons."
        )
    if strata.are_repeats:
        notes.append(
            f"{'The outcome is tested' if measured else 'The groups are compared'} "
            f"at each {' and '.join(strata.columns)} ({listing(strata.names)}), and "
            "on the change from the first. A donor's samples are relabelled together, and adjusted p allows "
            "for all these comparisons."
        )
    notes += pooling_note(compared, crossed(compared.labels, strata.stratum_of))
    if idle.all():
        return notes  # a caveat says why no label can move
    notes += levels.notes
    for factor in levels.within:
        if blank := compared.named(~factor.known):
            notes.append(f"These samples have no {factor.name}, and are compared with each other: {blank}.")
    if idle.any():
        schedules = strata.columns if strata.are_repeats else ()
        shared = " and ".join([*(f.name for f in levels.within), *(f"set of {c} values" for c in schedules)])
        other = "the other group" if compared.labels.dtype == bool else "a sample of another outcome"
        notes.append(
            f"These samples share no {shared} with {other}, so they cannot show a difference: "
            f"{compared.named(idle)}."
        )
    return notes


def _confounders(compared: Compared, units: Units, levels: Levels, batches: list[Factor]) -> list[str]:
    labels, roles = compared.labels, compared.roles
    allowed_for = {factor.name: factor for factor in levels.batches if factor.name not in roles.individuals}
    distinct = {crossed(factor.codes).tobytes(): factor for factor in reversed(batches)}
    runs = {factor.name: factor for factor in reversed(distinct.values())} | allowed_for
    caveats = [batch_caveat(factor, labels, name in allowed_for) for name, factor in runs.items()]

    others = [*compared.other_columns, *([compared.columns[roles.time]] if roles.time else [])]
    once = firsts(units.unit_of)  # a donor's age, repeated with each tube, is still one observation
    for column in others:
        if (
            column not in units.nests
            and column.name not in allowed_for
            and not is_follow_up(column, compared)
        ):
            varies = is_mixed(units.unit_of, column.codes).any()
            chosen = np.arange(len(labels)) if varies else once
            may_be_survival = may_be_survival_time(column, compared)
            caveats.append(column_caveat(column.at(chosen), labels[chosen], may_be_survival))
    return [caveat for caveat in caveats if caveat]
