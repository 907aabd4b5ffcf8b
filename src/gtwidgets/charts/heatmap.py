"""The overlap of nodes, beside its dendrogram."""

import numpy as np

from gtwidgets.charts.render import Spec, bold_if, category, data, heading, layer, nothing, number
from gtwidgets.charts.style import GROUP_COLOURS, INK, MUTED, OVERLAP_COLOURS
from gtwidgets.tree.overlap import Overlap

_TITLE = "Cells that the nodes share"
_MOST_CELLS, _MOST_LABELS = 100, 60  # along a side; more nodes are averaged in blocks
_DENDROGRAM = 80


def heatmap_spec(overlap: Overlap, clusters: int) -> Spec:
    """The matrix in the dendrogram's order, with each cluster boxed and its best node named in bold."""
    nodes = len(overlap.rows)
    if not nodes:
        return nothing(_TITLE, "The tree has no nodes.")
    order, side = overlap.order, float(np.clip(11 * nodes, 160, 660) if nodes <= _MOST_LABELS else 440)
    ends = np.unique(np.linspace(0, nodes, min(nodes, _MOST_CELLS) + 1).round().astype(int))
    sums = np.add.reduceat(
        np.add.reduceat(overlap.percent[np.ix_(order, order)], ends[:-1]), ends[:-1], axis=1
    )
    row, column = np.indices(sums.shape).reshape(2, -1)
    means = (sums / np.outer(np.diff(ends), np.diff(ends))).ravel().round(1)
    cells = {"x": ends[column], "x2": ends[column + 1], "y": ends[row], "y2": ends[row + 1], "overlap": means}

    cluster = overlap.clusters(clusters)[order]
    starts = np.flatnonzero(np.diff(cluster, prepend=0))
    stops = np.append(starts[1:], nodes)
    boxes = {"x": starts, "x2": stops, "y": starts, "y2": stops, "cluster": cluster[starts]}
    best = np.isin(overlap.rows[order], overlap.top_rows(clusters))
    named = np.flatnonzero(best | (nodes <= _MOST_LABELS))
    gates = overlap.tree.gates(overlap.rows[order][named])
    places = named + 0.5 if nodes <= _MOST_LABELS else _apart((starts + stops) / 2, 12 * nodes / side, nodes)
    texts = [
        f"{cluster[at]}: {gate}" if best[at] else str(gate) for at, gate in zip(named, gates, strict=True)
    ]
    labels = {"y": places, "text": texts, "best": best[named]}

    scale = {"domain": [0, nodes], "nice": False}
    y = number("y", scale=scale | {"reverse": True}, axis=None)
    span = {"y": y, "y2": {"field": "y2"}}
    area = span | {"x": number("x", scale=scale, axis=None), "x2": {"field": "x2"}}
    legend = {
        "title": "Overlap (Jaccard, %)",
        "orient": "bottom",
        "gradientLength": 150,
        "gradientThickness": 10,
    }
    fill = number("overlap", scale={"domain": [0, 100], "range": list(OVERLAP_COLOURS)}, legend=legend)
    palette = {"range": list(GROUP_COLOURS)}
    strip = {
        "x": {"value": side + 3},
        "x2": {"value": side + 10},
        "color": category("cluster", scale=palette, legend=None),
    }
    shade = {"condition": {"test": "datum.best", "value": INK}, "value": MUTED}
    name = {"x": {"value": side + 15}, "y": y, "text": category("text"), "color": shade}
    branches = span | {"x": number("x", scale=None, axis=None), "x2": {"field": "x2"}}
    matrix = [
        layer(
            "rect",
            area | {"fill": fill},
            data(cells),
            x2Offset=0.5,
            y2Offset=0.5,
            aria=False,
        ),
        layer("rect", area, data(boxes), filled=False, stroke=INK, strokeWidth=1),
    ]
    margin = [
        layer("rect", span | strip, data(boxes)),
        layer(
            "text",
            name,
            data(labels),
            align="left",
            fontSize=9.5,
            fontWeight=bold_if("best"),
        ),
    ]
    dendrogram = layer("rule", branches, data(_branches(overlap)), color=MUTED, strokeWidth=0.8, aria=False)
    note = f"The best {nodes:,} of {len(overlap.tree):,} nodes, in {len(starts)} clusters."
    return {
        "title": heading(_TITLE, f"{note} The best of each is in bold."),
        "hconcat": [
            dendrogram | {"width": _DENDROGRAM, "height": side},
            {
                "layer": matrix + margin,
                "width": side,
                "height": side,
                "resolve": {"scale": {"color": "independent"}},
            },
        ],
        "spacing": 2,
    }


def _branches(overlap: Overlap) -> dict[str, np.ndarray]:
    """Line segments, with the leaves on the right."""
    y, x, segments = (np.argsort(overlap.order) + 0.5).tolist(), [float(_DENDROGRAM)] * len(overlap.rows), []
    for first, second, distance, _ in overlap.linkage.tolist():
        a, b, joint = int(first), int(second), _DENDROGRAM * (1 - distance / 100)
        segments += [(x[a], joint, y[a], y[a]), (x[b], joint, y[b], y[b]), (joint, joint, y[a], y[b])]
        x.append(joint)
        y.append((y[a] + y[b]) / 2)
    return dict(zip(("x", "x2", "y", "y2"), np.reshape(segments, (-1, 4)).T, strict=True))


def _apart(places: np.ndarray, gap: float, end: float) -> np.ndarray:
    """Move ascending places until they are a gap apart, and none is past the end."""
    offsets = gap * np.arange(len(places))
    return np.asarray(np.minimum(np.maximum.accumulate(places - offsets), end - offsets[-1]) + offsets)
