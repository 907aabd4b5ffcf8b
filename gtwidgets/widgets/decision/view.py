"""How one decision tree is being looked at."""

from gtwidgets.decision.tree import DecisionTree
from gtwidgets.errors import GatingError
from gtwidgets.gates import Gate, Named, Or
from gtwidgets.views.decision_cards import folds_for

FIRST_TIPS = 5


class TreeView:
    """Its folds, its selected leaves, and the split whose cells are plotted. Nodes go by their numbers."""

    def __init__(self, tree: DecisionTree) -> None:
        self.tree = tree
        self.folded = folds_for(tree, FIRST_TIPS)
        self.selected: list[int] = []
        self.x: str | None = None  # the quadrant plots' markers, where the user has chosen them
        self.y: str | None = None
        self._split, self._on_leaves = 0, False

    @property
    def split(self) -> int | None:
        """None while the leaves are shown instead."""
        return None if self._on_leaves or self.tree.n_leaves == 1 else self._split

    @property
    def gates(self) -> list[Gate]:
        return [self.tree.nodes.at[node, "gate"] for node in self.selected]

    @property
    def exported(self) -> list[Gate]:
        """The selected leaves and their union, or else the positive ones of a tree that beats chance."""
        gates, tree = self.gates, self.tree
        if not gates:
            return tree.gates if tree.better_than_chance else []
        if set(gates) == set(tree.gates[:-1]):
            return tree.gates
        return [*gates, Named("Selected leaves", Or(tuple(gates)))] if len(gates) > 1 else gates

    def press(self, node: int | None, add: bool) -> None:
        if node is None:
            self.select([])
        elif self.tree.nodes.at[node, "left"] >= 0:
            self._split, self.x, self._on_leaves = node, None, False
        elif add and node in self.selected:
            self.select([other for other in self.selected if other != node])
        else:
            self.select([*self.selected, node] if add else [node])

    def select(self, leaves: list[int]) -> None:
        """Folds above them open."""
        self.selected, self._on_leaves = list(dict.fromkeys(leaves)), bool(leaves)
        parents = self.tree.nodes["parent"].tolist()
        for node in leaves:
            while (node := parents[node]) >= 0:
                self.folded.discard(node)

    def select_gates(self, gates: list[Gate]) -> None:
        leaves = self.tree.leaves["gate"]
        nodes = dict(zip(leaves, leaves.index.tolist(), strict=True))
        for gate in gates:
            if gate not in nodes:
                raise GatingError(f"{gate} is not a leaf of the tree in view. See explorer.tree.leaves.")
        self.select([nodes[gate] for gate in gates])

    def fold(self, node: int, folded: bool) -> None:
        self.folded = self.folded | {node} if folded else self.folded - {node}
