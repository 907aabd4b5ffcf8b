"""The colours and type that every figure and view shares. They are safe for colour-blind readers."""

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
DENSITY_COLOURS = ("#30419b", "#2b8cbe", "#41b6a6", "#c9dd4b", "#f9a825", "#c62828")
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
