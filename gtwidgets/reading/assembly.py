"""From sources and a joined sample sheet to a study's contents: the step that every reader ends with."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from gtwidgets.errors import GatingError, listing, remedy
from gtwidgets.gates import Spillover
from gtwidgets.reading.annotations import part_annotations
from gtwidgets.reading.bookkeeping import find_bookkeeping
from gtwidgets.reading.contents import Contents
from gtwidgets.reading.fcs.text import GATED, is_compensated_lmd, is_from_table
from gtwidgets.reading.glimpse import Glimpse
from gtwidgets.reading.marker_tables import read_labels
from gtwidgets.reading.scale import is_transformed
from gtwidgets.reading.spillover import fit_spillover, own_spillover, read_spillover
from gtwidgets.samples.channel_names import copies, is_mass, is_unmixed, raw_name
from gtwidgets.samples.consistency import check_tubes
from gtwidgets.samples.notes import Notes
from gtwidgets.samples.sample import Sample
from gtwidgets.samples.source import ArraySource, FileSource, Source
from gtwidgets.tasks import memory_available

MAX_RESIDENT_BYTES = 1 << 30
UNUSABLE_MATRIX = remedy("Give the right matrix as {}, ", compensation="matrix.csv") + remedy(
    "or analyse the values as they are stored with {}.", compensation="none"
)


@dataclass(frozen=True)
class Options:
    """What the user asked of `read_study`, which describes each, and the notes gathered so far."""

    samples: Any = None
    thresholds: Any = None
    markers: Any = None
    compensation: Any = None
    transformed: bool | None = None
    resident: bool | None = None
    roles: Any = None
    clean: bool = True
    notes: Notes = field(default_factory=Notes)
    paths: set[Path] = field(default_factory=set)  # of all files given or found, whether read or left out

    def __post_init__(self) -> None:
        for given in (self.samples, self.thresholds, self.markers, self.compensation):
            if isinstance(given, str | os.PathLike):
                self.paths.add(Path(given).expanduser().absolute())

    @property
    def wants_own_matrices(self) -> bool:
        return self.compensation is None or self.compensation is True or self.says("own")

    def says(self, word: str) -> bool:
        """Whether ``compensation`` is a word, and so names no file."""
        return isinstance(self.compensation, str) and self.compensation.casefold() == word

    def keeps(self, n_bytes: int) -> bool:
        """Whether events of this size are to be held in memory."""
        if self.resident is not None:
            return bool(self.resident)
        return n_bytes <= min(MAX_RESIDENT_BYTES, memory_available() // 4)


def assemble(
    sources: Sequence[Source],
    sheet: pd.DataFrame,
    options: Options,
    *,
    matrices: Sequence[Spillover | None] | None = None,
    from_text: bool = False,
) -> Contents:
    """``sheet`` comes from `join_sheet`, with a row for each source. ``matrices`` replace the files' own.

    ``from_text`` says that the events come from CSV files, which alone can hold FlowJo's channel values.
    """
    notes = options.notes
    if not sources:
        raise GatingError("No sample is left to read. Include at least one in the sample sheet.")
    names = list(sheet["sample"])
    files = [source.path.name if source.path else name for name, source in zip(names, sources, strict=True)]
    _report_doubts(sources, files, notes)
    spillovers = _spillovers(sources, options, matrices)
    resident = _is_resident(sources, spillovers, options)
    tubes = [Sample(*own, resident) for own in zip(names, sources, spillovers, strict=True)]
    labels = {} if options.markers is None else read_labels(options.markers, sources[0].channels, notes)
    check_tubes(tubes, labels)

    glimpse = Glimpse(sources, labels)
    sheet, annotations = part_annotations(sources, sheet, notes)
    kinds, sheet = find_bookkeeping(glimpse, sheet, labels, notes)
    transformed = options.transformed
    if transformed is None:
        transformed = is_transformed(
            glimpse, kinds, files, notes, has_matrix=any(spillovers), from_text=from_text
        )
    if not options.wants_own_matrices and spillovers[0]:  # the user's matrix replaces the one behind a copy
        kinds |= dict.fromkeys(copies(list(glimpse.kinds)).values(), "duplicate")
    else:
        _report_copies(glimpse, notes)
    if options.wants_own_matrices and not any(spillovers) and not transformed:
        _report_no_matrix(glimpse, notes)
    return Contents(
        tuple(replace(tube, kinds=kinds, annotations=annotations) for tube in tubes),
        _with_groups(sheet, notes),
        labels,
        options.thresholds,
        bool(transformed),
        notes,
        roles=options.roles,
        clean=options.clean and not all(GATED.items() <= source.keywords.items() for source in sources),
        tables=tuple(options.paths),
    )


def _report_doubts(sources: Sequence[Source], files: Sequence[str], notes: Notes) -> None:
    doubts = defaultdict(list)
    for file, source in zip(files, sources, strict=True):
        if not source.n_events:
            raise GatingError(f"{file} has no events. Leave it out.")
        for doubt in getattr(source, "notes", ()):
            doubts[doubt].append(file)
    for doubt, where in doubts.items():
        notes.warn(f"In {listing(dict.fromkeys(where), 4)}, {doubt}.")


def _report_copies(glimpse: Glimpse, notes: Notes) -> None:
    if duplicates := [name for name, kind in glimpse.kinds.items() if kind == "duplicate"]:
        notes.add(
            "Some channels appear twice, so the compensated or untransformed copy is used. The others are "
            f"searched only if you name them: {listing(duplicates)}."
        )


def _report_no_matrix(glimpse: Glimpse, notes: Notes) -> None:
    """Spillover makes cells look positive for two markers. Only an FCS file could have had a matrix."""
    keywords, stains = glimpse.sources[0].keywords, glimpse.stains
    needless = any(is_mass(c.name) or is_unmixed(c) or raw_name(c.name) != c.name for c in stains)
    needless = needless or is_compensated_lmd(keywords)
    if is_from_table(keywords) or needless or copies(list(glimpse.kinds)) or len(stains) < 2:
        return
    tell = notes.warn if keywords.get("$CYT") else notes.add
    tell(
        "Nothing was compensated, as the files hold no spillover matrix. "
        + remedy("If the values are raw, give one as {}. ", compensation="matrix.csv")
        + remedy("If they are compensated or unmixed already, say {}.", compensation="none")
    )


def _with_groups(sheet: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    for column in sheet.columns:  # as CATALYST's and many other sheets call it
        if "group" not in sheet and column.casefold() == "condition" and sheet[column].notna().all():
            sheet = sheet.assign(group=sheet[column])
            notes.add(f"The groups are those of the column {column}.")
    return sheet


def _is_resident(sources: Sequence[Source], spillovers: Sequence[Spillover | None], options: Options) -> bool:
    size = sum(map(_bytes_held, sources, spillovers))
    resident = options.keeps(size)
    if not resident and options.resident is None and not isinstance(sources[0], ArraySource):
        options.notes.add(
            f"The events would take {size / 1e9:.1f} GB of memory, so they are read from disk as needed."
        )
    return resident


def _spillovers(
    sources: Sequence[Source], options: Options, matrices: Sequence[Spillover | None] | None
) -> Sequence[Spillover | None]:
    given = options.compensation
    if given is False or options.says("none"):
        options.notes.add("No compensation is applied, as asked.")
        return [None] * len(sources)
    if options.wants_own_matrices:
        try:
            own = list(map(own_spillover, sources)) if matrices is None else matrices
        except GatingError as error:
            raise GatingError(f"{error} " + UNUSABLE_MATRIX) from error
        lacking = [s.path.name for s, matrix in zip(sources, own, strict=True) if matrix is None and s.path]
        if any(own) and lacking:
            if given is None:
                raise GatingError(
                    f"There is no spillover matrix for {listing(lacking)}, but there is for the other files. "
                    "That alone can make samples differ. Put no in the sample sheet's column include to "
                    "leave these out, "
                    + remedy("or give one matrix for all as {}. ", compensation="matrix.csv")
                    + remedy("If their values are compensated already, say {}.", compensation="own")
                )
            options.notes.add(f"There is no matrix for {listing(lacking)}, whose values are used as stored.")
        if any(own) and options.transformed:
            raise GatingError(
                "The values are said to be transformed, yet the files carry a spillover matrix, which suits "
                "only raw values. "
                + remedy("If they were compensated before the transform, add {}.", compensation="none")
            )
        return own
    if options.transformed:
        raise GatingError(
            "Transformed values cannot be compensated. Leave out the matrix, or use raw values."
        )
    matrix = given if isinstance(given, Spillover) else read_spillover(given)
    fitted = {s.channels: s for s in reversed(sources)}
    by_panel = {channels: fit_spillover(matrix, source) for channels, source in fitted.items()}
    options.notes.add(f"Compensated with the given matrix of {len(matrix.channels)} channels.")
    return [by_panel[source.channels] for source in sources]


def _bytes_held(source: Source, spillover: Spillover | None) -> int:
    """Compensated values are held as float64."""
    dtype = source.dtype if isinstance(source, FileSource) else source.read([], 0, 0).dtype
    width = 8 if spillover else dtype.itemsize
    return source.n_events * len(source.channels) * width
