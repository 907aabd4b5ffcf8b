"""A gate's enrichment as each of its thresholds moves."""

import pandas as pd

from gtwidgets.figures.render import Spec, category, colours, data, heading, layer, nothing, number
from gtwidgets.views.style import FAINT, GROUP_COLOURS


def sensitivity_spec(table: pd.DataFrame, title: str) -> Spec:
    """``table`` is one gate's rows of `GatingTree.sensitivity`."""
    if table.empty:
        return nothing(title, "This gate has no threshold to move.")
    shifts, states = sorted(set(table["shift"])), list(dict.fromkeys(table["state"]))
    x = number(
        "shift", axis={"title": "Threshold moved, as a share of its axis", "format": ".1~%", "values": shifts}
    )
    panels = []
    for field, name in (("enrichment", "Enrichment (log2 ratio)"), ("mean_percent", "Mean % of cells")):
        encoding = {
            "x": x,
            "y": number(field, axis={"title": name, "tickCount": 5}),
            "color": colours("state", states, GROUP_COLOURS * len(states)),
            "tooltip": [category("state"), number("threshold", format=".4~g"), number(field, format=".3~g")],
        }
        unmoved = layer("rule", {"x": {"datum": 0}}, color=FAINT)
        panels.append(
            {
                "layer": [unmoved, layer("line", encoding, point=True, strokeWidth=1.6)],
                "width": 220,
                "height": 170,
            }
        )
    note = "One threshold moves at a time. A flat line means that its exact place matters little."
    return {"title": heading(title, note), "data": data(table), "hconcat": panels, "spacing": 28}
