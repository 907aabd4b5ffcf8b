"""One finding: a gate whose share of a parent differs between the groups."""

from collections.abc import Container
from dataclasses import dataclass

import pandas as pd

from gtwidgets.gates import Box, Condition

ALPHA = 0.05  # a gate is significant when its adjusted p is below this


@dataclass(frozen=True, eq=False, repr=False)
class Finding:
    """Enrichment and effect are toward the group ``higher_in``. Without a test, ``p_adjusted`` is NaN."""

    gate: Box  # the whole gate, the parent's conditions first
    parent: Box
    higher_in: str
    p_adjusted: float
    p_value: float
    effect: float  # in percentage points of the parent, with its 95 % interval
    effect_low: float
    effect_high: float
    enrichment: float
    entropy: float
    cells: int
    percent: pd.Series  # of the parent, by sample. NaN where the parent is empty
    means: dict[str, float]  # of ``percent``, by group, the case first
    mostly: Box = Box()  # what else most of its cells are positive for, which says what cells they are
    variants: tuple[Box, ...] = ()  # other gates that show the same difference, strongest first
    dim_cuts: frozenset[Condition] = frozenset()  # those for which "high" or "low" would mislead
    at: str = ""  # with repeated samples, the time point or tissue. ``percent`` is NaN in the others

    @property
    def significant(self) -> bool:
        return self.p_adjusted < ALPHA

    @property
    def name(self) -> str:
        """As it would be said: "pS6 high among CD3- CD20+ cells"."""
        return ", ".join(filter(None, [share_name(self.gate, self.parent, self.dim_cuts), self.at]))

    def __repr__(self) -> str:
        means = " v ".join(f"{mean:.2g} % in {group}" for group, mean in self.means.items())
        return f"{self.name}: {means}"


def share_name(gate: Box, parent: Box, by_number: Container[Condition] = ()) -> str:
    """A gate inside a parent, in words. Some cuts are given ``by_number``."""
    cuts = (cut for cut in gate.conditions if cut not in parent.conditions)
    own = " ".join(str(cut) if cut.marker or cut in by_number else _high_or_low(cut) for cut in cuts)
    return f"{own} among {parent} cells" if parent.conditions else own


def _high_or_low(cut: Condition) -> str:
    return f"{cut.dimension} {'high' if cut.positive else 'low'}"
