"""Numbers and names as every figure, report and widget words them. A missing number is a dash."""

import math
import re
from collections.abc import Sequence

from gtwidgets.evidence.numbers import MISSING as MISSING
from gtwidgets.evidence.numbers import STAR_LIMITS as STAR_LIMITS
from gtwidgets.evidence.numbers import p_text as p_text
from gtwidgets.evidence.numbers import percent_text as percent_text
from gtwidgets.evidence.numbers import points_text as points_text
from gtwidgets.study.labels import Labels as Labels
from gtwidgets.study.labels import printable as printable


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


def signed(gate: str) -> str:
    """A gate's text with true minus signs, since a hyphen is easily missed on a screen."""
    return re.sub(r"-(?=[ )]|$)", "\N{MINUS SIGN}", gate)
