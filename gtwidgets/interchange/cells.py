"""Each gate's cells as FCS files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gtwidgets.errors import GatingError, listing
from gtwidgets.files import file_stems, final_place
from gtwidgets.files.receipts import is_ours
from gtwidgets.gates import Gate
from gtwidgets.interchange.fcs_writer import write_sample
from gtwidgets.interchange.signature import FCS_KEYWORD
from gtwidgets.interchange.tables import headings
from gtwidgets.reading.fcs.source import FcsSource
from gtwidgets.study.study import Study
from gtwidgets.tasks import run_tasks

MAX_FILES = 10_000


def write_cells(gates: Sequence[Gate], study: Study, path: Path) -> None:
    """Each gate's cells, as FCS files.

    One gate in one sample goes to the path itself. Otherwise "cells.fcs" makes a folder "cells", with a
    folder for each gate and a file for each sample that has cells in it.
    """
    counts = study.counts(gates).to_numpy()
    if not counts.any():
        raise GatingError(f"No sample has a cell in {listing(gates)}, so there is nothing to write.")
    if counts.size > MAX_FILES:
        raise GatingError(
            f"That could make {counts.size:,} files; the limit is {MAX_FILES:,}. Take fewer gates."
        )
    folders = file_stems(name.replace("<=", " le ").replace(">", " gt ") for name in headings(gates))
    stems = file_stems(study.names)

    def write(place: tuple[int, ...]) -> None:
        row, column = place
        file = path if counts.size == 1 else path.with_suffix("") / folders[column] / f"{stems[row]}.fcs"
        if not counts[place]:
            if (earlier := final_place(file)).exists() and not is_ours(earlier):
                raise GatingError(
                    f"{gates[column]} has no cells in {study.names[row]}, so the earlier {earlier} would "
                    "pass for part of this export. Delete it, or choose another name."
                )
            return
        text = " / ".join(map(str, [*study.pre_gates, gates[column]]))
        write_sample(file, study.tubes[row].within(gates[column]), study, {FCS_KEYWORD: text})
        if FcsSource(file).n_events != counts[place]:
            raise GatingError(f"{file.name} did not read back as it was written, so nothing was exported.")

    run_tasks(write, list(np.ndindex(counts.shape)), "Writing")
