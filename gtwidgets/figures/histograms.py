"""Markers' histograms by group, with their thresholds."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from gtwidgets.figures.cells import HEIGHTS, curve_mark
from gtwidgets.figures.charts.lettering import shortened, wrapped
from gtwidgets.figures.charts.parts import Mark, Palette, Picture, Plot, rules
from gtwidgets.figures.charts.scales import channel_scale
from gtwidgets.gates import Box, Gate, value_for
from gtwidgets.study.study import Study
from gtwidgets.views.bins import Bins, curves
from gtwidgets.views.labels import Labels, range_text
from gtwidgets.views.style import MUTED

_WIDTH, _HEIGHT = 148, 74
_ALL = Box()


def channels_of(study: Study, markers: Iterable[str]) -> dict[str, list[str]]:
    """Some markers under the one whose histogram they share: "CD25hi" is drawn with "CD25"."""
    channels: dict[str, list[str]] = {}
    for marker in map(study.panel.find, markers):
        channels.setdefault(marker.base or marker.name, []).append(marker.name)
    return channels


def histograms_picture(
    bins: Bins,
    markers: Sequence[str],
    colours: Mapping[str, str],
    columns: int,
    gate: Gate = _ALL,
    by_sample: bool = False,
    key: bool = True,
) -> Picture:
    """A curve for each group that has a colour, or for each sample, of the cells inside a gate."""
    study, label = bins.study, Labels(bins.study)
    channels = channels_of(study, markers)
    cuts = study.cuts(name for names in channels.values() for name in names if study.has_threshold(name))
    values = {name: sorted({value_for(cut, sample) for sample in study.names}) for name, cut in cuts.items()}
    doubts = study.doubts(cuts)
    bins.show({own: [v for name in names for v in values.get(name, ())] for own, names in channels.items()})
    heights, names = _curves(bins, gate, list(colours), by_sample)
    palette = Palette(
        "group", dict(colours) | ({"": MUTED} if "" in names["group"] else {}), key and bool(colours)
    )

    plots = []
    for channel, own in channels.items():
        axis = bins.axes[channel]
        marks: list[Mark] = [
            curve_mark(axis, heights[:, bins.markers.index(channel)], palette, not by_sample, **names)
        ]
        captions = []
        for name in sorted(name for name in own if name in cuts):
            places, estimate = axis.position(values[name]), name not in study.given
            marks.append(rules(places, 0, places, 1, width=1.2 if len(places) < 4 else 0.4, dashed=estimate))
            kind = " (doubtful)" if name in doubts else " (estimate)" if estimate else ""
            captions.append(f"{name.removeprefix(channel) or '+'} above {range_text(values[name])}{kind}")
        title, notes = [shortened(label(channel), _WIDTH, 11, True)], wrapped("; ".join(captions), _WIDTH)
        x = channel_scale(
            axis, title[0] if len(channels) == 1 and key else "", _WIDTH
        )  # a user may retitle it
        plots.append(Plot(x, HEIGHTS, _WIDTH, _HEIGHT, marks, title, notes))
    return Picture(plots, "" if gate == _ALL else f"Inside {label(gate)}", columns=columns, spacing=2)


def _curves(
    bins: Bins, gate: Gate, groups: list[str], by_sample: bool
) -> tuple[np.ndarray, dict[str, list[str]]]:
    """(curves, markers, bins) heights, and the columns that name each curve."""
    if by_sample:
        own = np.full(len(bins.study.names), "", dtype=object)
        for group, inside in bins.study.group_masks(groups).items() if groups else ():
            own[inside] = group
        return curves(bins.histograms(gate)), {"sample": bins.study.names, "group": own.tolist()}
    if groups:
        return curves(bins.histograms(gate, groups)), {"group": groups}
    return curves(bins.histograms(gate).mean(axis=0, keepdims=True)), {"group": [""]}
