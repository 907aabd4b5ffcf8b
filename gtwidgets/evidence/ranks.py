"""The two-sided rank test of each gate taken alone, as the design asks for it."""

import numpy as np

from gtwidgets.compiled import kernel
from gtwidgets.outcomes.factors import is_mixed

_EXACT_UNITS, _EXACT_PAIRS = 8, 50  # as in SciPy: up to these sizes p is exact, if nothing is tied


def rank_test(values: np.ndarray, in_case: np.ndarray, level_of: np.ndarray) -> np.ndarray:
    """For (gates, units) values: Wilcoxon's test of pairs, van Elteren's inside batches, or Mann-Whitney."""
    mixed = np.unique(level_of[is_mixed(level_of, in_case)])
    levels = [np.flatnonzero(level_of == level) for level in mixed] or [np.arange(len(in_case))]
    if len(levels) == 1:
        return _mann_whitney(values[:, levels[0]], in_case[levels[0]])
    if all(len(units) == 2 for units in levels):
        controls, cases = np.transpose([units[np.argsort(in_case[units])] for units in levels])
        return _signed_rank(values[:, cases] - values[:, controls])
    distance = variance = np.zeros(len(values))
    for units in levels:
        own_distance, own_variance, _ = _rank_sum(values[:, units], in_case[units])
        distance = distance + own_distance / (len(units) + 1)
        variance = variance + own_variance / (len(units) + 1) ** 2
    return _normal_p(np.abs(distance), variance)


def _mann_whitney(values: np.ndarray, in_case: np.ndarray) -> np.ndarray:
    distance, variance, tied = _rank_sum(values, in_case)
    p_values = _normal_p(np.abs(distance) - 0.5, variance)
    few, many = sorted((int(in_case.sum()), int((~in_case).sum())))
    if few <= _EXACT_UNITS:
        least = np.rint(few * many / 2 - np.abs(distance[~tied])).astype(np.int64)
        p_values[~tied] = _exact_p(_rank_sum_ways(few, many))[least]
    return p_values


def _rank_sum(values: np.ndarray, in_case: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cases' rank sum less its mean, its variance, and whether any values are tied."""
    (ranks, ties), units, cases = _ranks(values), len(in_case), int(in_case.sum())
    variance = cases * (units - cases) / 12 * (units + 1 - ties / (units * (units - 1)))
    return ranks[:, in_case].sum(axis=1) - cases * (units + 1) / 2, variance, ties > 0


def _signed_rank(differences: np.ndarray) -> np.ndarray:
    """Pairs that do not differ are dropped."""
    ranks, ties = _ranks(np.abs(differences))
    zeros, pairs = (differences == 0).sum(axis=1, keepdims=True), differences.shape[1]
    signed = np.sign(differences) * (ranks - zeros)
    distance = np.abs(signed.sum(axis=1)) / 2
    p_values = _normal_p(distance, np.square(signed).sum(axis=1) / 4)
    if pairs <= _EXACT_PAIRS:
        exact = (ties == 0) & (zeros[:, 0] == 0)
        least = np.rint(pairs * (pairs + 1) / 4 - distance[exact]).astype(np.int64)
        p_values[exact] = _exact_p(_signed_rank_ways(pairs))[least]
    return p_values


def _normal_p(distance: np.ndarray, variance: np.ndarray) -> np.ndarray:
    from scipy.special import erfc

    scores = np.maximum(distance, 0) / np.sqrt(2 * np.maximum(variance, 1e-12))
    return np.asarray(erfc(scores))


def _exact_p(ways: np.ndarray) -> np.ndarray:
    return np.minimum(1, (2 * np.cumsum(ways) / ways.sum()).astype(float))


def _rank_sum_ways(few: int, many: int) -> np.ndarray:
    """In how many ways each U comes about: the coefficients of the Gaussian binomial."""
    ways = np.zeros(few * many + 1, dtype=object)
    ways[0] = 1
    for step in range(1, few + 1):
        ways[many + step :] = ways[many + step :] - ways[: max(0, len(ways) - many - step)]
        for start in range(step):
            ways[start::step] = np.cumsum(ways[start::step])
    return ways


def _signed_rank_ways(pairs: int) -> np.ndarray:
    ways = np.zeros(pairs * (pairs + 1) // 2 + 1, dtype=np.int64)
    ways[0] = 1
    for rank in range(1, pairs + 1):
        ways[rank:] = ways[rank:] + ways[:-rank]
    return ways


def _ranks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's mid-ranks, and its sum of t³ - t over the runs of t tied values."""
    ranks, ties = np.empty(values.shape), np.zeros(len(values))
    _rank_rows(np.ascontiguousarray(values, dtype=np.float64), ranks, ties)
    return ranks, ties


@kernel
def _rank_rows(values: np.ndarray, ranks: np.ndarray, ties: np.ndarray) -> None:
    """Comparing all pairs vectorises, and sorting does not."""
    for gate in range(len(values)):
        for unit in range(values.shape[1]):
            value, below, equal = values[gate, unit], 0, 0
            for other in range(values.shape[1]):
                below += values[gate, other] < value
                equal += values[gate, other] == value
            ranks[gate, unit] = below + (equal + 1) / 2
            ties[gate] += equal * equal - 1
