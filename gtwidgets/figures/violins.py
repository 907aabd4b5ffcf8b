"""Gates' percentages, sample by sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gtwidgets.evidence.finding import Tested, gate_name
from gtwidgets.figures.charts.lettering import shortened, wrapped
from gtwidgets.figures.charts.parts import Mark, Palette, Picture, Plot, Scale
from gtwidgets.figures.charts.scales import name_scale, number_scale
from gtwidgets.figures.outcomes import (
    Size,
    outcome_colours,
    sample_dots,
    scatter_plot,
    shown_groups,
    survival_plot,
)
from gtwidgets.gates import Box, Gate
from gtwidgets.gatingtree.result import Result
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.outcomes.outcome import CASE
from gtwidgets.views.labels import Labels, p_text, percent_text, points_text, stars
from gtwidgets.views.sample_dots import dot_offsets, paired_samples, spread
from gtwidgets.views.style import INK

_HALF_WIDTH, _HALF_BAR, _STEPS = 0.36, 0.26, 24
_WIDTH, _HEIGHT, _A_GROUP = 140, 150, 45


@dataclass(frozen=True)
class Share:
    """A gate as a percentage of its parent in each compared sample, NaN where the parent is empty."""

    name: str
    parent: Gate
    percents: np.ndarray
    p_adjusted: float
    strongest_among: Gate  # the parent in which the search saw it best, and of which the p-value speaks
    median_of: str = ""  # then ``percents`` are that marker's medians
    higher_in: str = ""

    @classmethod
    def of(cls, finding: Tested) -> "Share":
        return cls(
            finding.name,
            finding.parent,
            finding.percent.to_numpy(),
            finding.p_adjusted,
            finding.parent,
            finding.median_of,
            finding.higher_in,
        )

    @classmethod
    def of_gates(cls, result: Result[GatingTree], gates: list[Gate], parents: list[Gate]) -> list["Share"]:
        inside, whole = np.split(result.tree.counted.count([*gates, *parents]), 2)
        percents = 100 * inside / np.where(whole > 0, whole, np.nan)
        names = map(gate_name, gates, parents)
        readings = result.readings(gates)
        return list(map(cls, names, parents, percents, readings["p_adjusted"], readings["strongest_among"]))


def violins_picture(result: Result[GatingTree], shares: Sequence[Share], columns: int) -> Picture:
    """A plot for each share, under its name and its adjusted p."""
    label, plots = Labels(result.study), []
    for share in shares:
        p = share.p_adjusted
        notes = [] if np.isnan(p) else [f"adjusted p = {p_text(p)} {stars(p)}".strip()]
        if notes and share.higher_in and len(result.outcome.sides) > 1:
            notes += wrapped(result.outcome.claim(share.higher_in), _WIDTH + 10)
        if notes and share.strongest_among != share.parent:
            notes += wrapped(f"as a share of {label(share.strongest_among)}", _WIDTH + 10)
        plots.append(share_plot(result, share, wrapped(label(share.name), _WIDTH + 10, 11, bold=True), notes))
    return Picture(plots, columns=columns)


def share_plot(
    result: Result[GatingTree],
    share: Share,
    title: Sequence[str],
    notes: Sequence[str],
    size: Size = (_WIDTH, _HEIGHT),
) -> Plot:
    """The plot that suits the outcome: violins, a scatter plot, or Kaplan-Meier curves."""
    y = share_scale(result, share, size[1])
    if result.outcome.kind == "survival":
        plot = survival_plot(result, share.percents, size)
    elif result.outcome.kind == "number":
        plot = scatter_plot(result, share.percents, y, size)
    else:
        plot = _violin_plot(result, share, y, size)
    return replace(plot, title=title, notes=notes)


def share_scale(result: Result[GatingTree], share: Share, height: float) -> Scale:
    label, values = Labels(result.study), share.percents[np.isfinite(share.percents)]
    if share.median_of:
        title = shortened(f"median {label(share.median_of)}", height + 20, 11)
        return number_scale("median", values.min(initial=0), values.max(initial=0), title, margin=0.03)
    whole = "cells" if share.parent == Box() else label(share.parent)
    title = min(f"% of {whole}", "% of parent", key=lambda text: shortened(text, height + 20, 11) != text)
    return number_scale("percent", 0, values.max(initial=0), title, margin=0.03)


def _violin_plot(result: Result[GatingTree], share: Share, y: Scale, size: Size) -> Plot:
    """Each sample as a dot, the control on the left. The bar is the mean, and pairs are joined."""
    tree, percents, colours = result.tree, share.percents, outcome_colours(result.tree)
    groups, known, palette = list(colours), np.isfinite(percents), Palette("group", colours)
    places, pairs = np.array(list(map(groups.index, shown_groups(tree)))), paired_samples(result.design)
    x = places + 0.14 * dot_offsets(tree.labels == CASE, pairs)
    width = max(size[0], _A_GROUP * len(groups))

    violins, bars, labels = [], [], []
    for side, group in enumerate(groups):
        own = known & (places == side)
        mean = percents[own].mean() if own.any() else np.nan
        told = points_text(mean) if share.median_of else percent_text(mean)
        labels.append([shortened(group, width / len(groups) - 4), told if groups[2:] else f"mean {told}"])
        if not own.any():
            continue
        heights = np.linspace(percents[own].min(), percents[own].max(), _STEPS)
        widths = _widths(percents[own], heights)
        if not len(pairs):  # then dots are free to fill the violin
            ranks = percents[own].argsort().argsort()
            x[own] = side + 0.6 * np.interp(percents[own], heights, widths) * spread(ranks)
        outline = {"x": side + np.append(-widths, widths[::-1]), "y": np.append(heights, heights[::-1])}
        violins.append(Mark("polygon", outline | {"group": group}, palette, opacity=0.2))
        bar = {"x": side - _HALF_BAR, "x2": side + _HALF_BAR, "y": mean, "y2": mean, "mean_of": group}
        bars.append(Mark("rule", bar, stroke=INK, width=1.6))

    first, second = pairs[known[pairs].all(axis=1)].T
    joins = {"x": x[first], "y": percents[first], "x2": x[second], "y2": percents[second]}
    marks = [
        *violins,
        Mark("rule", joins, stroke="#9aa4af", width=0.7),
        *bars,
        sample_dots(tree, x, percents),
    ]
    return Plot(name_scale("side", labels), y, width, size[1], marks)


def _widths(values: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """A Gaussian density, a little sharper than by Scott's rule."""
    bandwidth = max(0.7 * values.std() * len(values) ** -0.2, 1e-12)
    density = np.exp(-0.5 * ((heights[:, None] - values) / bandwidth) ** 2).sum(axis=1)
    return np.asarray(_HALF_WIDTH * density / density.max())
