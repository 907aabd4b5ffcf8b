"""Any gate as a sequence of steps, each of which narrows the one before."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from gtwidgets.errors import GatingError, remedy
from gtwidgets.gates import And, Box, BySample, Condition, Dimension, Gate, Named, Not, Or, PerSample
from gtwidgets.gates.shapes import Rectangle


@dataclass(frozen=True)
class Step:
    """A cut, a shape, or the union of some routes. ``name`` is the user's name for where it ends."""

    test: Condition | Gate
    routes: tuple["Route", ...] = ()
    name: str = ""
    ends_level: bool = field(default=False, compare=False)  # as at a finding's parent, or at a pre-gate


Route = tuple[Step, ...]


def route_to(gate: Gate, has_gaps: Callable[[Dimension], bool], outside: bool = False) -> Route:
    """The steps to a gate's cells, or to the cells ``outside`` it, with every "not" moved down to the cuts.

    ``has_gaps`` says whether a dimension has missing values, which are outside both sides of a cut.
    """
    if isinstance(gate, PerSample):
        gate = _common_form(gate)
    if isinstance(gate, Rectangle) and len(gate.on) > 2:
        gate = as_box(gate) or gate
    if isinstance(gate, Not):
        return route_to(gate.gate, has_gaps, not outside)
    if isinstance(gate, Named):
        *before, last = route_to(gate.gate, has_gaps, outside) or (Step(Box()),)
        return (*before, replace(last, name=f"not {gate.name}" if outside else gate.name))
    parts: list[Route]
    if isinstance(gate, Box):
        parts = [(_cut(condition, has_gaps, outside),) for condition in gate.path]
        if gate.n_above and not outside:
            parts[gate.n_above - 1] = ending_level(parts[gate.n_above - 1])
    elif isinstance(gate, And | Or):
        parts = [route_to(part, has_gaps, outside) for part in gate.gates]
    else:
        return (Step(Not(gate) if outside else gate),)
    if isinstance(gate, Or) == outside:
        return tuple(step for part in parts for step in part)
    routes = tuple(dict.fromkeys(parts))
    if not routes:
        raise GatingError(f"The gate '{Not(gate) if outside else gate}' can hold no cells. Leave it out.")
    if len(routes) == 1 or () in routes:
        return min(routes, key=len)
    return (Step(Not(gate) if outside else gate, routes),)


def ending_level(route: Route) -> Route:
    """A route at whose end a level must end, whatever follows."""
    return (*route[:-1], replace(route[-1], ends_level=True)) if route else route


def as_box(gate: Gate) -> Box | None:
    """The Box with the same cells as a rectangle, or None for any other shape."""
    if not isinstance(gate, Rectangle) or gate.on != gate.dimensions():
        return gate if isinstance(gate, Box) else None
    return Box(
        tuple(
            Condition(dimension, _last_below(limit, rounded=bool(gate.axes)), positive)
            for dimension, limits in zip(gate.dimensions(), gate.limits, strict=True)
            for limit, positive in zip(limits, (True, False), strict=True)
            if math.isfinite(limit)
        )
    )


def _last_below(limit: float, rounded: bool) -> float:
    """The largest value that is below a limit, if need be after it is ``rounded`` to float32."""
    if not rounded:
        return math.nextafter(limit, -math.inf)
    near = np.float32(limit)
    other = np.nextafter(near, np.float32(math.inf if float(near) < limit else -math.inf))
    halfway = (float(near) + float(other)) / 2
    return halfway if float(np.float32(halfway)) < limit else math.nextafter(halfway, -math.inf)


def _cut(condition: Condition, has_gaps: Callable[[Dimension], bool], outside: bool) -> Step:
    if not outside:
        return Step(condition)
    if has_gaps(condition.dimension):
        return Step(Not(Box((condition,))))
    return Step(replace(condition, positive=not condition.positive))


def _common_form(gate: PerSample) -> Gate:
    """Move the differences between samples down, below the names and operators that all of them share."""
    samples, forms = zip(*gate.gates.items, strict=True)
    first = forms[0]

    def each(parts: list[Gate]) -> Gate:
        return PerSample(BySample(tuple(zip(samples, parts, strict=True))))

    if all(form == first for form in forms):
        return And((first,))
    if all(type(form) is type(first) for form in forms):
        if isinstance(first, Named | Not):
            return replace(first, gate=each([form.gate for form in forms]))
        if isinstance(first, And | Or) and all(len(form.gates) == len(first.gates) for form in forms):
            return type(first)(
                tuple(each([form.gates[n] for form in forms]) for n in range(len(first.gates)))
            )
    if any(isinstance(form, And | Or | Named) or len(set(form.dimensions())) > 2 for form in forms):
        raise GatingError(
            f"The gate '{gate}' is built differently from sample to sample, so it has no one hierarchy. "
            "Export such samples apart" + remedy(", with study.select().", command=".", explorer=".")
        )
    return gate
