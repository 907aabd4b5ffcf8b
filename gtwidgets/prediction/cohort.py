"""Gate another cohort as the training cohort was gated."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

from gtwidgets.errors import GatingError, GatingWarning, listing
from gtwidgets.gates import And, Box, BySample, Condition, Gate, Named, Not, Or, Threshold
from gtwidgets.samples.channel_names import without_metal
from gtwidgets.study.study import Study


def like_training(study: Study, training: Study) -> Study:
    """The study inside the training study's pre-gates. Its own gate on the same channels replaces one."""
    study = study.cleaned_like(training)
    own = [part for gate in study.own_pre_gates for part in _parts(gate)]
    wanted = [part for gate in training.own_pre_gates for part in _parts(gate)]
    extra = [part for part in own if _text(part) not in map(_text, wanted)]
    if extra:
        warnings.warn(
            f"This study has pre-gates that the training study had not: {listing(extra)}. They are kept, so "
            "check that they select the same cells.",
            GatingWarning,
            stacklevel=4,
        )
    covered = {without_metal(str(dimension)) for part in extra for dimension in part.dimensions()}
    for part in wanted:
        redrawn = {without_metal(str(dimension)) for dimension in part.dimensions()} <= covered
        if _text(part) not in map(_text, own) and not redrawn:
            study = study.within(_carried(part, study, training))
    return study


def carried_state(state: Condition, study: Study, training: Study) -> Condition:
    """A marker's state in another study: at the threshold given there, or else at the training one."""
    try:
        exact = state.marker in study.panel.markers
        marker = study.panel.find(state.marker if exact else without_metal(state.marker))
    except GatingError as error:
        raise GatingError(f"The forest needs {state.marker}, which this study lacks. {error}") from None
    threshold: Threshold = study.given.get(marker.name, state.threshold)
    if marker.name not in study.given and (cause := _why_not(threshold, study, training)):
        raise GatingError(
            f"The training threshold of {state.marker} {cause}, so it does not carry over. "
            "Give this study its own, with study.with_thresholds."
        )
    return Condition(marker.dimension, threshold, state.positive, marker.name)


def trained_on(study: Study, training: Study) -> list[str]:
    """The samples that are the very ones of the training study, whatever they are called."""
    seen = {tube.source.path or id(tube.source) for tube in training.tubes}
    return [tube.name for tube in study.tubes if (tube.source.path or id(tube.source)) in seen]


def _why_not(threshold: Threshold, study: Study, training: Study) -> str:
    if study.transformed != training.transformed:
        return "is on another scale, as only one of the two studies holds transformed values"
    if isinstance(threshold, BySample) and len(trained_on(study, training)) < len(study.tubes):
        return "differs from sample to sample"
    return ""


def _carried(gate: Gate, study: Study, training: Study) -> Gate:
    if isinstance(gate, And | Or):
        return type(gate)(tuple(_carried(part, study, training) for part in gate.gates))
    if isinstance(gate, Named | Not):
        return replace(gate, gate=_carried(gate.gate, study, training))
    if isinstance(gate, Box):
        _check_channels(Box(tuple(c for c in gate.conditions if not c.marker)), study, training)
        return Box(tuple(carried_state(c, study, training) if c.marker else c for c in gate.conditions))
    _check_channels(gate, study, training)
    return gate


def _check_channels(gate: Gate, study: Study, training: Study) -> None:
    """A drawn gate names channels, and not markers."""
    here = {marker.channel: marker.name.casefold() for marker in study.panel.markers.values()}
    for dimension in gate.dimensions():
        marker = training.panel.on_channel(dimension.channel)
        if here.get(marker.channel) != marker.name.casefold():
            raise GatingError(
                f"The training pre-gate {gate} needs {marker.name} on the channel {marker.channel}, which "
                "this study lacks. Gate this study on that marker yourself, with study.within."
            )


def _parts(gate: Gate) -> Iterable[Gate]:
    if isinstance(gate, And):
        return [piece for part in gate.gates for piece in _parts(part)]
    return [Box((condition,)) for condition in gate.conditions] if isinstance(gate, Box) else [gate]


def _text(gate: Gate) -> str:
    return without_metal(str(gate)).casefold()
