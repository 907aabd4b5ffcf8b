"""Thresholds as users give them."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from gtwidgets.errors import GatingError
from gtwidgets.gates import BySample, Threshold
from gtwidgets.study.panel import Panel


def resolve_thresholds(given: Any, panel: Panel, sheet: pd.DataFrame) -> dict[str, Threshold]:
    """Map each marker's full name to its threshold."""
    return {panel.find(name).name: _threshold(name, value) for name, value in dict(given).items()}


def _threshold(marker: str, value: Any) -> Threshold:
    if isinstance(value, BySample):
        return value
    if isinstance(value, Mapping | pd.Series):
        return BySample.of({sample: float(cut) for sample, cut in value.items()})
    if not math.isfinite(value):
        raise GatingError(f"The threshold of {marker} must be a number, not {value!r}.")
    return float(value)
