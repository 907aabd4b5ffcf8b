"""How a sample was run, as its file tells it: the date, the instrument and its settings."""

from collections.abc import Hashable
from weakref import WeakKeyDictionary

from gtwidgets.samples.sample import Sample

Numbers = tuple[tuple[str, float], ...]
_MATRIX_DIGITS = 4  # programs write one matrix with more or fewer
_known: WeakKeyDictionary[Sample, dict[str, Hashable]] = WeakKeyDictionary()


def acquisition(tube: Sample) -> dict[str, Hashable]:
    """Text or `Numbers` under the names that messages use. What a file does not say is empty."""
    root = tube.root
    if root not in _known:
        keywords = root.source.keywords
        _known[root] = {
            "acquisition date": keywords.get("$DATE", "").strip().casefold(),
            "instrument": " ".join(keywords.get(key, "") for key in ("$CYT", "$CYTSN")).strip().casefold(),
            "set of voltages": _by_channel(root, "V"),
            "set of gains": tuple(gain for gain in _by_channel(root, "G") if gain[1] != 1),
            "spillover matrix": _spillover(root),
        }
    return _known[root]


def _by_channel(tube: Sample, letter: str) -> Numbers:
    found = []
    for number, channel in enumerate(tube.source.channels, 1):
        try:
            value = float(tube.source.keywords[f"$P{number}{letter}"])
        except (KeyError, ValueError):
            continue
        if value > 0 and channel.name.casefold() != "time":
            found.append((channel.name, value))
    return tuple(sorted(found))


def _spillover(tube: Sample) -> Numbers:
    if (matrix := tube.spillover) is None:
        return ()
    spills = [
        (f"{dye} in {detector}", round(value, _MATRIX_DIGITS))
        for dye, row in zip(matrix.channels, matrix.rows, strict=True)
        for detector, value in zip(matrix.detectors, row, strict=True)
        if dye != detector
    ]
    return tuple(sorted(spill for spill in spills if spill[1]))
