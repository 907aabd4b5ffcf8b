"""Two groups of a study, thresholded and counted, with an account of what was left out."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.counting.bits import pack
from gtwidgets.counting.lattice import Lattice
from gtwidgets.errors import GatingError, GatingWarning, listing, setting_name, suggestion
from gtwidgets.gates import And, Box, Condition, Gate
from gtwidgets.gatingtree.cost import check_fits
from gtwidgets.gatingtree.scoring import Settings
from gtwidgets.gatingtree.search import MAX_MARKERS, Search
from gtwidgets.lazy import lazy
from gtwidgets.outcomes.design import DONOR_COLUMNS, columns_named
from gtwidgets.samples.sample import Sample
from gtwidgets.study.bias import group_bias
from gtwidgets.study.study import Study
from gtwidgets.tasks import run_tasks


class Comparison(Search):
    """A search with its counts. ``tubes``, ``labels`` and the lattice list the compared samples."""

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
        super().__init__(study, case, control, markers, settings)
        check_fits(self)
        self._count(executor, earlier)
        self.names = [tube.name for tube in self.tubes]
        self.labels = self.labels_of(self.names)
        self._check_groups()
        if earlier is None:
            for note in [*self._losses(), *self._bias()]:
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
        reasons = {name: small.get(name, "another group") for name in self.groups if name not in self.names}
        return pd.Series(reasons, dtype=object, name="reason")

    @lazy
    def notes(self) -> list[str]:
        """What every result must say."""
        notes = [*self._losses(), *self._bias()]
        if others := [name for name, group in self.groups.items() if group not in (self.case, self.control)]:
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
            counts[others] = np.transpose(run_tasks(lambda tube: tube.count(wanted), self.tubes))
        return counts

    @lazy
    def _state_numbers(self) -> dict[Condition, int]:
        return {state: number for number, state in enumerate(self.states)}

    def _count(self, executor: Any, earlier: "Comparison | None") -> None:
        cuts, depth = self.states[1::2], self.depth
        shape = (self.candidates, self.markers, self.least_cells)
        if earlier and shape == (earlier.candidates, earlier.markers, earlier.least_cells):
            self.tubes: list[Sample] = earlier.tubes
            self._small: dict[str, int] = earlier._small
            self.lattice: Lattice = earlier.lattice
            if rows := [row for row, cut in enumerate(cuts) if cut != earlier.states[2 * row + 1]]:
                self.lattice = self.lattice.moved(rows, pack(self.tubes, [cuts[r] for r in rows]), depth)
            return
        if executor is None:
            lattice = Lattice.of(pack(self.candidates, cuts))
        else:
            lattice = Lattice.counted_by(executor, self.candidates, cuts, depth)
        cells = dict(zip(self.candidates, lattice.cells.tolist(), strict=True))
        self.tubes = [tube for tube in cells if cells[tube] >= self.least_cells]
        self._small = {tube.name: n for tube, n in cells.items() if n < self.least_cells}
        self.lattice = lattice.select(lattice.cells >= self.least_cells)

    def _bias(self) -> list[str]:
        within = columns_named(self.study.sheet, ["batch", *DONOR_COLUMNS])
        return group_bias(self.study, self.markers, self.names, within)

    def _losses(self) -> list[str]:
        notes = []
        if self._small:
            sizes = listing((f"{name} ({cells:,})" for name, cells in self._small.items()), 60)
            notes.append(
                f"Left out, with fewer than {self.least_cells:,} cell{'s' * (self.least_cells > 1)}: {sizes}."
            )
        missing = [f"{name} ({n:,})" for name, n in zip(self.names, self.lattice.missing, strict=True) if n]
        if missing:
            notes.append(
                f"Cells with a missing value in a searched marker are left out: {listing(missing, 60)}."
            )
        return notes

    def _check_groups(self) -> None:
        for group in (self.case, self.control):
            if (kept := sum(self.groups[name] == group for name in self.names)) < 2:
                small = [f"{name} ({n:,})" for name, n in self._small.items() if self.groups[name] == group]
                raise GatingError(
                    f"The group {group!r} has {kept} of the two samples that a comparison needs. These "
                    f"have fewer than {self.least_cells:,} cells: {listing(small)}. "
                    "Widen the pre-gate, or lower " + setting_name("min_events") + "."
                )
