"""Find a study's files in a folder, among whatever else lies there, and open them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from gtwidgets.errors import GatingError, listing, remedy
from gtwidgets.files import PathLike, write_csv
from gtwidgets.reading.assembly import Options, assemble
from gtwidgets.reading.contents import Contents
from gtwidgets.reading.fcs.source import FcsSource
from gtwidgets.reading.fcs.text import SIGNATURE
from gtwidgets.reading.frames import SAMPLE_HEADERS, RowsSource, split_samples
from gtwidgets.reading.sheets import NameFinder, join_sheet, listed_names, read_sheet
from gtwidgets.reading.tables.cell_layout import read_layout
from gtwidgets.reading.tables.small import DELIMITED, WORKBOOKS, Table, header_key
from gtwidgets.samples.notes import Notes
from gtwidgets.samples.source import ArraySource, Source, reading
from gtwidgets.tasks import progress, run_tasks

_COMPANIONS = ("samples", "thresholds", "markers")
_KINDS = {".fcs": "fcs", ".lmd": "fcs", ".parquet": "parquet", ".pq": "parquet"} | dict.fromkeys(
    DELIMITED, "text"
)
_LARGE_TABLE_BYTES = 1 << 24
_RESULTS = ("nodes", "percentages", "compensation", "spillover")
_NOT_OF_CELLS = {"gate", "marker", "threshold", "channel", "parent", "count"}


def read_folder(folder: Path, options: Options) -> Contents:
    """The files of a folder, with the samples, thresholds and markers tables that lie among them."""
    named = [getattr(options, name) for name in (*_COMPANIONS, "compensation")]
    options = with_companions(folder, options)
    sheet = None if options.samples is None else read_sheet(options.samples)
    tables = {Path(given).expanduser().resolve() for given in named if isinstance(given, str | Path)}
    files = _data_files(folder, sheet, tables, options.notes)
    if workspaces := [path.name for path in _visible(folder) if path.suffix.lower() == ".wsp"]:
        options.notes.add(f"The gates in {listing(workspaces)} are not applied. To use them, read that file.")
    names = [path.relative_to(folder).as_posix() for path in files]
    return _read(files, names, replace(options, samples=sheet), f"the folder {folder.absolute().name}", False)


def read_files(paths: Sequence[Path], options: Options) -> Contents:
    """The files named. The sample sheet may describe others too."""
    if not paths:
        raise GatingError("The list of files is empty. Check the folder and the pattern that made it.")
    uses = Counter(path.name for path in paths)
    names = [
        path.name if uses[path.name] == 1 else f"{path.absolute().parent.name}/{path.name}" for path in paths
    ]
    return _read(paths, names, options, "the list of files", True)


def with_companions(folder: Path, options: Options) -> Options:
    """Fill in the tables that were not given from those in a folder."""
    found: dict[str, Any] = {}
    for name in _COMPANIONS:
        if getattr(options, name) is None:
            paths = [path for path in _visible(folder) if _companion(path) == name]
            if len(paths) > 1:
                raise GatingError(
                    f"{folder} holds both {' and '.join(path.name for path in paths)}. "
                    "Remove one, or say which with "
                    + remedy(f"{name}=.", command="--marker-names." if name == "markers" else f"--{name}.")
                )
            found[name] = paths[0] if paths else None
    return replace(options, **found)


def open_source(path: Path, keep: bool = True) -> Source:
    """An FCS file, whatever its extension, or a table of cells."""
    kind = _KINDS.get(path.suffix.lower())
    if kind == "fcs" or _is_fcs(path):
        return FcsSource(path)
    if kind is None:
        raise GatingError(f"{path.name} is not an FCS, CSV or Parquet file. Save the events as one of these.")
    from gtwidgets.reading.tables.cells import CsvSource, ParquetSource

    return ParquetSource(path) if kind == "parquet" else CsvSource(path, keep)


def write_sample_template(folder: PathLike, path: PathLike | None = None) -> Path:
    """Write a sample sheet with a row for each file in a folder and an empty group column to fill in.

    It goes to ``path``, or else to samples.csv in the folder, and never replaces a file.
    """
    source = Path(folder).expanduser()
    target = source / "samples.csv" if path is None else Path(path).expanduser()
    sheets = [file for file in _visible(source) if _companion(file) == "samples" and path is None]
    for existing in (*sheets, target):
        if existing.exists():
            raise GatingError(f"{existing} exists already. Edit it, or give the template another path.")
    files = _data_files(source, None, set(), Notes())
    return write_csv(default_sheet([file.name for file in files]).assign(group=""), target)


def _read(
    paths: Sequence[Path], names: Sequence[str], options: Options, where: str, spare_rows: bool
) -> Contents:
    with reading(paths[0]):
        sizes = [path.stat().st_size for path in paths if path.exists()]
    keep = options.keeps(sum(sizes))  # a number takes about as many bytes in text as in memory
    opened = {0: open_source(paths[0], keep)} if len(paths) == 1 else {}
    if opened and _is_pooled(opened[0]):
        return _read_pooled(opened[0], options)
    sheet = join_sheet(
        options.samples, default_sheet(names), options.notes, where=where, spare_rows=spare_rows
    )
    chosen = list(sheet.index)
    if max(sizes, default=0) < _LARGE_TABLE_BYTES and paths[0].suffix.lower() in DELIMITED:
        sources = run_tasks(lambda n: opened.get(n) or open_source(paths[n], keep), chosen, "Opening")
    else:  # an FCS file opens at once, and a large table is itself read in parallel
        sources = [
            opened.get(n) or open_source(paths[n], keep) for n in progress(chosen, "Opening", len(chosen))
        ]
    if pooled := [source.path.name for source in sources if _is_pooled(source) and source.path]:
        raise GatingError(
            f"The cells in {listing(pooled)} come from several samples. Save one file for each sample, or "
            "join the tables and use Study.from_frame."
        )
    _respell(sources)
    if unused := dict.fromkeys(name for source in sources for name in getattr(source, "texts", ())):
        options.notes.add(f"Columns that are not markers are left out: {listing(unused)}.")
    return assemble(sources, sheet, _with_scale(sources, options))


def _respell(sources: Sequence[Any]) -> None:
    """Headers are typed by hand, so "cd4" in one table is "CD4" in the others."""
    if sources and not isinstance(sources[0], FcsSource):
        usual = {channel.name.casefold(): channel.name for channel in sources[0].channels}
        for source in sources if len(usual) == len(sources[0].channels) else ():
            if not isinstance(source, FcsSource) and len(source.channels) == len(usual):
                source.channels = tuple(
                    replace(c, name=usual.get(c.name.casefold(), c.name)) for c in source.channels
                )


def _is_pooled(source: Any) -> bool:
    keys = [name for name in getattr(source, "texts", ()) if header_key(name) in SAMPLE_HEADERS]
    return any(len(source.text(name).unique()) > 1 for name in keys)


def _read_pooled(table: Any, options: Options) -> Contents:
    """One table with the cells of several samples."""
    texts = {name: table.text(name).to_pandas() for name in table.texts}
    rows, sheet = split_samples(texts, table.n_events, options, table.path.name)
    for note in table.notes:
        options.notes.warn(f"In {table.path.name}, {note}.")
    sources: list[Source] = [
        RowsSource(table, r.start, r.stop - r.start) for r in rows if isinstance(r, slice)
    ]
    if not sources:  # the samples' rows are interleaved
        values = table.read([channel.name for channel in table.channels])
        sources = [ArraySource(values.take(chosen, axis=1), table.channels) for chosen in rows]
    return assemble(sources, sheet, _with_scale([table], options))


def _with_scale(sources: Sequence[Any], options: Options) -> Options:
    """Tell FlowJo's channel values from scale values, unless the user has."""
    on_axis = [source for source in sources if getattr(source, "channel_values", False)]
    if options.transformed is not None or not on_axis:
        return options
    if len(on_axis) < len(sources):
        raise GatingError(
            f"{listing(source.path.name for source in on_axis)} seem to hold FlowJo's channel values (whole "
            "numbers from 0 to 1024), and the other files scale values. Export all alike. If they are alike, "
            + remedy("say {}.", transformed=False)
        )
    options.notes.warn(
        "All values are whole numbers from 0 to 1024, so they are taken as FlowJo's channel values, which "
        "are transformed already. " + remedy("If they are raw, say {}.", transformed=False)
    )
    return replace(options, transformed=True)


def default_sheet(files: Sequence[str]) -> pd.DataFrame:
    """Samples named after their files."""
    stems = [Path(file).stem for file in files]
    uses = Counter(stems)
    names = [stem if uses[stem] == 1 else file for stem, file in zip(stems, files, strict=True)]
    return pd.DataFrame({"sample": names, "file": files})


def _data_files(folder: Path, sheet: Table | None, tables: set[Path], notes: Notes) -> list[Path]:
    """The files that the sheet lists and all others like them; with no sheet, those of the best kind."""
    listed = [] if sheet is None else listed_names(sheet)
    deeper = [folder / name.replace("\\", "/") for name in listed if not Path(name).is_absolute()]
    with reading(folder):
        present = [*_visible(folder), *(path for path in deeper if path.parent != folder and path.is_file())]
    by_kind: dict[str, list[Path]] = {"fcs": [], "parquet": [], "text": []}
    for path in dict.fromkeys(present):
        kind = _KINDS.get(path.suffix.lower()) or ("fcs" if _is_fcs(path) else None)
        if kind and not _companion(path) and not (kind == "text" and path.resolve() in tables):
            by_kind[kind].append(path)

    def named(paths: list[Path]) -> set[Path]:
        finder = NameFinder(default_sheet([path.relative_to(folder).as_posix() for path in paths]))
        return {paths[position] for name in listed if name and (position := finder.find(name)) is not None}

    spelt_out = {name.casefold() for name in listed}
    exact = {kind: [p for p in paths if p.name.casefold() in spelt_out] for kind, paths in by_kind.items()}
    kinds = [kind for kind in by_kind if exact[kind]] or [
        max(by_kind, key=lambda kind: (len(named(by_kind[kind])), bool(by_kind[kind])))
    ]
    if "text" in kinds:
        by_kind["text"] = _cell_tables(by_kind["text"], named(by_kind["text"]))
    files = [path for kind in kinds for path in by_kind[kind]]
    if not files:
        raise GatingError(
            f"{folder} holds no FCS, CSV or Parquet files of events. Name the folder that holds them, "
            "or one .wsp or .h5ad file."
        )
    rest = sorted(set(present).difference(files))
    if passed := [path.name for path in rest if path.suffix.lower() in _KINDS and not _companion(path)]:
        notes.add(f"Not read as samples: {listing(passed)}.")
    return files


def _cell_tables(paths: Sequence[Path], listed: set[Path]) -> list[Path]:
    """The text files that are listed or have a listed file's header, or else all that could hold cells."""
    others = [path for path in paths if path not in listed and path.stem.casefold() not in _RESULTS]
    if any(path.suffix.lower() != ".txt" for path in listed or others):
        others = [path for path in others if path.suffix.lower() != ".txt"]
    if listed:
        header = read_layout(min(listed)).header if others else ()
        return sorted([*listed, *(path for path in others if _header_is(path, header))])
    layouts = {path: read_layout(path) for path in others}
    likely = [
        layout
        for layout in layouts.values()
        if layout.numeric and _NOT_OF_CELLS.isdisjoint(map(header_key, layout.header))
    ]
    # One column of numbers beside wider tables is labels or counts, not a sample with one marker.
    wide = [layout for layout in likely if len(layout.numeric) > 1]
    headers = {layout.header for layout in wide or likely}
    return [path for path, layout in layouts.items() if layout.header in headers]


def _header_is(path: Path, header: tuple[str, ...]) -> bool:
    try:
        return set(map(str.casefold, read_layout(path).header)) == set(map(str.casefold, header))
    except GatingError:
        return False


def _visible(folder: Path) -> list[Path]:
    """A folder's files without macOS's shadows and Excel's locks, in the same order on every system."""
    with reading(folder):
        files = [
            path for path in folder.iterdir() if not path.name.startswith((".", "~$")) and not path.is_dir()
        ]
    return sorted(files, key=lambda path: path.name)


def _companion(path: Path) -> str | None:
    stem = path.stem.casefold()
    return stem if stem in _COMPANIONS and path.suffix.lower() in (*DELIMITED, *WORKBOOKS) else None


def _is_fcs(path: Path) -> bool:
    with reading(path), path.open("rb") as file:
        return bool(SIGNATURE.match(file.read(6)))
