"""The slow part of an analysis, its `Result`, worked out beside the views so that it holds up no drag."""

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
