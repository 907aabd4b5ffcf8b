"""Paths and text at places in pixels, for the plots whose axes Vega-Lite has no scale for."""

from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gtwidgets.figures.render import Spec, category, layer, number
from gtwidgets.views.style import FONT, INK

_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_CHARACTER_WIDTH = 0.56  # of the font's size


class Path(NamedTuple):
    d: str
    stroke: str = "none"
    width: float = 1
    fill: str = "none"
    opacity: float = 1  # of the fill
    dashed: bool = False


class Text(NamedTuple):
    x: float
    y: float
    text: str
    align: str = "left"
    size: float = 10
    colour: str = INK
    weight: str = "normal"
    angle: int = 0


@dataclass
class Drawing:
    """Text lies over the paths, on its baseline. ``y`` runs down."""

    width: float
    height: float
    paths: list[Path] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    def spec(self) -> Spec:
        """The drawing as two Vega-Lite layers."""

        def given(**fields: str) -> Spec:
            """Styles straight from the data, with no scale that a neighbouring chart could share."""
            return {style: {"expr": f"datum.{field}"} for style, field in fields.items()}

        corner = {"x": {"value": 0}, "y": {"value": 0}}
        outline = given(shape="d", stroke="stroke", strokeWidth="width", fill="fill", fillOpacity="opacity")
        outline |= {"strokeDash": {"expr": "datum.dashed ? [4, 3] : []"}, "strokeJoin": "round"}
        place = {channel: number(channel, scale=None, axis=None) for channel in "xy"}
        lettering = given(fontSize="size", fill="colour", angle="angle", align="align", fontWeight="weight")
        paths, texts = ({"values": [part._asdict() for part in parts]} for parts in (self.paths, self.texts))
        layers = [
            layer("point", corner, paths, size=4, opacity=1, aria=False, **outline),
            layer("text", place | {"text": category("text")}, texts, baseline="alphabetic", **lettering),
        ]
        return {"layer": layers, "width": self.width, "height": self.height}

    def svg(self) -> str:
        """The drawing as an element of a page. It spares a sheet of many plots the wait for Vega."""
        paths = (
            f'<path d="{p.d}" stroke="{p.stroke}" stroke-width="{p.width:g}" fill="{p.fill}" '
            f'fill-opacity="{p.opacity:g}" stroke-dasharray="{"4 3" if p.dashed else "none"}"/>'
            for p in self.paths
        )
        texts = (
            f'<text transform="translate({t.x:.1f} {t.y:.1f}) rotate({t.angle})" font-size="{t.size:g}" '
            f'text-anchor="{_ANCHORS[t.align]}" fill="{t.colour}" font-weight="{t.weight}">'
            f"{escape(t.text)}</text>"
            for t in self.texts
        )
        width, height = f"{self.width:g}", f"{self.height:g}"
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="{FONT}" '
            f'stroke-linejoin="round">{"".join([*paths, *texts])}</svg>'
        )


def through(x: ArrayLike, y: ArrayLike) -> str:
    """The path through some points."""
    points = zip(np.ravel(x).tolist(), np.ravel(y).tolist(), strict=True)
    return "M" + "L".join(f"{a:.1f},{b:.1f}" for a, b in points)


def text_width(text: str, size: float = 10) -> float:
    """About how many pixels some text takes."""
    return len(text) * size * _CHARACTER_WIDTH


def shortened(text: str, pixels: float, size: float = 10) -> str:
    """Text that fits, with an ellipsis for its middle if need be."""
    most = max(3, int(pixels / text_width(" ", size)))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
