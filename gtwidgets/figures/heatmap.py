"""The overlap of nodes, beside its dendrogram."""

import numpy as np

from gtwidgets.figures.cells import runs
from gtwidgets.figures.charts.parts import Mark, Palette, Picture, Plot, Ramp, Scale, nothing, texts
from gtwidgets.gatingtree.overlap import Overlap
from gtwidgets.views.labels import Labels
from gtwidgets.views.style import INK, MUTED, OTHER_COLOURS, OVERLAP_COLOURS

_TITLE = "Cells that the nodes share"
_MOST_CELLS, _MOST_LABELS = 100, 60  # along a side; more nodes are averaged in blocks
_DENDROGRAM = 80
_SHADE = 2  # percentage points from one colour to the next


def heatmap_picture(overlap: Overlap, clusters: int) -> Picture:
    """The matrix in the dendrogram's order, with each cluster boxed and its best node named in bold."""
    nodes = len(overlap.rows)
    if not nodes:
        return nothing(_TITLE, "The tree has no nodes.")
    order, side = overlap.order, float(np.clip(12 * nodes, 160, 720) if nodes <= _MOST_LABELS else 440)
    cluster = overlap.clusters(clusters)[order]
    _, starts, stops = runs(cluster[None])
    blocks = {"y": starts, "y2": stops, "cluster": cluster[starts].astype(str)}
    colours = Palette(
        "cluster", dict(zip(blocks["cluster"].tolist(), OTHER_COLOURS * len(starts), strict=False))
    )
    boxes = Mark("rect", blocks | {"x": starts, "x2": stops}, stroke=INK)

    best = np.isin(overlap.rows[order], overlap.top_rows(clusters))
    named = np.flatnonzero(best | (nodes <= _MOST_LABELS))
    gates = map(Labels(overlap.tree.study), overlap.tree.gates(overlap.rows[order][named]))
    names = np.array(
        [f"{cluster[at]}: {gate}" if best[at] else gate for at, gate in zip(named, gates, strict=True)]
    )
    places = named + 0.5 if nodes <= _MOST_LABELS else _apart((starts + stops) / 2, 12 * nodes / side, nodes)
    margin = [
        Mark("rect", blocks | {"x": 0, "x2": 1}, colours),
        texts(1, places[best[named]], names[best[named]], bold=True, offset=(5, 0)),
        texts(1, places[~best[named]], names[~best[named]], MUTED, offset=(5, 0)),
    ]
    y = Scale("row", nodes, 0)
    plots = [
        Plot(Scale("distance", 100, 0), y, _DENDROGRAM, side, [_branches(overlap)]),
        Plot(Scale("column", 0, nodes), y, side, side, [_shades(overlap), boxes]),
        Plot(Scale("x", 0, 1), y, 7, side, margin),
    ]
    note = f"The best {nodes:,} of {len(overlap.tree):,} nodes, in {len(starts)} clusters."
    return Picture(plots, _TITLE, [f"{note} The best of each is in bold."], columns=3, spacing=3)


def _shades(overlap: Overlap) -> Mark:
    nodes, order = len(overlap.rows), overlap.order
    ends = np.unique(np.linspace(0, nodes, min(nodes, _MOST_CELLS) + 1).round().astype(int))
    sums = np.add.reduceat(
        np.add.reduceat(overlap.percent[np.ix_(order, order)], ends[:-1]), ends[:-1], axis=1
    )
    shades = _SHADE * np.rint(sums / np.outer(np.diff(ends), np.diff(ends)) / _SHADE).astype(int)
    rows, starts, stops = runs(shades)
    data = {
        "x": ends[starts],
        "x2": ends[stops],
        "y": ends[rows],
        "y2": ends[rows + 1],
        "overlap": shades[rows, starts],
    }
    return Mark("rect", data, Ramp("overlap", 100, OVERLAP_COLOURS, ["Overlap", "(Jaccard, %)"]), bleed=0.5)


def _branches(overlap: Overlap) -> Mark:
    """The dendrogram, as three strokes for each fork."""
    y, x = (np.argsort(overlap.order) + 0.5).tolist(), [0.0] * len(overlap.rows)
    strokes = []
    for first, second, joint, _ in overlap.linkage.tolist():
        a, b = int(first), int(second)
        strokes += [(x[a], y[a], joint, y[a]), (joint, y[a], joint, y[b]), (joint, y[b], x[b], y[b])]
        x.append(joint)
        y.append((y[a] + y[b]) / 2)
    data = dict(zip(("x", "y", "x2", "y2"), np.reshape(strokes, (-1, 4)).T, strict=True))
    return Mark("rule", data, stroke=MUTED, width=0.8)


def _apart(places: np.ndarray, gap: float, end: float) -> np.ndarray:
    """Move ascending places until they are a gap apart, and none is past the end."""
    offsets = gap * np.arange(len(places))
    return np.asarray(np.minimum(np.maximum.accumulate(places - offsets), end - offsets[-1]) + offsets)
