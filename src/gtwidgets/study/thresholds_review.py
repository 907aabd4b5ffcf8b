"""Estimate, review and save a study's thresholds."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, GatingWarning, listing
from gtwidgets.files import PathLike, write_csv
from gtwidgets.gates import BySample, Threshold, value_for
from gtwidgets.study.estimate import (
    NEVER_ESTIMATED,
    Estimate,
    Values,
    estimate_cut,
    misfit_doubt,
    sampled_values,
)
from gtwidgets.study.estimate_cut import MISPLACED_SHARE
from gtwidgets.study.estimate_density import FULL_WEIGHT_CELLS, density_of
from gtwidgets.study.panel import Marker
from gtwidgets.study.study import Study
from gtwidgets.study.thresholds_table import OTHERS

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
    chosen = chosen_markers(study, markers)
    if markers is None:
        chosen = [marker for marker in chosen if marker.kind not in NEVER_ESTIMATED]
    levels = samples_by_level(study, by)
    table: Cuts = {level: {} for level in levels}
    settled, doubtful = study.settled_markers, []
    for marker, values in zip(
        chosen, sampled_values(study.members, [m.dimension for m in chosen]), strict=True
    ):
        for level, names in levels.items():
            if marker.name in settled:
                kept = study.cuts([marker.name])[marker.name]
                estimate = Estimate(float(np.median([value_for(kept, name) for name in names])))
            else:
                own = {name: values[name] for name in values if name in names}
                # A handful of cells says less about their own cut than the other samples do.
                own = own if sum(map(len, own.values())) >= FULL_WEIGHT_CELLS else values
                estimate = _estimate(study, marker, own, table[level])
            table[level][marker.name] = estimate.threshold
            doubtful += [marker.name] * bool(estimate.doubt)
    if doubtful:
        note = f"There is no clear cut for {listing(dict.fromkeys(doubtful), 60)}. Look at their histograms."
        warnings.warn(note, GatingWarning, stacklevel=2)
    return as_result(table, study, by)


def review_thresholds(study: Study) -> pd.DataFrame:
    """A row for each marker: its threshold, where that came from, and any reason to doubt it.

    ``threshold`` is the median, if it differs by sample, and ``percent_positive`` the mean over samples in a
    share of their cells. Given thresholds are checked too. The groups are never read.
    """
    markers = chosen_markers(study, None)
    cuts, estimates, settled = study.cuts(study.markers), study.estimates, study.settled_markers
    batched = any(str(column).casefold() == "batch" for column in study.sheet.columns)
    batches = samples_by_level(study, "batch", complete=False) if batched else {}
    rows = []
    for marker, values in zip(
        markers, sampled_values(study.members, [m.dimension for m in markers]), strict=True
    ):
        cut, estimate = cuts[marker.name], estimates.get(marker.name)
        own = {name: value_for(cut, name) for name in values}
        doubt = ""
        if values and marker.name not in settled and not marker.base:
            density = density_of(list(values.values()), study.transformed)
            doubt = _batch_doubt(values, own, batches, study.transformed)
            doubt = doubt or (estimate.doubt if estimate else misfit_doubt(density, own) if density else "")
        source = "estimated" if estimate else "given by sample" if isinstance(cut, BySample) else "given"
        middle = float(np.median([value_for(cut, name) for name in study.names]))
        rows.append((middle, source, 100 * _share_above(values, own), doubt))
    index = pd.Index(study.markers, name="marker")
    return pd.DataFrame(rows, index=index, columns=["threshold", "source", "percent_positive", "doubt"])


def write_thresholds(study: Study, path: PathLike) -> Path:
    """Save a study's thresholds, given and estimated, as a CSV file that `read_study` reads back exactly."""
    check_study(study)
    return write_csv(threshold_rows(study.cuts(study.markers), study.names), path)


def threshold_rows(cuts: dict[str, Threshold], samples: list[str]) -> pd.DataFrame:
    """The columns marker and threshold, with sample between them if any threshold differs by sample."""
    rows = [
        (marker, sample, value_for(cut, sample))
        for marker, cut in cuts.items()
        for sample in (samples if isinstance(cut, BySample) else [OTHERS])
    ]
    table = pd.DataFrame(rows, columns=["marker", "sample", "threshold"])
    return table.drop(columns="sample") if (table["sample"] == OTHERS).all() else table


def check_study(study: Study) -> None:
    if not isinstance(study, Study):
        raise GatingError(f"Expected a Study, not {type(study).__name__}. Make one with gt.read_study.")


def chosen_markers(study: Study, markers: Iterable[str] | None) -> list[Marker]:
    """The markers named, or else all of the study's, in the panel's order."""
    check_study(study)
    return [
        study.panel.find(name)
        for name in study.searched_markers(study.markers if markers is None else markers)
    ]


def samples_by_level(study: Study, by: str | None, complete: bool = True) -> dict[str, list[str]]:
    """The samples' names for each value of a column of the sheet, or all together."""
    if by is None:
        return {OTHERS: study.names}
    column = study.column(by)
    if str(column.name).casefold() == "group":
        raise GatingError(
            "Thresholds that are set by group would fake a difference. Use by='batch', or none."
        )
    levels: dict[str, list[str]] = {}
    for name, level in column.items():
        levels.setdefault(OTHERS if pd.isna(level) else str(level), []).append(str(name))
    if (blank := levels.pop(OTHERS, None)) and complete:
        raise GatingError(f"The sample sheet gives no {column.name} for {listing(blank)}. Fill it in.")
    return levels


def as_result(cuts: Cuts, study: Study, by: str | None) -> Any:
    """A table of levels × markers, named so that `Study.with_thresholds` takes it."""
    table = pd.DataFrame(list(cuts.values()), index=list(cuts), dtype=float)
    if by is None:
        return table.iloc[0].rename("threshold").rename_axis("marker")
    return table.rename_axis(study.column(by).name)


def _estimate(study: Study, marker: Marker, values: Values, earlier: dict[str, float]) -> Estimate:
    if not marker.base:
        return estimate_cut(values, study.transformed)
    first = earlier[marker.base] if marker.base in earlier else study.cuts([marker.base])[marker.base]
    above = {name: row[row > value_for(first, name)] for name, row in values.items()}
    positives = {name: row for name, row in above.items() if len(row)}
    if not positives:
        raise GatingError(f"No cell is {marker.base}+, so {marker.name} cannot be estimated.")
    estimate = estimate_cut(positives, study.transformed)
    if estimate.threshold > max(value_for(first, name) for name in values) and not estimate.doubt:
        return estimate
    middle = np.median([np.median(row) for row in positives.values()])
    return Estimate(float(f"{middle:.4g}"), "the positive cells form one population, which is cut in half")


def _batch_doubt(
    values: Values, cuts: dict[str, float], batches: dict[str, list[str]], transformed: bool
) -> str:
    """Name the batches whose own clear cut would put many of their cells on the other side."""
    unsuited = []
    for batch, names in batches.items() if len(batches) > 1 else ():
        own = {name: values[name] for name in names if name in values}
        estimate = estimate_cut(own, transformed)
        if not estimate.doubt:
            moved = _share_above(own, cuts) - _share_above(own, dict.fromkeys(own, estimate.threshold))
            unsuited += [f"batch {batch} would be cut at {estimate.threshold:g}"] * (
                abs(moved) > MISPLACED_SHARE
            )
    return listing(unsuited, 4)


def _share_above(values: Values, cuts: dict[str, float]) -> float:
    shares = [np.count_nonzero(row > np.float64(cuts[name])) / len(row) for name, row in values.items()]
    return float(np.mean(shares)) if shares else np.nan
