"""Estimate thresholds from the data alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gtwidgets.errors import listing
from gtwidgets.samples.panel import Marker
from gtwidgets.samples.sample import Sample
from gtwidgets.samples.source import Kind
from gtwidgets.samples.subsample import Subsample
from gtwidgets.tasks import run_tasks
from gtwidgets.thresholds.cut import find_cut, misfits, valleys
from gtwidgets.thresholds.density import BINS, FULL_WEIGHT_CELLS, Density, density_of

NEVER_ESTIMATED = ("time", "scatter", "dna", "barcode", "instrument", "label")
CELLS_IN_ALL = 200_000
LEAST_PER_SAMPLE = 5_000
_NEAR = BINS // 8

Values = dict[str, np.ndarray]  # one marker's finite values, sorted, for each sample that has any


@dataclass(frozen=True, slots=True)
class Estimate:
    """A cut in the data's own units. ``doubt`` says why it is not a clear one, or is empty.

    ``valleys`` are the density's other clear valleys. A cut at or below ``noise`` would only part the noise
    around zero.
    """

    threshold: float
    doubt: str = ""
    valleys: tuple[float, ...] = ()
    noise: float = -np.inf


def estimate_cuts(samples: Sequence[Sample], markers: Sequence[Marker], transformed: bool) -> list[Estimate]:
    """One cut for each marker, which depends on no other marker and on no group."""
    sampled = sampled_values(samples, markers)
    return [estimate_cut(values, transformed, marker.kind) for marker, values in sampled]


def estimate_cut(values: Values, transformed: bool, kind: Kind = "stained") -> Estimate:
    """The cut for one marker."""
    if not values:
        return Estimate(0.0, "there are no cells to estimate it from")
    density = density_of(list(values.values()), transformed)
    if density is None:
        return Estimate(float(next(iter(values.values()))[-1]), "nearly every cell has the same value")
    position, doubt = find_cut(density, exclusion=kind == "exclusion")
    digits = -int(np.floor(np.log10(np.gradient(density.values)[position])))  # as fine as a bin
    threshold = round(float(density.values[position]), digits) + 0.0
    doubt = doubt or misfit_doubt(density, dict.fromkeys(values, threshold))
    others = [float(f"{density.values[at]:.3g}") for at in valleys(density) if abs(at - position) > _NEAR / 2]
    noise = density.scale.floor / 2.5 if density.scale.zero_heavy else density.scale.floor
    return Estimate(threshold, doubt, tuple(others), noise)


def level_cuts(
    values: Values, levels: dict[str, list[str]], transformed: bool, kind: Kind
) -> dict[str, Estimate]:
    """A cut for each batch, or other list of samples.

    A doubtful cut that lies far from the common one has followed another feature of the density, and not
    a shift. It would add a batch effect, so that batch gets the common cut.
    """
    common = estimate_cut(values, transformed, kind)
    cuts = dict.fromkeys(levels, common)
    density = density_of(list(values.values()), transformed) if values and len(levels) > 1 else None
    for level, names in levels.items():
        own = {name: values[name] for name in sorted(names) if name in values}
        if density and sum(map(len, own.values())) >= FULL_WEIGHT_CELLS:
            cut = estimate_cut(own, transformed, kind)
            here, there = density.values.searchsorted([cut.threshold, common.threshold])
            cuts[level] = replace(common, doubt=cut.doubt) if cut.doubt and abs(here - there) > _NEAR else cut
    return cuts


def misfit_doubt(density: Density, cuts: dict[str, float]) -> str:
    """Name the samples that their cuts do not suit, if there are any."""
    unsuited = [name for name, bad in zip(cuts, misfits(density, list(cuts.values())), strict=True) if bad]
    return f"it cuts through a population in {listing(unsuited, 4)}" if unsuited else ""


def sampled_values(samples: Sequence[Sample], markers: Sequence[Marker]) -> Iterator[tuple[Marker, Values]]:
    """Each marker with its values in a bounded share of each sample's cells."""
    dimensions = [marker.dimension for marker in markers]
    share = max(LEAST_PER_SAMPLE, CELLS_IN_ALL // max(len(samples), 1))

    def draw(sample: Sample) -> np.ndarray:
        if sample.source.n_events <= 2 * share:
            return np.sort(sample.values(dimensions))
        # Drawn as from disk, so that the cuts do not depend on how much memory the computer has.
        return np.sort(Subsample.of([replace(sample, resident=False)], share).columns(dimensions))

    ordered = sorted(samples, key=lambda sample: sample.name) if dimensions else []
    tables = run_tasks(draw, ordered, "Sampling")
    for row, marker in enumerate(markers):
        rows = {sample.name: _finite(table[row]) for sample, table in zip(ordered, tables, strict=True)}
        yield marker, {name: values for name, values in rows.items() if len(values)}


def _finite(ordered: np.ndarray) -> np.ndarray:
    clean = not len(ordered) or -np.inf < ordered[0] <= ordered[-1] < np.inf
    return ordered if clean else ordered[np.isfinite(ordered)]
