"""A gate for a population: its plots, and what fewer or more markers would give."""

from dataclasses import replace

import numpy as np

from gtwidgets.figures.cells import outline_mark, runs
from gtwidgets.figures.charts.lettering import shortened
from gtwidgets.figures.charts.parts import Mark, Palette, Picture, Plot, Ramp, rules, texts
from gtwidgets.figures.charts.scales import channel_scale, name_scale, number_scale
from gtwidgets.sorting.found import FoundGate
from gtwidgets.views.bins import BINS, smoothing
from gtwidgets.views.labels import Labels, percent_text
from gtwidgets.views.sorting import SortPlot, sort_plots
from gtwidgets.views.style import CASE_COLOUR, GREYS, MUTED, OTHER_COLOURS

_SIDE, _COLUMNS = 160, 3
_OTHERS = Ramp("density_rank", 3, GREYS)


def sort_gate_picture(found: FoundGate) -> Picture:
    label = Labels(found.study)
    plots = [_plot(plot, n, label) for n, plot in enumerate(sort_plots(found.pool, found.plots), 1)]
    note = (
        f"Targets are orange. In {found.basis}, purity is {percent_text(100 * found.purity)} "
        f"and recovery {percent_text(100 * found.recovery)}."
    )
    parts = [*plots, _trade_off(found)] if len(found.trials) > 1 else plots
    title = shortened(f"A gate for {label(found.target.name)}", 420, 13)
    return Picture(parts, title, [note], min(len(parts), 2 if len(parts) == 4 else _COLUMNS))


def _plot(plot: SortPlot, number: int, label: Labels) -> Plot:
    x, y = (
        channel_scale(axis, shortened(label(marker.name), _SIDE, 11), _SIDE, vertical=bool(n))
        for n, (marker, axis) in enumerate(zip(plot.markers, plot.axes, strict=True))
    )
    smooth = smoothing(2.0).T @ plot.others @ smoothing(2.0)
    held = plot.others > 0
    steps = np.quantile(smooth[held], [0.4, 0.7, 0.9]) if held.any() else np.empty(0)
    others = Mark("rect", _bins(np.where(held, np.searchsorted(steps, smooth), -1)), _OTHERS, bleed=0.2)
    targets = Mark("rect", _bins(np.where(plot.targets > 0, 0, -1)), CASE_COLOUR, opacity=0.8, bleed=0.2)
    shares = f"Purity {percent_text(100 * plot.purity)}, recovery {percent_text(100 * plot.recovery)}"
    marks = [others, targets, outline_mark([plot.outline])]
    return Plot(x, y, _SIDE, _SIDE, marks, [f"Level {number}, in the fitted cells"], [shares], framed=True)


def _bins(ranks: np.ndarray) -> dict[str, np.ndarray]:
    """A rectangle for each run of bins of one rank. A rank of -1 is empty."""
    rows, starts, stops = runs(ranks.T)
    rank = ranks[starts, rows]
    edges = {"x": starts, "x2": stops, "y": rows + 1, "y2": rows}
    return {name: edge[rank >= 0] / BINS for name, edge in edges.items()} | {_OTHERS.field: rank[rank >= 0]}


def _trade_off(found: FoundGate) -> Plot:
    table = found.options
    places, chosen = np.arange(len(table)), int(table["chosen"].to_numpy().argmax())
    colours = Palette("measure", {"Purity": OTHER_COLOURS[0], "Recovery": OTHER_COLOURS[1]}, key=True)
    data = {
        "x": np.tile(places, 2),
        "y": 100 * np.concatenate([table["purity"], table["recovery"]]),
        "measure": np.repeat(list(colours.colours), len(table)),
    }
    marks = [
        rules(chosen, 0, chosen, 100, MUTED, dashed=True),
        texts(chosen, 5, "shown", MUTED, align="right", offset=(-4, 0)),
        Mark("line", data, stroke=colours, width=1.5, series="measure"),
        Mark("dot", data, colours, tips=["measure", "y"]),
    ]
    x = replace(name_scale("option", list(map(str, table["markers"]))), title="Markers")
    y = number_scale("percent", 0, 100, "%", grid=True)
    return Plot(x, y, _SIDE, _SIDE, marks, ["The options"], [f"In held-out {found.held_out}"])
