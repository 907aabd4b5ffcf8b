"""Check an export that was read back: every population must hold the very cells that ours does."""

from collections.abc import Callable, Mapping

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.gates import Cells, Or
from gtwidgets.interchange.hierarchy import Hierarchy, Level
from gtwidgets.interchange.populations import Population
from gtwidgets.samples.sample import Events, Sample


def recount(
    hierarchy: Hierarchy,
    ours: Sample,
    theirs: Sample,
    populations: Mapping[Level, Population],
    cause: Callable[[Level], str] = lambda level: "",
) -> None:
    """Raise unless the ``populations`` of the file ``theirs`` equal the levels of ``ours``, cell for cell.

    ``cause`` may explain a level that differs.
    """
    for level, population in populations.items():
        if population.problem:
            raise GatingError(
                f"Nothing was exported: '{level.name}' does not read back. {population.problem}"
            )
    used = {dimension.channel for dimension in hierarchy.dimensions}
    channels = [name for name in theirs.channels if name in used]
    wrong, start = dict.fromkeys(hierarchy.levels, 0), 0
    for events in hierarchy.runs(ours):
        read_back: Cells = events if theirs is ours else Events(theirs, channels, start, start + len(events))
        start += len(events)
        found: dict[Population, np.ndarray] = {}
        for level, mask in hierarchy.masks(events).items():
            wrong[level] += int(np.count_nonzero(mask != _cells(populations[level], read_back, found)))
    for level in (level for level, cells in wrong.items() if cells):
        raise GatingError(
            f"Nothing was exported: as written, '{level.name}' would differ from our gate by "
            f"{wrong[level]:,} {'cell' if wrong[level] == 1 else 'cells'} in {ours.name}. "
            + (
                cause(level)
                or "Those cells are infinite, or too close to a threshold to be told from their neighbours "
                "in single precision. Drop them, or move that threshold a little."
            )
        )


def _cells(population: Population, events: Cells, found: dict[Population, np.ndarray]) -> np.ndarray:
    if population not in found:
        if population.shape is not None:
            inside = population.shape.contains(events)
        else:
            parts = [_cells(member, events, found) != outside for member, outside in population.members]
            inside = np.any(parts, axis=0) if population.operator is Or else np.all(parts, axis=0)
        found[population] = inside & _cells(population.parent, events, found) if population.parent else inside
    return found[population]
