"""Align a study's thresholds across its batches."""

from collections.abc import Iterable, Sequence
from typing import Any

from gtwidgets.errors import GatingError, as_list, listing, remedy, suggestion
from gtwidgets.gates import median_over
from gtwidgets.samples.panel import Marker
from gtwidgets.samples.roles import role_remedy
from gtwidgets.study.review import Cuts, Levels, as_result, markers_to_estimate, samples_by_level
from gtwidgets.study.study import Study
from gtwidgets.thresholds.alignment import Warps, anchor_warps, carried_cuts, estimated_cuts, landmark_warps
from gtwidgets.thresholds.density import Density
from gtwidgets.thresholds.estimate import NEVER_ESTIMATED
from gtwidgets.thresholds.profile import Profile
from gtwidgets.thresholds.quantiles import FULL_WEIGHT_CELLS

ALIGNED = "aligned across the batches"  # in the study's note on it, which the methods paragraph repeats


def align_thresholds(
    study: Study,
    anchor: str | Sequence[str] | None = None,
    *,
    by: str | None = None,
    markers: Iterable[str] | None = None,
    reference: str | None = None,
) -> Any:
    """Move each threshold with its batch's staining, so that it parts the same cells in every batch.

    No value changes, so counts and exports stay exact. Apply the result with `Study.with_thresholds`.

    Parameters
    ----------
    anchor
        The sample that was run in every batch: its donor, its group, or its names. Without one, the
        batches' own dim and bright populations are matched.
    by
        The sheet's column of batches, if it is not the one with that role.
    markers
        By default the study's.
    reference
        The batch in which the given thresholds were drawn. By default the one whose gaps they fit best.

    Returns
    -------
    DataFrame of batches × markers.

    Examples
    --------
    >>> import gtwidgets as gt
    >>> cuts = gt.align_thresholds(gt.simulate_cohort(batch_shift=0.5))
    >>> bool(cuts.loc["B", "CD4"] < cuts.loc["A", "CD4"])
    True
    """
    chosen = markers_to_estimate(study, markers)
    by = by or study.roles.batch
    if by is None:
        raise GatingError(
            "The sample sheet has no column of batches to align. Add one called batch, or "
            + role_remedy(batch="run")
        )
    batches = samples_by_level(study, by)
    anchors = None if anchor is None else _anchors(study, anchor, batches)
    if anchors is None:
        _check_groups_are_mixed(study, batches)
    reference = _best_suited(study, batches) if reference is None else _batch_called(reference, batches)
    table: Cuts = {batch: {} for batch in batches}
    for marker in chosen:
        for batch, cut in _aligned(study, marker, batches, anchors, reference).items():
            table[batch][marker.name] = cut
    return as_result(table, study, by)


def _aligned(
    study: Study, marker: Marker, batches: Levels, anchors: Levels | None, reference: str
) -> dict[str, float]:
    profile = _profile(study, marker, study.names)
    warps = _warps(profile.density, marker, batches, anchors) if profile else {}
    cut = _cut_in(study, marker.name, batches[reference])
    if profile is None or len(warps) < 2:
        return dict.fromkeys(batches, cut)
    if marker.name in study.given:
        return carried_cuts(profile.density, warps, batches, cut, reference)
    return estimated_cuts(profile, warps, batches)


def _best_suited(study: Study, batches: Levels) -> str:
    """The batch in whose valleys the given thresholds lie deepest, as if they had been drawn there."""
    given = [marker for marker in map(study.panel.find, study.given) if marker.kind not in NEVER_ESTIMATED]

    def fit(batch: str) -> float:
        names, depth = batches[batch], 0.0
        for marker in given:
            if own := _profile(study, marker, names):
                depth += own.shape.sag(float(own.density.place(_cut_in(study, marker.name, names))))
        return depth

    return max(sorted(batches), key=fit)


def _profile(study: Study, marker: Marker, names: Sequence[str]) -> Profile | None:
    channel = study.panel.find(marker.base or marker.name)
    whole = study.survey_for(channel.name).profile(channel)
    return whole.among(names) if whole else None


def _cut_in(study: Study, marker: str, names: Sequence[str]) -> float:
    return median_over(study.cuts([marker])[marker], names)


def _warps(density: Density, marker: Marker, batches: Levels, anchors: Levels | None) -> Warps:
    """A batch with too few cells to show its landmarks has no warp, and gets the average batch's cut."""
    parts = {batch: density.among(names) for batch, names in sorted((anchors or batches).items())}
    enough = {batch: own for batch, own in parts.items() if own and own.counts.sum() >= FULL_WEIGHT_CELLS}
    if anchors is None:
        return landmark_warps(enough) if enough else {}
    if lacking := [batch for batch in batches if batch not in enough]:
        raise GatingError(
            f"The anchor has under {FULL_WEIGHT_CELLS} cells with a value of {marker.name} in the batch "
            f"{listing(lacking)}. Align before you pre-gate so narrowly."
        )
    return anchor_warps(enough)


def _anchors(study: Study, anchor: str | Sequence[str], batches: Levels) -> Levels:
    """The anchor's samples in each batch."""
    columns = [name for name in ("sample", study.roles.donor, "group") if name and name in study.sheet]
    called = {
        level: names for column in reversed(columns) for level, names in study.samples_by(column).items()
    }
    folded = {level.casefold(): names for level, names in called.items()}
    chosen: set[str] = set()
    for wanted in as_list(anchor):
        text = str(wanted).strip()
        if text.casefold() not in folded:
            raise GatingError(f"No donor, group or sample is called {wanted!r}. {suggestion(text, called)}")
        chosen.update(called.get(text) or folded[text.casefold()])
    anchors = {batch: [name for name in names if name in chosen] for batch, names in batches.items()}
    if lacking := [batch for batch, names in anchors.items() if not names]:
        raise GatingError(
            f"The anchor has no sample in the batch {listing(lacking)}. Name one for every batch, or none."
        )
    return anchors


def _batch_called(name: str, batches: Levels) -> str:
    text = str(name).strip()
    for batch in sorted(batches, key=lambda batch: batch != text):
        if batch.casefold() == text.casefold():
            return batch
    raise GatingError(f"There is no batch {name!r}. {suggestion(text, batches)}")


def _check_groups_are_mixed(study: Study, batches: Levels) -> None:
    """Landmarks cannot tell a batch's staining from the biology of a group that has the batch to itself."""
    groups = study.samples_by("group") if "group" in study.sheet else {}
    held = [
        {g for g, members in groups.items() if not set(members).isdisjoint(names)}
        for names in batches.values()
    ]
    apart = [group for group in groups if all(own == {group} for own in held if group in own)]
    if len(groups) > 1 and apart:
        raise GatingError(
            f"No batch holds both {apart[0]} and another group, so aligning the batches' own landmarks "
            "would erase real differences between the groups. "
            + remedy("Name a sample that was run in every batch, with {}.", anchor="NAME")
        )
