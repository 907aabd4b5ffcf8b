"""The page from which a sorter's operator redraws gates."""

import math
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, check_whole, listing, remedy, setting_name
from gtwidgets.figures.charts.parts import Picture
from gtwidgets.figures.reports.page import drawn, page
from gtwidgets.figures.strategy import stage_plot
from gtwidgets.gates import And, Box, Gate, Not
from gtwidgets.gates.shapes import Polygon, Rectangle
from gtwidgets.gatingtree.scoring import Contrast, Settings
from gtwidgets.gatingtree.sensitivity import SHIFTS, cuts_of, variants
from gtwidgets.interchange.cautions import sorter_cautions
from gtwidgets.interchange.chosen import Groups, group_by_sample
from gtwidgets.interchange.hierarchy import Level, intervals
from gtwidgets.outcomes.outcome import CASE, CONTROL, LEFT_OUT
from gtwidgets.samples.channel_names import is_mass, without_metal
from gtwidgets.sorting.found import FoundGate
from gtwidgets.study.study import Study
from gtwidgets.views.labels import Labels, number_text
from gtwidgets.views.strategy import Stage, strategy

MAX_SHEET_GATES = 100
_PLOT_SIDE = 116
_MOST_LETTERS = 100  # of bounds that differ by sample, spelt out beside their plot
_INSIDE_CELLS = re.compile(
    r"(?i)(?<![a-z0-9])(?:ifn|tnf|il-?\d+|gm-?csf|mip-?1|foxp3|ki-?67|granzyme|gzm|grzb|perforin|t-?bet|eomes|gata-?3"
    r"|ror[gγ]|helios|bcl-?[26]"
    r"|p-?(?:stat|erk|s6|akt|p38|nf-?[kκ]b|zap|syk|slp|btk|plc|shp|lat|creb))"
    r"(?![\d-]*[a-zαβγ]?-?r(?![a-z]{2}))"  # but not their receptors
)


def write_sort_sheet(
    gates: Sequence[Gate],
    study: Study,
    path: Path,
    *,
    cells: int = 10_000,
    case: str | None = None,
    control: str | None = None,
    groups: Groups | None = None,
    samples: Collection[str] | None = None,
    min_events: int = 100,
    found: Sequence[FoundGate] = (),
) -> None:
    """Sort sheet

    ``cells`` is the number wanted from the sort. With ``case`` and ``control``, other groups are left out.
    So are samples with fewer than ``min_events`` cells inside the pre-gates, as in `grow_tree`.
    ``samples``, those that an analysis compared, take the place of both rules.
    ``groups``, each with its samples, take the place of the sheet's.
    A gate that `find_gate` ``found`` has its purity at each level.
    """
    check_whole("cells", cells, 1)
    if len(gates) > MAX_SHEET_GATES:
        raise GatingError(
            f"{len(gates):,} gates are too many for a sort sheet; the limit is {MAX_SHEET_GATES}. "
            + remedy(
                "Choose the ones to sort, as in tree.findings().",
                command="Lower --top.",
                explorer="Select fewer.",
            )
        )
    if (case is None) != (control is None):
        raise GatingError("Give both case and control for the sort sheet, or neither.")
    if groups is not None:
        study, case = study.with_columns(group=group_by_sample(groups, study)), next(iter(groups), None)
    elif case is not None:
        study, case = study.select(group=[case, control]), str(study.level("group", case))
    if samples is not None:
        min_events = 0
    elif groups is not None:
        samples = set(study.column("group").dropna().index)
    others = [] if samples is None else [name for name in study.names if name not in samples]
    if others:
        study = study.select(sample=[name for name in study.names if name not in others])
    sizes, least = study.n_cells, max(1, check_whole("min_events", min_events, 0))
    if sizes.max() < least:
        raise GatingError(
            f"No sample has {least:,} cells inside the pre-gates, so there is no yield to expect. "
            "Widen the pre-gate, or lower " + setting_name("min_events") + "."
        )
    units, cautions = _units(study)
    if _time_steps(study):
        cautions.append(
            "The gate on time is left out, as a sorter cannot use it. The figures assume steady flow."
        )
    if others:
        cautions.append(f"Left out, as in the analysis: {listing(others)}.")
    if small := [f"{name} ({n:,})" for name, n in sizes.items() if n < least]:
        cautions.append(f"Left out, with fewer than {least:,} cells: {listing(small)}.")
        study = study.select(sample=sizes.index[sizes >= least])
    sheet = _Sheet(list(dict.fromkeys(gates)), study, cells, case).gates(found)
    path.write_bytes(
        page(
            "sort_sheet.html",
            Labels(study),
            gates=sheet,
            units=units,
            cautions=cautions,
            cells=cells,
            shifts=SHIFTS,
        )
    )


class _Sheet:
    def __init__(self, gates: list[Gate], study: Study, wanted: int, first: str | None) -> None:
        self._study, self._wanted = study, wanted
        self._strategy = strategy(gates, study, dot_plots=True, skip=_time_steps(study))
        groups = study.group_masks()
        self._groups = {name: groups[name] for name in sorted(groups, key=lambda name: name != first)}
        self._cells = study.n_cells.to_numpy()
        self._moved = variants(gates, study)
        self._counts = study.counts(self._moved["moved"]).to_numpy().T
        self._levels = {level: self._level(stage) for level, stage in self._strategy.stages.items()}

    def gates(self, searches: Sequence[FoundGate]) -> list[dict[str, Any]]:
        found, searched = [], {search.gate: search for search in searches}
        for gate, end in zip(self._strategy.hierarchy.gates, self._strategy.hierarchy.ends, strict=True):
            route = self._strategy.route(end)
            found.append(
                {
                    "gate": gate,
                    "depth": end.depth,
                    "pre_gates": sum(level.pre_gate for level in end.path),
                    "levels": [self._levels[stage.level] for stage in route],
                    "found": searched.get(gate),
                    "purities": _purities(searched[gate], route) if gate in searched else {},
                    "yields": [self._yield(name, route[-1], own) for name, own in self._groups.items()],
                    "sensitivity": self._sensitivity(gate, route[-1]),
                    "cautions": self._cautions(gate, route),
                }
            )
        return found

    def _level(self, stage: Stage) -> dict[str, Any]:
        level, study, forms = stage.level, self._study, dict[tuple[str, ...], list[str]]()
        for name in () if level.members else study.names:
            forms.setdefault(tuple(_bounds(level.gate.for_sample(name), study)), []).append(name)
        channels = [dimension.channel for dimension in (() if level.members else level.dimensions)]
        shares = []
        for name, own in self._groups.items():
            percents = stage.percent_of_parent[own & (stage.parent_counts > 0)]
            shares.append(
                (
                    name,
                    stage.mean_percent(own),
                    *((percents.min(), percents.max()) if len(percents) > 1 else ()),
                )
            )
        return {
            "level": level,
            "plot": drawn(lambda: self._picture(stage)) if stage.axes else "",
            "detectors": [(study.panel.on_channel(channel).name, channel) for channel in channels],
            "forms": [(listing(names, 100), bounds) for bounds, names in forms.items()],
            "brief": len(forms) > 1 and sum(len("".join(bounds)) for bounds in forms) > _MOST_LETTERS,
            "shares": shares,
        }

    def _picture(self, stage: Stage) -> Picture:
        every = np.ones(len(stage.counts), dtype=bool)
        return Picture([stage_plot(stage, every, Labels(self._study), _PLOT_SIDE)])

    def _yield(self, name: str, end: Stage, own: np.ndarray) -> dict[str, Any]:
        fractions = end.counts[own] / self._strategy.events[own]
        needed = [_round_up(self._wanted / f) if f else None for f in (fractions.mean(), fractions.min())]
        return {
            "group": name,
            "samples": own.sum(),
            "seen": end.counts[own].sum(),
            "share": fractions.mean(),
            "needed": needed,
        }

    def _sensitivity(self, gate: Gate, end: Stage) -> dict[str, Any] | None:
        """The enrichment between the groups with most and least of the gate, or one group's percentage."""
        own, groups = np.flatnonzero([other == gate for other in self._moved["gate"]]), self._groups
        if not len(own):
            return None
        ranked = sorted(groups, key=lambda name: (end.counts / self._cells)[groups[name]].mean())
        if len(ranked) < 2:
            values, between = 100 * (self._counts[own] / self._cells).mean(axis=1), None
        else:
            between = ranked[-1], ranked[0]
            labels = np.select([groups[name] for name in between], [CASE, CONTROL], LEFT_OUT)
            values = Contrast.of(labels, self._cells, Settings()).scores(self._counts[own])["enrichment"]
        table: pd.DataFrame = self._moved.iloc[own].assign(value=values)
        rows = [
            table.iloc[start : start + len(SHIFTS)].to_dict("records")
            for start in range(0, len(own), len(SHIFTS))
        ]
        return {"between": between, "rows": rows, "low": values.min(), "high": values.max()}

    def _cautions(self, gate: Gate, route: list[Stage]) -> list[str]:
        study, cautions = self._study, []
        cuts = [cut for part in (*study.pre_gates, gate) for cut in cuts_of(part)]
        named = [
            c.marker
            for c in cuts
            if c.marker and study.panel.on_channel(c.dimension.channel).name == c.marker
        ]
        estimates = study.estimate(m for m in named if m not in study.given and study.has_threshold(m))
        if guessed := [
            c.marker for c in cuts if c.marker in estimates and estimates[c.marker].threshold == c.threshold
        ]:
            cautions.append(f"Estimated, not set from controls: {listing(dict.fromkeys(guessed), 60)}.")
        names = dict.fromkeys(
            study.panel.on_channel(d.channel).name for s in route for d in s.level.dimensions
        )
        if fixed := [name for name in names if _INSIDE_CELLS.search(without_metal(name))]:
            cautions.append(
                f"Usually stained inside fixed cells, so unfit for a live sort: {listing(fixed)}."
            )
        cautions += sorter_cautions([stage.level for stage in route], study.names)
        return list(map(Labels(study), cautions))  # they name markers and gates, and no sample


def _purities(found: FoundGate, route: list[Stage]) -> dict[Level, dict[Any, Any]]:
    """The purity and recovery after each level below the pre-gates."""
    levels = [stage.level for stage in route if not stage.level.pre_gate]
    table = found.measure([And(tuple(level.gate for level in levels[: n + 1])) for n in range(len(levels))])
    return dict(zip(levels, table.to_dict("records"), strict=True))


def _time_steps(study: Study) -> int:
    """The clean-up step on time, if there is one, is the first pre-gate."""
    return sum(step.removes == "time" for step in study.clean_up)


def _units(study: Study) -> tuple[str, list[str]]:
    """What the bounds are measured in, and why they may not suit a sorter."""
    channels = [channel.name for channel in study.panel.channels]
    if study.transformed:
        cause = "The values were transformed before they were read, so these bounds are not instrument units."
        return "transformed units", [f"{cause} Redraw the gates from the plots."]
    if sum(map(is_mass, channels)) > len(channels) / 2:
        return "ion counts", ["This is mass cytometry. Markers carry over to a sorter, but bounds do not."]
    compensated = any(tube.spillover for tube in study.tubes)
    return "compensated units" if compensated else "the files' own units", []


def _bounds(gate: Gate, study: Study) -> list[str]:
    """One sample's form of a level, in words."""
    if isinstance(gate, Not):
        return ["Everything outside:", *_bounds(gate.gate, study)]
    names: dict[object, str] = {d: study.panel.on_channel(d.channel).name for d in gate.dimensions()}
    if isinstance(gate, Box):
        return [_interval(names[d], *ends, "<", "≤") for d, ends in intervals(gate, "").items()] or [
            "All events"
        ]
    if isinstance(gate, Rectangle):
        return [
            _interval(names.get(d, str(d)), *ends, "≤", "≤" if gate.axes else "<")
            for d, ends in zip(gate.on, gate.closed_limits if gate.axes else gate.limits, strict=True)
        ]
    if isinstance(gate, Polygon):
        gains = [axis.gain for axis in gate.axes]
        corners = (
            f"({number_text(x)};\N{NBSP}{number_text(y)})"
            for x, y in np.divide(gate.vertices, gains).tolist()
        )
        return [f"Polygon: {listing(corners, 24)}"]
    return [f"{type(gate).__name__}, as drawn"]


def _interval(name: str, low: float, high: float, over: str, under: str) -> str:
    if math.isinf(high):
        return (
            f"{name}: any" if math.isinf(low) else f"{name} {'>' if over == '<' else '≥'} {number_text(low)}"
        )
    return ("" if math.isinf(low) else f"{number_text(low)} {over} ") + f"{name} {under} {number_text(high)}"


def _round_up(events: float) -> int:
    """To three figures."""
    unit = 10 ** max(0, math.floor(math.log10(events)) - 2)
    return int(math.ceil(round(events / unit, 9)) * unit)
