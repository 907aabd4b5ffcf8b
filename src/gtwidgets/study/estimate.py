"""Estimate thresholds from the data alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gtwidgets.gates import Dimension
from gtwidgets.study.events import Sample

NEVER_ESTIMATED = ("time", "scatter", "dna", "barcode", "instrument")


@dataclass(frozen=True, slots=True)
class Estimate:
    """A cut in the data's own units. ``doubt`` says why it is not a clear one, or is empty."""

    threshold: float
    doubt: str = ""


def estimate_cuts(
    samples: Sequence[Sample], dimensions: Sequence[Dimension], transformed: bool
) -> list[Estimate]:
    """One cut for each dimension, which depends on no other dimension and on no group."""
    medians = np.median([np.nanmedian(s.values(dimensions), axis=1) for s in samples if s.n_cells], axis=0)
    return [Estimate(float(median), "the median, not a gap between populations") for median in medians]
