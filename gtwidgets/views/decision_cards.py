"""A decision tree as cards: what the figure and the explorer both say about each node, and where."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from gtwidgets.decision.pool import PRODUCERS
from gtwidgets.decision.tree import DecisionTree
from gtwidgets.views.labels import number_text, percent_text
from gtwidgets.views.style import MUTED
from gtwidgets.views.tree_layout import arrange

POSITIVE_COLOUR, NEGATIVE_COLOUR = "#00845f", "#c62828"
_RELATIONS = {
    "near": (POSITIVE_COLOUR, "≈ near"),
    "below": (NEGATIVE_COLOUR, "▼ below"),
    "above": ("#0072b2", "▲ above"),
}


@dataclass(frozen=True, slots=True)
class Card:
    """``parent`` is a place in the list of cards, and ``branch`` is the side of its split, as in "≤ 5000"."""

    node: int
    parent: int
    depth: int
    lane: float
    kind: str  # "split", "folded" or "leaf"
    branch: str
    title: str
    lines: tuple[str, ...]
    colour: str


def folds_for(tree: DecisionTree, most: int) -> set[int]:
    """The splits to fold so that at most so many tips are drawn. Those with the most cells stay open."""
    splits = tree.nodes[tree.nodes["left"] >= 0]
    return set(splits.sort_values("cells", ascending=False, kind="stable").index[most - 1 :])


def cards(tree: DecisionTree, folded: Collection[int] = ()) -> list[Card]:
    """The nodes that are not below a folded one, in depth-first order with the higher side first."""
    nodes = list(tree.nodes.itertuples())
    leaves_below = [int(node.left < 0) for node in nodes]
    for node in reversed(nodes[1:]):
        leaves_below[node.parent] += leaves_below[node.Index]
    children = {n.Index: [] if n.left < 0 or n.Index in folded else [n.right, n.left] for n in nodes}
    found = []
    for row, parent, lane in zip(*arrange(children, 0), strict=True):
        node, above = nodes[row], nodes[nodes[row].parent]
        branch = f"{'>' if row == above.right else '≤'} {split_text(above.split)}" if row else ""
        if node.left < 0:
            kind, words = "leaf", _leaf(node, tree.target, above.marker)
        else:
            kind, words = (
                ("folded", _split(node, leaves_below[row])) if row in folded else ("split", _split(node))
            )
        found.append(Card(row, parent, node.depth, lane, kind, branch, *words))
    return found


def split_text(value: float) -> str:
    """A split with all of its digits, as in the gates' text."""
    return str(float(value)).removesuffix(".0")


def caption(tree: DecisionTree) -> list[str]:
    """The lines that go under `DecisionTree.summary`."""
    lines = [f"Fitted {tree.setting}."]
    if tree.population == PRODUCERS:
        lines.append("It describes producers and cannot predict. The counts drawn here are of all cells.")
    if tree.better_than_chance:
        purity, recovery = percent_text(tree.purity), percent_text(tree.recovery)
        lines.append(
            f"The positive leaves are {purity} pure and hold {recovery} of the {tree.target}+ cells."
        )
    return lines


def _split(node: Any, hidden: int = 0) -> tuple[str, tuple[str, ...], str]:
    colour, relation = _RELATIONS.get(node.relation, (MUTED, ""))
    threshold = f"{relation} threshold {number_text(node.threshold)}" if relation else "no threshold"
    cells = f"{node.cells:,} cells" + (f" in {hidden} leaves" if hidden else "")
    return f"{node.marker} at {split_text(node.split)}", (threshold, cells), colour


def _leaf(node: Any, target: str, marker: Any) -> tuple[str, tuple[str, ...], str]:
    calls = f"TP {node.tp:,} · FP {node.fp:,}" if node.positive else f"TN {node.tn:,} · FN {node.fn:,}"
    positives, negatives = percent_text(node.percent_of_positives), percent_text(node.percent_of_negatives)
    lines = [
        f"{calls} · {percent_text(node.purity)} right",
        f"{positives} of {target}+, {negatives} of {target}-",
    ]
    if node.percent_of_threshold_gate >= 0:
        lines.append(f"{percent_text(node.percent_of_threshold_gate)} the size of {node.threshold_gate}")
    if node.percent_of_double_positives >= 0:
        lines.append(f"{percent_text(node.percent_of_double_positives)} of {target}+ {marker}+")
    title = f"{target}{'+' if node.positive else '-'} · {node.cells:,} cells"
    return title, tuple(lines), POSITIVE_COLOUR if node.positive else NEGATIVE_COLOUR
