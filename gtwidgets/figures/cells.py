"""The marks of which histograms and dot plots are made. Places on a channel's axis run from 0 to 1."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gtwidgets.figures.charts.parts import Mark, Palette, Ramp, Scale
from gtwidgets.gates.axes import Axis
from gtwidgets.tasks import one_blas_thread
from gtwidgets.views.bins import BINS, smoothing
from gtwidgets.views.style import DENSITY_COLOURS, INK

HEIGHTS = Scale("density", 0, 1)
_MIDDLES = (np.arange(BINS) + 0.5) / BINS
_DENSITY = Ramp("density_rank", len(DENSITY_COLOURS) - 1, DENSITY_COLOURS)


def curve_mark(
    axis: Axis, heights: np.ndarray, paint: str | Palette, filled: bool = True, **names: Sequence[str]
) -> Mark:
    """A curve for each row of ``heights``, the first on top. ``names`` gives columns that tell them apart."""
    data: dict[str, Any] = {name: np.repeat(values[::-1], BINS) for name, values in names.items()}
    data |= {"x": np.tile(_MIDDLES, len(heights)), "value": np.tile(axis.value(_MIDDLES), len(heights))}
    data["y"] = heights[::-1].ravel()
    series = next(iter(names), "")
    if filled:
        return Mark("area", data, paint, paint, opacity=0.16, width=1.2, series=series)
    return Mark("line", data, stroke=paint, width=1.2, series=series)


@one_blas_thread()
def density_mark(counts: np.ndarray) -> Mark:
    """A dot for each of (x, y) bins that holds a cell, coloured by the density around it."""
    ranks = np.full(counts.shape, -1)
    if (held := counts > 0).any():
        smooth = (smoothing(2.0).T @ counts @ smoothing(2.0))[held]
        # Colours hold like shares of the cells, so that a spike of zeros does not take the whole range.
        order = np.argsort(smooth)
        shares = np.cumsum(np.sqrt(counts[held][order]))
        steps = np.linspace(0, 1, len(DENSITY_COLOURS) + 1)[1:-1] ** 0.75
        ranks[held] = np.searchsorted(smooth[order][np.searchsorted(shares, steps * shares[-1])], smooth)
    rows, starts, stops = runs(ranks.T)
    rank = ranks[starts, rows]
    edges = {"x": starts, "x2": stops, "y": rows + 1, "y2": rows}
    data = {name: edge[rank >= 0] / BINS for name, edge in edges.items()} | {_DENSITY.field: rank[rank >= 0]}
    return Mark("rect", data, _DENSITY, bleed=0.2)


def runs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, start and stop of each stretch of equal neighbours. One mark for each cell would be slow."""
    changes = np.ones(matrix.shape, dtype=bool)
    changes[:, 1:] = matrix[:, 1:] != matrix[:, :-1]
    rows, starts = np.nonzero(changes)
    stops = np.roll(starts, -1)
    return rows, starts, np.where(stops == 0, matrix.shape[1], stops)


def outline_mark(outlines: Sequence[np.ndarray], tinted: bool = False, dashed: bool = False) -> Mark:
    """A gate's distinct forms among the samples, each given as (points, 2) places."""
    x, y = np.concatenate([np.empty((0, 2)), *outlines]).T
    data = {"x": x, "y": y, "form": np.repeat(np.arange(len(outlines)), list(map(len, outlines)))}
    tint = 0.07 / max(1, len(outlines)) if tinted else 0
    return Mark("polygon", data, INK, INK, tint, 1.4 if len(outlines) < 4 else 0.5, dashed, "form")
