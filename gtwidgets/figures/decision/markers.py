"""Drawings of the markers around a decision tree: a split's cells, percentages and co-expression."""

import math

import numpy as np
import pandas as pd

from gtwidgets.decision.search import DecisionSearch
from gtwidgets.figures.cytometry import Frame, histograms, key
from gtwidgets.figures.decision.trees import circles
from gtwidgets.figures.drawing import Drawing, Path, Text, shortened, text_width
from gtwidgets.gates import Box
from gtwidgets.gates.axes import Linear
from gtwidgets.study.study import Study
from gtwidgets.views.decision_cards import NEGATIVE_COLOUR, POSITIVE_COLOUR, split_text
from gtwidgets.views.decision_cells import Split
from gtwidgets.views.labels import number_text, percent_text
from gtwidgets.views.style import GROUP_COLOURS, INK, MUTED, OVERLAP_COLOURS, PAPER

_PLOT, _ACROSS = 150, 212
_CELL, _LABEL = (44, 22), 420


def split_drawing(split: Split) -> Drawing:
    """The histogram with the split (solid) and the threshold (dashed), and the three quadrant plots."""
    drawing = Drawing(4 * _ACROSS + 10, _PLOT + 76)
    frame = Frame(drawing, 8, 36, _ACROSS - 16, _PLOT)
    frame.curve(0.86 * split.curves[0], NEGATIVE_COLOUR, filled=False)
    frame.curve(0.86 * split.curves[1], POSITIVE_COLOUR)
    frame.x_axis(split.axis, split.marker)
    drawing.paths.append(Path(frame.path(split.axis.position([split.value] * 2), [0, 0.9]), INK, 1.6))
    drawing.texts.append(Text(8, 14, f"Split at {split_text(split.value)}", size=11, weight="bold"))
    if math.isfinite(split.threshold):
        line = frame.path(split.axis.position([split.threshold] * 2), [0, 0.9])
        drawing.paths.append(Path(line, MUTED, 1.2, dashed=True))
        drawing.texts.append(Text(8, 28, f"Dashed: threshold {number_text(split.threshold)}", colour=MUTED))
    drawing.texts += [
        Text(8, 45, f"Open: {split.target}-", colour=NEGATIVE_COLOUR),
        Text(8 + frame.width, 45, f"Filled: {split.target}+", "right", colour=POSITIVE_COLOUR),
    ]
    for n, plot in enumerate(split.plots, 1):
        frame = Frame(drawing, n * _ACROSS + 48, 36, _PLOT, _PLOT)
        frame.dots(plot.density)
        frame.x_axis(split.axes[0], split.markers[0])
        frame.y_axis(split.axes[1], split.markers[1])
        drawing.paths.append(Path(frame.path([0, 1, 1, 0], [0, 0, 1, 1]) + "Z", MUTED, 0.8))
        drawing.texts += [
            Text(frame.left, 14, shortened(plot.title, _ACROSS - 50, 11), size=11, weight="bold"),
            Text(frame.left, 28, f"{plot.cells:,} cells", colour=MUTED),
        ]
        if np.isfinite(split.thresholds).all():
            x, y = (float(axis.position(cut)) for axis, cut in zip(split.axes, split.thresholds, strict=True))
            lines = frame.path([x, x], [0, 1]) + frame.path([0, 1], [y, y])
            drawing.paths.append(Path(lines, INK, 0.8, dashed=True))
            for corner, text in enumerate(map(percent_text, plot.percents)):
                width = text_width(text) + 6
                left = frame.left + 1 + corner % 2 * (_PLOT - width - 2)
                top = frame.top + 1 + (corner < 2) * (_PLOT - 15)
                drawing.paths.append(
                    Path(f"M{left:.1f},{top}h{width:.1f}v13h-{width:.1f}Z", fill=PAPER, opacity=0.8)
                )
                drawing.texts.append(Text(left + width / 2, top + 10, text, "center", weight="bold"))
    return drawing


def replicates_drawing(search: DecisionSearch, columns: int) -> Drawing:
    groups = list(filter(None, search.study.group_masks()))
    return histograms(search.study, search.pool.markers, groups, Box(), columns, each=True)


def positive_drawing(search: DecisionSearch) -> Drawing:
    return percent_drawing(search.percent_positive, search.study, "% of cells above the threshold")


def percent_drawing(table: pd.DataFrame, study: Study, title: str) -> Drawing:
    """For each column of a table by sample, a bar at each group's mean and a dot for each sample."""
    groups = study.group_masks()
    left = 14 + min(_LABEL, max(text_width(name, 11) for name in table))
    row, top = 9 + 11 * len(groups), 1.05 * table.max().max() or 1
    drawing = Drawing(left + 320, 62 + row * table.shape[1])
    frame = Frame(drawing, left, 24, 260, row * table.shape[1])
    key(drawing, list(filter(None, groups)))
    for n, (marker, percents) in enumerate(table.items()):
        drawing.texts.append(Text(left - 8, 28 + (n + 0.5) * row, shortened(marker, _LABEL, 11), "right", 11))
        for side, samples in enumerate(groups.values()):
            own, y = percents[samples].dropna(), 34 + n * row + 11 * side
            if len(own):
                colour, length = GROUP_COLOURS[side % len(GROUP_COLOURS)], frame.width * own.mean() / top
                places = np.column_stack([own / top, np.full(len(own), 1 - (y - frame.top) / frame.height)])
                drawing.paths += [
                    Path(f"M{left:.1f},{y - 4.5}h{length:.1f}v9h-{length:.1f}Z", fill=colour, opacity=0.35),
                    Path(circles(frame, places, 2.2), fill=colour),
                ]
                drawing.texts.append(Text(left + 306, y + 3.5, percent_text(own.mean()), "right"))
    frame.x_axis(Linear(0, top), title)
    return drawing


def coexpression_drawing(matrix: pd.DataFrame) -> Drawing:
    (width, height), label = _CELL, min(150, max(text_width(name, 11) for name in matrix))
    left, top = label + 18, 26 + 0.72 * max(label, 76)
    drawing = Drawing(max(330, left + width * matrix.shape[1] + 42), top + height * len(matrix) + 2)
    drawing.texts.append(Text(0, 12, "Of the cells positive for a row's marker, the % positive for", size=11))
    for column, name in enumerate(matrix):
        x = left + column * width + 6 * (column == len(matrix))
        title = "none of them" if column == len(matrix) else shortened(name, 150, 11)
        drawing.texts.append(Text(x + width / 2, top - 5, title, size=11, angle=315))
        for row, value in enumerate(matrix.iloc[:, column]):
            y = top + row * height
            fill, ink = shade(math.nan if row == column else value)
            drawing.paths.append(Path(f"M{x:.1f},{y:.1f}h{width}v{height}h-{width}Z", PAPER, 1, fill))
            text = "" if row == column else percent_text(value).rstrip("%")
            drawing.texts.append(Text(x + width / 2, y + 14.5, text, "center", colour=ink))
    for row, name in enumerate(matrix.index):
        drawing.texts.append(
            Text(left - 6, top + row * height + 15, shortened(name, 150, 11) + "+", "right", 11)
        )
    return drawing


def shade(percent: float) -> tuple[str, str]:
    """The fill of a percentage in a matrix, and the colour of text on it."""
    if math.isnan(percent):
        return "#eef0f3", MUTED
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in OVERLAP_COLOURS])
    mixed = (np.interp(percent, np.linspace(0, 100, len(stops)), channel) for channel in stops.T)
    return "#" + bytes(map(round, mixed)).hex(), PAPER if percent > 60 else INK
