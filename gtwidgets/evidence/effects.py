"""What each gate shows when it is taken alone: the Mann-Whitney p-value, and the effect with its interval."""

import math

import numpy as np

from gtwidgets.compiled import kernel
from gtwidgets.outcomes.design import Design

_EXACT_UNITS = 8  # as in SciPy: exact if a group is this small and nothing is tied


def mann_whitney(percentages: np.ndarray, in_case: np.ndarray) -> np.ndarray:
    """Two-sided p-values of (gates, units) percentages."""
    cases, controls = int(in_case.sum()), int((~in_case).sum())
    exact = _exact_p(cases, controls) if min(cases, controls) <= _EXACT_UNITS else np.empty(0)
    ordered, out = percentages.take(np.argsort(~in_case), axis=1), np.empty(len(percentages))
    _rank_test(ordered, cases, exact, out)
    return out


class Effects:
    """Case minus control inside the levels of a design, by least squares, with a 95 % interval.

    The variance is the heteroscedasticity-consistent HC2, so the interval is Welch's for two plain groups and
    the paired t interval for pairs.
    """

    def __init__(self, design: Design) -> None:
        from scipy.special import stdtrit

        in_case = design.in_case
        # With no level that holds both groups, the plain difference is all that there is.
        level_of = design.level_of if design.relabellings > 1 else np.zeros_like(design.level_of)
        self._level_of, self._in_case = level_of.astype(np.int64), in_case
        self._per_unit = 1 / np.bincount(level_of)
        self._label = label = in_case - (np.bincount(level_of, in_case) * self._per_unit)[level_of]
        weights = label / (label @ label)
        free = 1 - self._per_unit[level_of] - label * weights  # one less each unit's leverage
        self._known = bool((free[label != 0] > 1e-9).all()) and min(in_case.sum(), (~in_case).sum()) > 1
        self._shares = weights**2 / np.maximum(free, 1e-9)
        self._freedom = np.maximum([np.count_nonzero(label[side]) - 1 for side in (~in_case, in_case)], 1)
        most = max(1, round(free[label != 0].sum()))
        self._grid = np.linspace(1 / most, 1 / min(most, self._freedom.min()), 200)
        self._quantiles = stdtrit(1 / self._grid, 0.975)

    def __call__(self, percentages: np.ndarray) -> np.ndarray:
        """(gates, 3): the effect and its bounds in percentage points, from (gates, units) percentages."""
        out = np.zeros((3, len(percentages)))
        _regress(percentages, self._in_case, self._label, self._level_of, self._per_unit, self._shares, out)
        parts, effect, variance = out[:2], out[2], out[0] + out[1]
        inverse_freedom = (parts**2 / self._freedom[:, None]).sum(axis=0) / np.maximum(variance**2, 1e-300)
        quantile = np.interp(inverse_freedom, self._grid, self._quantiles)
        margin = quantile * np.sqrt(variance) if self._known else np.inf  # one pair says nothing of spread
        return np.column_stack([effect, effect - margin, effect + margin]).clip(-100, 100)


def _exact_p(cases: int, controls: int) -> np.ndarray:
    """The p-value of each U, from the coefficients of the Gaussian binomial."""
    few, many = sorted((cases, controls))
    ways = np.zeros(few * many + 1, dtype=object)
    ways[0] = 1
    for step in range(1, few + 1):
        ways[many + step :] = ways[many + step :] - ways[: max(0, len(ways) - many - step)]
        for start in range(step):
            ways[start::step] = np.cumsum(ways[start::step])
    return np.minimum(1, (2 * np.cumsum(ways) / ways.sum()).astype(float))


@kernel
def _rank_test(values: np.ndarray, cases: int, exact: np.ndarray, out: np.ndarray) -> None:
    """The first ``cases`` columns are one group. Comparing all pairs vectorises, and sorting does not."""
    units = values.shape[1]
    pairs = cases * (units - cases)
    for gate in range(len(values)):
        doubled_ranks = ties = 0
        for unit in range(units):
            value, below, equal = values[gate, unit], 0, 0
            for other in range(units):
                below += values[gate, other] < value
                equal += values[gate, other] == value
            ties += equal * equal - 1
            if unit < cases:
                doubled_ranks += 2 * below + equal + 1
        distance = abs(doubled_ranks - cases * (units + 1)) / 2
        if len(exact) and not ties:
            out[gate] = exact[int(pairs / 2 - distance)]
        elif distance <= 0.5:
            out[gate] = 1.0
        else:
            variance = pairs / 12 * (units + 1 - ties / (units * (units - 1)))
            out[gate] = math.erfc((distance - 0.5) / math.sqrt(2 * variance))


@kernel
def _regress(
    values: np.ndarray,
    in_case: np.ndarray,
    label: np.ndarray,
    level_of: np.ndarray,
    per_unit: np.ndarray,
    shares: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill the rows of ``out`` with the controls' and the cases' part of the variance, and the effect."""
    means, spread = np.empty(len(per_unit)), 0.0
    for unit in range(len(label)):
        spread += label[unit] * label[unit]
    for gate in range(len(values)):
        for level in range(len(means)):
            means[level] = 0.0
        effect = control_part = case_part = 0.0
        for unit in range(len(label)):
            means[level_of[unit]] += values[gate, unit] * per_unit[level_of[unit]]
            effect += values[gate, unit] * label[unit]
        effect /= spread
        for unit in range(len(label)):
            residual = values[gate, unit] - means[level_of[unit]] - effect * label[unit]
            part = shares[unit] * residual * residual
            control_part, case_part = (
                control_part + part * (not in_case[unit]),
                case_part + part * in_case[unit],
            )
        out[0, gate], out[1, gate], out[2, gate] = control_part, case_part, effect
