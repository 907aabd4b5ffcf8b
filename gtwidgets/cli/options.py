"""The options that say which study to read and where results go, for every command."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gtwidgets.errors import GatingError

if TYPE_CHECKING:
    from gtwidgets.study.study import Study

Source = Annotated[
    Path, Argument(metavar="STUDY", help="A folder of FCS, CSV or Parquet files, a FlowJo .wsp, or an .h5ad.")
]
Out = Annotated[Path, Option(metavar="FOLDER", help="Where the results go.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in that folder.")]
Samples = Annotated[
    Path | None, Option(metavar="FILE", help="The sample sheet, if not the folder's samples.csv.")
]
Thresholds = Annotated[
    Path | None,
    Option(metavar="FILE", help="Thresholds, if not the folder's thresholds.csv. Else estimated."),
]
MarkerNames = Annotated[
    Path | None,
    Option(metavar="FILE", help="A table of channel and marker, if not the folder's markers.csv."),
]
Population = Annotated[str | None, Option(metavar="NAME", help="The workspace's population to start from.")]
Groups = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="The workspace's groups to read, or the keyword that holds each sample's."),
]
Files = Annotated[
    list[Path] | None, Option(metavar="FOLDER", help="Where the workspace's FCS files are, if not beside it.")
]
PreGates = Annotated[
    list[str] | None, Option("--pre-gate", metavar="GATE", help='Keep these cells, as in "Viability- CD3+".')
]
Select = Annotated[
    list[str] | None, Option(metavar="COLUMN=A,B", help="Pool only these samples, as in group=SEB.")
]
Clean = Annotated[
    bool, Option(help="Gate out unsteady flow, margin events, debris, doublets and dead cells first.")
]
Align = Annotated[bool, Option("--align", help="Move the thresholds with each batch's own populations.")]
Anchor = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Align the batches by this donor or group, or these samples, run in each."),
]
Compensation = Annotated[
    str | None, Option(metavar="FILE|none", help="A spillover matrix, or none. By default the files' own.")
]
Transformed = Annotated[
    bool | None, Option(help="Whether the values are on a display scale already.", show_default=False)
]
Donor = Annotated[
    str | None, Option(metavar="COLUMN|none", help="The sheet's column of individuals, such as mouse.")
]
Pair = Annotated[str | None, Option(metavar="COLUMN|none", help="The column that matches cases to controls.")]
Batch = Annotated[str | None, Option(metavar="COLUMN|none", help="The column of batches, such as run.")]
Time = Annotated[
    str | None, Option(metavar="COLUMN|none", help="The column of a donor's time points or tissues.")
]
Ignore = Annotated[list[str] | None, Option(metavar="A,B", help="Columns that say nothing about the design.")]
Formats = Annotated[
    list[str] | None,
    Option("--format", metavar="SUFFIX", help="More exports: html (sort sheet), fcs, csv, or a plug-in's."),
]
Into = Annotated[
    Path | None, Option(metavar="FILE", help="Make gates.wsp a copy of this workspace. By default, of STUDY.")
]


def names(values: Iterable[str] | None) -> list[str]:
    """The names in an option that may be repeated, or given as a list with commas."""
    return [name.strip() for value in values or () for name in value.split(",") if name.strip()]


def groups_named(study: "Study", column: str | None, given: list[str] | None) -> list[str] | None:
    """The groups in --case or --control. Commas part them, unless a group's own name holds the comma."""
    if not given:
        return None
    known = {str(value).casefold() for value in study.column(column or "group")}
    return [name for text in given for name in ([text] if text.casefold() in known else names([text]))]


def roles(ignore: list[str] | None = None, **columns: str | None) -> dict[str, Any]:
    """The roles that were named, as `read_study` takes them."""
    named = {role: None if name.casefold() == "none" else name for role, name in columns.items() if name}
    return {**named, "ignore": names(ignore)}


def open_study(
    source: Path,
    pre_gates: list[str] | None,
    groups: list[str] | None,
    align: bool = False,
    anchor: list[str] | None = None,
    **options: Any,
) -> "Study":
    """Read a study with the options of `read_study`, and apply some pre-gates in turn."""
    from gtwidgets.formats import read_study

    chosen = names(groups)
    study = read_study(source, groups=chosen[0] if len(chosen) == 1 else chosen or None, **options)
    aligning = align or anchor
    for gate in pre_gates or ():
        study = study.within(_aligned(study, names(anchor)).gate(gate) if aligning else gate)
    return _aligned(study, names(anchor)) if aligning else study


def selected(study: "Study", choices: list[str] | None) -> "Study":
    """The samples that every --select names."""
    for choice in choices or ():
        column, _, values = choice.partition("=")
        if not values.strip():
            raise GatingError(f"Cannot read --select {choice!r}. Give a column and a value: group=SEB.")
        study = study.select(**{column.strip(): names([values])})
    return study


def workspace_for_gates(study: "Study", into: Path | None, compensation: str | None) -> Path | None:
    """--into, or else the study's own workspace, unless --compensation has replaced its matrices."""
    if into is None and study.origin and compensation is None:
        return study.origin.workspace
    return into


def _aligned(study: "Study", anchor: list[str]) -> "Study":
    from gtwidgets.study.batches import ALIGNED, align_thresholds

    which = "Estimated thresholds" if len(study.estimates) >= len(study.markers) else "The thresholds"
    guide = f"the anchor {', '.join(anchor)}" if anchor else "their own dim and bright populations"
    aligned = study.with_thresholds(align_thresholds(study, anchor or None))
    aligned.notes += (f"{which} are {ALIGNED}, by {guide}.",)
    return aligned
