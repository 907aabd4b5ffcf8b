"""Everything that the user has chosen, as one value: for undo, for a file and for code."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from gtwidgets.errors import GatingError
from gtwidgets.gates import BySample, Threshold
from gtwidgets.tree.scoring import Settings
from gtwidgets.widgets.drawn import Drawn

FORMAT, VERSION = "gtwidgets analysis", 1
MAX_FILE_BYTES = 8_000_000
Route = tuple[str, ...]  # a gate, as marker states such as "CD4+", from the root down


@dataclass(frozen=True)
class Pruning:
    """The arguments of `GatingTree.prune`."""

    max_entropy: float | None = None
    min_enrichment: float = 0.1
    min_percent: float = 0.1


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

    def to_json(self, estimates: dict[str, float]) -> str:
        """``estimates`` are the other thresholds in force, in case a later release estimates otherwise."""
        content = {
            "format": FORMAT,
            "version": VERSION,
            **asdict(self),
            "thresholds": {marker: plain(cut) for marker, cut in self.thresholds.items()},
            "estimates": estimates,
            "pre_gates": [gate if isinstance(gate, str) else gate.to_json() for gate in self.pre_gates],
        }
        return json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes, name: str) -> tuple["Analysis", dict[str, float]]:
        """The analysis in the file called ``name``, and the estimates that were saved with it."""
        if len(text) > MAX_FILE_BYTES:
            raise GatingError(f"{name} is too large to be a saved analysis. Choose a file made by Save.")
        try:
            content = json.loads(text)
            if content["format"] != FORMAT:
                raise ValueError(f"its format is {content['format']!r}")
            if content["version"] <= VERSION:
                return cls._of(content), {m: float(cut) for m, cut in content["estimates"].items()}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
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
            {
                marker: BySample.of({s: float(v) for s, v in cut.items()})
                if isinstance(cut, dict)
                else float(cut)
                for marker, cut in content["thresholds"].items()
            },
            tuple(gate if isinstance(gate, str) else Drawn.from_json(gate) for gate in content["pre_gates"]),
            _texts(content["left_out"]),
            tuple(map(_texts, content["selected"])),
        )


def plain(threshold: Threshold) -> float | dict[str, float]:
    """A threshold as `Study.with_thresholds` takes it."""
    return threshold.values if isinstance(threshold, BySample) else threshold


def _texts(items: Any) -> tuple[str, ...]:
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise TypeError(f"{items!r:.60} is not a list of names")
    return tuple(items)
