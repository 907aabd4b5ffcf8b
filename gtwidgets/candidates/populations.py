"""Gates that follow the data: the nodes of trees that split it, and boxes around its clusters.

A population with no sharp edge needs more cuts than an exhaustive search can afford. These gates are deep,
but few. Each is a row of states, padded with -1.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from gtwidgets.candidates.cuts import Cuts
from gtwidgets.compiled import kernel
from gtwidgets.counting.crossing import cells_in, count_crossed, packed, sizes
from gtwidgets.tasks import one_blas_thread, run_tasks

MOST_STATES = 5
_TREES = 12
_TREE_CELLS = 6000
_MARKERS_TRIED = 0.4  # at each split, so that the trees differ
_LEAST_SHARE = 0.02
_CLUSTERINGS = (12, 16, 24, 32)
_K_MEANS_STEPS = 15
_WORTH_A_CUT = 0.01  # of F-score
_THRESHOLD_BONUS = 1.03  # a threshold is taken wherever it does about as well as another cut


def populations(cuts: Cuts, cells: np.ndarray, scaled: np.ndarray) -> np.ndarray:
    """``cells`` is (dimensions, cells) in random order, and ``scaled`` the same on their display axes."""
    points = np.ascontiguousarray(scaled.T, dtype=np.float32)
    steps = [cuts.values[ladder].searchsorted(own) for ladder, own in zip(cuts.ladders, cells, strict=True)]
    rungs = np.ascontiguousarray(np.transpose(steps), dtype=np.uint8)
    above = packed(cells[cuts.dimension_of] > cuts.values[:, None])
    with one_blas_thread():
        boxes = run_tasks(lambda k: _cluster_boxes(cuts, above, points, k), _CLUSTERINGS)
    nodes = [list(_tree_nodes(cuts, rungs, points, seed)) for seed in range(_TREES)]
    distinct = {frozenset(gate): gate for part in (*boxes, *nodes) for gate in map(_Tidy(cuts), part) if gate}
    return padded(list(distinct.values()), MOST_STATES)


def padded(gates: Sequence[Sequence[int]], depth: int) -> np.ndarray:
    rows = [[*gate, *[-1] * (depth - len(gate))] for gate in gates]
    return np.array(rows, dtype=np.int16).reshape(-1, depth)


class _Tidy:
    """Of two cuts on the same side of one marker, keep the stricter."""

    def __init__(self, cuts: Cuts) -> None:
        self._cuts = cuts

    def __call__(self, gate: Sequence[int]) -> list[int]:
        strictest: dict[tuple[int, int], int] = {}
        for state in gate:
            side = (self._cuts.dimension_of[state >> 1], state & 1)
            strictest[side] = max(state, strictest.get(side, state), key=self._strictness)
        return list(strictest.values())

    def _strictness(self, state: int) -> float:
        value = float(self._cuts.values[state >> 1])
        return value if state & 1 else -value


def _tree_nodes(cuts: Cuts, rungs: np.ndarray, points: np.ndarray, seed: int) -> Iterator[list[int]]:
    """Each split is the one, among some of the markers, that most reduces the variance of them all."""
    rng = np.random.default_rng(seed)
    root = np.sort(rng.permutation(len(points))[:_TREE_CELLS])
    least, dimensions = max(1.0, _LEAST_SHARE * len(root)), points.shape[1]
    tried = dimensions if seed == 0 else max(1, round(_MARKERS_TRIED * dimensions))
    cut_at = padded(cuts.ladders, max(map(len, cuts.ladders)))  # type: ignore[arg-type]
    bonus = np.where(cut_at < cuts.thresholds, _THRESHOLD_BONUS, 1) * (cut_at >= 0)
    waiting: list[tuple[list[int], np.ndarray]] = [([], root)]
    while waiting:
        gate, inside = waiting.pop()
        yield gate
        if len(gate) == MOST_STATES or len(inside) < 2 * least:
            continue
        chosen = rng.permutation(dimensions)[:tried]
        gains = _split_gains(rungs, points, inside, chosen, cut_at.shape[1], least) * bonus[chosen]
        place, rung = np.unravel_index(gains.argmax(), gains.shape)
        if gains[place, rung] > 0:
            cut, high = int(cut_at[chosen[place], rung]), rungs[inside, chosen[place]] > rung
            waiting += [([*gate, 2 * cut], inside[~high]), ([*gate, 2 * cut + 1], inside[high])]


def _split_gains(
    rungs: np.ndarray, points: np.ndarray, inside: np.ndarray, chosen: np.ndarray, cuts: int, least: float
) -> np.ndarray:
    """(chosen dimensions, cuts): the variance between the two sides of each cut."""
    sums = np.zeros((len(chosen), cuts + 1, points.shape[1]), dtype=np.float32)
    counts = np.zeros(sums.shape[:2], dtype=np.float32)
    _add_by_rung(rungs, points, inside, chosen, sums, counts)
    sums, below, total = sums.cumsum(axis=1), counts.cumsum(axis=1)[:, :-1], len(inside)
    excess = sums[:, :-1] - below[..., None] * (sums[0, -1] / total)
    gains = np.square(excess).sum(axis=2) / np.maximum(below * (total - below), 1)
    return np.where(np.minimum(below, total - below) >= least, gains, 0)


@kernel
def _add_by_rung(
    rungs: np.ndarray,
    points: np.ndarray,
    inside: np.ndarray,
    chosen: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    for cell in inside:
        for place in range(len(chosen)):
            rung = rungs[cell, chosen[place]]
            counts[place, rung] += 1
            for dimension in range(points.shape[1]):
                sums[place, rung, dimension] += points[cell, dimension]


def _cluster_boxes(cuts: Cuts, above: np.ndarray, points: np.ndarray, clusters: int) -> list[list[int]]:
    """For each k-means cluster, the box with the best F-score: cuts are added, and then each is set anew."""
    if len(points) < 10 * clusters:
        return []
    targets = packed(_k_means(points, clusters) == np.arange(clusters)[:, None])
    valid = np.bitwise_or.reduce(targets)
    bonus = np.where(np.arange(2 * len(cuts)) < 2 * cuts.thresholds, 1 + _WORTH_A_CUT, 1)
    boxes = np.full((clusters, MOST_STATES), -1, dtype=np.int16)
    for place in 2 * list(range(MOST_STATES)):
        boxes[:, place] = -1
        inside = cells_in(above, valid, boxes)
        hits, wanted = inside & targets, sizes(targets)
        now = 2 * sizes(hits) / np.maximum(sizes(inside) + wanted, 1)
        then = 2 * _by_state(hits, above) / np.maximum(_by_state(inside, above) + wanted[:, None], 1)
        best = (then * bonus).argmax(axis=1)
        boxes[:, place] = np.where(then[np.arange(clusters), best] > now + _WORTH_A_CUT, best, -1)
    return [[state for state in box if state >= 0] for box in boxes.tolist()]


def _by_state(rows: np.ndarray, above: np.ndarray) -> np.ndarray:
    """(rows, states): each row's cells on each side of each cut."""
    positive = count_crossed(rows, above)
    return np.stack([sizes(rows)[:, None] - positive, positive], axis=2).reshape(len(rows), -1)


def _k_means(points: np.ndarray, clusters: int) -> np.ndarray:
    """Each point's cluster, by Lloyd's steps. A library's would take longer to load than this does to run."""

    def nearest(cells: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return np.asarray((np.square(centres).sum(axis=1) / 2 - cells @ centres.T).argmin(axis=1))

    centres, some = points[-clusters:], points[:_TREE_CELLS]
    for _ in range(_K_MEANS_STEPS):
        members = (nearest(some, centres) == np.arange(clusters)[:, None]).astype(np.float32)
        centres = (members @ some + centres) / (members.sum(axis=1, keepdims=True) + 1)
    return nearest(points, centres)
