"""Which sample a typed name means."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import pandas as pd

from gtwidgets.errors import GatingError, listing
from gtwidgets.reading.tables.text import cell_text

DATA_EXTENSION = re.compile(r"\.(?:fcs|lmd|csv|tsv|txt|parquet|pq)$")


class NameFinder:
    """Finds a sample by its file or name as users type them: in any case, with or without an extension."""

    def __init__(self, found: pd.DataFrame) -> None:
        self.names = list(found["file" if "file" in found else "sample"])
        self._spellings = (self.names, list(found["sample"]))
        self._built: list[dict[str, list[int]]] = []

    def knows(self, name: str) -> bool:
        return any(self._matches(name))

    def _matches(self, name: str) -> Iterator[list[int]]:
        """The samples that fit a name, from the strictest reading to the loosest. Most fit the first."""
        ranks = product((cell_text, _folded, _without_extension, _stem, _unpadded), self._spellings)
        for rank, (spell, names) in enumerate(ranks):
            if rank == len(self._built):
                self._built.append(defaultdict(list))
                for position, own in enumerate(names):
                    self._built[rank][spell(own)].append(position)
            yield self._built[rank].get(spell(name), [])

    def find(self, name: str) -> int | None:
        for matches in self._matches(name):
            if len(matches) > 1:
                raise GatingError(
                    f"{name!r} could mean {listing(self.names[m] for m in matches)}. Name one in full."
                )
            if matches:
                return matches[0]
        return None


def _folded(name: str) -> str:
    return cell_text(name).replace("\\", "/").casefold()


def _without_extension(name: str) -> str:
    return DATA_EXTENSION.sub("", _folded(name))


def _stem(name: str) -> str:
    return _without_extension(name).rpartition("/")[2]


def _unpadded(name: str) -> str:
    """Spreadsheets turn 01 into 1."""
    stem = _stem(name)
    return stem.lstrip("0") or "0" if stem.isdecimal() else stem
