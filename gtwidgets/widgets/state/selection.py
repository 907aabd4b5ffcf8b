"""A selected gate, in terms that keep their meaning while thresholds move."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from gtwidgets.errors import GatingError
from gtwidgets.gates import Box, BySample, Condition, Threshold
from gtwidgets.study.study import Study

Route = tuple[str, ...]  # marker states such as "CD4+", from the root down


@dataclass(frozen=True)
class OwnCut:
    """One side of a cut that is not the marker's threshold, as a finding may have."""

    marker: str
    threshold: float
    positive: bool


Step = str | OwnCut


@dataclass(frozen=True)
class Pick:
    """A gate's steps from the root down. Its percentages are of the first ``parent_steps`` of them.

    Where donors were sampled repeatedly, they may be those ``at`` one time point or tissue.
    """

    steps: tuple[Step, ...]
    parent_steps: int = 0
    at: str = ""

    @classmethod
    def of(cls, gate: Box, study: Study) -> "Pick":
        return cls(tuple(_step(cut, study) for cut in gate.path), gate.n_above)

    @property
    def key(self) -> frozenset[Step]:
        """The same for every order of the steps."""
        return frozenset(self.steps)

    @property
    def is_plain(self) -> bool:
        """Whether it is a share of all cells in all samples, as a node is."""
        return not (self.parent_steps or self.at)

    @property
    def route(self) -> Route | None:
        """The steps, if they are all marker states."""
        states = tuple(step for step in self.steps if isinstance(step, str))
        return states if len(states) == len(self.steps) else None

    @property
    def own_cuts(self) -> list[OwnCut]:
        return [step for step in self.steps if isinstance(step, OwnCut)]

    @property
    def parent(self) -> "Pick":
        return Pick(self.steps[: self.parent_steps])

    def gate(self, study: Study, markers: Sequence[str]) -> Box:
        """At the thresholds in force: drawn along the steps, and worded parent first, in marker order."""
        path = [condition_of(step, study) for step in self.steps]
        ranks = [(at >= self.parent_steps, markers.index(marker_of(s))) for at, s in enumerate(self.steps)]
        order = sorted(range(len(path)), key=ranks.__getitem__)
        return Box(tuple(path[at] for at in order), tuple(path), self.parent_steps)

    def to_json(self) -> Any:
        steps = [step if isinstance(step, str) else asdict(step) for step in self.steps]
        if self.is_plain:
            return steps
        return {"steps": steps, "parent_steps": self.parent_steps, "at": self.at}

    @classmethod
    def from_json(cls, content: Any) -> "Pick":
        if isinstance(content, dict):
            return cls(
                cls.from_json(content["steps"]).steps,
                int(content["parent_steps"]),
                str(content.get("at", "")),
            )
        if not isinstance(content, list) or not all(isinstance(step, str | dict) for step in content):
            raise TypeError(f"{content!r:.60} is not a list of names")
        return cls(tuple(step if isinstance(step, str) else _cut_from_json(step) for step in content))


def marker_of(step: Step) -> str:
    return step[:-1] if isinstance(step, str) else step.marker


def condition_of(step: Step, study: Study) -> Condition:
    if isinstance(step, str):
        return study.state(step[:-1], step[-1] == "+")
    return Condition(study.panel.find(step.marker).dimension, step.threshold, step.positive)


def plain(threshold: Threshold) -> float | dict[str, float]:
    """A threshold as JSON holds it, and as `Study.with_thresholds` takes it."""
    return threshold.values if isinstance(threshold, BySample) else float(threshold)


def threshold_from(content: Any) -> Threshold:
    """The reverse of `plain`."""
    if isinstance(content, dict):
        return BySample.of({sample: float(value) for sample, value in content.items()})
    return float(content)


def _step(cut: Condition, study: Study) -> Step:
    if cut.marker and cut == study.state(cut.marker, cut.positive):
        return str(cut)
    if isinstance(cut.threshold, BySample):
        raise GatingError(
            f"{cut} has other thresholds by sample than those in force. Select the gate by its text, "
            "or set those thresholds first."
        )
    return OwnCut(study.panel.find(str(cut.dimension)).name, float(cut.threshold), bool(cut.positive))


def _cut_from_json(content: dict[str, Any]) -> OwnCut:
    return OwnCut(str(content["marker"]), float(content["threshold"]), bool(content["positive"]))
