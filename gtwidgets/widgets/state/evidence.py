"""The slow part of an analysis: adjusted p-values and the distinct findings in both directions."""

import numpy as np

from gtwidgets.counting.subsets import gates_up_to
from gtwidgets.errors import GatingError
from gtwidgets.gates import Box
from gtwidgets.gatingtree.result import PERMUTATIONS
from gtwidgets.widgets.state.analysis import Route
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.routes import route_of

_UNASKED_PRODUCTS = 1e11  # gates × samples × relabellings that are worth a short wait


class Evidence:
    """A long test runs only when it is ``asked`` for. Until then findings are ranked by score."""

    def __init__(self, products: Products, asked: bool) -> None:
        pruned = products.pruned
        try:
            result = pruned.result()
        except GatingError as error:
            result, self.caveats, self.offered = pruned.result(None, None), [error.message], False
        else:
            gates = 1 + gates_up_to(len(pruned.markers), pruned.settings.depth)
            sums = gates * len(pruned.labels) * min(PERMUTATIONS, result.design.relabellings)
            self.caveats, self.offered = result.caveats, not asked and sums > _UNASKED_PRODUCTS
        self.result = pruned.result(permutations=None) if self.offered else result
        self.sides = list(self.result.sides)
        self.notes = [note for note in self.result.notes if note not in (*self.caveats, *pruned.notes)]
        self.findings: list[dict[Route, int]] = [  # for each direction, with the number of variants
            {
                route_of(f.gate, pruned.markers): len(f.variants)
                for f in self.result.found()
                if f.higher_in == group
            }
            for group in pruned.outcome.groups
        ]

    def p_adjusted(self, states: np.ndarray) -> np.ndarray:
        """NaN for a gate that was not searched."""
        conditions = self.result.tree.counted.states
        return self.result.p_adjusted(
            [Box(tuple(conditions[n] for n in row if n >= 0)) for row in states.tolist()]
        )


def known_evidence(products: Products) -> Evidence | None:
    return products.known("evidence", (products.pruned, products.analysis.within))  # type: ignore[no-any-return]


def find_evidence(products: Products, asked: bool = False) -> Evidence:
    """Once a tree's long test has been asked for, its prunings have it too."""
    if asked:
        products.keep("asked", products.tree, lambda: True)
        products.kept.pop("evidence", None)
    inputs = (products.pruned, products.analysis.within)
    return products.keep(
        "evidence", inputs, lambda: Evidence(products, bool(products.known("asked", products.tree)))
    )
