"""Show a change as a percentage: what each sample would have, had all donors begun alike."""

import numpy as np

from gtwidgets.evidence.statistic import Counted
from gtwidgets.outcomes.design import Design
from gtwidgets.outcomes.strata import StratumContrast

_HALF_A_CELL = 0.5


def from_one_baseline(
    inside: np.ndarray, wholes: np.ndarray, design: Design, contrast: StratumContrast
) -> Counted:
    """(samples, shares) counts, with each donor's odds divided by its baseline odds over the usual ones.

    A donor whose parent is empty at the baseline has no change, and so is left with an empty parent.
    """
    first_inside, first_wholes = (
        design.pooled_at(own.T, contrast.baseline or 0).T for own in (inside, wholes)
    )
    known = (first_wholes > 0) & design.units_in(contrast)[:, None]
    log_odds = np.log((first_inside + _HALF_A_CELL) / (first_wholes - first_inside + _HALF_A_CELL))
    usual = (log_odds * known).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    weighted = inside * np.exp(usual - log_odds)[design.unit_of]
    shares = weighted / np.maximum(weighted + wholes - inside, 1e-9)
    wholes = wholes * known[design.unit_of]
    return shares * wholes, wholes


def shown_at(
    inside: np.ndarray, wholes: np.ndarray, design: Design, contrast: StratumContrast
) -> tuple[np.ndarray, np.ndarray]:
    """(samples, shares) counts as a contrast has them. Other samples' parents are empty."""
    if not design.strata.columns:
        return inside, wholes
    if contrast.baseline is not None:
        inside, wholes = from_one_baseline(inside, wholes, design, contrast)
    own = design.samples_in(contrast)[:, None]
    return inside * own, wholes * own
