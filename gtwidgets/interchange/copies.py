"""FCS copies of the samples that another program could not read, or might scale differently."""

import filecmp
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.files import file_stems, final_place
from gtwidgets.gates import Dimension, Spillover
from gtwidgets.interchange.bounds import Bounds, Cut, unwrap
from gtwidgets.interchange.fcs_writer import storable_matrix, write_sample
from gtwidgets.interchange.signature import FCS_KEYWORD
from gtwidgets.interchange.steps import as_box
from gtwidgets.reading.fcs.source import FcsSource
from gtwidgets.reading.fcs.text import to_number
from gtwidgets.samples.sample import Sample
from gtwidgets.samples.source import Source, is_called_time
from gtwidgets.study.study import Study
from gtwidgets.tasks import run_tasks

TRANSFORMED_NOTE = (
    "This study's values were already transformed, so the exported bounds are not in instrument units. "
    "They hold for these values only: do not apply them to raw files or on a sorter."
)
_NUDGES = 8
_KEPT = re.compile(
    r"\$(?:P\d+[BEGNRSV]|PAR|TOT|CYT|TIMESTEP|DATATYPE|BYTEORD|MODE|SPILLOVER)|SPILL"
    r"|\$(?:FIL|DATE|BTIM|ETIM)|GUID"  # by which FlowJo finds a file whose link has failed
)


def scaling_doubt(source: Source, channels: Collection[str] | None = None) -> str:
    """Why programs may disagree about the values of an FCS file's channels, or "" if they will not."""
    keywords = source.keywords
    for n, channel in enumerate(source.channels, 1):
        if channels is not None and channel.name not in channels:
            continue
        time = is_called_time(channel.name)
        integers = (keywords.get(f"$P{n}DATATYPE") or keywords.get("$DATATYPE", "")).upper() == "I"
        if keywords.get(f"$P{n}N") != channel.name:
            return f"{channel.name} has no name of its own"
        if not time and to_number(keywords.get(f"$P{n}G") or "1") not in (0, 1):
            return f"{channel.name} has a gain ($P{n}G) of {keywords[f'$P{n}G']}"
        if (time or not integers) and to_number(keywords.get(f"$P{n}E", "0").partition(",")[0]):
            return f"{channel.name} is marked as log-amplified ($P{n}E) though it is stored as scale values"
    return "the file holds several data sets" if to_number(keywords.get("$NEXTDATA", "0")) else ""


def check_linked(sources: Iterable[Source | None]) -> None:
    """A workspace is recounted on the events in memory, so its files must still be those that were read."""
    for source in sources:
        if isinstance(source, FcsSource):
            if not source.path.is_file():
                raise GatingError(
                    f"{source.path} has gone since the study was read, so FlowJo could not open it. "
                    "Put it back, or read the study from where the files are now."
                )
            source.check_unchanged()


def write_copies(samples: Sequence[Sample], study: Study, path: Path, bounds: Bounds) -> dict[str, Sample]:
    """Write copies beside an export, and return them, opened, by sample name.

    They hold float32, the precision that FlowJo works in, unless rounding could carry a cell out of a shape.
    They get a folder of their own if they would replace other files or join a folder of the study's data.
    """
    stems = file_stems(sample.name for sample in study.tubes)
    files = {name: path.with_name(f"{stem}.fcs") for name, stem in zip(study.names, stems, strict=True)}

    def write(sample: Sample) -> None:
        drawn = (unwrap(level.gate, sample.name)[0] for level in bounds.hierarchy.levels if not level.members)
        shapes = any(as_box(gate) is None for gate in drawn)
        rows = {channel.name: row for row, channel in enumerate(study.panel.channels)}
        adjust = partial(_to_float32, rows, storable_matrix(sample), bounds.placed[sample.name], shapes)
        write_sample(files[sample.name], sample, study, {FCS_KEYWORD: "copy"}, adjust)

    run_tasks(write, samples, "Copying")
    home = final_place(path).parent
    among_data = home in {m.source.path.resolve().parent for m in study.tubes if m.source.path}
    if samples and (among_data or any(_differs(home, files[sample.name]) for sample in samples)):
        folder = path.with_name(f"{path.name.removesuffix('.wsp')}_fcs")  # formats may copy other cells
        folder.mkdir()
        files = {s.name: files[s.name].replace(folder / files[s.name].name) for s in samples}
    return {s.name: Sample(s.name, FcsSource(files[s.name]), storable_matrix(s)) for s in samples}


def opened_by_others(workspace: Path) -> Callable[[Path], bool]:
    """Tells whether another workspace in the same folder, such as the user's backup, opens an FCS file."""

    folder = workspace.parent

    @cache
    def links() -> set[str]:
        """From the folder. FlowJo saves full paths, which may be those of another computer."""
        others = (path for path in folder.glob("*.wsp") if path != workspace and path.is_file())
        uris = (unquote(uri) for path in others for uri in re.findall(rb'uri="([^"]*)"', path.read_bytes()))
        return {uri.removeprefix("file:").rpartition(f"/{folder.resolve().name}/")[2] for uri in uris}

    return lambda path: path.suffix == ".fcs" and path.relative_to(folder).as_posix() in links()


def instrument_keywords(source: Source) -> dict[str, str]:
    """Those of the channels, the instrument and the acquisition. Any other may identify a person."""
    return {key: value for key, value in source.keywords.items() if _KEPT.fullmatch(key)}


def _differs(folder: Path, new: Path) -> bool:
    return (folder / new.name).exists() and not filecmp.cmp(folder / new.name, new, shallow=False)


def _to_float32(
    rows: Mapping[str, int],
    matrix: Spillover | None,
    placed: Mapping[Cut, float],
    shapes: bool,
    values: np.ndarray,
) -> np.ndarray:
    """Round to float32. A value that would cross a bound moves to the nearest one that does not."""

    def seen(table: np.ndarray, dimension: Dimension) -> np.ndarray:
        if matrix and dimension.compensation and dimension.channel in matrix.channels:
            weights = matrix.unmixing[matrix.channels.index(dimension.channel)]
            return weights @ table[[rows[name] for name in matrix.detectors]]
        return table[rows[dimension.channel]]

    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32)
    if shapes and not np.array_equal(rounded, values, equal_nan=True):
        return values
    for dimension in dict.fromkeys(dimension for dimension, _ in placed):
        exact, row = seen(values, dimension), rounded[rows[dimension.channel]]
        single = seen(rounded, dimension).astype(np.float32)
        for edge in [np.float64(bound) for (other, _), bound in placed.items() if other == dimension]:
            wrong = np.flatnonzero((exact >= edge) != (single >= edge))
            for _ in range(_NUDGES if len(wrong) else 0):
                step = np.spacing(np.maximum(np.abs(row[wrong]), np.float32(abs(edge))))
                row[wrong] += np.where(exact[wrong] >= edge, step, -step)
                now = seen(rounded[:, wrong], dimension).astype(np.float32)
                wrong = wrong[(exact[wrong] >= edge) != (now >= edge)]
    return rounded
