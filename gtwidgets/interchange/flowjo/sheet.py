"""A sample sheet from a FlowJo workspace: which samples are read, with their groups and keywords."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from gtwidgets.errors import GatingError, as_list, listing, remedy, suggestion
from gtwidgets.interchange.flowjo.sample import WorkspaceSample
from gtwidgets.interchange.flowjo.workspace import (
    Workspace,
)
from gtwidgets.reading.assembly import Options
from gtwidgets.reading.folder import default_sheet
from gtwidgets.reading.joined import joining_column
from gtwidgets.reading.name_finder import NameFinder
from gtwidgets.reading.sheets import join_sheet, listed_names, read_sheet
from gtwidgets.reading.spellings import one_spelling
from gtwidgets.reading.tables.small import Table
from gtwidgets.samples.notes import Notes

Groups = str | Sequence[str] | None
# An instrument's other keywords are technical, or may name a person.
_RUN_KEYWORDS = ("$DATE", "$CYT", "$CYTSN", "$PLATEID", "$PLATENAME", "PLATE NAME", "EXPERIMENT NAME")
_TUBE_KEYWORDS = ("TUBENAME", "TUBE NAME", "GROUPNAME", "$WELLID", "WELL ID")
_NO_GROUP = "no group"


def workspace_sheet(
    workspace: Workspace, population: str | None, groups: Groups, options: Options
) -> pd.DataFrame:
    """The samples to read, under their positions in the workspace."""
    notes, where = options.notes, workspace.path.name
    keyword = _keyword(workspace, groups)
    named = [] if keyword or groups is None else _group_names(workspace, groups)
    found = default_sheet(_file_names(workspace))
    given = None if options.samples is None else read_sheet(options.samples)

    chosen, left_out = _choose(workspace, found, given, named, population)
    for cause in dict.fromkeys(left_out.values()):
        names = listing(found["file"][position] for position, why in left_out.items() if why == cause)
        notes.warn(f"These {cause}, so they are left out: {names}.")

    found = found.loc[list(chosen)]
    if keyword or len(named) > 1:
        found["group"] = _asked_groups(workspace, chosen, keyword, named)
    sheet = join_sheet(given, found, notes, where=where, spare_rows=bool(named)).copy()
    if "group" in found:
        asked = found["group"].loc[sheet.index]
        sheet["group"] = one_spelling(asked, f"{where}, keyword {keyword}", notes) if keyword else asked

    kept = {position: chosen[position] for position in sheet.index}
    _add_keywords(sheet, [workspace.located[entry] for entry in kept.values()], keyword, where, notes)
    _add_memberships(sheet, _memberships(workspace, kept), notes)
    return sheet


def _choose(
    workspace: Workspace, found: pd.DataFrame, given: Table | None, groups: list[str], population: str | None
) -> tuple[dict[int, WorkspaceSample], dict[int, str]]:
    """By position: the samples to read, and why others are not. One that the user's sheet lists is read."""
    listed = set() if given is None else set(map(NameFinder(found).find, listed_names(given)))
    held = {entry for name in groups for entry in workspace.group_entries[name]}
    controls = set() if groups else workspace.controls
    chosen, left_out = {}, {}
    for position, (entry, sample) in enumerate(workspace.located.items()):
        if groups and entry not in held:
            continue
        if position in listed:
            chosen[position] = entry
        elif entry in controls:
            left_out[position] = "are in FlowJo's Compensation group and no other"
        elif population and population not in sample.populations:
            left_out[position] = f"have no population {population}"
        elif given is not None and entry in workspace.unfound:
            left_out[position] = f"were not found and are not in {given.name}"
        else:
            chosen[position] = entry
    for position in sorted(_concatenated(workspace, chosen) - listed):
        left_out[position] = "were joined from several samples"
        del chosen[position]
    return chosen, left_out


def _add_keywords(
    sheet: pd.DataFrame, samples: Sequence[WorkspaceSample], used: str | None, where: str, notes: Notes
) -> None:
    for name, values in _keyword_columns(samples, used).items():
        column = name.lstrip("$").lower()
        if column not in sheet and not (name in _TUBE_KEYWORDS and _restates(sheet, values)):
            typed = pd.Series(values, sheet.index).replace("", _NO_GROUP if column == "group" else "")
            sheet[column] = one_spelling(typed, f"{where}, keyword {name}", notes)


def _add_memberships(sheet: pd.DataFrame, memberships: pd.DataFrame, notes: Notes) -> None:
    """FlowJo's groups become the sheet's if it has none and they do not overlap, or else a column each."""
    if "group" not in sheet and memberships.shape[1] > 1:
        if memberships.sum(axis=1).max() == 1:
            sheet["group"] = memberships.idxmax(axis=1).where(memberships.any(axis=1), _NO_GROUP)
        else:
            notes.add(
                f"The groups {listing(memberships)} overlap. "
                + remedy("Name those to compare with {}.", groups=...)
            )
    for name, inside in memberships.items():
        if not _restates(sheet, list(inside)):
            sheet[f"in_{name}"] = inside.map({True: "yes", False: "no"})


def _concatenated(workspace: Workspace, chosen: Mapping[int, WorkspaceSample]) -> set[int]:
    """FlowJo puts a joined file among the samples that it was made from, whose cells would count twice."""
    sources = {position: workspace.located[entry].source for position, entry in chosen.items()}
    joined = {position for position, source in sources.items() if source and joining_column(source)}
    return joined if len(joined) < len(chosen) else set()


def _file_names(workspace: Workspace) -> list[str]:
    """Each sample's file, with its folder where the name alone is repeated."""
    samples = list(workspace.located.values())
    uses = Counter(sample.file for sample in samples)
    paths = [
        Path(sample.source.path if sample.source and sample.source.path else sample.location)
        for sample in samples
    ]
    return [
        s.file if uses[s.file] == 1 else f"{path.parent.name}/{s.file}"
        for s, path in zip(samples, paths, strict=True)
    ]


def _keyword(workspace: Workspace, groups: Groups) -> str | None:
    """The keyword that ``groups`` names, if it names no group."""
    if not isinstance(groups, str) or groups.strip().casefold() in map(str.casefold, workspace.group_entries):
        return None
    spellings = (groups.strip().upper(), f"${groups.strip().upper()}")
    return next((name for name in spellings if any(name in e.keywords for e in workspace.entries)), None)


def _group_names(workspace: Workspace, groups: str | Sequence[str]) -> list[str]:
    known = {name.strip().casefold(): name for name in workspace.group_entries}
    names = []
    for name in map(str, as_list(groups)):
        if name.strip().casefold() not in known:
            kind = "group or keyword" if isinstance(groups, str) else "group"
            raise GatingError(
                f"{workspace.path.name} has no {kind} {name!r}. {suggestion(name, workspace.group_entries)}"
            )
        names.append(name if name in workspace.group_entries else known[name.strip().casefold()])
    return list(dict.fromkeys(names))


def _asked_groups(
    workspace: Workspace, chosen: Mapping[int, WorkspaceSample], keyword: str | None, named: list[str]
) -> list[str]:
    if keyword:
        return [entry.keywords.get(keyword) or _NO_GROUP for entry in chosen.values()]
    holders = {
        entry: [name for name in named if entry in workspace.group_entries[name]] for entry in chosen.values()
    }
    for entry, names in holders.items():
        if len(names) > 1:
            raise GatingError(
                f"{entry.file} is in both {names[0]} and {names[1]}. Name groups that do not overlap."
            )
    return [names[0] for names in holders.values()]


def _memberships(workspace: Workspace, chosen: Mapping[int, WorkspaceSample]) -> pd.DataFrame:
    """Samples × the user's groups that hold some of them and not all."""
    inside = {
        name: [entry in held for entry in chosen.values()] for name, held in workspace.own_groups.items()
    }
    return pd.DataFrame({name: flags for name, flags in inside.items() if len(set(flags)) > 1}, list(chosen))


def _keyword_columns(samples: Sequence[WorkspaceSample], used: str | None) -> dict[str, list[str]]:
    """The keywords that tell samples apart, among those added in FlowJo and a few of the instrument's."""
    added = [
        name
        for sample in samples
        for name, value in sample.keywords.items()
        if value
        and sample.source
        and not sample.source.keywords.get(name)
        and not name.startswith(("$", "FJ_"))
    ]
    names = [name for name in dict.fromkeys([*added, *_RUN_KEYWORDS, *_TUBE_KEYWORDS]) if name != used]
    columns = {name: [sample.keywords.get(name, "") for sample in samples] for name in names}
    return {name: values for name, values in columns.items() if len(set(values)) > 1}


def _restates(sheet: pd.DataFrame, values: Sequence[object]) -> bool:
    """Whether a column follows from the groups, so that tests would take it for a confounder."""
    return "group" in sheet and len(set(zip(sheet["group"], values, strict=True))) == sheet["group"].nunique()
