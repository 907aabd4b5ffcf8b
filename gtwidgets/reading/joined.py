"""Files that are to count as one sample each, but were joined from several."""

from collections.abc import Iterator, Sequence
from itertools import chain

import pandas as pd

from gtwidgets.errors import GatingError, listing
from gtwidgets.reading.annotations import describes_samples
from gtwidgets.reading.guessing import shuffled_splits, splits_by_name, splits_in_runs, splits_of_counters
from gtwidgets.reading.keys import Keys, Split
from gtwidgets.reading.pooled import named_split
from gtwidgets.reading.sheets import YES
from gtwidgets.reading.spellings import spelling_key
from gtwidgets.reading.tables.cells import CsvSource
from gtwidgets.reading.tables.text import header_key
from gtwidgets.samples.notes import Notes
from gtwidgets.samples.roles import ANIMALS, PEOPLE, columns_called
from gtwidgets.samples.source import Source

_IF_MEANT = "If they are meant to count as one sample, give the file a yes in a column pooled of the sheet."


def joining_column(source: Source) -> str | None:
    """The column that shows a file's cells to be of several samples, if any does."""
    keys = Keys.of(source)
    named = named_split(keys)
    for split in [named] if named else _telling_splits(keys):
        if len(set(map(spelling_key, split.samples))) > 1:
            return split.columns[0]
    return None


def check_single_samples(sources: Sequence[Source], sheet: pd.DataFrame, notes: Notes) -> None:
    """Refuse a joined file, unless its row of the sheet has a yes under "pooled"."""
    answers = next((sheet[name] for name in sheet if header_key(name) == "pooled"), [""] * len(sheet))
    singles = [
        (file, source)
        for file, source, answer in zip(sheet["file"], sources, answers, strict=True)
        if str(answer).casefold() not in YES
    ]
    for file, source in singles:
        if isinstance(source, CsvSource) and source.repeats_header and not named_split(Keys.of(source)):
            raise GatingError(
                f"The header of {file} is repeated further down, so it seems to be several samples' files "
                f"joined. Save one file for each sample. {_IF_MEANT}"
            )
    if not any(source.annotations for source in sources) and not Keys.of(sources[0]).names:
        return  # the samples share their channels, and all are measured
    for file, source in singles:
        if column := joining_column(source):
            raise GatingError(
                f"The cells in {file} come from several samples, as its column {column} shows. Save one file "
                f"for each sample, or read that file alone, with no sheet that lists it. {_IF_MEANT}"
            )
    if singles:
        _report_shuffled(*max(singles, key=lambda single: single[1].n_events), notes)


def _telling_splits(keys: Keys) -> Iterator[Split]:
    """A cell's tissue or batch may differ within a sample. Its donor or its tube may not."""
    for split in splits_by_name(keys):
        name = split.columns[0]
        if not describes_samples(name) or columns_called([name], (*PEOPLE, *ANIMALS)):
            yield split
    for split in chain(splits_in_runs(keys), splits_of_counters(keys)):
        is_in_one_piece = len(split.runs) == len(split.names)  # unlike the good stretches of a run
        if is_in_one_piece and (describes_samples(split.columns[0]) or keys.likeness(split) == "samples"):
            yield split


def _report_shuffled(file: str, source: Source, notes: Notes) -> None:
    """A study's files have the same columns, so one is looked at. The values alone refuse no file."""
    keys = Keys.of(source)
    if named_split(keys):
        return
    if columns := [s.columns[0] for s in shuffled_splits(keys) if not describes_samples(s.columns[0])]:
        notes.warn(
            f"Each file is read as one sample, though in {file}, {listing(columns)} may tell several samples "
            "apart. If so, save one file for each sample. If not, add a column called pooled to the sample "
            "sheet, and put yes in it."
        )
