"""A gate for a population, with how well it did on cells that it was not fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, listing, remedy
from gtwidgets.gates import And, Gate
from gtwidgets.lazy import lazy
from gtwidgets.samples.sample import Sample
from gtwidgets.sorting.aim import POOR_F_SCORE, Aim
from gtwidgets.sorting.contaminants import by_label, by_marker
from gtwidgets.sorting.plots import joined, levels_of
from gtwidgets.sorting.pool import Pool
from gtwidgets.sorting.target import Target
from gtwidgets.sorting.trials import Trial
from gtwidgets.study.labels import Labels
from gtwidgets.study.study import Study
from gtwidgets.tasks import run_tasks

_FEW_TARGETS = 100
_FEWEST_TO_JUDGE = 10  # targets in a sample that may be called the worst

_MASK_ORDER = (
    " Check too that the mask follows the rows of study.to_frame(), whose order may not be your table's."
)


@dataclass(frozen=True, eq=False, repr=False)
class FoundGate:
    """What `find_gate` gives. Shares are from 0 to 1, and are held out unless they are said not to be.

    Held out means that the whole search was run again without each part of the samples in turn, or of the
    cells if ``held_out`` is "cells", and its gate tried on that part. `gate` itself is fitted to all.
    """

    study: Study
    target: Target
    aim: Aim
    held_out: str
    pool: Pool
    trials: Sequence[Trial]
    trial: Trial
    settings: Mapping[str, Any]  # `find_gate`'s
    remarks: tuple[str, ...] = ()
    redrawn: tuple[Gate, ...] = ()

    @lazy
    def plots(self) -> list[Gate]:
        """The gate on each plot, from the first to be drawn to the last."""
        return list(self.redrawn) or levels_of(self.trial.sketch, self.pool, self.study.origin)

    @lazy
    def gate(self) -> Gate:
        """The whole gate, which goes under the study's pre-gates."""
        return joined(self.plots)

    @property
    def markers(self) -> list[str]:
        return list(dict.fromkeys(map(str, self.gate.dimensions())))

    @property
    def purity(self) -> float:
        """The share of the gated cells that are targets."""
        return self.trial.purity

    @property
    def recovery(self) -> float:
        """The share of the targets that are gated."""
        return self.trial.recovery

    @property
    def f_score(self) -> float:
        """The harmonic mean of purity and recovery."""
        return self.trial.f_score

    @property
    def good(self) -> bool:
        """Whether the purity or recovery that was asked for is reached, or else an F-score of 0.5."""
        asked = self.aim.purity or self.aim.recovery
        return self.aim.is_met(self.trial) if asked else self.f_score >= POOR_F_SCORE

    @lazy
    def options(self) -> pd.DataFrame:
        """The best gate for each number of markers. Take another with `option`."""
        rows = [
            {
                "markers": len(other.markers),
                "levels": len(other.plots),
                "purity": other.purity,
                "recovery": other.recovery,
                "f_score": other.f_score,
                "gate": other.gate,
                "chosen": other.trial.sketch is self.trial.sketch,
            }
            for other in (replace(self, trial=trial, redrawn=()) for trial in self.trials)
        ]
        return pd.DataFrame(rows)

    def option(self, markers: int) -> "FoundGate":
        """The one of `options` with so many markers."""
        sizes = {len(trial.sketch.used): trial for trial in self.trials}
        if markers not in sizes:
            raise GatingError(f"No option has {markers!r} markers. Choose from: {listing(sizes)}.")
        return replace(self, trial=sizes[markers], redrawn=())

    def with_plots(self, plots: Sequence[Gate]) -> "FoundGate":
        """The gate as you redrew it, on markers that were searched. Its figures are then not held out."""
        gated = self.pool.mask(And(tuple(plots)))
        trial = Trial(self.trial.sketch, gated, *self.pool.shares(gated))
        return replace(self, trial=trial, redrawn=tuple(plots))

    @property
    def basis(self) -> str:
        """The cells that `purity` and `recovery` are of."""
        return "the cells that it was redrawn on" if self.redrawn else f"held-out {self.held_out}"

    @lazy
    def by_sample(self) -> pd.DataFrame:
        """Each sample's targets, purity, recovery and F-score. NaN where there are no cells to judge by."""
        pool, gated = self.pool, self.trial.gated
        hits, taken, wanted = (
            pd.Series(np.bincount(pool.samples, pool.weights * mask, len(pool.names)), pool.names)
            for mask in (gated & pool.wanted, gated, pool.wanted)
        )
        targets = pd.Series({name: np.count_nonzero(mask) for name, mask in self.target.masks.items()})
        shares = {"purity": hits / taken, "recovery": hits / wanted, "f_score": 2 * hits / (taken + wanted)}
        return pd.DataFrame({"targets": targets, **shares}).loc[self.study.names].rename_axis("sample")

    @property
    def worst_sample(self) -> pd.Series:
        """The row of `by_sample` with the lowest F-score, of those with ten targets if any has so many."""
        judged = self.by_sample[self.by_sample["targets"] >= self._fewest_judged]
        return judged.sort_index().sort_values("f_score", kind="stable").iloc[0]

    @property
    def worst_among(self) -> str:
        """The samples that `worst_sample` is the worst of, to follow those words. Empty if it is all."""
        fewest, targets = self._fewest_judged, self.by_sample["targets"]
        judged = (targets >= fewest).sum()
        return "" if judged == len(targets) else f" of the {judged} with {fewest} or more targets"

    @property
    def _fewest_judged(self) -> int:
        return min(_FEWEST_TO_JUDGE, int(self.by_sample["targets"].max()))

    @lazy
    def levels(self) -> pd.DataFrame:
        """The cells, purity and recovery after each plot, counted on all cells: these are not held out."""
        table = self.measure([And(tuple(self.plots[: n + 1])) for n in range(len(self.plots))])
        return table.assign(gate=self.plots).set_axis(pd.RangeIndex(1, len(table) + 1, name="level"))

    def measure(self, gates: Sequence[Gate | str]) -> pd.DataFrame:
        """The cells, purity and recovery of any gates for this target, counted on all cells."""
        chosen = self.study.gates(gates)

        def count(tube: Sample) -> np.ndarray:
            counts, start = np.zeros((len(chosen), 2), dtype=np.int64), 0
            for events in tube.blocks(And(tuple(chosen)).dimensions()):
                wanted = self.target.masks[tube.name][start : (start := start + len(events))]
                for row, gate in zip(counts, chosen, strict=True):
                    inside = gate.contains(events)
                    row += np.count_nonzero(inside), np.count_nonzero(inside & wanted)
            return counts

        cells, hits = map(pd.Series, np.sum(run_tasks(count, self.study.tubes, "Counting"), axis=0).T)
        shares = {"purity": hits / cells, "recovery": hits / self.target.cells}
        return pd.DataFrame({"gate": chosen, "cells": cells, **shares})

    @lazy
    def contaminants(self) -> pd.Series:
        """The share of the gated cells that each other label makes up. Empty if the cells have no labels."""
        return by_label(self.study, self.target, self.pool, self.trial.gated)

    @property
    def verdict(self) -> str:
        """Why this is no good gate, or "" if it is one."""
        if self.good:
            return ""
        wanted = (f"a {name} of {_percent(share)}" for name, share in vars(self.aim).items() if share)
        aim, target = next(wanted, ""), Labels(self.study)(self.target.name)
        return (
            f"No good gate was found for {target}{f' with {aim}' if aim else ''}: this one has a "
            f"purity of {_percent(self.purity)} and a recovery of {_percent(self.recovery)}. "
            + remedy(
                "Allow more markers with {}, or choose a target that they can tell apart.",
                max_markers=...,
                explorer="Allow more markers, or ask for less.",
            )
            + (_MASK_ORDER if self.target.from_mask else "")
        )

    @property
    def notes(self) -> list[str]:
        """Whether the gate is any good, what contaminates it, and how far its figures can be trusted."""
        notes = [self.verdict, self._contamination(), *self.remarks]
        if self.held_out == "cells":
            notes.append("The targets come from one sample, so another may do worse than this.")
        if self.target.cells < _FEW_TARGETS:
            notes.append(f"With only {self.target.cells} target cells, purity and recovery are rough.")
        return [note for note in notes if note]

    def _contamination(self) -> str:
        if not 0 < self.purity < 0.995:
            return ""
        if len(self.contaminants):
            shares = (f"{label} ({_percent(share)})" for label, share in self.contaminants.head(3).items())
            return f"The other cells in the gate are chiefly {listing(shares)}."
        if differences := by_marker(self.pool, self.trial.gated):
            have = listing(map(Labels(self.study), differences))
            return f"Compared with the targets, the other cells in the gate have {have}."
        return "No marker that was searched plainly tells the other cells in the gate from the targets."

    def __repr__(self) -> str:
        return "\n".join([self.summary, *self.notes])

    @property
    def summary(self) -> str:
        """The plots, the purity and recovery, and the worst sample."""
        label = Labels(self.study)
        lines = [
            f"Gate for {label(self.target.name)} ({self.target.cells:,} cells): "
            f"purity {_percent(self.purity)}, recovery {_percent(self.recovery)}, in {self.basis}",
            *(f"  {number}. {label(plot)}" for number, plot in enumerate(self.plots, 1)),
        ]
        if self.held_out == "samples":
            worst = self.worst_sample
            lines.append(
                f"Worst sample{self.worst_among}: {worst.name}, with purity {_percent(worst['purity'])} "
                f"and recovery {_percent(worst['recovery'])}."
            )
        return "\n".join(lines)


def _percent(share: float) -> str:
    return "undefined" if np.isnan(share) else f"{100 * share:.1f} %".replace(".0 ", " ")
