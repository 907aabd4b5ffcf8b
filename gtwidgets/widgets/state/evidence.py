"""The slow part of an analysis: adjusted p-values and the distinct findings in both directions."""

from dataclasses import asdict
from itertools import zip_longest

import numpy as np

from gtwidgets.counting.subsets import gates_up_to
from gtwidgets.errors import GatingError
from gtwidgets.gatingtree.findings import distinct_rows
from gtwidgets.gatingtree.significance import Significance
from gtwidgets.widgets.state.analysis import Route
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.routes import routes_at, rows_of

FINDINGS = 5
_UNASKED_PRODUCTS = 1e11  # gates × samples × relabellings that are worth a short wait
_PERMUTATIONS = 9999


class Evidence:
    """A long test runs only when it is ``asked`` for. Until then findings are ranked by score."""

    def __init__(self, products: Products, asked: bool) -> None:
        analysis, tree = products.analysis, products.tree
        swapped = products.keep("swapped", tree, tree.swapped)
        sides = self.sides = [products.pruned, swapped.prune(**asdict(analysis.pruning))]
        self.tests: list[Significance] = []
        self.caveats: list[str] = []
        self.offered = False
        try:
            tests = [Significance(side, analysis.within, _PERMUTATIONS) for side in sides]
        except GatingError as error:
            self.caveats = [error.message]
        else:
            gates = 1 + gates_up_to(len(tree.markers), tree.settings.depth)
            sums = gates * len(tree.labels) * min(_PERMUTATIONS, tests[0].design.relabellings)
            self.offered = not asked and sums > _UNASKED_PRODUCTS
            self.tests, self.caveats = [] if self.offered else tests, tests[0].caveats
        self.notes = [note for note in self.tests[0].notes if note not in self.caveats] if self.tests else []
        self.findings: list[dict[Route, int]] = []  # for each direction, with the number of variants
        for side, test in zip_longest(sides, self.tests):
            rows, variants = distinct_rows(side, test, FINDINGS)
            self.findings.append(dict(zip(routes_at(side, rows), variants.tolist(), strict=True)))

    def p_adjusted(self, states: np.ndarray) -> np.ndarray:
        """NaN for a gate that is a node in neither direction."""
        values = np.full(len(states), np.nan)
        for test in reversed(self.tests):
            rows = rows_of(test.tree, states)
            values[rows > 0] = test.p_adjusted(rows[rows > 0])
        return values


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
