"""Fitting text into a figure, with no font at hand to measure."""

import unicodedata
from functools import lru_cache

# About the widths of Helvetica's letters, as shares of the font's size.
_WIDTHS = {
    letter: width
    for letters, width in (
        ("ijl'|", 0.23),
        (" ftI.,:;!/[]·", 0.28),
        ("r-()*⁻⁰¹²³⁴⁵⁶⁷⁸⁹", 0.34),
        ("cksvxyzJ", 0.5),
        ("+−<>=≤≥FTZ", 0.6),
        ("ABEKPSVXY&", 0.67),
        ("CDHNRUwGOQ", 0.75),
        ("mM%", 0.86),
        ("W@…▲▼→", 1.0),
    )
    for letter in letters
}
_USUAL, _BOLDER = 0.56, 1.07


@lru_cache(maxsize=4096)
def text_width(text: str, size: float = 10, bold: bool = False) -> float:
    """About how many pixels some text takes."""
    return sum(map(_letter_width, text)) * size * (_BOLDER if bold else 1)


def shortened(text: str, pixels: float, size: float = 10, bold: bool = False) -> str:
    """Text that fits, with an ellipsis for its middle if need be, since names often differ at the end."""
    fitted, kept = text, min(len(text), int(pixels))
    while kept > 2 and text_width(fitted, size, bold) > pixels:
        kept -= 1
        fitted = f"{text[: (kept + 1) // 2]}…{text[-(kept // 2) :]}"
    return fitted


def wrapped(text: str, pixels: float, size: float = 10, bold: bool = False, most: int = 4) -> list[str]:
    """At ``most`` so many lines that fit, broken at spaces."""
    lines: list[str] = []
    for word in text.split(" "):
        if lines and (len(lines) == most or text_width(f"{lines[-1]} {word}", size, bold) <= pixels):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return [shortened(line, pixels, size, bold) for line in lines]


def _letter_width(letter: str) -> float:
    return _WIDTHS.get(letter) or (1.0 if unicodedata.east_asian_width(letter) in "WF" else _USUAL)


def group_lines(group: str, number: str, width: float) -> list[str]:
    """A group's name and its number. A long name gets lines of its own, as "event by 3,2…" would mislead."""
    line = f"{group}: {number}"
    return [line] if text_width(line) <= width else [*wrapped(f"{group}:", width, most=2), number]
