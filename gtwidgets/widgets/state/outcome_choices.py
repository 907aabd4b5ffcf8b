"""The outcomes and covariates that a sample sheet offers, and a first guess at how to compare each."""

import re
from dataclasses import replace

from gtwidgets.errors import GatingError
from gtwidgets.outcomes.columns import is_measured, is_numeric
from gtwidgets.outcomes.events import events_in
from gtwidgets.outcomes.follow_up import likeliest_event, likeliest_time
from gtwidgets.outcomes.groups import MOST_GROUPS
from gtwidgets.outcomes.measures import Survival
from gtwidgets.outcomes.model import Kind
from gtwidgets.reading.tables.text import cell_text
from gtwidgets.study.study import Study
from gtwidgets.views.style import CONTROL_NAME
from gtwidgets.widgets.state.comparison import Comparison

_TUBE = re.compile(r"(?i)fmo|unstained|isotype|beads")
_NAYS = ("0", "no", "n", "false", "alive", "negative", "neg")


class OutcomeChoices:
    """Columns that name samples, donors or batches are no outcomes, and the test allows for them already."""

    def __init__(self, study: Study) -> None:
        self._study, sheet = study, study.sheet
        taken = ("sample", "file", *study.roles.individuals, study.roles.batch)
        varied = [str(name) for name in sheet if name not in taken and sheet[name].nunique() > 1]
        self.groups = [name for name in varied if self._holds_groups(name)]
        self.numbers = [name for name in varied if is_measured(study, name) and sheet[name].nunique() > 2]
        self.times = [name for name in self.numbers if is_numeric(study, name) and sheet[name].min() >= 0]
        self.events = [name for name in varied if self._holds_events(name)]
        self.covariates = [name for name in varied if name in self.numbers or sheet[name].duplicated().any()]

    def levels(self, column: str) -> dict[str, tuple[str, ...]]:
        """A column's values, each with its spellings: outside "group", M and m are one kind."""
        cells = self._study.column(column).dropna()
        kinds: dict[str, list[str]] = {}
        for text in map(cell_text, (cells.sort_values() if cells.dtype.kind in "if" else cells).unique()):
            kinds.setdefault(text if cells.name == "group" else text.casefold(), []).append(text)
        return {spellings[0]: tuple(spellings) for spellings in kinds.values()}

    def kind_of(self, comparison: Comparison) -> Kind:
        if isinstance(comparison.outcome, Survival):
            return "survival"
        whole = comparison.outcome and not comparison.control
        return "number" if whole and is_measured(self._study, str(comparison.outcome)) else "groups"

    def opening(self) -> Comparison:
        """Two groups of the column "group". Any other outcome is for the user to choose."""
        column = next((name for name in self.groups if name.casefold() == "group"), None)
        return self.pair(column) if column else Comparison()

    def first(self, kind: Kind, column: str) -> Comparison:
        """A first guess, which the bar shows and the user can change."""
        if kind == "survival":
            if not (self.times and self.events):
                raise GatingError(
                    "Survival needs a column of times, and one that says whether the event happened."
                )
            return Comparison(Survival(likeliest_time(self.times), likeliest_event(self.events)))
        is_pair = column == "group" or is_measured(self._study, column) or len(self.levels(column)) == 2
        return self.pair(column) if kind == "groups" and is_pair else Comparison(column)

    def pair(self, column: str) -> Comparison:
        """The likeliest case and control among a column's groups."""
        levels = self.levels(column)
        names = sorted(levels, key=lambda name: bool(_TUBE.search(name)))
        controls = [name for name in names if CONTROL_NAME.search(name) or name.casefold() in _NAYS]
        if is_numeric(self._study, column):
            return Comparison(column, levels[names[-1]], levels[names[0]])
        control = controls[0] if controls else names[1]
        case = next(name for name in names if name != control)
        return Comparison(column, levels[case], levels[control])

    def _holds_groups(self, column: str) -> bool:
        sizes = self._study.column(column).value_counts()
        if column.casefold() == "group":
            return True
        return 1 < len(self.levels(column)) <= MOST_GROUPS and sizes[sizes > 1].sum() > 0.75 * sizes.sum()

    def _holds_events(self, column: str) -> bool:
        try:
            events_in(self._study, column, list(self._study.column(column).dropna().index))
        except GatingError:
            return False
        return True


def keeping_covariates(comparison: Comparison, before: Comparison) -> Comparison:
    kept = tuple(name for name in before.adjust_for if name not in comparison.columns)
    return replace(comparison, adjust_for=kept)
