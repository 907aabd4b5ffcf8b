"""Simulated cytokine staining in which known rules decide which cells make IFNg."""

import numpy as np
import pandas as pd

from gtwidgets.errors import check_whole
from gtwidgets.samples.sample import Sample
from gtwidgets.samples.source import ArraySource, Channel
from gtwidgets.study.study import Study

_CONDITIONS = {"SEB": 0.0, "peptide": -0.4}  # the mean response
# A cytokine comes on when its own noise and its share of the cell's response pass its onset.
_ONSETS = {
    "TNFa": (0.8, 0.3),
    "IL2": (0.5, 0.6),
    "CD154": (0.5, 0.2),
    "GM-CSF": (0.7, 1.2),
    "IL17": (0.0, 1.7),
}
_CHANNELS = tuple(Channel(name, top=262_144.0) for name in ("IFNg", *_ONSETS))
_THRESHOLD = 1000.0
_DISOBEDIENT = 0.015  # the share of cells that break the rule


def simulate_cytokines(seed: int = 0, *, replicates: int = 3, cells: int = 3_000) -> Study:
    """Simulate T cells of the groups "SEB" and "peptide", stained for six markers with thresholds of 1000.

    All but 1.5 % of the cells follow these rules for making IFNg:

    - in both groups, ``TNFa>5000``: bright cells, well above the threshold;
    - with SEB, also ``IL2>1000 CD154>300``: at the one threshold, and below the other.

    GM-CSF rises with the cell's response, but adds nothing to the rules. IL17 depends on nothing.

    Parameters
    ----------
    seed
        The same seed gives the same cells.
    replicates, cells
        The donors, each with a sample in both groups, and the cells in a sample.
    """
    check_whole("seed", seed, 0)
    check_whole("replicates", replicates, 1)
    check_whole("cells", cells, 1)
    rows = [(group, f"D{donor + 1}") for group in _CONDITIONS for donor in range(replicates)]
    tubes = [
        Sample(
            f"{group}_{donor}", ArraySource(_stain(np.random.default_rng([seed, n]), group, cells), _CHANNELS)
        )
        for n, (group, donor) in enumerate(rows)
    ]
    sheet = pd.DataFrame(rows, columns=["group", "donor"])
    return Study(tubes, sheet, thresholds={channel.name: _THRESHOLD for channel in _CHANNELS})


def _stain(rng: np.random.Generator, group: str, cells: int) -> np.ndarray:
    def measured(on: np.ndarray, median: float, spread: float) -> np.ndarray:
        return rng.normal(60, 170, cells) + on * rng.lognormal(np.log(median), spread, cells)

    response = rng.normal(_CONDITIONS[group] + rng.normal(0, 0.12), 1, cells)
    values = {}
    for name, (share, onset) in _ONSETS.items():
        on = rng.normal(share * response, np.sqrt(1 - share**2)) > onset
        values[name] = measured(on, *((1500, 1.1) if name == "CD154" else (5000, 0.8)))
    rule = values["TNFa"] > 5000
    if group == "SEB":
        rule |= (values["IL2"] > 1000) & (values["CD154"] > 300)
    makes = rule ^ (rng.random(cells) < _DISOBEDIENT)
    return np.array([measured(makes, 12_000, 0.6), *values.values()], dtype=np.float32)
