"""Gates measured on the pooled cells, which is enough to compare them with each other."""

import numpy as np

from gtwidgets.candidates.shares import gate_codes
from gtwidgets.counting.lattice import Lattice
from gtwidgets.evidence.search_test import SearchTest


class PooledCells:
    """Gates are rows of states, padded with -1."""

    def __init__(self, test: SearchTest) -> None:
        self._lattice = Lattice.of(test.candidates.pooled_bits)
        self._dimension_of = np.append(test.candidates.cuts.dimension_of.repeat(2), -1)
        cells = np.maximum(self._lattice.cells, 1)
        self._weights = np.transpose([side / max(side.sum(), 1e-9) / cells for side in test.side_weights])
        self.threshold_states = len(test.counted.states)
        self.one_cell = 1 / cells.sum()

    def shares(self, gates: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
        """(gates, 2): the cases' and the controls' mean share of all cells, perhaps inside one gate."""
        _, firsts, places = np.unique(gate_codes(gates), return_index=True, return_inverse=True)
        return np.asarray(self._lattice.count_gates(gates[firsts], within) @ self._weights)[places]

    def log_folds(self, gates: np.ndarray) -> np.ndarray:
        """Toward the case group."""
        return self.log_folds_of(self.shares(gates))

    def log_folds_of(self, shares: np.ndarray) -> np.ndarray:
        case, control = (shares + self.one_cell).T
        return np.asarray(np.log(case / control))

    def is_positive(self, states: np.ndarray) -> np.ndarray:
        """Which states are the positive side of a threshold."""
        return np.asarray((states >= 0) & (states < self.threshold_states) & (states % 2 == 1))

    def markers(self, states: np.ndarray | int) -> np.ndarray:
        """A number for each state's channel, or -1 for padding."""
        return np.asarray(self._dimension_of[states])
