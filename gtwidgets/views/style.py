"""The colours and type that every figure and view shares. They are safe for colour-blind readers."""

import math
from typing import Any

CASE_COLOUR, CONTROL_COLOUR = "#d55e00", "#0072b2"
GROUP_COLOURS = (
    CASE_COLOUR,
    CONTROL_COLOUR,
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#000000",
    "#999999",
)
# From no entropy (the groups separate) to the root's: dark is what matters.
ENTROPY_COLOURS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
DENSITY_COLOURS = (
    "#2c3e9e",
    "#2f6fc4",
    "#2ba0d4",
    "#35c2b0",
    "#8fd65a",
    "#e6dc32",
    "#f9a825",
    "#ea6a1c",
    "#c62828",
)
SIGN_COLOURS = ("#5ab4ac", "#e3e6ea")  # positive states, negative states
OVERLAP_COLOURS = ("#f7fbff", "#9ecae1", "#3182bd", "#08306b")
INK, MUTED, FAINT, PAPER = "#1f2933", "#66727f", "#d5dae0", "#ffffff"
FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"

THEME: dict[str, Any] = {
    "background": PAPER,
    "font": FONT,
    "padding": 10,
    "view": {"stroke": None},
    "title": {
        "anchor": "start",
        "color": INK,
        "fontSize": 13,
        "subtitleColor": MUTED,
        "subtitleFontSize": 10.5,
    },
    "axis": {
        "domainColor": MUTED,
        "grid": False,
        "labelColor": INK,
        "labelFontSize": 10,
        "labelLimit": 320,
        "tickColor": MUTED,
        "tickSize": 4,
        "titleColor": INK,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
    },
    "legend": {
        "labelColor": INK,
        "labelFontSize": 10,
        "labelLimit": 320,
        "titleColor": INK,
        "titleFontSize": 10.5,
        "titleFontWeight": "normal",
    },
    "text": {"color": INK, "fontSize": 10},
    "range": {"category": list(GROUP_COLOURS)},
}


def percent_text(percent: float) -> str:
    """A percentage to three figures, or two below 1%. A missing one is a dash."""
    if math.isnan(percent):
        return "–"
    if percent in (0, 100):
        return f"{percent:.0f}%"
    power = math.floor(math.log10(float(f"{percent:.2g}")))
    return f"{percent:.{1 if percent >= 9.995 else max(2, 1 - power)}f}%"
