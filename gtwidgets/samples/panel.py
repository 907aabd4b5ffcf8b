"""Markers: what each channel is called, what kind of thing it measures, and how users may type it."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gtwidgets.errors import GatingError, listing, suggestion
from gtwidgets.gates import Dimension
from gtwidgets.samples.source import Channel

Kind = Literal[
    "stained", "exclusion", "time", "scatter", "dna", "barcode", "instrument", "unstained", "height"
]
HIGH = "hi"

_METALS = (
    "Y|Rh|Pd|In|Sn|Te|I|Xe|Cs|Ba|La|Ce|Pr|Nd|Pm|Sm|Eu|Gd|Tb|Dy|Ho|Er|Tm|Yb|Lu|Hf|Ta|Os|Ir|Pt|Pb|Bi|Ru|Ar"
)
# Only masses that a cytometer measures, since Y585 is a laser's detector and Cd44 a mouse's marker.
_MASS, _CADMIUM = r"(?:[7-9]|1\d|20)\d", "1(?:0[68]|1[0-6])"
_ISOTOPE = rf"(?:\(?(?:{_MASS}(?:{_METALS}|Cd)|(?:{_METALS}){_MASS}|Cd{_CADMIUM})\)?(?:Di|Dd)?)"
_METAL_PREFIX = re.compile(rf"{_ISOTOPE}[_ -]+(?=\S)")
_BARE_ISOTOPE = re.compile(rf"{_ISOTOPE}|\d{{2,3}}")
_PULSE = re.compile(r"(.+)-(A|H|W|Area|Height|Width)")
_START, _END = r"(?:^|[^a-z0-9])", r"(?:$|[^a-z])"
_KINDS: tuple[tuple[Kind, str], ...] = (
    ("time", rf"^(?:hdr-t|(?:computed )?time[ _-]?(?:stamp|lsw|msw|\d)?{_END}.*)$"),
    (
        "scatter",
        rf"(?:^[bvr]?|[^a-z])[fs]sc(?:par|perp)?{_END}|^(?:fs|ss)(?:$|[ _-])|scatter|^lightloss",
    ),
    ("dna", rf"{_START}(?:dna|iridium|intercalator){_END}|^\(?(?:ir19[13]|19[13]ir)\)?(?:di|dd)?$"),
    ("barcode", rf"{_START}(?:bc\d*(?:$|[^a-z0-9])|barcode)"),
    (
        "instrument",
        r"^(?:(?:event|cell)[ _-]?(?:length|number|count|#|id)?|(?:pulse[ _-]?|trigger pulse )?width"
        r"|center|offset|residual|amplitude|file[ _-]?(?:num|number|id)|sample[ _-]?id)$"
        r"|^(?:original_id|hdr-\w+|doublet|drop phase|.* bits(?: [\d-]+)?)$"
        r"|^(?:(?:umap|t-?sne|pca|flowsom|phenograph|leiden)[ _-]?[\dxy]?|.*cluster(?:[ _-]?id)?)$"
        rf"|{_START}(?:beads?(?:dist)?|eq\d*){_END}|bckg",
    ),
    (
        "exclusion",
        rf"{_START}(?:viab\w*|live|dead|livedead|l[/_-]?d|dump|zombie|ghost|cisplatin|dapi|hoechst|7-?aad|pi"
        rf"|sytox|fv[sd]\d*|propidium|autofluor\w*)(?:$|[^a-z0-9])|^af(?:[ _-]?\d{{1,2}})?(?:-[ahw])?$",
    ),
)


@dataclass(frozen=True, slots=True)
class Marker:
    """A name for a channel. ``base`` is set on a second threshold: for "CD25hi" it is "CD25"."""

    name: str
    channel: str
    kind: Kind
    base: str = ""

    @property
    def dimension(self) -> Dimension:
        return Dimension(self.channel, label=self.base or self.name)


def without_metal(name: str) -> str:
    """Drop a mass tag: "174Yb_HLA-DR" becomes "HLA-DR"."""
    prefix = _METAL_PREFIX.match(name)
    return name[prefix.end() :] if prefix else name


def is_mass(channel: str) -> bool:
    """Whether a channel is named after an isotope, as on a mass cytometer."""
    return bool(re.fullmatch(_ISOTOPE, channel) or _METAL_PREFIX.match(channel))


class Panel:
    """A study's channels in file order, each under its marker name."""

    def __init__(self, channels: Sequence[Channel], labels: Mapping[str, str] | None = None) -> None:
        self.channels = tuple(replace(c, label=(labels or {}).get(c.name, c.label)) for c in channels)
        uses = Counter(name for c in self.channels for name in {c.name, c.label})
        labelled = any(not _is_unlabelled(c) and _kind(c) == "stained" for c in self.channels)
        repeats = _other_pulse_measures(self.channels)
        self.markers: dict[str, Marker] = {}
        for channel in self.channels:
            name = channel.label if channel.label and uses[channel.label] == 1 else channel.name
            kind = repeats.get(channel.name) or _kind(channel)
            if kind == "stained" and labelled and _is_unlabelled(channel):
                kind = "unstained"
            self.markers[name] = Marker(name, channel.name, kind)
        self.aliases = self._aliases()

    def find(self, text: str) -> Marker:
        """The marker that a user means, in any letter case, with or without its metal, or by its channel."""
        name = str(text).strip()
        if name in self.markers:
            return self.markers[name]
        matches = self.aliases.get(name.casefold(), [])
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise GatingError(f"{name!r} could mean {listing(m.name for m in matches)}. Use one of these.")
        stem = name[: -len(HIGH)].strip()
        if name.casefold().endswith(HIGH) and stem.casefold() in self.aliases:
            base = self.find(stem)
            return Marker(base.name + HIGH, base.channel, base.kind, base.name)
        raise GatingError(f"There is no marker {name!r}. {suggestion(name, self.markers)}")

    def on_channel(self, channel: str) -> Marker:
        """The marker on a ``$PnN``."""
        return next((m for m in self.markers.values() if m.channel == channel), None) or self.find(channel)

    def _aliases(self) -> dict[str, list[Marker]]:
        """Spellings in lower case. A marker's own name outranks a short form, which outranks a channel."""
        pairs = list(zip(self.markers.values(), self.channels, strict=True))
        aliases: dict[str, list[Marker]] = {}
        for rank in (
            [(c.name, m) for m, c in pairs],
            [(without_metal(c.label or c.name), m) for m, c in pairs],
            [(c.label or c.name, m) for m, c in pairs],
            [(m.name, m) for m, _ in pairs],
        ):
            found = defaultdict(list)
            for spelling, marker in rank:
                found[spelling.casefold()].append(marker)
            for spelling, markers in found.items():  # CD4 on both FITC-A and FITC-H means the area
                aliases[spelling] = [m for m in markers if m.kind not in ("height", "instrument")] or markers
        return aliases


def _kind(channel: Channel) -> Kind:
    """A label outranks the detector's name, as with CD69 on "7-AAD-A", except for time and scatter."""
    text = channel.label or channel.name
    for kind, pattern in _KINDS:
        by_detector = kind in ("time", "scatter", "dna")
        spellings = (text, without_metal(text), *([channel.name] if by_detector else []))
        if any(re.search(pattern, spelling.casefold()) for spelling in spellings):
            return kind
    bare = channel.label and _BARE_ISOTOPE.fullmatch(channel.label)
    return "unstained" if bare or re.fullmatch(r"(?:unused|empty|blank)\d*", text.casefold()) else "stained"


def _other_pulse_measures(channels: Sequence[Channel]) -> dict[str, Kind]:
    """A dye's pulse width is not a further marker, and nor is its height where there is an area."""
    pulses = {
        (match[1], match[2][0]): channel
        for channel in channels
        if (match := _PULSE.fullmatch(channel.name)) and _kind(channel) in ("stained", "exclusion")
    }
    uses = Counter(detector for detector, _ in pulses)
    kinds: dict[str, Kind] = {
        c.name: "instrument"
        for (detector, measure), c in pulses.items()
        if measure == "W" and uses[detector] > 1
    }
    heights = [
        (c, pulses.get((detector, "A"))) for (detector, measure), c in pulses.items() if measure == "H"
    ]
    # Older cytometers record heights, and one area for doublets.
    if 2 * sum(area is not None for _, area in heights) > len(heights):
        kinds |= {
            c.name: "height"
            for c, area in heights
            if area and (_is_unlabelled(c) or not _is_unlabelled(area))
        }
    return kinds


def _is_unlabelled(channel: Channel) -> bool:
    return channel.label in ("", channel.name)
