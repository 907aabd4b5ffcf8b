"""What figures are made of. Places are in the data's units; only sizes, and offsets of text, are pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gtwidgets.views.style import INK, MUTED


@dataclass(frozen=True)
class Scale:
    """One direction of a plot, from ``start`` at the left or bottom to ``end``.

    ``field`` is what the chart's data call it. ``ticks`` gives the lines of each place's label: none for a
    minor tick. Without ``ticks`` there is no axis, and an axis of ``names`` has labels but no strokes.
    """

    field: str
    start: float
    end: float
    ticks: Mapping[float, Sequence[str]] | None = None
    title: str = ""
    names: bool = False
    slanted: bool = False
    grid: bool = False


@dataclass(frozen=True)
class Palette:
    """A colour for each name in a column. With a ``key``, they are listed above the figure."""

    field: str
    colours: Mapping[str, str]
    key: bool = False


@dataclass(frozen=True)
class Ramp:
    """Colours for the numbers from 0 to ``top`` in a column. With a ``title``, they have a key."""

    field: str
    top: float
    colours: Sequence[str]
    title: Sequence[str] = ()

    def colour_of(self, values: np.ndarray) -> np.ndarray:
        stops = np.array([list(bytes.fromhex(colour[1:])) for colour in self.colours])
        distinct, places = np.unique(values, return_inverse=True)
        mixed = [np.interp(distinct, np.linspace(0, self.top, len(stops)), channel) for channel in stops.T]
        return np.array(["#" + bytes(rgb).hex() for rgb in np.rint(mixed).astype(int).T.tolist()])[places]


@dataclass(frozen=True)
class Areas:
    """Dots' areas, in square pixels, for the numbers from 0 to ``top`` in a column."""

    field: str
    top: float
    least: float
    most: float
    title: Sequence[str]

    def area_of(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, [0, self.top], [self.least, self.most])


@dataclass(frozen=True)
class Mark:
    """Rows of ``data``, drawn alike. A column that is given as one value has it in every row.

    Every kind has the columns x and y. A rule or a rect has x2 and y2 too, and a text has text. The rows of
    a line, an area (which stands on 0) or a polygon are joined in their order, within each ``series``.
    """

    kind: Literal["line", "area", "polygon", "rule", "rect", "dot", "text"]
    data: Mapping[str, Any]
    fill: str | Palette | Ramp | None = None
    stroke: str | Palette | None = None
    opacity: float = 1  # of the fill
    width: float = 1  # of the stroke
    dashed: bool = False
    series: str = ""
    tips: Sequence[str] = ()  # the columns that pointing at a dot shows
    area: float | Areas = 30  # of the square around a dot
    bleed: float = 0  # how far a rect reaches into its neighbours, so that no seam shows
    size: float = 10
    bold: bool = False
    align: Literal["left", "center", "right"] = "left"
    offset: tuple[float, float] = (0, 0)  # of a text, to the right and down
    angle: int = 0

    def columns(self) -> dict[str, np.ndarray]:
        return dict(zip(self.data, np.broadcast_arrays(*map(np.atleast_1d, self.data.values())), strict=True))


@dataclass(frozen=True)
class Plot:
    """Marks on two scales, the last on top, under some lines of title and of notes."""

    x: Scale
    y: Scale
    width: float
    height: float
    marks: Sequence[Mark]
    title: Sequence[str] = ()
    notes: Sequence[str] = ()
    note_colour: str = MUTED
    framed: bool = False

    @property
    def fields(self) -> dict[str, str]:
        """What the chart's data call the columns that place a mark."""
        return {
            "x": self.x.field,
            "y": self.y.field,
            "x2": f"{self.x.field}_end",
            "y2": f"{self.y.field}_end",
        }


@dataclass(frozen=True)
class Picture:
    """Plots or whole pictures, in rows of so many ``columns``. Its plots share one Palette and one Ramp."""

    parts: Sequence["Plot | Picture"]
    title: str = ""
    notes: Sequence[str] = ()
    columns: int = 1
    spacing: float = 14


def texts(x: Any, y: Any, text: Any, fill: str = INK, **style: Any) -> Mark:
    """Some texts, each with its middle at its y."""
    return Mark("text", {"x": x, "y": y, "text": text}, fill, **style)


def rules(x: Any, y: Any, x2: Any, y2: Any, stroke: str = INK, **style: Any) -> Mark:
    """Some straight lines."""
    return Mark("rule", {"x": x, "y": y, "x2": x2, "y2": y2}, stroke=stroke, **style)


def nothing(title: str, reason: str) -> Picture:
    """The figure of an empty result."""
    words = texts(0.5, 0.5, reason, MUTED, size=11, align="center")
    return Picture([Plot(Scale("x", 0, 1), Scale("y", 0, 1), 420, 50, [words], framed=True)], title)
