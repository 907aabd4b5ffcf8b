"""Gates as tables: one row for each sample, or one for each cell."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError
from gtwidgets.files import as_text, write_csv
from gtwidgets.gates import And, Gate
from gtwidgets.interchange.hierarchy import numbered
from gtwidgets.reading.tables.text import cell_text
from gtwidgets.samples.sample import Sample
from gtwidgets.study.study import GateLike, Study
from gtwidgets.tasks import progress, run_tasks


def write_sample_table(gates: Sequence[Gate], study: Study, path: Path) -> None:
    """Percentages and counts by sample, for Prism.

    Samples of one group are adjacent, so that each group can be pasted as a block.
    """
    samples, counts = study.samples.drop(columns="file", errors="ignore"), study.counts(gates)
    names = headings(gates)
    percents = 100 * counts.div(study.n_cells.where(study.n_cells > 0), axis=0)
    parts = [
        samples,
        percents.set_axis([f"{name} (%)" for name in names], axis=1),
        counts.set_axis([f"{name} (cells)" for name in names], axis=1),
    ]
    groups = pd.factorize(samples["group"])[0] if "group" in samples else np.zeros(len(samples))
    write_csv(pd.concat(parts, axis=1).iloc[np.argsort(groups, kind="stable")], path)


def membership(
    gates: GateLike | Iterable[GateLike] | pd.DataFrame, study: Study, rows: pd.Series | None = None
) -> pd.DataFrame:
    """Which cells are in which gates, with a boolean column for each gate.

    By default the rows are those of `Study.to_frame`, after the columns ``sample`` and ``event`` (the cell's
    row in its sample, from 0). To match a table of your own, give its column of sample names as ``rows``,
    such as ``adata.obs["sample"]``. The result then has its index, and is False outside the pre-gates.
    """
    chosen = study.gates(gates)
    parts = run_tasks(lambda tube: list(_marks(chosen, tube)), study.tubes, "Gating")
    events, inside = (np.concatenate(arrays, axis=-1) for arrays in zip(*sum(parts, []), strict=True))
    table = pd.DataFrame(inside.T, columns=headings(chosen), copy=False)
    codes = np.repeat(np.arange(len(parts)), [sum(len(rows) for rows, _ in part) for part in parts])
    table.insert(0, "event", events)
    table.insert(0, "sample", pd.Categorical.from_codes(codes, study.names))
    return table if rows is None else _aligned(table, study, pd.Series(rows))


def write_anndata(gates: Sequence[Gate], study: Study, path: Path) -> None:
    """AnnData, with each cell's gates in obs."""
    data = study.to_anndata()
    for name, inside in membership(gates, study).iloc[:, 2:].items():
        data.obs[str(name).replace("/", "_")] = inside.to_numpy()  # HDF5 reads a slash as a path
    data.write_h5ad(path)


def write_membership(gates: Sequence[Gate], study: Study, path: Path) -> None:
    """Each cell's gates, as a table."""
    write_csv(pd.DataFrame(columns=["sample", "event", *headings(gates)]), path)
    for tube in progress(study.tubes, "Writing", len(study.tubes)):
        for events, inside in _marks(gates, tube):
            rows = pd.DataFrame(inside.T.view(np.uint8))
            rows.insert(0, "event", events)
            rows.insert(0, "sample", as_text(tube.name))
            rows.to_csv(path, mode="a", header=False, index=False)


def headings(gates: Sequence[Gate]) -> list[str]:
    """The gates' texts, numbered where two read alike, as before and after a threshold was moved."""
    names = dict.fromkeys(["sample", "event"])
    for gate in gates:
        names[numbered(str(gate), lambda name: name not in names)] = None
    return list(names)[2:]


def _aligned(table: pd.DataFrame, study: Study, rows: pd.Series) -> pd.DataFrame:
    inside = np.zeros((len(rows), table.shape[1] - 2), dtype=bool)
    codes, names = pd.factorize(rows)
    groups = pd.Series(codes).groupby(codes).indices
    places = {cell_text(name): groups[code] for code, name in enumerate(names)}
    for tube, (_, part) in zip(study.tubes, table.groupby("sample", observed=False), strict=True):
        own = places.get(tube.name, np.zeros(0, dtype=int))
        if len(own) not in (tube.source.n_events, len(part)):
            raise GatingError(
                f"rows has {len(own):,} cells of {tube.name}, and the study {tube.source.n_events:,}. "
                "Give the sample column of the table that the study came from."
            )
        inside[own if len(own) == len(part) else own[part["event"]]] = part.iloc[:, 2:]
    return pd.DataFrame(inside, index=rows.index, columns=table.columns[2:])


def _marks(gates: Sequence[Gate], tube: Sample) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for events in tube.blocks(And(tuple(gates)).dimensions()):
        inside = np.array([gate.contains(events) for gate in gates], dtype=bool)
        yield events.positions, inside.reshape(len(gates), len(events))
