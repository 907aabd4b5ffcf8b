"""What the bar above every tab shows."""

from collections import Counter
from dataclasses import asdict

from gtwidgets.samples.channel_names import without_metal
from gtwidgets.study.study import Study
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.encoding import scale_of
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.session import Session
from gtwidgets.widgets.tabs.cuts import by_channel


def setup_panel(session: Session, tab: str) -> Panel:
    steps = (len(session.past), len(session.future))
    inputs = (session.analysis, tab, steps)
    return session.settled.keep("setup", inputs, lambda: _setup(session, tab))


def axes_panel(products: Products) -> Panel:
    """The ticks of every histogram. Axes change only between drags."""
    study, population = products.study, products.population()
    markers = study.searched_markers([*study.markers, *products.markers])
    products.keep("widened", study, lambda: population.show(study, markers))
    return {name: scale_of(population.bins.axes[name]) for name in by_channel(study, markers)}


def group_names(study: Study) -> list[str]:
    named = any(str(column).casefold() == "group" for column in study.sheet.columns)
    return [str(group) for group in study.column("group").dropna().unique()] if named else []


def _short_names(study: Study) -> dict[str, str]:
    """Markers without their metals, wherever that leaves no doubt."""
    short = {name: without_metal(name) for name in study.panel.markers}
    uses = Counter(short.values())
    return {name: text for name, text in short.items() if text != name and uses[text] == 1}


def _setup(session: Session, tab: str) -> Panel:
    products = session.settled
    analysis, study, sheet = products.analysis, products.study, products.original.sheet
    return {
        "tab": tab,
        "groups": group_names(products.original),
        "case": analysis.case,
        "control": analysis.control,
        "sides": list(products.groups),
        "depth": analysis.settings.depth,
        "markers": study.searched_markers([*study.markers, *products.markers]),
        "searched": products.markers,
        "short": _short_names(study),
        "pre_gates": [str(gate) for gate in study.pre_gates],
        "samples": study.names,
        "left_out": list(analysis.left_out),
        "columns": [str(name) for name in sheet.columns if 1 < sheet[name].nunique() < len(sheet)],
        "pruning": asdict(analysis.pruning),
        "within": analysis.within,
        "selected": [list(route) for route in products.selected],
        "gates": [str(products.gate(route)) for route in products.selected],
        "tuned": analysis.tuned,
        "can_undo": bool(session.past),
        "can_redo": bool(session.future),
    }
