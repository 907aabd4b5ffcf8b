"""A Picture as SVG: axes, titles, keys and rows. It takes milliseconds, and needs no JavaScript engine."""

import math
from collections.abc import Sequence

import numpy as np

from gtwidgets.figures.charts.canvas import LEADING, Canvas
from gtwidgets.figures.charts.parts import Areas, Palette, Picture, Plot, Ramp
from gtwidgets.figures.charts.scales import round_ticks
from gtwidgets.figures.charts.svg_marks import draw_mark, x_pixels, y_pixels
from gtwidgets.views.style import FAINT, FONT, GRID, INK, MUTED, PAPER, THEME

_PADDING = 4
_TICK, _MINOR_TICK = 4.5, 2.5
_LABEL, _AXIS_TITLE = THEME["axis"]["labelFontSize"], THEME["axis"]["titleFontSize"]
_RAMP_LENGTH, _RAMP_STEPS = 80, 40


def svg(picture: Picture) -> str:
    """An element that stands alone as a file, or in a page. All text in it is escaped."""
    canvas = _picture(picture)
    left, top = math.floor(canvas.left) - _PADDING, math.floor(canvas.top) - _PADDING
    width, height = math.ceil(canvas.right) + _PADDING - left, math.ceil(canvas.bottom) + _PADDING - top
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="{left} {top} {width} {height}" font-family="{FONT}" stroke-linejoin="round">'
        f'<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="{PAPER}"/>'
        f"{''.join(canvas.elements)}</svg>"
    )


def _picture(picture: Picture) -> Canvas:
    parts = [_plot(part) if isinstance(part, Plot) else _cornered(_picture(part)) for part in picture.parts]
    canvas = _rows(parts, picture.columns, picture.spacing)
    marks = [mark for part in picture.parts if isinstance(part, Plot) for mark in part.marks]
    keyed = {type(look): look for mark in marks for look in (mark.fill, mark.stroke, mark.area)}
    _draw_side_keys(canvas, keyed.get(Areas), keyed.get(Ramp))
    if isinstance(palette := keyed.get(Palette), Palette) and palette.key:
        key = _palette_key(palette, max(canvas.right, 360))
        canvas.place(key, 0, canvas.top - key.bottom - 8)
    if picture.title:
        left = canvas.left
        canvas.top -= 6
        canvas.lines_above(left, picture.notes, THEME["title"]["subtitleFontSize"], MUTED)
        canvas.lines_above(left, [picture.title], THEME["title"]["fontSize"], bold=True)
    return canvas


def _cornered(canvas: Canvas) -> Canvas:
    moved = Canvas()
    moved.place(canvas, -canvas.left, -canvas.top)
    return moved


def _rows(parts: Sequence[Canvas], columns: int, spacing: float) -> Canvas:
    """Set parts so that their origins line up, across and down."""
    lefts = [0.0]
    for column in range(1, min(columns, len(parts))):
        reach = max(part.right for part in parts[column - 1 :: columns])
        lefts.append(lefts[-1] + reach + spacing - min(part.left for part in parts[column::columns]))
    canvas = Canvas()
    for start in range(0, len(parts), columns):
        row = parts[start : start + columns]
        top = canvas.bottom + spacing - min(part.top for part in row) if start else 0
        for part, left in zip(row, lefts, strict=False):
            canvas.place(part, left, top)
    return canvas


def _plot(plot: Plot) -> Canvas:
    canvas = Canvas(right=plot.width, bottom=plot.height)
    if plot.y.grid:
        canvas.path("".join(f"M0,{y_pixels(plot, at):.1f}H{plot.width:g}" for at in plot.y.ticks or ()), GRID)
    for mark in plot.marks:
        draw_mark(canvas, plot, mark)
    if plot.framed:
        canvas.path(f"M0,0H{plot.width:g}V{plot.height:g}H0z", MUTED, 0.8)
    _draw_x_axis(canvas, plot)
    _draw_y_axis(canvas, plot)
    if plot.title or plot.notes:
        canvas.top = min(canvas.top, -6)
        canvas.lines_above(0, plot.notes, _LABEL, plot.note_colour)
        canvas.lines_above(0, plot.title, _AXIS_TITLE, bold=True)
    return canvas


def _draw_x_axis(canvas: Canvas, plot: Plot) -> None:
    scale, axis = plot.x, Canvas()
    if scale.ticks is None:
        return
    strokes = f"M0,0H{plot.width:g}"
    if plot.y.ticks is None:  # leave room for labels at the very ends, so that such plots line up
        axis.reach(-10, 0)
        axis.reach(plot.width + 10, 0)
    for value, lines in scale.ticks.items():
        x = float(x_pixels(plot, value))
        if not scale.names:
            strokes += f"M{x:.1f},0v{_TICK if lines else _MINOR_TICK}"
        for n, line in enumerate(lines):
            if scale.slanted:
                axis.text(x, 7, line, "right", angle=-55)
            else:
                axis.text(x, (10 if scale.names else 13) + n * (_LABEL + LEADING), line, "center")
    axis.path(strokes, MUTED, 0.8)
    axis.text(plot.width / 2, axis.bottom + 9, scale.title, "center", _AXIS_TITLE)
    canvas.place(axis, 0, plot.height)


def _draw_y_axis(canvas: Canvas, plot: Plot) -> None:
    scale, axis = plot.y, Canvas()
    if scale.ticks is None:
        return
    strokes = f"M0,0V{plot.height:g}"
    for value, lines in scale.ticks.items():
        y = float(y_pixels(plot, value))
        if not scale.names:
            strokes += f"M0,{y:.1f}h-{_TICK if lines else _MINOR_TICK}"
        axis.text(-6, y, " ".join(lines), "right")
    axis.path(strokes, MUTED, 0.8)
    axis.text(axis.left - 9, plot.height / 2, scale.title, "center", _AXIS_TITLE, angle=-90)
    canvas.place(axis, 0, 0)


def _palette_key(palette: Palette, room: float) -> Canvas:
    key, x, y = Canvas(), 0.0, 0.0
    for name, colour in palette.colours.items():
        entry = Canvas()
        entry.path("M0,0h14", colour, 4)
        entry.text(19, 0, name)
        if x and x + entry.right > room:
            x, y = 0, y + _LABEL + 2 * LEADING
        key.place(entry, x, y)
        x += entry.right + 16
    return key


def _draw_side_keys(canvas: Canvas, areas: object, ramp: object) -> None:
    keys = []
    if isinstance(areas, Areas):
        keys.append((_area_key(areas), areas.title))
    if isinstance(ramp, Ramp) and ramp.title:
        keys.append((_ramp_key(ramp), ramp.title))
    left, top = canvas.right + 16, 0.0
    for key, title in keys:
        key.top -= 4
        key.lines_above(0, title, _LABEL)
        canvas.place(key, left, top - key.top)
        top += key.bottom - key.top + 14


def _area_key(areas: Areas) -> Canvas:
    key, widest = Canvas(), math.sqrt(areas.most)
    for value in (value for value in round_ticks(0, areas.top, 3) if value <= areas.top):
        radius = math.sqrt(areas.area_of(np.array(value))) / 2
        middle = key.bottom + max(radius, 5) + 2
        key.elements.append(
            f'<circle cx="{widest / 2:.1f}" cy="{middle:.1f}" r="{radius:.1f}" fill="{FAINT}" stroke="{INK}" '
            'stroke-width="0.8"/>'
        )
        key.text(widest + 5, middle, f"{value:g}")
        key.reach(0, middle + radius)
    return key


def _ramp_key(ramp: Ramp) -> Canvas:
    key, step = Canvas(), _RAMP_LENGTH / _RAMP_STEPS
    for n, colour in enumerate(ramp.colour_of(np.linspace(ramp.top, 0, _RAMP_STEPS))):
        key.path(f"M0,{n * step:g}h11V{_RAMP_LENGTH}H0z", fill=colour)
    key.text(15, 4, f"{ramp.top:.3g}")
    key.text(15, _RAMP_LENGTH - 4, "0")
    return key
