"""The HEADER and TEXT of an FCS file: its keywords, and where they say that the events lie."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from pathlib import Path
from typing import BinaryIO

from gtwidgets.errors import GatingError

MAX_TEXT_BYTES = 16_000_000
SIGNATURE = re.compile(rb"FCS\d\.\d")
HEADER_BYTES = 58
GATED = {"GTWIDGETS_EVENTS": "pre-gated"}  # so they are not cleaned a second time
FROM_TABLE = {"GTWIDGETS_SOURCE": "table"}  # so nobody misses their matrix
TRANSFORMED = {"GTWIDGETS_VALUES": "transformed", "$COM": "Transformed values, not instrument units"}
_PADDING = " \t\r\n\0"
_LATIN_1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
_EXPORT_AGAIN = "Export it again as FCS 3.1 from the cytometer's software."


@dataclass(frozen=True, slots=True)
class Text:
    """The first data set's keywords, in upper case, and the DATA offsets in its HEADER."""

    path: Path
    size: int
    version: str
    header_span: tuple[int, int]
    keywords: Mapping[str, str]

    def refuse(self, reason: str, fix: str = _EXPORT_AGAIN) -> GatingError:
        return GatingError(f"Cannot read {self.path.name}: {reason}. {fix}")

    def required(self, keyword: str) -> str:
        if not self.keywords.get(keyword):
            raise self.refuse(f"the keyword {keyword} is missing")
        return self.keywords[keyword]

    def number(self, keyword: str) -> float:
        value = to_number(self.required(keyword))
        if value is None or value < 0:
            raise self.refuse(f"{keyword} is {self.keywords[keyword][:40]!r}, not a number of 0 or more")
        return value

    def whole(self, keyword: str) -> int:
        value = self.number(keyword)
        if not value.is_integer():
            raise self.refuse(f"{keyword} is {value}, not a whole number")
        return int(value)

    def locate_events(self, event_bytes: int, declared_bits: int) -> tuple[int, int, list[str]]:
        """The first byte of DATA, the number of events, and anything doubtful about them."""
        in_text = (_offset(self.keywords.get("$BEGINDATA", "")), _offset(self.keywords.get("$ENDDATA", "")))
        pairs = [(first, last + 1 - first) for first, last in (self.header_span, in_text)]
        pairs = [(first, span) for first, span in pairs if first >= HEADER_BYTES]
        notes = []
        if pairs and self.version == "2.0" and not self.keywords.get("$TOT"):
            count = max(0, pairs[0][1] + 1) // event_bytes
        else:
            count = self.whole("$TOT")
        if count == 0 and (count := _whole_events(pairs, event_bytes)):  # as when acquisition was cut short
            notes.append("$TOT is 0, so the events were counted from the size of DATA")
        if count == 0:
            raise self.refuse("it has no events", "Leave it out.")
        if not pairs:
            raise self.refuse("neither its HEADER nor $BEGINDATA says where the events start")

        needed = count * event_bytes
        spanning = [first for first, span in pairs if abs(span - needed) <= 1]
        for first in spanning:
            if first + needed <= self.size:
                return first, count, notes
        if not spanning and any(abs(span - count * declared_bits // 8) <= 1 for _, span in pairs):
            raise self.refuse("its values are bit-packed or of another width than their type ($PnB)")
        starts = spanning or sorted({first for first, _ in pairs})
        if starts[0] + needed > self.size:
            present = max(0, self.size - starts[0]) // event_bytes
            raise self.refuse(
                f"it is truncated, with {count} events promised and {present} present",
                "Copy it again from the cytometer.",
            )
        if len(starts) > 1:
            raise self.refuse(
                f"its HEADER and $BEGINDATA give different offsets, and neither fits {count} events"
            )
        return starts[0], count, ["the end offset of DATA does not fit $TOT, so events were counted by $TOT"]


def read_text(file: BinaryIO, path: Path, start: int = 0) -> Text:
    """Read the data set that begins at byte ``start``, with its supplemental TEXT but not its events."""
    size = file.seek(0, 2) - start
    file.seek(start)
    header = file.read(HEADER_BYTES)
    if len(header) < HEADER_BYTES or not SIGNATURE.match(header):
        reason = "has no FCS header" if header else "is empty"
        raise GatingError(f"{path.name} is not an FCS file: it {reason}. Copy it again, or leave it out.")
    first, last, *data = (_offset(_decode(header[at : at + 8])) for at in (10, 18, 26, 34))
    if not HEADER_BYTES <= first < last <= size:
        raise GatingError(
            f"Cannot read {path.name}: it is truncated or damaged, as its TEXT offsets ({first} to "
            f"{last}) do not lie within its {size} bytes. Copy it again from the cytometer."
        )
    if last - first > MAX_TEXT_BYTES:
        raise GatingError(
            f"Cannot read {path.name}: its TEXT is over {MAX_TEXT_BYTES:,} bytes. {_EXPORT_AGAIN}"
        )
    file.seek(start + first)
    primary = _decode(file.read(last + 1 - first))
    keywords = parse_keywords(primary)
    first, last = (_offset(keywords.get(name, "")) for name in ("$BEGINSTEXT", "$ENDSTEXT"))
    if HEADER_BYTES <= first < last <= min(size, first + MAX_TEXT_BYTES):
        file.seek(start + first)
        if file.read(1) == primary[0].encode():  # some instruments keep a zip archive there
            supplement = parse_keywords(primary[0] + _decode(file.read(last - first)))
            keywords |= {name: value for name, value in supplement.items() if not keywords.get(name)}
    return Text(path, size, _decode(header[3:6]), (data[0], data[1]), keywords)


def parse_keywords(text: str) -> dict[str, str]:
    """Scan keyword, value, keyword, value: only so can an empty value be told from a doubled delimiter."""
    mark = text[0]
    if mark + mark not in text:
        words = text.split(mark)
        values = map(str.strip, words[2::2], repeat(_PADDING))
        keywords = dict(zip(_names(mark.join(words[1::2]), mark), values, strict=False))
        keywords.pop("", None)
        return keywords
    escaped = re.escape(mark)
    # An empty value is tried first. The scan is anchored at delimiters, so it takes linear time.
    pair = rf"{escaped}([^{escaped}]*+){escaped}((?={escaped})|(?:[^{escaped}]++|{escaped}{escaped})*+)"
    return {
        keyword.strip().upper(): value.replace(mark + mark, mark).strip(_PADDING)
        for keyword, value in re.findall(pair, text)
        if keyword.strip()
    }


@lru_cache(maxsize=16)  # a study's files mostly have the same keywords
def _names(keywords: str, mark: str) -> list[str]:
    return [keyword.strip().upper() for keyword in keywords.split(mark)]


def is_from_table(keywords: Mapping[str, str]) -> bool:
    """Whether events came from a table, perhaps by way of our FCS copy of it."""
    return not keywords or FROM_TABLE.items() <= keywords.items()


def is_lmd(keywords: Mapping[str, str]) -> bool:
    """Whether a data set is the first of a Beckman LMD file."""
    return "@P1ADDRESS" in keywords


def is_compensated_lmd(keywords: Mapping[str, str]) -> bool:
    """Whether a data set is the first of an LMD file, to which the ``$DFCiTOj`` have been applied."""
    return is_lmd(keywords) and any(
        to_number(value) for name, value in keywords.items() if name.startswith("$DFC")
    )


def to_number(text: str) -> float | None:
    """A finite number, or None."""
    try:
        value = float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _whole_events(pairs: Sequence[tuple[int, int]], event_bytes: int) -> int:
    """The events in the first span of DATA that holds a whole number of them, give or take a byte."""
    counts = (round(span / event_bytes) for _, span in pairs if span > 1 and (span + 1) % event_bytes <= 2)
    return next(counts, 0)


def _offset(text: str) -> int:
    """A blank or unreadable offset counts as not given, since most are given twice."""
    return int(to_number(text) or 0)


def _decode(data: bytes) -> str:
    """FCS 3.1 prescribes UTF-8. Older instruments write Latin-1, whose letters are never valid UTF-8."""
    text = data.decode("utf-8", errors="surrogateescape")
    return text if text.isascii() else text.translate(_LATIN_1)
