"""Raw samples whose every event is of a known kind, for the tests of cleaning."""

import numpy as np
import pandas as pd

import gtwidgets as gt
from gtwidgets.gates import And

# The median of each channel that is not dark. Width is area over height.
FLOW = {
    "T": {"FSC-A": 70e3, "SSC-A": 20e3, "CD3": 9e3},
    "B": {"FSC-A": 66e3, "SSC-A": 19e3, "CD19": 8e3},
    "monocyte": {"FSC-A": 115e3, "SSC-A": 65e3, "CD14": 15e3, "width": 1.1},
    "granulocyte": {"FSC-A": 100e3, "SSC-A": 150e3, "width": 1.12},
    "blast": {"FSC-A": 150e3, "SSC-A": 50e3, "CD3": 9e3, "width": 1.25},
    "debris": {"FSC-A": 14e3, "SSC-A": 8e3, "spread": 0.45},
    "dead": {"FSC-A": 50e3, "SSC-A": 30e3, "CD3": 5e3, "Viability": 25e3},
    "doublet": {"FSC-A": 140e3, "SSC-A": 40e3, "CD3": 9e3, "CD19": 8e3, "width": 1.7},
}
MASS = {
    "T": {"DNA1": 400, "CD3": 150},
    "granulocyte": {"DNA1": 560, "CD66": 200, "Cisplatin": 8},
    "dividing": {"DNA1": 800, "CD3": 150},
    "debris": {"DNA1": 15, "spread": 0.8, "Event_length": 14},
    "bead": {"Ce140Di": 1800, "Eu151Di": 2000, "Lu175Di": 2500},
    "dead": {"DNA1": 380, "Cisplatin": 500},
    "doublet": {"DNA1": 830, "CD3": 150, "CD66": 200, "Event_length": 52},
}


def flow_events(mix, seed=0, events=5000, **changes):
    """``mix`` gives the share of each kind of event, and ``changes`` other medians for a kind."""
    rng, kinds, median = _draw(FLOW, mix, seed, events, changes)
    size = rng.lognormal(0, median("spread", 0.1))
    cells = {name: median(name, 0) * size * rng.lognormal(0, 0.06, events) for name in ("FSC-A", "SSC-A")}
    cells["FSC-H"] = cells["FSC-A"] / median("width", 1) / rng.lognormal(0.1, 0.025, events)
    for name in ("CD3", "CD19", "CD14", "Viability"):
        cells[name] = median(name, 60) * rng.lognormal(0, 0.4, events) + rng.normal(0, 90, events)
    return _table(cells, rng, kinds).clip(upper=262_143)


def mass_events(mix, seed=0, events=5000, **changes):
    rng, kinds, median = _draw(MASS, mix, seed, events, changes)
    cells = {"DNA1": median("DNA1", 0.3) * rng.lognormal(0, median("spread", 0.17))}
    for name in ("CD3", "CD66", "Cisplatin", "Ce140Di", "Eu151Di", "Lu175Di"):
        cells[name] = median(name, 1) * rng.lognormal(0, 0.4, events)
    cells = {name: rng.poisson(mean).astype(float) for name, mean in cells.items()}
    cells["Event_length"] = np.round(median("Event_length", 26) * rng.lognormal(0, 0.16, events))
    return _table(cells, rng, kinds)


def study_of(*tables, groups=None, **options):
    names = [f"s{n}" for n in range(len(tables))]
    cells = pd.concat([table.assign(sample=name) for name, table in zip(names, tables, strict=True)])
    sheet = None if groups is None else pd.DataFrame({"sample": names, "group": list(groups)})
    return gt.Study.from_frame(cells.reset_index(drop=True), sheet, **options)


def kept(*tables, **options):
    """The share of each kind of event that the clean-up gates keep."""
    study = study_of(*tables, **options)
    gate = And(study.pre_gates)
    inside = np.concatenate([tube.root.mask(gate) for tube in study.tubes])
    return pd.Series(inside).groupby(np.concatenate([table.index for table in tables])).mean()


def _draw(known, mix, seed, events, changes):
    rng = np.random.default_rng(seed)
    shares = np.array(list(mix.values()))
    drawn = rng.choice(len(mix), events, p=shares / shares.sum())
    described = [known.get(kind, {}) | changes.get(kind, {}) for kind in mix]

    def median(name, default):
        return np.array([kind.get(name, default) for kind in described], dtype=float)[drawn]

    return rng, np.array(list(mix))[drawn], median


def _table(cells, rng, kinds):
    time = np.cumsum(rng.exponential(1, len(kinds)))
    return pd.DataFrame({**cells, "Time": time}, index=kinds)
