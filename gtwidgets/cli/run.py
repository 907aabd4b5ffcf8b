"""gtwidgets run"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gtwidgets.cli import options
from gtwidgets.cli.console import steps
from gtwidgets.cli.options import names
from gtwidgets.cli.reading import Reading, reads_study
from gtwidgets.errors import GatingError


@reads_study
def run(
    reading: Reading,
    case: Annotated[
        list[str] | None, Option(metavar="GROUP", help="The group of interest. Repeat it for several.")
    ] = None,
    control: Annotated[
        list[str] | None, Option(metavar="GROUP", help="The group to compare it with, or several.")
    ] = None,
    outcome: Annotated[
        str | None,
        Option(metavar="COLUMN", help="A column of groups or of numbers, or with --event of times."),
    ] = None,
    event: Annotated[
        str | None, Option(metavar="COLUMN", help="For survival: whether the event happened, 1 or 0.")
    ] = None,
    adjust_for: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns to allow for, such as age.")
    ] = None,
    at: Annotated[
        str | None,
        Option(metavar="TIME", help="The time point whose tree is drawn. By default the first finding's."),
    ] = None,
    gates: Annotated[
        list[str] | None,
        Option("--gate", metavar="GATE", help="A gate named beforehand, to test by itself too."),
    ] = None,
    parent: Annotated[str | None, Option(metavar="GATE", help="What each --gate is a share of.")] = None,
    medians: Annotated[
        list[str] | None, Option(metavar="A,B", help="Test these markers' medians in each --gate.")
    ] = None,
    out: options.Out = Path("results"),
    overwrite: options.Overwrite = False,
    align: options.Align = False,
    anchor: options.Anchor = None,
    donor: options.Donor = None,
    pair: options.Pair = None,
    batch: options.Batch = None,
    time: options.Time = None,
    ignore: options.Ignore = None,
    markers: Annotated[list[str] | None, Option(metavar="A,B", help="Search only these markers.")] = None,
    exclude: Annotated[list[str] | None, Option(metavar="A,B", help="Leave these markers out.")] = None,
    depth: Annotated[int, Option(help="The most marker states in a gate.")] = 3,
    rule: Annotated[str, Option(metavar="paper|r-package", help="How the tree grows.")] = "paper",
    min_cells: Annotated[int, Option(help="A step needs more cells than this.")] = 25,
    min_delta: Annotated[float, Option(help="A step must add more enrichment than this.")] = 0.0,
    min_events: Annotated[int, Option(help="Leave out samples with fewer cells.")] = 100,
    max_entropy: Annotated[
        float | None, Option(help="Prune above this. By default 0.9 of the root's.")
    ] = None,
    min_enrichment: Annotated[float, Option(help="Prune below this log2 ratio.")] = 0.1,
    min_percent: Annotated[float, Option(help="Prune below this mean percentage.")] = 0.1,
    within: Annotated[
        str, Option(metavar="COLUMN|auto|none", help="Test inside each level of this column of the sheet.")
    ] = "auto",
    permutations: Annotated[int, Option(help="Relabellings for the adjusted p.")] = 9999,
    seed: Annotated[int, Option(help="The seed of the relabellings.")] = 0,
    top: Annotated[int, Option(min=0, help="Export this many best nodes, besides the findings.")] = 10,
    formats: options.Formats = None,
    into: options.Into = None,
) -> None:
    """Find the gates that differ between groups, or go with a number or with survival.

    Writes report.html, findings.csv, nodes.csv, percentages.csv, thresholds.csv, gates.wsp and gates.xml.
    """
    from gtwidgets.cli import results
    from gtwidgets.cli.output import Output
    from gtwidgets.gatingtree.preparation import unsearched_note
    from gtwidgets.gatingtree.tree import grow_tree
    from gtwidgets.outcomes.choice import outcome_of
    from gtwidgets.outcomes.measures import Survival

    if not outcome and (event or not (case and control)):
        raise GatingError("Say what to compare. Give both --case and --control, or else --outcome.")
    inputs = [*reading.inputs, into]
    output = Output(
        out, [*results.TABLES, *([results.NAMED] if gates else [])], names(formats), overwrite, inputs
    )
    with steps(4) as progress:
        progress.begin("Reading")
        study = reading.study(
            options.roles(ignore, donor=donor, pair=pair, batch=batch, time=time), align, anchor
        )
        searched = study.markers_without(names(exclude), names(markers) or None)
        for note in () if markers else unsearched_note(study):
            progress.note(note)
        design = {"auto": "auto", "none": None}.get(within.casefold(), names([within]))
        compared: dict[str, Any] = {
            "case": options.groups_named(study, outcome, case),
            "control": options.groups_named(study, outcome, control),
            "outcome": Survival(outcome, event) if outcome and event else outcome,
            "adjust_for": names(adjust_for),
        }
        tubes = outcome_of(study, **compared).tubes(study)
        results.prepare(study.select(sample=[tube.name for tube in tubes]), len(searched), depth, design)

        progress.begin("Growing the trees")
        tree = grow_tree(
            study,
            markers=searched,
            depth=depth,
            min_cells=min_cells,
            min_delta=min_delta,
            min_events=min_events,
            rule=rule,
            at=at,
            **compared,
        )
        tree = results.at_first_finding(tree, bool(case), design, permutations, seed)
        pruned = tree.prune(max_entropy, min_enrichment, min_percent)

        progress.begin("Testing")
        named = None
        if gates or parent or medians:
            named = tree.test(design, permutations, seed, gates=gates, parent=parent, medians=names(medians))
        found = results.Results(pruned.result(design, permutations, seed), named)

        progress.begin("Writing")
        into = reading.workspace_for_gates(study, into)
        found.write(output, progress, top, into)
    print(found.summary())
    print(f"\n{output.summary()}")
