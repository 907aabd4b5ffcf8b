"""The slow part of an outcome: adjusted p-values and the distinct findings in both directions."""

from dataclasses import asdict
from itertools import zip_longest

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.tree.findings import distinct_rows
from gtwidgets.tree.significance import Significance
from gtwidgets.tree.subsets import gates_up_to
from gtwidgets.widgets.analysis import Route
from gtwidgets.widgets.outcome import Outcome
from gtwidgets.widgets.routes import routes_at, rows_of

FINDINGS = 5
_UNASKED_PRODUCTS = 1e11  # gates × samples × relabellings that are worth a short wait
_PERMUTATIONS = 9999


class Evidence:
    """A long test runs only when it is ``asked`` for. Until then findings are ranked by score."""

    def __init__(self, outcome: Outcome, asked: bool) -> None:
        analysis, tree = outcome.analysis, outcome.tree
        swapped = outcome.keep("swapped", tree, tree.swapped)
        sides = self.sides = [outcome.pruned, swapped.prune(**asdict(analysis.pruning))]
        self.tests: list[Significance] = []
        self.caveats: list[str] = []
        self.offered = False
        try:
            tests = [Significance(side, analysis.within, _PERMUTATIONS) for side in sides]
        except GatingError as error:
            self.caveats = [str(error)]
        else:
            gates = 1 + gates_up_to(len(tree.markers), tree.settings.depth)
            products = gates * len(tree.labels) * min(_PERMUTATIONS, tests[0].design.relabellings)
            self.offered = not asked and products > _UNASKED_PRODUCTS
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


def known_evidence(outcome: Outcome) -> Evidence | None:
    return outcome.known("evidence", (outcome.pruned, outcome.analysis.within))  # type: ignore[no-any-return]


def find_evidence(outcome: Outcome, asked: bool = False) -> Evidence:
    """Once a tree's long test has been asked for, its prunings have it too."""
    if asked:
        outcome.keep("asked", outcome.tree, lambda: True)
        outcome.kept.pop("evidence", None)
    inputs = (outcome.pruned, outcome.analysis.within)
    return outcome.keep(
        "evidence", inputs, lambda: Evidence(outcome, bool(outcome.known("asked", outcome.tree)))
    )
