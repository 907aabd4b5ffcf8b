"""What each gate shows when it is taken alone, for any outcome: a p-value, an effect and its interval."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gtwidgets.evidence.effects import Effects
from gtwidgets.outcomes.cox import fit_cox
from gtwidgets.outcomes.design import Design
from gtwidgets.outcomes.factors import is_mixed, kinds
from gtwidgets.outcomes.model import NEGLIGIBLE, Model, basis_of, left_over

_NORMAL_QUANTILE = 1.959963984540054
_AT_ONCE = 2000


def effects_for(
    design: Design, aim: int, units: np.ndarray, toward_case: bool = True, largest: float = 100
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from some units' (gates, units) values to (gates, `COLUMNS`).

    A difference of groups is ``toward_case`` or the other way, and no larger than ``largest``. A slope or a
    hazard ratio has a direction of its own.
    """
    level_of, in_case = design.level_of[units], design.on_high_side(aim)[units] == toward_case
    if design.model is None or design.model.is_labels:
        return Effects(in_case, level_of, largest)
    if not is_mixed(level_of, design.labels[units]).any():
        level_of = np.zeros_like(level_of)  # the plain effect is all that there is
    model = design.model.at(units)
    if model.kind == "survival":
        return partial(_hazard_ratios, model, level_of)
    predictor = model.measured[:, 0] if model.kind == "number" else in_case.astype(float)
    return partial(_slopes, predictor, model.covariates, level_of)


def _slopes(
    predictor: np.ndarray, covariates: np.ndarray, level_of: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Least squares with the t test, as R's ``lm(value ~ predictor + covariates + level)``."""
    from scipy.special import stdtr, stdtrit

    freedom = len(level_of) - kinds(level_of) - basis_of(covariates, level_of).shape[1] - 1
    x, y = left_over(predictor[:, None], covariates, level_of), left_over(values.T, covariates, level_of)
    spread = float(np.square(x).sum())
    if freedom < 1 or spread <= NEGLIGIBLE * predictor.var():
        return np.tile([1, np.nan, np.nan, np.nan], (len(values), 1))
    slopes = x[:, 0] @ y / spread
    errors = np.sqrt(np.square(y - x * slopes).sum(axis=0) / freedom / spread)
    p_values = np.where(_varies(y), 2 * stdtr(freedom, -np.abs(slopes) / np.maximum(errors, 1e-300)), 1)
    margins = stdtrit(freedom, 0.975) * errors
    return np.column_stack([p_values, slopes, slopes - margins, slopes + margins])


def _hazard_ratios(model: Model, level_of: np.ndarray, values: np.ndarray) -> np.ndarray:
    """With Wald's test, as R's ``coxph(Surv(time, event) ~ scale(value) + covariates + strata(level))``."""
    from scipy.special import ndtr

    table = np.tile([1, np.nan, np.nan, np.nan], (len(values), 1))
    others = basis_of(model.covariates, level_of) * np.sqrt(len(level_of))
    varying = np.flatnonzero(_varies(left_over(values.T, model.covariates, level_of)))
    for start in range(0, len(varying), _AT_ONCE):
        own = values[gates := varying[start : start + _AT_ONCE]]
        own = (own - own.mean(axis=1, keepdims=True)) / own.std(axis=1, ddof=1, keepdims=True)
        terms = np.dstack([own, np.broadcast_to(others, (len(own), *others.shape))])
        fit = fit_cox(terms, model.measured[:, 0], model.measured[:, 1], level_of)
        logs, errors = fit.coefficients[:, 0], fit.errors[:, 0]
        with np.errstate(over="ignore"):
            ratios = np.exp(logs[:, None] + np.outer(errors, [0, -_NORMAL_QUANTILE, _NORMAL_QUANTILE]))
        table[gates] = np.column_stack([2 * ndtr(-np.abs(logs) / errors), ratios])
    return table


def _varies(residuals: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(residuals).max(axis=0) > NEGLIGIBLE)
