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
from gtwidgets.reading.tables.thresholds import OTHERS, threshold_rows
from gtwidgets.samples.panel import Marker
from gtwidgets.study.study import Study, check_study
from gtwidgets.thresholds.cut import MISPLACED_SHARE
from gtwidgets.thresholds.density import density_of
from gtwidgets.thresholds.estimate import (
    NEVER_ESTIMATED,
    Estimate,
    Values,
    estimate_cut,
    level_cuts,
    misfit_doubt,
    sampled_values,
)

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
    doubtful = []
    for marker, values in sampled_values(study.tubes, chosen):
        if marker.name in study.settled_markers:
            kept = study.cuts([marker.name])[marker.name]
            cuts = {level: Estimate(_middle(kept, names)) for level, names in levels.items()}
        elif marker.base:
            cuts = {
                level: _second_cut(study, marker, {n: values[n] for n in names if n in values}, table[level])
                for level, names in levels.items()
            }
        else:
            cuts = level_cuts(values, levels, study.transformed, marker.kind)
        for level, estimate in cuts.items():
            table[level][marker.name] = estimate.threshold
        if any(estimate.doubt for estimate in cuts.values()):
            doubtful.append(marker.name)
    if doubtful:
        note = f"There is no clear cut for {listing(doubtful, 60)}. Look at their histograms."
        warnings.warn(note, GatingWarning, stacklevel=2)
    return as_result(table, study, by)


def review_thresholds(study: Study, markers: Iterable[str] | None = None) -> pd.DataFrame:
    """A row for each marker: its threshold, where that came from, and any reason to doubt it.

    ``threshold`` is the median, if it differs by sample, and ``percent_positive`` the mean over samples in a
    share of their cells. Given thresholds are checked too. The groups are never read.
    """
    chosen = chosen_markers(study, markers)
    names = [marker.name for marker in chosen]
    cuts, estimates, settled = study.cuts(names), study.estimates, study.settled_markers
    batches = samples_by_level(study, study.roles.batch, complete=False) if study.roles.batch else {}
    rows = []
    for marker, values in sampled_values(study.tubes, chosen):
        cut, estimate = cuts[marker.name], estimates.get(marker.name)
        own = {name: value_for(cut, name) for name in values}
        doubt = ""
        if values and marker.name not in settled and not marker.base:
            density = density_of(list(values.values()), study.transformed)
            doubt = _batch_doubt(values, own, batches, study.transformed)
            doubt = doubt or (estimate.doubt if estimate else misfit_doubt(density, own) if density else "")
        source = "estimated" if estimate else "given by sample" if isinstance(cut, BySample) else "given"
        percent = 100 * _shares_above(values, own).mean() if values else np.nan
        rows.append((_middle(cut, study.names), source, percent, doubt))
    index = pd.Index(names, name="marker")
    return pd.DataFrame(rows, index=index, columns=["threshold", "source", "percent_positive", "doubt"])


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
    for name, level in study.sheet_text[column.name].items():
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


def _middle(cut: Threshold, samples: list[str]) -> float:
    return float(np.median([value_for(cut, name) for name in samples]))


def _second_cut(study: Study, marker: Marker, values: Values, earlier: dict[str, float]) -> Estimate:
    """A cut among the cells above the first: the one just estimated, or else the one in force."""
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
    """Name the batches that would be cut elsewhere, or else those that differ far more than their samples."""
    parts = {batch: {n: values[n] for n in names if n in values} for batch, names in batches.items()}
    shares = {batch: _shares_above(own, cuts) for batch, own in parts.items() if own}
    if len(shares) < 2:
        return ""
    unsuited = []
    for batch, share in shares.items():
        own = estimate_cut(parts[batch], transformed)
        moved = share - _shares_above(parts[batch], dict.fromkeys(cuts, own.threshold))
        if not own.doubt and abs(moved.mean()) > MISPLACED_SHARE:
            unsuited.append(f"batch {batch} would be cut at {own.threshold:g}")
    if unsuited:
        return listing(unsuited, 4)
    low, *_, high = sorted(shares, key=lambda batch: shares[batch].mean())
    gap = shares[high].mean() - shares[low].mean()
    spread = np.concatenate([share - share.mean() for share in shares.values()]).std()
    if gap > max(2 * MISPLACED_SHARE, 3 * spread) and min(len(shares[low]), len(shares[high])) > 2:
        return (
            f"{shares[low].mean():.0%} are positive in batch {low}, and {shares[high].mean():.0%} in {high}"
        )
    return ""


def _shares_above(values: Values, cuts: dict[str, float]) -> np.ndarray:
    return np.array([np.count_nonzero(row > np.float64(cuts[n])) / len(row) for n, row in values.items()])
