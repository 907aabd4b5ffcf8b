"""The markers around a decision tree: a split's cells, percentages and co-expression."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gtwidgets.decision.search import DecisionSearch
from gtwidgets.figures.cells import HEIGHTS, curve_mark, density_mark
from gtwidgets.figures.charts.lettering import shortened, text_width
from gtwidgets.figures.charts.parts import Mark, Palette, Picture, Plot, Ramp, Scale, rules, texts
from gtwidgets.figures.charts.scales import channel_scale, name_scale, number_scale
from gtwidgets.figures.histograms import channels_of, histograms_picture
from gtwidgets.study.study import Study
from gtwidgets.views.bins import Bins
from gtwidgets.views.decision_cards import NEGATIVE_COLOUR, POSITIVE_COLOUR, split_text
from gtwidgets.views.decision_cells import Quadrants, Split
from gtwidgets.views.labels import Labels, count_text, number_text, percent_text
from gtwidgets.views.style import GRID, INK, MUTED, OVERLAP_COLOURS, PAPER, group_colours

_CELL_WIDTH, _CELL_HEIGHT = 38, 22
_DARK = 60  # the percentage above which a matrix's text is white


def split_picture(split: Split, label: Labels, side: float = 150) -> Picture:
    """The histogram with the split (solid) and the threshold (dashed), and the three quadrant plots."""
    value, threshold = split.axis.position([split.value, split.threshold])
    target = shortened(label(split.target), side / 2 - 30)
    marks = [
        curve_mark(split.axis, 0.86 * split.curves[:1], NEGATIVE_COLOUR, filled=False),
        curve_mark(split.axis, 0.86 * split.curves[1:], POSITIVE_COLOUR),
        rules(value, 0, value, 0.9, width=1.6),
        texts(0, 0.96, f"Open: {target}-", NEGATIVE_COLOUR),
        texts(1, 0.96, f"Filled: {target}+", POSITIVE_COLOUR, align="right"),
    ]
    notes = []
    if math.isfinite(split.threshold):
        marks.append(rules(threshold, 0, threshold, 0.9, MUTED, width=1.2, dashed=True))
        notes.append(f"Dashed: threshold {number_text(split.threshold)}")
    x = channel_scale(split.axis, shortened(label(split.marker), side, 11), side + 30)
    histogram = Plot(x, HEIGHTS, side + 30, side, marks, [f"Split at {split_text(split.value)}"], notes)
    plots = [_quadrant_plot(split, quadrants, label, side) for quadrants in split.plots]
    return Picture([histogram, *plots], columns=4, spacing=8)


def _quadrant_plot(split: Split, quadrants: Quadrants, label: Labels, side: float) -> Plot:
    marks = [density_mark(quadrants.density)]
    if np.isfinite(split.thresholds).all():
        across, up = (
            float(axis.position(cut)) for axis, cut in zip(split.axes, split.thresholds, strict=True)
        )
        marks.append(rules([across, 0], [0, up], [across, 1], [1, up], width=0.8, dashed=True))
        words = list(map(percent_text, quadrants.percents))
        widths = np.array([text_width(word, bold=True) + 6 for word in words]) / side
        height = 14 / side
        left, bottom = np.array([0, 1, 0, 1]) * (1 - widths), np.array([0, 0, 1, 1]) * (1 - height)
        backing = {"x": left, "x2": left + widths, "y": bottom, "y2": bottom + height}
        marks.append(Mark("rect", backing, PAPER, opacity=0.8))
        marks.append(texts(left + widths / 2, bottom + height / 2, words, bold=True, align="center"))
    x, y = (
        channel_scale(axis, shortened(label(name), side, 11), side, vertical)
        for axis, name, vertical in zip(split.axes, split.markers, (False, True), strict=True)
    )
    title = [shortened(label(quadrants.title), side + 4, 11, bold=True)]
    return Plot(x, y, side, side, marks, title, [count_text(quadrants.cells, "cell")], framed=True)


def replicates_picture(search: DecisionSearch, columns: int, markers: Sequence[str] = ()) -> Picture:
    """A curve for each sample, of some markers or of all that were searched."""
    study, names = search.study, markers or search.pool.markers
    colours = group_colours(filter(None, study.group_masks()))
    return histograms_picture(Bins(study, channels_of(study, names)), names, colours, columns, by_sample=True)


def positive_picture(search: DecisionSearch, markers: Sequence[str] = ()) -> Picture:
    """The percentage that is positive for some markers, or for all that were searched."""
    table = search.percent_positive
    shown = table.iloc[:, [search.pool.markers.index(name) for name in markers]] if markers else table
    return percent_picture(shown, search.study, "% of cells above the threshold")


def percent_picture(table: pd.DataFrame, study: Study, title: str) -> Picture:
    """For each column of a table by sample, a bar at each group's mean and a dot for each sample."""
    groups, label = study.group_masks(), Labels(study)
    palette = Palette("group", group_colours(groups), key="" not in groups)
    row = 9 + 12 * len(groups)
    parts = [
        pd.DataFrame(
            {"x": percents[inside], "y": n + (side - (len(groups) - 1) / 2) * 12 / row, "group": group}
        )
        for n, (_, percents) in enumerate(table.items())
        for side, (group, inside) in enumerate(groups.items())
    ]
    dots = pd.concat(parts).dropna().reset_index(names="sample")
    means = dots.groupby(["y", "group"], as_index=False)["x"].mean()
    bars = {
        "x": 0,
        "x2": means["x"],
        "y": means["y"] - 5 / row,
        "y2": means["y"] + 5 / row,
        "group": means["group"],
    }
    x = number_scale("percent", 0, dots["x"].max() if len(dots) else 1, title)
    marks = [
        Mark("rect", bars, palette, opacity=0.35),
        Mark("dot", dots.to_dict("list"), palette, area=20, tips=["sample", "x"]),
        texts(x.end, means["y"], means["x"].map(percent_text), align="right", offset=(46, 0)),
    ]
    y = name_scale("row", [shortened(label(name), 380) for name in table], downward=True)
    return Picture([Plot(x, y, 240, row * table.shape[1], marks)])


def coexpression_picture(matrix: pd.DataFrame, label: Labels, searched: int = 0) -> Picture:
    """``matrix`` is `DecisionSearch.coexpression`, or a part of that of so many ``searched`` markers."""
    rows, columns = np.indices(matrix.shape).reshape(2, -1)
    percents = np.where(rows == columns, np.nan, matrix.to_numpy().ravel())
    known, words = np.isfinite(percents), np.array([percent_text(p).rstrip("%") for p in percents])
    cells = {"x": columns - 0.5, "x2": columns + 0.5, "y": rows - 0.5, "y2": rows + 0.5, "percent": percents}
    marks = [
        Mark("rect", {name: values[own] for name, values in cells.items()}, paint, PAPER)
        for own, paint in ((~known, GRID), (known, Ramp("percent", 100, OVERLAP_COLOURS)))
    ]
    for own, colour in ((percents > _DARK, PAPER), (percents <= _DARK, INK)):
        marks.append(texts(columns[own], rows[own], words[own], colour, align="center"))
    names = [shortened(label(name), 110) for name in matrix.index]
    across = Scale("column", -0.5, len(names) + 0.5)
    alone = f"none of all {searched}" if searched > len(names) else "none of them"
    marks.append(texts(range(len(names) + 1), -0.5, [*names, alone], offset=(0, -8), angle=-45))
    down = name_scale("row", [f"{name}+" for name in names], downward=True)
    plot = Plot(across, down, _CELL_WIDTH * matrix.shape[1], _CELL_HEIGHT * len(matrix), marks)
    return Picture([plot], "Co-expression", ["Of the cells positive for a row's marker, the % positive for"])
