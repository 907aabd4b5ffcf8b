"""Columns of numbers that are no markers, told by their values: file and row numbers, flags and scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gtwidgets.errors import listing
from gtwidgets.reading.annotations import with_column
from gtwidgets.reading.bands import are_bands
from gtwidgets.reading.glimpse import Glimpse, is_whole
from gtwidgets.reading.scale import ARCSINH_TOP
from gtwidgets.reading.tables.text import cell_text
from gtwidgets.samples.channel_names import is_surely_measured, is_unfamiliar
from gtwidgets.samples.notes import Notes
from gtwidgets.samples.source import Kind, Source
from gtwidgets.tasks import run_tasks

_FEWEST_ROWS = 10
_FEWEST_FOR_SHAPE = 100
_MOST_CELLS = 20_000  # of each sample, in judging a column's shape
_CONTINUOUS_LEVELS = 20
_MOST_CLUSTERS = 400
_NARROWEST = 0.004  # of the usual marker's span. In ten cohorts, the narrowest marker had 0.024 of it.


@dataclass(frozen=True, slots=True)
class _Verdict:
    kind: Kind
    reason: str


_CONSTANT = _Verdict("instrument", "constant in each sample")
_SCATTERED = _Verdict("instrument", "scattered round one value in each sample")
_COUNTER = _Verdict("instrument", "rising from row to row")
_SERIAL = _Verdict("instrument", "evenly spread whole numbers")
_FLAG = _Verdict("label", "two values only")
_SCORE = _Verdict("instrument", "on another scale than the markers")
_CLUSTER = _Verdict("label", "a few whole numbers")


@dataclass(frozen=True, slots=True)
class _Measurements:
    """What a study's real measurements are like, since bookkeeping stands out only against them."""

    continuous: bool = False
    fractional: bool = False
    counts: bool = False  # of ions or molecules, where a weak marker has few values too
    span: float = 0.0
    known: bool = False  # whether these are of several channels that are surely measured

    @classmethod
    def of(cls, glimpse: Glimpse) -> "_Measurements":
        sure = [channel.name for channel in glimpse.stains if is_surely_measured(channel)]
        columns = [glimpse.largest(name) for name in sure or [channel.name for channel in glimpse.stains]]
        columns = [column[np.isfinite(column)] for column in columns]
        varied = [column for column in columns if len(np.unique(column)) > _CONTINUOUS_LEVELS]
        if not varied or (sure and 2 * len(varied) < len(columns)):
            return cls()
        fractional = 2 * sum(not is_whole(column) for column in varied) > len(varied)
        zeros = np.median([np.mean(column == 0) for column in varied])
        counts = not fractional and zeros > 0.05 and min(column.min() for column in varied) >= -1
        span = float(np.median([np.ptp(column) for column in varied]))
        return cls(True, fractional, bool(counts), span, len(sure) > 1)

    def is_other_scale(self, values: np.ndarray) -> bool:
        """As a probability is beside raw values, or a cell's area beside transformed ones."""
        span = float(values.max()) - float(values.min())
        is_narrow = span < _NARROWEST * self.span and not is_whole(values)
        return self.known and (is_narrow or self.span < ARCSINH_TOP < span / 5)


def find_bookkeeping(
    glimpse: Glimpse, sheet: pd.DataFrame, labels: Mapping[str, str], notes: Notes
) -> tuple[dict[str, Kind], pd.DataFrame]:
    """The kinds that values give to channels, and the sheet with those that are constant in each sample.

    A channel that ``labels`` names is a marker. A doubt from the glimpse is settled on all the events.
    """
    unsure = [c.name for c in glimpse.channels if c.name not in labels and not is_surely_measured(c)]
    stains = [channel.name for channel in glimpse.stains]
    strangers = [
        c.name for c in glimpse.channels if glimpse.kinds[c.name] == "unstained" and is_unfamiliar(c)
    ]
    suspects = [name for name in unsure if name in stains or name in strangers]
    like = _Measurements.of(glimpse) if suspects else _Measurements()
    verdicts, constants = {}, {}
    for name in unsure:
        against = like if name in suspects else None
        if glimpse.kinds[name] not in ("time", "scatter") and _judge(glimpse.some(name), against):
            columns = _columns(glimpse.sources, name)
            constants[name] = [cell_text(np.fmax.reduce(column)) for column in columns]
            verdicts[name] = _judge(columns, against) if any(constants[name]) else None
    found = dict.fromkeys(_scattered(glimpse, suspects), _SCATTERED)
    found |= {name: verdict for name, verdict in verdicts.items() if verdict}
    if set(stains) <= found.keys():  # with no marker left, these are what the user has come to analyse
        found = {name: verdict for name, verdict in found.items() if name not in stains}

    for name in (name for name, verdict in found.items() if verdict is _CONSTANT):
        is_idle_channel = glimpse.sources[0].keywords and len(set(constants[name])) == 1
        if not is_idle_channel:
            sheet = with_column(sheet, name, constants[name], notes)
    kinds = {name: verdict.kind for name, verdict in found.items() if name in suspects}
    if kinds:
        reasons = listing(f"{name} ({found[name].reason})" for name in kinds)
        notes.add(f"These are not taken for markers, and are searched only if you name them: {reasons}.")
    kinds |= _without_values(glimpse, kinds, list(sheet["sample"]), notes)
    return kinds | _markers_among([name for name in strangers if name not in found], glimpse, notes), sheet


def _scattered(glimpse: Glimpse, suspects: Sequence[str]) -> list[str]:
    """The columns that FlowJo made of keywords, such as each sample's genotype."""
    tables = glimpse.tables(suspects) if suspects else []
    tables = [table for table in tables if table.shape[1] >= 2 * _FEWEST_ROWS]
    if len(tables) < 2:
        return []
    lows, highs = (np.array([end(table, axis=1) for table in tables], np.float64) for end in (np.min, np.max))

    def is_so_throughout(name: str) -> bool:
        ends = np.array([(c.min(), c.max()) for c in _columns(glimpse.sources, name)], np.float64)
        return bool(are_bands(*ends.T))

    likely = (suspects[n] for n in np.flatnonzero(are_bands(lows, highs)).tolist())
    return list(filter(is_so_throughout, likely))


def _markers_among(strangers: Sequence[str], glimpse: Glimpse, notes: Notes) -> dict[str, Kind]:
    """Beside labelled channels, an unfamiliar name is a marker's if its values lie as the stains' do."""
    if not strangers:
        return {}
    dimmest, dim, top = np.transpose([_outline(glimpse.largest(c.name)) for c in glimpse.stains])

    def is_like_a_stain(name: str) -> bool:
        own_dimmest, own_dim, own_top = _outline(glimpse.largest(name))
        is_on_scale = top.min() / 10 < own_top < top.max() * 10
        return is_on_scale and own_dimmest > dimmest.min() - 0.3 and abs(own_dim - np.median(dim)) < 0.12

    markers = list(filter(is_like_a_stain, strangers))
    if markers:
        notes.add(f"These have no label, but are searched, as they look like stains: {listing(markers)}.")
    if others := [name for name in strangers if name not in markers]:
        notes.add(
            "These have no label and do not look like the stains, so they are searched only if you name "
            f"them: {listing(others)}."
        )
    return dict.fromkeys(markers, "stained")


def _outline(column: np.ndarray) -> tuple[float, float, float]:
    """Where the dimmest cells and the dim ones lie, as shares of the bright ones' value, and that value."""
    dimmest, dim, top = np.quantile(np.nan_to_num(column), [0.01, 0.2, 0.995]).tolist()
    return (dimmest / top, dim / top, top) if top > 0 else (0, 0, 0)


def _columns(sources: Sequence[Source], name: str) -> list[np.ndarray]:
    """A channel in each sample, thinned in a way that keeps its order, its least value and its greatest."""

    def thinned(source: Source) -> np.ndarray:
        column = source.read([name])[0]
        if len(column) <= _MOST_CELLS:
            return column
        rows = np.random.default_rng(0).integers(len(column), size=_MOST_CELLS)
        ends = [np.argmax(column == extreme.reduce(column)) for extreme in (np.fmin, np.fmax)]
        return column[np.unique([*rows, *ends])]

    return run_tasks(thinned, sources)


def _judge(columns: Sequence[np.ndarray], like: _Measurements | None) -> _Verdict | None:
    """``columns`` holds one channel in some samples. Without ``like``, only constancy is looked for."""
    if sum(len(column) - 1 for column in columns) < _FEWEST_ROWS - 1:
        return None
    if all(_is_constant(column) for column in columns):
        return _CONSTANT
    if like is None:
        return None
    largest = max(columns, key=len)
    if _counts_rows(largest):
        return _COUNTER
    if not like.continuous:
        return None
    values = np.concatenate(columns)
    values = values[np.isfinite(values)]
    if len(values) < _FEWEST_FOR_SHAPE:
        return None
    verdict = _judge_whole_numbers(values, largest, like) if is_whole(values) else None
    return verdict or (_SCORE if like.is_other_scale(values) else None)


def _judge_whole_numbers(values: np.ndarray, largest: np.ndarray, like: _Measurements) -> _Verdict | None:
    """``values`` are those of some samples, and ``largest`` those of the largest one."""
    levels = np.unique(values)
    if not like.counts and len(levels) <= 2:
        return _FLAG
    if (
        not like.counts
        and _numbers_clusters(values, levels)
        and (like.fractional or 5 * levels[-1] < like.span)
    ):
        return _CLUSTER
    if like.fractional and len(levels) <= _CONTINUOUS_LEVELS and levels[0] > 1:  # codes, such as 100 and 200
        return _CLUSTER
    distinct = len(np.unique(largest)) == len(largest) >= _FEWEST_FOR_SHAPE
    return (
        _SERIAL if levels[0] >= 0 and (like.fractional or distinct) and _is_even(np.sort(largest)) else None
    )


def _is_constant(column: np.ndarray) -> bool:
    """Gaps do not count: a donor's age may be unknown, or be given in the first row only."""
    return not np.fmin.reduce(column) < np.fmax.reduce(column)


def _counts_rows(column: np.ndarray) -> bool:
    """Row numbers and clocks rise steadily. A marker that a table was sorted by rises, but not steadily."""
    if len(column) < _FEWEST_ROWS or not np.isfinite(column).all():
        return False
    steps = np.diff(column.astype(np.float64))
    if np.mean(steps == 1) > 0.8:
        return True
    if np.mean(steps >= 0) < 0.98 or len(column) < 2 * _FEWEST_ROWS:
        return False
    return (is_whole(column) and bool(np.mean(steps > 0) > 0.98)) or _is_even(column)


def _numbers_clusters(values: np.ndarray, levels: np.ndarray) -> bool:
    """Clusters are counted from 0 or 1, and the last ones have cells too. A dim marker has a thin tail."""
    counted = -1 <= levels[0] <= 1 and levels[-1] <= min(_MOST_CLUSTERS, 2 * len(levels), len(values) / 4)
    stragglers = np.mean(values == levels[-1]) < 0.05 / len(levels)
    return bool(counted and not stragglers and np.mean(values > 0.75 * levels[-1]) > 0.03)


def _is_even(ordered: np.ndarray) -> bool:
    """Whether rising values lie near the straight line from the first to the last."""
    line = np.linspace(ordered[0], ordered[-1], len(ordered))
    return bool(np.abs(ordered - line).max() < 0.12 * (ordered[-1] - ordered[0]))


def _without_values(
    glimpse: Glimpse, judged: Collection[str], samples: Sequence[str], notes: Notes
) -> dict[str, Kind]:
    """A marker that some samples lack would tell them from the others, whatever their cells are like."""
    stains = {c.name: c.label or c.name for c in glimpse.stains if c.name not in judged}
    lacking: dict[str, list[str]] = {}
    for sample, source, head in zip(samples, glimpse.sources, glimpse.heads, strict=True):
        for row in np.flatnonzero(np.isnan(head[:, 0])):
            name = source.channels[row].name
            if name in stains and np.isnan(head[row]).all() and np.isnan(source.read([name])).all():
                lacking.setdefault(name, []).append(sample)
    for name, where in lacking.items():
        place = "any sample" if len(where) == len(samples) else listing(where, 4)
        notes.warn(f"{stains[name]} has no values in {place}, so it is searched only if you name it.")
    return dict.fromkeys(lacking, "unstained")
