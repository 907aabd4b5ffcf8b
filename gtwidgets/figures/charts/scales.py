"""The three kinds of axis: plain numbers, names, and a cytometer's channel."""

import math
from collections.abc import Sequence

from gtwidgets.figures.charts.parts import Scale
from gtwidgets.gates.axes import Axis
from gtwidgets.views.display import ticks


def round_ticks(low: float, high: float, about: int) -> list[float]:
    """About so many round steps, from at or below ``low`` to at or above ``high``."""
    rough = ((high - low) or abs(high) or 1) / about
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= 0.75 * rough)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [float(f"{n * step:.12g}") for n in range(first, max(last, first + 1) + 1)]


def number_scale(
    field: str, low: float, high: float, title: str, about: int = 4, margin: float = 0, grid: bool = False
) -> Scale:
    """A linear axis with round ends, and a ``margin`` beyond them as a share of its length."""
    values = round_ticks(low, high, about)
    labels = {value: [f"{value:,.10f}".rstrip("0").rstrip(".").replace("-", "−")] for value in values}
    beyond = margin * (values[-1] - values[0])
    return Scale(field, values[0] - beyond, values[-1] + beyond, labels, title, grid=grid)


def name_scale(
    field: str, names: Sequence[str | Sequence[str]], downward: bool = False, slanted: bool = False
) -> Scale:
    """Names, of one line or several, at 0, 1, 2..."""
    labels = {float(n): [name] if isinstance(name, str) else name for n, name in enumerate(names)}
    start, end = (len(names) - 0.5, -0.5) if downward else (-0.5, len(names) - 0.5)
    return Scale(field, start, end, labels, names=True, slanted=slanted)


def channel_scale(axis: Axis, title: str, pixels: float, vertical: bool = False) -> Scale:
    """Places from 0 to 1 along an axis such as a logicle, labelled in the channel's own units."""
    labels = {
        round(tick.position, 4): [tick.label] if tick.label else [] for tick in ticks(axis, pixels, vertical)
    }
    return Scale("y_position" if vertical else "x_position", 0, 1, labels, title)
