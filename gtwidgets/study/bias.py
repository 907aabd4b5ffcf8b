"""Whether thresholds that differ by sample also differ by group, which fakes a difference in every gate."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from gtwidgets.errors import listing
from gtwidgets.gates import BySample
from gtwidgets.study.labels import Labels
from gtwidgets.study.study import Study

_SURE = 1.96  # standard deviations


def group_bias(study: Study, markers: Iterable[str], names: Sequence[str], sides: np.ndarray) -> list[str]:
    """A sentence on the thresholds that follow any of (samples, comparisons) ``sides``, or nothing.

    They are checked overall, and inside each batch, donor and pair.
    The thresholds of the pre-gates count too.
    """
    cuts = {c.marker: c.threshold for c in study.settled if c.marker} | study.cuts(markers)
    varying = {marker: cut for marker, cut in cuts.items() if isinstance(cut, BySample)}
    if not varying:
        return []
    sheet = study.sheet.loc[list(names)]
    within = filter(None, [study.roles.batch, *study.roles.individuals])
    levels = [pd.factorize(sheet[column])[0] for column in within]
    biased = [
        marker
        for marker, cut in varying.items()
        if any(
            _follows(np.array([cut[name] for name in names]), side, level)
            for side in sides.T
            for level in [np.zeros(len(names)), *levels]
        )
    ]
    if not biased:
        return []
    which = listing(map(Labels(study), biased), 60)
    return [
        f"The threshold of {which} differs between the groups, which by itself makes gates "
        "differ. Use one threshold for all samples, or one for each batch if the batches hold both groups."
    ]


def _follows(cuts: np.ndarray, first: np.ndarray, levels: np.ndarray) -> bool:
    """Whether, inside the levels, one group's cuts are always the higher or are so beyond chance."""
    alike = levels[:, None] == levels
    signs = np.sign(cuts[:, None] - cuts) * alike
    pairs = signs[first][:, ~first][alike[first][:, ~first]]
    if len(pairs) >= 2 and abs(pairs.sum()) == len(pairs):
        return True
    # The Mann-Whitney statistic, summed over the levels, against its spread under relabelling.
    ranks, size = signs.sum(axis=1), alike.sum(axis=1)
    ones = alike[:, first].sum(axis=1)
    variance = np.sum(ranks**2 * ones * (size - ones) / (size * np.maximum(size - 1, 1)))
    return bool(abs(pairs.sum()) > _SURE * np.sqrt(variance))
