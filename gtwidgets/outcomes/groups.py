"""Two groups of samples as an outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gtwidgets.errors import GatingError, listing
from gtwidgets.outcomes.design import Design, Within, design_of
from gtwidgets.samples.sample import Sample
from gtwidgets.study.study import Study

CASE, CONTROL, LEFT_OUT = 1, 0, -1


@dataclass(frozen=True)
class TwoGroups:
    """Cases against controls, as the sheet spells them. Their labels move only ``within`` its columns."""

    case: str
    control: str
    within: Within = "auto"

    @classmethod
    def of(cls, study: Study, case: str, control: str, within: Within = "auto") -> "TwoGroups":
        outcome = cls(study.level("group", case), study.level("group", control), within)
        if outcome.case == outcome.control:
            raise GatingError(f"Case and control are both {outcome.case!r}. Choose two different groups.")
        groups = study.column("group")
        for group in outcome.groups:
            if len(names := groups.index[groups == group]) < 2:
                raise GatingError(
                    f"The group {group!r} has only one sample ({listing(names)}). "
                    "A comparison needs at least two in each group."
                )
        return outcome

    @property
    def groups(self) -> tuple[str, str]:
        return self.case, self.control

    def swapped(self) -> "TwoGroups":
        return replace(self, case=self.control, control=self.case)

    def tubes(self, study: Study) -> list[Sample]:
        """The samples that have this outcome."""
        labels = self.labels(study, study.names)
        return [tube for tube, label in zip(study.tubes, labels, strict=True) if label != LEFT_OUT]

    def labels(self, study: Study, names: Sequence[str]) -> np.ndarray:
        """CASE, CONTROL or LEFT_OUT for each of some samples."""
        group_of = dict(zip(study.names, study.column("group").tolist(), strict=True))
        label_of = {self.case: CASE, self.control: CONTROL}
        return np.array([label_of.get(group_of[name], LEFT_OUT) for name in names])

    def design(self, study: Study, names: Sequence[str]) -> Design:
        """Which of some samples are independent, and between which of them a label may move."""
        return design_of(study, names, self.labels(study, names) == CASE, self.within)
