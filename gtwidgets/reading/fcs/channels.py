"""What an FCS file's keywords say of each channel."""

from collections.abc import Mapping, Sequence

from gtwidgets.samples.source import Channel, Kind, distinct_channels

_KIND_OF_TYPE: dict[str, Kind] = {
    "forward scatter": "scatter",
    "side scatter": "scatter",
    "electronic volume": "scatter",
    "time": "time",
    "index": "instrument",
    "classification": "label",
}


def described_channels(
    keywords: Mapping[str, str], tops: Sequence[float | None]
) -> tuple[tuple[Channel, ...], list[str]]:
    """A channel for each of ``tops``, and notes on names that are missing or repeated."""
    channels, renamed = distinct_channels(_channel(keywords, n, top) for n, top in enumerate(tops, 1))
    nameless = [n for n in range(1, len(tops) + 1) if not keywords.get(f"$P{n}N")]
    return channels, [
        *(f"channel {n} has no name ($P{n}N), so it is called P{n}" for n in nameless),
        *renamed,
    ]


def _channel(keywords: Mapping[str, str], number: int, top: float | None) -> Channel:
    """FCS 3.2 says what a channel measures ($PnTYPE), of what ($PnANALYTE) and how ($PnFEATURE)."""
    prefix = f"$P{number}"
    name = keywords.get(prefix + "N") or f"P{number}"
    label, declared = keywords.get(prefix + "S", ""), keywords.get(prefix + "TYPE", "")
    analyte, feature = keywords.get(prefix + "ANALYTE", ""), keywords.get(prefix + "FEATURE", "").casefold()
    kind = _KIND_OF_TYPE.get(declared.casefold().replace("_", " "))
    if feature and feature != "area" and not kind and _has_area(keywords, number):
        return Channel(name, label, top, declared, "height" if feature == "height" else "instrument")
    beside_area = name.endswith(("-H", "-W")) and analyte and name[:-1] + "A" in keywords.values()
    if analyte.casefold() not in label.casefold() and not beside_area:
        label = analyte
    return Channel(name, label, top, declared, kind)


def _has_area(keywords: Mapping[str, str], number: int) -> bool:
    """Whether another channel holds the pulse area of the same dye or detector."""
    areas = [key[: -len("FEATURE")] for key, value in keywords.items() if value.casefold() == "area"]
    own = {suffix: keywords.get(f"$P{number}{suffix}") for suffix in ("ANALYTE", "TAG", "DET")}
    return any(
        value and keywords.get(area + suffix) == value for area in areas for suffix, value in own.items()
    )
