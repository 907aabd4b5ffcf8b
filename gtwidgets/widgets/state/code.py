"""An analysis as Python. Users' text enters only through `repr`."""

from contextlib import suppress
from dataclasses import asdict

from gtwidgets.errors import GatingError
from gtwidgets.gates import Threshold
from gtwidgets.gatingtree.scoring import Settings
from gtwidgets.study.study import GateLike, Study
from gtwidgets.widgets.state.analysis import Pruning, plain
from gtwidgets.widgets.state.products import Products


def to_code(products: Products) -> str:
    """Code that leaves ``study`` as it is, so that it can be run twice."""
    analysis = products.analysis
    lines = study_code(products.original)
    if analysis.tuned:
        lines.append("# These were chosen with the groups in view, so p-values are exploratory.")
    if analysis.thresholds:
        lines.append(_thresholds_code(analysis.thresholds))
    for step in analysis.pre_gates:
        expression = repr(step) if isinstance(step, str) else step.code()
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
    if products.selected:
        lines.append(f"selected = gated.gates({[' '.join(route) for route in products.selected]!r})")
    return "\n".join(lines) + "\n"


def study_code(study: Study) -> list[str]:
    """Lines that make ``gated``, equal to this study, from it or from any that it was derived from."""
    lines = ["gated = study.as_read" if study.history else "gated = study"]
    for before, method, argument in study.history:
        if method == "with_thresholds":
            lines.append(_thresholds_code(argument))
        elif method == "with_roles":
            lines.append(f"gated = gated.with_roles({_keywords(argument)})")
        elif method in ("cleaned", "without_cleaning"):
            lines.append(f"gated = gated.{method}({', '.join(map(repr, argument))})")
        elif method == "with_columns":
            lines.append(f"gated = gated.with_columns(**{argument!r})")
        elif method == "select":
            lines.append(f"gated = gated.select(sample={argument!r})")
        elif text := _gate_text(argument, before):
            lines.append(f"gated = gated.within({text!r})")
        else:
            steps, names = len(study.history), [str(gate) for gate in study.pre_gates]
            message = f"This code cannot rebuild {argument}. Set study to the one that was explored."
            return [
                f"if len(study.history) != {steps} or list(map(str, study.pre_gates)) != {names!r}:",
                f"    raise gt.GatingError({message!r})",
                "gated = study",
            ]
    return lines


def _gate_text(gate: GateLike, study: Study) -> str | None:
    """Text that the study reads as this gate, if there is any."""
    with suppress(GatingError):
        if isinstance(gate, str) or study.gate(str(gate)) == gate:
            return str(gate)
    return None


def _thresholds_code(thresholds: dict[str, Threshold]) -> str:
    entries = "".join(f"    {marker!r}: {plain(cut)!r},\n" for marker, cut in thresholds.items())
    return f"gated = gated.with_thresholds({{\n{entries}}})"


def _changed(settings: Settings | Pruning, defaults: Settings | Pruning) -> dict:
    return {name: value for name, value in asdict(settings).items() if value != getattr(defaults, name)}


def _keywords(arguments: dict) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in arguments.items())
