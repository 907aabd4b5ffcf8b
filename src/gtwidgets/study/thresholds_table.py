"""Tables of thresholds: a row for each marker, or samples × markers."""

from typing import Any

import pandas as pd

from gtwidgets.study.panel import Panel

OTHERS = ""  # in place of a sample or batch: every one that is not named


def table_entries(table: pd.DataFrame, panel: Panel, sheet: pd.DataFrame) -> dict[str, Any]:
    """Map each marker to a number, or to a Series of numbers by sample or batch."""
    if "marker" in table and "threshold" in table:
        return dict(zip(table["marker"], table["threshold"], strict=True))
    return {marker: table[marker] for marker in table}
