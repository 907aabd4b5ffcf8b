"""The methods paragraph. Each sentence is read off the analysis, so none can say what was not done."""

import platform
from importlib.metadata import version

import numpy as np

from gtwidgets.candidates.pool import POOL_CELLS
from gtwidgets.cleaning.steps import JUNK
from gtwidgets.errors import listing
from gtwidgets.evidence.finding import ALPHA, Tested
from gtwidgets.evidence.search_test import SearchTest
from gtwidgets.gates import Box, BySample
from gtwidgets.gatingtree.nodes import Nodes
from gtwidgets.outcomes.design import Design
from gtwidgets.outcomes.factors import crossed, is_shared, kinds
from gtwidgets.outcomes.outcome import Outcome, in_words
from gtwidgets.study.batches import ALIGNED
from gtwidgets.study.labels import Labels

_LIBRARIES = {"NumPy": "numpy", "SciPy": "scipy", "Numba": "numba"}
_GATING_TREE = "Ono, Cytometry A, 2025, doi:10.1002/cyto.a.24948"
_MAX_T = "Westfall and Young, Resampling-Based Multiple Testing, Wiley, 1993"
_FREEDMAN_LANE = "Freedman and Lane, J Bus Econ Stat 1:292, 1983"
_COX = "Cox, J R Stat Soc B 34:187, 1972"
_MODERATION = (
    "Each share's variance was drawn toward that of shares of its size, and each family of gates was "
    "standardised by its own permutations."
)
_BACKING = (
    "One cut within another, and gates drawn around k-means clusters or cut within them, could also take the "
    "statistic of a less noisy measure: the same count, or the cluster's share or mean marker level, in up "
    f"to {POOL_CELLS:,} cells from which each sample's overall brightness in each marker had been removed. "
    "Given enough samples, these measures were also tried with the patterns that they shared damped, as in "
    "generalised least squares."
)
_FLOOR = "No adjusted p was allowed to be smaller than the p of a t test on the gate's own log-odds."


def search_methods(tree: Nodes, test: SearchTest) -> str:
    markers, depth = list(map(Labels(tree.search.study), tree.search.markers)), test.depth
    again = ", counting a gate once for each comparison" if test.design.strata.columns else ""
    family = [
        f"We searched {len(markers)} markers ({', '.join(markers)}), extending the GatingTree method "
        f"({_GATING_TREE}).",
        f"The search held every gate of up to {depth} threshold{'s' if depth > 1 else ''}, and further cuts "
        "that were chosen from the pooled cells without regard to the outcome, as shares of all cells"
        + (" or of a parent gate." if depth > 1 else "."),
        f"Of these, {test.tested:,} had more than {test.min_cells} cells on each side, and were "
        f"tested{again}.",
    ]
    if test.is_thinned:
        family.append("Since cell counts went with the outcome, larger samples were thinned for the test.")
    return _paragraph(tree, test, family, "the whole search", [])


def named_methods(tree: Nodes, test: SearchTest, rows: list[Tested], found_here: bool) -> str:
    label = Labels(tree.search.study)
    names = dict.fromkeys(label(row.name.removesuffix(f", {row.at}")) for row in rows)
    origin = (
        "found in the same samples, so that their p-values are too small"
        if found_here
        else "named beforehand"
    )
    family = [f"We tested measures that were {origin}: {'; '.join(names)}."]
    return _paragraph(tree, test, family, "these measures alone", rows)


def _paragraph(tree: Nodes, test: SearchTest, family: list[str], scope: str, named: list[Tested]) -> str:
    outcome, design = tree.search.outcome, test.design
    libraries = ", ".join(f"{name} {version(package)}" for name, package in _LIBRARIES.items())
    sentences = [
        f"Data were analysed with gtwidgets {version('gtwidgets')} (Python {platform.python_version()}, "
        f"{libraries}).",
        *_cells(tree),
        *_samples(tree, design),
        *(_cuts(named) if named else _thresholds(tree)),
        *family,
        _statistic(outcome, medians=any(row.median_of for row in named)),
        *([] if named else [_MODERATION]),
        *([_BACKING] if not named and test.candidates.backed else []),
        *_permutations(test, scope),
        *([] if named else [_FLOOR]),
        _effects(outcome, design, "medians" if any(row.median_of for row in named) else "percentages")
        + ("" if named else " They are not corrected for the search."),
    ]
    return " ".join(sentences)


def _cells(tree: Nodes) -> list[str]:
    study, tubes, told = tree.search.study, tree.counted.tubes, []
    if compensated := sum(tube.spillover is not None for tube in tubes):
        some = "Events" if compensated == len(tubes) else f"{compensated} of {len(tubes)} samples"
        told.append(f"{some} were compensated with a spillover matrix.")
    else:
        told.append("Values were used as they were supplied, with no further compensation.")
    if study.clean_up:
        shares = [np.mean([step.taken[tube.name] for tube in tubes]) for step in study.clean_up]
        parts = [
            f"{JUNK[step.removes]} ({share:.1%})" for step, share in zip(study.clean_up, shares, strict=True)
        ]
        told.append(f"Automatic gates removed {in_words(parts)}, as approximate mean shares of the events.")
    else:
        told.append("No events were removed by automatic clean-up gates.")
    edits = [call.argument for call in study.history if call.method == "with_time_stretches"]
    if by_hand := [tube.name for tube in tubes if any(tube.name in edit for edit in edits)]:
        told.append(f"The stretches of time to remove were set manually in {listing(by_hand)}.")
    if study.own_pre_gates:
        told.append(f"Cells were pre-gated on {', then '.join(map(Labels(study), study.own_pre_gates))}.")
    return told


def _samples(tree: Nodes, design: Design) -> list[str]:
    outcome, counted = tree.search.outcome, tree.counted
    size = f"{len(counted.names)} samples with {counted.lattice.cells.sum():,} cells"
    if outcome.kind == "groups":
        group_of = outcome.group_of(tree.search.study)[counted.names].to_numpy()
        groups = [f"{group} ({_size(design, group_of == group)})" for group in outcome.groups]
        told = [f"We compared {in_words(groups)}: {size}."]
    else:
        told = [f"The outcome was {outcome.subject}, in {size}."]
    if outcome.kind == "survival" and design.model:
        told.append(f"There were {design.model.measured[:, 1].sum():.0f} events, and the rest were censored.")
    if counted.too_small:
        names = listing(counted.too_small, len(counted.too_small))
        told.append(f"Samples with fewer than {counted.least_cells:,} cells were excluded ({names}).")
    if len(outcome.sides) > 1:
        told.append("Each group was compared with the rest.")
    if design.strata.columns:
        told.append(f"Comparisons were made at {'; '.join(dict.fromkeys(c.name for c in design.contrasts))}.")
    if any(contrast.baseline is not None for contrast in design.contrasts):
        told.append("A time point adjusted for the first was tested by each donor's change between the two.")
    if design.has_repeats:
        where = f" at one {' and '.join(design.strata.columns)}" if design.strata.columns else ""
        told.append(
            f"A donor's samples were kept together, which left {len(design.labels)} units of analysis."
        )
        if is_shared(crossed(design.unit_of, design.strata.stratum_of)).any():
            told.append(f"The cells of its repeats{where} were pooled.")
    return told


def _size(design: Design, samples: np.ndarray) -> str:
    units = kinds(design.unit_of[samples])
    return f"n = {units}" + (f", with {samples.sum()} samples" if units < samples.sum() else "")


def _thresholds(tree: Nodes) -> list[str]:
    study, markers, label = tree.search.study, tree.search.markers, Labels(tree.search.study)
    estimated = [label(name) for name in markers if name not in study.given]
    aligned = [note for note in study.notes if ALIGNED in note]
    if not estimated:
        told = [] if aligned else ["The markers' thresholds were supplied to the analysis."]
    else:
        which = "" if len(estimated) == len(markers) else f" of {in_words(estimated)}"
        others = ", and the others were supplied" if which else ""
        told = [
            f"The thresholds{which} were estimated from the cells, without regard to the outcome{others}."
        ]
    if varying := [label(name) for name, cut in study.cuts(markers).items() if isinstance(cut, BySample)]:
        told.append(f"The thresholds of {in_words(varying)} differed between samples or batches.")
    return told + aligned


def _cuts(rows: list[Tested]) -> list[str]:
    """Named gates carry thresholds of their own, which need not be the study's."""
    cuts = [cut for row in rows if isinstance(row.gate, Box) for cut in row.gate.conditions if cut.marker]
    values = dict.fromkeys(
        f"{cut.marker} {'by sample' if isinstance(cut.threshold, BySample) else f'at {cut.threshold:.5g}'}"
        for cut in cuts
    )
    return [f"The gates' thresholds were {in_words(list(values))}."] if values else []


def _statistic(outcome: Outcome, medians: bool) -> str:
    values = (
        "normal scores of the medians" if medians else "log-odds of a share, weighted for counting noise,"
    )
    scores = {
        "groups": "group",
        "number": f"normal scores of {outcome.subject}",
        "survival": f"martingale residuals of a Cox model without the gate ({_COX})",
    }[outcome.kind]
    adjusted = f", after both were regressed on {outcome.covariates}" if outcome.adjust_for else ""
    graded = (
        " The outcome's scores were rounded to at most 32 grades."
        if adjusted or outcome.kind != "groups"
        else ""
    )
    return f"The statistic was the correlation of the {values} with the {scores}{adjusted}.{graded}"


def _permutations(test: SearchTest, scope: str) -> list[str]:
    design = test.design
    ways = f"{test.permutations:,} random permutations (seed {test.seed})"
    if test.is_exhaustive:
        ways = f"all {design.relabellings:,} permutations"
    adjusted = design.model and design.model.covariates.size
    moved = f"the outcome's residuals ({_FREEDMAN_LANE})" if adjusted else "the outcome"
    everyone = "among all donors" if design.has_repeats else "among all samples"
    where = f"within each {' and '.join(design.within)}" if design.within else everyone
    told = [
        f"Two-sided p-values were adjusted for {scope} by the maximum statistic ({_MAX_T}), over {ways} of "
        f"{moved} {where}, and called significant below {ALPHA}."
    ]
    if design.smallest_p(test.permutations) >= ALPHA:
        told.append("With this design, no result could reach significance.")
    return told


def _effects(outcome: Outcome, design: Design, measured: str) -> str:
    effect = {
        "groups": "differences of means" + (" by least squares" if outcome.adjust_for else ""),
        "number": "least-squares slopes",
        "survival": "Cox hazard ratios for one standard deviation (Efron's rule for ties)",
    }[outcome.kind]
    allowed = [*outcome.adjust_for, *(design.within if design.movable.any() else ())]
    allowing = f", allowing for {in_words(list(dict.fromkeys(allowed)))}" if allowed else ""
    return f"Effects, on the {measured} themselves, are {effect}{allowing}, with 95% confidence intervals."
