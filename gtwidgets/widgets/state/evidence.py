"""The slow part of an analysis, its `Result`, worked out beside the views so that it holds up no drag."""

from gtwidgets.evidence.finding import Finding
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.tasks import Background
from gtwidgets.views.evidence import Evidence
from gtwidgets.widgets.state.products import Products


class Finder:
    """Works out the evidence for one analysis at a time."""

    def __init__(self) -> None:
        self._pruned: GatingTree | None = None
        self._work: Background[Evidence] | None = None
        self._asked_for: GatingTree | None = None

    def known(self, products: Products) -> Evidence | None:
        """The evidence, if it is ready."""
        work = self._ended(products)
        return work.value() if work and not work.error() else None

    def failure(self, products: Products) -> BaseException | None:
        """Why there will be none. The tree can be shown all the same."""
        work = self._ended(products)
        return work.error() if work else None

    def is_working(self, products: Products) -> bool:
        return self._work is not None and self._is_for(products) and not self._work.wait(0)

    def start(self, products: Products, seconds: float) -> None:
        """Start on the evidence if need be, and wait for it at most so long."""
        self._started(products).wait(seconds)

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

    def _ended(self, products: Products) -> Background[Evidence] | None:
        return self._work if self._work and self._is_for(products) and self._work.wait(0) else None

    def _is_for(self, products: Products) -> bool:
        return self._pruned is products.pruned


def listed_findings(evidence: Evidence) -> list[Finding]:
    """Those of `GatingTree.findings`, and then any further ones that are significant."""
    return [*evidence.findings, *(finding for finding in evidence.result.further() if finding.significant)]
