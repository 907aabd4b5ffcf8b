"""Whether the parts of a table are samples or populations, as the markers tell it.

Every sample holds much the same mixture of cells, so the samples explain little of the markers' variance.
Populations are defined by markers, and explain much. In ten cohorts, samples explained at most a third of it,
and populations or eight clusters over 40 %. Fewer parts explain less, of either kind.
"""

from typing import Literal

import numpy as np
import pandas as pd

from gtwidgets.reading.scale import ARCSINH_TOP

Likeness = Literal["samples", "unclear", "populations"]

_MOST_EXPLAINED = 0.4  # of all markers' variance, by many samples
_MANY = 5
_MOST_OF_ONE = (0.45, 0.7)  # of any one marker's ranks, by a few samples and by many. A gate explains more.
_LARGEST_SAMPLE = 0.8  # of the cells
_FEWEST_OTHERS = 20  # cells outside the largest part, to judge by


def likeness(codes: np.ndarray, markers: np.ndarray) -> Likeness:
    """``codes`` numbers each cell's part, and ``markers`` is (markers, cells)."""
    _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    is_lopsided = sizes.max() >= _LARGEST_SAMPLE * len(codes)
    if is_lopsided:
        # Small parts explain little, whatever they are, so the large one is thinned to their size.
        in_largest, others = codes == sizes.argmax(), len(codes) - sizes.max()
        if others < _FEWEST_OTHERS:
            return "unclear"
        kept = ~in_largest
        kept[np.random.default_rng(0).choice(np.flatnonzero(in_largest), others, replace=False)] = True
        codes, markers, sizes = codes[kept], markers[:, kept], np.bincount(codes[kept])
    between, total = _variances(codes, sizes, _on_display_scale(markers))
    if not total.any():
        return "unclear"
    explained = between.sum() / total.sum()
    between, total = _variances(codes, sizes, pd.DataFrame(markers.T).fillna(0).rank().to_numpy().T)
    of_one = np.max(between[total > 0] / total[total > 0], initial=0)
    if explained >= _MOST_EXPLAINED:
        return "populations"
    is_little = explained < _MOST_EXPLAINED * min(1, (len(sizes) - 1) / (_MANY - 1))
    is_no_gate = of_one < _MOST_OF_ONE[len(sizes) >= _MANY]
    may_be_flag = is_lopsided and len(sizes) == 2
    return "samples" if is_little and is_no_gate and not may_be_flag else "unclear"


def _on_display_scale(markers: np.ndarray) -> np.ndarray:
    """Roughly so, whatever their units: bright cells would otherwise be all of the variance."""
    values = np.nan_to_num(markers.astype(np.float64), posinf=0, neginf=0)
    top = np.quantile(np.abs(values), 0.98)
    return values if top < ARCSINH_TOP else np.arcsinh(values / (top / 50))


def _variances(codes: np.ndarray, sizes: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each marker's variance between the parts, less what chance gives, and its whole variance."""
    centred = values - values.mean(axis=1, keepdims=True)
    total = centred.var(axis=1)
    squares = np.array([(np.bincount(codes, row) ** 2 / sizes).sum() for row in centred])
    return (squares - (len(sizes) - 1) * total) / len(codes), total
