"""Vega-Lite specifications as plain dictionaries, drawn with neither Altair nor a network."""

import json
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import pandas as pd
import vl_convert

from gtwidgets.views.style import FAINT, MUTED, THEME

Spec = dict[str, Any]
_DRAWER = ThreadPoolExecutor(1)


def themed(spec: Spec) -> Spec:
    """A specification under our theme. Its own settings win."""
    own = spec.get("config", {})
    merged = {key: THEME[key] | value for key, value in own.items() if isinstance(THEME.get(key), dict)}
    return spec | {"config": THEME | own | merged}


def to_svg(spec: Spec) -> str:
    """Draw a specification."""
    return vl_convert.vegalite_to_svg(themed(spec))


def svg_later(spec: Spec) -> Future[str]:
    """Draw in the background. The first drawing also starts Vega, which takes far longer than any other."""
    return _DRAWER.submit(to_svg, spec)


def data(table: pd.DataFrame | dict[str, Any]) -> Spec:
    """Inline data from columns. Gates become their text, and NaN becomes null."""
    frame = pd.DataFrame(table)
    texts = {name: frame[name].map(str) for name in frame if frame[name].dtype == object}
    return {"values": json.loads(frame.assign(**texts).to_json(orient="records", double_precision=8))}


def number(field: str, **settings: Any) -> Spec:
    """A quantitative encoding."""
    return {"field": field, "type": "quantitative", **settings}


def category(field: str, **settings: Any) -> Spec:
    """A nominal encoding."""
    return {"field": field, "type": "nominal", **settings}


def layer(mark: str, encoding: Spec, source: Spec | None = None, **style: Any) -> Spec:
    """One mark, with data of its own or its parent's."""
    return {"mark": {"type": mark, **style}, "encoding": encoding} | ({"data": source} if source else {})


def bold_if(field: str) -> Spec:
    """A font weight that follows a Boolean field."""
    return {"expr": f"datum.{field} ? 'bold' : 'normal'"}


def heading(text: str, *notes: str) -> Spec:
    """A title over some lines of small print."""
    return {"text": text, "subtitle": [note for note in notes if note], "offset": 10}


def colours(field: str, names: Sequence[str], palette: Sequence[str], **settings: Any) -> Spec:
    """An encoding that gives each name its colour, with a legend on top."""
    scale = {"domain": [str(name) for name in names], "range": list(palette)[: len(names)]}
    return category(field, **{"scale": scale, "legend": {"title": None, "orient": "top"}} | settings)


def nothing(title: str, reason: str) -> Spec:
    """The figure of an empty result."""
    text = layer("text", {"text": category("reason")}, data({"reason": [reason]}), color=MUTED, fontSize=11)
    return {"layer": [text], "title": heading(title), "width": 420, "height": 50, "view": {"stroke": FAINT}}
