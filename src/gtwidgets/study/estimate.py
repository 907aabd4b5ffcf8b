"""Estimate thresholds from the data alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gtwidgets.errors import listing
from gtwidgets.gates import Dimension
from gtwidgets.study.estimate_cut import find_cut, misfits
from gtwidgets.study.estimate_density import Density, density_of
from gtwidgets.study.events import Sample
from gtwidgets.study.subsample import Subsample
from gtwidgets.tasks import run_tasks

NEVER_ESTIMATED = ("time", "scatter", "dna", "barcode", "instrument")
CELLS_IN_ALL = 200_000
LEAST_PER_SAMPLE = 5_000

Values = dict[str, np.ndarray]  # one marker's finite values, sorted, for each sample that has any


@dataclass(frozen=True, slots=True)
class Estimate:
    """A cut in the data's own units. ``doubt`` says why it is not a clear one, or is empty."""

    threshold: float
    doubt: str = ""


def estimate_cuts(
    samples: Sequence[Sample], dimensions: Sequence[Dimension], transformed: bool
) -> list[Estimate]:
    """One cut for each dimension, which depends on no other dimension and on no group."""
    return [estimate_cut(values, transformed) for values in sampled_values(samples, dimensions)]


def estimate_cut(values: Values, transformed: bool) -> Estimate:
    """The cut for one marker."""
    if not values:
        return Estimate(0.0, "there are no cells to estimate it from")
    density = density_of(list(values.values()), transformed)
    if density is None:
        return Estimate(float(next(iter(values.values()))[-1]), "nearly every cell has the same value")
    position, doubt = find_cut(density)
    digits = -int(np.floor(np.log10(np.gradient(density.values)[position])))  # as fine as a bin
    threshold = round(float(density.values[position]), digits) + 0.0
    return Estimate(threshold, doubt or misfit_doubt(density, dict.fromkeys(values, threshold)))


def misfit_doubt(density: Density, cuts: dict[str, float]) -> str:
    """Name the samples that their cuts do not suit, if there are any."""
    unsuited = [name for name, bad in zip(cuts, misfits(density, list(cuts.values())), strict=True) if bad]
    return f"it cuts through a population in {listing(unsuited, 4)}" if unsuited else ""


def sampled_values(samples: Sequence[Sample], dimensions: Sequence[Dimension]) -> Iterator[Values]:
    """Each dimension's values in a bounded share of each sample's cells."""
    share = max(LEAST_PER_SAMPLE, CELLS_IN_ALL // max(len(samples), 1))

    def draw(sample: Sample) -> np.ndarray:
        if sample.source.n_events <= 2 * share:
            return np.sort(sample.values(dimensions))
        # Drawn as from disk, so that the cuts do not depend on how much memory the computer has.
        return np.sort(Subsample.of([replace(sample, resident=False)], share).columns(dimensions))

    ordered = sorted(samples, key=lambda sample: sample.name) if dimensions else []
    tables = run_tasks(draw, ordered, "Sampling")
    for row in range(len(dimensions)):
        rows = {sample.name: _finite(table[row]) for sample, table in zip(ordered, tables, strict=True)}
        yield {name: values for name, values in rows.items() if len(values)}


def _finite(ordered: np.ndarray) -> np.ndarray:
    clean = not len(ordered) or -np.inf < ordered[0] <= ordered[-1] < np.inf
    return ordered if clean else ordered[np.isfinite(ordered)]
