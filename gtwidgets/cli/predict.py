"""gtwidgets predict"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gtwidgets.cli import options
from gtwidgets.cli.console import steps
from gtwidgets.cli.options import names
from gtwidgets.cli.reading import Reading, reads_study

if TYPE_CHECKING:
    from gtwidgets.decision.search import DecisionSearch

_TABLES = ("settings.csv", "leaves.csv", "percentages.csv", "thresholds.csv")


@reads_study
def predict(
    reading: Reading,
    target: Annotated[str, Option(metavar="MARKER", help="The marker to predict, such as a cytokine.")],
    predictors: Annotated[
        list[str] | None, Option(metavar="A,B", help="Predict it from these. By default, from all others.")
    ] = None,
    out: options.Out = Path("results"),
    overwrite: options.Overwrite = False,
    select: options.Select = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Also draw a tree for each condition in this column.")
    ] = None,
    batch: options.Batch = None,
    subsets: Annotated[
        str, Option(metavar="auto|all|stepwise", help="Which subsets of the predictors to try.")
    ] = "auto",
    seed: Annotated[int, Option(help="The seed of the cross-validation.")] = 0,
    formats: options.Formats = None,
    into: options.Into = None,
) -> None:
    """Find the decision tree that predicts one marker from others.

    Writes report.html, settings.csv, leaves.csv, percentages.csv, thresholds.csv, gates.wsp and gates.xml.
    """
    from gtwidgets.cli.output import REPORT, Output
    from gtwidgets.decision.search import search_decision_trees
    from gtwidgets.figures.reports.decision import decision_report
    from gtwidgets.views.labels import Labels

    output = Output(out, _TABLES, names(formats), overwrite, [*reading.inputs, into])
    with steps(4 if by else 3) as progress:
        progress.begin("Reading")
        study = reading.study(options.roles(batch=batch))
        study = options.selected(study, select)
        if by:
            study.column(by)  # a misspelt one fails before the search

        progress.begin("Searching")
        search = search_decision_trees(study, target, names(predictors) or None, subsets=subsets, seed=seed)
        conditions = {}
        if by:
            progress.begin("Each condition")
            conditions = search.by(by)

        progress.begin("Writing")
        for note in (*search.notes, *study.notes):
            progress.note(note)
        if not search.good:
            progress.note("No gate is exported.")
        into = reading.workspace_for_gates(study, into)
        with output.writing(study) as folder:
            output.export(search.best.gates if search.good else [], study, folder, into=into)
            _write_tables(search, folder)
            (folder / REPORT).write_bytes(decision_report(search, conditions, progress.notes))
    print(*map(Labels(study), str(search.best).splitlines()), "", output.summary(), sep="\n")


def _write_tables(search: "DecisionSearch", folder: Path) -> None:
    from gtwidgets.files import write_csv
    from gtwidgets.reading.tables.thresholds import threshold_rows

    study, best = search.study, search.best
    percentages = study.sheet.filter(["sample", "group"]).join(best.percentages)
    tables = search.table, best.leaves, percentages, threshold_rows(search.pool.thresholds, study.names)
    for name, table in zip(_TABLES, tables, strict=True):
        write_csv(table, folder / name)
