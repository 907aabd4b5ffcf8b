"""One sample of a FlowJo 10 workspace: its keywords, matrix, axes and gates."""

import contextlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from urllib.parse import unquote

import numpy as np
from lxml import etree

from gtwidgets.errors import GatingError, listing
from gtwidgets.gates import And, Dimension, Gate, Not, Or, Spillover
from gtwidgets.gates.axes import Arcsinh, Axis, Biex, Hyperlog, Linear, Log, Logicle
from gtwidgets.gates.shapes import Ellipse, Polygon, Rectangle
from gtwidgets.interchange.populations import Boolean, Draft, Population, link
from gtwidgets.interchange.xml import (
    DATA_TYPE,
    GATING,
    TRANSFORMS,
    Element,
    child,
    local_name,
    number,
    points,
)
from gtwidgets.lazy import lazy
from gtwidgets.reading.fcs.text import to_number
from gtwidgets.reading.spillover import is_identity
from gtwidgets.samples.channel_names import raw_name
from gtwidgets.samples.source import Channel, Source, is_called_time

AXES: dict[str, tuple[Callable[..., Axis], tuple[str, ...]]] = {
    "linear": (Linear, ("minRange", "maxRange")),
    "log": (Log, ("offset", "decades")),
    "biex": (Biex, ("maxRange", "width", "pos", "neg")),
    "fasinh": (Arcsinh, ("T", "M", "A")),
    "logicle": (Logicle, ("T", "W", "M", "A")),
    "hyperlog": (Hyperlog, ("T", "W", "M", "A")),
}
_BOOLEANS: dict[str, type[And] | type[Or]] = {"AndNode": And, "OrNode": Or, "NotNode": And}


@dataclass(frozen=True, eq=False, repr=False)
class WorkspaceSample:
    """A workspace's ``Sample`` element. Channels take their names from ``source``, or else from its keywords.

    ``matrices`` is shared by a workspace's samples, so that each matrix is read and inverted once.
    """

    element: Element
    source: Source | None = None
    matrices: dict[Hashable, Spillover | None] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self._attribute("DataSet", "sampleID") or self._attribute("SampleNode", "sampleID")

    @property
    def location(self) -> str:
        """Where the workspace last saw the file, with forward slashes."""
        return unquote(self._attribute("DataSet", "uri").removeprefix("file:")).replace("\\", "/")

    @property
    def file_names(self) -> tuple[str, str, str]:
        """What the file may be called, the likeliest first. Any of these can be blank or stale."""
        own = self.keywords.get("$FIL", "").replace("\\", "/")
        return self.location.rpartition("/")[2], self._attribute("SampleNode", "name"), own.rpartition("/")[2]

    @property
    def file(self) -> str:
        """The name of the file, whether or not it was found."""
        if self.source and self.source.path:
            return self.source.path.name
        return next(filter(None, self.file_names), f"Sample {self.id}")

    @lazy
    def keywords(self) -> dict[str, str]:
        """The file's keywords and those added in FlowJo, under upper-case names."""
        entries = self.element.iterfind("Keywords/Keyword")
        return {entry.get("name", "").upper(): entry.get("value", "").strip() for entry in entries}

    @lazy
    def stains(self) -> dict[str, str]:
        """The label of each ``$PnN`` that has one in the workspace, where users can change it."""
        labelled = (c for c in self._described if c.label and c.name in self._channels)
        return {self._channels[c.name].name: c.label for c in labelled}

    @property
    def has_matrix(self) -> bool:
        return self._matrix is not None

    @lazy
    def spillover(self) -> Spillover | None:
        """The matrix that FlowJo applies. None if there is none, or if it changes nothing."""
        if self._matrix is None:
            return None
        key = (etree.tostring(self._matrix), *self._channels.values())
        if key not in self.matrices:
            self.matrices[key] = self._read_matrix(self._matrix)
        return self.matrices[key]

    @lazy
    def axes(self) -> dict[str, Axis]:
        """The axis of each ``$PnN``, on compensated values where there is a matrix."""
        axes = {}
        for name in sorted(self._transforms, key=lambda name: name in self._compensated):
            with contextlib.suppress(GatingError):
                axes[self.dimension(name).channel] = self.axis(name)
        return axes

    @lazy
    def populations(self) -> dict[str, Population]:
        """Every population, by its path."""
        drafts: dict[str, Draft] = {}

        def add(parent: str | None, node: Element) -> None:
            for below in node.iterfind("Subpopulations/*"):
                if below.tag != "Statistic":
                    name, count = below.get("name", ""), below.get("count", "")
                    stored = int(count) if count.isdecimal() and len(count) < 18 else None
                    path = name if parent is None else f"{parent}/{name}"
                    read = _repeated if path in drafts else partial(self.read_node, below)
                    drafts[path] = Draft(name, parent, read, stored)
                    add(path, below)

        for node in self.element.iterfind("SampleNode"):
            add(None, node)
        return link(drafts)

    @property
    def gates_compensated(self) -> bool:
        """Whether any gate is drawn on compensated values."""
        shapes = (p.shape for p in self.populations.values() if p.shape is not None)
        return any(dimension.compensation for shape in shapes for dimension in shape.dimensions())

    def with_source(self, source: Source) -> "WorkspaceSample":
        """The same sample, with its file."""
        sample = replace(self, source=source)
        vars(sample)["keywords"] = self.keywords
        return sample

    def dimension(self, name: str) -> Dimension:
        """What the workspace means by a parameter's name, such as "Comp-FITC-A"."""
        plain = self._compensated.get(name)
        if plain is not None and (name not in self._channels or plain in self._channels):
            channel = self._channels.get(plain, Channel(plain))
            return Dimension(channel.name, self.spillover or False, channel.label)
        if name in self._channels or not self._channels:
            channel = self._channels.get(name, Channel(name))
            return Dimension(channel.name, False, channel.label)
        raise GatingError(f"It is drawn on {name}, which is a derived parameter or is not in the file.")

    def parameter(self, channel: str, compensated: bool) -> str:
        """The workspace's name for a channel, on compensated values if those are wanted and it has them."""
        spellings = (channel, channel.replace("/", "_"))
        names = [name for name, plain in self._compensated.items() if compensated and plain in spellings]
        names += reversed(spellings)
        return next((name for name in names if name in self._transforms), names[0])

    def axis(self, name: str) -> Axis:
        """The axis of a parameter, by the workspace's name for it."""
        if name not in self._axes:
            self._axes[name] = self._read_axis(name)
        return self._axes[name]

    def has_axis(self, name: str) -> bool:
        try:
            return bool(self.axis(name))
        except GatingError:
            return False

    def axis_element(self, name: str) -> Element:
        return self._transforms[name]

    def holds_linear_integers(self, channel: str) -> bool:
        """Whether the file stores a channel as integers that are not log-amplified."""
        keywords = self.source.keywords if self.source else self.keywords
        names = [c.name for c in (self.source.channels if self.source else self._described)]
        if keywords.get("$DATATYPE", "").upper() != "I" or channel not in names:
            return False
        return not to_number(keywords.get(f"$P{names.index(channel) + 1}E", "").partition(",")[0])

    def __repr__(self) -> str:
        return self.file

    @lazy
    def _axes(self) -> dict[str, Axis]:
        return {}

    def _read_axis(self, name: str) -> Axis:
        if name not in self._transforms:
            raise GatingError(f"The workspace has no axis for {name}. Open and save it in FlowJo.")
        element = self._transforms[name]
        if (kind := local_name(element)) not in AXES:
            raise GatingError(f"The {kind} axis of {name} is not supported. Change it to Biex in FlowJo.")
        settings = [number(element, TRANSFORMS + setting) for setting in AXES[kind][1]]
        if kind == "linear":
            settings.append(number(element, "gain", 1) if is_called_time(name) else self._gain(name))
        return _axis(kind, *settings)

    def _attribute(self, tag: str, name: str) -> str:
        element = self.element.find(tag)
        return "" if element is None else element.get(name, "")

    @lazy
    def _described(self) -> list[Channel]:
        channels: list[Channel] = []
        while name := self.keywords.get(f"$P{len(channels) + 1}N"):
            channels.append(Channel(name, self.keywords.get(f"$P{len(channels) + 1}S", "")))
        return channels

    @lazy
    def _channels(self) -> dict[str, Channel]:
        """The file's channels under the workspace's names, which have an underscore for each slash."""
        channels = self.source.channels if self.source else self._described
        return {c.name.replace("/", "_"): c for c in channels} | {c.name: c for c in channels}

    def _gain(self, name: str) -> float:
        """The ``$PnG`` that we divide linear integers by, and FlowJo does not."""
        if self.keywords.get("$DATATYPE", "").upper() != "I" or name not in self._channels:
            return 1.0
        prefix = f"$P{list(self._channels.values()).index(self._channels[name]) + 1}"
        logarithmic = to_number(self.keywords.get(f"{prefix}E", "").partition(",")[0])
        return 1.0 if logarithmic else to_number(self.keywords.get(f"{prefix}G", "")) or 1.0

    @lazy
    def _transforms(self) -> dict[str, Element]:
        parameters = self.element.iterfind(f"Transformations/*/{DATA_TYPE}parameter")
        return {p.get(f"{DATA_TYPE}name", "").strip(): p.getparent() for p in parameters}  # type: ignore[misc]

    @lazy
    def _matrix(self) -> Element | None:
        return self.element.find(f"{TRANSFORMS}spilloverMatrix")

    @lazy
    def _compensated(self) -> dict[str, str]:
        """The plain name behind each compensated one."""
        if self._matrix is None:
            return {}
        prefix, suffix, names = self._matrix.get("prefix", "Comp-"), self._matrix.get("suffix", ""), {}
        for row in self._matrix.iterfind(f"{TRANSFORMS}spillover"):
            plain = row.get(f"{DATA_TYPE}parameter", "")
            names[prefix + plain + suffix] = plain
            if (given := row.get("userProvidedCompInfix")) and given != plain:
                names[given] = plain
        return names

    def _read_matrix(self, matrix: Element) -> Spillover | None:
        title = f"The workspace's matrix {matrix.get('name', '')!r}"
        if matrix.get("spectral") == "1" and (method := matrix.get("weightOptAlgorithmType", "OLS")) != "OLS":
            raise GatingError(f"{title} unmixes by {method}, not OLS. Export unmixed files from FlowJo.")
        rows = {}
        for row in matrix.iterfind(f"{TRANSFORMS}spillover"):
            cells = row.iterchildren(f"{TRANSFORMS}coefficient")
            values = {
                cell.get(f"{DATA_TYPE}parameter", ""): number(cell, f"{TRANSFORMS}value") for cell in cells
            }
            rows[row.get(f"{DATA_TYPE}parameter", "")] = values
        detectors = list(next(iter(rows.values()), ()))
        if not detectors or any(values.keys() != set(detectors) for values in rows.values()):
            raise GatingError(f"{title} is incomplete. Apply it again in FlowJo.")
        detectors = list(rows) if rows.keys() == set(detectors) else detectors
        table = tuple(tuple(values[name] for name in detectors) for values in rows.values())
        missing = [name for name in detectors if self._channels and name not in self._channels]
        done = {raw_name(name) for name in self._channels}  # the file was exported with compensated channels
        if missing and (is_identity(table) or (len(missing) == len(detectors) and done.issuperset(missing))):
            return None
        if missing:
            raise GatingError(f"{title} needs channels that {self.file} lacks: {listing(missing)}.")
        dyes, measured = (
            tuple(self._channels.get(n, Channel(n)).name for n in ns) for ns in (rows, detectors)
        )
        spillover = Spillover(dyes, measured, table)
        return None if np.array_equal(spillover.unmixing, np.eye(len(dyes))) else spillover

    def read_node(self, node: Element) -> Gate | Boolean:
        """What a population's element says about its cells, on this sample's channels and axes."""
        if (kind := local_name(node)) in _BOOLEANS:
            paths = [entry.get("name", "") for entry in node.iterfind("Dependents/Dependent")]
            return Boolean(_BOOLEANS[kind], tuple((path, kind == "NotNode") for path in paths))
        drawn = node.find("Gate/*")
        if kind != "Population" or drawn is None:
            raise GatingError("It has no drawn gate, as when a plug-in made it.")
        shape = self._read_shape(drawn)
        return Not(shape) if drawn.get("eventsInside") == "0" else shape

    def _read_shape(self, drawn: Element) -> Gate:
        if (kind := local_name(drawn)) not in ("RectangleGate", "PolygonGate", "EllipsoidGate"):
            raise GatingError(f"A {kind} gate is not supported. Redraw it in FlowJo as a polygon.")
        sides = drawn.findall(f"{GATING}dimension")
        names = [
            child(side, f"{DATA_TYPE}fcs-dimension").get(f"{DATA_TYPE}name", "").strip() for side in sides
        ]
        if len(names) != 2 and (kind != "RectangleGate" or not names):
            raise GatingError(f"Its {kind} has {len(names)} dimensions.")
        on = tuple(map(self.dimension, names))
        if kind == "RectangleGate":
            bounds = tuple((_bound(side, "min", -np.inf), _bound(side, "max", np.inf)) for side in sides)
            # A rectangle is the same on any axes, so it can do without them.
            with contextlib.suppress(GatingError):
                return Rectangle(on, bounds, tuple(map(self.axis, names)))
            if "time" not in map(str.casefold, names):
                return Rectangle(on, bounds)
            raise GatingError("Its axes cannot be read, so the unit of its time is unknown.")
        axes = self.axis(names[0]), self.axis(names[1])
        if kind == "PolygonGate":
            return Polygon(on, points(drawn), axes, int(number(drawn, "gateResolution", 256)))
        foci = tuple(point for entry in drawn.iterfind(f"{GATING}foci") for point in points(entry))
        return Ellipse(
            on, points(child(drawn, f"{GATING}edge")), axes, foci, number(drawn, f"{GATING}distance", 0)
        )


def _bound(side: Element, name: str, open_end: float) -> float | None:
    bound = number(side, GATING + name, open_end)
    return None if bound == open_end else bound


def _repeated() -> Gate:
    raise GatingError("Two populations have this path. Rename one in FlowJo.")


@lru_cache(maxsize=1024)
def _axis(kind: str, *settings: float) -> Axis:
    return AXES[kind][0](*settings)
