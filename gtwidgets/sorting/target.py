"""Which cells are wanted: those of a gate, of a label, or of a mask."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, listing, remedy, suggestion
from gtwidgets.gates import Gate
from gtwidgets.study.study import Study
from gtwidgets.tasks import run_tasks

FEWEST_TARGETS = 6
_FORMS = "a gate such as 'CD4+ CD25+', a finding, a label such as 'NK cells', or a boolean for each cell"


@dataclass(frozen=True)
class Target:
    """``masks`` has a boolean for each cell of each sample. ``column`` is the annotation that labels them."""

    name: str
    masks: dict[str, np.ndarray] = field(repr=False)
    column: str | None = None
    from_mask: bool = False

    @property
    def cells(self) -> int:
        return sum(int(np.count_nonzero(mask)) for mask in self.masks.values())


def find_target(study: Study, given: Any) -> Target:
    """See `find_gate` for the forms that ``given`` may take."""
    target = _resolved(study, given)
    cells = sum(map(len, target.masks.values()))
    if not target.cells:
        raise GatingError(
            f"The target, {target.name}, is empty: it holds no cell"
            + (" inside the pre-gates." if study.pre_gates else " of this study.")
        )
    if target.cells == cells:
        raise GatingError(f"The target, {target.name}, is every cell, so there is nothing to gate out.")
    if target.cells < FEWEST_TARGETS:
        raise GatingError(
            f"The target, {target.name}, holds only {target.cells} of the {FEWEST_TARGETS} cells that are "
            "needed to fit a gate and to check it. Add samples, or choose a wider target."
        )
    return target


def _resolved(study: Study, given: Any) -> Target:
    if isinstance(given, Target):
        return given
    if isinstance(given, pd.Series) and given.dtype == object and "gate" in given.index:  # a finding's row
        given = given["gate"]
    if isinstance(gate := getattr(given, "gate", given), Gate):
        return _of_gate(study, gate)
    if isinstance(given, Mapping) and len(given) == 1:
        (given,) = given.items()
    if isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str):
        return _of_labels(study, *given)
    if isinstance(given, str | int | np.integer) and not isinstance(given, bool):
        return _of_text(study, str(given).strip())
    if isinstance(given, list | tuple | np.ndarray | pd.Series | pd.api.extensions.ExtensionArray):
        return _of_mask(study, given)
    raise GatingError(f"The target must be {_FORMS}, not a {type(given).__name__}.")


def _of_gate(study: Study, gate: Gate) -> Target:
    masks = run_tasks(lambda tube: tube.mask(gate), study.tubes, "Gating")
    return Target(str(gate), dict(zip(study.names, masks, strict=True)))


def _of_text(study: Study, text: str) -> Target:
    """A label, alone or as "column=label", and otherwise a gate."""
    labels = {column: _spellings(study.annotation(column)) for column in study.annotations}
    holders = [column for column, known in labels.items() if text.casefold() in known]
    if len(holders) > 1:
        raise GatingError(
            f"{text!r} is a label in the columns {listing(holders)}. Say which, as in '{holders[0]}={text}'."
        )
    if holders:
        return _of_labels(study, holders[0], text)
    column, equals, label = text.partition("=")
    if equals and not column.endswith(("<", ">")):
        return _of_labels(study, column.strip(), label.strip())
    try:
        return _of_gate(study, study.gate(text))
    except GatingError as error:
        if not labels:
            raise GatingError(
                f"The cells have no column of labels, and {text!r} is no gate. " + error.message
            ) from None
        known = [_text(label) for own in labels.values() for label, *_ in own.values()]
        raise GatingError(
            f"No cell has the label {text!r} in {listing(labels)}. {suggestion(text, known)} "
            "Nor is it a gate: " + error.message
        ) from None


def _of_labels(study: Study, column: str, wanted: Any) -> Target:
    labels = study.annotation(column)
    known = _spellings(labels)
    names = [_text(label) for label in (wanted if isinstance(wanted, list | tuple | set) else [wanted])]
    values = []
    for name in names:
        if name.casefold() not in known:
            choices = [_text(label) for label, *_ in known.values()]
            raise GatingError(f"No cell has the {labels.name} {name!r}. {suggestion(name, choices)}")
        alike = known[name.casefold()]
        values += [label for label in alike if _text(label) == name] or alike
    title = " or ".join(map(_text, values))
    if not any(letter.isalpha() for name in names for letter in name):
        title = f"{labels.name} {title}"
    return Target(title, _by_sample(study, labels.isin(values).to_numpy()), str(labels.name))


def _of_mask(study: Study, given: Any) -> Target:
    mask, cells, events = np.asarray(given), study.n_cells.sum(), study.n_events.sum()
    if mask.ndim != 1 or (mask.dtype != bool and not pd.Series(mask).isin([0, 1]).all()):
        raise GatingError(
            "A mask must hold one True or False for each cell, with none missing. For one of several labels, "
            "compare them with it, or give the column and the label, as in ('cluster', 7)."
        )
    if len(mask) != cells:
        cause = f"The mask has the wrong length: {len(mask):,} values for the study's {cells:,} cells. "
        if len(mask) == events and study.clean_up:
            cause += "It counts the events that cleaning removed. " + remedy("Read with {}. ", clean=False)
        raise GatingError(cause + "Give one for each row of study.to_frame().")
    return Target("the given cells", _by_sample(study, mask.astype(bool)), from_mask=True)


def _by_sample(study: Study, mask: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(study.names, np.split(mask, np.cumsum(study.n_cells.to_numpy())[:-1]), strict=True))


def _spellings(labels: pd.Series) -> dict[str, list[Any]]:
    """A column's labels, under their text in lower case."""
    found: dict[str, list[Any]] = {}
    for label in labels.dropna().unique():
        found.setdefault(_text(label).casefold(), []).append(label)
    return found


def _text(label: Any) -> str:
    """A cluster's number may be stored as 7.0."""
    return f"{label:.15g}" if isinstance(label, float | np.floating) else str(label).strip()
