"""Whether a study's values are raw or transformed. It is decided here, once, and nowhere guessed again."""

from collections.abc import Mapping, Sequence

import numpy as np

from gtwidgets.errors import GatingError, listing, remedy
from gtwidgets.reading.fcs.text import TRANSFORMED
from gtwidgets.reading.glimpse import GLIMPSE_EVENTS, Glimpse, is_whole
from gtwidgets.samples.channel_names import is_surely_measured
from gtwidgets.samples.notes import Notes
from gtwidgets.samples.source import Kind, Source
from gtwidgets.tasks import spans

ARCSINH_TOP = 20  # no arcsinh, logarithm or logicle of an instrument's range is larger
_FEWEST_CELLS = 100
_TOP_CHANNEL = 1024
_DISPLAY_TOP = 4600  # FlowJo's biexponential axis has 4096 places, and a few cells lie past its end
_RUN_EVENTS = 1 << 18
_IF_RAW = remedy("If they are raw, say {}.", transformed=False)
_IF_ALIKE = "Export all alike. " + remedy("If they are alike, say {}.", transformed=False)


def is_transformed(
    glimpse: Glimpse,
    kinds: Mapping[str, Kind],
    names: Sequence[str],
    notes: Notes,
    *,
    has_matrix: bool,
    from_text: bool,
) -> bool:
    """Judge by the markers' values. ``kinds`` are those that values gave, ``names`` the samples' files."""
    sources = glimpse.sources
    if all(TRANSFORMED.items() <= source.keywords.items() for source in sources):
        return True
    kinds = {**glimpse.kinds, **kinds}
    stains = [name for name, kind in kinds.items() if kind == "stained"]
    scatter = [name for name, kind in kinds.items() if kind == "scatter"]
    if not stains:
        return False
    if from_text and not has_matrix and _are_channel_values(sources, [*stains, *scatter], names):
        notes.warn(
            "All values are whole numbers from 0 to 1024, so they are taken as FlowJo's channel values, "
            "which are transformed already. " + _IF_RAW
        )
        return True
    sure = [c.name for c in glimpse.stains if c.name in stains and is_surely_measured(c)]
    # A cell's area or a score beside the markers was not transformed with them.
    tables = glimpse.tables(sure if 2 * len(sure) > len(stains) else stains)
    if _are_compressed(tables, names) and not any(map(_holds_integers, sources)):
        small = f"No marker's values exceed {ARCSINH_TOP}, so they are taken as transformed already"
        if not has_matrix:
            notes.add(f"{small}, as by an arcsinh. " + _IF_RAW)
            return True
        if any(glimpse.largest(name).max() > _TOP_CHANNEL for name in scatter):
            raise GatingError(
                f"{small}, yet there is a spillover matrix, which suits only raw values. "
                + remedy("If they were compensated before the transform, add {}. ", compensation="none")
                + _IF_RAW
            )
    if not has_matrix and not sources[0].keywords and _fill_an_axis(np.concatenate(tables, axis=1)):
        notes.add(
            "The values have a small range and none is near zero, so they are taken as places on a plot, "
            "which are transformed already. " + _IF_RAW
        )
        return True
    return False


def _are_channel_values(sources: Sequence[Source], channels: list[str], names: Sequence[str]) -> bool:
    """FlowJo writes them only as CSV. Whole counts of ions or molecules differ in being mostly near 0."""
    on_axis = [name for name, source in zip(names, sources, strict=True) if _on_axis(source, channels)]
    if on_axis and _are_counts(sources[0].read(channels, 0, GLIMPSE_EVENTS)):
        return False
    if 0 < len(on_axis) < len(sources):
        raise GatingError(
            f"{listing(on_axis)} seem to hold FlowJo's channel values (whole numbers from 0 to 1024), and "
            "the other files scale values. " + _IF_ALIKE
        )
    return bool(on_axis)


def _are_counts(values: np.ndarray) -> bool:
    return values.shape[1] >= _FEWEST_CELLS and bool(np.mean(values < 5) > 0.4)


def _on_axis(source: Source, channels: list[str]) -> bool:
    runs = [(0, _FEWEST_CELLS), *spans(source.n_events, _RUN_EVENTS)]  # most files fail in their first rows
    blocks = (source.read(channels, start, stop) for start, stop in runs)
    return all(is_whole(block) and not ((block < 0) | (block > _TOP_CHANNEL)).any() for block in blocks)


def _are_compressed(tables: Sequence[np.ndarray], names: Sequence[str]) -> bool:
    """No instrument gives fractions that all stay as small as those of an arcsinh or a logicle."""
    tops = [float(np.fmax.reduce(np.abs(table), axis=None)) for table in tables]
    small = [n for n, top in enumerate(tops) if top <= ARCSINH_TOP and not is_whole(tables[n])]
    if max(tops) <= ARCSINH_TOP:
        return sum(tables[n].shape[1] for n in small) >= _FEWEST_CELLS
    # An unstained tube on a log amplifier is small too, but never below 1.
    odd = [names[n] for n in small if tables[n].shape[1] >= _FEWEST_CELLS and (tables[n] < 1).any()]
    if odd and np.median([top for top in tops if not top <= ARCSINH_TOP]) > 10 * _TOP_CHANNEL:
        raise GatingError(
            f"The values of {listing(odd)} stay under {ARCSINH_TOP}, as transformed ones do, and those of "
            "the other samples are raw. " + _IF_ALIKE
        )
    return False


def _fill_an_axis(values: np.ndarray) -> bool:
    """On a raw scale the negative cells crowd at zero. On a plot's axis they have room of their own."""
    if len(values) < 3 or values.shape[1] < 2 * _FEWEST_CELLS:
        return False
    top = np.fmax.reduce(values, axis=None)
    if not _TOP_CHANNEL / 5 < top <= _DISPLAY_TOP:
        return False
    dim, bright = np.nanquantile(values, [0.1, 0.9], axis=1) / top
    return bool(dim.min() > 0.05 and np.median(bright) > 0.4 and np.median(bright - dim) > 0.2)


def _holds_integers(source: Source) -> bool:
    """Transformed values cannot be stored as integers, whatever they are scaled to."""
    return source.keywords.get("$DATATYPE", "").upper() == "I"
