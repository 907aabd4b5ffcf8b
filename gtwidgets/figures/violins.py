"""Gates' percentages, sample by sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gtwidgets.evidence.finding import Finding, share_name
from gtwidgets.figures.charts.lettering import shortened, wrapped
from gtwidgets.figures.charts.parts import Mark, Palette, Picture, Plot
from gtwidgets.figures.charts.scales import name_scale, number_scale
from gtwidgets.gates import Box, Gate
from gtwidgets.gatingtree.result import Result
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.outcomes.groups import CASE
from gtwidgets.views.labels import Labels, p_text, percent_text, stars
from gtwidgets.views.sample_dots import dot_offsets, paired_samples, spread
from gtwidgets.views.style import INK, PAPER, group_colours

_HALF_WIDTH, _HALF_BAR, _STEPS = 0.36, 0.26, 24
_WIDTH, _HEIGHT = 140, 150


@dataclass(frozen=True)
class Share:
    """A gate as a percentage of its parent in each compared sample, NaN where the parent is empty."""

    name: str
    parent: Gate
    percents: np.ndarray
    p_adjusted: float
    strongest_among: Gate  # the parent in which the search saw it best, and of which the p-value speaks

    @classmethod
    def of(cls, finding: Finding) -> "Share":
        return cls(
            finding.name, finding.parent, finding.percent.to_numpy(), finding.p_adjusted, finding.parent
        )

    @classmethod
    def of_gates(cls, result: Result[GatingTree], gates: list[Gate], parents: list[Gate]) -> list["Share"]:
        inside, whole = np.split(result.tree.counted.count([*gates, *parents]), 2)
        percents = 100 * inside / np.where(whole > 0, whole, np.nan)
        names = map(_name, gates, parents)
        readings = result.readings(gates)
        return list(map(cls, names, parents, percents, readings["p_adjusted"], readings["strongest_among"]))


def violins_picture(result: Result[GatingTree], shares: Sequence[Share], columns: int) -> Picture:
    """A plot for each share, under its name and its adjusted p."""
    label, plots = Labels(result.study), []
    for share in shares:
        p = share.p_adjusted
        notes = [] if np.isnan(p) else [f"adjusted p = {p_text(p)} {stars(p)}".strip()]
        if notes and share.strongest_among != share.parent:
            notes += wrapped(f"as a share of {label(share.strongest_among)}", _WIDTH + 10)
        plots.append(
            violin_plot(result, share, wrapped(label(share.name), _WIDTH + 10, 11, bold=True), notes)
        )
    return Picture(plots, columns=columns)


def violin_plot(
    result: Result[GatingTree],
    share: Share,
    title: Sequence[str],
    notes: Sequence[str],
    size: tuple[float, float] = (_WIDTH, _HEIGHT),
) -> Plot:
    """Each sample as a dot, the control on the left. The bar is the mean, and pairs are joined."""
    tree, percents = result.tree, share.percents
    groups, in_case, known = [str(tree.control), str(tree.case)], tree.labels == CASE, np.isfinite(percents)
    palette = Palette("group", group_colours(groups, case=groups[1], control=groups[0]))
    pairs = paired_samples(result.design)
    x = in_case + 0.14 * dot_offsets(in_case, pairs)

    violins, bars, labels = [], [], []
    for side, group in enumerate(groups):
        own = known & (in_case == side)
        mean = percents[own].mean() if own.any() else np.nan
        labels.append([shortened(group, size[0] / 2 - 4), f"mean {percent_text(mean)}"])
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
    samples = {"sample": tree.counted.names, "group": np.take(groups, in_case), "x": x, "y": percents}
    dots = {name: np.asarray(column)[known] for name, column in samples.items()}
    marks = [
        *violins,
        Mark("rule", joins, stroke="#9aa4af", width=0.7),
        *bars,
        Mark("dot", dots, palette, PAPER, width=0.6, area=34 if len(x) < 60 else 14, tips=["sample", "y"]),
    ]
    whole = "cells" if share.parent == Box() else Labels(result.study)(share.parent)
    y_title = min(f"% of {whole}", "% of parent", key=lambda text: shortened(text, size[1] + 20, 11) != text)
    y = number_scale("percent", 0, percents[known].max(initial=0), y_title, margin=0.03)
    return Plot(name_scale("side", labels), y, *size, marks, title, notes)


def _name(gate: Gate, parent: Gate) -> str:
    if isinstance(gate, Box) and isinstance(parent, Box) and parent.conditions:
        return share_name(gate, parent, gate.conditions)
    return str(gate)


def _widths(values: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """A Gaussian density, a little sharper than by Scott's rule."""
    bandwidth = max(0.7 * values.std() * len(values) ** -0.2, 1e-12)
    density = np.exp(-0.5 * ((heights[:, None] - values) / bandwidth) ** 2).sum(axis=1)
    return np.asarray(_HALF_WIDTH * density / density.max())
