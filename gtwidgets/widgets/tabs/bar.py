"""What the bar above every tab shows."""

from gtwidgets.study.study import Study
from gtwidgets.views.labels import count_text
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.session import Session

ROLES = ("donor", "pair", "batch", "time")


def setup_panel(session: Session, tab: str) -> Panel:
    products = session.settled
    chosen = products.memo.get("setup", (session.analysis, products.study), lambda: _chosen(products))
    return chosen | {"tab": tab, "can_undo": bool(session.past), "can_redo": bool(session.future)}


def group_names(study: Study) -> list[str]:
    named = any(str(column).casefold() == "group" for column in study.sheet.columns)
    return [str(group) for group in study.column("group").dropna().unique()] if named else []


def _chosen(products: Products) -> Panel:
    analysis, study, sheet = products.analysis, products.study, products.original.sheet_text
    within = analysis.within
    return {
        "groups": group_names(products.original),
        "case": analysis.case,
        "control": analysis.control,
        "sides": list(products.groups),
        "depth": analysis.settings.depth,
        "markers": [[name, products.label(name)] for name in _searchable(products)],
        "searched": products.markers,
        "pre_gates": [products.label(gate) for gate in study.pre_gates],
        "samples": study.names,
        "left_out": list(analysis.left_out),
        "left_out_text": f"{count_text(len(analysis.left_out), 'sample')} left out",
        "columns": [str(name) for name in sheet.columns if 1 < sheet[name].nunique() < len(sheet)],
        "roles": {role: getattr(study.roles, role) for role in ROLES},
        "ignored": list(study.roles.ignore),
        "within": within if within is None or isinstance(within, str) else " and ".join(within),
        "gates": [products.label(products.gate(pick)) for pick in products.selected],
        "tuned": products.tuned,
    }


def _searchable(products: Products) -> list[str]:
    """The markers that can be ticked: not those whose state a pre-gate has settled."""
    settled = products.study.settled_markers
    return [name for name in products.thresholded if name in products.markers or name not in settled]
