"""A gate's enrichment as each of its thresholds moves."""

import pandas as pd

from gtwidgets.figures.charts.parts import Mark, Palette, Picture, Plot, Scale, nothing, rules
from gtwidgets.figures.charts.scales import number_scale
from gtwidgets.views.labels import Labels
from gtwidgets.views.style import FAINT, OTHER_COLOURS


def sensitivity_picture(table: pd.DataFrame, title: str, label: Labels) -> Picture:
    """``table`` is one gate's rows of `GatingTree.sensitivity`."""
    if table.empty:
        return nothing(title, "This gate has no threshold to move.")
    states, shifts = table["state"].map(label), table["shift"]
    palette = Palette(
        "state", dict(zip(states.unique(), OTHER_COLOURS * len(states), strict=False)), key=True
    )
    ticks = {shift: [f"{100 * shift:g}%".replace("-", "−")] for shift in shifts}
    x = Scale(
        "shift", 1.08 * shifts.min(), 1.08 * shifts.max(), ticks, "Threshold moved, as a share of its axis"
    )
    plots = []
    for field, name in (("enrichment", "Enrichment (log2 ratio)"), ("mean_percent", "Mean % of cells")):
        y = number_scale(field, min(0, table[field].min()), max(0, table[field].max()), name, 5)
        data = {"x": shifts, "y": table[field], "state": states, "threshold": table["threshold"]}
        marks = [
            rules(0, y.start, 0, y.end, FAINT),
            Mark("line", data, stroke=palette, width=1.6),
            Mark("dot", data, palette, tips=["state", "threshold", "y"]),
        ]
        plots.append(Plot(x, y, 220, 170, marks))
    note = "One threshold moves at a time. A flat line means that its exact place matters little."
    return Picture(plots, title, [note], columns=2, spacing=24)
