"""A Study, and how one leads to another: by thresholds, pre-gates, cleaning or a choice of samples."""

import copy
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gtwidgets.cleaning.channels import Channels
from gtwidgets.cleaning.plan import plan_cleaning
from gtwidgets.cleaning.steps import JUNK, Step, grid_axes
from gtwidgets.cleaning.stretches import checked_stretches, open_ended, with_stretches
from gtwidgets.errors import GatingError, listing, suggestion
from gtwidgets.gates import And, Gate
from gtwidgets.gates.axes import Axis
from gtwidgets.reading.contents import Contents, Origin
from gtwidgets.reading.frames import read_frame
from gtwidgets.reading.h5ad import to_anndata
from gtwidgets.samples.notes import Notes
from gtwidgets.samples.panel import HIGH
from gtwidgets.samples.roles import find_column
from gtwidgets.samples.sample import Sample
from gtwidgets.study.cleaning import group_differences, removed_table, summary
from gtwidgets.study.gating import GatedTubes, GateLike, conditions_met
from gtwidgets.thresholds.given import resolve_thresholds
from gtwidgets.thresholds.survey import Survey


class Derivation(NamedTuple):
    """One call that led to a study: `Study.with_thresholds`, `within`, `select`, `cleaned` and the like."""

    before: "Study"
    method: str
    argument: Any


class Study(GatedTubes):
    """Samples that share a panel. Make one with `read_study`, `Study.from_frame` or `simulate`.

    A Study never changes: each method that returns one shares the events of the study that it came from.
    """

    def __init__(
        self,
        tubes: Sequence[Sample],
        sheet: pd.DataFrame | None = None,
        *,
        labels: Mapping[str, str] | None = None,
        thresholds: Any = None,
        roles: Mapping[str, Any] | None = None,
        transformed: bool = False,
        notes: Iterable[str] = (),
        origin: Origin | None = None,
    ) -> None:
        """``sheet`` has a row for each tube, in order; ``labels`` maps channels to markers."""
        super().__init__(tubes, sheet, labels, roles, transformed)
        self.notes, self.origin = tuple(notes), origin
        files = [origin.workspace if origin else None, *(tube.source.path for tube in tubes)]
        self.inputs = tuple(filter(None, files))  # what the study was read from, which no writer replaces
        self.derivation: Derivation | None = None

        self.pre_gates = ()  # the gates of `clean_up`, and then the user's
        self.clean_up: tuple[Step, ...] = ()
        self.is_cleaned = False  # true also if the events needed no gate
        self._cleaning_notes: tuple[str, ...] = ()

        stained = self._stained_markers()
        # Estimates come from every sample that was loaded, so that selecting samples moves no threshold.
        self.survey = Survey(self.tubes, [self.panel.markers[name] for name in stained], transformed)
        self._pinned = {}  # a marker that a pre-gate cuts is estimated outside that gate
        self._with_dead: dict[Survey, Survey] = {}  # and a viability dye with the dead cells put back
        self.given = {} if thresholds is None else resolve_thresholds(thresholds, self.panel, self.sheet_text)
        self._check_second_thresholds(self.given)
        self._markers = self._in_panel_order(self.given or stained)

    @classmethod
    def from_frame(cls, cells: pd.DataFrame, samples: Any = None, **options: Any) -> "Study":
        """Make a study from a table of cells with a "sample" column, and a sample sheet.

        Other columns are channels or `annotations`. The values are copied. ``options`` are `read_study`'s.
        """
        return cls.from_contents(read_frame(cells, samples, **options))

    @classmethod
    def from_contents(cls, contents: Contents) -> "Study":
        """The study that a reader found. Files, tables and workspaces all become a Study here."""
        study = cls(
            contents.tubes,
            contents.sheet,
            labels=contents.labels,
            thresholds=contents.thresholds,
            roles=contents.roles,
            transformed=contents.transformed,
            notes=contents.notes,
            origin=contents.origin,
        )
        study.inputs += contents.tables
        study.possible_sheets = contents.possible_sheets
        for gate in contents.pre_gates:
            study = study.within(gate)
        contents.notes.announce()
        if contents.clean and not contents.pre_gates:
            study = study.cleaned()
        study.derivation = None  # these gates are part of the reading
        return study

    @property
    def history(self) -> list[Derivation]:
        """The calls that led to this study, earliest first."""
        steps, study = [], self
        while study.derivation:
            steps.append(study.derivation)
            study = study.derivation.before
        return steps[::-1]

    @property
    def as_read(self) -> "Study":
        """The study before any `with_thresholds`, `within` or `select`."""
        return self.history[0].before if self.derivation else self

    def survey_for(self, marker: str) -> Survey:
        """The cells that a marker is estimated from: `survey`, or those outside a gate that cuts it."""
        if marker in self._pinned:
            return self._pinned[marker]
        dyes = {name for step in self.clean_up if step.removes == "dead" for name in step.channels}
        if marker not in self.panel.markers or self.panel.markers[marker].channel not in dyes:
            return self.survey
        if self.survey not in self._with_dead:
            self._with_dead[self.survey] = self.without_cleaning("dead").survey
        return self._with_dead[self.survey]

    def with_thresholds(self, thresholds: Any) -> "Study":
        """Set some thresholds and keep the others. Pre-gates keep the numbers that they were made with."""
        changed = resolve_thresholds(
            thresholds, self.panel, self.sheet_text, lambda name: self.cuts([name])[name]
        )
        added = changed.keys() - self._markers
        markers = self._in_panel_order([*self._markers, *added]) if added else self._markers
        study = self._with("with_thresholds", changed, given=self.given | changed, _markers=markers)
        study._check_second_thresholds([*changed, *(name + HIGH for name in changed)])
        if isinstance(thresholds, str | os.PathLike):
            study.inputs += (Path(thresholds).expanduser().absolute(),)
        return study

    def within(self, gate: GateLike) -> "Study":
        """Keep only the cells in a gate. Thresholds that were not given are estimated anew inside it.

        A gate on the channels of a clean-up step takes that step's place.
        """
        chosen = self.gate(gate)
        pinned = {condition.marker: self.survey_for(condition.marker) for condition in conditions_met(chosen)}
        steps = _beside(self.clean_up, chosen, self.names)
        study = self._with_steps("within", gate, steps)._inside(chosen)
        study._pinned = self._pinned | pinned
        return study

    @property
    def own_pre_gates(self) -> tuple[Gate, ...]:
        """The pre-gates after the clean-up gates: those of a workspace's population and of `within`."""
        return self.pre_gates[len(self.clean_up) :]

    @property
    def cleaning(self) -> pd.DataFrame:
        """By sample: its ``events``, the number that each clean-up step removed, and the number ``kept``."""
        return removed_table(self.tubes, self.clean_up)

    def cleaned(self) -> "Study":
        """The study under the clean-up gates that its raw events call for, as `read_study` places them."""
        notes = Notes()
        steps = plan_cleaning(
            [tube.root for tube in self.survey.samples], self.panel, self.transformed, notes
        )
        if self.origin:
            steps = tuple(step.on_axes(self.origin.axes) for step in steps)
        for gate in self.own_pre_gates:
            steps = _beside(steps, gate, self.names)
        for doubt in group_differences(steps, self.sheet.get("group")):
            notes.warn(doubt)
        study = self._with_steps("cleaned", (), steps)
        study.notes += tuple(note for note in notes if note not in study.notes)
        study.is_cleaned = True
        notes.announce()
        return study

    def without_cleaning(self, *steps: str) -> "Study":
        """Put back what some clean-up steps removed, as in ``without_cleaning("dead")``, or else all of it.

        The steps are "time", "margins", "beads", "debris", "doublets" and "dead". The others do not move.
        """
        for name in steps:
            if not isinstance(name, str) or name not in JUNK:
                raise GatingError(f"There is no clean-up step {name!r}. {suggestion(str(name), JUNK)}")
        kept = tuple(step for step in self.clean_up if steps and step.removes not in steps)
        study = self._with_steps("without_cleaning", steps, kept)
        study.is_cleaned = self.is_cleaned and bool(steps)
        return study

    def with_time_stretches(self, stretches: Mapping[str, Any]) -> "Study":
        """Say what the clean-up removes from some samples' runs, as in ``{"s1": [(None, 5), (40, 52)]}``.

        None is the start or the end of the run, and [] keeps all of it. Other samples keep their stretches.
        """
        if (time := Channels.of(self.panel).time) is None:
            raise GatingError("These samples have no time channel, so no stretch of time can be removed.")
        if not isinstance(stretches, Mapping):
            raise GatingError(f"Give the stretches by sample, as in {{{self.names[0]!r}: [(40, 52)]}}.")
        names = {name: self.level("sample", name) for name in stretches}
        changed = {names[name]: checked_stretches(own, names[name]) for name, own in stretches.items()}
        steps = with_stretches(self.clean_up, time, changed, [tube.root for tube in self.survey.samples])
        written = {name: open_ended(own) for name, own in changed.items()}
        return self._with_steps("with_time_stretches", written, steps)

    def with_clean_up_on(self, axes: Mapping[str, Mapping[str, Axis]]) -> "Study":
        """The study with any clean-up polygon redrawn on other axes, given by sample and then channel."""
        return self._with_steps("with_clean_up_on", axes, tuple(step.on_axes(axes) for step in self.clean_up))

    @property
    def steps_undone(self) -> tuple[str, ...] | None:
        """The clean-up steps that were taken back, or None if the study is not cleaned at all."""
        calls = [call for call in self.history if call.method == "without_cleaning"]
        return tuple(name for call in calls for name in call.argument) if self.is_cleaned else None

    def cleaned_but_for(self, undone: tuple[str, ...] | None) -> "Study":
        """The study cleaned, by gates of its own, as one with these `steps_undone` is."""
        if undone is None:
            return self.without_cleaning() if self.clean_up else self
        study = self if self.is_cleaned or (self.origin and self.origin.population) else self.cleaned()
        return study.without_cleaning(*undone) if undone else study

    def select(self, **columns: Any) -> "Study":
        """Keep the samples that have a value, or one of several, in each column: ``select(group="SEB")``."""
        keep = np.ones(len(self.tubes), dtype=bool)
        for column, wanted in columns.items():
            keep &= self.description.matches(column, wanted)
        if not keep.any():
            raise GatingError(f"No sample has {listing(f'{k}={v!r}' for k, v in columns.items())} together.")
        tubes = tuple(tube for tube, kept in zip(self.tubes, keep, strict=True) if kept)
        return self._with(
            "select", [m.name for m in tubes], tubes=tubes, description=self.description.rows(keep)
        )

    def with_roles(self, **roles: Any) -> "Study":
        """Say what the sheet's columns stand for: ``with_roles(donor="mouse", batch="run")``.

        A role that is not named goes to the column that is called so. None says that no column has it.

        Parameters
        ----------
        donor
            The individual that a sample came from. Its samples are not independent.
        pair
            What matches samples of different individuals, such as a case and its control.
        batch
            The samples that were stained or run together. Groups are compared inside each.
        time
            What tells a donor's samples apart: the time point or the tissue.
        ignore
            Columns that only describe the samples, and say nothing about the design.
        """
        return self._with("with_roles", roles, description=self.description.with_roles(roles))

    def with_columns(self, **columns: Any) -> "Study":
        """Add or replace columns of the sheet. Each is a value for every sample in order, or one by name."""
        description = self.description.with_columns(columns)
        written = {name: description.text[find_column(description.text, name)].to_dict() for name in columns}
        return self._with("with_columns", written, description=description)

    def to_anndata(self, markers: Iterable[str] | None = None) -> Any:
        """The cells of `to_frame` as AnnData, with the sample sheet in ``obs`` and channels in ``var``."""
        return to_anndata(
            self.to_frame(markers),
            self.sheet_text,
            self.panel,
            self.text_columns,
            self.given,
            self.transformed,
        )

    def __getitem__(self, place: int) -> "StudySample":
        """With this and `len`, scikit-learn can deal a study's samples into folds."""
        if not isinstance(place, int | np.integer):
            raise GatingError(
                f"Use study.select(...) for some samples, or study.column({place!r}) for a column."
            )
        return StudySample(self, self.tubes[place].name)

    def __repr__(self) -> str:
        samples = "1 sample" if len(self) == 1 else f"{len(self)} samples"
        lines = [f"Study of {samples} and {self.n_cells.sum():,} cells"]
        if "group" in self.sheet:
            sizes = Counter(self.sheet["group"])
            lines.append(f"Groups: {listing(f'{name} ({n})' for name, n in sizes.items())}")
        if str(self.roles):
            lines.append(f"Roles: {self.roles}")
        if self.pre_gates:
            lines.append(f"Pre-gates: {' / '.join(map(str, self.pre_gates))}")
        lines.append(f"Markers: {listing(self._markers, 60)}")
        if estimated := [name for name in self._markers if name not in self.given]:
            which = listing(estimated, 60) if self.given else "all of them"
            lines.append(f"Thresholds are estimates for {which}.")
        return "\n".join([*lines, *self.notes])

    def _inside(self, gate: Gate) -> "Study":
        """This study inside one more pre-gate, with nothing added to its history."""
        inside = {tube.name: tube.within(gate) for tube in self.survey.samples if _applies(gate, tube.name)}
        study = copy.copy(self)
        study.tubes = tuple(inside.get(tube.name) or tube.within(gate) for tube in self.tubes)
        study.pre_gates = (*self.pre_gates, gate)
        study.survey, study._with_dead = self.survey.regated(inside.values(), gate), {}
        return study

    def _with_steps(self, method: str, argument: Any, steps: tuple[Step, ...]) -> "Study":
        """The study with other clean-up steps above its own pre-gates."""
        study = self._with(method, argument)
        if steps == self.clean_up:
            return study
        gates = tuple(step.gate for step in steps)
        roots = {tube.name: tube.root for tube in self.survey.samples}
        tubes = {name: root.within(And(gates)) if gates else root for name, root in roots.items()}
        study.tubes = tuple(tubes[name] for name in self.names)
        study.survey, study._with_dead = self.survey.regated(tubes.values()), {}
        study.clean_up, study.pre_gates = steps, gates
        study._cleaning_notes = (*summary(steps), *group_differences(steps, self.sheet.get("group")))
        study.notes = (*(n for n in self.notes if n not in self._cleaning_notes), *study._cleaning_notes)
        for gate in self.own_pre_gates:
            study = study._inside(gate)
        return study

    def _with(self, method: str, argument: Any, **changes: Any) -> "Study":
        study = copy.copy(self)
        vars(study).update(changes, derivation=Derivation(self, method, argument))
        return study


@dataclass(frozen=True, eq=False)
class StudySample:
    """One sample of a study, as scikit-learn hands it to a transformer."""

    study: Study = field(repr=False)
    name: str


def check_study(study: object) -> None:
    if not isinstance(study, Study):
        raise GatingError(f"Expected a Study, not {type(study).__name__}. Make one with gt.read_study.")


def _beside(steps: Iterable[Step], gate: Gate, samples: Iterable[str]) -> tuple[Step, ...]:
    """The clean-up steps that a user's gate leaves, drawn on its axes so that one workspace holds both."""
    axes = {sample: grid_axes(gate.for_sample(sample)) for sample in samples}
    return tuple(step.on_axes(axes) for step in steps if not step.gives_way_to(gate))


def _applies(gate: Gate, sample: str) -> bool:
    try:
        gate.for_sample(sample)
    except GatingError:
        return False
    return True
