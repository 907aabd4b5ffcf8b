"""Enrichment and entropy of gates, and which of them are steps from a node."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gtwidgets.compiled import kernel
from gtwidgets.tree.subsets import unrank

TOLERANCE = 1e-9  # scores this close are equal
_LOW_MARGIN = 1 + 1e-12  # a sample this close to the mean is Low
_R_OFFSET = 1e-10
RULES = ("paper", "r-package")
CASE, CONTROL, LEFT_OUT = 1, 0, -1

NODE = np.dtype(
    [
        ("key", np.int64),
        ("enrichment", np.float64),
        ("entropy", np.float64),
        ("mean_percent", np.float64),
        ("cells", np.int64),
        ("parent", np.int32),  # the row of the parent on the best path
        ("state", np.int16),  # what the best path's last step adds
        ("steps", np.uint16),  # bit j: the gate without its j-th marker has a step to this one
        ("depth", np.uint8),
        ("status", np.uint8),
        ("expands", np.bool_),
    ],
    align=True,
)
STATUSES = ("exhausted", "peak", "leaf", "inner", "depth")


@dataclass(frozen=True, slots=True)
class Settings:
    """How a tree grows. See `grow_tree`."""

    depth: int = 3
    min_cells: int = 25
    min_delta: float = 0.0
    min_events: int = 100
    rule: str = "paper"


class Contrast(NamedTuple):
    """The groups and the rule, as the kernel takes them. A sample that is left out has no weight."""

    in_case: np.ndarray  # (samples,) 0 or 1
    in_control: np.ndarray
    per_cell: np.ndarray  # (samples,) one cell as a fraction of its sample
    entropies: np.ndarray  # [High cases, High controls]
    case_floor: float
    control_floor: float
    min_cells: int
    min_delta: float
    like_r: bool

    @classmethod
    def of(cls, labels: np.ndarray, cells: np.ndarray, settings: Settings) -> "Contrast":
        """``labels`` holds CASE, CONTROL or LEFT_OUT for each sample."""
        case, control, like_r = labels == CASE, labels == CONTROL, settings.rule == "r-package"
        entropies = _entropies(int(case.sum()), int(control.sum()))
        return cls(
            case.astype(np.float64),
            control.astype(np.float64),
            1 / np.maximum(cells, 1),
            entropies.round(3) if like_r else entropies,
            float(0.5 / (case.sum() * cells[case].max())),
            float(0.5 / (control.sum() * cells[control].max())),
            int(settings.min_cells),
            float(settings.min_delta),
            like_r,
        )

    @property
    def root_entropy(self) -> float:
        return float(self.entropies[0, 0])

    def scores(self, counts: np.ndarray) -> np.ndarray:
        """`NODE` records with the scores of any gates, from their (gates, samples) counts."""
        counts, out = np.ascontiguousarray(counts, dtype=np.int32), np.zeros(len(counts), dtype=NODE)
        _score_all(counts, self, out)
        return out


def composite(nodes: np.ndarray) -> np.ndarray:
    """z(E) + z(10^-H) + z(mean percentage) over some nodes. A term with no spread is 0."""
    total = np.zeros(len(nodes))
    if len(nodes) > 1:
        for term in (nodes["enrichment"], np.exp(-np.log(10) * nodes["entropy"]), nodes["mean_percent"]):
            if (spread := term.std(ddof=1)) > TOLERANCE:
                total += (term - term.mean()) / spread
    return total


def _entropies(cases: int, controls: int) -> np.ndarray:
    """The entropy of group given High/Low, in bits, for each number of High cases and High controls."""
    counts = np.arange(cases + controls + 1)
    n_log_n = counts * np.log2(np.maximum(counts, 1))
    case, control = counts[: cases + 1, None], counts[None, : controls + 1]
    high = n_log_n[case + control] - n_log_n[case] - n_log_n[control]
    return np.maximum(high + high[::-1, ::-1], 0) / (cases + controls)


@kernel(fastmath={"reassoc", "contract"})
def _score_all(counts: np.ndarray, contrast: Contrast, out: np.ndarray) -> None:
    in_case, in_control, per_cell, entropies = contrast[:4]
    cases, controls = entropies.shape[0] - 1, entropies.shape[1] - 1
    for gate in range(len(counts)):
        case_sum = control_sum = cells = 0.0
        for sample in range(len(per_cell)):
            count = np.float64(counts[gate, sample])
            case_sum += count * per_cell[sample] * in_case[sample]
            control_sum += count * per_cell[sample] * in_control[sample]
            cells += count * (in_case[sample] + in_control[sample])
        case_mean, control_mean = case_sum / cases, control_sum / controls
        mean = (case_sum + control_sum) / (cases + controls)
        if contrast.like_r:
            ratio, cut = (case_mean + _R_OFFSET) / (control_mean + _R_OFFSET), (case_mean + control_mean) / 2
        else:
            ratio, cut = max(case_mean, contrast.case_floor) / max(control_mean, contrast.control_floor), mean
        cut *= _LOW_MARGIN
        high_cases = high_controls = 0.0
        for sample in range(len(per_cell)):
            high = np.float64(counts[gate, sample]) * per_cell[sample] > cut
            high_cases += in_case[sample] if high else 0.0
            high_controls += in_control[sample] if high else 0.0
        node = out[gate]
        node.enrichment = np.log2(ratio) if cells > 0 else 0.0
        node.entropy = entropies[int(high_cases), int(high_controls)]
        node.mean_percent, node.cells, node.expands = 100 * mean, int(cells), True
        if contrast.like_r:
            for sample in range(len(per_cell)):
                if counts[gate, sample] < contrast.min_cells and in_case[sample] + in_control[sample] > 0:
                    node.expands = False


@kernel
def keep_steps(
    gates: np.ndarray,
    nodes: np.ndarray,
    first_parent: int,
    parent_keys: np.ndarray,
    choose: np.ndarray,
    bases: np.ndarray,
    contrast: Contrast,
    seen: np.ndarray,
) -> int:
    """Move the scored ``gates`` that some node steps to up to the front, and return how many there are.

    The level above starts at ``nodes[first_parent]``. ``bases[m]`` is the marker of which ``m`` is the second
    threshold, or -1. ``seen[i, parent]`` is set when the parent has a child with enough cells (i = 0),
    a higher one (1), or a step (2).
    """
    depth = choose.shape[0] - 1
    subset, parents = np.empty(depth, dtype=np.int64), np.empty((depth, 1 << depth), dtype=np.int64)
    rank, kept, nested, between = -1, 0, 0, 0
    for gate in range(len(gates)):
        child = gates[gate]
        if child.key >> depth != rank:
            rank = child.key >> depth
            unrank(rank, choose, subset)
            nested = between = 0
            for place in range(depth):
                _find_parents(subset, place, choose, parent_keys, parents[place])
                if place and bases[subset[place]] == subset[place - 1]:
                    nested, between = nested | 3 << (place - 1), between | 1 << (place - 1)
        signs = child.key & ((1 << depth) - 1)
        # Of two thresholds on one channel, only "above the first, not the second" says more than one does.
        if signs & nested != between or not (
            depth == 1 or contrast.like_r or child.cells > contrast.min_cells
        ):
            continue
        steps, best = 0, -np.inf
        for place in range(depth - 1, -1, -1):  # a tie goes to the parent with the earlier markers
            at = parents[place, signs]
            if at < 0 or not nodes[first_parent + at].expands:
                continue
            parent = nodes[first_parent + at]
            gain = child.enrichment - parent.enrichment
            step = gain > contrast.min_delta + TOLERANCE
            if contrast.like_r:
                step &= (child.enrichment > TOLERANCE) & (child.entropy < nodes[0].entropy - TOLERANCE)
            else:
                step &= child.entropy <= parent.entropy + TOLERANCE
            step |= depth == 1
            for sight in range(3 if step else 2 if gain > TOLERANCE else 1):
                if not seen[sight, at]:
                    seen[sight, at] = True
            if step:
                steps |= 1 << place
                if parent.enrichment > best + TOLERANCE:
                    best = parent.enrichment
                    child.parent, child.state = first_parent + at, 2 * subset[place] + (signs >> place & 1)
        if steps:
            child.steps, child.depth = steps, depth
            gates[kept] = child
            kept += 1
    return kept


@kernel
def _find_parents(
    subset: np.ndarray, place: int, choose: np.ndarray, keys: np.ndarray, out: np.ndarray
) -> None:
    """For each sign pattern of a subset, where in ``keys`` the gate without one marker is, or -1."""
    depth, rank = len(subset), 0
    for other in range(depth):
        if other != place:
            rank += choose[other + (other < place), subset[other]]
    first = rank << (depth - 1)
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < first else (low, middle)
    for signs in range(len(out)):
        out[signs] = -1
    while low < len(keys) and keys[low] >> (depth - 1) == rank:
        rest = keys[low] - first
        signs = (rest >> place << (place + 1)) | (rest & ((1 << place) - 1))
        out[signs] = out[signs | 1 << place] = low
        low += 1
