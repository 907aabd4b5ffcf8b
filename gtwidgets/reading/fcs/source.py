"""Events from an FCS file, read on demand."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.files import PathLike
from gtwidgets.lazy import lazy
from gtwidgets.reading.fcs.annotations import decoded, stored_levels
from gtwidgets.reading.fcs.channels import described_channels
from gtwidgets.reading.fcs.damage import check_data
from gtwidgets.reading.fcs.text import Text, read_text, to_number
from gtwidgets.samples.source import Annotation, FileSource, reading
from gtwidgets.tasks import run_tasks, spans

MAX_CHANNELS = 10_000
_MAX_DATA_SETS = 2_000
# Events are turned from rows into columns in runs that stay in the processor's cache.
_RUN_BYTES = 1 << 18
_TASK_BYTES = 1 << 24
_FEWEST_STREAMED = 2000


@dataclass(frozen=True, slots=True)
class _Field:
    """How a channel is stored ("f" or "u", in ``width`` bytes), and how its integers are scaled."""

    kind: str
    width: int
    bits: int
    range: float | None
    decades: float = 0.0
    lowest: float = 1.0
    gain: float = 1.0

    @property
    def mask(self) -> int:
        return (1 << min(8 * self.width, (math.ceil(self.range or 1) - 1).bit_length())) - 1

    @property
    def fits_float32(self) -> bool:
        if self.kind == "f":
            return self.width == 4
        return not self.decades and self.gain == 1 and self.mask < 1 << 24

    @property
    def top(self) -> float | None:
        return self.scale(self.range) if self.range and self.range > 0 else None

    def scale(self, stored: Any) -> Any:
        if self.decades:
            return self.lowest * 10 ** (self.decades * stored / self.range)
        return stored if self.gain == 1 else stored / self.gain


class FcsSource(FileSource):
    """The first data set of an FCS file. Opening it reads only the keywords; ``notes`` lists any doubts."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(path)
        with reading(self.path):
            text = read_text(self.path)
            self._fields, self._order = _fields(text), _byte_order(text)
            *self._offsets, self._event_bytes = accumulate((f.width for f in self._fields), initial=0)
            bits = sum(field.bits for field in self._fields)
            self._first, self.n_events, notes = text.locate_events(self._event_bytes, bits)
            types = {(field.kind, field.width) for field in self._fields}
            self.dtype = np.dtype(np.float32 if all(f.fits_float32 for f in self._fields) else np.float64)
            self._all_floats = types == {("f", self.dtype.itemsize)}
            floats = self.dtype.newbyteorder(self._order) if self._all_floats else None
            check_data(text, self._first, self.n_events * self._event_bytes, floats, len(self._fields))
            channels, renamed = described_channels(text.keywords, [field.top for field in self._fields])
            self.notes = (*notes, *renamed, *_other_data_sets(text))
        self._levels = stored_levels(text.keywords, len(channels))
        measured = len(channels) - len(self._levels)
        self.channels, self.annotations = channels[:measured], tuple(c.name for c in channels[measured:])
        vars(self)["keywords"] = text.keywords

    @lazy
    def keywords(self) -> Mapping[str, str]:  # type: ignore[override]
        with self._open():
            return read_text(self.path).keywords

    def read(self, channels: Sequence[str], start: int = 0, stop: int | None = None) -> np.ndarray:
        return self._read(self._positions(channels), start, stop)

    def annotation(self, name: str, start: int = 0, stop: int | None = None) -> Annotation:
        position = self.annotations.index(name)
        return decoded(self._read([len(self.channels) + position], start, stop)[0], self._levels[position])

    def _read(self, columns: list[int], start: int, stop: int | None) -> np.ndarray:
        start, stop, _ = slice(start, stop).indices(self.n_events)
        values = np.empty((len(columns), max(0, stop - start)), self.dtype)
        if columns:
            tasks = spans(values.shape[1], _TASK_BYTES // self._event_bytes)
            run_tasks(lambda task: self._fill(values, columns, start, *task), tasks)
        return values

    def _fill(self, values: np.ndarray, columns: list[int], origin: int, start: int, stop: int) -> None:
        """Fill ``values[:, start:stop]``, whose first column is the event ``origin``."""
        floats = self._all_floats
        # The kernel doubles the speed of streaming. One whole file or a glimpse would not repay loading it.
        streamed = floats and self.dtype == np.float32 and _FEWEST_STREAMED < values.shape[1] < self.n_events
        # Decoding integers takes several calls for each channel, which longer runs make up for.
        run = _RUN_BYTES * (1 if floats else 4) // self._event_bytes
        buffer = np.empty((min(run, stop - start), self._event_bytes), np.uint8)
        stored_type, chosen = self.dtype.newbyteorder(self._order), np.array(columns, np.uint64)
        everything = columns == list(range(len(self._fields)))
        with self._open() as file:
            file.seek(self._first + (origin + start) * self._event_bytes)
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
        field, offset = self._fields[column], self._offsets[column]
        stored = events[:, offset : offset + field.width]
        if field.width not in (1, 2, 4, 8):
            padding = (0, 8 - field.width) if self._order == "<" else (8 - field.width, 0)
            stored = np.pad(stored, ((0, 0), padding))
        numbers = stored.view(f"{self._order}{field.kind}{stored.shape[1]}")[:, 0]
        return numbers if field.kind == "f" else field.scale(numbers & field.mask)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "keywords"}


def _fields(text: Text) -> list[_Field]:
    if (mode := text.keywords.get("$MODE") or "L").upper() != "L":
        raise text.refuse(f"$MODE is {mode[:40]!r}, and only list mode (L) is supported")
    count = text.whole("$PAR")
    if not 0 < count <= min(MAX_CHANNELS, len(text.keywords)):
        raise text.refuse(f"$PAR is {count}, which is not the number of channels that it describes")
    return [_field(text, f"$P{n}") for n in range(1, count + 1)]


def _field(text: Text, prefix: str) -> _Field:
    keyword = f"{prefix}DATATYPE" if text.keywords.get(f"{prefix}DATATYPE") else "$DATATYPE"
    datatype = text.required(keyword).upper()
    if datatype not in ("F", "D", "I"):
        raise text.refuse(f"{keyword} is {datatype[:40]!r}, and only F, D and I are supported")
    bits = text.whole(f"{prefix}B")
    if datatype != "I":
        return _Field("f", 4 if datatype == "F" else 8, bits, to_number(text.keywords.get(f"{prefix}R", "")))
    if not 0 < bits <= 64:
        raise text.refuse(f"{prefix}B is {bits}, and integers must have 1 to 64 bits")
    width, top = -(-bits // 8), text.number(f"{prefix}R")
    if top < 1:
        raise text.refuse(f"{prefix}R, the channel's range, is below 1")
    if text.keywords.get(f"{prefix}N", "").casefold() == "time":
        return _Field("u", width, bits, top)
    amplifier = text.keywords.get(f"{prefix}E") or "0,0"
    decades, lowest = (to_number(part or "0") for part in amplifier.partition(",")[::2])
    if decades is None or lowest is None or not (0 <= decades <= 30 and 0 <= lowest <= 1e30):
        raise text.refuse(f"{prefix}E is {amplifier[:40]!r}, not two numbers such as 4,1")
    if decades:
        return _Field("u", width, bits, top, decades, lowest or 1.0)
    gain = text.number(f"{prefix}G") if text.keywords.get(f"{prefix}G") else 1.0
    if 0 < gain < 1e-30:
        raise text.refuse(f"{prefix}G, the channel's gain, is {gain}, which is too small to be true")
    return _Field("u", width, bits, top, gain=gain or 1.0)


def _byte_order(text: Text) -> Any:
    order = text.required("$BYTEORD").replace(" ", "")
    if order in ("1,2", "1,2,3", "1,2,3,4", "1,2,3,4,5,6,7,8"):
        return "<"
    if order in ("2,1", "3,2,1", "4,3,2,1", "8,7,6,5,4,3,2,1"):
        return ">"
    raise text.refuse(f"$BYTEORD is {order[:40]!r}, and only 1,2,3,4 and 4,3,2,1 are supported")


def _other_data_sets(text: Text) -> list[str]:
    count, start, size = 1, 0, text.size
    while count < _MAX_DATA_SETS and (step := int(to_number(text.keywords.get("$NEXTDATA", "")) or 0)) > 0:
        start += step
        if start >= size:
            break
        try:
            text = read_text(text.path, start)
        except GatingError:
            break
        count += 1
    return [f"there are {count} data sets in the file, and only the first was read"] if count > 1 else []
