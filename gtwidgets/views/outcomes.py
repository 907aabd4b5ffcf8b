"""A gate's values against a number, against survival, and along each donor's samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gtwidgets.outcomes.design import Design
from gtwidgets.outcomes.measures import SHORT
from gtwidgets.outcomes.outcome import Outcome
from gtwidgets.study.study import Study
from gtwidgets.views.labels import number_text

SURVIVING = "% without the event"


@dataclass(frozen=True, eq=False)
class SurvivalCurve:
    """``corners`` and ``censored`` are (points, 2): a time, and the percentage that is left then."""

    name: str
    units: int
    is_upper: bool  # whether these are the units with more of the gate
    corners: np.ndarray
    censored: np.ndarray


@dataclass(frozen=True, eq=False)
class Course:
    """One donor's mean value at each of its time points or tissues. ``sample`` is its first."""

    sample: int
    strata: np.ndarray
    values: np.ndarray


def group_labels(outcome: Outcome, study: Study) -> dict[str, str]:
    """Words that are true of every sample in each of an outcome's groups.

    Survival's sides are named for a direction: one who was censored early need not have lived long.
    """
    if outcome.kind != "survival":
        return {group: group for group in outcome.groups}
    last = outcome.measured(study, outcome.samples_by_group(study)[SHORT])[:, 0].max(initial=0)
    early = f"event by {number_text(last)} {outcome.columns[0]}"
    return {group: early if group == SHORT else "others" for group in outcome.groups}


def case_samples(outcome: Outcome, study: Study) -> str:
    """The case's samples, in words that follow "in" and need no legend."""
    if outcome.kind != "survival":
        return outcome.case
    early = group_labels(outcome, study)[SHORT]
    return f"samples with an {early}" if outcome.case == SHORT else f"samples with no known {early}"


def fitted_line(numbers: np.ndarray, values: np.ndarray, low: float, high: float) -> np.ndarray:
    """(points, 2) along the plain least-squares line, as far as it runs between two heights."""
    known = np.isfinite(values)
    if len(np.unique(numbers[known])) < 2:
        return np.empty((0, 2))
    across = np.linspace(numbers[known].min(), numbers[known].max(), 50)
    fitted = np.polynomial.Polynomial.fit(numbers[known], values[known], 1)(across)
    return np.column_stack([across, fitted])[(fitted >= low) & (fitted <= high)]


def survival_curves(design: Design, measured: np.ndarray, values: np.ndarray) -> list[SurvivalCurve]:
    """Kaplan-Meier curves of the units above the median, and of the others.

    ``measured`` holds each sample's time and event.
    """
    known = np.isfinite(values)
    samples = design.pooled(known.astype(float))
    sums = design.pooled(np.where(known, np.vstack([values, measured.T]), 0))
    return curves_of_halves(*(sums[:, samples > 0] / samples[samples > 0]))


def curves_of_halves(values: np.ndarray, times: np.ndarray, events: np.ndarray) -> list[SurvivalCurve]:
    above = values > (np.median(values) if len(values) else 0)
    halves = (("above median", above, True), ("median or below", ~above, False))
    return [_curve(name, times[own], events[own] > 0, upper) for name, own, upper in halves if own.any()]


def kaplan_meier(times: np.ndarray, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Time 0 and the times of events, with the percentage that is left after each."""
    steps, deaths = np.unique(times[events], return_counts=True)
    at_risk = (times >= steps[:, None]).sum(axis=1)
    return np.append(0, steps), 100 * np.append(1, np.cumprod(1 - deaths / at_risk))


def courses(design: Design, groups: Sequence[object], values: np.ndarray) -> list[Course]:
    """A course for each donor, or for each of its ``groups`` if its samples are in several."""
    own_samples: dict[tuple[int, object], list[int]] = {}
    for sample in np.flatnonzero(np.isfinite(values)).tolist():
        own_samples.setdefault((design.unit_of[sample], groups[sample]), []).append(sample)
    found = []
    for samples in own_samples.values():
        strata, places = np.unique(design.strata.stratum_of[samples], return_inverse=True)
        found.append(Course(samples[0], strata, np.bincount(places, values[samples]) / np.bincount(places)))
    return found


def _curve(name: str, times: np.ndarray, events: np.ndarray, is_upper: bool) -> SurvivalCurve:
    steps, surviving = kaplan_meier(times, events)
    corners = np.column_stack([np.append(steps.repeat(2)[1:], times.max()), surviving.repeat(2)])
    censored = times[~events]
    heights = surviving[steps.searchsorted(censored, "right") - 1]
    return SurvivalCurve(name, len(times), is_upper, corners, np.column_stack([censored, heights]))
