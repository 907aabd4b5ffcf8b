"""A gate's numbers in words, for a node, a row of a list or the sample plot."""

import json
import math

from gtwidgets.evidence.finding import ALPHA
from gtwidgets.views.labels import count_text, fixed_text, p_text, percent_text
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.state.gate_numbers import GateNumbers
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.selection import Pick


def key_of(pick: Pick) -> str:
    """What the browser knows a gate by: the same for every order of its steps."""
    return json.dumps([*sorted(map(str, pick.steps)), *filter(None, [pick.at])])


def row_of(products: Products, numbers: GateNumbers) -> Panel:
    """The browser sends ``pick`` back to select the gate."""
    return {
        "key": key_of(numbers.pick),
        "pick": numbers.pick.to_json(),
        "label": products.label(numbers.gate),
        "percent": [percent_text(mean) for mean in numbers.pair],
        "enrichment": fixed_text(numbers.enrichment),
        "entropy": fixed_text(numbers.entropy),
        "p": p_text(numbers.p),
        "significant": numbers.p < ALPHA,
        "p_tip": _other_reading(products, numbers),
    }


def tip_of(products: Products, numbers: GateNumbers, side: int) -> str:
    """``side`` is that of `gate_numbers`."""
    groups, toward = products.group_labels, products.directions[side]
    means = (f"{group} {percent_text(mean)}" for group, mean in zip(groups, numbers.means, strict=True))
    clean = "" if numbers.entropy else ": the groups separate cleanly"
    lines = [
        products.label(numbers.gate),
        ", ".join([*means, count_text(numbers.counts.sum(), "cell")]),
        f"Enrichment {fixed_text(numbers.enrichment)}: {_fold(numbers.enrichment)} in {toward}",
        f"Entropy {fixed_text(numbers.entropy)}{clean}",
    ]
    if numbers.p >= ALPHA:
        lines.append(f"Adjusted p {p_text(numbers.p)}: could be chance")
    elif numbers.p < ALPHA:
        lines.append(f"Adjusted p {p_text(numbers.p)}{', exploratory' if products.tuned else ''}")
    return "\n".join([*lines, _other_reading(products, numbers)]).strip()


def _other_reading(products: Products, numbers: GateNumbers) -> str:
    """Or a significant p could stand beside percentages that do not differ."""
    parent, at = numbers.strongest
    if not numbers.p < ALPHA or (parent, at) == (numbers.gate.parent, numbers.at):
        return ""
    cells = f"{products.label(parent) if parent.conditions else 'all'} cells"
    share = f"{cells}, {at}" if at else cells
    return f"It differs most clearly as a share of {share}, and the p is for that."


def _fold(enrichment: float) -> str:
    ratio = 2 ** abs(enrichment) if math.isfinite(enrichment) else 1.0
    times = fixed_text(ratio, 1) if ratio < 10 else count_text(ratio)
    return f"{times}× {'lower' if enrichment < 0 else 'higher'}"
