"""Cells' labels in FCS, which holds only numbers: a last channel has codes, and a keyword their texts."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd

from gtwidgets.samples.source import Annotation


def levels_keyword(number: int) -> str:
    """The keyword that marks a channel as an annotation. It holds a JSON list, empty for plain numbers."""
    return f"GTWIDGETS_P{number}LEVELS"


def encoded(column: Annotation) -> tuple[np.ndarray, str]:
    """The numbers to store, and the keyword's value."""
    if isinstance(column, np.ndarray) and column.dtype != bool:
        return column, "[]"
    texts = pd.Categorical(column)
    return texts.codes, json.dumps(list(map(str, texts.categories)) or [""])


def stored_levels(keywords: Mapping[str, str], n_channels: int) -> list[list[str]]:
    """The texts of each of a file's last channels that is an annotation."""
    found: list[list[str]] = []
    for number in range(n_channels, 1, -1):
        try:
            levels = json.loads(keywords[levels_keyword(number)])
            found.insert(0, list(dict.fromkeys(map(str, levels))))
        except (KeyError, TypeError, ValueError):
            break
    return found


def decoded(numbers: np.ndarray, levels: list[str]) -> Annotation:
    if not levels:
        return numbers
    codes = np.where((numbers >= 0) & (numbers < len(levels)), numbers, -1).astype(np.int64)
    return pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object))
