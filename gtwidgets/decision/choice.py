"""Choose the good trees from a table of scores, in the paper's four steps."""

import numpy as np
import pandas as pd

from gtwidgets.decision.tree import GOOD_AUC

_WITHIN = 0.95
_CHANCE_AUC = 0.55
_ALPHA = 0.05


def shortlist(table: pd.DataFrame) -> pd.DataFrame:
    """The settings that pass on G-mean, AUC and F-mean, the smallest tree first.

    Ties go to the higher G-mean, then to the earlier row, which has no more predictors.
    """
    kept = table[table["g_mean"] >= _WITHIN * table["g_mean"].max()]
    if (kept["auc"] > GOOD_AUC).any():
        kept = kept[kept["auc"] > GOOD_AUC]
    kept = kept[kept["f_mean"] >= _WITHIN * kept["f_mean"].max()]
    return kept.sort_values(["leaves", "g_mean"], ascending=[True, False], kind="stable")


def beats_chance(table: pd.DataFrame) -> pd.Series:
    """Whether each setting predicts better than the luckiest of so many settings would by chance.

    The cells of the rarer class must be called so more often than cells at large are, by a binomial test with
    Bonferroni's correction. Many cells make a trifle significant, so the AUC must also clear a low bar.
    """
    from scipy.special import bdtrc

    tp, fp, tn, fn = (table[name].to_numpy() for name in ("tp", "fp", "tn", "fn"))
    right, missed, wrong = (tp, fn, fp) if tp[0] + fn[0] <= tn[0] + fp[0] else (tn, fp, fn)
    p_value = np.where(right > 0, bdtrc(right - 1, right + missed, (right + wrong) / (tp + fp + tn + fn)), 1)
    return (table["auc"] > _CHANCE_AUC) & (p_value * len(table) < _ALPHA)
