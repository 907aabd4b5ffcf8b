"""Thresholded cells, 64 to a word."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from gtwidgets.compiled import kernel
from gtwidgets.gates import Condition, value_for
from gtwidgets.samples.sample import Sample
from gtwidgets.tasks import CORES, spans, stream_tasks

PADDING_WORDS = 16  # each sample fills whole passes of the vectorised counting loop
_VALUES_PER_TASK = 20_000_000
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
        inside = self.valid.copy()
        for state in states:
            if state >= 0:
                inside &= self.words[state >> 1] if state & 1 else ~self.words[state >> 1]
        return inside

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
        words = self.words.copy()
        words[rows] = repacked.words & self.valid
        return replace(self, words=words)


def pack(samples: Sequence[Sample], cuts: Sequence[Condition], most_blocks: int | None = None) -> Bits:
    """Threshold the samples' cells. Row ``i`` holds the cells above ``cuts[i]``."""
    dimensions = [cut.dimension for cut in cuts]
    channels = [dimension.channel for dimension in dimensions]

    def pack_sample(sample: Sample) -> tuple[np.ndarray, int]:
        thresholds = np.array([value_for(cut.threshold, sample.name) for cut in cuts], dtype=np.float64)
        parts, missing = [], 0
        for events in islice(sample.blocks(dimensions), most_blocks):
            parts.append(np.empty((len(cuts) + 1, -(-len(events) // 64)), dtype=np.uint64))
            rows = np.array([events.rows[channel] for channel in channels], dtype=np.int64)
            if _pack(_read_only(events.table), rows, thresholds, parts[-1]):
                missing += len(events) - int(np.bitwise_count(parts[-1][-1]).sum())
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1), missing

    values = max(sample.source.n_events for sample in samples) * len(cuts)
    batches = spans(len(samples), min(_VALUES_PER_TASK // (values + 1), -(-len(samples) // CORES)))
    done = stream_tasks(lambda at: [pack_sample(s) for s in samples[at[0] : at[1]]], batches, "Reading cells")
    packed = [result for batch in done for result in batch]
    sizes = [max(1, -(-words.shape[1] // PADDING_WORDS)) * PADDING_WORDS for words, _ in packed]
    starts = np.concatenate([[0], np.cumsum(sizes)])
    joined = np.zeros((len(cuts) + 1, starts[-1]), dtype=np.uint64)
    for start, (words, _) in zip(starts, packed, strict=False):
        joined[:, start : start + words.shape[1]] = words
    return Bits(joined[:-1], joined[-1], starts, np.array([missing for _, missing in packed]))


def _read_only(array: np.ndarray) -> np.ndarray:
    """Numba would compile once for writable arrays and again for the others."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@kernel
def _pack(table: np.ndarray, rows: np.ndarray, thresholds: np.ndarray, out: np.ndarray) -> bool:
    """Fill a row of ``out`` for each marker and a last row of valid cells. True if any value is missing."""
    cells, markers = table.shape[1], len(rows)
    whole = cells // 64
    valid = out[markers]
    for word in range(whole):
        valid[word] = _ALL
    if cells % 64:
        valid[whole] = (np.uint64(1) << np.uint64(cells % 64)) - np.uint64(1)
    any_missing = False
    for marker in range(markers):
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
        unknown = np.int32(0)
        for cell in range(cells):
            unknown |= np.int32(values[cell] != values[cell])
        if unknown:
            any_missing = True
            for cell in range(cells):
                if values[cell] != values[cell]:
                    valid[cell // 64] &= ~(np.uint64(1) << np.uint64(cell % 64))
    if any_missing:
        for marker in range(markers):
            for word in range(len(valid)):
                out[marker, word] &= valid[word]
    return any_missing
