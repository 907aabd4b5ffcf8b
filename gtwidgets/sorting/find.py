"""From any population to the shortest gate that sorts it."""

from collections.abc import Iterable
from typing import Any

from gtwidgets.cleaning.channels import Channels
from gtwidgets.errors import GatingError, as_list, check_whole, listing
from gtwidgets.samples.notes import Notes
from gtwidgets.samples.panel import Marker
from gtwidgets.sorting.aim import Aim, trade_off
from gtwidgets.sorting.found import FoundGate
from gtwidgets.sorting.pool import gather
from gtwidgets.sorting.target import find_target
from gtwidgets.sorting.trials import Trials
from gtwidgets.study.labels import Labels
from gtwidgets.study.study import Study, check_study

MAX_MARKERS = 12


def find_gate(
    study: Study,
    target: Any,
    *,
    max_markers: int = 4,
    max_levels: int | None = None,
    purity: float | None = None,
    recovery: float | None = None,
    markers: Iterable[str] | None = None,
    exclude: Iterable[str] = (),
    scatter: bool = True,
    polygons: bool = True,
) -> FoundGate:
    """Find a few two-marker plots that pick a population out from the cells inside the pre-gates.

    Parameters
    ----------
    target
        A gate or its text; a finding; a label of one of ``study.annotations``, as "NK cells" or
        ("cluster", [3, 7]); or a boolean for each row of ``study.to_frame()``.
    max_markers, max_levels
        The most markers and plots. By default there may be one plot more than the markers need.
    purity, recovery
        The least share of gated cells that are targets, or of targets that are gated, from 0 to 1. The other
        is then as high as it can be. With neither, the F-score is.
    markers, exclude
        The markers to choose from, and those to leave out. By default, those that a tree would search.
    scatter
        Whether forward and side scatter join the default markers.
    polygons
        Whether a plot may have slanted sides, where they do better on held-out cells.

    Examples
    --------
    >>> import gtwidgets as gt
    >>> found = gt.find_gate(gt.simulate_cohort().cleaned(), "CD19+", exclude="CD19", max_markers=3)
    >>> found.purity > 0.95
    True
    """
    check_study(study)
    aim, most = Aim(purity, recovery), check_whole("max_markers", max_markers, 1, MAX_MARKERS)
    levels = (most + 1) // 2 + 1 if max_levels is None else check_whole("max_levels", max_levels, 1)
    candidates = candidate_markers(study, markers, exclude, scatter)
    wanted = find_target(study, target)
    pool, unusable = gather(study, wanted, candidates)
    if not pool.markers:
        raise GatingError(f"No gate can be drawn on {listing(unusable)}: the values are constant or missing.")
    left_out = listing(map(Labels(study), unusable))
    remarks = [f"Left out, as constant or often missing: {left_out}."] if unusable else []
    trials = Trials(pool, min(most, 2 * levels, len(pool.markers)), levels, polygons)
    options = trade_off(trials, aim)
    held_out = "samples" if trials.by_sample else "cells"
    settings = {"max_markers": most, "max_levels": max_levels, "polygons": polygons, **vars(aim)}
    settings["markers"] = [marker.name for marker in candidates]
    found = FoundGate(
        study, wanted, aim, held_out, pool, options, aim.simplest(options), settings, tuple(remarks)
    )
    if found.verdict:
        notes = Notes()
        notes.warn(found.verdict)
        notes.announce()
    return found


def candidate_markers(
    study: Study, markers: Iterable[str] | None = None, exclude: Iterable[str] = (), scatter: bool = True
) -> list[Marker]:
    """The markers that a gate may use, as `find_gate` describes."""
    channels = [study.panel.find(name).channel for name in study.searched_markers(markers)]
    if scatter and markers is None:
        roles = Channels.of(study.panel)
        channels += [dimension.channel for dimension in (roles.forward, roles.side) if dimension]
    excluded = {study.panel.find(name).channel for name in as_list(exclude)}
    if not (left := [channel for channel in dict.fromkeys(channels) if channel not in excluded]):
        raise GatingError("No marker is left to gate on. Exclude fewer, or name some.")
    return [study.panel.on_channel(channel) for channel in left]
