"""What a channel's name and label say about the kind of thing that it measures."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from gtwidgets.samples.source import Channel, Kind

_METALS = (
    "As|Se|Br|Kr|Rb|Sr|Y|Zr|Nb|Mo|Ru|Rh|Pd|In|Sn|Sb|Te|I|Xe|Cs|Ba|La|Ce|Pr|Nd|Pm|Sm|Eu|Gd|Tb|Dy|Ho|Er|Tm|Yb"
    "|Lu|Hf|Ta|W|Re|Os|Ir|Pt|Au|Hg|Tl|Pb|Bi|Ar|ArAr"
)
# Only masses that a cytometer measures, since Y585 is a laser's detector and Cd44 a mouse's marker.
_MASS, _CADMIUM = r"(?:7[5-9]|(?:[89]|1\d|20)\d)", "1(?:0[68]|1[0-6])"
# R writes a dot for each sign in a name, and an X before a number.
_ISOTOPE = rf"(?:\(?(?:X?{_MASS}(?:{_METALS}|Cd)|(?:{_METALS}){_MASS}|Cd{_CADMIUM})\)?(?:Di|Dd)?)"
_METAL_PREFIX = re.compile(rf"{_ISOTOPE}[_ .-]+(?=\S)")
_BARE_ISOTOPE = re.compile(rf"{_ISOTOPE}|\d{{2,3}}")
_MASS_CHANNEL = re.compile(rf"{_ISOTOPE}|.*\(.*\d.*\)D[di]")
_PULSE = re.compile(r"(.+)[-.](A|H|W|T|Area|Height|Width)")
_COMPENSATED = re.compile(r"(?:FJ)?Comp-(.+)|<(.+)>")
_RESCALED = re.compile(
    r"(?i)(.+?)[_. ](?:a(?:rc)?sinh|logicle|biexp?|logdata|log10|transf\w*|scaled)(?:_\w+)?"
)
_DETECTOR = re.compile(
    r"(?i).+[-.](?:A|H|Area|Height)|.+[-. ](?:Lin|Log\w?)|FL\d+\b.*|[BGRVY]\d{3}|.*\d{3}/\d\d.*"
)
_DYE = re.compile(
    r"(?i).*(?:\d{3}|fitc|percp|cy[- ]?\d|cyan|pacific|alexa|texas|krome|violet|blue|green|yellow|orange).*"
    r"|(?:pe|apc|ecd|pc\d|red)(?![a-z]).*|(?:p|ch|channel|param\w*|fl|pmt|[a-z]|uv|yg)[ _.-]?\d*|fl\d.*"
)
_IDLE = re.compile(r"(?i)(?:unused|empty|blank|none)\d*")
_ANTIGEN = re.compile(
    r"(?i:(?:CD|IL|CCR|CXCR|CX3CR|Ly|PD|PD-?L|TIM|LAG|NKG?|NKp|KLRG|Ki|FoxP|GATA|Bcl|p?STAT)[-_.]?\d+[a-z]{0,2}"
    r"(?:[./]\d+)?|(?:HLA|MHC|Ig|TCR|IFN|TNF|Gzm|Granzyme|Siglec)[-_. ]?\w{0,3}|B220|F4.?80|T-?bet|Perforin)"
)
_START, _END = r"(?:^|[^a-z0-9])", r"(?:$|[^a-z])"
# Beads share some masses with antibodies, and the label then names both, as in 151Eu_CD123_EQ.
_NO_STAIN = re.compile(
    rf"{_START}(?:(?:eq\d?|norm\w*?|calib\w*?)?[ _-]?beads?(?:dist|\d)?|eq\d*|environ\w*|background|bkg"
    r"|contam\w*)(?![a-z0-9])"
)
_NUMBERED = r"(?:[ _.-]?(?:no|nr|num|number|id|index|#))"
_CLUSTERS = (
    r"(?:flowsom|phenograph|leiden|louvain|k-?means|x-?shift|som|population|cell[ _.-]?type|label|subset)"
    rf"{_NUMBERED}?(?:[ _.-].*|\d*)|class|.*clust(?:er(?:s|ing)?)?{_NUMBERED}?(?:[ _.-]\w+|\d*)"
)
_SORTER = (
    r"(?:regions|gates|deltatime|eventnumber|saturated(?:channels)?)\d*|sorted|row|column|protocol|eventlabel"
    r"|indexsort|phaseoffset|platelocation[xy]|drop(?:id| phase)|\w*eventwidth\w*|spectralunmixingflags"
    r"|waveformpresent|mergedtriggercount|.* bits(?: [\d-]+)?"
    r"|(?:size|eccentricity|diffusivity|correlation|delta com|center of mass ?[xy]?"
    r"|.* moment|(?:max|total) intensity) \(.*"
)
_BOOKKEEPING = (
    rf"(?:event|cell)[ _.-]?(?:length|count|idx)|(?:event|cell|(?:orig\w*?[ _]?)?row"
    rf"|(?:omiq)?file){_NUMBERED}?|sample{_NUMBERED}|file_scattered|index|original_id|hdr-\w+|doublet|remove_from_\w+|goodvsbad"
    r"|(?:pulse[ _-]?|trigger pulse )?width|center|offset|residual|amplitude"
    r"|.*(?:score|pseudotime|probability)(?:[ _.-].*|\d*)|[pd]c_\d+|principal component.*|density"
    r"|n(?:count|feature)_\w+|n_(?:counts|genes)|total_counts"
    r"|(?:cell[ _.]?)?(?:area|perimeter|eccentricity|solidity)|(?:axis_)?(?:major|minor)(?:_axis)?_length"
    r"|(?:.*[ _.-])?(?:prob|entropy|confidence|dist|distance|centroid|position)(?:[ _.-].*|\d*)"
    r"|(?:umap|(?:fi|opt|bh)?[-_]?t?-?sne|pca|phate|trimap|pacmap|embedsom)(?:[ _.-]?[\dxy]|[ _.-].*)?"
)
_PATTERNS: tuple[tuple[Kind, str], ...] = (
    ("time", rf"^(?:hdr-t|(?:computed )?time[ _-]?(?:stamp|lsw|msw|\d)?{_END}.*)$"),
    (
        "scatter",
        rf"(?:^[bvr]?|[^a-z])[fs]sc(?:par|perp)?{_END}|^(?:fs|ss|bsc)(?:$|[ _.-])|scatter(?!ed)|^lightloss",
    ),
    (
        "dna",
        rf"{_START}(?:dna(?![ _-]?pk)|iridium|intercalator){_END}|^\(?(?:ir19[13]|19[13]ir)\)?(?:di|dd)?$",
    ),
    ("instrument", rf"^(?:{_BOOKKEEPING}|{_SORTER})$|bckg"),
    ("barcode", rf"{_START}(?:bc\d*(?:$|[^a-z0-9])|barcode)"),
    ("label", rf"^(?:{_CLUSTERS})$"),
    (
        "exclusion",
        rf"{_START}(?:viab\w*|live|dead|l[/_.-]?d|dump|cisplatin|dapi|hoechst|x?7[.-]?aad|pi|aqua|vivid"
        r"|(?:livedead|zombie|ghost|sytox|viakrome|viadye)\w*|fixable|draq[.-]?7|to[.-]?pro[.-]?3?"
        r"|fv[sd]\d*|propidium|autofluor\w*)(?:$|[^a-z0-9])|^af(?:[ _-]?\d{{1,2}})?(?:-[ahw])?$",
    ),
)
_KINDS = [(kind, re.compile(pattern)) for kind, pattern in _PATTERNS]


def channel_kinds(channels: Sequence[Channel]) -> dict[str, Kind]:
    """Each channel's kind, by its name. What a channel is depends on the others that stand beside it."""
    kinds = {c.name: c.kind or _kind(c.name, c.label) for c in channels}
    stains = [c for c in channels if kinds[c.name] in ("stained", "exclusion")]
    kinds |= _other_pulse_measures(stains)
    if any(not _is_unlabelled(c) and kinds[c.name] == "stained" for c in stains):
        idle = [c for c in stains if _is_unlabelled(c) and not c.kind and not _ANTIGEN.fullmatch(c.name)]
        kinds |= {c.name: "unstained" for c in idle if kinds[c.name] == "stained"}
    kinds |= _empty_masses([c for c in stains if kinds[c.name] == "stained"])
    if any(is_unmixed(channel) for channel in stains):
        kinds |= {c.name: "unstained" for c in stains if c.type.casefold().startswith("raw")}
    rescaled = [c.name for c in stains if (stem := _RESCALED.fullmatch(c.name)) and stem[1] in kinds]
    replaced = copies([channel.name for channel in stains])
    return kinds | dict.fromkeys([*replaced, *rescaled], "duplicate")


def copies(names: Sequence[str]) -> dict[str, str]:
    """The compensated copy of each raw channel that has one. BD's Influx marks its own with a star."""
    return {raw: name for name in names if (raw := raw_name(name).lstrip("*")) != name and raw in names}


def raw_name(name: str) -> str:
    """The detector behind a compensated channel, such as FlowJo's Comp-PE-A. Any other name stays."""
    match = _COMPENSATED.fullmatch(name)
    return match[1] or match[2] if match else name


def split_header(header: str) -> tuple[str, str]:
    """The channel and label in FlowJo's "FITC-A :: CD4" or OMIQ's "FITC-A___CD4-A". The label may be ""."""
    name, _, label = header.partition(" :: ")
    if not label and all(parts := header.partition("___")):
        name, label = parts[0], parts[2] if parts[2] == parts[0] else parts[2].removesuffix("-A")
    return name.strip(), "" if label.strip() == "null" else label.strip()


def without_metal(name: str) -> str:
    """Drop a mass tag: "174Yb_HLA-DR" becomes "HLA-DR"."""
    prefix = _METAL_PREFIX.match(name)
    return name[prefix.end() :] if prefix else name


def bare_channel(channel: str) -> str:
    """Both "(Cd112)Di" and "Cd112Di" become "Cd112". A channel that is no isotope's stays as it is."""
    return re.sub(r"[()]|D[di]$", "", channel) if re.fullmatch(_ISOTOPE, channel) else channel


def is_mass(channel: str) -> bool:
    """Whether a channel is named after an isotope, as on a mass cytometer."""
    return bool(_MASS_CHANNEL.fullmatch(channel) or _METAL_PREFIX.match(channel))


def is_unmixed(channel: Channel) -> bool:
    """Whether its file says that a channel is a dye's, and no longer a detector's."""
    return channel.type.casefold().startswith(("unmixed", "compensated"))


def is_surely_measured(channel: Channel) -> bool:
    """Whether a channel is declared as fluorescence, or named after a detector, an isotope or an antigen."""
    named = _DETECTOR.fullmatch(channel.name) or _ANTIGEN.fullmatch(channel.label or channel.name)
    return bool(named) or is_mass(channel.name) or "fluorescence" in channel.type.casefold()


def is_unfamiliar(channel: Channel) -> bool:
    """Whether a channel has no label, and is named after no detector, dye, isotope or common antigen."""
    known = is_surely_measured(channel) or _DYE.fullmatch(channel.name) or _IDLE.fullmatch(channel.name)
    return _is_unlabelled(channel) and not known and not channel.type


@lru_cache(maxsize=4096)
def _kind(name: str, label: str) -> Kind:
    """A label outranks the detector's name, as with CD69 on "7-AAD-A", except for time and scatter."""
    text = label or name
    stain = without_metal(text).casefold()
    rest, removed = _NO_STAIN.subn("", stain)
    if removed and not re.search(r"[a-z]", rest):
        return "instrument"
    for kind, pattern in _KINDS:
        by_detector = kind in ("time", "scatter", "dna")
        spellings = (text.casefold(), stain, *([name.casefold()] if by_detector else []))
        if any(map(pattern.search, spellings)):
            return kind
    bare = label and _BARE_ISOTOPE.fullmatch(label)
    return "unstained" if bare or _IDLE.fullmatch(stain) else "stained"


def _other_pulse_measures(stains: Sequence[Channel]) -> dict[str, Kind]:
    """A dye's pulse width is not a further marker, and nor is its height where there is an area."""
    pulses = {(match[1], match[2][0]): c for c in stains if (match := _PULSE.fullmatch(c.name))}
    uses = Counter(detector for detector, _ in pulses)
    kinds: dict[str, Kind] = {
        c.name: "instrument"
        for (detector, measure), c in pulses.items()
        if measure in "WT" and uses[detector] > 1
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


def _empty_masses(stains: Sequence[Channel]) -> dict[str, Kind]:
    """A table has no labels. If most of its columns name a marker, those that name only a mass are empty."""
    bare = [c.name for c in stains if _is_unlabelled(c) and not c.kind and re.fullmatch(_ISOTOPE, c.name)]
    return dict.fromkeys(bare, "unstained") if 2 * len(bare) < len(stains) else {}


def _is_unlabelled(channel: Channel) -> bool:
    return channel.label in ("", channel.name)
