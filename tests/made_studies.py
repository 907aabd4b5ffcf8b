"""Small studies of independent markers, in the groups x and y."""

import numpy as np
import pandas as pd

import gtwidgets as gt


def study_of(shares, cells=400, seed=0, **sheet):
    """Independent markers, with ``shares[sample][marker]`` of the cells positive."""
    rng, sizes = np.random.default_rng(seed), np.broadcast_to(cells, len(shares))
    names, markers = [f"s{n}" for n in range(len(shares))], list("ABCDEF"[: len(shares[0])])
    values = np.concatenate([rng.random((n, len(row))) < row for n, row in zip(sizes, shares, strict=True)])
    frame = pd.DataFrame(1000.0 * values, columns=markers).assign(sample=np.repeat(names, sizes))
    return gt.Study.from_frame(
        frame, pd.DataFrame({"sample": names, **sheet}), thresholds=dict.fromkeys(markers, 500)
    )


def noisy(cases, controls, seed=0, lift=0.15, cells=400, **sheet):
    shares = np.random.default_rng(seed).uniform(0.2, 0.5, (cases + controls, 4))
    shares[:cases, 0] += lift
    return study_of(shares, cells, seed, group=["x"] * cases + ["y"] * controls, **sheet)


def grown(study, **settings):
    return gt.grow_tree(study, "x", "y", **settings)
