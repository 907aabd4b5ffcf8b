"""The GatingTree: gates that climb toward the case group."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, GatingWarning, as_list, remedy
from gtwidgets.evidence.finding import Tested
from gtwidgets.evidence.sentences import sentence
from gtwidgets.gatingtree.climb import WeightedClimb
from gtwidgets.gatingtree.limits import Limits
from gtwidgets.gatingtree.named import named_rows, named_table
from gtwidgets.gatingtree.nodes import Nodes, objects
from gtwidgets.gatingtree.noted import announced
from gtwidgets.gatingtree.overlap import Overlap, cell_scores
from gtwidgets.gatingtree.preparation import count_search, notes_on
from gtwidgets.gatingtree.result import FINDINGS, PERMUTATIONS, Result
from gtwidgets.gatingtree.scoring import Settings
from gtwidgets.gatingtree.search import Search
from gtwidgets.gatingtree.sensitivity import SHIFTS, variants
from gtwidgets.lazy import lazy
from gtwidgets.outcomes.design import Within
from gtwidgets.outcomes.measures import Survival
from gtwidgets.outcomes.outcome import CASE, CONTROL, Outcome
from gtwidgets.study.gating import GateLike
from gtwidgets.study.labels import Labels
from gtwidgets.study.sheet import with_counts
from gtwidgets.study.study import Study

Gates: TypeAlias = GateLike | Iterable[GateLike] | pd.DataFrame


def grow_tree(
    study: Study,
    case: str | Iterable[str] | None = None,
    control: str | Iterable[str] | None = None,
    markers: Iterable[str] | None = None,
    depth: int = Settings.depth,
    min_cells: int = Settings.min_cells,
    min_delta: float = Settings.min_delta,
    min_events: int = Settings.min_events,
    rule: str = Settings.rule,
    executor: Any = None,
    *,
    outcome: str | Survival | None = None,
    adjust_for: str | Iterable[str] | None = None,
    at: str | float | None = None,
) -> "GatingTree":
    """Find the gates that hold more of the case samples' cells than of the controls', or go with an outcome.

    Parameters
    ----------
    case, control
        Two values of the sample sheet's "group" column, or lists of them.
        `GatingTree.swapped` finds what is depleted.
    outcome
        A column of the sheet, with groups or with numbers, or a `Survival`.
        With a case and a control, the column that holds them.
    adjust_for
        Columns of the sheet that effects, p-values and the tree are to allow for.
    at
        Where donors have several time points or tissues, the one that the tree climbs: "day 7", or the
        change "day 7 adjusted for day 0". By default the last. The findings cover them all.
    markers
        By default the study's markers, less viability and dump channels and those in its pre-gate.
    depth
        The most marker states in one gate.
    min_cells
        A step needs more cells than this, over all compared samples.
    min_delta
        A step must raise the enrichment by more than this.
    min_events
        Samples with fewer cells after the pre-gate are left out, and named in `GatingTree.notes`.
    rule
        "paper", or "r-package" to reproduce the R package.
    executor
        A ``concurrent.futures`` executor or a Dask client, whose workers read and count the samples.

    Examples
    --------
    >>> import gtwidgets as gt
    >>> tree = gt.grow_tree(gt.simulate(), case="case", control="control")
    >>> tree.nodes.sort_values("enrichment").gate.iloc[-1]
    m7+ m8+ m9+
    """
    settings = Settings(depth, min_cells, min_delta, min_events, rule)
    search = Search.of(study, case, control, markers, settings, outcome=outcome, adjust_for=adjust_for, at=at)
    return GatingTree.grow(search, count_search(search, executor))


class GatingTree(Nodes):
    """The nodes that `grow_tree` found, or those that remain of them after `prune`.

    Tables and Gates are built only when they are asked for.
    """

    @property
    def study(self) -> Study:
        """The study that the tree was grown on."""
        return self.search.study

    @property
    def outcome(self) -> Outcome:
        """What is compared, and how its labels may move."""
        return self.search.outcome

    @property
    def case(self) -> str:
        """The group that the tree climbs toward."""
        return self.outcome.case

    @property
    def control(self) -> str:
        """The group that it is compared with."""
        return self.outcome.control

    @property
    def at(self) -> str:
        """The time point, tissue or change that the tree climbs. Without repeated samples it is empty."""
        return self.climb.at

    @property
    def markers(self) -> list[str]:
        """The markers that were searched."""
        return self.search.markers.copy()

    @property
    def settings(self) -> Settings:
        """The depth, the limits and the rule."""
        return self.search.settings

    @property
    def samples(self) -> pd.DataFrame:
        """The compared samples, with the cells that were counted."""
        return with_counts(self.study.sheet.loc[self.counted.names], cells=self.counted.lattice.cells)

    @lazy
    def compared(self) -> Study:
        """The compared samples as a study, whose column "group" holds their `groups`."""
        study = self.study.select(sample=self.counted.names)
        return study if self.outcome.is_plain else study.with_columns(group=self.groups)

    @lazy
    def groups(self) -> pd.Series:
        """Each compared sample's group, as the outcome has it: "high age" or "low age", say."""
        return self.outcome.group_of(self.study)[self.counted.names].rename("group")

    @property
    def left_out(self) -> pd.Series:
        """The study's other samples, each with the reason."""
        small = {name: f"{cells:,} cells" for name, cells in self.counted.too_small.items()}
        others = [name for name in self.study.names if name not in self.counted.names]
        return pd.Series(
            {name: small.get(name, "another group") for name in others}, dtype=object, name="reason"
        )

    @property
    def notes(self) -> list[str]:
        """What was left out or assumed, as sentences."""
        return notes_on(self.search, self.counted)

    @property
    def nodes(self) -> pd.DataFrame:
        """One row a node, best score first."""
        return self._nodes.copy()

    @lazy
    def _nodes(self) -> pd.DataFrame:
        return self.describe(self.best_rows())

    @property
    def edges(self) -> pd.DataFrame:
        """One row for each step into a node. The parent of a single marker state is "All cells"."""
        parents, children, states = self.steps
        rows, inverse = np.unique(np.concatenate([parents, children]), return_inverse=True)
        gates, table = objects(self.gates(rows))[inverse], self.table
        return pd.DataFrame(
            {
                "parent": gates[: len(parents)],
                "child": gates[len(parents) :],
                "state": objects([str(state) for state in self.counted.states])[states],
                "delta_enrichment": table["enrichment"][children] - table["enrichment"][parents],
                "information_gain": table["entropy"][parents] - table["entropy"][children],
            }
        )

    def prune(
        self,
        max_entropy: float | None = Limits.max_entropy,
        min_enrichment: float = Limits.min_enrichment,
        min_percent: float = Limits.min_percent,
    ) -> "GatingTree":
        """Keep the nodes that separate the groups, are enriched and are not too rare.

        ``max_entropy`` defaults to 0.9 of the root's. Scores are standardised again over what remains.
        """
        return self.limited(Limits(max_entropy, min_enrichment, min_percent))

    def regrow(self, study: Study | None = None, **changes: Any) -> "GatingTree":
        """The whole tree for another study or other `grow_tree` arguments, recounting only what changed."""
        search = self.search.changed(study, **changes)
        return GatingTree.grow(search, count_search(search, earlier=(self.search, self.counted)))

    def with_design(self, within: Within) -> "GatingTree":
        """The same tree, whose tests and figures by default move labels ``within`` these columns.

        A tree whose enrichment allows for the design is grown anew.
        """
        search = self.search.changed(within=within)
        if not (
            self.at
            or isinstance(self.climb, WeightedClimb)
            or search.outcome.climbed(self.study, self.counted.names)
        ):
            return replace(self, search=search)
        grown = GatingTree.grow(search, self.counted)
        return grown.limited(self.limits) if self.limits else grown

    def result(
        self, within: Within = "auto", permutations: int | None = PERMUTATIONS, seed: int = 0
    ) -> "Result[GatingTree]":
        """Both directions, tested, with their findings and notes. The arguments are those of `test`."""
        return Result(self._designed(within), permutations, seed)

    def test(
        self,
        within: Within = "auto",
        permutations: int = PERMUTATIONS,
        seed: int = 0,
        adjust: str = "max-t",
        *,
        gates: Gates | None = None,
        parent: GateLike | None = None,
        medians: str | Iterable[str] = (),
        thresholds: str = "gates",
    ) -> pd.DataFrame:
        """`nodes` with p_value, p_adjusted (for the whole search) and the effect's interval.

        Labels are permuted inside each level of the sheet's columns ``within``: by default its donors if they
        are paired, else its batches; with None, freely. ``attrs["notes"]`` says what was taken.
        ``adjust="benjamini-yekutieli"`` gives the paper's adjustment, which finds differences in noise.

        Parameters
        ----------
        gates
            Gates that were named beforehand, or another cohort's findings, to test in place of the nodes.
            The adjustment is then for these alone.
        parent
            What they are a share of. By default a finding's own parent, or else all cells.
        medians
            Markers whose medians in the gates are tested, in place of the shares.
        thresholds
            "gates" keeps the numbers that the gates carry, and "study" puts in this study's thresholds.
        """
        if gates is None:
            if parent is not None or medians or thresholds != "gates":
                raise GatingError(
                    remedy(
                        "Name the gates to test, with {}.",
                        gates=...,
                        command="Name the gates to test, with --gate.",
                    )
                )
            return announced(self.result(within, permutations, seed).tested(adjust))
        if str(adjust).casefold() != "max-t":
            raise GatingError(f"Named gates are adjusted by max-t, and not by {adjust!r}.")
        tree = self._designed(within)
        return announced(named_table(tree, gates, parent, medians, thresholds, permutations, seed))

    def methods(
        self,
        tested: pd.DataFrame | None = None,
        *,
        within: Within = "auto",
        permutations: int = PERMUTATIONS,
        seed: int = 0,
    ) -> str:
        """A paragraph for a paper on how `findings` were made, and below it a sentence for each.

        With the table of ``test(gates=...)`` as ``tested``, the same for those gates.
        """
        rows: Sequence[Tested] | None = named_rows(tested)
        if tested is None:
            result = self.result(within, permutations, seed)
            paragraph, outcome, caveats, rows = result.methods(), self.outcome, result.caveats, result.found()
        elif rows is not None:
            paragraph, outcome, caveats = (tested.attrs[key] for key in ("methods", "outcome", "caveats"))
        else:
            raise GatingError(
                "For the findings, call methods() with no table. "
                "It takes only the table of tree.test(gates=...)."
            )
        for caveat in caveats:
            warnings.warn(caveat, GatingWarning, stacklevel=2)
        sentences = map(Labels(self.study), (sentence(row, outcome) for row in rows))
        return "\n".join([paragraph, "", *sentences]).strip()

    def _designed(self, within: Within) -> "GatingTree":
        return self if isinstance(within, str) and within == "auto" else self.with_design(within)

    def findings(
        self,
        most: int = FINDINGS,
        within: Within = "auto",
        permutations: int | None = PERMUTATIONS,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Up to ``most`` distinct gates that are higher in each group, strongest first."""
        return announced(self.result(within, permutations, seed).findings(most))

    def overlap(self, most: int = 2000) -> "Overlap[GatingTree]":
        """The cells that the ``most`` best nodes share, and their clusters."""
        return Overlap(self, most)

    def top_nodes(self, clusters: int = 8, most: int = 2000) -> pd.DataFrame:
        """The node with the best score in each overlap cluster of the ``most`` best nodes."""
        return self.overlap(most).top_nodes(clusters)

    def cell_scores(self) -> pd.DataFrame:
        """For each compared cell, in file order, the highest enrichment of the nodes that hold it, else 0."""
        return cell_scores(self)

    def without(self, *markers: str | Iterable[str]) -> "GatingTree":
        """The whole tree of a search that leaves some markers out, such as those a live sort cannot use."""
        names = [name for part in markers for name in as_list(part)]
        return self.regrow(markers=self.study.markers_without(names, self.markers))

    def sensitivity(self, gates: Gates, shifts: Sequence[float] = SHIFTS) -> pd.DataFrame:
        """Gates' scores with one threshold at a time moved by some shares of its axis' length."""
        table = variants(self.study.gates(gates), self.study, shifts)
        return table.join(self.evaluate(table.pop("moved")).drop(columns="gate"))

    def counts(self, gates: Gates) -> pd.DataFrame:
        """The cells in each gate, as compared samples × gates. Columns are the gates' text."""
        chosen = self.study.gates(gates)
        counts = self.counted.count(chosen).T
        return pd.DataFrame(counts, index=self.counted.names, columns=[str(gate) for gate in chosen])

    def percentages(self, gates: Gates | None = None) -> pd.DataFrame:
        """Each gate's percentage of each compared sample, as samples × gates. By default, of every node."""
        counts = self.counts(self.nodes if gates is None else gates)
        return 100 * counts / self.counted.lattice.cells[:, None]

    def evaluate(self, gates: Gates) -> pd.DataFrame:
        """The enrichment, entropy, cells and mean percentage of any gates, nodes or not."""
        chosen = self.study.gates(gates)
        records = self.climb.scores(self.counted.count(chosen))
        columns = {name: records[name] for name in ("enrichment", "entropy", "cells", "mean_percent")}
        return pd.DataFrame({"gate": objects(chosen), **columns})

    def __repr__(self) -> str:
        cases, controls = (int((self.climb.contrast.labels == side).sum()) for side in (CASE, CONTROL))
        compared = f"{self.case} ({cases}) against {self.control} ({controls})"
        if self.outcome.kind != "groups":
            compared = f"toward {self.case} ({cases + controls} samples)"
        shown = self if self.kept is not None else self.prune()  # or size alone could put a gate first
        top = shown.describe(shown.best_rows(5)).drop(columns="score")
        title = (
            f"GatingTree of {len(self):,} nodes: {compared}, "
            f"{len(self.markers)} markers, depth {self.settings.depth}"
        )
        table = top.to_string(index=False, float_format="{:.3g}".format)
        return "\n".join([title, *([table] if len(top) else []), *self.notes])
