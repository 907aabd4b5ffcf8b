"""Two groups of a study, checked, thresholded and ready to be counted."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, GatingWarning, check_whole, listing, suggestion
from gtwidgets.gates import And, Box, Condition, Gate
from gtwidgets.lazy import lazy
from gtwidgets.study.events import Sample
from gtwidgets.study.study import Study
from gtwidgets.tasks import run_tasks
from gtwidgets.tree.bits import pack
from gtwidgets.tree.lattice import Lattice
from gtwidgets.tree.scoring import CASE, CONTROL, RULES, Settings

MAX_DEPTH = 12
MAX_MARKERS = 128


class Comparison:
    """The samples, marker states and counts that a tree grows from.

    ``members``, ``labels`` and the lattice's columns list the compared samples in the study's order.
    ``states[2 * i + 1]`` is the positive side of ``markers[i]``, and ``states[2 * i]`` the negative.
    """

    def __init__(
        self,
        study: Study,
        case: str,
        control: str,
        markers: Iterable[str] | None,
        settings: Settings,
        executor: Any = None,
        earlier: "Comparison | None" = None,
    ) -> None:
        if not isinstance(study, Study):
            raise GatingError(f"Expected a Study, not {type(study).__name__}. Make one with gt.read_study.")
        _check_settings(settings)
        self.study, self.settings = study, settings
        self.case, self.control = study.level("group", case), study.level("group", control)
        if self.case == self.control:
            raise GatingError(f"Case and control are both {self.case!r}. Choose two different groups.")
        self.markers = study.searched_markers(markers)
        self.named_markers = None if markers is None else self.markers
        if not 0 < len(self.markers) <= MAX_MARKERS:
            raise GatingError(
                f"There are {len(self.markers)} markers to search. Name from 1 to {MAX_MARKERS} with markers=."
            )
        groups = study.column("group").tolist()
        self._groups = {member.name: group for member, group in zip(study.members, groups, strict=True)}
        self._candidates = [m for m in study.members if self._groups[m.name] in (self.case, self.control)]
        self._check_groups(self._candidates)

        found = [study.panel.find(name) for name in self.markers]
        cuts = study.cuts(self.markers)
        self.states = [
            Condition(m.dimension, cuts[m.name], sign, m.name) for m in found for sign in (False, True)
        ]
        self.bases = np.array([self.markers.index(m.base) if m.base in cuts else -1 for m in found])
        self._count(executor, earlier)
        self._check_groups(self.members)
        self.names = [member.name for member in self.members]
        self.labels = np.array([CASE if self._groups[name] == self.case else CONTROL for name in self.names])
        if earlier is None:
            for note in self._losses():
                warnings.warn(note, GatingWarning, stacklevel=3)

    def changed(self, study: Study | None = None, **changes: Any) -> "Comparison":
        """The same comparison with another study or other arguments of `grow_tree`."""
        arguments = {"case": self.case, "control": self.control, "markers": self.named_markers}
        settings = asdict(self.settings)
        for name, value in changes.items():
            if name not in arguments and name not in settings:
                raise GatingError(f"A tree has no setting {name!r}. {suggestion(name, arguments | settings)}")
            (settings if name in settings else arguments)[name] = value
        return Comparison(study or self.study, settings=Settings(**settings), earlier=self, **arguments)

    @property
    def samples(self) -> pd.DataFrame:
        """The compared samples' rows of the sheet, with the cells that were counted."""
        return self.study.sheet.loc[self.names].assign(cells=self.lattice.cells)

    @property
    def left_out(self) -> pd.Series:
        """Why each other sample of the study was not compared."""
        small = {name: f"{cells:,} cells" for name, cells in self._small.items()}
        reasons = {name: small.get(name, "another group") for name in self._groups if name not in self.names}
        return pd.Series(reasons, dtype=object, name="reason")

    @lazy
    def notes(self) -> list[str]:
        """What every result must say."""
        notes = self._losses()
        if others := [name for name, group in self._groups.items() if group not in (self.case, self.control)]:
            notes.append(f"Left out, as neither {self.case} nor {self.control}: {listing(others)}.")
        estimates = self.study.estimate(name for name in self.markers if name not in self.study.given)
        if estimates:
            which = "all markers" if len(estimates) == len(self.markers) else listing(estimates, MAX_MARKERS)
            notes.append(f"Thresholds are estimates for {which}. Check them before you rely on a gate.")
        if doubtful := [name for name, estimate in estimates.items() if estimate.doubt]:
            notes.append(f"The estimate is doubtful for {listing(doubtful, MAX_MARKERS)}.")
        return notes

    def states_of(self, gate: Gate) -> list[int] | None:
        """A gate as searched states, or None if it needs anything else."""
        if not isinstance(gate, Box):
            return None
        states = {self._state_numbers.get(condition, -1) for condition in gate.conditions}
        return None if -1 in states else sorted(states)

    def count(self, gates: Sequence[Gate]) -> np.ndarray:
        """(gates, samples) counts, over the cells that the tree was grown on."""
        found = [self.states_of(gate) for gate in gates]
        states = np.full((len(gates), max((len(row) for row in found if row), default=0)), -1, np.int16)
        for row, numbers in zip(states, found, strict=True):
            row[: len(numbers or ())] = numbers or ()
        counts = self.lattice.count_gates(states).astype(np.int64)
        if others := [at for at, numbers in enumerate(found) if numbers is None]:
            pairs = zip(self.states[::2], self.states[1::2], strict=True)
            measured = [Box((below,)) | Box((above,)) for below, above in pairs if self.lattice.missing.any()]
            wanted = [And((gates[at], *measured)) for at in others]
            counts[others] = np.transpose(run_tasks(lambda member: member.count(wanted), self.members))
        return counts

    @lazy
    def _state_numbers(self) -> dict[Condition, int]:
        return {state: number for number, state in enumerate(self.states)}

    def _count(self, executor: Any, earlier: "Comparison | None") -> None:
        cuts, depth = self.states[1::2], self.settings.depth
        self._least = max(1, self.settings.min_events if self.settings.rule == "paper" else 0)
        shape = (self._candidates, self.markers, self._least)
        if earlier and shape == (earlier._candidates, earlier.markers, earlier._least):
            self.members: list[Sample] = earlier.members
            self._small: dict[str, int] = earlier._small
            self.lattice: Lattice = earlier.lattice
            if rows := [row for row, cut in enumerate(cuts) if cut != earlier.states[2 * row + 1]]:
                self.lattice = self.lattice.moved(rows, pack(self.members, [cuts[r] for r in rows]), depth)
            return
        if executor is None:
            lattice = Lattice.of(pack(self._candidates, cuts))
        else:
            lattice = Lattice.counted_by(executor, self._candidates, cuts, depth)
        cells = dict(zip(self._candidates, lattice.cells.tolist(), strict=True))
        self.members = [member for member in cells if cells[member] >= self._least]
        self._small = {member.name: n for member, n in cells.items() if n < self._least}
        self.lattice = lattice.select(lattice.cells >= self._least)

    def _losses(self) -> list[str]:
        notes = []
        if self._small:
            sizes = listing((f"{name} ({cells:,})" for name, cells in self._small.items()), 60)
            notes.append(f"Left out, with fewer than {self._least:,} cell{'s' * (self._least > 1)}: {sizes}.")
        missing = [f"{name} ({n:,})" for name, n in zip(self.names, self.lattice.missing, strict=True) if n]
        if missing:
            notes.append(
                f"Cells with a missing value in a searched marker are left out: {listing(missing, 60)}."
            )
        return notes

    def _check_groups(self, members: Sequence[Sample]) -> None:
        for group in (self.case, self.control):
            names = [member.name for member in members if self._groups[member.name] == group]
            if len(names) >= 2:
                continue
            if members is self._candidates:
                raise GatingError(
                    f"The group {group!r} has only one sample ({listing(names)}). "
                    "A comparison needs at least two in each group."
                )
            small = listing(
                f"{name} ({n:,})" for name, n in self._small.items() if self._groups[name] == group
            )
            raise GatingError(
                f"The group {group!r} has {len(names)} of the two samples that a comparison needs, because these "
                f"have fewer than {self._least:,} cells: {small}. Widen the pre-gate, or lower min_events."
            )


def _check_settings(settings: Settings) -> None:
    check_whole("depth", settings.depth, 1, MAX_DEPTH)
    check_whole("min_cells", settings.min_cells, 0)
    check_whole("min_events", settings.min_events, 0)
    if not isinstance(settings.min_delta, Real) or not settings.min_delta >= 0:
        raise GatingError(f"min_delta must be a number of at least 0, not {settings.min_delta!r}.")
    if settings.rule not in RULES:
        raise GatingError(f"There is no rule {settings.rule!r}. {suggestion(str(settings.rule), RULES)}")
