"""The colours and type that every figure and view shares. They are safe for colour-blind readers."""

import itertools
import re
from collections.abc import Iterable
from typing import Any

CASE_COLOUR, CONTROL_COLOUR = "#d55e00", "#0072b2"
OTHER_COLOURS = ("#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
GROUP_COLOURS = (CASE_COLOUR, CONTROL_COLOUR, *OTHER_COLOURS)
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
GREYS = ("#c5cbd3", "#5a6570")  # for cells that are not the ones of interest
OVERLAP_COLOURS = ("#f7fbff", "#9ecae1", "#3182bd", "#08306b")
INK, MUTED, FAINT, PAPER = "#1f2933", "#66727f", "#d5dae0", "#ffffff"
GRID = "#eef0f3"
SMALLEST_TYPE = 9.5  # pixels, which print at just over 7 points
PAGE_WIDTH = 690  # the pixels between the margins of A4
FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
CONTROL_NAME = re.compile(
    r"(?i)(?<![a-z])(?:controls?|ctrl?|ctl|mock|none|sham|vehicle|dmso|pbs|placebo|healthy|hc|hd|wt|wild.?type|na[iï]ve"
    r"|un(?:stim|treated|infected)[a-z]*|ref(?:erence)?|baseline|pre|resting|non.?responders?|nr)(?![a-z])"
)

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


def group_colours(
    groups: Iterable[str], case: str | None = None, control: str | None = None
) -> dict[str, str]:
    """Each group's colour. Only a case is orange and only a control blue.

    Where no comparison says which they are, a group called Mock, Unstim or the like is the control, and the
    only other group is the case.
    """
    names = [str(group) for group in groups]
    if case is None and control is None:
        controls = [name for name in names if CONTROL_NAME.search(name)]
        control = controls[0] if len(controls) == 1 else None
        if control is not None and len(names) == 2:
            (case,) = set(names) - {control}
    others = itertools.cycle(OTHER_COLOURS)
    roles = {case: CASE_COLOUR, control: CONTROL_COLOUR}
    return {name: roles.get(name) or next(others) for name in names}
