"""Read other programs' XML within stated limits, and name things in Gating-ML's namespaces."""

import math
from pathlib import Path

from lxml import etree

from gtwidgets.errors import GatingError
from gtwidgets.files import PathLike

MAX_XML_BYTES = 500_000_000
MAX_XML_ITEMS = 20_000_000  # tags and attributes, which are what takes memory
MAX_XML_DEPTH = 256  # libxml2's own limit

Element = etree._Element
NAMESPACES = {
    "gating": "http://www.isac-net.org/std/Gating-ML/v2.0/gating",
    "transforms": "http://www.isac-net.org/std/Gating-ML/v2.0/transformations",
    "data-type": "http://www.isac-net.org/std/Gating-ML/v2.0/datatypes",
}
# Prefixes for tags and attributes: f"{GATING}min".
GATING, TRANSFORMS, DATA_TYPE = (f"{{{uri}}}" for uri in NAMESPACES.values())


def read_xml(path: PathLike, expected: str) -> Element:
    """A file's root element. ``expected`` is what the user should give, as in "a saved FlowJo workspace"."""
    file = Path(path).expanduser()
    try:
        too_large = file.stat().st_size > MAX_XML_BYTES
        content = b"" if too_large else file.read_bytes()
    except OSError as error:
        raise GatingError(f"Cannot read {file}: {error.strerror}. Give the path of {expected}.") from error
    if file.suffix.lower() == ".flowjo":
        raise GatingError(
            f"{file.name} is a FlowJo 11 workspace, which cannot be read. Export the population from FlowJo "
            "as FCS files and read their folder, or use a .wsp that FlowJo 10 saved."
        )
    if too_large or content.count(b"<") + content.count(b"=") > MAX_XML_ITEMS:
        raise GatingError(
            f"{file.name} is past the limit for XML of {MAX_XML_BYTES // 10**6} MB, or of {MAX_XML_ITEMS:,} "
            "tags and attributes. Save a copy with fewer samples."
        )
    try:
        root = etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError as error:
        deep = "depth" in error.msg
        cause = (
            f"it is nested more than {MAX_XML_DEPTH} deep" if deep else f"it is not whole XML ({error.msg})"
        )
        raise GatingError(f"Cannot read {file.name}: {cause}. Give {expected}.") from error
    if root.getroottree().docinfo.internalDTD is not None:
        raise GatingError(
            f"Cannot read {file.name}: it has a DOCTYPE, which is not allowed. Give {expected}."
        )
    return root


def local_name(element: Element) -> str:
    """A tag without its namespace."""
    return str(element.tag).rpartition("}")[2]


def child(element: Element, tag: str) -> Element:
    """A child that must be there."""
    found = element.find(tag)
    if found is None:
        raise GatingError(f"{_place(element)} has no {tag.rpartition('}')[2]}.")
    return found


def number(element: Element, attribute: str = "", default: float | None = None) -> float:
    """An attribute, or else the text, as a number. It must be finite, unless it is its default."""
    text = element.get(attribute) if attribute else element.text
    if text is None and default is not None:
        return default
    try:
        value = float(text or "")
    except ValueError:
        value = math.nan
    if not math.isfinite(value) and value != default:
        raise GatingError(
            f"{_place(element)} needs a number as its {attribute.rpartition('}')[2] or 'text'}."
        )
    return value


def points(element: Element) -> tuple[tuple[float, float], ...]:
    """The coordinates of an element's vertices."""
    found = []
    for vertex in element.iterchildren(f"{GATING}vertex"):
        pair = [number(entry, f"{DATA_TYPE}value") for entry in vertex.iterchildren(f"{GATING}coordinate")]
        if len(pair) != 2:
            raise GatingError(f"{_place(vertex)} needs two coordinates.")
        found.append((pair[0], pair[1]))
    return tuple(found)


def _place(element: Element) -> str:
    return f"The {local_name(element)} on line {element.sourceline}"
