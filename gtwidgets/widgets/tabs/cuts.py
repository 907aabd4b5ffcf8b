"""Thresholds as the histograms show them."""

from functools import lru_cache
from typing import Any

import numpy as np

from gtwidgets.gates import BySample
from gtwidgets.gates.axes import Axis
from gtwidgets.study.study import Study
from gtwidgets.views.labels import number_text
from gtwidgets.widgets.state.threshold_edits import middle


def by_channel(study: Study, markers: list[str]) -> dict[str, list[str]]:
    """Markers under the name of their histogram, which a second threshold shares with the first."""
    grouped: dict[str, list[str]] = {}
    for name in markers:
        grouped.setdefault(study.panel.find(name).base or name, []).append(name)
    return grouped


def cut_view(study: Study, marker: str, axis: Axis, percent: list[float | None]) -> dict[str, Any]:
    """``places`` has one for each sample if they differ, and ``percent`` is each group's above the cut."""
    cut = study.cuts([marker])[marker]
    value = middle(cut, study.names)
    each = [cut[name] for name in study.names] if isinstance(cut, BySample) else []
    estimate = None if marker in study.given else study.estimate([marker])[marker]
    places = _places(axis, (value, *each))
    return {
        "marker": marker,
        "text": number_text(value),
        "place": places[0],
        "places": places[1:],
        "percent": percent,
        "estimated": estimate is not None,
        "doubt": estimate.doubt if estimate else "",
    }


@lru_cache(maxsize=512)
def _places(axis: Axis, values: tuple[float, ...]) -> list[float]:
    """Kept, since a drag leaves all thresholds but one where they were."""
    return np.round(axis.position(values), 5).tolist()  # type: ignore[no-any-return]
