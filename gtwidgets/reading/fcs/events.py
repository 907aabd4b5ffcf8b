"""How an FCS file stores an event. A study's files mostly agree, so this is worked out once for them all."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from gtwidgets.reading.fcs.annotations import stored_levels
from gtwidgets.reading.fcs.channels import described_channels
from gtwidgets.reading.fcs.text import Text, to_number
from gtwidgets.samples.source import Channel, is_called_time

MAX_CHANNELS = 10_000
_FORMATS_KEPT = 16
_DESCRIBING = re.compile(
    r"\$(?:PAR|MODE|DATATYPE|BYTEORD|P\d+(?:[NSBEG]|DATATYPE|TYPE|ANALYTE|FEATURE|TAG|DET))|GTWIDGETS_P.*"
)
_formats: dict[object, "EventFormat"] = {}


@dataclass(frozen=True, slots=True)
class Field:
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


@dataclass(frozen=True, slots=True)
class EventFormat:
    """The fields of an event, at their ``offsets`` in its ``n_bytes``. The last ones may be annotations."""

    fields: tuple[Field, ...]
    offsets: tuple[int, ...]
    n_bytes: int
    declared_bits: int
    order: Any
    dtype: np.dtype  # of the values that we return
    floats: np.dtype | None  # the stored type, if all values are floats of one width
    channels: tuple[Channel, ...]
    ranges: list[str | None]  # their $PnR, as the first such file wrote them
    annotations: Mapping[str, list[str]]
    notes: tuple[str, ...]

    def channels_of(self, text: Text) -> tuple[Channel, ...]:
        """The channels with one file's ranges, which some programs set to the largest of its floats."""
        ranges = _ranges(text, len(self.channels))
        if ranges == self.ranges:
            return self.channels
        described = zip(self.channels, self.fields, ranges, strict=False)
        return tuple([_with_range(c, top) if field.kind == "f" else c for c, field, top in described])


def event_format(text: Text) -> EventFormat:
    keywords = text.keywords
    names = _describing(tuple(keywords), keywords.get("$DATATYPE") in ("F", "D"))
    key = names, tuple(map(keywords.get, names))
    if (found := _formats.get(key)) is None:
        if len(_formats) >= _FORMATS_KEPT:
            _formats.clear()
        found = _formats[key] = _read_format(text)
    return found


@lru_cache(maxsize=_FORMATS_KEPT)
def _describing(names: tuple[str, ...], floats: bool) -> tuple[str, ...]:
    """The keywords that a format depends on. Ranges are among them only where there may be integers."""
    ranged = not floats or any(re.fullmatch(r"\$P\d+DATATYPE", name) for name in names)
    return tuple(n for n in names if _DESCRIBING.fullmatch(n) or (ranged and re.fullmatch(r"\$P\d+R", n)))


@lru_cache(maxsize=_FORMATS_KEPT)
def _range_keywords(n_channels: int) -> list[str]:
    return [f"$P{n}R" for n in range(1, n_channels + 1)]


def _ranges(text: Text, n_channels: int) -> list[str | None]:
    return list(map(text.keywords.get, _range_keywords(n_channels)))


def _with_range(channel: Channel, written: str | None) -> Channel:
    top = to_number(written or "")
    return Channel(channel.name, channel.label, top if top and top > 0 else None, channel.type, channel.kind)


def _read_format(text: Text) -> EventFormat:
    fields, order = _fields(text), _byte_order(text)
    *offsets, n_bytes = accumulate((field.width for field in fields), initial=0)
    dtype = np.dtype(np.float32 if all(field.fits_float32 for field in fields) else np.float64)
    all_floats = {(field.kind, field.width) for field in fields} == {("f", dtype.itemsize)}
    channels, notes = described_channels(text.keywords, [field.top for field in fields])
    levels = stored_levels(text.keywords, len(channels))
    measured = len(channels) - len(levels)
    return EventFormat(
        fields=tuple(fields),
        offsets=tuple(offsets),
        n_bytes=n_bytes,
        declared_bits=sum(field.bits for field in fields),
        order=order,
        dtype=dtype,
        floats=dtype.newbyteorder(order) if all_floats else None,
        channels=channels[:measured],
        ranges=_ranges(text, measured),
        annotations={channel.name: own for channel, own in zip(channels[measured:], levels, strict=True)},
        notes=tuple(notes),
    )


def _fields(text: Text) -> list[Field]:
    if (mode := text.keywords.get("$MODE") or "L").upper() != "L":
        raise text.refuse(f"$MODE is {mode[:40]!r}, and only list mode (L) is supported")
    count = text.whole("$PAR")
    if not 0 < count <= min(MAX_CHANNELS, len(text.keywords)):
        raise text.refuse(f"$PAR is {count}, which is not the number of channels that it describes")
    return [_field(text, f"$P{n}") for n in range(1, count + 1)]


def _field(text: Text, prefix: str) -> Field:
    keyword = f"{prefix}DATATYPE" if text.keywords.get(f"{prefix}DATATYPE") else "$DATATYPE"
    datatype = text.required(keyword).upper()
    if datatype not in ("F", "D", "I"):
        raise text.refuse(f"{keyword} is {datatype[:40]!r}, and only F, D and I are supported")
    bits = text.whole(f"{prefix}B")
    if datatype != "I":
        return Field("f", 4 if datatype == "F" else 8, bits, to_number(text.keywords.get(f"{prefix}R", "")))
    if not 0 < bits <= 64:
        raise text.refuse(f"{prefix}B is {bits}, and integers must have 1 to 64 bits")
    width, top = -(-bits // 8), text.number(f"{prefix}R")
    if top < 1:
        raise text.refuse(f"{prefix}R, the channel's range, is below 1")
    if is_called_time(text.keywords.get(f"{prefix}N", "")):
        return Field("u", width, bits, top)
    amplifier = text.keywords.get(f"{prefix}E") or "0,0"
    decades, lowest = (to_number(part or "0") for part in amplifier.partition(",")[::2])
    if decades is None or lowest is None or not (0 <= decades <= 30 and 0 <= lowest <= 1e30):
        raise text.refuse(f"{prefix}E is {amplifier[:40]!r}, not two numbers such as 4,1")
    if decades:
        return Field("u", width, bits, top, decades, lowest or 1.0)
    gain = text.number(f"{prefix}G") if text.keywords.get(f"{prefix}G") else 1.0
    if 0 < gain < 1e-30:
        raise text.refuse(f"{prefix}G, the channel's gain, is {gain}, which is too small to be true")
    return Field("u", width, bits, top, gain=gain or 1.0)


def _byte_order(text: Text) -> Any:
    order = text.required("$BYTEORD").replace(" ", "")
    if order in ("1,2", "1,2,3", "1,2,3,4", "1,2,3,4,5,6,7,8"):
        return "<"
    if order in ("2,1", "3,2,1", "4,3,2,1", "8,7,6,5,4,3,2,1"):
        return ">"
    raise text.refuse(f"$BYTEORD is {order[:40]!r}, and only 1,2,3,4 and 4,3,2,1 are supported")
