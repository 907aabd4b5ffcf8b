"""Pieces of SVG that know how far they reach, so that they can be set side by side."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape

from gtwidgets.figures.charts.lettering import text_width
from gtwidgets.views.display import SUPERSCRIPTS
from gtwidgets.views.labels import printable
from gtwidgets.views.style import INK, SMALLEST_TYPE

_ANCHORS = {"left": ("start", 0.0), "center": ("middle", 0.5), "right": ("end", 1.0)}
_EXPONENT = re.compile(rf"(?<=10)[{SUPERSCRIPTS}]+$")
LEADING = 2.5  # pixels between lines


@dataclass
class Canvas:
    """Elements around an origin. ``y`` runs down."""

    left: float = 0
    top: float = 0
    right: float = 0
    bottom: float = 0
    elements: list[str] = field(default_factory=list)

    def reach(self, x: float, y: float) -> None:
        self.left, self.right = min(self.left, x), max(self.right, x)
        self.top, self.bottom = min(self.top, y), max(self.bottom, y)

    def place(self, other: "Canvas", x: float, y: float) -> None:
        """Add another canvas with its origin at a place."""
        self.elements += [f'<g transform="translate({x:.1f} {y:.1f})">', *other.elements, "</g>"]
        self.reach(x + other.left, y + other.top)
        self.reach(x + other.right, y + other.bottom)

    def path(
        self, outline: str, stroke: str = "none", width: float = 1, fill: str = "none", more: str = ""
    ) -> None:
        self.elements.append(
            f'<path d="{outline}" stroke="{stroke}" stroke-width="{width:.3g}" fill="{fill}"{more}/>'
        )

    def text(
        self,
        x: float,
        y: float,
        text: str,
        align: str = "left",
        size: float = 10,
        colour: str = INK,
        bold: bool = False,
        angle: int = 0,
    ) -> None:
        """One line, with its middle at ``y``."""
        if not text:
            return
        (anchor, share), length = _ANCHORS[align], text_width(text, size, bold)
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        for along in (-share * length, (1 - share) * length):
            for across in (-size / 2, size / 2):
                self.reach(x + along * cos - across * sin, y + along * sin + across * cos)
        turn = f' transform="rotate({angle} {x:.1f} {y:.1f})"' if angle else ""
        weight = ' font-weight="bold"' if bold else ""
        words = _EXPONENT.sub(_raised, escape(printable(text)))
        self.elements.append(
            f'<text x="{x:.1f}" y="{y + 0.33 * size:.1f}" font-size="{size:g}" text-anchor="{anchor}" '
            f'fill="{colour}"{weight}{turn}>{words}</text>'
        )

    def lines_above(
        self, x: float, lines: Sequence[str], size: float, colour: str = INK, bold: bool = False
    ) -> None:
        """Stack some lines on top of all else."""
        start = self.top - len(lines) * (size + LEADING) + size / 2
        for n, line in enumerate(lines):
            self.text(x, start + n * (size + LEADING), line, "left", size, colour, bold)


def _raised(exponent: re.Match[str]) -> str:
    """An exponent in ordinary figures, as many fonts have no superscripts past 3."""
    figures = unicodedata.normalize("NFKC", exponent[0])
    return f'<tspan dy="-3.6" font-size="{SMALLEST_TYPE}">{figures}</tspan>'
