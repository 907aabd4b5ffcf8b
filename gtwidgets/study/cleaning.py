"""What the clean-up gates took from a study's samples, in a table and in words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gtwidgets.cleaning.steps import JUNK, Step
from gtwidgets.errors import listing, remedy
from gtwidgets.gates import And
from gtwidgets.samples.sample import Sample
from gtwidgets.tasks import run_tasks

_WORTH_TELLING = 0.04  # between groups' mean shares, if the samples rank by group
_ALWAYS_TOLD = 0.10  # however few the samples


def removed_table(tubes: Sequence[Sample], steps: Sequence[Step]) -> pd.DataFrame:
    """Samples × (events, what each step removed from those that reached it, kept), counted exactly."""
    gates = And(tuple(step.gate for step in steps))

    def left_after_each(tube: Sample) -> np.ndarray:
        left = np.zeros(len(steps), dtype=np.int64)
        for events in tube.root.blocks(gates.dimensions()) if steps else ():
            inside = np.logical_and.accumulate([gate.contains(events) for gate in gates.gates])
            left += np.count_nonzero(inside, axis=1)
        return np.array([tube.source.n_events, *left])

    left = np.array(run_tasks(left_after_each, tubes, "Counting"))
    columns = ["events", *(step.removes for step in steps), "kept"]
    counts = np.column_stack([left[:, 0], -np.diff(left), left[:, -1]])
    return pd.DataFrame(counts, index=[tube.name for tube in tubes], columns=columns)


def summary(steps: Sequence[Step]) -> list[str]:
    """A sentence on what the steps remove, or nothing if there are none."""
    if not steps:
        return []
    shares = {JUNK[step.removes]: float(np.mean([*step.taken.values()])) for step in steps}
    parts = listing(f"{junk} ({_percent(share)})" for junk, share in shares.items())
    return [
        f"Automatic clean-up gates remove about {_percent(sum(shares.values()))} of the events: {parts}. "
        + remedy(
            "See study.cleaning, or keep every event with clean=False.",
            command="To keep every event, add --no-clean.",
            explorer="They are the first of the pre-gates.",
        )
    ]


def group_differences(steps: Sequence[Step], groups: pd.Series | None) -> list[str]:
    """A sentence on the steps that take more from one group than another. ``groups`` is by sample."""
    if groups is None:
        return []
    groups = groups.dropna().astype(str)
    groups = groups[groups.duplicated(keep=False)]  # a lone control tube is no group
    parts = []
    for step in steps if groups.nunique() > 1 else ():
        shares = pd.Series(step.taken)[groups.index]
        means = shares.groupby(groups).mean().sort_values(kind="stable")
        gap = means.iloc[-1] - means.iloc[0]
        if gap >= _ALWAYS_TOLD or (gap >= _WORTH_TELLING and _ranks_differ(shares, groups)):
            most, least = (f"{_percent(means.iloc[n])} of {means.index[n]}" for n in (-1, 0))
            parts.append(f"about {most} and {least} are {JUNK[step.removes]}")
    if not parts:
        return []
    return [
        f"Cleaning takes more from one group than from another: {'; '.join(parts)}. That may be biology, or "
        "a difference in handling that also affects the cells that are left. Look at those gates."
    ]


def _ranks_differ(shares: pd.Series, groups: pd.Series) -> bool:
    """The Kruskal-Wallis test at 5 %, with Wilson and Hilferty's approximation of chi-square."""
    ranks = shares.rank()
    between = ((ranks.groupby(groups).transform("mean") - ranks.mean()) ** 2).sum()
    freedom = groups.nunique() - 1
    variance = 2 / (9 * freedom)
    return bool(between / ranks.var() > freedom * (1 - variance + 1.645 * variance**0.5) ** 3)


def _percent(share: float) -> str:
    return f"{100 * share:.1f} %" if 0 < share < 0.0095 else f"{100 * share:.0f} %"
