import numpy as np
from made_studies import grown, noisy
from scipy import stats

from gtwidgets.counting.thinning import thin


def test_thinning_keeps_the_stated_number_of_cells_without_favour():
    lattice, kept = grown(noisy(2, 2)).counted.lattice, np.array([100, 400, 399, 1])
    uses = 0
    for seed in range(200):
        thinned = thin(lattice, kept, np.full(4, seed, dtype=np.uint64))
        assert (thinned.cells == kept).all() and not (thinned.bits.valid & ~lattice.bits.valid).any()
        uses += np.unpackbits(thinned.bits.valid.view(np.uint8), bitorder="little")[:400].astype(int)
    assert stats.chisquare(uses).pvalue > 0.01 and uses.min() > 20
