"""What the bar above every tab shows."""

from gtwidgets.outcomes.columns import is_measured
from gtwidgets.outcomes.measures import Survival
from gtwidgets.study.study import Study
from gtwidgets.views.labels import count_text
from gtwidgets.views.style import group_colours
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.session import Session

ROLES = ("donor", "pair", "batch", "time")


def setup_panel(session: Session, tab: str) -> Panel:
    products = session.settled
    chosen = products.memo.get("setup", (session.analysis, products.study), lambda: _chosen(products))
    return chosen | {"tab": tab, "can_undo": bool(session.past), "can_redo": bool(session.future)}


def _chosen(products: Products) -> Panel:
    analysis, study, sheet = products.analysis, products.study, products.original.sheet_text
    within = analysis.within
    return {
        "groups": _group_names(products.original),
        "comparison": _comparison(products),
        "sides": products.group_labels,
        "colours": list(group_colours(products.groups).values()) if len(products.groups) > 2 else [],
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


def _comparison(products: Products) -> Panel:
    """What is chosen is always among the options, even if it would not be offered."""
    comparison, choices = products.analysis.comparison, products.choices
    kind, outcome = choices.kind_of(comparison), comparison.outcome
    column = outcome if isinstance(outcome, str) else ""
    options = [*(("groups", name) for name in choices.groups), *(("number", n) for n in choices.numbers)]
    if choices.times and choices.events:
        options.append(("survival", ""))
    if outcome and (kind, column) not in options:
        options.append((kind, column))
    covariates = dict.fromkeys([*choices.covariates, *comparison.adjust_for])
    panel = {
        "kind": kind if outcome else None,
        "column": column,
        "options": [{"kind": own, "column": name} for own, name in options],
        "columns": list(comparison.columns),
        "covariates": [name for name in covariates if name not in comparison.columns],
        "adjust_for": list(comparison.adjust_for),
        "has_forest": bool(products.outcome and not products.outcome.adjust_for),
    }
    if isinstance(outcome, Survival):
        times, events = [*choices.times, outcome.time], [*choices.events, outcome.event]
        return panel | {"times": list(dict.fromkeys(times)), "events": list(dict.fromkeys(events))}
    if kind != "groups" or not column:
        return panel
    levels = choices.levels(column)
    case, control = (
        [name for name, spellings in levels.items() if comparison.control and set(spellings) & set(side)]
        for side in (comparison.case, comparison.control)
    )
    all_groups = len(levels) > 2 and not is_measured(products.base, column)
    return panel | {"levels": list(levels), "case": case, "control": control, "offers_all": all_groups}


def _group_names(study: Study) -> list[str]:
    named = any(str(column).casefold() == "group" for column in study.sheet.columns)
    return [str(group) for group in study.column("group").dropna().unique()] if named else []


def _searchable(products: Products) -> list[str]:
    """The markers that can be ticked: not those whose state a pre-gate has settled."""
    settled = products.study.settled_markers
    return [name for name in products.thresholded if name in products.markers or name not in settled]
