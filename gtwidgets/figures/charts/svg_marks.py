"""Marks as SVG. All rows of one colour make one path, which keeps a plot of cells small and quick."""

from collections.abc import Iterator
from html import escape

import numpy as np

from gtwidgets.figures.charts.canvas import Canvas
from gtwidgets.figures.charts.parts import Areas, Mark, Palette, Plot, Ramp
from gtwidgets.views.labels import number_text, printable

Columns = dict[str, np.ndarray]


def x_pixels(plot: Plot, values: np.ndarray | float) -> np.ndarray:
    return np.asarray(plot.width * (values - plot.x.start) / (plot.x.end - plot.x.start))


def y_pixels(plot: Plot, values: np.ndarray | float) -> np.ndarray:
    return np.asarray(plot.height * (plot.y.end - values) / (plot.y.end - plot.y.start))


def draw_mark(canvas: Canvas, plot: Plot, mark: Mark) -> None:
    columns = mark.columns()
    if not len(columns["x"]):
        return
    tips = _tips(plot, mark, columns)
    columns |= {name: x_pixels(plot, columns[name]) for name in ("x", "x2") if name in columns}
    columns |= {name: y_pixels(plot, columns[name]) for name in ("y", "y2") if name in columns}
    columns |= {"fill": _colours(mark.fill, columns), "stroke": _colours(mark.stroke, columns)}
    if mark.kind == "text":
        _draw_texts(canvas, mark, columns)
    elif mark.kind == "dot":
        _draw_dots(canvas, mark, columns, tips)
    else:
        together = mark.series or ("stroke" if isinstance(mark.stroke, Palette) else "fill")
        for rows in _split(columns, together):
            outline = _outline(plot, mark, rows)
            canvas.path(outline, rows["stroke"][0], mark.width, rows["fill"][0], _finish(mark))


def _colours(paint: str | Palette | Ramp | None, columns: Columns) -> np.ndarray:
    if isinstance(paint, Ramp):
        return paint.colour_of(columns[paint.field])
    if isinstance(paint, Palette):
        return np.array([paint.colours[name] for name in columns[paint.field].tolist()])
    return np.broadcast_to(paint or "none", len(columns["x"]))


def _split(columns: Columns, by: str) -> Iterator[Columns]:
    """The rows of each value of a column, in the order in which the values first come."""
    _, firsts, codes = np.unique(columns[by], return_index=True, return_inverse=True)
    for code in np.argsort(firsts):
        rows = np.flatnonzero(codes == code)
        yield {name: values[rows] for name, values in columns.items()}


def _finish(mark: Mark) -> str:
    opacity = f' fill-opacity="{mark.opacity:.3g}"' if mark.opacity < 1 else ""
    return opacity + (' stroke-dasharray="4 3"' if mark.dashed else "")


def _outline(plot: Plot, mark: Mark, rows: Columns) -> str:
    x, y = rows["x"], rows["y"]
    if mark.kind == "rule":
        return _repeated("M%.1f,%.1fL%.1f,%.1f", x, y, rows["x2"], rows["y2"])
    if mark.kind == "rect":
        width, height = np.abs(rows["x2"] - x) + mark.bleed, np.abs(rows["y2"] - y) + mark.bleed
        left, top = np.minimum(x, rows["x2"]), np.minimum(y, rows["y2"])
        return _repeated("M%.1f,%.1fh%.1fv%.1fh-%.1fz", left, top, width, height, width)
    line = "M" + _repeated("L%.1f,%.1f", x, y)[1:]
    if mark.kind == "area":
        return f"{line}V{y_pixels(plot, 0):.1f}H{x[0]:.1f}z"
    return f"{line}z" if mark.kind == "polygon" else line


def _repeated(step: str, *numbers: np.ndarray) -> str:
    return (step * len(numbers[0])) % tuple(np.column_stack(numbers).ravel().tolist())


def _draw_texts(canvas: Canvas, mark: Mark, columns: Columns) -> None:
    right, down = mark.offset
    for x, y, text, colour in zip(
        *(columns[name].tolist() for name in ("x", "y", "text", "fill")), strict=True
    ):
        canvas.text(x + right, y + down, text, mark.align, mark.size, colour, mark.bold, mark.angle)


def _draw_dots(canvas: Canvas, mark: Mark, columns: Columns, tips: list[str]) -> None:
    areas = mark.area.area_of(columns[mark.area.field]) if isinstance(mark.area, Areas) else mark.area
    radii = np.broadcast_to(np.sqrt(areas) / 2, len(columns["x"]))
    for row, (x, y, radius) in enumerate(zip(columns["x"], columns["y"], radii, strict=True)):
        canvas.elements.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" fill="{columns["fill"][row]}" '
            f'stroke="{columns["stroke"][row]}" stroke-width="{mark.width:g}"{_finish(mark)}>'
            + (f"<title>{escape(tips[row])}</title></circle>" if tips else "</circle>")
        )
        canvas.reach(x + radius, y + radius)


def _tips(plot: Plot, mark: Mark, columns: Columns) -> list[str]:
    fields = plot.fields
    named = [
        [f"{fields.get(name, name)}: {_tip_text(value)}" for value in columns[name]] for name in mark.tips
    ]
    return ["; ".join(row) for row in zip(*named, strict=True)]


def _tip_text(value: object) -> str:
    return number_text(value) if isinstance(value, float) else printable(value)
