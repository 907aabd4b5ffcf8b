"""Say which columns of the sheet, and which of the files' settings, go with the groups."""

import numpy as np
import pandas as pd

from gtwidgets.errors import remedy
from gtwidgets.outcomes.factors import (
    CONFOUNDED_SHARE,
    Factor,
    beyond_chance,
    explained,
    is_mixed,
    kinds,
    one_by_one,
)
from gtwidgets.samples.roles import role_remedy

_MOST_LEVELS = 4  # a column with more distinct numbers is a measurement


def batch_caveat(batch: Factor, labels: np.ndarray, allowed_for: bool) -> str | None:
    """``allowed_for`` says whether the groups are compared inside its batches."""
    if allowed_for and not is_mixed(batch.codes, labels).any():
        return (
            _complete(batch, labels) + " If you know that the runs are comparable, " + role_remedy(batch=None)
        )
    if not _is_kinds(batch) and not allowed_for:
        return None
    if not is_mixed(batch.codes, labels).any():
        return _complete(batch, labels)
    if not _goes_with(batch.codes, labels):
        return None
    if allowed_for:
        return _partial(batch, labels) + "which p-values allow for. Group means, enrichment and AUC do not."
    return _partial(batch, labels) + "so a difference may be due to it."


def column_caveat(column: Factor, labels: np.ndarray, may_be_survival: bool) -> str | None:
    """The caveat on a column that takes no part in the design. Blank samples are passed over."""
    codes, labels = column.codes[column.known], labels[column.known]
    if kinds(codes) < 2 or kinds(labels) < 2:
        return None
    doubt = f"The column {column.name} goes with {_compared(labels)}, so a difference may be due to it. "
    if column.numbers is not None and kinds(codes) > _MOST_LEVELS:
        if not _rises_with(column.numbers[column.known], labels):
            return None
        if may_be_survival:
            return (
                f"The column {column.name} goes with {_compared(labels)}. If it is a survival time, that is "
                "no fault, and adjusting for it would hide real differences. If not, it may cause one. "
            ) + _allow(adjust_for=column.name)
        return doubt + _allow(adjust_for=column.name)
    if not _is_kinds(column):
        return None
    if not is_mixed(codes, labels).any():
        return _complete(column, labels)
    if _goes_with(codes, labels):
        return doubt + _allow(within=column.name)
    return None


def _allow(**setting: str) -> str:
    return remedy("To allow for it, use {}.", prediction="A model cannot allow for it.", **setting)


def _is_kinds(factor: Factor) -> bool:
    """Whether it sorts the samples into kinds, rather than naming them."""
    return bool(2 * kinds(factor.codes[factor.known]) <= factor.known.sum())


def _goes_with(codes: np.ndarray, labels: np.ndarray) -> bool:
    return beyond_chance(explained(codes, labels), len(codes), kinds(codes)) >= CONFOUNDED_SHARE


def _rises_with(numbers: np.ndarray, labels: np.ndarray) -> bool:
    share = max(np.corrcoef(pd.Series(numbers).rank(), own)[0, 1] ** 2 for own in one_by_one(labels))
    return beyond_chance(share, len(numbers), 2) >= CONFOUNDED_SHARE


def _complete(factor: Factor, labels: np.ndarray) -> str:
    differing = "both" if labels.dtype == bool else "different outcomes"
    return (
        f"The {factor.name} is completely confounded with {_compared(labels)}: no {factor.name} has "
        f"samples of {differing}, so no test can tell what causes a difference."
    )


def _partial(factor: Factor, labels: np.ndarray) -> str:
    return f"The {factor.name} is partly confounded with {_compared(labels)}, "


def _compared(labels: np.ndarray) -> str:
    return "the outcome" if labels.dtype.kind == "f" else "the groups"
