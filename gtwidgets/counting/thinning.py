"""Drop cells at random.

A small sample's percentages are noisier than a large one's, and more often zero. Where cell counts differ by
group, that alone tells the groups apart, to a test and to a forest.
"""

import numpy as np

from gtwidgets.compiled import kernel
from gtwidgets.counting.lattice import Lattice
from gtwidgets.tasks import run_tasks


def thin(lattice: Lattice, kept: np.ndarray, seeds: np.ndarray) -> Lattice:
    """The lattice of ``kept`` cells of each sample. ``seeds`` holds a 64-bit seed for each."""
    cells = lattice.cells
    if (kept == cells).all():
        return lattice
    bits = lattice.bits
    valid = bits.valid.copy()
    run_tasks(
        lambda s: _thin(valid[bits.starts[s] : bits.starts[s + 1]], cells[s], kept[s], seeds[s]),
        np.flatnonzero(kept < cells),
    )
    return Lattice.of(bits.keeping(valid))


@kernel
def _thin(valid: np.ndarray, cells: int, wanted: int, state: np.uint64) -> None:
    """Clear all but ``wanted`` of the set bits, by selection sampling with the SplitMix64 generator."""
    for word in range(len(valid)):
        left, chosen = valid[word], np.uint64(0)
        while left:
            cell = left & (~left + np.uint64(1))
            state += np.uint64(0x9E3779B97F4A7C15)
            draw = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            draw = (draw ^ draw >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            take = (np.int64(draw >> np.uint64(32)) * cells) >> 32 < wanted
            chosen |= cell * np.uint64(take)
            left, cells, wanted = left ^ cell, cells - 1, wanted - int(take)
        valid[word] = chosen
