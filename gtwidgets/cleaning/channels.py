"""Which channel does which job in cleaning."""

import re
from dataclasses import dataclass

from gtwidgets.gates import Dimension
from gtwidgets.samples.channel_names import is_mass, without_metal
from gtwidgets.samples.panel import Marker, Panel

_FORWARD = r"fsc|^fs(?![a-z])|forward"
_SIDE = r"ssc|^bsc|^ss(?![a-z])|side"
_HEIGHT = r"[ _.-](?:h|height|peak)(?![a-z])|(?:lin|log)h$|-hlin"
_WIDTH = r"[ _.-](?:w|width|tof)(?![a-z])"
_COUNTER = r"[lm]sw|time[ _.-]?\d$"  # a clock that is split over several channels
_NO_DYE = r"^(?:dump|af|autofluor\w*)(?:[ _.-]?\d+)?(?:[.-][ahw])?$"
# These also stain every nucleus of a fixed sample, and cytometers name detectors after them.
_DNA_DYE = r"dapi|hoechst|7[.-]?aad|propidium|(?<![a-z])pi(?![a-z])|draq|to[.-]?pro|sytox"
_BEAD_MASSES = ("151", "153", "165", "175")  # besides cerium 140, in both four- and six-element beads


@dataclass(frozen=True)
class Channels:
    """``forward`` and ``side`` are the areas, where there are any. ``pulse`` is every height and width.

    Of the viability ``dyes``, some are ``dna_dyes``, and some of those are only ``detectors``' names in a
    panel that names no marker. ``unnamed`` are the other channels that could hold a dye.
    """

    time: Dimension | None
    forward: Dimension | None
    side: Dimension | None
    height: Dimension | None
    width: Dimension | None
    pulse: tuple[Dimension, ...]
    dyes: tuple[Dimension, ...]
    dna_dyes: tuple[Dimension, ...]
    detectors: tuple[Dimension, ...]
    unnamed: tuple[Dimension, ...]
    stained: tuple[Dimension, ...]
    mass: bool
    dna: tuple[Dimension, ...]
    length: Dimension | None
    cerium: Dimension | None
    bead_metals: tuple[Dimension, ...]

    @classmethod
    def of(cls, panel: Panel) -> "Channels":
        markers = list(panel.markers.values())

        def kind(*kinds: str) -> list[Marker]:
            return [marker for marker in markers if marker.kind in kinds]

        scatter = _without(kind("scatter"), r"^\*")  # a star marks a compensated copy
        forward, side = (_main(_with(scatter, name)) for name in (_FORWARD, _SIDE))
        pulse = [m for m in _with(scatter, f"{_HEIGHT}|{_WIDTH}") if m.dimension not in (forward, side)]
        metals = [m for m in markers if is_mass(m.channel) or is_mass(m.name)]
        mass = not scatter and bool(metals or kind("dna"))
        dyes = [m for m in kind("exclusion") if not re.search(_NO_DYE, without_metal(m.name).casefold())]
        dna_dyes = [m for m in dyes if re.search(_DNA_DYE, m.name.casefold())]
        bare = [m for m in kind("stained", "unstained", "exclusion") if _is_detector(m)]
        stained = kind("stained")
        named = [m for m in stained if m not in bare]
        return cls(
            time=_first(_without(kind("time"), _COUNTER)),
            forward=forward,
            side=side,
            height=_first(_with(_with(pulse, _FORWARD), _HEIGHT)),
            width=_first(_with(_with(pulse, _FORWARD), _WIDTH)),
            pulse=_all(pulse),
            dyes=_all(dyes or _with(kind("unstained"), r"pt195|195pt")),  # cisplatin often goes unnamed
            dna_dyes=_all(dna_dyes),
            detectors=_all([] if named else [m for m in dna_dyes if m in bare]),
            unnamed=_all([m for m in bare if m not in dyes] if forward and side else []),
            # In a table, a few detectors with no marker's name are likely to be empty. Unlike a bare mass,
            # one may also hold a reporter, as GFP-A does, so it is left out here and is still searched.
            stained=_all(named if 2 * len(named) > len(stained) else stained),
            mass=mass,
            dna=_all(kind("dna") if mass else []),
            length=_first(_with(kind("instrument"), r"^(?:event|cell)[ _.-]?length$")),
            cerium=_first(_with(metals, r"ce140|140ce")),
            bead_metals=_all(_with(metals, "|".join(rf"(?<!\d){mass}(?!\d)" for mass in _BEAD_MASSES))),
        )

    @property
    def any_to_clean(self) -> bool:
        return any((self.time, self.forward, self.side, self.dyes, self.dna, self.cerium))

    @property
    def signals(self) -> list[Dimension]:
        """What a fault in the flow would disturb."""
        return [*filter(None, (self.forward, self.side)), *self.dyes, *self.dna, *self.stained]

    @property
    def needed(self) -> list[Dimension]:
        """What the steps after the one on time read."""
        others = filter(None, (self.height, self.width, self.length, self.cerium))
        if self.forward:
            return list(dict.fromkeys([*self.signals, *self.unnamed, *others]))
        return list(
            dict.fromkeys([*filter(None, [self.side]), *self.dyes, *self.dna, *self.bead_metals, *others])
        )


def _is_detector(marker: Marker) -> bool:
    """Whether a channel has no name but the cytometer's own."""
    return marker.name == marker.channel and bool(re.search(r"[.-][ah]$|^fl\d", marker.name.casefold()))


def _says(marker: Marker, pattern: str) -> bool:
    return any(re.search(pattern, text.casefold()) for text in (marker.channel, marker.name))


def _with(markers: list[Marker], pattern: str) -> list[Marker]:
    return [marker for marker in markers if _says(marker, pattern)]


def _without(markers: list[Marker], pattern: str) -> list[Marker]:
    return [marker for marker in markers if not _says(marker, pattern)]


def _main(detector: list[Marker]) -> Dimension | None:
    """A scatter detector's linear area, or the nearest thing that was recorded."""
    usable = _without(detector, _WIDTH)
    return _first(sorted(usable, key=lambda m: (_says(m, "log"), _says(m, _HEIGHT), len(m.channel))))


def _first(markers: list[Marker]) -> Dimension | None:
    return markers[0].dimension if markers else None


def _all(markers: list[Marker]) -> tuple[Dimension, ...]:
    return tuple(marker.dimension for marker in markers)
