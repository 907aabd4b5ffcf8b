"""An analysis as Python. Users' text enters only through `repr`."""

from dataclasses import asdict

from gtwidgets.tree.scoring import Settings
from gtwidgets.widgets.analysis import Pruning, plain
from gtwidgets.widgets.outcome import Outcome


def to_code(outcome: Outcome) -> str:
    """Code that leaves ``study`` as it is, so that it can be run twice."""
    analysis, imports = outcome.analysis, set()
    lines = ["gated = study"]
    if analysis.thresholds:
        entries = (f"    {marker!r}: {plain(cut)!r}," for marker, cut in analysis.thresholds.items())
        lines = ["gated = study.with_thresholds({", *entries, "})"]
        lines.insert(0, "# These were tuned with the groups in view, so p-values are exploratory.")
    for step in analysis.pre_gates:
        needed, expression = ([], repr(step)) if isinstance(step, str) else step.code()
        imports.update(needed)
        lines.append(f"gated = gated.within({expression})")
    if analysis.left_out:
        lines.append(f"left_out = {list(analysis.left_out)!r}")
        lines.append("gated = gated.select(sample=[name for name in gated.names if name not in left_out])")
    if analysis.case is not None and analysis.control is not None:
        arguments = {"case": analysis.case, "control": analysis.control, "depth": analysis.settings.depth}
        if analysis.markers is not None:
            arguments["markers"] = list(analysis.markers)  # type: ignore[assignment]
        arguments |= _changed(analysis.settings, Settings())
        lines.append(f"tree = gt.grow_tree(gated, {_keywords(arguments)})")
        lines.append(f"pruned = tree.prune({_keywords(_changed(analysis.pruning, Pruning()))})")
        if analysis.within != "auto":
            lines.append(f"# The adjusted p-values come from pruned.test(within={analysis.within!r}).")
    if outcome.selected:
        lines.append(f"selected = gated.gates({[' '.join(route) for route in outcome.selected]!r})")
    if outcome.original.pre_gates:
        lines.insert(
            0, "# `study` is the one that the explorer was opened on, with the pre-gates it had then."
        )
    return "\n".join([*sorted(imports), *[""] * bool(imports), *lines]) + "\n"


def _changed(settings: Settings | Pruning, defaults: Settings | Pruning) -> dict:
    return {name: value for name, value in asdict(settings).items() if value != getattr(defaults, name)}


def _keywords(arguments: dict) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in arguments.items())
