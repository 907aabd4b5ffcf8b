"""What `gtwidgets run` writes and prints."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gtwidgets.cli.console import Steps, in_options
from gtwidgets.cli.output import REPORT, Output
from gtwidgets.evidence.null import check_family
from gtwidgets.figures.render import nothing, svg_later
from gtwidgets.figures.reports.comparison import Report, thresholded_markers
from gtwidgets.files import write_csv
from gtwidgets.gatingtree.result import Result
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.outcomes.design import Within
from gtwidgets.reading.tables.thresholds import threshold_rows
from gtwidgets.study.study import Study
from gtwidgets.views.labels import percent_text

TABLES = NODES, PERCENTAGES, THRESHOLDS = "nodes.csv", "percentages.csv", "thresholds.csv"
MAX_COLUMNS = 16_000  # about what a spreadsheet can open


def prepare(compared: Study, markers: int, depth: int, within: Within) -> None:
    """Refuse what could not be tested before any time goes into growing it, and start Vega meanwhile."""
    for column in within if isinstance(within, list) else ():
        compared.column(column)
    check_family(markers, min(depth, markers), len(compared.tubes))
    svg_later(nothing("", ""))


class Results:
    """A result as files and as text."""

    def __init__(self, result: Result[GatingTree]) -> None:
        self._tree, self._nodes, self._found = result.sides[0], result.nodes, result.findings()
        self._nodes.attrs = {key: list(map(in_options, notes)) for key, notes in self._nodes.attrs.items()}
        self._report = Report(result)

    def write(self, output: Output, progress: Steps, top: int, into: Path | None) -> None:
        """Export the findings and the ``top`` best nodes, and write the tables and the report."""
        tree, study, gates = self._tree, self._tree.study, self._nodes["gate"]
        for note in (*self._nodes.attrs["caveats"], *tree.notes, *study.notes):
            progress.note(note)
        if gates.empty:
            progress.note("No gate is left after pruning, so none is exported.")
        if len(gates) > MAX_COLUMNS:
            progress.note(f"{PERCENTAGES} holds only the findings and the best {MAX_COLUMNS:,} nodes.")
        options = {"case": tree.case, "control": tree.control, "min_events": tree.counted.least_cells}
        with output.writing(study) as folder:
            exported = list(dict.fromkeys([*self._found["gate"], *gates.head(top)]))
            output.export(exported, study, folder, into=into, **options)
            write_csv(self._nodes, folder / NODES)
            percentages = tree.percentages(
                list(dict.fromkeys([*gates.head(MAX_COLUMNS), *self._found["gate"]]))
            )
            write_csv(
                pd.concat([tree.samples[["sample", "group"]], percentages], axis=1), folder / PERCENTAGES
            )
            write_csv(threshold_rows(study.cuts(thresholded_markers(tree)), study.names), folder / THRESHOLDS)
            (folder / REPORT).write_bytes(self._report.html(progress.notes))

    def summary(self) -> str:
        """The findings as text."""
        tree, lines = self._tree, []
        sizes, cells = tree.samples["group"].value_counts(), tree.counted.lattice.cells.sum()
        lines.append(
            f"{tree.case} ({sizes[tree.case]} samples) against {tree.control} ({sizes[tree.control]}): "
            f"{cells:,} cells, {len(tree.markers)} markers, depth {tree.settings.depth}."
        )
        told = (*self._nodes.attrs["caveats"], *tree.notes)
        lines += [note for note in self._nodes.attrs["notes"] if note not in told]
        for side in self._report.sides:
            lines += ["", f"{side.word.capitalize()} in {tree.case}. {side.verdict}"]
            ratio = f"log2 {side.tree.case}/{side.tree.control}"
            rows = [("gate", str(tree.case), str(tree.control), ratio, "adjusted p")]
            for row in side.findings:
                means = percent_text(row["in_case"]), percent_text(row["in_control"])
                rows.append((str(row["gate"]), *means, f"{row['enrichment']:.2f}", row["p"]))
            lines += _aligned(rows) if side.findings else []
        return "\n".join(lines)


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "".join(f"  {{:{align}{width}}}" for align, width in zip("<>>><", widths, strict=True))
    return [layout.format(*row).rstrip() for row in rows]
