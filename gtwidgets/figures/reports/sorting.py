"""The HTML report of a search for a population's gate."""

from collections.abc import Iterable

from gtwidgets.figures.reports.page import drawn, page
from gtwidgets.figures.reports.samples import samples_part
from gtwidgets.figures.sorting import sort_gate_picture
from gtwidgets.sorting.found import FoundGate
from gtwidgets.views.labels import Labels


def sorting_report(found: FoundGate, notes: Iterable[str]) -> bytes:
    return page(
        "sorting.html",
        Labels(found.study),
        found=found,
        notes=list(notes),
        picture=drawn(lambda: sort_gate_picture(found)),
        samples=samples_part(found.study, {}),
    )
