"""The result that is worked out unasked, for the explorer and for the numbers on a drawn tree."""

from dataclasses import dataclass, field

from gtwidgets.counting.subsets import gates_up_to
from gtwidgets.errors import GatingError
from gtwidgets.evidence.finding import Finding
from gtwidgets.gatingtree.result import PERMUTATIONS, Result
from gtwidgets.gatingtree.tree import GatingTree

_UNASKED_PRODUCTS = 1e11  # gates × samples × relabellings that are worth a short wait


@dataclass(frozen=True, eq=False)
class Evidence:
    """A result that has been worked out. It is untested if the test is long and only ``offered``.

    Where the design allows no test, the ``caveats`` say why.
    """

    result: Result[GatingTree]
    findings: list[Finding]
    caveats: list[str]
    notes: list[str] = field(default_factory=list)
    offered: bool = False

    @classmethod
    def of(cls, pruned: GatingTree, asked: bool) -> "Evidence":
        try:
            result = pruned.result()
        except GatingError as error:
            untested = pruned.result(within=None, permutations=None)
            return cls(untested, untested.found(), [error.message])
        caveats, offered = result.caveats, not asked and _is_long(result)
        if offered:
            result = pruned.result(permutations=None)
        findings = result.found()
        return cls(result, findings, caveats, [n for n in result.notes if n not in caveats], offered)


def _is_long(result: Result[GatingTree]) -> bool:
    tree = result.tree
    gates = 1 + gates_up_to(len(tree.markers), tree.settings.depth)
    return gates * len(tree.labels) * min(PERMUTATIONS, result.design.relabellings) > _UNASKED_PRODUCTS
