"""Gates from a Gating-ML 2.0 file, in ISAC's standard form or Cytobank's."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import inf, sqrt
from pathlib import Path

import numpy as np

from gtwidgets.errors import GatingError, listing
from gtwidgets.files import PathLike
from gtwidgets.gates import And, Dimension, Gate, Or, Spillover
from gtwidgets.gates.axes import Arcsinh, Axis, Hyperlog, Linear, Log, Logicle
from gtwidgets.gates.dimension import Ratio
from gtwidgets.gates.shapes import Ellipsoid, Polygon, Rectangle
from gtwidgets.interchange.gatingml.floreada import floreada_places, unplaced
from gtwidgets.interchange.populations import Boolean, Draft, Population, by_sample, find_path, link, nested
from gtwidgets.interchange.xml import (
    DATA_TYPE,
    GATING,
    TRANSFORMS,
    Element,
    child,
    local_name,
    number,
    points,
    read_xml,
)
from gtwidgets.lazy import lazy
from gtwidgets.study.study import Study

_AXES: dict[str, tuple[Callable[..., Axis], str]] = {
    "flin": (lambda top, below: Linear(-below, top), "TA"),
    "flog": (lambda top, decades: Log(top * 0.1 ** np.clip(decades, 0, 300).item(), decades), "TM"),
    "fasinh": (Arcsinh, "TMA"),
    "logicle": (Logicle, "TWMA"),
    "hyperlog": (Hyperlog, "TWMA"),
}
_TRUE = ("true", "1")
_ROUNDING = 1e-14  # of an axis


def read_gatingml(path: PathLike, time_step: float | None = None) -> "GatingML":
    """Open a Gating-ML 2.0 file, whose gates can then be used as in ``study.within(gates.gate("CD3"))``.

    Parameters
    ----------
    time_step : needed only for gates on Time, whose unit differs between programs. Give the files'
        ``$TIMESTEP`` if those gates are in seconds, and 1 if they are in stored values.
    """
    return GatingML(path, time_step)


@dataclass(frozen=True)
class _Side:
    """A gate's dimension. Coordinates are places on ``axis``, and events are held between two such places."""

    on: Dimension | Ratio
    axis: Axis
    floor: float = -inf
    ceiling: float = inf

    def interval(self, low: float, high: float) -> tuple[float | None, float | None]:
        if low > self.ceiling or high <= self.floor:
            return 0.0, 0.0
        return (
            None if low <= self.floor else self._value(low),
            None if high > self.ceiling or high == inf else self._value(high),
        )

    def _value(self, place: float) -> float:
        """A cell on a bound is above it, however the bound was rounded on its way back to data units."""
        return float(self.axis.value(place if self.axis == Linear() else place - _ROUNDING))

    def check_clear(self, low: float, high: float) -> None:
        if low <= self.floor or high >= self.ceiling:
            raise GatingError("It reaches the bound of a transformation, which only rectangles may do here.")


class GatingML:
    """The gates of a Gating-ML file. ``by_id`` has each as a population, before any tailoring to one file."""

    def __init__(self, path: PathLike, time_step: float | None = None) -> None:
        self.path = Path(path).expanduser()
        self._root = read_xml(path, "a Gating-ML 2.0 file")
        if self._root.tag != f"{GATING}Gating-ML":
            advice = "Open it with read_workspace." if self._root.tag == "Workspace" else "Export it as that."
            raise GatingError(f"{self.path.name} is not Gating-ML 2.0. {advice}")
        if any(
            side.get(f"{GATING}compensation-ref") is None for side in self._root.iter(f"{GATING}dimension")
        ):
            raise GatingError(
                f"{self.path.name} does not say how its gates are compensated. FlowJo writes Gating-ML so, "
                "without the matrix and axes that the gates need. Use the workspace (.wsp) itself."
            )
        self._time = None if time_step is None else Linear(gain=time_step).gain
        self._definitions = {e.get(f"{TRANSFORMS}id"): e for e in self._root.iterchildren(f"{TRANSFORMS}*")}
        self._matrices: dict[str, tuple[Spillover, dict[str, str]]] = {}
        self._places = floreada_places(self._root, self.path.name)
        self._gates: list[Element] = []
        self._tailored: dict[str, dict[str | None, Element]] = defaultdict(dict)
        for element in self._root.iterchildren(f"{GATING}*"):
            if file := _cytobank(element, "fcs_file_filename"):
                self._tailored[file][_cytobank(element, "gate_id")] = element
            else:
                self._gates.append(element)

    @lazy
    def by_id(self) -> dict[str, Population]:
        return self._link({})

    @property
    def populations(self) -> list[str]:
        """The path of every gate. Of Cytobank's, the populations and not their single gates."""
        return [str(self.by_id[key]) for key in self._offered]

    @property
    def skipped(self) -> dict[str, str]:
        """The gates that cannot be evaluated, and why."""
        return {str(p): p.problem for p in map(self.by_id.__getitem__, self._offered) if p.problem}

    def gate(self, name: str, study: Study | None = None) -> Gate:
        """A gate with its parents, by its id, its name or the end of its path.

        If Cytobank tailored it to some files, give the ``study``, so that those files can be found.
        """
        keys = [name]
        if name not in self.by_id:
            path = find_path(name, self.populations, self.path.name)
            keys = [key for key in self._offered if str(self.by_id[key]) == path]
        if len(keys) > 1:
            raise GatingError(f"Several gates are called {name!r}. Use one of their ids: {listing(keys)}.")
        usual = self.by_id[keys[0]]
        versions = {file: self._link(gates)[keys[0]] for file, gates in self._tailored.items()}
        if not (tailored := {file: p for file, p in versions.items() if p.gate != usual.gate}):
            return usual.gate
        if study is None:
            raise GatingError(f"{name!r} is tailored to {listing(tailored)}. Use gate({name!r}, study).")
        chains = [
            tailored.get(m.source.path.name if m.source.path else m.name, usual).levels for m in study.tubes
        ]
        levels = [[p.own_gate for p in level] for level in zip(*chains, strict=True)]
        return nested(usual.name, [by_sample(dict(zip(study.names, own, strict=True))) for own in levels])

    def __repr__(self) -> str:
        skipped = [f"Cannot evaluate {path}. {why}" for path, why in self.skipped.items()]
        return "\n".join([f"{self.path.name}: {listing(self.populations, 60) or 'no gates'}", *skipped])

    @lazy
    def _offered(self) -> list[str]:
        sets = [gate.get(f"{GATING}id", "") for gate in self._gates if _cytobank(gate, "gate_set_id")]
        return sets or list(self.by_id)

    def _link(self, tailored: dict[str | None, Element]) -> dict[str, Population]:
        drafts = {}
        for usual in self._gates:
            element, parent = (
                tailored.get(_cytobank(usual, "gate_id"), usual),
                usual.get(f"{GATING}parent_id"),
            )
            parts: list[tuple[Element, Callable[[], Gate | Boolean]]]
            parts = [(usual, partial(self._read_gate, element))]
            if local_name(usual) == "QuadrantGate":
                pairs = zip(*(gate.iterfind(f"{GATING}Quadrant") for gate in (usual, element)), strict=False)
                parts = [(named, partial(self._read_quadrant, element, own)) for named, own in pairs]
            for named, read in parts:
                if (key := named.get(f"{GATING}id", "")) in drafts:
                    raise GatingError(f"{self.path.name} has two gates with the id {key!r}. Export it again.")
                name = _cytobank(named, "name") or named.findtext(f"{DATA_TYPE}custom_info/name") or key
                drafts[key] = self._placed(Draft(name, parent, read), key)
        return link(drafts)

    def _placed(self, draft: Draft, key: str) -> Draft:
        """With the name and the parent that Floreada keeps apart."""
        if self._places is None:
            return draft
        if key not in self._places:
            return replace(draft, read=unplaced)
        name, parent = self._places[key]
        return replace(draft, name=name, parent=parent or draft.parent)

    def _read_gate(self, gate: Element) -> Gate | Boolean:
        kind, elements = local_name(gate), gate.findall(f"{GATING}dimension")
        if kind == "BooleanGate":
            operation = child(gate, f"{GATING}*")
            tubes = tuple(
                (
                    r.get(f"{GATING}ref"),
                    (r.get(f"{GATING}use-as-complement") in _TRUE) != (local_name(operation) == "not"),
                )
                for r in operation.iterfind(f"{GATING}gateReference")
            )
            return Boolean(Or if local_name(operation) == "or" else And, tubes)
        sides = [self._side(element) for element in elements]
        on = tuple(side.on for side in sides)
        if kind == "RectangleGate" and sides:
            ends = [(number(e, f"{GATING}min", -inf), number(e, f"{GATING}max", inf)) for e in elements]
            return Rectangle(on, tuple(side.interval(*pair) for side, pair in zip(sides, ends, strict=True)))
        if kind == "PolygonGate" and len(sides) == 2 and (vertices := points(gate)):
            columns = []
            for side, places in zip(sides, np.array(vertices).T, strict=True):
                side.check_clear(places.min(), places.max())
                columns.append((side.axis.value(places) * side.axis.gain).tolist())
            return Polygon(on, tuple(zip(*columns, strict=True)), (sides[0].axis, sides[1].axis))
        if kind == "EllipsoidGate":
            rows = tuple(map(_values, gate.iterfind(f"{GATING}covarianceMatrix/{GATING}row")))
            distance = number(child(gate, f"{GATING}distanceSquare"), f"{DATA_TYPE}value")
            shape = Ellipsoid(
                on, _values(child(gate, f"{GATING}mean")), rows, distance, tuple(s.axis for s in sides)
            )
            for index, (side, mean) in enumerate(zip(sides, shape.mean, strict=True)):
                reach = sqrt(abs(rows[index][index] * distance))
                side.check_clear(mean - reach, mean + reach)
            return shape
        raise GatingError(
            f"A {kind} on {len(sides)} dimensions, as on line {gate.sourceline}, cannot be read."
        )

    def _read_quadrant(self, gate: Element, quadrant: Element) -> Gate:
        dividers = {divider.get(f"{GATING}id"): divider for divider in gate.iterfind(f"{GATING}divider")}
        on, bounds = [], []
        for position in quadrant.iterfind(f"{GATING}position"):
            if (divider := dividers.get(position.get(f"{GATING}divider_ref"))) is None:
                raise GatingError(f"The divider named on line {position.sourceline} is not in the file.")
            cuts = [-inf, *sorted(map(number, divider.iterfind(f"{GATING}value"))), inf]
            above, side = bisect_right(cuts, number(position, f"{GATING}location")), self._side(divider)
            on.append(side.on)
            bounds.append(side.interval(cuts[above - 1], cuts[above]))
        return Rectangle(tuple(on), tuple(bounds))

    def _side(self, element: Element) -> _Side:
        reference, derived = (
            element.get(f"{GATING}compensation-ref"),
            element.find(f"{DATA_TYPE}new-dimension"),
        )
        on: Dimension | Ratio
        if derived is None:
            on = self._dimension(child(element, f"{DATA_TYPE}fcs-dimension"), reference)
        else:
            on = self._ratio(self._definition(derived.get(f"{DATA_TYPE}transformation-ref")), reference)
        side = _Side(on, Linear())
        if name := element.get(f"{GATING}transformation-ref"):
            definition = self._definition(name)
            function = child(definition, f"{TRANSFORMS}*")
            if local_name(function) not in _AXES:
                raise GatingError(
                    f"The transformation {name} is a {local_name(function)}, which is no scale."
                )
            make, settings = _AXES[local_name(function)]
            axis = make(*(number(function, TRANSFORMS + setting) for setting in settings))
            side = _Side(on, axis, *_bounds(definition))
        if not isinstance(on, Dimension) or on.channel.casefold() != "time" or self._time == 1:
            return side
        if self._time is None:
            raise GatingError(
                "It is drawn on Time, whose unit differs between programs. Give read_gatingml the files' "
                "$TIMESTEP as time_step if the gate is in seconds, or time_step=1 if it is in stored values."
            )
        if not isinstance(side.axis, Linear):
            raise GatingError("Time in seconds is supported only on a linear scale.")
        return replace(side, axis=replace(side.axis, gain=self._time))

    def _ratio(self, definition: Element, reference: str | None) -> Ratio:
        ratio = child(definition, f"{TRANSFORMS}fratio")
        parts = [self._dimension(part, reference) for part in ratio.iterfind(f"{DATA_TYPE}fcs-dimension")]
        if len(parts) != 2 or _bounds(definition) != (-inf, inf):
            raise GatingError(f"The ratio on line {ratio.sourceline} must have two dimensions and no bounds.")
        factor, above, below = (number(ratio, TRANSFORMS + setting) for setting in "ABC")
        return Ratio(parts[0], parts[1], factor, (above, below))

    def _dimension(self, element: Element, reference: str | None) -> Dimension:
        name = element.get(f"{DATA_TYPE}name", "")
        if reference in ("FCS", "uncompensated"):
            return Dimension(name, reference == "FCS")
        definition = self._definition(reference)
        if reference not in self._matrices:
            self._matrices[str(reference)] = _matrix(definition)
        matrix, channels = self._matrices[str(reference)]
        channel = channels.get(name, name)
        if channel not in matrix.channels and channel in matrix.detectors:
            raise GatingError(f"{name} is a detector of the matrix {reference}, and not one of its dyes.")
        return Dimension(channel, matrix if channel in matrix.channels else False, name)

    def _definition(self, name: str | None) -> Element:
        if name is None or name not in self._definitions:
            raise GatingError(f"It needs the transformation or matrix {name}, which is not in the file.")
        return self._definitions[name]


def _matrix(element: Element) -> tuple[Spillover, dict[str, str]]:
    """A matrix, and the channel for each dye: the detector in the same place, if the matrix is square."""
    dyes, detectors = (
        tuple(entry.get(f"{DATA_TYPE}name", "") for entry in element.iterfind(f"{TRANSFORMS}{tag}/*"))
        for tag in ("fluorochromes", "detectors")
    )
    rows = [_values(row, TRANSFORMS) for row in element.iterfind(f"{TRANSFORMS}spectrum")]
    inverted = element.get(f"{TRANSFORMS}matrix-inverted-already") in _TRUE
    height, width = (len(detectors), len(dyes)) if inverted else (len(dyes), len(detectors))
    if not rows or [len(row) for row in rows] != [width] * height:
        raise GatingError(f"The matrix on line {element.sourceline} does not fit its dyes and detectors.")
    channels = detectors if len(dyes) == len(detectors) else dyes
    matrix = Spillover(
        channels, detectors, tuple(map(tuple, np.linalg.pinv(rows).tolist() if inverted else rows))
    )
    return matrix, dict(zip(dyes, channels, strict=True))


def _values(element: Element, namespace: str = DATA_TYPE) -> tuple[float, ...]:
    return tuple(number(entry, f"{namespace}value") for entry in element.iterfind("*"))


def _bounds(definition: Element) -> tuple[float, float]:
    return number(definition, f"{TRANSFORMS}boundMin", -inf), number(definition, f"{TRANSFORMS}boundMax", inf)


def _cytobank(gate: Element, field: str) -> str | None:
    return gate.findtext(f"{DATA_TYPE}custom_info/cytobank/{field}")
