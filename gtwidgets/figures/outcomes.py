"""A gate's values against a number, against survival, and along each donor's samples."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gtwidgets.figures.charts.lettering import shortened
from gtwidgets.figures.charts.parts import Mark, Palette, Plot, Scale, rules, texts
from gtwidgets.figures.charts.scales import name_scale, number_scale
from gtwidgets.gatingtree.result import Result
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.views.style import INK, MUTED, PAPER, group_colours

Size = tuple[float, float]
_KEY_HEIGHT = 118  # in percent: above any curve


def outcome_colours(tree: GatingTree) -> dict[str, str]:
    """The colour of each of a tree's groups, in the order in which they are drawn: the control first."""
    groups = tree.outcome.groups
    if len(groups) > 2:
        return group_colours(groups)
    return group_colours(groups[::-1], tree.case, tree.control)


def sample_dots(tree: GatingTree, x: np.ndarray, values: np.ndarray) -> Mark:
    """A dot for each sample that has a value, in its group's colour."""
    samples = {"sample": tree.counted.names, "group": tree.groups, "x": x, "y": values}
    dots = {name: np.array(list(column))[np.isfinite(values)] for name, column in samples.items()}
    palette, area = Palette("group", outcome_colours(tree)), 34 if len(x) < 60 else 14
    return Mark("dot", dots, palette, PAPER, width=0.6, area=area, tips=["sample", "y"])


def scatter_plot(result: Result[GatingTree], values: np.ndarray, y: Scale, size: Size) -> Plot:
    """Each sample against the number, with the plain least-squares line."""
    numbers, known = _measured(result)[:, 0], np.isfinite(values)
    marks = [sample_dots(result.tree, numbers, values)]
    if len(np.unique(numbers[known])) > 1:
        ends = np.linspace(numbers[known].min(), numbers[known].max(), 50)
        fitted = np.polynomial.Polynomial.fit(numbers[known], values[known], 1)(ends)
        inside = (fitted >= y.start) & (fitted <= y.end)
        marks.insert(0, Mark("line", {"x": ends[inside], "y": fitted[inside]}, stroke=INK, width=1.4))
    title = shortened(result.outcome.subject, size[0], 11)
    return Plot(number_scale("outcome", numbers.min(), numbers.max(), title, 3, 0.04), y, *size, marks)


def survival_plot(result: Result[GatingTree], values: np.ndarray, size: Size) -> Plot:
    """Kaplan-Meier curves of the units above the median, and of the others. Ticks mark censoring."""
    by_unit = pd.DataFrame(np.column_stack([values, _measured(result)])).groupby(result.design.unit_of).mean()
    values, times, events = by_unit.dropna().to_numpy().T
    above, marks = values > (np.median(values) if len(values) else 0), []
    halves = (("above median", above, INK), ("the others", ~above, MUTED))
    for place, (name, own, colour) in enumerate(half for half in halves if half[1].any()):
        steps, surviving = kaplan_meier(times[own], events[own] > 0)
        curve = {
            "x": np.append(steps.repeat(2)[1:], times[own].max()),
            "y": surviving.repeat(2),
            "half": name,
        }
        censored = times[own & (events == 0)]
        heights = surviving[steps.searchsorted(censored, "right") - 1]
        marks += [
            Mark("line", curve, stroke=colour, width=1.5, dashed=colour == MUTED),
            rules(censored, heights - 2.5, censored, heights + 2.5, colour, width=0.8),
            texts(
                0,
                _KEY_HEIGHT,
                f"{name} ({own.sum()})",
                colour,
                size=9,
                offset=(4, 11 * place - 5),
                bold=colour == INK,
            ),
        ]
    x = number_scale("time", 0, times.max(initial=1), shortened(result.outcome.columns[0], size[0], 11), 3)
    y = replace(number_scale("surviving", 0, 100, "% without the event", margin=0.03), end=_KEY_HEIGHT + 10)
    return Plot(x, y, *size, marks)


def kaplan_meier(times: np.ndarray, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Time 0 and the times of events, with the percentage that is left after each."""
    steps, deaths = np.unique(times[events], return_counts=True)
    at_risk = (times >= steps[:, None]).sum(axis=1)
    return np.append(0, steps), 100 * np.append(1, np.cumprod(1 - deaths / at_risk))


def course_plot(result: Result[GatingTree], values: np.ndarray, y: Scale, size: Size) -> Plot:
    """A line for each donor across the time points or tissues, in its group's colour."""
    design, tree = result.design, result.tree
    strata = design.strata
    samples = pd.DataFrame({"donor": design.unit_of, "x": strata.stratum_of, "y": values})
    points = samples.assign(group=tree.groups.to_numpy()).groupby(["donor", "group", "x"]).mean().dropna()
    lines = {str(name): column.to_numpy() for name, column in points.reset_index().items()}
    marks = [
        Mark("line", lines, stroke=Palette("group", outcome_colours(tree)), width=0.9, series="donor"),
        replace(sample_dots(tree, strata.stratum_of, values), area=14),
    ]
    slanted = len(strata.names) > 3
    names = [shortened(name, 70 if slanted else size[0] / len(strata.names)) for name in strata.names]
    return Plot(name_scale("stratum", names, slanted=slanted), y, *size, marks, ["Each donor"])


def _measured(result: Result[GatingTree]) -> np.ndarray:
    """(samples, columns): the number, or the time and the event."""
    return result.outcome.measured(result.study, result.tree.counted.names)
