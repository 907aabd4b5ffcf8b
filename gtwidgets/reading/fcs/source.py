"""Events from an FCS file, read on demand."""

from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.files import PathLike
from gtwidgets.lazy import lazy
from gtwidgets.reading.fcs.annotations import decoded
from gtwidgets.reading.fcs.damage import check_data
from gtwidgets.reading.fcs.events import event_format
from gtwidgets.reading.fcs.text import Text, is_lmd, read_text, to_number
from gtwidgets.samples.source import Annotation, FileSource
from gtwidgets.tasks import run_tasks, spans

_MAX_DATA_SETS = 2_000
# Events are turned from rows into columns in runs that stay in the processor's cache.
_RUN_BYTES = 1 << 18
_TASK_BYTES = 1 << 24
_FEWEST_STREAMED = 2000


class FcsSource(FileSource):
    """The first data set of an FCS file. Opening it reads only the keywords; ``notes`` lists any doubts."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(path)
        with self._open() as file:
            text = read_text(file, self.path)
            self._format = stored = event_format(text)
            self._first, self.n_events, notes = text.locate_events(stored.n_bytes, stored.declared_bits)
            n_bytes = self.n_events * stored.n_bytes
            check_data(file, text, self._first, n_bytes, stored.floats, len(stored.fields))
            self.notes = (*notes, *stored.notes, *_other_data_sets(file, text))
        self.channels, self.annotations = stored.channels_of(text), tuple(stored.annotations)
        self.dtype = stored.dtype
        vars(self)["keywords"] = text.keywords

    @lazy
    def keywords(self) -> Mapping[str, str]:  # type: ignore[override]
        with self._open() as file:
            return read_text(file, self.path).keywords

    def read(self, channels: Sequence[str], start: int = 0, stop: int | None = None) -> np.ndarray:
        return self._read(self._positions(channels), start, stop)

    def annotation(self, name: str, start: int = 0, stop: int | None = None) -> Annotation:
        position = self.annotations.index(name)
        return decoded(
            self._read([len(self.channels) + position], start, stop)[0], self._format.annotations[name]
        )

    def _read(self, columns: list[int], start: int, stop: int | None) -> np.ndarray:
        start, stop, _ = slice(start, stop).indices(self.n_events)
        values = np.empty((len(columns), max(0, stop - start)), self.dtype)
        tasks = spans(values.shape[1], _TASK_BYTES // self._format.n_bytes) if columns else []
        if len(tasks) == 1:
            self._fill(values, columns, start, *tasks[0])
        elif tasks:
            run_tasks(lambda task: self._fill(values, columns, start, *task), tasks)
        return values

    def _fill(self, values: np.ndarray, columns: list[int], origin: int, start: int, stop: int) -> None:
        """Fill ``values[:, start:stop]``, whose first column is the event ``origin``."""
        floats = self._format.floats is not None
        # The kernel doubles the speed of streaming. One whole file or a glimpse would not repay loading it.
        streamed = floats and self.dtype == np.float32 and _FEWEST_STREAMED < values.shape[1] < self.n_events
        # Decoding integers takes several calls for each channel, which longer runs make up for.
        run = _RUN_BYTES * (1 if floats else 4) // self._format.n_bytes
        buffer = np.empty((min(run, stop - start), self._format.n_bytes), np.uint8)
        stored_type, chosen = self.dtype.newbyteorder(self._format.order), np.array(columns, np.uint64)
        everything = columns == list(range(len(self._format.fields)))
        with self._open() as file:
            file.seek(self._first + (origin + start) * self._format.n_bytes)
            for first in range(start, stop, run):
                events = buffer[: stop - first]
                if file.readinto(events.data) != events.size:
                    raise self._changed()
                target = values[:, first : first + len(events)]
                if streamed:
                    from gtwidgets.reading.fcs.transpose import transpose_words

                    words, swap = events.view(np.uint32), not stored_type.isnative
                    transpose_words(words, chosen, swap, values.view(np.uint32), first)
                elif floats:
                    target[:] = events.view(stored_type).T[slice(None) if everything else columns]
                else:
                    for row, column in zip(target, columns, strict=True):
                        row[:] = self._decode(events, column)

    def _decode(self, events: np.ndarray, column: int) -> np.ndarray:
        field, offset = self._format.fields[column], self._format.offsets[column]
        stored = events[:, offset : offset + field.width]
        if field.width not in (1, 2, 4, 8):
            padding = (0, 8 - field.width) if self._format.order == "<" else (8 - field.width, 0)
            stored = np.pad(stored, ((0, 0), padding))
        numbers = stored.view(f"{self._format.order}{field.kind}{stored.shape[1]}")[:, 0]
        return numbers if field.kind == "f" else field.scale(numbers & field.mask)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "keywords"}


def _other_data_sets(file: BinaryIO, text: Text) -> list[str]:
    count, start, size, first = 1, 0, text.size, text
    while count < _MAX_DATA_SETS and (step := int(to_number(text.keywords.get("$NEXTDATA", "")) or 0)) > 0:
        start += step
        if start >= size:
            break
        try:
            text = read_text(file, text.path, start)
        except GatingError:
            break
        count += 1
    if count == 2 and is_lmd(first.keywords) and first.keywords.get("$TOT") == text.keywords.get("$TOT"):
        return []  # an LMD file's second holds the same events, with no compensation and no markers' names
    return [f"there are {count} data sets in the file, and only the first was read"] if count > 1 else []
