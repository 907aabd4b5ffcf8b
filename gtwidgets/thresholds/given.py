"""Thresholds as users give them: for the whole study, by batch or by sample."""

import math
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, listing
from gtwidgets.gates import BySample, Threshold, value_for
from gtwidgets.reading.tables.thresholds import OTHERS, table_entries
from gtwidgets.samples.panel import HIGH, Panel
from gtwidgets.samples.roles import header_among

InForce = Callable[[str], Threshold]


def resolve_thresholds(
    given: Any, panel: Panel, sheet: pd.DataFrame, in_force: InForce | None = None
) -> dict[str, Threshold]:
    """Map each marker's full name to its threshold.

    Samples that are given no value keep ``in_force(marker)``. Without it, each must be given one.
    """
    if isinstance(given, Mapping | pd.Series):
        entries = given.items()
    elif isinstance(given, pd.DataFrame | str | os.PathLike):
        entries = table_entries(given, panel, sheet).items()
    else:
        raise GatingError(
            f"Give thresholds as a mapping such as {{'CD4': 1500}}, a table or a file's path, not {given!r}."
        )
    resolved: dict[str, Threshold] = {}
    for name, value in entries:
        marker = panel.find(name).name
        if isinstance(value, Mapping | pd.Series):
            threshold = _by_sample(marker, value, sheet, in_force)
        else:
            threshold = value if isinstance(value, BySample) else _number(marker, value)
        if resolved.setdefault(marker, threshold) != threshold:
            raise GatingError(f"{marker} is given two different thresholds. Keep one.")
    return resolved


def check_second(marker: str, first: Threshold, second: Threshold, samples: list[str]) -> None:
    """A marker's second threshold must lie above its first, in every sample."""
    varies = isinstance(first, BySample) or isinstance(second, BySample)
    for sample in samples if varies else samples[:1]:
        low, high = value_for(first, sample), value_for(second, sample)
        if high <= low:
            raise GatingError(
                f"The threshold of {marker}{HIGH} ({high:g}) must lie above that of {marker} ({low:g})"
                f"{f' in {sample}' if varies else ''}. Raise the one or lower the other."
            )


def _number(marker: str, value: Any) -> float:
    try:
        if math.isfinite(value) and not isinstance(value, bool | np.bool_):
            return float(value)
    except (TypeError, OverflowError):
        pass
    raise GatingError(f"The threshold of {marker} must be a finite number, not {value!r}.")


def _by_sample(marker: str, cuts: Any, sheet: pd.DataFrame, in_force: InForce | None) -> Threshold:
    """``cuts`` is keyed by the values of one column of the sheet, such as sample or batch."""
    values = {str(key).strip(): _number(marker, cut) for key, cut in cuts.items()}
    if len(values) < len(cuts):
        raise GatingError(f"{marker} is given two thresholds for one sample or batch. Keep one.")
    others = values.pop(OTHERS, None)
    named = isinstance(cuts, pd.Series) and cuts.index.name and header_among(sheet.columns, cuts.index.name)
    columns = [named] if named else list(sheet.columns)
    matches = {column: _match(sheet[column], values) for column in columns}
    column = max(columns, key=lambda name: len(set(matches[name]) - {None}))
    keys = dict(zip(sheet["sample"], matches[column], strict=True))
    # A table may cover more samples than the study has, but a stray name beside a gap is a slip.
    if lacking := [sample for sample, key in keys.items() if key is None]:
        if strays := [key for key in values if key not in matches[column]]:
            raise GatingError(
                f"{marker} has a threshold for {listing(map(repr, strays))}, but no sample has that "
                f"{column}. Choose from: {listing(sheet[column].dropna().unique())}."
            )
        if others is None and in_force is None:
            raise GatingError(f"{marker} has no threshold for {listing(lacking)}. Give every sample one.")
    rest: Any = in_force(marker) if lacking and others is None and in_force else others
    by_sample = {s: value_for(rest, s) if key is None else values[key] for s, key in keys.items()}
    distinct = set(by_sample.values())
    return distinct.pop() if len(distinct) == 1 else BySample.of(by_sample)


def _match(levels: pd.Series, keys: Mapping[str, float]) -> list[str | None]:
    """The key that names each sample's level, exactly or else in another letter case."""
    folded = {key.casefold(): key for key in keys}
    texts = [str(level) for level in levels]
    loose = {text: key for text in texts if (key := folded.get(text.casefold())) not in texts}
    return [text if text in keys else loose.get(text) for text in texts]
