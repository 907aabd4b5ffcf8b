"""Thresholded cells, 64 to a word."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from gtwidgets.compiled import aligned, in_whole_lines, kernel
from gtwidgets.counting.crossing import cells_in, packed
from gtwidgets.gates import Condition, value_for
from gtwidgets.samples.sample import Sample
from gtwidgets.tasks import CORES, run_tasks, spans, stream_tasks

PADDING_WORDS = 16  # each sample fills whole passes of the vectorised counting loop
_VALUES_PER_TASK = 20_000_000
_RUN_CELLS = 8192
_ALL = np.uint64(2**64 - 1)


@dataclass(frozen=True, eq=False)
class Bits:
    """Which cells are positive for which markers.

    A *state* is a whole number: twice a marker's row, plus one if positive. Every sample starts on a word,
    and a bit that is clear in ``valid`` (padding, or a cell that is left out) is clear in every row.
    """

    words: np.ndarray  # (markers, words)
    valid: np.ndarray  # (words,)
    starts: np.ndarray  # (samples + 1,) each sample's first word
    missing: np.ndarray  # (samples,) cells left out for a missing value

    @property
    def cells(self) -> np.ndarray:
        """The valid cells of each sample."""
        return np.add.reduceat(np.bitwise_count(self.valid), self.starts[:-1], dtype=np.int64)

    def gate(self, states: Sequence[int] | np.ndarray) -> np.ndarray:
        """The words of the cells that are in all of some states. Negative numbers are skipped."""
        return np.asarray(cells_in(self.words, self.valid, np.array([states]))[0])

    def keeping(self, kept: np.ndarray) -> "Bits":
        """Only the cells whose bits are set in ``kept``."""
        return replace(self, words=self.words & kept, valid=self.valid & kept)

    def select(self, samples: np.ndarray) -> "Bits":
        """Only the samples marked True."""
        if samples.all():
            return self
        sizes = np.diff(self.starts)
        kept = np.repeat(samples, sizes)
        starts = np.concatenate([[0], np.cumsum(sizes[samples])])
        return Bits(self.words.compress(kept, axis=1), self.valid[kept], starts, self.missing[samples])

    def with_rows(self, rows: Sequence[int], repacked: "Bits") -> "Bits":
        """Some markers' rows replaced by those of the same cells at other thresholds."""
        words = in_whole_lines(self.words)
        words[rows] = repacked.words & self.valid
        return replace(self, words=words)


class Packed(NamedTuple):
    """One sample's words, with a last row of valid cells, and how many cells lack a value."""

    words: np.ndarray
    missing: int


def pack(samples: Sequence[Sample], cuts: Sequence[Condition], most_blocks: int | None = None) -> Bits:
    """Threshold the samples' cells. Row ``i`` holds the cells above ``cuts[i]``."""
    return joined([one for batch in pack_batches(samples, cuts, most_blocks) for one in batch])


def pack_batches(
    samples: Sequence[Sample], cuts: Sequence[Condition], most_blocks: int | None = None
) -> Iterator[list[Packed]]:
    """A few samples at a time. The next are read while the caller works on these."""

    def pack_sample(sample: Sample) -> Packed:
        thresholds = _thresholds(cuts, sample.name)
        parts = [
            _packed(table, rows, thresholds) for table, rows in islice(_tables(sample, cuts), most_blocks)
        ]
        if len(parts) == 1:
            return parts[0]
        return Packed(
            np.concatenate([part.words for part in parts], axis=1), sum(part.missing for part in parts)
        )

    values = max(sample.source.n_events for sample in samples) * len(cuts)
    batches = spans(len(samples), min(_VALUES_PER_TASK // (values + 1), -(-len(samples) // CORES)))
    return stream_tasks(
        lambda at: [pack_sample(s) for s in samples[at[0] : at[1]]], batches, "Reading cells", aside=True
    )


def pack_tables(
    tables: Sequence[np.ndarray], rows: np.ndarray, cuts: Sequence[Condition], names: Sequence[str]
) -> Bits:
    """`pack` for each sample's (dimensions, cells) values, whose row ``rows[i]`` is cut by ``cuts[i]``."""
    samples = zip(tables, names, strict=True)
    return joined(run_tasks(lambda own: _packed(own[0], rows, _thresholds(cuts, own[1])), samples))


def pack_table(
    table: np.ndarray, rows: np.ndarray, cuts: Sequence[Condition], name: str
) -> tuple[np.ndarray, np.ndarray]:
    """One sample's words and valid cells, for values as in `pack_tables`."""
    return pack_values(table, rows, _thresholds(cuts, name))


def pack_values(table: np.ndarray, rows: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`pack_table`, with each cut as a number."""
    words = _packed(table, rows, thresholds).words
    return words[:-1], words[-1]


def pack_runs(sample: Sample, cuts: Sequence[Condition]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """`pack_table`, a short run of cells at a time, for cuts that are too many to hold."""
    thresholds = _thresholds(cuts, sample.name)
    for table, rows in _tables(sample, cuts):
        for start, stop in spans(table.shape[1], _RUN_CELLS):
            yield pack_values(table[:, start:stop], rows, thresholds)


def _tables(sample: Sample, cuts: Sequence[Condition]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each block's values, and each cut's row in them."""
    for events in sample.blocks([cut.dimension for cut in cuts]):
        yield events.table, np.array([events.rows[cut.dimension.channel] for cut in cuts], dtype=np.int64)


def _thresholds(cuts: Sequence[Condition], sample: str) -> np.ndarray:
    return np.array([value_for(cut.threshold, sample) for cut in cuts], dtype=np.float64)


def _packed(table: np.ndarray, rows: np.ndarray, thresholds: np.ndarray) -> Packed:
    cells = table.shape[1]
    words = aligned((len(rows) + 1, -(-cells // 64)), np.uint64)
    words[-1] = _ALL
    if cells % 64:
        words[-1, -1] = (1 << cells % 64) - 1
    if not _pack(_read_only(table), rows, thresholds, words):
        return Packed(words, 0)
    missing = np.zeros(cells, dtype=bool)
    for row in np.unique(rows):
        missing |= np.isnan(table[row])
    words &= ~packed(missing[None])
    return Packed(words, int(np.count_nonzero(missing)))


def joined(samples: Sequence[Packed]) -> Bits:
    """Samples side by side, each padded."""
    sizes = [max(1, -(-words.shape[1] // PADDING_WORDS)) * PADDING_WORDS for words, _ in samples]
    starts = np.concatenate([[0], np.cumsum(sizes)])
    rows = aligned((len(samples[0].words), starts[-1]), np.uint64)
    for start, (words, _) in zip(starts, samples, strict=False):
        rows[:, start : start + words.shape[1]] = words
    return Bits(rows[:-1], rows[-1], starts, np.array([missing for _, missing in samples]))


def _read_only(array: np.ndarray) -> np.ndarray:
    """Numba would compile once for writable arrays and again for the others."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@kernel
def _pack(table: np.ndarray, rows: np.ndarray, thresholds: np.ndarray, out: np.ndarray) -> bool:
    """Fill a row of ``out`` for each marker. True if any value is missing."""
    cells, unknown = table.shape[1], np.int32(0)
    whole = cells // 64
    for marker in range(len(rows)):
        values, threshold, above = table[rows[marker]], thresholds[marker], out[marker]
        for word in range(whole):
            bits = np.uint64(0)
            for bit in range(64):
                bits |= np.uint64(values[np.uint64(64 * word + bit)] > threshold) << np.uint64(bit)
            above[word] = bits
        if cells % 64:
            bits = np.uint64(0)
            for bit in range(cells % 64):
                bits |= np.uint64(values[64 * whole + bit] > threshold) << np.uint64(bit)
            above[whole] = bits
        for cell in range(cells):
            unknown |= np.int32(values[cell] != values[cell])
    return unknown != 0  # type: ignore[no-any-return]
