"""Numbers and names as every figure, report and widget words them. A missing number is a dash."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from gtwidgets.evidence.numbers import MISSING as MISSING
from gtwidgets.evidence.numbers import STAR_LIMITS as STAR_LIMITS
from gtwidgets.evidence.numbers import p_text as p_text
from gtwidgets.evidence.numbers import percent_text as percent_text
from gtwidgets.evidence.numbers import points_text as points_text
from gtwidgets.samples.channel_names import without_metal
from gtwidgets.study.study import Study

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

    Markers that are named after their channels get their `Panel.shared_labels`.
    Call it with a marker, a gate or a sentence. A gate's label can be typed back in as that gate.
    """

    def __init__(self, markers: Study | Iterable[str]) -> None:
        names = markers.panel.markers if isinstance(markers, Study) else markers
        bare = {name: without_metal(name) for name in names}
        uses = Counter(text.casefold() for text in bare.values())
        self.short = {
            name: text for name, text in bare.items() if text != name and uses[text.casefold()] == 1
        }
        shared = markers.panel.shared_labels if isinstance(markers, Study) else {}
        self.short |= shared
        # Every name takes part, longest first, so that 142Nd_CD4 is not found inside 142Nd_CD45,
        # nor PE-A inside "CD4 (PE-A)".
        longest_first = sorted([*bare, *shared.values()], key=len, reverse=True)
        self._names = re.compile("|".join(map(re.escape, longest_first)))

    def __call__(self, thing: object) -> str:
        text = str(thing)
        if self.short:
            text = self._names.sub(lambda name: self.short.get(name[0], name[0]), text)
        return printable(text)
