"""Everything that the user has chosen, as one value: for undo, for a file and for code."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.gates import BySample, Threshold
from gtwidgets.gatingtree.scoring import Settings
from gtwidgets.widgets.state.drawn import Drawn

FORMAT, VERSION = "gtwidgets analysis", 1
MAX_FILE_BYTES = 8_000_000
_NO_LIMIT = 1e6  # beyond any enrichment, entropy or percentage
Route = tuple[str, ...]  # a gate, as marker states such as "CD4+", from the root down


@dataclass(frozen=True)
class Pruning:
    """The arguments of `GatingTree.prune`."""

    max_entropy: float | None = None
    min_enrichment: float = 0.1
    min_percent: float = 0.1


@dataclass(frozen=True)
class Context:
    """What a saved analysis rested on: the thresholds that it left alone, and the study it was opened on."""

    thresholds: dict[str, Threshold]
    samples: tuple[str, ...]
    pre_gates: tuple[str, ...]

    @classmethod
    def of(cls, content: dict[str, Any]) -> "Context":
        study = content.get("opened_on", {"samples": [], "pre_gates": []})
        return cls(_thresholds(content["estimates"]), _texts(study["samples"]), _texts(study["pre_gates"]))


@dataclass(frozen=True)
class Analysis:
    """The steps from the original study to a tree.

    ``thresholds`` holds only those that were changed. A pre-gate that is text follows the thresholds.
    """

    case: str | None = None
    control: str | None = None
    markers: tuple[str, ...] | None = None
    settings: Settings = field(default_factory=Settings)
    pruning: Pruning = field(default_factory=Pruning)
    within: str | None = "auto"
    thresholds: dict[str, Threshold] = field(default_factory=dict)
    pre_gates: tuple[str | Drawn, ...] = ()
    left_out: tuple[str, ...] = ()
    selected: tuple[Route, ...] = ()

    @property
    def tuned(self) -> bool:
        """Whether the cells or their states were chosen in the explorer, where the groups are in view."""
        return bool(self.thresholds or self.pre_gates or self.left_out)

    def to_json(self, context: Context) -> str:
        content = {
            "format": FORMAT,
            "version": VERSION,
            **asdict(self),
            "thresholds": {marker: plain(cut) for marker, cut in self.thresholds.items()},
            "estimates": {marker: plain(cut) for marker, cut in context.thresholds.items()},
            "opened_on": {"samples": context.samples, "pre_gates": context.pre_gates},
            "pre_gates": [gate if isinstance(gate, str) else gate.to_json() for gate in self.pre_gates],
        }
        return json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes, name: str) -> tuple["Analysis", Context]:
        """The analysis in the file called ``name``, and what it was made on."""
        if len(text) > MAX_FILE_BYTES:
            raise GatingError(f"{name} is too large to be a saved analysis. Choose a file made by Save.")
        try:
            content = json.loads(text, parse_float=_finite, parse_constant=_finite)
            if content["format"] != FORMAT:
                raise ValueError(f"its format is {content['format']!r}")
            if content["version"] <= VERSION:
                return cls._of(content), Context.of(content)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise GatingError(
                f"{name} is not a saved analysis, or is damaged ({cause}). Choose a file made by Save."
            ) from error
        raise GatingError(f"{name} was saved by a newer gtwidgets. Upgrade gtwidgets to open it.")

    @classmethod
    def _of(cls, content: dict[str, Any]) -> "Analysis":
        return cls(
            content["case"],
            content["control"],
            None if content["markers"] is None else _texts(content["markers"]),
            Settings(**content["settings"]),
            Pruning(
                **{name: float(limit) for name, limit in content["pruning"].items() if limit is not None}
            ),
            content["within"],
            _thresholds(content["thresholds"]),
            tuple(gate if isinstance(gate, str) else Drawn.from_json(gate) for gate in content["pre_gates"]),
            _texts(content["left_out"]),
            tuple(map(_texts, content["selected"])),
        )


def plain(threshold: Threshold) -> float | dict[str, float]:
    """A threshold as `Study.with_thresholds` takes it."""
    return threshold.values if isinstance(threshold, BySample) else threshold


def literal(value: Any) -> Any:
    """Settings as both Python and JSON can spell them: with no NumPy numbers, and no infinity."""
    if isinstance(value, dict):
        return {name: literal(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(literal, value))
    value = value.item() if isinstance(value, np.generic) else value
    return math.copysign(_NO_LIMIT, value) if isinstance(value, float) and math.isinf(value) else value


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"it holds {text} as a number")
    return value


def _thresholds(cuts: dict[str, Any]) -> dict[str, Threshold]:
    return {
        marker: BySample.of({s: float(v) for s, v in cut.items()}) if isinstance(cut, dict) else float(cut)
        for marker, cut in cuts.items()
    }


def _texts(items: Any) -> tuple[str, ...]:
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise TypeError(f"{items!r:.60} is not a list of names")
    return tuple(items)
