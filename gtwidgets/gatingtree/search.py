"""What a tree is asked to search, checked before any cell is read."""

from collections.abc import Iterable
from numbers import Real

import numpy as np

from gtwidgets.counting.subsets import gate_total
from gtwidgets.errors import GatingError, check_whole, listing, remedy, setting_name, suggestion
from gtwidgets.gates import Condition
from gtwidgets.gatingtree.scoring import CASE, CONTROL, RULES, Settings
from gtwidgets.study.study import Study, check_study

MAX_DEPTH = 12
MAX_MARKERS = 128
_MAX_KEY = 2**62


class Search:
    """Two groups, some markers and the settings.

    ``states[2 * i + 1]`` is the positive side of ``markers[i]``, and ``states[2 * i]`` the negative.
    ``bases[i]`` is the marker of which ``markers[i]`` is the second threshold, or -1.
    """

    def __init__(
        self, study: Study, case: str, control: str, markers: Iterable[str] | None, settings: Settings
    ) -> None:
        check_study(study)
        check_settings(settings)
        self.study, self.settings = study, settings
        self.case, self.control = study.level("group", case), study.level("group", control)
        if self.case == self.control:
            raise GatingError(f"Case and control are both {self.case!r}. Choose two different groups.")
        self.markers = study.searched_markers(markers)
        self.named_markers = None if markers is None else self.markers
        if not 0 < len(self.markers) <= MAX_MARKERS:
            raise GatingError(
                f"There are {len(self.markers)} markers to search. Name 1 to {MAX_MARKERS} "
                + remedy("with {}.", markers=...)
            )
        self.depth = min(settings.depth, len(self.markers))
        deepest = max(k for k in range(self.depth + 1) if gate_total(len(self.markers), k) < _MAX_KEY)
        if deepest < self.depth:
            raise GatingError(f"{len(self.markers)} markers can be searched to depth {deepest} at most.")

        self.groups = dict(zip(study.names, study.column("group").tolist(), strict=True))
        self.candidates = [m for m in study.tubes if self.groups[m.name] in (self.case, self.control)]
        for group in (self.case, self.control):
            if len(names := [name for name in self.groups if self.groups[name] == group]) < 2:
                raise GatingError(
                    f"The group {group!r} has only one sample ({listing(names)}). "
                    "A comparison needs at least two in each group."
                )
        self.least_cells = max(1, settings.min_events if settings.rule == "paper" else 0)

        found, cuts = [study.panel.find(name) for name in self.markers], study.cuts(self.markers)
        self.states = [
            Condition(m.dimension, cuts[m.name], sign, m.name) for m in found for sign in (False, True)
        ]
        self.bases = np.array([self.markers.index(m.base) if m.base in cuts else -1 for m in found])

    def labels_of(self, samples: Iterable[str]) -> np.ndarray:
        return np.array([CASE if self.groups[name] == self.case else CONTROL for name in samples])


def check_settings(settings: Settings) -> None:
    check_whole("depth", settings.depth, 1, MAX_DEPTH)
    check_whole("min_cells", settings.min_cells, 0)
    check_whole("min_events", settings.min_events, 0)
    if not isinstance(settings.min_delta, Real) or not settings.min_delta >= 0:
        raise GatingError(
            setting_name("min_delta") + f" must be a number of at least 0, not {settings.min_delta!r}."
        )
    if settings.rule not in RULES:
        raise GatingError(f"There is no rule {settings.rule!r}. {suggestion(str(settings.rule), RULES)}")
