"""Gates' percentages, sample by sample."""

import json
import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gtwidgets.figures.render import Spec, category, colours, data, layer, number
from gtwidgets.gates import Gate
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.outcomes.design import Within, design_of
from gtwidgets.outcomes.groups import CASE
from gtwidgets.views.labels import p_text, stars
from gtwidgets.views.sample_dots import paired_samples
from gtwidgets.views.style import CASE_COLOUR, CONTROL_COLOUR, INK, PAPER

_HALF_WIDTH, _STEPS = 0.36, 24


def violin_spec(
    tree: GatingTree,
    gates: Sequence[Gate],
    p_values: Sequence[float],
    within: Within,
    columns: int,
    numbered: bool = False,
) -> Spec:
    """A panel for each gate, under its text and its adjusted p. Paired samples are joined."""
    samples, side = tree.samples, (tree.labels == CASE).astype(int)
    groups = np.array([str(tree.control), str(tree.case)])
    design = design_of(tree.study, tree.counted.names, tree.labels == CASE, within)
    pairs, rows = paired_samples(design).tolist(), []
    offsets = np.zeros(len(side))  # both ends of a pair move alike, so that lines cross only if values do
    for both, offset in zip(pairs, _scatter(np.arange(len(pairs))), strict=True):
        offsets[both] = 0.14 * offset
    for n, values in enumerate(tree.percentages(gates).to_numpy().T):
        x = side + offsets
        for at in (0, 1):
            own = values[side == at]
            heights = np.linspace(own.min(), own.max(), _STEPS)
            widths = _widths(own, heights)
            if not pairs:
                x[side == at] += 0.6 * np.interp(own, heights, widths) * _scatter(own)
            outline = zip([*(at - widths), *(at + widths[::-1])], [*heights, *heights[::-1]], strict=True)
            rows += [(n, "violin", groups[at], "", a, b) for a, b in outline]
            rows += [(n, "median", groups[at], "", at + end, np.median(own)) for end in (-0.24, 0.24)]
        rows += [(n, "pair", "", str(pair), x[s], values[s]) for pair, both in enumerate(pairs) for s in both]
        rows += [
            (n, "sample", groups[side[s]], name, x[s], values[s]) for s, name in enumerate(samples["sample"])
        ]
    table = pd.DataFrame(rows, columns=["panel", "kind", "group", "sample", "x", "percent"]).reset_index(
        names="step"
    )
    titles = [
        [
            *textwrap.wrap(f"#{n + 1} " * numbered + str(gate), 25, break_on_hyphens=False),
            *([] if np.isnan(p) else [f"adjusted p = {p_text(p)} {stars(p)}".strip()]),
        ]
        for n, (gate, p) in enumerate(zip(gates, p_values, strict=True))
    ]
    lines = max(map(len, titles))
    ticks = {
        "values": [0, 1],
        "labelExpr": _label_from(groups.tolist()),
        "title": None,
        "labelLimit": 66,
        "labelFlush": False,
    }
    place = {
        "x": number("x", scale={"domain": [-0.5, 1.5], "nice": False}, axis=ticks),
        "y": number("percent", scale={"nice": 4}, axis={"title": "% of cells", "tickCount": 4}),
    }
    line = place | {"order": number("step")}
    fill = {"fill": colours("group", groups.tolist(), [CONTROL_COLOUR, CASE_COLOUR], legend=None)}
    tooltip = {"tooltip": [category("sample"), number("percent", format=".3~g")]}
    marks = {
        "violin": layer("line", line | fill, interpolate="linear-closed", strokeWidth=0, fillOpacity=0.2),
        "pair": layer("line", line | {"detail": category("sample")}, color="#9aa4af", strokeWidth=0.7),
        "median": layer("line", line | {"detail": category("group")}, color=INK, strokeWidth=1.6),
        "sample": layer(
            "point",
            place | fill | tooltip,
            size=30 if len(side) < 60 else 14,
            stroke=PAPER,
            strokeWidth=0.6,
            opacity=1,
        ),
    }
    header = {
        "title": None,
        "labelExpr": _label_from([[""] * (lines - len(title)) + title for title in titles]),
        "labelFontSize": 10.5,
        "labelColor": INK,
        "labelPadding": 6,
    }
    return {
        "data": data(table),
        "facet": {"field": "panel", "type": "ordinal", "header": header},
        "columns": columns,
        "spacing": 16,
        "spec": {
            "layer": [
                m | {"transform": [{"filter": {"field": "kind", "equal": kind}}]} for kind, m in marks.items()
            ],
            "width": 130,
            "height": 150,
        },
        "resolve": {"scale": {"y": "independent"}, "axis": {"x": "independent"}},
    }


def _label_from(labels: Sequence[object]) -> str:
    """The expression that gives 0, 1, 2... their labels. JSON keeps users' text a literal."""
    return f"{json.dumps(labels)}[datum.value]"


def _widths(values: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """A Gaussian density, a little sharper than by Scott's rule."""
    bandwidth = max(0.7 * values.std() * len(values) ** -0.2, 1e-12)
    density = np.exp(-0.5 * ((heights[:, None] - values) / bandwidth) ** 2).sum(axis=1)
    return np.asarray(_HALF_WIDTH * density / density.max())


def _scatter(values: np.ndarray) -> np.ndarray:
    """Offsets from -1 to 1 that keep neighbours in height apart."""
    return np.asarray((values.argsort().argsort() * 0.618 + 0.5) % 1 * 2 - 1)
