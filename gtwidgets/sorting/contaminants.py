"""Which cells a gate takes in besides its targets."""

import numpy as np
import pandas as pd

from gtwidgets.sorting.pool import Pool
from gtwidgets.sorting.target import Target
from gtwidgets.study.study import Study

_MOST_LABELS = 200  # a column with more names cells, and not populations
_PLAIN_SHIFT = 0.6  # standard deviations
_MOST_MARKERS = 3


def by_label(study: Study, target: Target, pool: Pool, gated: np.ndarray) -> pd.Series:
    """Each label's share of the gated cells, targets left out: in the target's column, or the only one."""
    columns = [target.column] if target.column else study.annotations
    labels = study.annotation(columns[0]) if len(columns) == 1 else None
    if labels is None or not 1 < labels.nunique() <= _MOST_LABELS:
        return pd.Series(dtype=float, name="share")
    strays = gated & ~pool.wanted
    starts = (study.n_cells.cumsum() - study.n_cells)[list(pool.names)].to_numpy()
    found = labels.iloc[starts[pool.samples[strays]] + pool.rows[strays]].astype(object).fillna("no label")
    weights = pd.Series(pool.weights[strays], name="share").groupby(found.to_numpy(), sort=False).sum()
    return (weights / pool.weights[gated].sum()).sort_values(ascending=False).rename_axis(labels.name)


def by_marker(pool: Pool, gated: np.ndarray) -> list[str]:
    """The markers in which the other gated cells differ most from the gated targets, as in "less CD4"."""
    means, variances = [], []
    for cells in (gated & ~pool.wanted, gated & pool.wanted):
        places, weights = pool.places.compress(cells, axis=1), pool.weights[cells]
        means.append(np.average(places, axis=1, weights=weights))
        variances.append(np.average((places - means[-1][:, None]) ** 2, axis=1, weights=weights))
    shifts = (means[0] - means[1]) / np.sqrt(np.mean(variances, axis=0) + 1)
    error = np.sqrt(sum(1 / np.count_nonzero(gated & side) for side in (pool.wanted, ~pool.wanted)))
    needed = max(_PLAIN_SHIFT, 3 * error)
    plain = [m for m in np.argsort(-np.abs(shifts))[:_MOST_MARKERS] if abs(shifts[m]) > needed]
    return [f"{'more' if shifts[m] > 0 else 'less'} {pool.markers[m].name}" for m in plain]
