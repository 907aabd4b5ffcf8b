"""Carry one threshold into batches that stain differently. The cuts move, and the values do not.

A batch's *warp* gives, for each edge of the bins on a common axis, the place that matches it in that batch.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gtwidgets.thresholds.density import BINS, Density
from gtwidgets.thresholds.doubts import Batches
from gtwidgets.thresholds.profile import Profile
from gtwidgets.thresholds.shape import Shape

Warps = dict[str, np.ndarray]

_EDGES = np.arange(BINS + 1.0)
_LEVELS = (np.arange(1000) + 0.5) / 1000
_REACH = BINS / 24  # how far along the axis a shift is smoothed, for an anchor of 1,000 cells
_STIFFNESS = 0.02  # the overlap that a shift by the whole axis must gain


def anchor_warps(anchors: Mapping[str, Density]) -> Warps:
    """The same cells were measured in each batch, so their quantiles match.

    One quantile is unsure, above all in a gap, so each shift is read off a line through those nearby.
    """
    quantiles = {batch: _quantiles(density) for batch, density in anchors.items()}
    common = np.mean(list(quantiles.values()), axis=0)
    fewest = min(density.cells.sum() for density in anchors.values())
    weights = _local_line(common, _REACH * (1000 / fewest) ** (1 / 3))
    shifts = {batch: weights @ (own - common) for batch, own in quantiles.items()}
    return {batch: np.maximum.accumulate(_EDGES + shift) for batch, shift in shifts.items()}


def landmark_warps(batches: Mapping[str, Density]) -> Warps:
    """Shift each batch's dim and bright populations onto those of the most typical batch."""
    roots = np.sqrt([density.pooled / density.pooled.sum() for density in batches.values()])
    likeness = (roots @ roots.T).sum(axis=1).round(9)
    brightness = [_quantiles(density)[-20] for density in batches.values()]
    typical = list(batches.values())[np.lexsort((brightness, likeness))[-1]]
    warps = {batch: _best_warp(typical, density) for batch, density in batches.items()}
    average = np.mean(list(warps.values()), axis=0)
    return {batch: _EDGES + np.interp(_EDGES, average, warp - average) for batch, warp in warps.items()}


def estimated_cuts(profile: Profile, warps: Warps, batches: Batches) -> dict[str, float]:
    """Each batch's match of the cut that suits all batches, laid over each other."""
    return _matches(profile.density, _overlaid(profile, warps, batches).cut.place, warps, batches)


def carried_cuts(
    density: Density, warps: Warps, batches: Batches, cut: float, reference: str
) -> dict[str, float]:
    """Each batch's match of a cut that was drawn in one of them."""
    place, warp = float(density.place(cut)), warps.get(reference, _EDGES)
    common = place - float(np.interp(place, warp, warp - _EDGES))
    return _matches(density, common, warps, batches) | {reference: cut}


def _matches(density: Density, common: float, warps: Warps, batches: Batches) -> dict[str, float]:
    shifts = {batch: float(np.interp(common, _EDGES, warp - _EDGES)) for batch, warp in warps.items()}
    # Where a stain has failed, a cut that followed it all the way would call noise positive.
    lowest = min(common, float(density.place(density.scale.noise)))
    return {batch: density.value(max(common + shifts.get(batch, 0.0), lowest)) for batch in batches}


def _overlaid(profile: Profile, warps: Warps, batches: Batches) -> Profile:
    """The marker as it would look if every batch stained as the average one does."""
    density = profile.density
    warp_of = {name: warps[batch] for batch in warps for name in batches[batch]}
    running = dict(zip(density.names, np.pad(density.counts.cumsum(axis=1), ((0, 0), (1, 0))), strict=True))
    moved = [np.interp(warp_of.get(name, _EDGES), _EDGES, own) for name, own in running.items()]
    return replace(profile, density=replace(density, counts=np.diff(moved)))


def _quantiles(density: Density) -> np.ndarray:
    """The places of evenly spaced shares of the cells."""
    return np.interp(_LEVELS, (density.weights * density.cells) @ density.under, _EDGES)


def _local_line(places: np.ndarray, reach: float) -> np.ndarray:
    """(edges, places): weights that give, at each edge, the height of a line fitted to what lies near it."""
    # Beyond the outermost cells nothing is known, so the last shift holds.
    offsets = places - _EDGES.clip(places[0], places[-1])[:, None]
    weights = np.exp(-np.abs(offsets) / reach)
    weights /= weights.sum(axis=1, keepdims=True)
    mean = (weights * offsets).sum(axis=1, keepdims=True)
    variance = (weights * (offsets - mean) ** 2).sum(axis=1, keepdims=True)
    return weights * (1 - mean * (offsets - mean) / (variance + 1))


def _best_warp(typical: Density, density: Density) -> np.ndarray:
    """The warp under which two densities overlap most, which a change in a population's size hardly moves."""
    if density is typical:
        return _EDGES
    target = np.sqrt(typical.pooled / typical.pooled.sum())
    running = np.pad(density.pooled.cumsum(), (1, 0)) / density.pooled.sum()
    landmarks = _landmarks(typical)
    best = np.zeros(2)
    for step, count in ((8.0, 12), (2.0, 4), (0.5, 4)):
        offsets = step * np.arange(-count, count + 1)
        dim = [0.0] if typical.scale.spike else best[0] + offsets
        shifts = np.array([(low, high) for low in dim for high in best[1] + offsets])
        warps = _warps(typical, shifts, landmarks)
        overlap = np.sqrt(np.diff(np.interp(warps, _EDGES, running))) @ target
        best = shifts[np.argmax(overlap - _STIFFNESS * np.abs(shifts).sum(axis=1) / BINS)]
    return _warps(typical, best[None], landmarks)[0]


def _landmarks(density: Density) -> tuple[int, int]:
    """The bins of the dimmest and the brightest population: the outer peaks, or else quantiles."""
    shape = Shape(density)
    if not shape.valleys:
        dim = shape.quantile(0.1)
        return dim, max(shape.quantile(0.97), dim + 1)
    first, last = shape.valleys[0], shape.valleys[-1]
    return int(np.argmax(shape.height[:first])), last + int(np.argmax(shape.height[last:]))


def _warps(density: Density, shifts: np.ndarray, landmarks: tuple[int, int]) -> np.ndarray:
    """A warp for each pair of shifts, in bins, of the dim and the bright landmark."""
    edges = density.edges
    step = edges[1] - edges[0]
    if density.scale.spike and density.scale.cofactor:  # ion counts change by one factor
        gains = np.exp(shifts[:, 1:] * step)
        return (np.where(edges > 0, np.arcsinh(gains * np.sinh(edges)), edges) - edges[0]) / step
    toward_bright = np.interp(_EDGES, landmarks, [0, 1])
    return np.maximum.accumulate(_EDGES + shifts @ np.array([1 - toward_bright, toward_bright]), axis=1)
