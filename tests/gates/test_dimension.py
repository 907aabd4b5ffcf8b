import numpy as np
import pytest

from gtwidgets.gates import Spillover


@pytest.mark.parametrize("cells", [0, 5, 5000])
@pytest.mark.parametrize("order", "CF")
def test_compensation_recovers_the_dyes(cells, order):
    random, names = np.random.default_rng(0), tuple("ABCDEFGHIJKLMNOPQRST")
    rows = (np.eye(20) + random.uniform(0, 0.05, (20, 20)))[:15]
    dyes = random.normal(size=(15, cells))
    matrix = Spillover(names[:15], names, tuple(map(tuple, rows)))
    np.testing.assert_allclose(matrix.apply(np.asarray(rows.T @ dyes, order=order)), dyes, atol=1e-12)
