"""How well a forest predicts, and from which gates."""

from collections.abc import Mapping, Sequence

import pandas as pd

from gtwidgets.figures.render import Spec, category, colours, data, heading, layer, nothing, number
from gtwidgets.prediction.performance import Performance
from gtwidgets.views.style import CASE_COLOUR, CONTROL_COLOUR, GROUP_COLOURS, MUTED

_SIDE = 220


def roc_spec(results: Mapping[str, Performance]) -> Spec:
    curves = {f"{name} AUC {result.auc:.2f}".strip(): result.roc for name, result in results.items()}
    axes = {"false_positive_rate": "False positive rate", "true_positive_rate": "True positive rate"}
    return _curves("ROC", curves, axes, (0, 1), "linear")


def precision_recall_spec(results: Mapping[str, Performance]) -> Spec:
    curves = {
        f"{name} AP {result.average_precision:.2f}".strip(): result.precision_recall
        for name, result in results.items()
    }
    chance = next(iter(results.values())).predictions["is_case"].mean()
    axes = {"recall": "Recall", "precision": "Precision"}
    return _curves("Precision and recall", curves, axes, (chance, chance), "step-before")


def importance_spec(table: pd.DataFrame, groups: Sequence[str], most: int) -> Spec:
    """``table`` is `GatingForest.importances`, and ``groups`` are the case and the control."""
    title = "The gates that the forest relies on"
    if table.empty:
        return nothing(title, "The forest has no gates.")
    shown = table[["gate", "higher_in", "importance"]].head(most)
    legend = {"title": "Higher in", "orient": "right"}
    encoding = {
        "y": category("gate", sort=None, axis={"title": None, "ticks": False, "labelPadding": 5}),
        "x": number("importance", axis={"title": "Gini importance", "tickCount": 5}),
        "color": colours("higher_in", groups, [CASE_COLOUR, CONTROL_COLOUR], legend=legend),
    }
    note = f"The first {len(shown)} of {len(table):,}. Gates that hold the same cells share their importance."
    return {
        "title": heading(title, note),
        "layer": [layer("bar", encoding, data(shown))],
        "width": 240,
        "height": 16 * len(shown),
    }


def _curves(
    title: str,
    curves: Mapping[str, pd.DataFrame],
    axes: Mapping[str, str],
    chance: tuple[float, float],
    join: str,
) -> Spec:
    """``axes`` gives the title of each of two columns, and ``chance`` the ends of the dashed line."""
    x, y = axes
    table = pd.concat([curve[[x, y]].assign(name=name) for name, curve in curves.items()], ignore_index=True)
    place = {
        channel: number(
            field,
            scale={"domain": [0, 1], "padding": 4, "nice": False},
            axis={"title": axes[field], "tickCount": 5},
        )
        for channel, field in (("x", x), ("y", y))
    }
    legend = {"title": None, "orient": "bottom", "direction": "vertical"}
    line = place | {
        "order": number("step"),
        "color": colours("name", list(curves), GROUP_COLOURS * len(curves), legend=legend),
    }
    layers = [
        layer("line", place, data({x: [0, 1], y: chance}), color=MUTED, strokeDash=[4, 3], strokeWidth=1),
        layer("line", line, data(table.reset_index(names="step")), interpolate=join, strokeWidth=2),
    ]
    return {
        "title": heading(title, "The dashed line is chance."),
        "layer": layers,
        "width": _SIDE,
        "height": _SIDE,
    }
