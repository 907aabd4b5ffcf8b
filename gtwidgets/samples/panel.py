"""Markers: what each channel is called, and how users may type it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gtwidgets.errors import GatingError, listing, suggestion
from gtwidgets.gates import Dimension
from gtwidgets.lazy import lazy
from gtwidgets.samples.channel_names import bare_channel, channel_kinds, copies, split_header, without_metal
from gtwidgets.samples.source import Channel, Kind

HIGH = "hi"
_SELDOM_MEANT = ("height", "duplicate", "instrument")
_WORTH_A_LABEL = ("stained", "exclusion", "dna")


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


class Panel:
    """A study's channels in file order, each under its marker name."""

    def __init__(self, channels: Sequence[Channel], labels: Mapping[str, str] | None = None) -> None:
        self.channels = _labelled(channels, labels or {})
        kinds = channel_kinds(self.channels)
        duplicates = {c.name for c in self.channels if kinds[c.name] == "duplicate"}
        uses = Counter(
            name for c in self.channels for name in ({c.name} if c.name in duplicates else {c.name, c.label})
        )
        self.markers: dict[str, Marker] = {}
        for channel in self.channels:
            by_label = channel.label and uses[channel.label] == 1 and channel.name not in duplicates
            name = channel.label if by_label else channel.name
            self.markers[name] = Marker(name, channel.name, kinds[channel.name])

    def find(self, text: str) -> Marker:
        """The marker that a user means, in any letter case, with or without its metal, or by its channel."""
        name = str(text).strip()
        if name in self.markers:
            return self.markers[name]
        matches = self.aliases.get(name.casefold()) or self.aliases.get(split_header(name)[0].casefold(), [])
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise GatingError(f"{name!r} could mean {listing(m.name for m in matches)}. Use one of these.")
        stem = name[: -len(HIGH)].strip()
        if name.casefold().endswith(HIGH) and stem.casefold() in self.aliases:
            base = self.find(stem)
            return Marker(base.name + HIGH, base.channel, base.kind, base.name)
        raise GatingError(f"There is no marker {name!r}. {suggestion(name, self.markers)}")

    def knows(self, text: str) -> bool:
        """Whether some marker is spelt so."""
        return text.casefold() in self.aliases or split_header(text)[0].casefold() in self.aliases

    def on_channel(self, channel: str) -> Marker:
        """The marker on a ``$PnN``."""
        return next((m for m in self.markers.values() if m.channel == channel), None) or self.find(channel)

    @lazy
    def shared_labels(self) -> dict[str, str]:
        """What to show for markers that share a label, and so are named after their channels.

        It is "CD4" if only that dye's height or width has the label too, and else like "CD14 (Cd112)".
        """
        return {
            marker.name: label if self.aliases.get(label.casefold()) == [marker] else with_channel
            for marker, label, with_channel in self._label_sharers
        }

    @lazy
    def _label_sharers(self) -> list[tuple[Marker, str, str]]:
        return [
            (marker, label := without_metal(channel.label), f"{label} ({bare_channel(channel.name)})")
            for marker, channel in zip(self.markers.values(), self.channels, strict=True)
            if channel.label not in ("", marker.name) and marker.kind in _WORTH_A_LABEL
        ]

    @lazy
    def aliases(self) -> dict[str, list[Marker]]:
        """Spellings in lower case. A marker's own name outranks a short form, which outranks a channel."""
        pairs = list(zip(self.markers.values(), self.channels, strict=True))
        aliases: dict[str, list[Marker]] = {}
        for rank in (
            [(with_channel, m) for m, _, with_channel in self._label_sharers],
            [(c.label.removesuffix("-A"), m) for m, c in pairs if c.label not in ("", c.name)],
            [(f"{c.label}-A", m) for m, c in pairs if c.label and c.name.endswith("-A")],
            [(c.name, m) for m, c in pairs],
            [(without_metal(c.label or c.name), m) for m, c in pairs],
            [(c.label or c.name, m) for m, c in pairs],
            [(m.name, m) for m, _ in pairs],
        ):
            found = defaultdict(list)
            for spelling, marker in rank:
                found[spelling.casefold()].append(marker)
            for spelling, markers in found.items():  # CD4 on both FITC-A and FITC-H means the area
                aliases[spelling] = [m for m in markers if m.kind not in _SELDOM_MEANT] or markers
        return aliases


def _labelled(channels: Sequence[Channel], labels: Mapping[str, str]) -> tuple[Channel, ...]:
    """A compensated copy of a channel has the raw one's label, if it has none of its own."""
    own = {channel.name: labels.get(channel.name, channel.label) for channel in channels}
    for raw, compensated in copies(list(own)).items():
        if own[compensated] in ("", compensated) or raw in labels:
            own[compensated] = labels.get(compensated) or ("" if own[raw] == raw else own[raw])
    return tuple(c if c.label == own[c.name] else replace(c, label=own[c.name]) for c in channels)
