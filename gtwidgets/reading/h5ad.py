"""Studies to and from AnnData, the table of scanpy and pytometry."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, import_extra, remedy
from gtwidgets.gates import Threshold
from gtwidgets.reading.assembly import Options, assemble
from gtwidgets.reading.contents import Contents
from gtwidgets.reading.frames import split_samples
from gtwidgets.reading.tables.small import cell_text
from gtwidgets.reading.tables.thresholds import threshold_rows
from gtwidgets.samples.panel import Panel
from gtwidgets.samples.source import ArraySource, distinct_channels
from gtwidgets.tasks import run_tasks, spans

_KEY = "gtwidgets"
_RUN_CELLS = 1 << 12


def to_anndata(
    cells: pd.DataFrame,
    sheet: pd.DataFrame,
    panel: Panel,
    thresholds: Mapping[str, Threshold],
    transformed: bool,
) -> Any:
    """See `Study.to_anndata`. ``cells`` comes from `Study.to_frame`."""
    anndata = import_extra("anndata", "anndata")
    found = [panel.find(name) for name in cells.columns[1:]]
    codes = cells.iloc[:, 0].cat.codes.to_numpy()
    obs = {}
    for name, column in sheet.items():
        levels, labels = pd.factorize(column)
        obs[str(name)] = pd.Categorical.from_codes(levels[codes], pd.Index(map(str, labels), dtype=object))
    labels = {channel.name: channel.label for channel in panel.channels}
    var = [(marker.channel, labels[marker.channel], marker.kind) for marker in found]
    ours: dict[str, Any] = {"transformed": transformed}
    saved = {marker.name for marker in found}
    if given := {n: cut for n, cut in thresholds.items() if (panel.find(n).base or n) in saved}:
        ours["thresholds"] = {
            name: list(column) for name, column in threshold_rows(given, list(sheet["sample"])).items()
        }
    return anndata.AnnData(
        cells.iloc[:, 1:].to_numpy(),
        obs=pd.DataFrame(obs, index=pd.Index(map(str, range(len(cells))), dtype=object)),
        var=pd.DataFrame(
            var, pd.Index(cells.columns[1:], dtype=object), ["channel", "marker", "kind"], object
        ),
        uns={_KEY: ours},
    )


def read_h5ad(path: Path, options: Options) -> Contents:
    """The values in ``X``, with samples and their descriptions from ``obs``."""
    anndata = import_extra("anndata", "anndata")
    try:
        data = anndata.read_h5ad(path)
    except Exception as error:  # anndata has no error of its own for a file that it cannot read
        raise GatingError(f"{path.name} is not a readable .h5ad file ({error}). Save it again.") from error
    if data.X is None or not data.n_vars:
        raise GatingError(
            f"{path.name} has no values in X. Put the layer to analyse there, and save it again."
        )
    named = {"channel", "marker"} <= set(data.var.columns)
    pairs = (
        zip(data.var["channel"], data.var["marker"], strict=True)
        if named
        else ((n, "") for n in data.var_names)
    )
    channels, renamed = distinct_channels((cell_text(name), cell_text(label), None) for name, label in pairs)
    for note in renamed:
        options.notes.warn(f"In {path.name}, {note}.")
    ours = data.uns.get(_KEY, {})
    if options.transformed is None:
        options = replace(options, transformed=bool(ours.get("transformed")))
    if options.thresholds is None and "thresholds" in ours:
        options = replace(options, thresholds=pd.DataFrame(ours["thresholds"]))
    if "spill" in data.uns.get("meta", {}) and options.wants_own_matrices:
        options.notes.warn(
            f"{path.name} keeps a spillover matrix, but does not say whether X is compensated. X is used "
            "as it is. " + remedy("If it is raw, give the matrix as {}.", compensation=...)
        )
    rows, sheet = split_samples(dict(data.obs.items()), data.n_obs, options, path.name)

    def gather(chosen: Any) -> ArraySource:
        part = data.X[chosen]
        part = part.toarray() if hasattr(part, "toarray") else part
        values = np.empty(part.shape[::-1], np.result_type(np.float32, part.dtype))
        for start, stop in spans(len(part), _RUN_CELLS):  # short runs stay in the processor's cache
            values[:, start:stop] = part[start:stop].T
        return ArraySource(values, channels)

    return assemble(run_tasks(gather, rows), sheet, options)
