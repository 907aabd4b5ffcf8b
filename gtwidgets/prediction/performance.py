"""How well scores tell two groups apart."""

from collections.abc import Iterable

import numpy as np
import pandas as pd


class Performance:
    """Samples' predictions beside their groups.

    ``predictions`` has a row a sample, with ``group``, ``is_case`` and ``probability`` (of the case group).
    """

    def __init__(self, predictions: pd.DataFrame, notes: Iterable[str] = ()) -> None:
        self.predictions, self.notes = predictions, list(notes)
        self._scored = (predictions["is_case"].to_numpy(), predictions["probability"].to_numpy())

    @property
    def auc(self) -> float:
        """The area under the ROC curve: 0.5 is chance and 1 is perfect."""
        return roc_area(*self._scored)

    @property
    def average_precision(self) -> float:
        """The area under the precision-recall curve. Chance is the case group's share of the samples."""
        from sklearn.metrics import average_precision_score

        return float(average_precision_score(*self._scored))

    @property
    def roc(self) -> pd.DataFrame:
        """false_positive_rate and true_positive_rate when samples from each threshold up are called cases."""
        from sklearn.metrics import roc_curve

        columns = ("false_positive_rate", "true_positive_rate", "threshold")
        return pd.DataFrame(dict(zip(columns, roc_curve(*self._scored), strict=True)))

    @property
    def precision_recall(self) -> pd.DataFrame:
        """recall and precision at each threshold, by rising recall."""
        from sklearn.metrics import precision_recall_curve

        precision, recall, thresholds = precision_recall_curve(*self._scored)
        curve = pd.DataFrame({"recall": recall, "precision": precision, "threshold": [*thresholds, np.inf]})
        return curve[::-1].reset_index(drop=True)

    def __repr__(self) -> str:
        cases = int(self.predictions["is_case"].sum())
        title = (
            f"AUC {self.auc:.2f} and average precision {self.average_precision:.2f}, "
            f"on {cases} case and {len(self.predictions) - cases} control samples"
        )
        return "\n".join([title, *self.notes])


def roc_area(is_case: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a case outscores a control, a tie counting half."""
    controls = np.sort(scores[~is_case])
    beaten = sum(np.searchsorted(controls, scores[is_case], side).sum() for side in ("left", "right"))
    return float(beaten / (2 * len(controls) * is_case.sum()))
