"""A gate's values against a number, against survival, and along each donor's samples."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gtwidgets.figures.charts.lettering import shortened
from gtwidgets.figures.charts.parts import Mark, Palette, Plot, Scale, rules, texts
from gtwidgets.figures.charts.scales import name_scale, number_scale
from gtwidgets.gatingtree.result import Result
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.study.study import Study
from gtwidgets.views.outcomes import (
    SURVIVING,
    SurvivalCurve,
    courses,
    fitted_line,
    group_labels,
    survival_curves,
)
from gtwidgets.views.style import INK, MUTED, PAPER, group_colours

Size = tuple[float, float]
_KEY_HEIGHT = 118  # in percent: above any curve


def shown_groups(tree: GatingTree) -> pd.Series:
    """Each compared sample's group, under its label."""
    return tree.groups.map(group_labels(tree.outcome, tree.study))


def shown_study(tree: GatingTree) -> Study:
    """The compared samples, whose column "group" holds the `shown_groups`."""
    groups = shown_groups(tree)
    return (
        tree.compared if groups.tolist() == tree.groups.tolist() else tree.compared.with_columns(group=groups)
    )


def key_colours(tree: GatingTree) -> dict[str, str]:
    """The colour of each of the `shown_groups`, in the order of a key: the case first."""
    labels = group_labels(tree.outcome, tree.study)
    sides = (labels[tree.case], labels[tree.control]) if len(labels) == 2 else ()
    return group_colours(labels.values(), *sides)


def outcome_colours(tree: GatingTree) -> dict[str, str]:
    """The `key_colours` in the order in which groups are drawn: the control first."""
    colours = key_colours(tree)
    return colours if len(colours) > 2 else dict(reversed(colours.items()))


def sample_dots(tree: GatingTree, x: np.ndarray, values: np.ndarray) -> Mark:
    """A dot for each sample that has a value, in its group's colour."""
    samples = {"sample": tree.counted.names, "group": shown_groups(tree), "x": x, "y": values}
    dots = {name: np.array(list(column))[np.isfinite(values)] for name, column in samples.items()}
    palette, area = Palette("group", outcome_colours(tree)), 34 if len(x) < 60 else 14
    return Mark("dot", dots, palette, PAPER, width=0.6, area=area, tips=["sample", "y"])


def scatter_plot(result: Result[GatingTree], values: np.ndarray, y: Scale, size: Size) -> Plot:
    """Each sample against the number, with the plain least-squares line."""
    numbers = _measured(result)[:, 0]
    marks = [sample_dots(result.tree, numbers, values)]
    if len(line := fitted_line(numbers, values, y.start, y.end)):
        marks.insert(0, Mark("line", {"x": line[:, 0], "y": line[:, 1]}, stroke=INK, width=1.4))
    title = shortened(result.outcome.subject, size[0], 11)
    return Plot(number_scale("outcome", numbers.min(), numbers.max(), title, 3, 0.04), y, *size, marks)


def survival_plot(result: Result[GatingTree], values: np.ndarray, size: Size) -> Plot:
    """Kaplan-Meier curves of the units above the median, and of the others. Ticks mark censoring."""
    return curves_plot(
        survival_curves(result.design, _measured(result), values), result.outcome.columns[0], size
    )


def curves_plot(curves: list[SurvivalCurve], time: str, size: Size) -> Plot:
    marks = []
    for place, curve in enumerate(curves):
        colour, (censored, heights) = INK if curve.is_upper else MUTED, curve.censored.T
        corners = {"x": curve.corners[:, 0], "y": curve.corners[:, 1], "half": curve.name}
        key = f"{curve.name} ({curve.units})"
        marks += [
            Mark("line", corners, stroke=colour, width=1.5, dashed=not curve.is_upper),
            rules(censored, heights - 2.5, censored, heights + 2.5, colour, width=0.8),
            texts(0, _KEY_HEIGHT, key, colour, size=9, offset=(4, 11 * place - 5), bold=curve.is_upper),
        ]
    longest = max([1, *(curve.corners[-1, 0] for curve in curves)])
    x = number_scale("time", 0, longest, shortened(time, size[0], 11), 3)
    y = replace(number_scale("surviving", 0, 100, SURVIVING, margin=0.03), end=_KEY_HEIGHT + 10)
    return Plot(x, y, *size, marks)


def course_plot(result: Result[GatingTree], values: np.ndarray, y: Scale, size: Size) -> Plot:
    """A line for each donor across the time points or tissues, in its group's colour."""
    design, tree = result.design, result.tree
    strata = design.strata
    groups = shown_groups(tree).tolist()
    points = [
        (donor, groups[course.sample], *point)
        for donor, course in enumerate(courses(design, groups, values))
        for point in zip(course.strata, course.values, strict=True)
    ]
    lines = dict(zip(("donor", "group", "x", "y"), map(np.array, zip(*points, strict=True)), strict=True))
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
