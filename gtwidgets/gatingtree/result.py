"""The one result that the command line, the report, the figures, the exports and the explorer all show."""

from collections.abc import Sequence
from typing import Generic

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, check_whole, suggestion
from gtwidgets.evidence.finding import Finding
from gtwidgets.evidence.null import check_family
from gtwidgets.gates import Box, Gate
from gtwidgets.gatingtree.findings import distinct_rows
from gtwidgets.gatingtree.limits import Limits
from gtwidgets.gatingtree.nodes import Tree, objects
from gtwidgets.gatingtree.noted import NotedFrame, noted
from gtwidgets.gatingtree.preparation import caveats_on, notes_on
from gtwidgets.gatingtree.significance import Significance
from gtwidgets.lazy import lazy
from gtwidgets.outcomes.groups import CASE

FINDINGS = 5
PERMUTATIONS = 9999
ADJUSTMENTS = ("max-t", "benjamini-yekutieli")


class Result(Generic[Tree]):
    """A tree's search in both directions, with its design, its test, its findings and its notes.

    Making one checks the arguments and reads the design. Everything else is worked out when it is first
    asked for. With ``permutations=None`` nothing is tested.
    """

    def __init__(self, tree: Tree, permutations: int | None = PERMUTATIONS, seed: int = 0) -> None:
        self.tree, self.permutations, self.seed = tree, permutations, seed
        self.study, self.outcome = tree.search.study, tree.search.outcome
        self.limits = tree.limits or Limits()
        self._test = Significance(tree, 1 if permutations is None else permutations, seed)
        self.design = self._test.design
        if permutations is not None:
            check_family(len(tree.search.markers), tree.search.depth, len(tree.labels))
        self._found: dict[int, list[Finding]] = {}

    @lazy
    def sides(self) -> tuple[Tree, Tree]:
        """The pruned trees toward the case group and toward the control group."""
        return self.tree.limited(self.limits), self.tree.swapped().limited(self.limits)

    @lazy
    def nodes(self) -> NotedFrame:
        """The nodes of both `sides`, best score first, with ``higher_in`` and the columns of the test."""
        parts = []
        for side in self.sides:
            rows, outcome = side.best_rows(), side.search.outcome
            part = side.describe(rows)
            part.insert(1, "higher_in", np.where(part["enrichment"] < 0, outcome.control, outcome.case))
            parts.append(part if self.permutations is None else part.join(self._test_columns(side, rows)))
        joined = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
        return self._noted(joined.sort_values("score", ascending=False, kind="stable", ignore_index=True))

    def tested(self, adjust: str = "max-t") -> NotedFrame:
        """What `GatingTree.test` returns."""
        if (adjust := str(adjust).casefold()) not in ADJUSTMENTS:
            raise GatingError(f"There is no adjustment {adjust!r}. {suggestion(adjust, ADJUSTMENTS)}")
        rows = self.tree.best_rows()
        nodes = self.tree.describe(rows)
        if adjust == "max-t":
            columns = self._test_columns(self.tree, rows)
            return self._noted(pd.concat([nodes.pop("gate"), columns, nodes], axis=1))

        from scipy.stats import false_discovery_control

        columns = self._test.alone(rows)
        columns.insert(1, "p_adjusted", false_discovery_control(columns["p_value"], method="by"))
        caveats = [
            "Benjamini-Yekutieli ignores that these gates were chosen with the same labels, and so finds "
            "differences in noise. Use it only to reproduce the paper.",
            *self.design.confounders,
        ]
        notes = [*caveats, *notes_on(self.tree.search, self.tree.counted)]
        return noted(
            pd.concat([nodes.pop("gate"), columns, nodes], axis=1), notes, caveats, self.design.within
        )

    def p_adjusted(self, gates: Sequence[Gate]) -> np.ndarray:
        """Each gate's adjusted p, or NaN for one that was not searched."""
        values = np.full(len(gates), np.nan)
        for side in reversed(self.sides if self.permutations else ()):
            rows = side.find(gates)
            values[rows > 0] = self._test_of(side).p_adjusted(rows[rows > 0])
        return values

    def found(self, most: int = FINDINGS) -> list[Finding]:
        """Up to ``most`` distinct findings that are higher in each group, the significant ones first."""
        if check_whole("most", most, 1) not in self._found:
            found = [finding for side in self.sides for finding in self._findings_of(side, most)]
            self._found[most] = sorted(found, key=lambda finding: not finding.significant)
        return self._found[most]

    def findings(self, most: int = FINDINGS) -> NotedFrame:
        """`found` as a table."""
        found = self.found(most)
        table = pd.DataFrame(
            {
                "finding": [finding.name for finding in found],
                "gate": objects([finding.gate for finding in found]),
                "parent": objects([finding.parent for finding in found]),
                "higher_in": [finding.higher_in for finding in found],
            }
        )
        for group in self.outcome.groups:
            table[f"mean_{group}"] = np.array([finding.means[group] for finding in found])
        numbers = ["p_value", "effect", "effect_low", "effect_high", "enrichment", "entropy", "cells"]
        for name in numbers if self.permutations is None else ["p_adjusted", *numbers]:
            table[name] = np.array([getattr(finding, name) for finding in found])
        table["variants"] = objects([finding.variants for finding in found])
        return self._noted(table)

    @property
    def caveats(self) -> list[str]:
        """The notes that may change a conclusion. They are known before anything is tested."""
        return [*self._test.caveats, *caveats_on(self.tree.search, self.tree.counted)]

    @property
    def notes(self) -> list[str]:
        """What was tested and how, what was left out or assumed, and the `caveats`."""
        test = self.design.confounders if self.permutations is None else self._test.notes
        return list(dict.fromkeys([*test, *notes_on(self.tree.search, self.tree.counted)]))

    def __repr__(self) -> str:
        return "\n".join([*map(repr, self.found()), *self.notes])

    def _noted(self, table: pd.DataFrame) -> NotedFrame:
        caveats = self.design.confounders if self.permutations is None else self._test.final_caveats
        shown = noted(table, self.notes, caveats, self.design.within)
        shown.attrs["samples"] = list(self.tree.counted.names)  # so that exports use the same ones
        return shown

    def _test_of(self, side: Tree) -> Significance:
        return Significance(side, self.permutations or 1, self.seed)

    def _test_columns(self, side: Tree, rows: np.ndarray) -> pd.DataFrame:
        test = self._test_of(side)
        columns = test.alone(rows)
        columns.insert(1, "p_adjusted", test.p_adjusted(rows))
        return columns

    def _findings_of(self, side: Tree, most: int) -> list[Finding]:
        test = self._test_of(side)
        rows, variants = distinct_rows(side, test if self.permutations else None, most)
        table = side.describe(rows).join(test.alone(rows))
        table["p_adjusted"] = test.p_adjusted(rows) if self.permutations else np.nan
        counted, in_case = side.counted, self.tree.labels == CASE
        found = []
        for row, others in zip(table.to_dict("records"), variants, strict=True):
            percent = pd.Series(100 * counted.count([row["gate"]])[0] / counted.lattice.cells, counted.names)
            means = {
                self.outcome.case: percent[in_case].mean(),
                self.outcome.control: percent[~in_case].mean(),
            }
            numbers = {name: row[name] for name in row if name in Finding.__annotations__}
            higher_in = side.search.outcome.case
            variant_gates = tuple(side.gates(others))
            found.append(
                Finding(
                    **numbers,
                    parent=Box(),
                    higher_in=higher_in,
                    percent=percent,
                    means=means,
                    variants=variant_gates,
                )
            )
        return found
