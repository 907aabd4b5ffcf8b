"""Count what a search asks for, with an account of what was left out or assumed."""

import warnings
from typing import Any

from gtwidgets.counting.counts import Counts
from gtwidgets.errors import GatingError, GatingWarning, listing, remedy, setting_name
from gtwidgets.gatingtree.cost import check_fits
from gtwidgets.gatingtree.search import Search
from gtwidgets.samples.consistency import check_values
from gtwidgets.study.bias import group_bias
from gtwidgets.study.labels import Labels
from gtwidgets.study.review import threshold_notes
from gtwidgets.study.study import Study


def count_search(
    search: Search, executor: Any = None, earlier: tuple[Search, Counts] | None = None
) -> Counts:
    """Whatever ``earlier`` counted is not counted again, and whatever it warned of is not repeated."""
    check_fits(search)
    if earlier and _cells_and_markers(search) == _cells_and_markers(earlier[0]):
        counted = earlier[1].moved(search.states, search.depth)
    else:
        counted = Counts.of(search.candidates, search.states, search.least_cells, search.depth, executor)
    _check_groups(search, counted)
    for caveat in caveats_on(search, counted):
        if not earlier or caveat not in caveats_on(*earlier):
            warnings.warn(caveat, GatingWarning, stacklevel=3)
    return counted


def caveats_on(search: Search, counted: Counts) -> list[str]:
    """What may change a conclusion: lost samples and cells, and thresholds that follow the groups."""
    sides = search.outcome.on_high_sides(search.study, counted.names)
    return [*counted.losses, *group_bias(search.study, search.markers, counted.names, sides)]


def notes_on(search: Search, counted: Counts, about_outcome: bool = True) -> list[str]:
    """What every result must say, the caveats first. A prediction reads the outcome in a way of its own."""
    study, outcome, notes = search.study, search.outcome, caveats_on(search, counted)
    compared = {tube.name for tube in search.candidates}
    if others := [name for name in study.names if name not in compared]:
        notes.append(f"Left out, as neither {outcome.case} nor {outcome.control}: {listing(others)}.")
    if about_outcome:
        notes += [*outcome.notes, *_climb_note(search, counted)]
    if search.named_markers is None:
        notes += unsearched_note(study)
    return [*notes, *threshold_notes(study, search.markers)]


def unsearched_note(study: Study) -> list[str]:
    """Thresholds that are given on reading choose the markers, which a user who gave a few may not expect."""
    stained = [name for name, marker in study.panel.markers.items() if marker.kind == "stained"]
    known = {*study.markers, *study.settled_markers}
    lacking = [name for name in stained if name not in known]
    if not lacking:
        return []
    which = listing(map(Labels(study), lacking), 60)
    return [
        f"These markers were not searched, as your thresholds leave them out: {which}. "
        + remedy("To search them at estimated thresholds, name the markers with {}.", markers=...)
    ]


def _climb_note(search: Search, counted: Counts) -> list[str]:
    climbed = search.outcome.climbed(search.study, counted.names)
    if climbed is None or not climbed[1].name:
        return []
    return [f"The tree is that of {climbed[1].name}. " + remedy("Choose another with {}.", at=...)]


def _cells_and_markers(search: Search) -> object:
    return search.candidates, search.markers, search.least_cells


def _check_groups(search: Search, counted: Counts) -> None:
    group_of = search.outcome.group_of(search.study).to_dict()
    for group in search.outcome.groups:
        if (kept := sum(group_of[name] == group for name in counted.names)) < 2:
            check_values(search.candidates, list(map(search.study.panel.find, search.markers)))
            small = [f"{name} ({n:,})" for name, n in counted.too_small.items() if group_of[name] == group]
            raise GatingError(
                f"The group {group!r} has {kept} of the two samples that a comparison needs. These "
                f"have fewer than {counted.least_cells:,} cells: {listing(small)}. "
                "Widen the pre-gate, or lower " + setting_name("min_events") + "."
            )
