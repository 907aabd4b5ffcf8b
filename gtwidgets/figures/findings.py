"""A finding as a row of plots: each sample's share, the parent's cells, and each group's cells."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gtwidgets.evidence.finding import Finding
from gtwidgets.figures.cells import density_mark, outline_mark
from gtwidgets.figures.charts.lettering import group_lines, shortened, wrapped
from gtwidgets.figures.charts.parts import Picture, Plot, nothing
from gtwidgets.figures.charts.scales import channel_scale
from gtwidgets.figures.outcomes import course_plot, outcome_colours, shown_groups, shown_study
from gtwidgets.figures.violins import Share, share_plot, share_scale
from gtwidgets.gates import Box, Condition
from gtwidgets.gatingtree.result import Result
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.views.bins import Bins
from gtwidgets.views.labels import Labels, p_text, percent_text, stars
from gtwidgets.views.strategy import box_outlines, scatter_channels
from gtwidgets.views.style import MUTED

_VIOLINS = 136
_SIDES = {3: 150, 4: 112}  # of a plot, for so many in a row across a page


def compared_bins(tree: GatingTree, samples: Sequence[str] = ()) -> Bins:
    """The display cells of the samples that a tree compared, or some, on its markers and on side scatter."""
    study = shown_study(tree).select(sample=samples) if samples else shown_study(tree)
    markers = [study.panel.find(name) for name in tree.markers]
    scatter = [marker.name for marker in scatter_channels(study)[:1]]
    return Bins(study, dict.fromkeys([*(marker.base or marker.name for marker in markers), *scatter]))


def findings_picture(result: Result[GatingTree], found: Sequence[Finding]) -> Picture:
    """Some findings, one below the other, each under its number and its name."""
    if not found:
        return nothing("Findings", "There are no findings to show.")
    bins, label, parts = compared_bins(result.tree), Labels(result.study), []
    for number, finding in enumerate(found, 1):
        p = finding.p_adjusted
        claim = result.outcome.claim(finding.higher_in)
        claim = f"Higher in {finding.higher_in}" if result.outcome.is_plain else claim[0].upper() + claim[1:]
        note = f"{claim}, adjusted p = {p_text(p)} {stars(p)}"
        picture = finding_picture(result, finding, bins)
        parts.append(replace(picture, title=f"#{number} {label(finding.name)}", notes=[note.strip()]))
    return Picture(parts, spacing=22)


def finding_picture(result: Result[GatingTree], finding: Finding, bins: Bins) -> Picture:
    """``bins`` are the `compared_bins`. The last step is drawn for each group, and earlier ones for both."""
    tree, label = result.tree, Labels(result.study)
    own = [cut for cut in finding.gate.path if cut not in finding.parent.conditions]
    steps = [*_steps(finding.parent.path), *_steps(own)]
    gates = [Box(tuple(cut for step in steps[:end] for cut in step)) for end in range(len(steps) + 1)]
    counts = tree.counted.count(gates)
    percents = 100 * counts[1:] / np.where(counts[:-1] > 0, counts[:-1], np.nan)
    if finding.at:  # the plots show that time point or tissue alone
        shown = finding.percent.notna().to_numpy()
        bins, percents = (
            compared_bins(tree, list(finding.percent.index[shown])),
            np.where(shown, percents, np.nan),
        )

    groups = outcome_colours(tree)
    columns = 4 if len(steps) + len(groups) + bool(finding.at) == 4 else 3
    side = _SIDES[columns]

    def plot(step: int, density: np.ndarray, group: str, shares: np.ndarray, colour: str) -> Plot:
        title = wrapped(label(gates[step]), side + 8, 11, bold=True, most=2)
        drawn = _cut_plot(bins, markers[step], steps[step], density, side)
        notes = group_lines(group, _mean_text(shares), side + 8)
        return replace(drawn, title=title, notes=notes, note_colour=colour)

    _show_cuts(bins, finding.gate)
    markers = [_markers(bins, step, parent) for step, parent in zip(steps, gates, strict=False)]
    heading = "Survival by this share" if result.outcome.kind == "survival" else "Each sample"
    plots = [share_plot(result, Share.of(finding), [heading], [], (_VIOLINS, side))]
    if finding.at:
        plots.append(_course(result, finding, side))
    *earlier, last = range(len(steps))
    for step in earlier:
        (density,) = bins.density(*markers[step], gates[step])
        everyone = "All groups" if len(groups) > 2 else "Both groups"
        plots.append(plot(step, density, everyone, percents[step], MUTED))
    densities = bins.density(*markers[last], gates[last], list(groups))
    for density, (group, colour) in zip(densities, groups.items(), strict=True):
        plots.append(plot(last, density, group, percents[last, shown_groups(tree) == group], colour))
    if (len(plots) - 1) % columns:  # beside its neighbour, whose y axis is the same
        plots[-1] = replace(plots[-1], y=replace(plots[-1].y, title=""))
    return Picture(plots, columns=columns, spacing=10)


def _course(result: Result[GatingTree], finding: Finding, side: float) -> Plot:
    inside, whole = result.tree.counted.count([finding.gate, finding.parent])
    share = replace(Share.of(finding), percents=100 * inside / np.where(whole > 0, whole, np.nan))
    return course_plot(result, share.percents, share_scale(result, share, side), (side, side))


def _show_cuts(bins: Bins, gate: Box) -> None:
    """Widen the axes that a cut in a far tail lies beyond."""
    for cut in gate.conditions:
        bins.show({bins.study.panel.on_channel(cut.dimension.channel).name: cut.threshold})


def _steps(cuts: Sequence[Condition]) -> list[list[Condition]]:
    """Some cuts in their order, those of two channels to a plot."""
    channels = list(dict.fromkeys(cut.dimension for cut in cuts))
    pairs = [channels[start : start + 2] for start in range(0, len(channels), 2)]
    return [[cut for cut in cuts if cut.dimension in pair] for pair in pairs]


def _markers(bins: Bins, step: list[Condition], parent: Box) -> tuple[str, str]:
    """A step's two markers. A lone one is shown against that which best tells its cells from the others."""
    x, *others = dict.fromkeys(bins.study.panel.on_channel(cut.dimension.channel).name for cut in step)
    if others:
        return x, others[0]
    inside, whole = (
        bins.histograms(gate).sum(axis=0).cumsum(axis=1) for gate in (parent & Box(tuple(step)), parent)
    )
    gaps = np.abs(inside * whole[:, -1:] - whole * inside[:, -1:]).max(axis=1)  # as Kolmogorov and Smirnov's
    gaps[bins.markers.index(x)] = -1
    return x, bins.markers[int(gaps.argmax())]


def _cut_plot(
    bins: Bins, markers: tuple[str, str], step: list[Condition], density: np.ndarray, side: float
) -> Plot:
    study, label, axes = bins.study, Labels(bins.study), tuple(bins.axes[name] for name in markers)
    dimensions = tuple(study.panel.find(name).dimension for name in markers)
    outlines = box_outlines(Box(tuple(step)), dimensions, axes, study.names)
    x, y = (
        channel_scale(axis, shortened(label(name), side, 11), side, vertical)
        for axis, name, vertical in zip(axes, markers, (False, True), strict=True)
    )
    return Plot(x, y, side, side, [density_mark(density), outline_mark(outlines, tinted=True)], framed=True)


def _mean_text(percents: np.ndarray) -> str:
    known = percents[np.isfinite(percents)]
    return percent_text(known.mean() if len(known) else None)
