"""The searches that an explorer has run, kept so that going back to one finds it as it was left."""

from gtwidgets.decision.pool import ALL
from gtwidgets.decision.search import DecisionSearch
from gtwidgets.decision.tree import DecisionTree
from gtwidgets.widgets.decision.view import TreeView
from gtwidgets.widgets.state.analysis import Prediction
from gtwidgets.widgets.state.memo import Memo
from gtwidgets.widgets.state.products import Products

_MOST_KEPT = 8  # each holds its cells


class Explored:
    """One search, with what has been worked out from it and the views of its trees."""

    def __init__(self, search: DecisionSearch) -> None:
        self.search, self.memo = search, Memo()
        self._views: dict[int, TreeView] = {}
        self._conditions: dict[str, dict[str, DecisionSearch | str]] = {}

    def place(self, prediction: Prediction) -> int:
        """Another threshold may have left fewer good trees."""
        return max(0, min(prediction.place, len(self.search.good_in(prediction.population)) - 1))

    def tree(self, prediction: Prediction) -> DecisionTree:
        search = self.search
        if good := search.good_in(prediction.population):
            return good[self.place(prediction)]
        return search.best if prediction.population == ALL else search.best_producers or search.best

    def view(self, tree: DecisionTree) -> TreeView:
        if id(tree) not in self._views:
            self._views[id(tree)] = TreeView(tree)
        return self._views[id(tree)]

    def conditions(self, column: str) -> dict[str, DecisionSearch | str]:
        if column not in self._conditions:
            self._conditions[column] = self.search.by(column)
        return self._conditions[column]


class Searches:
    def __init__(self, first: DecisionSearch, products: Products) -> None:
        self.first = first
        self._kept = {_key(products, first.target): Explored(first)}

    def known(self, products: Products, target: str) -> Explored | None:
        return self._kept.get(_key(products, target))

    def get(self, products: Products, target: str) -> Explored:
        """The first search's settings, for some target and an analysis's cells and thresholds."""
        key = _key(products, target)
        explored = self._kept.pop(key, None) or Explored(self.first.for_target(target, products.study))
        self._kept[key] = explored
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        return explored


def _key(products: Products, target: str) -> object:
    analysis = products.analysis
    cells = (analysis.steps_undone, analysis.pre_gates, frozenset(analysis.left_out))
    return (target, cells, frozenset(analysis.thresholds.items()))
