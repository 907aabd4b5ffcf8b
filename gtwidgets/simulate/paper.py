"""The GatingTree paper's simulation: independent markers and one planted gate."""

import math
from numbers import Real

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, check_whole
from gtwidgets.samples.sample import Sample
from gtwidgets.samples.source import ArraySource, Channel
from gtwidgets.study.study import Study
from gtwidgets.tasks import run_tasks

GROUPS = ("case", "control")
_POSITIVE_SHARE = 0.3
_THRESHOLD = 1350.0  # near where the two densities cross


def simulate(
    seed: int = 0, ratio: float = 0.4, *, samples_per_group: int = 10, cells: int = 10_000, markers: int = 9
) -> Study:
    """Simulate the groups "case" and "control", which differ only in the gate ``m7+ m8+ m9+``.

    Each marker is positive, N(2000, 200²), in 30 % of the cells and negative, N(1000, 100²), in the rest,
    independently of the others. Thresholds are included.

    Parameters
    ----------
    seed
        The same seed gives the same cells.
    ratio
        In each case sample, other cells are turned into this many times as many extra cells of the gate.
        With 0 the groups do not differ.
    samples_per_group, cells, markers
        The study's size; ``cells`` is for one sample. With fewer than nine markers, the gate is on the
        last three.
    """
    check_whole("seed", seed, 0)
    check_whole("samples_per_group", samples_per_group, 1)
    check_whole("cells", cells, 1)
    check_whole("markers", markers, 3)
    check_amount("ratio", ratio)
    channels = tuple(Channel(f"m{number}") for number in range(1, markers + 1))
    planted = slice(min(markers, 9) - 3, min(markers, 9))

    def draw(place: tuple[str, int]) -> Sample:
        group, number = place
        rng = np.random.default_rng([seed, GROUPS.index(group), number])
        positive = rng.integers(250, size=(markers, cells), dtype=np.uint8) < round(250 * _POSITIVE_SHARE)
        if group == "case":
            others = np.flatnonzero(~positive[planted].all(axis=0))
            extra = min(round(ratio * (cells - len(others))), len(others))
            positive[planted, rng.choice(others, extra, replace=False)] = True
        values = rng.standard_normal((markers, cells), dtype=np.float32)
        for row, doubled in zip(values, positive, strict=True):  # a positive is twice a negative
            row *= 100
            row += 1000
            row += row * doubled
        return Sample(f"{group}_{number:02}", ArraySource(values, channels))

    places = [(group, number) for group in GROUPS for number in range(1, samples_per_group + 1)]
    return Study(
        run_tasks(draw, places, "Simulating"),
        pd.DataFrame({"group": [group for group, _ in places]}),
        thresholds={channel.name: _THRESHOLD for channel in channels},
    )


def check_amount(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        raise GatingError(f"{name} must be a number of at least 0, not {value!r}.")
