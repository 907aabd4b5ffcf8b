"""The default classifier: a weighted sum of a few gates that can be read and sorted."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from gtwidgets.gatingtree.nodes import objects
from gtwidgets.gatingtree.scoring import Settings
from gtwidgets.prediction.choice import Choice
from gtwidgets.prediction.gate_features import GATES, GateFeatures
from gtwidgets.prediction.model import GateModel

# The gates were chosen for fitting these very samples, so their weights are held back hard.
_INVERSE_PENALTY = 0.1


@dataclass(eq=False)
class GatingClassifier(GateModel):
    """Logistic regression on `GateFeatures`, whose settings it takes.

    Examples
    --------
    >>> import gtwidgets as gt
    >>> model = gt.GatingClassifier(case="case", control="control").fit(gt.simulate(seed=0))
    >>> model.evaluate(gt.simulate(seed=1)).auc
    1.0
    """

    case: str
    control: str
    markers: Iterable[str] | None = None
    depth: int = Settings.depth
    _: KW_ONLY
    gates: int = GATES
    min_cells: int = Settings.min_cells
    min_events: int = Settings.min_events

    def transformer(self) -> GateFeatures:
        return GateFeatures(
            self.gates, self.markers, self.depth, min_cells=self.min_cells, min_events=self.min_events
        )

    def classifier(self) -> LogisticRegression:
        return LogisticRegression(C=_INVERSE_PENALTY)

    def _describe(self, choice: Choice) -> pd.DataFrame:
        weights = self.classifier_.coef_[0] if choice.gates else np.empty(0)
        return pd.DataFrame(
            {
                "gate": objects(choice.gates),
                "parent": objects(choice.parents),
                "higher_in": np.where(weights > 0, *self.groups_).astype(object),
                "importance": np.abs(weights) / np.abs(weights).sum(),
                "weight": weights,
            }
        )
