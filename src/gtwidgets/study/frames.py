"""Studies from tables that are already in memory."""

from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.study.events import Sample
from gtwidgets.study.source import ArraySource, Channel
from gtwidgets.study.study import Study


def study_from_frame(cells: pd.DataFrame, samples: Any = None, **options: Any) -> Study:
    markers = [name for name in cells.select_dtypes("number").columns if name != "sample"]
    channels = tuple(Channel(str(name)) for name in markers)
    parts = {str(name): part for name, part in cells.groupby("sample", sort=False, observed=True)}
    names = list(parts) if samples is None else [str(name) for name in samples["sample"]]
    members = [
        Sample(n, ArraySource(np.ascontiguousarray(parts[n][markers].to_numpy().T), channels)) for n in names
    ]
    return Study(members, samples, **options)
