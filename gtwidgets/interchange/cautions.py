"""What other programs are reported to do to a hierarchy. None of them could be tried."""

from collections.abc import Iterable, Sequence

from gtwidgets.errors import listing
from gtwidgets.gates import Gate
from gtwidgets.gates.axes import Arcsinh, Hyperlog, Logicle
from gtwidgets.gates.shapes import Ellipse, Polygon
from gtwidgets.interchange.bounds import unwrap
from gtwidgets.interchange.hierarchy import Hierarchy, Level
from gtwidgets.interchange.unions import MAX_PARTS
from gtwidgets.samples.source import is_called_time

MISPLACED_AXES = Arcsinh | Logicle | Hyperlog


def flowjo_cautions(hierarchy: Hierarchy, sample: str) -> list[str]:
    """What would give other cells, or none, in FlowJo 11."""
    cautions = []
    if lost := [end.name for end in hierarchy.ends if not _is_reachable(end)]:
        cautions.append(
            f"Over {MAX_PARTS} plain gates would be needed for {listing(dict.fromkeys(lost), 3)}, so it "
            "is written with Boolean populations, which FlowJo 11 and FACSChorus are reported to drop."
        )
    if shapes := [level.name for level in hierarchy.levels if _is_misplaced(level, sample)]:
        cautions.append(
            f"FlowJo 11 is reported to misplace gates on arcsinh and logicle axes, such as "
            f"{listing(shapes, 3)}. Compare its counts with those in each such gate's annotation."
        )
    return cautions


def needs_comparing(level: Level, sample: str) -> bool:
    """Whether FlowJo's count of a level may differ from ours for a reason that we cannot check."""
    on_time = not level.members and any(is_called_time(d.channel) for d in _drawn(level, sample).dimensions())
    return on_time or _is_misplaced(level, sample)


def sorter_cautions(levels: Sequence[Level], samples: Iterable[str]) -> list[str]:
    """What a sorter without OR and NOT needs in place of some levels."""
    cautions, names = [], list(samples)
    if unions := [level.name for level in levels if level.members]:
        cautions.append(
            f"Needs OR, which some sorters lack (FACSChorus is reported to): {listing(unions, 3)}. "
            "Draw the parts, and sort them all into one tube, or pool their tubes."
        )
    drawn = (level for level in levels if not level.members)
    if outsides := [level.name for level in drawn if not all(unwrap(level.gate, name)[1] for name in names)]:
        cautions.append(
            f"Needs NOT, which some sorters lack (FACSChorus is reported to): {listing(outsides, 3)}. "
            "Draw a gate around the cells outside the one shown."
        )
    return cautions


def _is_reachable(level: Level) -> bool:
    """Whether all of a level's cells are in populations that need no Boolean one."""
    return not any(above.members for above in level.path[:-1]) and all(map(_is_reachable, level.members))


def _drawn(level: Level, sample: str) -> Gate:
    return unwrap(level.gate, sample)[0]


def _is_misplaced(level: Level, sample: str) -> bool:
    gate = None if level.members else _drawn(level, sample)
    return isinstance(gate, Polygon | Ellipse) and any(isinstance(axis, MISPLACED_AXES) for axis in gate.axes)
