"""Packed words give the cells and the counts that plain booleans do."""

import numpy as np
import pytest

from gtwidgets.counting.crossing import cells_in, count_crossed, packed


@pytest.mark.parametrize("cells", [1, 64, 577, 20_000])
@pytest.mark.parametrize("n_gates", [1, 3, 40])
def test_gates_cells_and_what_they_share_with_each_cut(cells, n_gates):
    rng = np.random.default_rng([cells, n_gates])
    valid = rng.random(cells) < 0.9
    above = (rng.random((7, cells)) < 0.5) & valid
    gates = rng.integers(-1, 14, (n_gates, 3))
    sides = np.stack([~above, above], axis=1).reshape(14, cells)
    inside = np.array([valid & sides[gate[gate >= 0]].all(axis=0) for gate in gates])

    words = cells_in(packed(above), packed(valid[None])[0], gates)
    assert np.array_equal(words, packed(inside))
    assert np.array_equal(count_crossed(words, packed(above)), inside.astype(int) @ above.T)
