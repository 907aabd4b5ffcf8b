"""Where to cut a density: in a valley, else at a shoulder, else at the edge of its one peak."""

from collections.abc import Sequence

import numpy as np

from gtwidgets.thresholds.density import BINS, FULL_WEIGHT_CELLS, Density

MISPLACED_SHARE = 0.1  # of a sample's or batch's cells, between a cut and the one that would suit it
_SURE = 3.0  # standard errors
_CLEAR_DEPTH = 0.25  # how far a valley must fall below the lower of its peaks
_EDGE = 2.6  # standard deviations, which leave out 0.5 % of a normal peak


def find_cut(density: Density, exclusion: bool) -> tuple[int, str]:
    """The bin to cut at, and why that is not a clear cut, if it is not.

    On an ``exclusion`` channel with no valley, the main peak is the cells to keep, however bright it is.
    """
    height = density.pooled
    below = np.cumsum(height) / height.sum()
    # Of two gaps that are equally deep, the one that divides more cells is the marker's own.
    weight = np.sqrt(np.minimum(below, 1 - below).clip(0)) * density.allowed
    depth, dent = _depth(density), _dent(density)
    dent[: np.argmax(height) if exclusion else 0] = 0
    valley, shoulder = int(np.argmax(depth * weight)), int(np.argmax(dent * weight))
    shoulder_score = dent[shoulder] * weight[shoulder]
    if (score := depth[valley] * weight[valley]) > shoulder_score / 4:
        # With negative, dim and bright cells, the dim ones are positive too.
        valley = int(np.flatnonzero((depth * weight > 0.6 * score) & (depth > 0.4)).min(initial=valley))
        doubt = "" if depth[valley] >= _CLEAR_DEPTH else "the two populations overlap widely"
        return _within_valley(density, valley), doubt
    if shoulder_score > 0.03 or (shoulder_score > 0 and dent[shoulder] > 0.4):
        first, last = _run(dent > 0, shoulder)
        elbow = first + int(np.argmax((-np.log1p(-dent) * np.sqrt(weight))[first:last]))
        return elbow, "there is no gap, so the cut is where the main peak meets its tail"
    return _edge(density, exclusion), "there is only one peak, so the cut is at its edge"


def valleys(density: Density) -> np.ndarray:
    """The lowest bin of each clear valley."""
    height = density.pooled
    found = []
    for lowest in np.flatnonzero((_depth(density) >= _CLEAR_DEPTH) & density.allowed):
        first, last = _run(height < height[lowest] / (1 - _CLEAR_DEPTH), lowest)
        if height[lowest] <= height[first:last].min():
            found.append(lowest)
    return np.array(found, dtype=int)


def misfits(density: Density, cuts: Sequence[float]) -> np.ndarray:
    """For each sample, whether its cut runs through a hill while a clear valley of its own lies well away."""
    height, cells = density.by_sample, density.cells[:, None]
    at = np.arange(len(height))[:, None], density.values.searchsorted(cuts).clip(max=BINS - 1)[:, None]
    rim, below = _rim(height), np.cumsum(height, axis=1)
    valleys = (height < 0.4 * np.minimum(rim, height[at])) & (rim * cells > 2) & density.allowed
    valleys &= (np.minimum(below, 1 - below) > 0.05) & (cells >= 2 * FULL_WEIGHT_CELLS)
    moved = np.where(valleys, np.abs(below - below[at]), np.inf).min(axis=1)
    return (height[at] > 0.7 * rim[at])[:, 0] & np.isfinite(moved) & (moved > MISPLACED_SHARE)


def _rim(height: np.ndarray) -> np.ndarray:
    """For each bin, the lower of the highest points to its left and to its right."""
    from_right = np.maximum.accumulate(height[..., ::-1], axis=-1)[..., ::-1]
    return np.minimum(np.maximum.accumulate(height, axis=-1), from_right)


def _run(inside: np.ndarray, tube: int) -> tuple[int, int]:
    """The start and stop of the run of true values around one of them."""
    outside = np.flatnonzero(~inside)
    start, stop = outside[outside < tube].max(initial=-1) + 1, outside[outside > tube].min(initial=BINS)
    return int(start), int(stop)


def _depth(density: Density) -> np.ndarray:
    """How far, from 0 to 1, each valley's lowest bin lies below its rim, where that is more than noise."""
    height, rim = density.pooled, _rim(density.pooled)
    order = np.argsort(height)
    noise = np.hypot(density.error, np.interp(rim, height[order], density.error[order]))
    lowest = np.pad((height[1:-1] <= height[:-2]) & (height[1:-1] <= height[2:]), 1)
    return (1 - height / rim) * lowest * (rim - height > _SURE * noise)


def _within_valley(density: Density, lowest: int) -> int:
    """The middle of the valley's floor, drawn a third of the way toward Otsu's cut.

    Otsu's cut is biased when the populations differ in size or spread. A valley is not, but a shallow one
    slides away from the larger population. So Otsu's cut is heeded only while it stays in the valley.
    """
    height, bins = density.pooled, np.arange(BINS)
    bottom, rim = height[lowest], _rim(height)[lowest]
    level = bottom + min(0.15 * (rim - bottom), bottom + 0.01 * rim)
    first, last = _run((height <= level) & density.allowed, lowest)
    middle = float(np.average(bins[first:last], weights=level - height[first:last]))

    share, moment = np.cumsum(height) / height.sum(), np.cumsum(height * bins) / height.sum()
    otsu = int(np.argmax((moment[-1] * share - moment) ** 2 / np.maximum(share * (1 - share), 1e-9)))
    first, last = _run((height <= max(level, min(1.6 * bottom, 0.99 * rim))) & density.allowed, lowest)
    return round(middle + (min(max(otsu, first), last - 1) - middle) / 3)


def _dent(density: Density) -> np.ndarray:
    """How far, from 0 to 1, the density sags below its log-concave cover. One population has no sag."""
    sure = np.flatnonzero(density.pooled > _SURE * density.error + 1e-9).tolist()
    dent = np.zeros(BINS)
    if len(sure) < 3:
        return dent
    level = np.log(np.maximum(density.pooled - density.error, 1e-12)).tolist()
    hull: list[int] = []
    for c in sure:
        while len(hull) > 1:
            a, b = hull[-2:]
            if (level[b] - level[a]) * (c - a) > (level[c] - level[a]) * (b - a):
                break
            hull.pop()
        hull.append(c)
    inner = np.arange(sure[0], sure[-1] + 1)
    cover = np.exp(np.interp(inner, hull, [level[corner] for corner in hull]))
    dent[inner] = np.minimum(1 - (density.pooled + density.error)[inner] / cover, 0.999)
    return np.where((dent > 0.08) & density.allowed, dent, 0)


def _edge(density: Density, exclusion: bool) -> int:
    """Above a dim peak, or below a bright one."""
    height, peak = density.pooled, int(np.argmax(density.pooled))
    first, last = _run(height > height[peak] / 2, peak)
    spread = (last - first) / 2.355
    side = -1 if density.values[peak] > density.scale.bright and not exclusion else 1
    lowest = int(density.values.searchsorted(density.scale.floor))
    return min(max(round(peak + side * _EDGE * spread), lowest), BINS - 1)
