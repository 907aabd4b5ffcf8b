"""The views beside the tree: histograms under the selected gate, ΔE boxes and the samples' percentages."""

import numpy as np

from gtwidgets.outcomes.groups import CASE
from gtwidgets.views.bins import curves
from gtwidgets.views.tree_layout import delta_boxes
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.encoding import as_bytes, number
from gtwidgets.widgets.state.gate_numbers import gate_numbers, group_shares
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.routes import state_names, states_of
from gtwidgets.widgets.tabs.cuts import by_channel, cut_view


def histogram_panel(products: Products, settled: Products) -> Panel:
    """A marker of the gate is shown under the gate's other markers, so that both sides stay in sight."""
    tree, study, population = products.tree, products.study, products.population()
    route = products.selected[-1] if products.selected else ()
    channels = by_channel(study, products.markers)
    under = {name: tuple(s for s in route if s[:-1] not in own) for name, own in channels.items()}
    parents = [under[name] for name, own in channels.items() for _ in own]
    positives = [(*under[name], f"{marker}+") for name, own in channels.items() for marker in own]
    counts = tree.counted.lattice.count_gates(states_of(tree, parents + positives))
    # Weighted as the curves are: by each sample's share of cells in the gate.
    whole, above = np.split(counts / tree.counted.lattice.cells @ group_shares(tree).T, 2)
    percent = dict(zip(products.markers, 100 * above / np.where(whole > 0, whole, np.nan), strict=True))

    bins, compared = population.bins, np.isin(study.names, tree.counted.names)
    shares = np.zeros((2, len(compared)))
    shares[:, compared] = group_shares(tree)
    each = {rest: population.histograms(products.gate(rest)) for rest in set(under.values())}
    rows = [shares @ each[under[name]][:, bins.markers.index(name)] for name in channels]
    cards = [
        {
            "name": name,
            "cuts": [
                cut_view(study, m, bins.axes[name], list(map(number, percent[m].round(3)))) for m in own
            ],
            "states": [state for state in route if state[:-1] in own],
        }
        for name, own in channels.items()
    ]
    # Fewer cells need more smoothing. The settled count keeps it the same throughout a drag.
    cells = settled.tree.counted.lattice.count_gates(states_of(tree, [route])).sum()
    width = float(np.clip(14 * (1.0 + cells) ** -0.2, 1.5, 4).round(1))
    heights = curves(np.stack(rows, axis=1), width).transpose(1, 0, 2)
    return {"gate": str(products.gate(route)), "cards": cards, "curves": as_bytes(heights)}


def delta_panel(products: Products, settled: Products) -> Panel:
    """Boxes keep the order of the settled tree, so that they do not jump about during a drag."""

    def boxes_of(source: Products) -> np.ndarray:
        return source.keep("boxes", source.tree, lambda: delta_boxes(source.tree))

    boxes, names = boxes_of(products), state_names(products.tree)
    order = np.argsort(-np.nan_to_num(boxes_of(settled)["median"], nan=-1), kind="stable")
    numbers = np.nan_to_num([boxes[name] for name in ("low", "q1", "median", "q3", "high")]).T.round(4)
    return {
        "boxes": [
            {"state": names[at], "steps": int(boxes["edges"][at]), "box": numbers[at].tolist()}
            for at in order.tolist()
        ]
    }


def selection_panel(products: Products) -> Panel:
    """The gate that was selected last, sample by sample. A donor's samples share a ``pair``."""
    if not products.selected:
        return {}
    tree, route = products.tree, products.selected[-1]
    lattice, sheet = tree.counted.lattice, products.study.sheet
    counts = lattice.count_gates(states_of(tree, [route]))[0]
    donors = products.study.roles.individuals
    return gate_numbers(products, [route])[0] | {
        "names": tree.counted.names,
        "in_case": (tree.labels == CASE).tolist(),
        "counts": counts.tolist(),
        "percents": (100 * counts / lattice.cells).tolist(),
        "pairs": sheet[donors[0]].loc[tree.counted.names].fillna("").astype(str).tolist() if donors else [],
    }
