"""Numbers and names as every figure, report and widget words them. A missing number is a dash."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from gtwidgets.samples.channel_names import without_metal
from gtwidgets.study.study import Study

MISSING = "–"
STAR_LIMITS = (0.05, 0.01, 0.001)
# What XML 1.0 forbids, what breaks a line, and half of a surrogate pair, as in an undecodable file name.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def count_text(count: float, noun: str = "") -> str:
    """A whole number, perhaps of something: "1,200", "1 cell", "1,200 cells"."""
    if not noun:
        return f"{count:,.0f}"
    return f"{count:,.0f} {noun}" if count == 1 else f"{count:,.0f} {noun}s"


def fixed_text(value: float | None, decimals: int = 2) -> str:
    """A score, such as an enrichment or an entropy."""
    if value is None or math.isnan(value):
        return MISSING
    return f"{value:z.{decimals}f}"


def number_text(value: float) -> str:
    """A value to four figures, or to the unit, as in 0.01234, 12.35 and 123,457."""
    if math.isnan(value):
        return MISSING
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:z.4g}"


def range_text(values: Sequence[float]) -> str:
    """A value, or the least and the most of several."""
    return " to ".join(dict.fromkeys(map(number_text, (min(values), max(values)))))


def percent_text(percent: float | None) -> str:
    """A percentage to one decimal, or to two figures below 1%. Only none is 0% and only all is 100%."""
    if percent is None or math.isnan(percent):
        return MISSING
    if percent in (0, 100):
        return f"{percent:.0f}%"
    if 99.95 <= percent < 100:
        return ">99.9%"
    return f"{percent:.1f}%" if abs(percent) >= 0.995 else f"{_figures(percent, 2)}%"


def points_text(points: float) -> str:
    """A difference of percentages, as precisely as a percentage."""
    if not math.isfinite(points):
        return MISSING
    return f"{points:z.1f}" if abs(points) >= 0.995 or not points else _figures(points, 2)


def p_text(p: float | None) -> str:
    """A p-value to two figures, or to as many more as show on which side of 0.05, 0.01 or 0.001 it lies."""
    if p is None or math.isnan(p):
        return MISSING
    if p >= 0.995:
        return "1"
    figures = 2
    while float(text := _figures(p, figures)) in STAR_LIMITS and not math.isclose(float(text), p):
        figures += 1
    return text.rstrip("0") if p < 0.001 and p else text


def stars(p: float) -> str:
    """One star below 0.05, two below 0.01 and three below 0.001."""
    return "".join("*" for limit in STAR_LIMITS if p < limit)


def printable(text: object) -> str:
    """Text on one line that any page or picture can hold: control characters become spaces."""
    return _UNPRINTABLE.sub(" ", str(text))


def signed(gate: str) -> str:
    """A gate's text with true minus signs, since a hyphen is easily missed on a screen."""
    return re.sub(r"-(?=[ )]|$)", "\N{MINUS SIGN}", gate)


class Labels:
    """Words a study's markers without their metals, wherever that leaves no doubt.

    Call it with a marker, a gate or a sentence. A gate's label can be typed back in as that gate.
    """

    def __init__(self, markers: Study | Iterable[str]) -> None:
        names = markers.panel.markers if isinstance(markers, Study) else markers
        bare = {name: without_metal(name) for name in names}
        uses = Counter(text.casefold() for text in bare.values())
        self.short = {
            name: text for name, text in bare.items() if text != name and uses[text.casefold()] == 1
        }
        # Every name takes part, longest first, so that 142Nd_CD4 is not found inside 142Nd_CD45.
        self._names = re.compile("|".join(map(re.escape, sorted(bare, key=len, reverse=True))))

    def __call__(self, thing: object) -> str:
        text = str(thing)
        if self.short:
            text = self._names.sub(lambda name: self.short.get(name[0], name[0]), text)
        return printable(text)


def _figures(value: float, figures: int) -> str:
    """So many significant figures, with no exponent."""
    rounded = float(f"{value:.{figures}g}")
    power = int(np.floor(np.log10(abs(rounded)))) if rounded else 0
    return f"{rounded:.{max(0, figures - 1 - power)}f}"
