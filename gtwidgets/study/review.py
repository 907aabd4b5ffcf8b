"""Estimate, review and save a study's thresholds."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, GatingWarning, listing, remedy
from gtwidgets.files import PathLike, write_csv
from gtwidgets.gates import BySample, median_over, value_for
from gtwidgets.reading.tables.thresholds import OTHERS, threshold_rows
from gtwidgets.samples.panel import Marker
from gtwidgets.study.labels import Labels
from gtwidgets.study.study import Study, check_study
from gtwidgets.thresholds.density import Values
from gtwidgets.thresholds.doubts import ALL_NEGATIVE, ALL_POSITIVE, blames_batches
from gtwidgets.thresholds.estimate import NEVER_ESTIMATED, gap_among
from gtwidgets.thresholds.survey import Survey

Levels = dict[str, list[str]]  # the samples of each batch, or other value in the sheet
Cuts = dict[str, dict[str, float]]  # by sample or batch, then by marker


def estimate_thresholds(study: Study, by: str | None = None, markers: Iterable[str] | None = None) -> Any:
    """Suggest thresholds from the cells inside the pre-gates, whatever thresholds were given.

    Samples weigh equally and their groups are never read. A warning names the markers with no clear cut.
    A marker that a pre-gate has already cut keeps its threshold. Apply the result with
    `Study.with_thresholds`.

    Parameters
    ----------
    by
        A column of the sample sheet, such as "batch" or "sample", each level of which gets its own cuts.
    markers
        By default the study's. A name such as "CD25hi" asks for a second cut among the positive cells.

    Returns
    -------
    Series by marker, or with ``by`` a DataFrame of levels × markers.

    Examples
    --------
    >>> import gtwidgets as gt
    >>> bool(gt.estimate_thresholds(gt.simulate()).between(1300, 1450).all())
    True
    """
    chosen = markers_to_estimate(study, markers)
    levels, survey = samples_by_level(study, by), study.survey.of(study.tubes)
    table: Cuts = {level: {} for level in levels}
    doubtful = []
    for marker in chosen:
        if marker.name in study.settled_markers:
            kept = study.cuts([marker.name])[marker.name]
            cuts, clear = {level: median_over(kept, names) for level, names in levels.items()}, True
        elif study.survey_for(marker.name) is not study.survey:  # the clean-up has cut it
            cuts, clear = _first_cuts(study.survey_for(marker.name), marker, levels)
        elif marker.base:
            cuts, clear = _second_cuts(study, survey.values(marker), marker, levels, table)
        else:
            cuts, clear = _first_cuts(survey, marker, levels)
        for level, cut in cuts.items():
            table[level][marker.name] = cut
        if not clear:
            doubtful.append(marker.name)
    if doubtful:
        which = listing(map(Labels(study), doubtful), 60)
        note = f"There is no clear cut for {which}. Check the estimates on the histograms."
        warnings.warn(note, GatingWarning, stacklevel=2)
    return as_result(table, study, by)


def review_thresholds(study: Study, markers: Iterable[str] | None = None) -> pd.DataFrame:
    """A row for each marker: its threshold, where that came from, and any reason to doubt it.

    ``threshold`` is the median, if it differs by sample, and ``percent_positive`` the mean over samples in a
    share of their cells. Given thresholds are checked as estimates are. The groups are never read.
    """
    chosen = chosen_markers(study, markers)
    names = [marker.name for marker in chosen]
    cuts, doubts = study.cuts(names), study.doubts(names)
    rows = []
    for marker, values in zip(chosen, study.survey.of(study.tubes).all_values(chosen), strict=True):
        cut = cuts[marker.name]
        given = "given by sample" if isinstance(cut, BySample) else "given"
        source = given if marker.name in study.given else "estimated"
        shares = [np.mean(row > np.float64(value_for(cut, name))) for name, row in values.items()]
        percent = 100 * np.mean(shares) if shares else np.nan
        rows.append((median_over(cut, study.names), source, percent, doubts.get(marker.name, "")))
    index = pd.Index(names, name="marker")
    return pd.DataFrame(rows, index=index, columns=["threshold", "source", "percent_positive", "doubt"])


def threshold_notes(study: Study, markers: Sequence[str]) -> list[str]:
    """What a result must say of the thresholds that it rests on."""
    notes, label = [], Labels(study)

    def named(some: Iterable[str]) -> str:
        return listing(map(label, some), len(markers))

    if estimated := [name for name in markers if name not in study.given]:
        which = "all markers" if len(estimated) == len(markers) else named(estimated)
        notes.append(f"Thresholds are estimates for {which}. Check them before you rely on a gate.")
    doubts = study.doubts(markers)
    for side, doubt in (("negative", ALL_NEGATIVE), ("positive", ALL_POSITIVE)):
        if lopsided := [name for name, own in doubts.items() if own == doubt and name in study.given]:
            notes.append(
                f"The given threshold leaves every cell {side} for {named(lopsided)}. "
                "Check that it is in the data's own units."
            )
            doubts = {name: own for name, own in doubts.items() if name not in lopsided}
    if doubts:
        why = remedy(
            "See study.doubts() for why.",
            command="The report says why.",
            explorer="The Thresholds tab says why.",
            report="The section Thresholds says why.",
        )
        notes.append(f"The threshold is doubtful for {named(doubts)}. " + why + _on_batches(doubts))
    return notes


def _on_batches(doubts: dict[str, str]) -> str:
    blamed = sum(map(blames_batches, doubts.values()))
    if not blamed:
        return ""
    which = "" if blamed == len(doubts) else f" in {blamed} of these"
    return f" The batches differ{which}. If their staining does, " + remedy(
        "use gt.align_thresholds.", command="add --align or --anchor.", explorer="set thresholds by batch."
    )


def write_thresholds(study: Study, path: PathLike, *, overwrite: bool = False) -> Path:
    """Save a study's thresholds, given and estimated, as a CSV file that `read_study` reads back exactly."""
    check_study(study)
    return write_csv(
        threshold_rows(study.cuts(study.markers), study.names), path, inputs=study.inputs, overwrite=overwrite
    )


def chosen_markers(study: Study, markers: Iterable[str] | None) -> list[Marker]:
    """The markers named, or else all of the study's, in the panel's order."""
    check_study(study)
    return [
        study.panel.find(name)
        for name in study.searched_markers(study.markers if markers is None else markers)
    ]


def markers_to_estimate(study: Study, markers: Iterable[str] | None) -> list[Marker]:
    """The markers named, or else those of the study's whose threshold can be estimated."""
    chosen = chosen_markers(study, markers)
    return [marker for marker in chosen if markers is not None or marker.kind not in NEVER_ESTIMATED]


def samples_by_level(study: Study, by: str | None, complete: bool = True) -> Levels:
    """The samples' names for each value of a column of the sheet, or all together."""
    if by is None:
        return {OTHERS: study.names}
    column = study.column(by)
    if str(column.name).casefold() == "group":
        raise GatingError(
            "Thresholds that are set by group would fake a difference. "
            + remedy("Use {}, or none.", by="batch", explorer="Set them by batch, or for all samples.")
        )
    levels = study.samples_by(by)
    if complete and (blank := column.index[column.isna()].tolist()):
        raise GatingError(f"The sample sheet gives no {column.name} for {listing(blank)}. Fill it in.")
    return levels


def as_result(cuts: Cuts, study: Study, by: str | None) -> Any:
    """A table of levels × markers, named so that `Study.with_thresholds` takes it."""
    table = pd.DataFrame(list(cuts.values()), index=list(cuts), dtype=float)
    if by is None:
        return table.iloc[0].rename("threshold").rename_axis("marker")
    return table.rename_axis(study.column(by).name)


def _first_cuts(survey: Survey, marker: Marker, levels: Levels) -> tuple[dict[str, float], bool]:
    """Each level's cut, and whether all are beyond doubt."""
    if marker.kind in NEVER_ESTIMATED or (profile := survey.profile(marker)) is None:
        estimate = survey.estimate(marker)
        return dict.fromkeys(levels, estimate.threshold), not estimate.doubt
    cuts = profile.level_thresholds(levels)
    by_sample = {name: cuts[level] for level, names in levels.items() for name in names}
    samples = [sample for sample in survey.samples if sample.name in by_sample]
    return cuts, not survey.doubt(marker, BySample.of(by_sample), samples, {})


def _second_cuts(
    study: Study, values: Values, marker: Marker, levels: Levels, earlier: Cuts
) -> tuple[dict[str, float], bool]:
    """Cuts among the cells above the first: the one just estimated, or else the one in force."""
    cuts, clear = {}, True
    for level, names in levels.items():
        own = earlier[level]
        first = own[marker.base] if marker.base in own else study.cuts([marker.base])[marker.base]
        above = {n: values[n][values[n] > value_for(first, n)] for n in sorted(names) if n in values}
        positives = {name: row for name, row in above.items() if len(row)}
        if not positives:
            raise GatingError(f"No cell is {marker.base}+, so {marker.name} cannot be estimated.")
        gap = gap_among(positives, study.transformed)
        if gap is None or gap <= max(value_for(first, name) for name in above):
            # They form one population, which is cut in half.
            gap, clear = float(f"{np.median([np.median(row) for row in positives.values()]):.4g}"), False
        cuts[level] = gap
    return cuts, clear
