"""Move unions to the end of a route, since FlowJo 11 and FACSChorus drop them with all that lies below."""

from collections.abc import Iterable
from dataclasses import replace

from gtwidgets.gates import BySample, Condition
from gtwidgets.interchange.steps import Route, Step, ending_level

MAX_PARTS = 200


def has_union(route: Route) -> bool:
    return any(step.routes for step in route)


def union_last(route: Route) -> Route:
    """The same cells with at most one union, at the end, whose parts are plain.

    ``(A or B) C`` becomes ``(A C) or (B C)``. A route that would take too many parts stays as it is.
    """
    first = next((n for n, step in enumerate(route) if step.routes), None)
    if first is None or (first == len(route) - 1 and not any(map(has_union, route[first].routes))):
        return route
    parts = _plain_parts(route[first:])
    if parts is None or len(parts) > MAX_PARTS:
        return route
    if len(parts) == 1:
        *before, last = parts[0]
        return (*route[:first], *before, replace(last, name=route[-1].name or last.name))
    return (*route[:first], Step(route[first].test, tuple(parts), route[-1].name))


def _plain_parts(route: Route) -> list[Route] | None:
    """Routes without unions that together hold a route's cells, or None if there are far too many."""
    parts: list[Route] = [()]
    for step in route:
        if not step.routes:
            parts = [(*part, _for_part(step, n, len(parts))) for n, part in enumerate(parts, 1)]
            continue
        options: list[Route] = []
        for option in map(_plain_parts, step.routes):
            if option is None:
                return None
            options += option
        if len(parts) * len(options) > 20 * MAX_PARTS:
            return None
        parts = _needed(part + _ending(option, step) for part in parts for option in options)
    return _needed(parts)


def _for_part(step: Step, number: int, parts: int) -> Step:
    """The user's name goes to the union, since sorters want names to differ."""
    return replace(step, name=f"{step.name}, part {number}") if step.name and parts > 1 else step


def _ending(option: Route, union: Step) -> Route:
    """Where a level ends at a union, one ends at each of its parts."""
    return ending_level(option) if union.ends_level or union.name else option


def _needed(parts: Iterable[Route]) -> list[Route]:
    """Drop the parts that contradict themselves, and those that lie inside another."""
    every = list(parts)
    distinct: dict[frozenset[object], Route] = {}
    for part in list(filter(_is_possible, every)) or every[:1]:
        distinct.setdefault(frozenset(step.test for step in part), part)
    return [part for tests, part in distinct.items() if not any(other < tests for other in distinct)]


def _is_possible(part: Route) -> bool:
    cuts = [step.test for step in part if isinstance(step.test, Condition)]
    lows, highs = [cut for cut in cuts if cut.positive], [cut for cut in cuts if not cut.positive]
    return not any(_excludes(low, high) for low in lows for high in highs)


def _excludes(low: Condition, high: Condition) -> bool:
    if low.dimension != high.dimension:
        return False
    if isinstance(low.threshold, BySample) or isinstance(high.threshold, BySample):
        return low.threshold == high.threshold
    return low.threshold >= high.threshold
