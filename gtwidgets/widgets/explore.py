"""Open the explorer that suits what is given."""

import re
from typing import Any

from gtwidgets.decision.search import DecisionSearch
from gtwidgets.errors import GatingError
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.sorting.found import FoundGate
from gtwidgets.study.study import Study
from gtwidgets.views.style import CONTROL_NAME
from gtwidgets.widgets.base import LiveWidget
from gtwidgets.widgets.decision.explorer import DecisionExplorer
from gtwidgets.widgets.explorer import Explorer
from gtwidgets.widgets.sorting.explorer import SortExplorer
from gtwidgets.widgets.state.analysis import Analysis
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.tabs.bar import group_names

_TUBE = re.compile(r"(?i)fmo|unstained|isotype|beads")


def explore(subject: Any) -> LiveWidget:
    """Show a `GatingTree`, a `DecisionSearch`, a `FoundGate` or a `Study` in a live explorer.

    Examples
    --------
    >>> import gtwidgets as gt
    >>> explorer = gt.explore(gt.simulate())
    >>> explorer.selected = "m7+ m8+"
    >>> explorer.selected
    [m7+ m8+]
    """
    if isinstance(subject, DecisionSearch):
        return DecisionExplorer(subject, _opening(subject.study))
    if isinstance(subject, FoundGate):
        return SortExplorer(subject)
    if isinstance(subject, GatingTree):
        return Explorer(Products.of_tree(subject), "tree")
    if isinstance(subject, Study):
        raw = not (subject.is_cleaned or subject.pre_gates)
        ungated = raw and any(marker.kind == "scatter" for marker in subject.panel.markers.values())
        products = _opening(subject)
        return Explorer(products, "gates" if ungated or products.analysis.case is None else "tree")
    raise GatingError(
        f"explore takes a Study, a GatingTree, a found gate or a search for decision trees, not a "
        f"{type(subject).__name__}. Make a Study with gt.read_study."
    )


def _opening(study: Study) -> Products:
    return Products(study, Analysis(*_likely_groups(study), steps_undone=study.steps_undone))


def _likely_groups(study: Study) -> tuple[str | None, str | None]:
    """A first guess at case and control, which the bar shows and the user can change."""
    groups = sorted(group_names(study), key=lambda group: bool(_TUBE.search(group)))
    if len(groups) < 2:
        return None, None
    control = next((group for group in groups if CONTROL_NAME.search(group)), groups[1])
    return next(group for group in groups if group != control), control
