"""Gates that were named beforehand, tested as a family of their own."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, as_list, check_whole, listing, suggestion
from gtwidgets.evidence.effects import COLUMNS
from gtwidgets.evidence.few import adjusted_p, median_vectors, share_vectors, unit_medians
from gtwidgets.evidence.finding import Tested
from gtwidgets.evidence.origin import origin_in, origin_of
from gtwidgets.evidence.regression import effects_for
from gtwidgets.evidence.search_test import MAX_PERMUTATIONS, SearchTest
from gtwidgets.gates import Box, Condition, Dimension, Gate
from gtwidgets.gatingtree.methods import named_methods
from gtwidgets.gatingtree.nodes import Nodes, objects
from gtwidgets.gatingtree.noted import NotedFrame, noted
from gtwidgets.gatingtree.preparation import notes_on
from gtwidgets.samples.copies import signature_of
from gtwidgets.study.gating import GateLike
from gtwidgets.study.labels import Labels
from gtwidgets.study.study import Study

THRESHOLDS = ("gates", "study")
MOST_NAMED = 2000


class _Measure(NamedTuple):
    """A gate's share of its parent or, with a ``marker``, that marker's median in the gate."""

    gate: Gate
    parent: Gate
    marker: str


def named_table(
    tree: Nodes,
    gates: Any,
    parent: GateLike | None,
    medians: str | Iterable[str],
    thresholds: str,
    permutations: int,
    seed: int,
) -> NotedFrame:
    """What `GatingTree.test` returns for ``gates``: a row for each measure and each contrast."""
    study, outcome = tree.search.study, tree.search.outcome
    design = outcome.design(study, tree.counted.names)
    design.check_strata()
    settings = check_whole("permutations", permutations, 1, MAX_PERMUTATIONS), check_whole("seed", seed, 0)
    test = SearchTest(study, tree.counted, design, 0, 0, *settings)
    gates = gates if isinstance(gates, pd.DataFrame | pd.Series) else as_list(gates)
    measures = _measures(study, gates, parent, as_list(medians), thresholds)
    rows = _tested(tree, test, measures)

    found_here, label = _chosen_here(gates, tree, rows), Labels(study)
    caveats = [*found_here, *_empty(rows, label), *test.caveats]
    family = "this comparison" if len(rows) == 1 else f"these {len(rows)} comparisons"
    done = f"Adjusted p allows for {family} alone, and holds only for gates that were named beforehand."
    kept = _numbers_kept(rows, label) if thresholds == "study" else []
    notes = [done, *kept, *design.notes, *caveats, *notes_on(tree.search, tree.counted)]
    table = noted(_table(rows, outcome.groups), notes, caveats, design.within)
    table.attrs |= origin_in(study, outcome, tree.counted.tubes) | {"named": rows, "outcome": outcome}
    table.attrs["methods"] = named_methods(tree, test, rows, bool(found_here))
    return table


def named_rows(table: Any) -> list[Tested] | None:
    """What stands behind the rows that are left of such a table. None for anything else."""
    if not isinstance(table, pd.DataFrame) or "named" not in table.attrs:
        return None
    if not {"finding", "higher_in"} <= set(table):
        raise GatingError("Keep the columns finding and higher_in, which say what each row tested.")
    by_name = {(row.name, row.higher_in): row for row in table.attrs["named"]}
    return [by_name[key] for key in zip(table["finding"], table["higher_in"], strict=True)]


def _measures(
    study: Study, given: Any, parent: GateLike | None, markers: Iterable[str], thresholds: str
) -> list[_Measure]:
    if thresholds not in THRESHOLDS:
        raise GatingError(
            f"There are no thresholds {thresholds!r}. {suggestion(str(thresholds), THRESHOLDS)}"
        )
    if isinstance(given, pd.Series) and "gate" in given.index:
        given = given.to_frame().T
    gates = study.gates(given)
    if not 0 < len(gates) <= MOST_NAMED:
        raise GatingError(f"There are {len(gates):,} gates to test. Name 1 to {MOST_NAMED:,}.")
    parents: list[Gate] = [gate.parent if isinstance(gate, Box) else Box() for gate in gates]
    if parent is not None:
        parents = [study.gate(parent)] * len(gates)
    elif isinstance(given, pd.DataFrame) and "parent" in given and given["parent"].dtype.kind == "O":
        parents = study.gates(given["parent"])

    names, measures = [study.panel.find(name).name for name in markers] or [""], []
    for pair in zip(gates, parents, strict=True):
        gate, whole = (_carried(own, study, thresholds == "study") for own in pair)
        gate = gate if whole == Box() else whole & gate
        gate = gate.under(whole) if isinstance(gate, Box) and isinstance(whole, Box) else gate
        measures += [_Measure(gate, whole, name) for name in names]
    return list(dict.fromkeys(measures))


def _carried(gate: Gate, study: Study, own_thresholds: bool) -> Gate:
    """A gate on this study's channels, since another cohort may have had a marker on another dye."""

    def carried(cut: Condition) -> Condition:
        if cut.marker and own_thresholds:
            return study.state(cut.marker, cut.positive)
        if not isinstance(cut.dimension, Dimension) or not cut.dimension.label:
            return cut
        channel = study.panel.find(cut.dimension.label).channel
        return replace(cut, dimension=replace(cut.dimension, channel=channel))

    return Box(tuple(map(carried, gate.conditions))) if isinstance(gate, Box) else gate


def _tested(tree: Nodes, test: SearchTest, measures: list[_Measure]) -> list[Tested]:
    design, outcome, names = test.design, tree.search.outcome, tree.counted.names
    gates, parents, markers = zip(*measures, strict=True)
    inside, wholes = (tree.counted.count(own).T for own in (gates, parents))
    medians = _medians(test.study.select(sample=names), measures) if markers[0] else None
    if medians is None:
        p_adjusted = adjusted_p(test, lambda own: share_vectors(own, inside, wholes))
    else:
        p_adjusted = adjusted_p(test, lambda own: median_vectors(own, medians))

    rows, group_of = [], outcome.group_of(test.study)[names]
    for own, own_p in zip(test.by_contrast, p_adjusted, strict=True):
        values = _percents(own, inside, wholes) if medians is None else _shown_medians(own, medians)
        for at, (measure, (by_sample, by_unit)) in enumerate(zip(measures, values, strict=True)):
            known, aim = np.isfinite(by_unit), own.contrast.aim
            alone = np.array([1, np.nan, np.nan, np.nan])
            if len(np.unique(design.on_high_side(aim)[known])) == 2:
                effects = effects_for(design, aim, known, largest=np.inf if measure.marker else 100)
                alone = effects(by_unit[known][None])[0]
            shown = pd.Series(by_sample, names)
            rows.append(
                Tested(
                    gate=measure.gate,
                    parent=measure.parent,
                    median_of=measure.marker,
                    higher_in=outcome.higher_in(aim, alone[1]),
                    p_adjusted=float(max(own_p[at], alone[0])),
                    cells=int(inside[own.samples, at].sum()),
                    percent=shown,
                    means={group: float(shown[group_of == group].mean()) for group in outcome.groups},
                    at=own.contrast.name,
                    is_change=medians is not None and own.contrast.baseline is not None,
                    **dict(zip(COLUMNS, alone.tolist(), strict=True)),
                )
            )
    return rows


def _medians(study: Study, measures: list[_Measure]) -> np.ndarray:
    """(samples, measures)."""
    gates = list(dict.fromkeys(measure.gate for measure in measures))
    markers = list(dict.fromkeys(measure.marker for measure in measures))
    places = [gates.index(own.gate) * len(markers) + markers.index(own.marker) for own in measures]
    return np.asarray(study.medians(gates, markers).to_numpy()[:, places])


def _percents(test: SearchTest, inside: np.ndarray, wholes: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Each measure's values by sample and by unit, NaN where the parent is empty."""
    inside, wholes = (own.T for own in test.shown(inside, wholes))
    pairs = (inside, wholes), (test.design.pooled(inside), test.design.pooled(wholes))
    return zip(*(100 * part / np.where(whole > 0, whole, np.nan) for part, whole in pairs), strict=True)


def _shown_medians(test: SearchTest, medians: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    by_unit = unit_medians(test, medians)
    by_sample = medians if test.contrast.baseline is None else by_unit[test.design.unit_of]
    return zip(np.where(test.samples, by_sample.T, np.nan), by_unit.T, strict=True)


def _table(rows: list[Tested], groups: Iterable[str]) -> pd.DataFrame:
    columns: dict[str, Any] = {"finding": [row.name for row in rows]}
    for name in ("gate", "parent", "median_of", "at", "higher_in"):
        if any(values := [getattr(row, name) for row in rows]):
            columns[name] = objects(values)
    columns |= {f"mean_{group}": [row.means[group] for row in rows] for group in groups}
    columns |= {name: [getattr(row, name) for row in rows] for name in ("p_adjusted", *COLUMNS, "cells")}
    return pd.DataFrame(columns)


def _chosen_here(given: Any, tree: Nodes, rows: list[Tested]) -> list[str]:
    """The caveat on gates from a search of some of these samples."""
    origin, tubes = origin_of(given), tree.counted.tubes
    searched = set() if "named" in origin else set(origin.get("signatures", ()))
    seen = sum(signature_of(tube) in searched for tube in tubes) if searched else 0
    if not seen and not _holds_these_cells(given, rows):
        return []
    where = f"{seen} of these {len(tubes)} samples" if 0 < seen < len(tubes) else "these very samples"
    return [
        f"These gates were found in {where}, so these p-values are too small. Quote the "
        "search's own adjusted p, and confirm them in other samples."
    ]


def _holds_these_cells(given: Any, rows: list[Tested]) -> bool:
    """A search's table that was read back from a file has no origin, but still has its counts."""
    if not isinstance(given, pd.DataFrame) or not {"cells", "enrichment"} <= set(given):
        return False
    return set(given["cells"]) <= {row.cells for row in rows}


def _numbers_kept(rows: list[Tested], label: Labels) -> list[str]:
    boxes = [row.gate for row in rows if isinstance(row.gate, Box)]
    cuts = dict.fromkeys(label(cut) for box in boxes for cut in box.conditions if not cut.marker)
    return [f"These cuts are not thresholds, so they keep their numbers: {listing(cuts)}."] if cuts else []


def _empty(rows: list[Tested], label: Labels) -> list[str]:
    empty = dict.fromkeys(label(row.name) for row in rows if not row.cells)
    return [f"No cell is in {listing(empty)}. Check the thresholds against these samples."] if empty else []
