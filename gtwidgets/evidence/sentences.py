"""A tested gate in words, as a paper would give it."""

from gtwidgets.evidence.finding import Tested
from gtwidgets.evidence.numbers import p_text, percent_text, points_text
from gtwidgets.gates import Box
from gtwidgets.outcomes.outcome import Outcome


def sentence(row: Tested, outcome: Outcome) -> str:
    claim = outcome.claim(row.higher_in)
    numbers = [means_text(row)] if outcome.kind == "groups" else []
    numbers += [effect_text(row, outcome), f"adjusted p = {p_text(row.p_adjusted)}"]
    verb, where = "is " if outcome.kind == "groups" else "", f", at {row.at}," if row.at else ""
    doubt = "" if row.significant else ", but not significantly"
    return f"{_subject(row)}{where} {verb}{claim}{doubt} ({'; '.join(filter(None, numbers))})."


def means_text(row: Tested) -> str:
    return "mean " + ", ".join(f"{mean_text(row, group)} in {group}" for group in row.means)


def mean_text(row: Tested, group: str) -> str:
    return points_text(row.means[group]) if row.median_of else percent_text(row.means[group])


def effect_text(row: Tested, outcome: Outcome) -> str:
    """The effect in its units, with its interval. Nothing if it could not be estimated."""
    if row.effect != row.effect:
        return ""
    effect, low, high = map(points_text, (row.effect, row.effect_low, row.effect_high))
    unit = "" if row.median_of else " percentage points"
    if outcome.kind == "survival":
        effect, low, high = (
            f"{ratio:.2f}" if ratio < 1000 else "over 1,000"
            for ratio in (row.effect, row.effect_low, row.effect_high)
        )
        told = f"hazard ratio {effect} for each standard deviation"
    elif outcome.kind == "number":
        told = f"slope {effect}{unit} for each unit of {outcome.subject}"
    else:
        told = f"difference {effect}{unit}"
    adjusted = f", adjusted for {outcome.covariates}" if outcome.adjust_for else ""
    return told + adjusted + (f", 95% CI {low} to {high}" if low != points_text(float("nan")) else "")


def _subject(row: Tested) -> str:
    if row.median_of:
        return f"The median {row.median_of} of {_cells(row.gate)}"
    own = row.gate
    if isinstance(own, Box) and isinstance(row.parent, Box):
        own = Box(tuple(cut for cut in own.conditions if cut not in row.parent.conditions))
    return f"The share of {_cells(own)} among {_cells(row.parent)}"


def _cells(gate: object) -> str:
    return "all cells" if gate == Box() else f"{gate} cells"
