"""Gates as routes of marker states, which keep their meaning while thresholds move."""

from collections.abc import Iterable, Sequence

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.gates import Box, Gate
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.widgets.state.analysis import Route


def route_of(gate: Gate, markers: list[str]) -> Route:
    if not isinstance(gate, Box) or not gate.path or any(step.marker not in markers for step in gate.path):
        raise GatingError(
            f"Only a gate of searched markers, such as '{markers[0]}+', can be selected, not {gate}."
        )
    return tuple(map(str, gate.path))


def state_names(tree: GatingTree) -> list[str]:
    return [marker + sign for marker in tree.markers for sign in "-+"]


def routes_at(tree: GatingTree, rows: np.ndarray) -> list[Route]:
    """The best path to each of some rows of the tree's table."""
    names = state_names(tree)
    return [tuple(names[state] for state in path if state >= 0) for path in tree.paths(rows).tolist()]


def states_of(tree: GatingTree, routes: Sequence[Route]) -> np.ndarray:
    """(routes, depth) states, each row ascending and padded with -1."""
    numbers = {name: number for number, name in enumerate(state_names(tree))}
    depth = max([1, *map(len, routes)])
    rows = [sorted(numbers[state] for state in route) + [-1] * (depth - len(route)) for route in routes]
    return np.array(rows, dtype=np.int16).reshape(-1, depth)


def branches(routes: Iterable[Route]) -> list[Route]:
    """Some routes and all that lead to them, each gate once, on the first route that reaches it."""
    placed: dict[frozenset[str], Route] = {frozenset(): ()}
    for route in routes:
        known = next(end for end in range(len(route), -1, -1) if frozenset(route[:end]) in placed)
        reached = placed[frozenset(route[:known])]
        for state in route[known:]:
            reached = (*reached, state)
            placed[frozenset(reached)] = reached
    return list(placed.values())


def matching_states(tree: GatingTree, query: str) -> list[list[int]]:
    """For each word of a search such as "cd4 cd8-", the states that it may mean."""
    names = [name.casefold() for name in state_names(tree)]
    whole = query.strip().casefold().replace("\N{MINUS SIGN}", "-")
    words = [whole] if any(whole in (name, name[:-1]) for name in names) else whole.split()

    def meant(word: str) -> list[int]:
        for fits in (str.__eq__, str.endswith, str.__contains__):
            if found := [n for n, name in enumerate(names) if fits(name, word) or fits(name[:-1], word)]:
                return found
        return []

    return [meant(word) for word in words]
