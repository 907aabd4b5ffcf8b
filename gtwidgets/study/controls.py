"""Thresholds from control tubes: unstained, fluorescence minus one, or unstimulated."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from gtwidgets.errors import GatingError, GatingWarning, as_list, listing, remedy, suggestion
from gtwidgets.samples.panel import Marker
from gtwidgets.samples.sample import Sample
from gtwidgets.study.labels import Labels
from gtwidgets.study.review import Cuts, as_result, chosen_markers, samples_by_level
from gtwidgets.study.study import Study
from gtwidgets.tasks import run_tasks
from gtwidgets.thresholds.estimate import gap_among

Control = str | Sequence[str] | Study
_LEAST_ABOVE = 5  # cells above the cut, for it to be steady
_STAINED_SHARE = 0.05


def control_thresholds(
    study: Study,
    control: Control | Mapping[str, Control],
    markers: Iterable[str] | None = None,
    percentile: float = 99.5,
    by: str | None = None,
) -> Any:
    """Set each threshold at a percentile of control cells that lack the marker.

    The controls' cells are taken inside the pre-gates, and several controls weigh equally.

    Parameters
    ----------
    control
        A group's name, samples' names, or a Study that was read apart. For FMOs, a mapping from each marker
        to its control.
    markers
        By default the mapping's, or else the study's, less any that the control has a positive population of.
    percentile
        At least this percentage of the control cells are negative.
    by
        A column of the sample sheet, such as "batch" or "donor", each level of which has its own controls.

    Returns
    -------
    Series by marker, or with ``by`` a DataFrame of levels × markers. Apply it with `Study.with_thresholds`.
    """
    if not (isinstance(percentile, Real) and 50 <= float(percentile) <= 100):
        raise GatingError(f"percentile must be from 50 to 100, as in 99.5, not {percentile!r}.")
    controls = _controls_by_marker(study, control, markers)
    levels = samples_by_level(study, by, complete=False)
    table: Cuts = {level: {} for level in levels}
    few, stained = [], []
    for marker, own_control in controls:
        control_study = _tubes(study, own_control)
        by_level = samples_by_level(control_study, by, complete=False)
        for level in levels:
            if level not in by_level:
                raise GatingError(
                    f"The {by} {level} has no control for {marker.name}. "
                    + remedy(
                        "Add one, or leave out {}.",
                        by=...,
                        explorer="Add one, or set one threshold for all samples.",
                    )
                )
            values = _values([tube for tube in control_study.tubes if tube.name in by_level[level]], marker)
            table[level][marker.name] = _weighted_percentile(list(values.values()), percentile)
            cells = sum(map(len, values.values()))
            if 0 < cells * (1 - percentile / 100) < _LEAST_ABOVE:
                few.append(marker.name)
            if _has_positives(values, study.transformed):
                stained.append(marker.name)
    unasked = stained if markers is None and not isinstance(control, Mapping) else []
    if unasked:
        table = _without(study, table, unasked)
    elif stained:
        _warn(
            f"The control has a positive population of {_names(study, stained)}, so the threshold may be too "
            "high. " + remedy("Leave those markers out with {}.", markers=..., explorer="Set those by eye.")
        )
    if few := [name for name in few if name not in unasked]:
        _warn(
            f"The control has too few cells to place the {percentile:g}th percentile of "
            f"{_names(study, few)}. Lower the percentile."
        )
    return as_result(table, study, by)


def _controls_by_marker(
    study: Study, control: Control | Mapping[str, Control], markers: Iterable[str] | None
) -> list[tuple[Marker, Control]]:
    if not isinstance(control, Mapping):
        chosen = chosen_markers(study, markers)
        if markers is None:
            chosen = [
                marker for marker in chosen if not (marker.base or marker.name in study.settled_markers)
            ]
        return [(marker, control) for marker in chosen]
    chosen = chosen_markers(study, list(control) if markers is None else markers)
    by_name = {study.panel.find(name).name: own for name, own in control.items()}
    if lacking := [marker.name for marker in chosen if marker.name not in by_name]:
        raise GatingError(f"No control is given for {listing(lacking)}. Add one, or leave the marker out.")
    return [(marker, by_name[marker.name]) for marker in chosen]


def _without(study: Study, table: Cuts, stained: list[str]) -> Cuts:
    """An unstimulated tube is no control for CD4: its percentile would call nearly every T cell negative."""
    left = {level: {m: cut for m, cut in cuts.items() if m not in stained} for level, cuts in table.items()}
    which = _names(study, stained)
    said = f"The control has a positive population of {which}, so it gives no threshold there. "
    said += remedy("To take its percentile all the same, name the markers with {}.", markers=...)
    if not any(left.values()):
        raise GatingError(said)
    _warn(said, stacklevel=4)
    return left


def _names(study: Study, markers: list[str]) -> str:
    return listing(map(Labels(study), dict.fromkeys(markers)), 60)


def _warn(message: str, stacklevel: int = 3) -> None:
    warnings.warn(message, GatingWarning, stacklevel=stacklevel)


def _tubes(study: Study, control: Control) -> Study:
    if isinstance(control, Study):
        control = control.cleaned_but_for(study.steps_undone)
        for gate in study.own_pre_gates:
            control = control if gate in control.pre_gates else control.within(gate)
        return control
    groups = study.sheet["group"] if "group" in study.sheet else study.sheet["sample"]
    names: list[str] = []
    for wanted in as_list(control):
        text = str(wanted).strip().casefold()
        found = [n for n, group in groups.items() if text in (str(n).casefold(), str(group).casefold())]
        if not found:
            known = [*map(str, groups.dropna().unique()), *study.names]
            raise GatingError(f"No group or sample is called {wanted!r}. {suggestion(str(wanted), known)}")
        names += found
    return study.select(sample=names)


def _values(tubes: Sequence[Sample], marker: Marker) -> dict[str, np.ndarray]:
    def finite(tube: Sample) -> np.ndarray:
        row = tube.values([marker.dimension])[0]
        return np.sort(row[np.isfinite(row)])

    rows = zip(tubes, run_tasks(finite, tubes), strict=True)
    if values := {tube.name: row for tube, row in rows if len(row)}:
        return values
    raise GatingError(
        f"The control {listing(tube.name for tube in tubes)} has no cells inside the pre-gates. "
        "An unstained tube passes no gate on a stain, so set its thresholds before such a gate."
    )


def _weighted_percentile(rows: list[np.ndarray], percentile: float) -> float:
    """The least value that leaves at most the rest above it, on average over the sorted samples."""
    allowed = (1 - percentile / 100) * len(rows) + 1e-12
    candidates = np.sort(np.concatenate([row[-int(allowed * len(row)) - 1 :] for row in rows]))
    above = sum(1 - row.searchsorted(candidates, side="right") / len(row) for row in rows)
    return float(candidates[np.argmax(above <= allowed)])


def _has_positives(values: dict[str, np.ndarray], transformed: bool) -> bool:
    gap = gap_among(values, transformed)
    if gap is None:
        return False
    return float(np.mean([np.mean(row > gap) for row in values.values()])) > _STAINED_SHARE
