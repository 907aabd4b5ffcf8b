"""How well a model predicts, and from which gates."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gtwidgets.figures.charts.lettering import shortened
from gtwidgets.figures.charts.parts import Mark, Palette, Picture, Plot, nothing, rules
from gtwidgets.figures.charts.scales import name_scale, number_scale
from gtwidgets.prediction.performance import Performance
from gtwidgets.views.labels import Labels
from gtwidgets.views.style import MUTED, OTHER_COLOURS, group_colours

_SIDE = 220


def roc_picture(results: Mapping[str, Performance]) -> Picture:
    curves = {f"{name} AUC {result.auc:.2f}".strip(): result.roc for name, result in results.items()}
    axes = {"false_positive_rate": "False positive rate", "true_positive_rate": "True positive rate"}
    return _curves("ROC", curves, axes, (0, 1))


def precision_recall_picture(results: Mapping[str, Performance]) -> Picture:
    curves = {
        f"{name} AP {result.average_precision:.2f}".strip(): _stepped(result.precision_recall)
        for name, result in results.items()
    }
    chance = next(iter(results.values())).predictions["is_case"].mean()
    return _curves(
        "Precision and recall", curves, {"recall": "Recall", "precision": "Precision"}, (chance, chance)
    )


def importance_picture(table: pd.DataFrame, case: str, control: str, most: int) -> Picture:
    """``table`` is `GateModel.importances`."""
    title = "The gates that the model relies on"
    if table.empty:
        return nothing(title, "The model has no gates.")
    shown, groups = table.head(most), [str(case), str(control)]
    label = Labels(str(dimension) for gate in table["gate"] for dimension in gate.dimensions())
    gates, at = [shortened(label(gate), 320) for gate in shown["gate"]], np.arange(len(shown))
    colours = {f"Higher in {group}": colour for group, colour in group_colours(groups, *groups).items()}
    data = {"x": 0, "x2": shown["importance"], "y": at - 0.42, "y2": at + 0.42, "gate": gates}
    data["side"] = [f"Higher in {group}" for group in shown["higher_in"]]
    bars = Mark("rect", data, Palette("side", colours, key=True))
    x = number_scale("importance", 0, shown["importance"].max(), "Gini importance")
    note = f"The first {len(shown)} of {len(table):,}. Gates that hold the same cells share their importance."
    return Picture(
        [Plot(x, name_scale("rank", gates, downward=True), 240, 16 * len(shown), [bars])], title, [note]
    )


def _stepped(curve: pd.DataFrame) -> pd.DataFrame:
    """Each precision holds back to the recall before it, so that the area below is the average precision."""
    recall, precision = (np.repeat(curve[name].to_numpy(), 2) for name in ("recall", "precision"))
    return pd.DataFrame({"recall": recall[:-1], "precision": precision[1:]})


def _curves(
    title: str, curves: Mapping[str, pd.DataFrame], axes: Mapping[str, str], chance: tuple[float, float]
) -> Picture:
    """``axes`` gives the title of each of two columns, and ``chance`` the ends of the dashed line."""
    table = pd.concat([curve.assign(name=name) for name, curve in curves.items()])
    x, y = (number_scale(field, 0, 1, name, 5, margin=0.02) for field, name in axes.items())
    palette = Palette("name", dict(zip(curves, OTHER_COLOURS * len(curves), strict=False)), key=True)
    marks = [
        rules(0, chance[0], 1, chance[1], MUTED, dashed=True),
        Mark(
            "line", {"x": table[x.field], "y": table[y.field], "name": table["name"]}, stroke=palette, width=2
        ),
    ]
    return Picture([Plot(x, y, _SIDE, _SIDE, marks)], title, ["The dashed line is chance."])
