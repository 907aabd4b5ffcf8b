"""Find a study's files in a folder, among whatever else lies there, and open them."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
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
from gtwidgets.reading.frames import read_pooled
from gtwidgets.reading.joined import check_single_samples
from gtwidgets.reading.keys import Keys, Split
from gtwidgets.reading.name_finder import NameFinder
from gtwidgets.reading.pooled import find_split, named_split
from gtwidgets.reading.sheets import join_sheet, listed_names, read_sheet
from gtwidgets.reading.tables.cell_layout import read_layout
from gtwidgets.reading.tables.cells import CsvSource
from gtwidgets.reading.tables.parquet import open_parquet
from gtwidgets.reading.tables.small import DELIMITED, WORKBOOKS, Table
from gtwidgets.reading.tables.text import header_key
from gtwidgets.samples.notes import Notes
from gtwidgets.samples.source import Source, reading
from gtwidgets.tasks import progress, run_tasks

_COMPANIONS = ("samples", "thresholds", "markers")
_KINDS = {".fcs": "fcs", ".lmd": "fcs", ".parquet": "parquet", ".pq": "parquet"} | dict.fromkeys(
    DELIMITED, "text"
)
_LARGE_TABLE_BYTES = 1 << 24
_LARGEST_UNNAMED_SHEET_BYTES = 1 << 18
_RESULTS = ("nodes", "percentages", "compensation", "spillover")
_NOT_OF_CELLS = {"gate", "marker", "threshold", "channel", "parent", "count"}


def read_folder(folder: Path, options: Options) -> Contents:
    """The files of a folder, with the samples, thresholds and markers tables that lie among them."""
    named = [getattr(options, name) for name in (*_COMPANIONS, "compensation")]
    present = _visible(folder)
    options = with_companions(folder, options, present)
    sheet = None if options.samples is None else read_sheet(options.samples)
    tables = {Path(given).expanduser().resolve() for given in named if isinstance(given, str | Path)}
    files = _data_files(folder, present, sheet, tables, options.notes)
    if workspaces := [path.name for path in present if path.suffix.lower() == ".wsp"]:
        options.notes.add(
            f"The gates in {listing(workspaces)} are not applied. To use them, read the workspace instead."
        )
    names = _relative_names(folder, files)
    where = f"the folder {folder.absolute().name}"
    contents = _read(files, names, replace(options, samples=sheet), where, False)
    unread = sorted(set(present).difference(files)) if sheet is None else []
    others = [p for p in unread if p.suffix.lower() in (*DELIMITED, *WORKBOOKS) and not _companion(p)]
    return replace(contents, possible_sheets=tuple(p.name for p in others if p.resolve() not in tables))


def read_files(paths: Sequence[Path], options: Options) -> Contents:
    """The files named. The sample sheet may describe others too."""
    if not paths:
        raise GatingError("The list of files is empty. Check the folder and the pattern that made it.")
    uses = Counter(path.name for path in paths)
    names = [
        path.name if uses[path.name] == 1 else f"{path.absolute().parent.name}/{path.name}" for path in paths
    ]
    return _read(paths, names, options, "the list of files", True)


def with_companions(folder: Path, options: Options, present: Sequence[Path] | None = None) -> Options:
    """Fill in the tables that were not given from those in a folder, whose files may be known already."""
    companions = list(filter(_companion, _visible(folder) if present is None else present))
    found: dict[str, Any] = {}
    for name in _COMPANIONS:
        if getattr(options, name) is None:
            paths = [path for path in companions if _companion(path) == name]
            if len(paths) > 1:
                raise GatingError(
                    f"{folder} holds both {' and '.join(path.name for path in paths)}. "
                    "Remove one, or say which with "
                    + remedy(f"{name}=.", command="--marker-names." if name == "markers" else f"--{name}.")
                )
            found[name] = paths[0] if paths else None
    return replace(options, **found)


def open_source(path: Path, keep: bool = True, texts: Collection[str] = ()) -> Source:
    """An FCS file, whatever its extension, or a table of cells."""
    kind = _KINDS.get(path.suffix.lower())
    if kind == "fcs" or _is_fcs(path):
        return FcsSource(path)
    if kind is None:
        raise GatingError(f"{path.name} is not an FCS, CSV or Parquet file. Save the events as one of these.")
    return open_parquet(path) if kind == "parquet" else CsvSource(path, keep, texts)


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
    files = _data_files(source, _visible(source), None, set(), Notes())
    return write_csv(default_sheet([file.name for file in files]).assign(group=""), target)


def _read(
    paths: Sequence[Path], names: Sequence[str], options: Options, where: str, spare_rows: bool
) -> Contents:
    options.paths.update(path.absolute() for path in paths)  # a file that is left out is raw data too
    with reading(paths[0]):
        sizes = [path.stat().st_size for path in paths if path.suffix.lower() in DELIMITED and path.exists()]
    keep = not sizes or options.keeps(sum(sizes))  # a number takes about as many bytes in text as in memory
    opened = {0: open_source(paths[0], keep)} if len(paths) == 1 else {}
    if opened and (split := _split(opened[0], names[0], options)):
        return read_pooled(opened[0], split, options)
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
    sources = _with_texts_alike(sources, keep)
    if not opened or options.samples is not None:  # else `_split` has looked
        check_single_samples(sources, sheet, options.notes)
    _respell(sources)
    from_text = all(paths[n].suffix.lower() in DELIMITED for n in chosen)
    return assemble(sources, sheet, options, from_text=from_text)


def _split(table: Source, name: str, options: Options) -> Split | None:
    """The samples in a lone file. A sheet that lists the file itself takes it for one sample."""
    finder = NameFinder(default_sheet([name]))
    listed = [] if options.samples is None else listed_names(read_sheet(options.samples))
    if any(map(finder.knows, listed)):
        split = None if isinstance(table, FcsSource) else named_split(Keys.of(table))
    else:
        split = find_split(Keys.of(table), options.samples, name, options.notes)
        if split is None and len(listed) > 1:
            raise GatingError(
                f"The sample sheet lists {listing(listed, 3)}, but neither {name} nor any of its columns is "
                "called so. Give that table a column called sample, or correct the sheet."
            )
    return split if split and len(split.samples) > 1 else None


def _with_texts_alike(sources: Sequence[Source], keep: bool) -> list[Source]:
    """A column that is empty in one file, such as remarks, is text there if it is text in another."""
    texts = {name for source in sources for name in source.annotations}

    def mistaken(source: Source) -> bool:
        return not isinstance(source, FcsSource) and any(channel.name in texts for channel in source.channels)

    return [open_source(s.path, keep, texts) if texts and s.path and mistaken(s) else s for s in sources]


def _respell(sources: Sequence[Any]) -> None:
    """Headers are typed by hand, so "cd4" in one table is "CD4" in the others."""
    if sources and not isinstance(sources[0], FcsSource):
        usual = {channel.name.casefold(): channel.name for channel in sources[0].channels}
        for source in sources if len(usual) == len(sources[0].channels) else ():
            if not isinstance(source, FcsSource) and len(source.channels) == len(usual):
                source.channels = tuple(
                    replace(c, name=usual.get(c.name.casefold(), c.name)) for c in source.channels
                )


def default_sheet(files: Sequence[str]) -> pd.DataFrame:
    """Samples named after their files."""
    stems = [Path(file).stem for file in files]
    uses = Counter(stems)
    names = [stem if uses[stem] == 1 else file for stem, file in zip(stems, files, strict=True)]
    return pd.DataFrame({"sample": names, "file": files})


def _data_files(
    folder: Path, visible: Sequence[Path], sheet: Table | None, tables: set[Path], notes: Notes
) -> list[Path]:
    """The files that the sheet lists and all others like them; with no sheet, those of the best kind."""
    listed = [] if sheet is None else listed_names(sheet)
    nested = [name.replace("\\", "/") for name in listed if "/" in name or "\\" in name]
    deeper = [folder / name for name in nested if not Path(name).is_absolute()]
    with reading(folder):
        present = [*visible, *(path for path in deeper if path.parent != folder and path.is_file())]
    by_kind: dict[str, list[Path]] = {"fcs": [], "parquet": [], "text": []}
    for path in dict.fromkeys(present):
        kind = _KINDS.get(path.suffix.lower()) or ("fcs" if _is_fcs(path) else None)
        if kind and not _companion(path) and not (kind == "text" and path.resolve() in tables):
            by_kind[kind].append(path)

    def named(paths: list[Path]) -> set[Path]:
        if not listed or not paths:
            return set()
        finder = NameFinder(default_sheet(_relative_names(folder, paths)))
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
    uses = Counter(layout.header for layout in likely)
    sheets = {own.header for path, own in layouts.items() if uses[own.header] == 1 and _lists(path, others)}
    likely = [layout for layout in likely if layout.header not in sheets]
    # One column of numbers beside wider tables is labels or counts, not a sample with one marker.
    wide = [layout for layout in likely if len(layout.numeric) > 1]
    headers = {layout.header for layout in wide or likely}
    return [path for path, layout in layouts.items() if layout.header in headers]


def _lists(path: Path, files: Sequence[Path]) -> bool:
    """Whether a table is a sample sheet for several of some files, under whatever name."""
    if len(files) < 3 or path.stat().st_size > _LARGEST_UNNAMED_SHEET_BYTES:
        return False
    try:
        names = set(listed_names(read_sheet(path)))
    except GatingError:
        return False
    return sum(map(NameFinder(default_sheet([file.name for file in files])).knows, names)) > 1


def _header_is(path: Path, header: tuple[str, ...]) -> bool:
    try:
        return set(map(str.casefold, read_layout(path).header)) == set(map(str.casefold, header))
    except GatingError:
        return False


def _visible(folder: Path) -> list[Path]:
    """A folder's files without macOS's shadows and Excel's locks, in the same order on every system."""
    with reading(folder), os.scandir(folder) as entries:
        names = [
            entry.name for entry in entries if not entry.name.startswith((".", "~$")) and not entry.is_dir()
        ]
    return [folder / name for name in sorted(names)]


def _relative_names(folder: Path, paths: Sequence[Path]) -> list[str]:
    depth = len(folder.parts)
    return ["/".join(path.parts[depth:]) for path in paths]


def _companion(path: Path) -> str | None:
    stem = path.stem.casefold()
    return stem if stem in _COMPANIONS and path.suffix.lower() in (*DELIMITED, *WORKBOOKS) else None


def _is_fcs(path: Path) -> bool:
    with reading(path), path.open("rb") as file:
        return bool(SIGNATURE.match(file.read(6)))
