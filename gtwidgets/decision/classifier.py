"""C4.5 as a scikit-learn estimator."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from gtwidgets.decision.learner import Examples, balanced, check_setting, fit_trees
from gtwidgets.errors import GatingError


class C45Classifier(ClassifierMixin, BaseEstimator):
    """Quinlan's C4.5 (release 8) for numeric predictors. It makes the same trees as Weka's J48.

    Parameters
    ----------
    min_leaf : float, default 2
        The least weight on each side of a split (J48's ``-M``). As in C4.5, a node that weighs more than
        ``10 × classes × min_leaf`` asks for a tenth of its weight per class instead, but for at most 25.
    confidence : float or None, default 0.25
        Pessimistic pruning with subtree raising (``-C``), above 0 and up to 0.5. Lower prunes more.
        None leaves the tree unpruned (``-U``), though splits that save no training error still collapse.
    pruning_folds : int or None, default None
        Reduced-error pruning in place of the above (``-R -N``): one of this many folds is kept to prune with.
    class_weight : "balanced", mapping or None, default None
        "balanced" makes the classes weigh the same and keeps the total weight.
    random_state : int, RandomState or None, default 0
        Deals the folds of reduced-error pruning. Nothing else is random.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_leaves_ : int
    tree_ : Trees
        Arrays of nodes, level by level: ``feature`` (-1 at a leaf), ``cut`` (``<=`` goes left), ``left``
        (the right child follows it) and ``learned``, the weight of each class.

    Notes
    -----
    Ties go to the lowest cut, the first predictor and the first class. Values within 1e-5 are never parted.

    Examples
    --------
    >>> model = C45Classifier().fit([[1], [2], [3], [7], [8], [9]], list("aaabbb"))
    >>> print(model.to_text())
    x0 <= 3.0: a (3)
    x0 > 3.0: b (3)
    """

    def __init__(
        self,
        *,
        min_leaf: float = 2,
        confidence: float | None = 0.25,
        pruning_folds: int | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.min_leaf = min_leaf
        self.confidence = confidence
        self.pruning_folds = pruning_folds
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "C45Classifier":
        """Learn from ``X``, of shape (cells, predictors). Cells of no weight are left out."""
        check_setting(self.min_leaf, self.confidence, self.pruning_folds)
        try:
            X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
            check_classification_targets(y)
            self.classes_, labels = np.unique(y, return_inverse=True)
            weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
            if self.class_weight == "balanced":
                factors = balanced(labels, weights)
            else:
                factors = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
        except ValueError as error:
            raise GatingError(str(error)) from error
        weights = weights * factors[labels]
        if not (used := weights > 0).any():
            raise GatingError("Every weight is zero. Give some cells a weight above zero.")
        seed = self.random_state
        [self.tree_] = fit_trees(
            Examples.of(X.T if used.all() else X[used].T, labels[used], len(self.classes_)),
            weights[used],
            np.ones((1, X.shape[1]), bool),
            [self.min_leaf],
            [None if self.pruning_folds else self.confidence],
            self.pruning_folds,
            int(seed) if isinstance(seed, Integral) else check_random_state(seed).randint(1 << 30),
        )
        self.n_leaves_ = int(np.count_nonzero(self.tree_.feature < 0))
        return self

    def apply(self, X: Any) -> np.ndarray:
        """The node of ``tree_`` in which each cell ends."""
        check_is_fitted(self)
        try:
            X = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        except ValueError as error:
            raise GatingError(str(error)) from error
        leaves = np.empty(len(X), np.intp)
        for node, cells in self.tree_.descend(np.ascontiguousarray(X.T)):
            if self.tree_.feature[node] < 0:
                leaves[cells] = node
        return leaves

    def predict(self, X: Any) -> np.ndarray:
        """The heaviest class in each cell's leaf."""
        leaves = self.apply(X)
        return self.classes_[self.tree_.majority[leaves]]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the weight in each cell's leaf, as (cells, classes)."""
        leaves, weights = self.apply(X), self.tree_.learned
        return (weights / weights.sum(axis=1, keepdims=True))[leaves]

    def to_text(self) -> str:
        """The tree, a line for each branch. A leaf gives its class, its weight and its errors."""
        check_is_fitted(self)
        tree, names = self.tree_, getattr(self, "feature_names_in_", None)
        left, majority, lines = tree.left, tree.majority, []
        pending = [(0, -1, "")]
        while pending:
            node, depth, line = pending.pop()
            if left[node] < 0:
                weight = tree.learned[node].sum()
                wrong = round(weight - tree.learned[node, majority[node]], 2)
                errors = f"/{wrong:.10g}" if wrong else ""
                line += f": {self.classes_[majority[node]]} ({round(weight, 2):.10g}{errors})"
            else:
                name = f"x{tree.feature[node]}" if names is None else names[tree.feature[node]]
                for side, relation in ((1, ">"), (0, "<=")):
                    branch = f"{'|   ' * (depth + 1)}{name} {relation} {tree.cut[node]}"
                    pending.append((left[node] + side, depth + 1, branch))
            lines.append(line)
        return "\n".join(filter(None, lines))
