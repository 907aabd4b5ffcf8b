"""Markers' names as notes, figures and widgets show them."""

import re
from collections import Counter
from collections.abc import Iterable

from gtwidgets.samples.channel_names import without_metal
from gtwidgets.study.study import Study

# What XML 1.0 forbids, what breaks a line, and half of a surrogate pair, as in an undecodable file name.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """Text on one line that any page or picture can hold: control characters become spaces."""
    return _UNPRINTABLE.sub(" ", str(text))


class Labels:
    """Words a study's markers without their metals, wherever that leaves no doubt.

    Markers that are named after their channels get their `Panel.shared_labels`.
    Call it with a marker or a gate, whose label can be typed back in. A note labels these as it is written:
    in a whole sentence, the name of a sample or a file may hold a marker's.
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
