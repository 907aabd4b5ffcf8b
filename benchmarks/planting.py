"""Studies of real donors, dealt into two groups at random, with one known effect planted in the cases."""

import itertools
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from harness import SHARED
from sklearn.cluster import KMeans

import gtwidgets as gt

# The cohort, the column of its real differences (which becomes the batch), and the arcsinh cofactor.
COHORTS = [
    ("melanoma_pd1", "batch", 5),
    ("bcr_xl", "group", 5),
    ("melanoma_pd1", "batch", 5),
    ("wnv_brain", "group", 800),
]
KINDS = list(itertools.product(("gate", "cluster"), ("share", "level")))
MOST_CELLS = 3000
SIZES = (0.02, 0.15)  # of the planted population, as a share of all cells
FOLDS = {  # drawn evenly on a log scale, by what changes and whether samples are paired
    ("share", False): (2, 5),
    ("level", False): (1.5, 3),
    ("share", True): (1.5, 3),
    ("level", True): (1.3, 2.2),
}
PAIRS = 10
GAIN_NOISE, MIX_NOISE = 0.1, 0.15  # between a donor's two tubes, on a log scale


@dataclass(frozen=True)
class Planted:
    cells: pd.DataFrame
    sheet: pd.DataFrame
    inside: np.ndarray  # which cells are of the planted population
    cofactor: float

    def study(self) -> gt.Study:
        return gt.Study.from_frame(self.cells, self.sheet)


def planted(seed: int, shape: str, change: str | None, paired: bool) -> Planted:
    """``shape`` is "gate" or "cluster". ``change`` is "share", "level", or None for no effect."""
    rng = np.random.default_rng([seed, shape == "gate", change == "share", paired])
    name, column, cofactor = COHORTS[seed % len(COHORTS)]
    donors, markers = _donors(name, column)
    tubes, sheet = (_pairs if paired else _two_groups)(donors, cofactor, rng)
    values = np.concatenate(tubes)
    tube_of = np.repeat(np.arange(len(tubes)), [len(tube) for tube in tubes])
    in_case = (sheet["group"] == "case").to_numpy()[tube_of]
    scaled = np.arcsinh(values / cofactor)
    inside = _population(scaled, tube_of, shape, rng)
    kept = np.ones(len(values), dtype=bool)
    if change:
        fold = np.exp(rng.uniform(*np.log(FOLDS[change, paired])))
        if change == "share":
            kept = ~(inside & (in_case == rng.integers(2)) & (rng.random(len(values)) > 1 / fold))
        else:
            marker = rng.choice(np.flatnonzero(np.median(scaled[inside], axis=0) > 1))
            values[inside & in_case, marker] *= fold ** rng.choice([-1, 1])
    names = pd.Categorical.from_codes(tube_of[kept], sheet["sample"])
    return Planted(
        pd.DataFrame(values[kept], columns=markers).assign(sample=names), sheet, inside[kept], cofactor
    )


@cache
def _donors(name: str, column: str) -> tuple[list[tuple[str, np.ndarray]], list[str]]:
    study = gt.read_study(SHARED / "data" / name, clean=False)
    markers = study.searched_markers()
    dimensions = [study.panel.find(marker).dimension for marker in markers]
    cells = [tube.values(dimensions).T.astype(np.float32) for tube in study.tubes]
    return [
        (batch, own) for batch, own in zip(study.column(column), cells, strict=True) if len(own) >= 100
    ], markers


def _two_groups(donors, cofactor, rng):
    batches = np.array([batch for batch, _ in donors])
    order = np.lexsort((rng.random(len(donors)), batches))
    groups = np.where((np.argsort(order) + rng.integers(2)) % 2, "case", "control")
    tubes = [rng.permutation(cells)[:MOST_CELLS] for _, cells in donors]
    return tubes, _sheet(group=groups, batch=batches)


def _pairs(donors, cofactor, rng):
    """Each donor's cells are split into two tubes, which differ a little in their gains and their mix."""
    largest = np.argsort([-len(cells) * rng.lognormal(0, 0.3) for _, cells in donors])[:PAIRS]
    tubes = []
    for at in largest:
        for half in np.array_split(rng.permutation(donors[at][1])[: 2 * MOST_CELLS], 2):
            scaled = np.arcsinh(half / cofactor)
            lean = (scaled - scaled.mean(axis=0)) @ rng.normal(size=half.shape[1])
            kept = rng.random(len(half)) < 0.8 * np.exp(MIX_NOISE * lean / lean.std())
            tubes.append(half[kept] * rng.lognormal(0, GAIN_NOISE, half.shape[1]).astype(np.float32))
    return tubes, _sheet(group=["case", "control"] * PAIRS, donor=[f"d{at}" for at in np.repeat(largest, 2)])


def _sheet(**columns) -> pd.DataFrame:
    sheet = pd.DataFrame(columns)
    return sheet.assign(sample=[f"s{number:02}" for number in range(len(sheet))])


def _population(scaled: np.ndarray, tube_of: np.ndarray, shape: str, rng: np.random.Generator) -> np.ndarray:
    """A population of a fair size, which most samples have, and which expresses some marker."""
    while True:
        for inside in (_gates if shape == "gate" else _clusters)(scaled, rng):
            shares = np.bincount(tube_of, inside) / np.bincount(tube_of)
            common = SIZES[0] < inside.mean() < SIZES[1] and np.quantile(shares, 0.25) > SIZES[0] / 4
            if common and (np.median(scaled[inside], axis=0) > 1).any():
                return inside


def _gates(scaled: np.ndarray, rng: np.random.Generator):
    """Two or three markers, each cut anywhere above the noise."""
    inside = np.ones(len(scaled), dtype=bool)
    for values in scaled.T[rng.choice(scaled.shape[1], rng.integers(2, 4), replace=False)]:
        cut = max(1, np.quantile(values[::20], rng.uniform(0.2, 0.9)))
        inside &= (values > cut) == (rng.random() < 2 / 3)
    yield inside


def _clusters(scaled: np.ndarray, rng: np.random.Generator):
    model = KMeans(int(rng.integers(10, 31)), n_init=1, random_state=int(rng.integers(1000)))
    labels = model.fit(scaled[::8]).predict(scaled)
    return (labels == label for label in rng.permutation(model.n_clusters))
