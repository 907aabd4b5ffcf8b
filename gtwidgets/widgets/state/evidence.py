"""The slow part of an analysis, its `Result`, worked out beside the views so that it holds up no drag."""

from dataclasses import dataclass, field

from gtwidgets.counting.subsets import gates_up_to
from gtwidgets.errors import GatingError
from gtwidgets.evidence.finding import Finding
from gtwidgets.gatingtree.result import PERMUTATIONS, Result
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.tasks import Background
from gtwidgets.widgets.state.products import Products

_UNASKED_PRODUCTS = 1e11  # gates × samples × relabellings that are worth a short wait


@dataclass(frozen=True, eq=False)
class Evidence:
    """A result that has been worked out. It is untested if the test is long and only ``offered``.

    Where the design allows no test, the ``caveats`` say why.
    """

    result: Result[GatingTree]
    findings: list[Finding]
    caveats: list[str]
    notes: list[str] = field(default_factory=list)
    offered: bool = False

    @classmethod
    def of(cls, pruned: GatingTree, asked: bool) -> "Evidence":
        try:
            result = pruned.result()
        except GatingError as error:
            untested = pruned.result(within=None, permutations=None)
            return cls(untested, untested.found(), [error.message])
        caveats, offered = result.caveats, not asked and _is_long(result)
        if offered:
            result = pruned.result(permutations=None)
        findings = result.found()
        return cls(result, findings, caveats, [n for n in result.notes if n not in caveats], offered)


class Finder:
    """Works out the evidence for one analysis at a time."""

    def __init__(self) -> None:
        self._pruned: GatingTree | None = None
        self._work: Background[Evidence] | None = None
        self._asked_for: GatingTree | None = None

    def known(self, products: Products) -> Evidence | None:
        """The evidence, if it is ready."""
        return self._work.value() if self._work and self._is_for(products) and self._work.wait(0) else None

    def is_working(self, products: Products) -> bool:
        return self._work is not None and self._is_for(products) and not self._work.wait(0)

    def find(self, products: Products, seconds: float) -> Evidence | None:
        """Start on the evidence if need be, and give it if it is ready within so long."""
        work = self._started(products)
        return work.value() if work.wait(seconds) else None

    def wait_for(self, products: Products) -> Evidence:
        return self._started(products).value()

    def ask_for_test(self, products: Products) -> None:
        """Run a tree's test however long it takes, at any pruning."""
        if self._asked_for is not products.tree:
            self._asked_for = products.tree
            evidence = self.known(products)
            if evidence is None or evidence.offered:
                self.stop()
                self._work = None

    def stop(self) -> None:
        """Give the cores back, unless the work is done."""
        if self._work and not self._work.wait(0):
            self._work.cancel()
            self._work = None

    def _started(self, products: Products) -> Background[Evidence]:
        if self._work is None or not self._is_for(products):
            self.stop()
            pruned, asked = products.pruned, self._asked_for is products.tree
            self._pruned, self._work = pruned, Background(lambda: Evidence.of(pruned, asked))
        return self._work

    def _is_for(self, products: Products) -> bool:
        return self._pruned is products.pruned


def _is_long(result: Result[GatingTree]) -> bool:
    tree = result.tree
    gates = 1 + gates_up_to(len(tree.markers), tree.settings.depth)
    return gates * len(tree.labels) * min(PERMUTATIONS, result.design.relabellings) > _UNASKED_PRODUCTS
