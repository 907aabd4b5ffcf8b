"""Gate another cohort as the training cohort was gated."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gtwidgets.errors import GatingError, GatingWarning, listing
from gtwidgets.gates import And, Box, BySample, Condition, Gate, Named, Not, Or, Threshold, value_for
from gtwidgets.prediction.fingerprint import MOST_MARKERS, Fingerprint, cell_hashes
from gtwidgets.samples.channel_names import without_metal
from gtwidgets.samples.panel import Marker, Panel
from gtwidgets.study.study import Study
from gtwidgets.tasks import run_tasks


@dataclass(frozen=True, eq=False)
class TrainingCohort:
    """What a model remembers of the study that it was fitted to. It holds no cells."""

    panel: Panel
    steps_undone: tuple[str, ...] | None
    pre_gates: tuple[Gate, ...]
    transformed: bool
    given: Mapping[str, Threshold]
    telltales: tuple[str, ...]  # the markers of the fingerprints
    fingerprints: tuple[Fingerprint, ...]

    @classmethod
    def of(cls, study: Study, markers: Iterable[str]) -> "TrainingCohort":
        """``markers`` begin with those that the model needs, and so that any other cohort will have."""
        found = map(study.panel.find, markers)
        telltales = tuple(dict.fromkeys(marker.base or marker.name for marker in found))[:MOST_MARKERS]
        dimensions = [study.panel.find(name).dimension for name in telltales]
        fingerprints = tuple(run_tasks(lambda tube: Fingerprint.of(tube, dimensions), study.tubes))
        return cls(
            study.panel,
            study.steps_undone,
            study.own_pre_gates,
            study.transformed,
            study.given,
            telltales,
            fingerprints,
        )

    def seen_in(self, study: Study) -> list[str]:
        """The samples that hold a training sample's cells, whatever they are called."""
        try:
            dimensions = [_find(name, study).dimension for name in self.telltales]
        except GatingError:
            return []  # with another panel, it is another cohort

        def is_seen(place: int) -> bool:
            hashes = cell_hashes(study.tubes[place], dimensions)
            return any(fingerprint.is_in(hashes) for fingerprint in self.fingerprints)

        seen = run_tasks(is_seen, range(len(study)))
        return [name for name, is_old in zip(study.names, seen, strict=True) if is_old]

    def gated_alike(self, study: Study) -> Study:
        """The study inside the training study's pre-gates. Its own gate on the same channels replaces one."""
        study = study.cleaned_but_for(self.steps_undone)
        own = [part for gate in study.own_pre_gates for part in _parts(gate)]
        wanted = [part for gate in self.pre_gates for part in _parts(gate)]
        extra = [part for part in own if _text(part) not in map(_text, wanted)]
        if extra:
            warnings.warn(
                f"This study has pre-gates that the training study had not: {listing(extra)}. They are kept, "
                "so check that they select the same cells.",
                GatingWarning,
                stacklevel=4,
            )
        covered = _measured(extra)
        for part in wanted:
            if _text(part) not in map(_text, own) and not _measured([part]) <= covered:
                study = study.within(self._carried_gate(part, study))
        return study

    def carried(self, cut: Condition, study: Study) -> Condition:
        """A cut in another study. A marker's threshold is the one given there, or else the training one.

        Any other cut moves with its marker's threshold, if both studies were given one.
        """
        name = cut.marker or self.panel.on_channel(cut.dimension.channel).name
        marker = _find(name, study)
        if cut.marker and marker.name in study.given:
            return study.state(marker.name, cut.positive)
        if name in self.given and marker.name in study.given and study.transformed == self.transformed:
            moved = _moved(cut.threshold, self.given[name], study.given[marker.name], study)
            return Condition(marker.dimension, moved, cut.positive)
        if cause := self._why_not(cut, marker, study):
            remedy = (
                "Give this study its own, with study.with_thresholds" if cut.marker else "Read both alike"
            )
            raise GatingError(
                f"The training threshold of {marker.name} {cause}, so it does not carry over. {remedy}."
            )
        return Condition(marker.dimension, cut.threshold, cut.positive, cut.marker and marker.name)

    def _why_not(self, cut: Condition, marker: Marker, study: Study) -> str:
        if study.transformed != self.transformed:
            return "is on another scale, as only one of the two studies holds transformed values"
        if isinstance(cut.threshold, BySample) and cut.threshold != study.cuts([marker.name])[marker.name]:
            return "differs from sample to sample"
        return ""

    def _carried_gate(self, gate: Gate, study: Study) -> Gate:
        if isinstance(gate, And | Or):
            return type(gate)(tuple(self._carried_gate(part, study) for part in gate.gates))
        if isinstance(gate, Named | Not):
            return replace(gate, gate=self._carried_gate(gate.gate, study))
        if isinstance(gate, Box):
            self._check_channels(Box(tuple(c for c in gate.conditions if not c.marker)), study)
            return Box(tuple(self.carried(c, study) if c.marker else c for c in gate.conditions))
        self._check_channels(gate, study)
        return gate

    def _check_channels(self, gate: Gate, study: Study) -> None:
        """A drawn gate names channels, and not markers."""
        here = {marker.channel: marker.name.casefold() for marker in study.panel.markers.values()}
        for dimension in gate.dimensions():
            marker = self.panel.on_channel(dimension.channel)
            if here.get(marker.channel) != marker.name.casefold():
                raise GatingError(
                    f"The training pre-gate {gate} needs {marker.name} on the channel {marker.channel}, "
                    "which this study lacks. Gate this study on that marker yourself, with study.within."
                )


def _find(name: str, study: Study) -> Marker:
    try:
        return study.panel.find(name if name in study.panel.markers else without_metal(name))
    except GatingError as error:
        raise GatingError(f"The model needs {name}, which this study lacks. {error}") from None


def _moved(cut: Threshold, before: Threshold, after: Threshold, study: Study) -> Threshold:
    """A change of gain multiplies raw values, and shifts transformed ones."""
    if before == after:
        return cut
    usual = float(np.median(list(before.values.values()))) if isinstance(before, BySample) else before
    moved = {}
    for sample in study.names:
        old, new = value_for(cut, sample), value_for(after, sample)
        moved[sample] = (
            old * new / usual if min(new, usual) > 0 and not study.transformed else old + new - usual
        )
    return BySample.of(moved)


def _measured(gates: Sequence[Gate]) -> set[str]:
    return {without_metal(str(dimension)) for gate in gates for dimension in gate.dimensions()}


def _parts(gate: Gate) -> Iterable[Gate]:
    if isinstance(gate, And):
        return [piece for part in gate.gates for piece in _parts(part)]
    return [Box((condition,)) for condition in gate.conditions] if isinstance(gate, Box) else [gate]


def _text(gate: Gate) -> str:
    return without_metal(str(gate)).casefold()
