"""A shape that FlowJo counts on its grid, as a plain polygon around the very same cells."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from gtwidgets.gates import lookup as grid
from gtwidgets.gates.shapes import ELLIPSE_RESOLUTION, Ellipse, Point, Polygon

Corner = tuple[int, int]
_HAIR = 1e-9


@lru_cache(maxsize=256)
def traced(shape: Polygon | Ellipse, far: float) -> tuple[Point, ...]:
    """The outline of the shape's bins, in data units. The outermost bins reach to ``far``."""
    if isinstance(shape, Ellipse):
        bins = grid.flowjo_ellipse(*shape.geometry(), shape.axes, ELLIPSE_RESOLUTION)
    else:
        bins = grid.flowjo_polygon(shape.vertices, shape.axes, shape.resolution)
    x, y = _lines(bins.x, far), _lines(bins.y, far)
    corners = _walk(bins.kinds.astype(np.int8))
    return tuple((x[i], y[j]) for i, j in corners) or ((far, far), (2 * far, far), (far, 2 * far))


def _lines(bins: grid.Intervals, far: float) -> list[float]:
    """A value on a bin's lower edge belongs to that bin alone, so each line passes a hair below it."""
    edges = bins.ends[:-1]
    return [-far, *(edges - _HAIR * np.diff(edges).min()).tolist(), far]


def _walk(inside: np.ndarray) -> list[Corner]:
    """Go round the bins with the inside on the left. Islands and holes hang on bridges of no width."""
    padded = np.pad(inside, 1)
    onward: dict[Corner, list[Corner]] = defaultdict(list)
    for axis, (dx, dy) in enumerate([(0, 1), (1, 0)]):
        change = np.diff(padded, axis=axis)[dx:, dy:]
        for i, j in np.argwhere(change).tolist():
            ends = (i, j), (i + dx, j + dy)
            start, stop = ends if (change[i, j] > 0) == axis else ends[::-1]
            onward[start].append(stop)
    path: list[Corner] = []
    for first in list(onward):
        loop = [first]
        while onward[loop[-1]]:
            loop.append(onward[loop[-1]].pop())
        if len(loop) > 1:
            elbow = [(path[0][0], first[1])] if path else []
            path += [*elbow, *loop, *elbow, *path[:1]]
    corners = [corner for n, corner in enumerate(path) if corner != path[n - 1]]
    neighbours = zip(corners[-1:] + corners[:-1], corners, corners[1:] + corners[:1], strict=True)
    return [b for a, b, c in neighbours if not (a[0] == b[0] == c[0] or a[1] == b[1] == c[1])]
