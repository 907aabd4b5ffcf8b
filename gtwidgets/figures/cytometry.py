"""Histograms and gate plots, on the axes that cytometrists read."""

import math
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gtwidgets.figures.drawing import Drawing, Path, Text, shortened, text_width, through
from gtwidgets.gates import Gate, Not, value_for
from gtwidgets.gates.axes import Axis
from gtwidgets.study.study import Study
from gtwidgets.views.bins import BINS, Bins, curves, smoothing
from gtwidgets.views.display import SUPERSCRIPTS, ticks
from gtwidgets.views.labels import percent_text, range_text
from gtwidgets.views.strategy import Stage
from gtwidgets.views.style import DENSITY_COLOURS, GROUP_COLOURS, INK, MUTED

_HISTOGRAM = (160, 78)
_PLOT = 150
_LEFT, _BELOW, _RIGHT = 48, 36, 12


@dataclass(frozen=True)
class Frame:
    """A plot's area in a drawing. Places on it run from 0 to 1, from the lower left."""

    drawing: Drawing
    left: float
    top: float
    width: float
    height: float

    def path(self, x: np.ndarray | list[float], y: np.ndarray | list[float]) -> str:
        return through(self.left + self.width * np.asarray(x), self.top + self.height * (1 - np.asarray(y)))

    def x_axis(self, axis: Axis, title: str = "") -> None:
        bottom, marks = self.top + self.height, ticks(axis, self.width)
        places = [(self.left + self.width * tick.position, tick.label) for tick in marks]
        strokes = "".join(f"M{x:.1f},{bottom:g}v{4.5 if label else 2.5}" for x, label in places)
        self.drawing.paths.append(Path(self.path([0, 1], [0, 0]) + strokes, MUTED, 0.8))
        self.drawing.texts += [
            t for x, label in places for t in _tick_text(x, bottom + 15.5, label, "center")
        ]
        self.drawing.texts.append(
            Text(self.left + self.width / 2, bottom + 29, self._fit(title), "center", 11)
        )

    def y_axis(self, axis: Axis, title: str) -> None:
        marks = ticks(axis, self.height, vertical=True)
        places = [(self.top + self.height * (1 - tick.position), tick.label) for tick in marks]
        strokes = "".join(f"M{self.left:g},{y:.1f}h-{4.5 if label else 2.5}" for y, label in places)
        self.drawing.paths.append(Path(strokes or "M0,0", MUTED, 0.8))
        self.drawing.texts += [
            t for y, text in places for t in _tick_text(self.left - 6, y + 3.5, text, "right")
        ]
        middle = self.top + self.height / 2
        self.drawing.texts.append(Text(self.left - 35, middle, self._fit(title), "center", 11, angle=270))

    def curve(self, heights: np.ndarray, colour: str, filled: bool = True) -> None:
        x = (np.arange(BINS) + 0.5) / BINS
        if filled:
            self.drawing.paths.append(
                Path(self.path([0, *x, 1], [0, *heights, 0]), fill=colour, opacity=0.16)
            )
        self.drawing.paths.append(Path(self.path(x, heights), colour, 1.2))

    def dots(self, counts: np.ndarray) -> None:
        """A dot for each bin that holds a cell, coloured by the density around it."""
        smooth = smoothing(2.0).T @ counts @ smoothing(2.0)
        if not (held := counts > 0).any():
            return
        # Colours hold equal shares of the cells, so that a spike of zeros does not take the whole range.
        order = np.argsort(smooth[held])
        shares = np.cumsum(np.sqrt(counts[held][order]))
        steps = np.linspace(0, 1, len(DENSITY_COLOURS) + 1)[1:-1] ** 0.75
        limits = smooth[held][order][np.searchsorted(shares, steps * shares[-1])]
        levels, size = np.where(held, np.searchsorted(limits, smooth), -1).T, self.width / BINS
        for level, colour in enumerate(DENSITY_COLOURS):
            rows, ends = np.nonzero(np.diff(levels == level, prepend=False, append=False, axis=1))
            x, y = self.left + ends[::2] * size, self.top + self.height - (rows[::2] + 0.5) * size
            runs = zip(x.tolist(), y.tolist(), ((ends[1::2] - ends[::2] + 0.15) * size).tolist(), strict=True)
            if path := "".join(f"M{a:.1f},{b:.1f}h{length:.1f}" for a, b, length in runs):
                self.drawing.paths.append(Path(path, colour, round(1.2 * size, 2)))

    def _fit(self, title: str) -> str:
        return shortened(title, self.width + 20, 11)


def histograms(
    study: Study, markers: Sequence[str], groups: Sequence[str], gate: Gate, columns: int, each: bool = False
) -> Drawing:
    """Each marker's cells inside a gate, with its thresholds: a curve a group, or one for ``each`` sample."""
    panels: dict[str, list[str]] = {}  # a second threshold is drawn on its marker's histogram
    for named in map(study.panel.find, markers):
        panels.setdefault(named.base or named.name, []).append(named.name)
    bins, (width, height) = Bins(study, panels), _HISTOGRAM
    cuts = study.cuts(name for names in panels.values() for name in names if study.has_threshold(name))
    values = {name: sorted({value_for(cut, sample) for sample in study.names}) for name, cut in cuts.items()}
    bins.show(
        {marker: [v for name in names for v in values.get(name, ())] for marker, names in panels.items()}
    )
    found = bins.histograms(gate, groups) if groups else bins.histograms(gate).mean(axis=0, keepdims=True)
    sides = list(range(len(groups))) or [-1]
    if each:
        found, sides = bins.histograms(gate), group_numbers(study, groups)
    heights = curves(found)
    estimates = study.estimate(name for name in cuts if name not in study.given)
    columns = min(columns, len(panels))
    drawing = Drawing(max(columns * (width + 22), 360), 26 + math.ceil(len(panels) / columns) * (height + 56))
    key(drawing, groups)
    for n, marker in enumerate(bins.markers):
        left, top = 10 + n % columns * (width + 22), 58 + n // columns * (height + 56)
        frame, axis = Frame(drawing, left, top, width, height), bins.axes[marker]
        for row in reversed(range(len(heights))):
            colour = GROUP_COLOURS[sides[row] % len(GROUP_COLOURS)] if sides[row] >= 0 else MUTED
            frame.curve(heights[row, n], colour, filled=not each)
        frame.x_axis(axis)
        drawing.texts.append(Text(left, top - 18, shortened(marker, width, 11), size=11, weight="bold"))
        captions = []
        for name in filter(cuts.__contains__, sorted(panels[marker])):
            own, estimate = values[name], estimates.get(name)
            lines = "".join(frame.path([place] * 2, [0, 1]) for place in axis.position(own))
            drawing.paths.append(Path(lines, INK, 1.2 if len(own) < 4 else 0.4, dashed=bool(estimate)))
            kind = "" if not estimate else " (doubtful estimate)" if estimate.doubt else " (estimate)"
            captions.append(f"{name.removeprefix(marker) or '+'} above {range_text(own)}{kind}")
        drawing.texts.append(Text(left, top - 6, "; ".join(captions), size=9, colour=MUTED))
    return drawing


def group_numbers(study: Study, groups: Sequence[str]) -> list[int]:
    """Each sample's place among some groups, or -1."""
    numbers = np.full(len(study.tubes), -1)
    for number, inside in enumerate(study.group_masks(groups).values() if groups else ()):
        numbers[inside] = number
    return numbers.tolist()  # type: ignore[no-any-return]


def stage_plot(stage: Stage) -> Drawing:
    """One level's plot of all samples."""
    drawing = Drawing(_LEFT + _PLOT + _RIGHT, 4 + _PLOT + _BELOW)
    _draw_stage(Frame(drawing, _LEFT, 4, _PLOT, _PLOT), stage, np.ones(len(stage.counts), dtype=bool))
    return drawing


def strategy_plots(stages: Sequence[Stage], rows: dict[str, np.ndarray], columns: int) -> Drawing:
    """The stages from left to right, once for each named set of samples."""
    columns, across, down = min(columns, len(stages)), _LEFT + _PLOT + _RIGHT + 8, 44 + _PLOT + _BELOW + 6
    drawing = Drawing(columns * across, math.ceil(len(stages) / columns) * len(rows) * down)
    for n, stage in enumerate(stages):
        for row, (name, samples) in enumerate(rows.items()):
            left, top = _LEFT + n % columns * across, 44 + (n // columns * len(rows) + row) * down
            _draw_stage(Frame(drawing, left, top, _PLOT, _PLOT), stage, samples)
            lines = textwrap.wrap(stage.level.name, 30, max_lines=2, placeholder="…", break_on_hyphens=False)
            for above, line in enumerate(reversed(lines)):
                drawing.texts.append(Text(left, top - 19 - 12 * above, line, size=10.5, weight="bold"))
            share = f"{percent_text(stage.mean_percent(samples))} of parent"
            colour = GROUP_COLOURS[row % len(GROUP_COLOURS)] if name else MUTED
            drawing.texts.append(
                Text(left, top - 6, f"{shortened(name, 90)}: {share}" if name else share, colour=colour)
            )
            if n + 1 < len(stages) and (n + 1) % columns and stages[n + 1].level.parent is stage.level:
                drawing.paths.append(
                    Path(f"M{left + _PLOT + 5},{top + _PLOT / 2}h11m-4,-4l4,4l-4,4", MUTED, 1.2)
                )
    return drawing


def _draw_stage(frame: Frame, stage: Stage, samples: np.ndarray) -> None:
    drawing, counts = frame.drawing, stage.density_of(samples)
    if len(stage.axes) == 2:
        frame.dots(counts)
        frame.y_axis(stage.axes[1], stage.labels[1])
    elif stage.axes:
        frame.curve(0.92 * curves(counts[None, None])[0, 0], DENSITY_COLOURS[0])
        drawing.texts.append(Text(frame.left - 8, frame.top + _PLOT / 2, "Cells", "center", 11, angle=270))
    drawing.paths.append(Path(frame.path([0, 1, 1, 0], [0, 0, 1, 1]) + "Z", MUTED, 0.8))
    if not stage.axes:
        words = f"Any of {len(stage.level.members)} gates" if stage.level.members else "All events"
        drawing.texts.append(Text(frame.left + _PLOT / 2, frame.top + _PLOT / 2, words, "center", 11, MUTED))
        return
    frame.x_axis(stage.axes[0], stage.labels[0])
    outside = isinstance(stage.level.gate, Not)
    for outline in stage.outlines:
        width = 1.4 if len(stage.outlines) < 4 else 0.5
        tint = 0.07 / len(stage.outlines) if len(stage.level.dimensions) == 1 and not outside else 0
        drawing.paths.append(Path(frame.path(*outline.T), INK, width, INK, tint, outside))


def key(drawing: Drawing, groups: Sequence[str]) -> None:
    left = 10.0
    for n, group in enumerate(groups):
        drawing.paths.append(Path(f"M{left:g},9h16", GROUP_COLOURS[n % len(GROUP_COLOURS)], 3))
        drawing.texts.append(Text(left + 21, 12.5, str(group), size=10.5))
        left += 38 + text_width(str(group), 10.5)
    drawing.width = max(drawing.width, left)


def _tick_text(x: float, y: float, label: str, align: str) -> list[Text]:
    """An exponent is set apart in small figures, as many fonts have no superscripts past 3."""
    base = label.rstrip(SUPERSCRIPTS)
    if base == label:
        return [Text(x, y, label, align)] if label else []
    power = unicodedata.normalize("NFKC", label[len(base) :])
    end = (
        x + (text_width(base) - text_width(power, 7.5)) / 2
        if align == "center"
        else x - text_width(power, 7.5)
    )
    return [Text(end, y, base, "right"), Text(end + 0.3, y - 3.8, power, size=7.5)]
