"""A Picture as a Vega-Lite specification: rows of data, on scales, under a theme that users can change."""

import json
from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np

from gtwidgets.figures.charts.parts import Areas, Mark, Palette, Picture, Plot, Ramp, Scale
from gtwidgets.views.labels import printable
from gtwidgets.views.style import FAINT, GRID, MUTED, THEME

Spec = dict[str, Any]
APART: dict[str, Any] = dict.fromkeys(("color", "fill", "stroke", "size"), "independent")
_TYPES = {"polygon": "line", "dot": "point"}


def vega_lite(picture: Picture) -> Spec:
    """One plot is a layered chart, and several are a concatenation."""
    first, *others = picture.parts
    if isinstance(first, Plot) and not others and not (picture.title and (first.title or first.notes)):
        spec = _plot(first)
    else:
        parts = [_plot(part) if isinstance(part, Plot) else vega_lite(part) for part in picture.parts]
        spec = {"concat": parts, "columns": min(picture.columns, len(parts)), "spacing": picture.spacing}
        if isinstance(first, Picture):
            spec["resolve"] = {"scale": APART}
    if picture.title:
        spec["title"] = {"text": printable(picture.title), "subtitle": _lines(picture.notes), "offset": 10}
    return spec


def themed(spec: Spec) -> Spec:
    """A whole specification under our theme. Its own settings win."""
    own = spec.get("config", {})
    if "category" in own.get("range", {}):
        _leave_colours_to_theme(spec)
    merged = {key: THEME[key] | value for key, value in own.items() if isinstance(THEME.get(key), dict)}
    return spec | {"config": THEME | own | merged}


def _leave_colours_to_theme(spec: Spec) -> None:
    for channel in spec.get("encoding", {}).values():
        if isinstance(channel, dict) and channel.get("type") == "nominal":
            (channel.get("scale") or {}).pop("range", None)
    for key in ("layer", "concat", "hconcat", "vconcat"):
        for part in spec.get(key, ()):
            _leave_colours_to_theme(part)


def _plot(plot: Plot) -> Spec:
    layers = [_layer(plot, mark) for mark in plot.marks]
    # The layers share their scales and axes, so the first can speak for all.
    layers[0]["encoding"]["x"] |= _scale(plot.x, upright=False)
    layers[0]["encoding"]["y"] |= _scale(plot.y, upright=True)
    spec: Spec = {"layer": layers, "width": plot.width, "height": plot.height}
    if plot.framed:
        spec["view"] = {"stroke": MUTED, "strokeWidth": 0.8}
    if plot.title or plot.notes:
        notes = {"subtitle": _lines(plot.notes), "subtitleColor": plot.note_colour, "subtitleFontSize": 10}
        spec["title"] = {"text": _lines(plot.title) or "", "fontSize": 11, "frame": "group", **notes}
    return spec


def _scale(scale: Scale, upright: bool) -> Spec:
    domain = {"domain": [float(scale.start), float(scale.end)], "nice": False, "zero": False}
    if scale.ticks is None:
        return {"scale": domain, "axis": None}
    named = {float(value): _lines(lines) for value, lines in scale.ticks.items() if lines}
    place = f"indexof({json.dumps(list(named))}, datum.value)"
    axis: Spec = {
        "title": printable(scale.title) or None,
        "values": list(map(float, scale.ticks)),
        "tickCount": len(scale.ticks) + 1,  # or Vega would thin them out
        "labelExpr": f"{json.dumps(list(named.values()))}[{place}] || ''",  # JSON keeps users' text a literal
        "labelFlush": False,
        "labelOverlap": False,
    }
    if scale.names:
        axis |= {"ticks": False, "labelPadding": 5}
    elif len(named) < len(scale.ticks):
        axis["tickSize"] = {"condition": {"test": f"{place} < 0", "value": 2.5}, "value": 4.5}
    if scale.slanted and not upright:
        axis["labelAngle"] = -55
    if scale.grid:
        axis |= {"grid": True, "gridColor": GRID}
    return {"scale": domain, "axis": axis}


def _layer(plot: Plot, mark: Mark) -> Spec:
    fields = plot.fields
    columns = {fields.get(name, name): values for name, values in mark.columns().items()}
    style = {"type": _TYPES.get(mark.kind, mark.kind), "aria": False} | _style(mark)
    encoding: Spec = {name: _number(fields[name]) for name in "xy"}
    encoding |= {name: {"field": fields[name]} for name in ("x2", "y2") if name in mark.data}
    for channel, paint in (("fill", mark.fill), ("stroke", mark.stroke)):
        if isinstance(paint, Palette):
            encoding[channel] = _palette(paint, keyed=channel == "fill" or mark.fill is not paint)
        elif isinstance(paint, Ramp):
            encoding["color"] = _ramp(paint)
        else:
            style[channel] = paint
    if mark.kind in ("line", "polygon"):
        columns["step"] = np.arange(len(columns[plot.x.field]))
        encoding["order"] = _number("step")
    if mark.kind == "area":
        encoding["y"]["stack"] = None
    if mark.kind == "text":
        encoding["text"] = _name("text")
    if mark.series:
        encoding["detail"] = _name(mark.series)
    if isinstance(mark.area, Areas):
        encoding["size"] = _areas(mark.area)
    if mark.tips:
        tips = [fields.get(name, name) for name in mark.tips]
        encoding["tooltip"] = [
            _number(name, format=".4~g") if columns[name].dtype.kind == "f" else _name(name) for name in tips
        ]
    return {"data": {"values": _rows(columns)}, "mark": style, "encoding": encoding}


def _style(mark: Mark) -> Spec:
    if mark.kind == "text":
        style: Spec = {
            "align": mark.align,
            "baseline": "middle",
            "xOffset": mark.offset[0],
            "yOffset": mark.offset[1],
        }
        style |= {"fontWeight": "bold" if mark.bold else "normal", "angle": mark.angle % 360}
        return style if mark.size == THEME["text"]["fontSize"] else style | {"fontSize": mark.size}
    style = {"opacity": 1, "fillOpacity": mark.opacity, "strokeWidth": mark.width, "strokeJoin": "round"}
    if mark.dashed:
        style["strokeDash"] = [4, 3]
    if mark.kind == "polygon":
        style["interpolate"] = "linear-closed"
    if mark.kind == "dot":
        style |= {"filled": True} if isinstance(mark.area, Areas) else {"filled": True, "size": mark.area}
    if mark.bleed:
        style |= {"x2Offset": mark.bleed, "y2Offset": mark.bleed}
    return style


def _palette(palette: Palette, keyed: bool) -> Spec:
    scale = {"domain": _lines(palette.colours), "range": list(palette.colours.values())}
    legend = {"title": None, "orient": "top", "symbolOpacity": 1, "symbolType": "square"}
    return _name(palette.field, scale=scale, legend=legend if palette.key and keyed else None)


def _ramp(ramp: Ramp) -> Spec:
    scale = {"domain": [0, float(ramp.top)], "range": list(ramp.colours), "interpolate": "rgb", "clamp": True}
    legend = {"title": _lines(ramp.title), "gradientLength": 80, "gradientThickness": 11}
    return _number(ramp.field, scale=scale, legend=legend if ramp.title else None)


def _areas(areas: Areas) -> Spec:
    scale = {"domain": [0, float(areas.top)], "range": [areas.least, areas.most], "clamp": True}
    legend = {"title": _lines(areas.title), "tickCount": 3, "symbolFillColor": FAINT}
    return _number(areas.field, scale=scale, legend=legend)


def _number(field: str, **settings: Any) -> Spec:
    return {"field": field, "type": "quantitative", **settings}


def _name(field: str, **settings: Any) -> Spec:
    return {"field": field, "type": "nominal", **settings}


def _lines(lines: Iterable[str]) -> list[str]:
    return [printable(line) for line in lines]


def _rows(columns: dict[str, np.ndarray]) -> tuple[Spec, ...]:
    """Not a list, which Altair would copy, row by row, at every step."""
    return tuple(map(dict, map(zip, repeat(list(columns)), zip(*map(_plain, columns.values()), strict=True))))


def _plain(column: np.ndarray) -> list[Any]:
    """A column as JSON can hold it."""
    if column.dtype.kind == "f":
        return np.where(np.isfinite(column), column.round(9), None).tolist()  # type: ignore[call-overload, no-any-return]
    values = column.tolist()
    if column.dtype.kind in "iub":
        return values  # type: ignore[no-any-return]
    cleaned = {value: printable(value) for value in set(values)}
    return [cleaned[value] for value in values]
