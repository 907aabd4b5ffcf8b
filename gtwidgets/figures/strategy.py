"""A gating strategy's plots, level by level."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gtwidgets.figures.cells import HEIGHTS, curve_mark, density_mark, outline_mark
from gtwidgets.figures.charts.lettering import group_lines, shortened, wrapped
from gtwidgets.figures.charts.parts import Picture, Plot, Scale, texts
from gtwidgets.figures.charts.scales import channel_scale
from gtwidgets.gates import Not
from gtwidgets.views.bins import curves
from gtwidgets.views.labels import Labels, percent_text
from gtwidgets.views.strategy import Stage
from gtwidgets.views.style import DENSITY_COLOURS, MUTED

_SIDE = 150


def strategy_picture(
    stages: Sequence[Stage],
    groups: Mapping[str, np.ndarray],
    colours: Mapping[str, str],
    label: Labels,
    columns: int,
    side: float = _SIDE,
) -> Picture:
    """The stages from left to right, once for each group of samples. A group named "" is all of them."""
    bands = []
    for start in range(0, len(stages), columns):
        band, plots = stages[start : start + columns], []
        for group, samples in groups.items():
            for stage, following in zip(band, [*band[1:], None], strict=True):
                plot = stage_plot(stage, samples, label, side)
                if following and following.level.parent is stage.level:
                    plot = replace(
                        plot, marks=[*plot.marks, texts(1, 0.5, "→", MUTED, size=13, offset=(5, 0))]
                    )
                share = f"{percent_text(stage.mean_percent(samples))} of parent"
                notes = group_lines(group, share, side + 15) if group else [share]
                title = wrapped(label(stage.level.name), side + 15, 11, bold=True, most=2)
                plots.append(replace(plot, title=title, notes=notes, note_colour=colours.get(group, MUTED)))
        bands.append(Picture(plots, columns=len(band), spacing=8))
    return bands[0] if len(bands) == 1 else Picture(bands)


def stage_plot(stage: Stage, samples: np.ndarray, label: Labels, side: float = _SIDE) -> Plot:
    """The cells of a level's parent in some samples, under its gate."""
    if not stage.axes:
        words = f"Any of {len(stage.level.members)} gates" if stage.level.members else "All events"
        marks = [texts(0.5, 0.5, words, MUTED, size=11, align="center")]
        return Plot(Scale("x", 0, 1), Scale("y", 0, 1), side, side, marks, framed=True)
    counts, titles = stage.density_of(samples), [shortened(label(name), side, 11) for name in stage.labels]
    if len(stage.axes) == 2:
        cells, y = density_mark(counts), channel_scale(stage.axes[1], titles[1], side, vertical=True)
    else:
        cells = curve_mark(stage.axes[0], 0.92 * curves(counts[None, None])[0], DENSITY_COLOURS[0])
        y = replace(HEIGHTS, ticks={}, title="Cells")
    outside = isinstance(stage.level.gate, Not)
    gate = outline_mark(
        stage.outlines, tinted=len(stage.level.dimensions) == 1 and not outside, dashed=outside
    )
    return Plot(channel_scale(stage.axes[0], titles[0], side), y, side, side, [cells, gate], framed=True)
