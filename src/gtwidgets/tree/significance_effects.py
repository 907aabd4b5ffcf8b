"""What each gate shows when it is taken alone: the Mann-Whitney p-value, and the effect with its interval."""

import math

import numpy as np

from gtwidgets.compiled import kernel
from gtwidgets.tree.design import Design

_EXACT_UNITS = 8  # as in SciPy: exact if a group is this small and nothing is tied


def mann_whitney(percentages: np.ndarray, in_case: np.ndarray) -> np.ndarray:
    """Two-sided p-values of (gates, units) percentages."""
    cases, controls = int(in_case.sum()), int((~in_case).sum())
    exact = _exact_p(cases, controls) if min(cases, controls) <= _EXACT_UNITS else np.empty(0)
    ordered, out = percentages.take(np.argsort(~in_case), axis=1), np.empty(len(percentages))
    _rank_test(ordered, cases, exact, out)
    return out


def benjamini_yekutieli(p_values: np.ndarray) -> np.ndarray:
    """Adjust for the false discovery rate among these tests, under any dependence between them."""
    order, ranks, adjusted = np.argsort(p_values), np.arange(1, len(p_values) + 1), np.empty(len(p_values))
    raised = p_values[order] * len(ranks) / ranks * (1 / ranks).sum()
    adjusted[order] = np.minimum.accumulate(np.minimum(raised, 1)[::-1])[::-1]
    return adjusted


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
        averaging = (level_of[:, None] == level_of) / np.bincount(level_of)[level_of]
        label = in_case - averaging @ in_case
        self._weights = label / (label @ label)
        self._residuals = np.eye(len(label)) - averaging - np.outer(label, self._weights)
        free = np.diag(self._residuals)
        self._known = bool((free[label != 0] > 1e-9).all())  # not with one pair, or one donor in a group
        self._shares = (
            np.column_stack([in_case, ~in_case]) * (self._weights**2 / np.maximum(free, 1e-9))[:, None]
        )
        self._freedom = np.maximum((self._shares > 0).sum(axis=0) - 1, 1)
        self._grid = np.linspace(1 / max(1, round(free[label != 0].sum())), 1 / self._freedom.min(), 200)
        self._grid = np.maximum.accumulate(self._grid)
        self._quantiles = stdtrit(1 / self._grid, 0.975)

    def __call__(self, percentages: np.ndarray) -> np.ndarray:
        """(gates, 3): the effect and its bounds in percentage points, from (gates, units) percentages."""
        effect, parts = percentages @ self._weights, np.square(percentages @ self._residuals) @ self._shares
        variance = parts[:, 0] + parts[:, 1]
        inverse_freedom = np.square(parts) @ (1 / self._freedom) / np.maximum(variance**2, 1e-300)
        margin = np.interp(inverse_freedom, self._grid, self._quantiles) * np.sqrt(variance)
        margin = margin if self._known else np.inf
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
