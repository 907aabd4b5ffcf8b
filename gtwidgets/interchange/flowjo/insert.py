"""Add gates to a copy of the user's own workspace, and leave the rest of it as it is."""

import itertools
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from lxml import etree

from gtwidgets.errors import GatingError, GatingWarning, listing, remedy
from gtwidgets.files import file_stems, final_place
from gtwidgets.gates import And, Dimension, Gate
from gtwidgets.gates.shapes import Rectangle
from gtwidgets.interchange.bounds import Bounds, channels_behind, cuts_in, matrix_of, unwrap
from gtwidgets.interchange.cautions import flowjo_cautions
from gtwidgets.interchange.copies import check_linked, scaling_doubt
from gtwidgets.interchange.flowjo.axes import drawn_axes, fitted_axes, inside
from gtwidgets.interchange.flowjo.clean_up import on_axes
from gtwidgets.interchange.flowjo.links import relative_link
from gtwidgets.interchange.flowjo.nodes import NodeWriter, obstacle
from gtwidgets.interchange.flowjo.sample import WorkspaceSample
from gtwidgets.interchange.flowjo.widening import off_axis, widen
from gtwidgets.interchange.flowjo.workspace import Workspace, read_workspace
from gtwidgets.interchange.hierarchy import Hierarchy, Level, numbered, plan
from gtwidgets.interchange.markup import parse_fragment
from gtwidgets.interchange.populations import Boolean
from gtwidgets.interchange.recount import recount
from gtwidgets.interchange.signature import MARKUP_ENDING, is_signed
from gtwidgets.interchange.xml import GATING, Element
from gtwidgets.reading.fcs.source import FcsSource
from gtwidgets.samples.sample import Sample
from gtwidgets.samples.source import is_called_time
from gtwidgets.study.study import Study
from gtwidgets.tasks import run_tasks

_INSTEAD = remedy("Or leave out {}, to get a new workspace.", into=..., explorer="Or export a new workspace.")


@dataclass
class _Branch:
    """Where one sample's levels are in the workspace: the node and the path of each, and of their top."""

    entry: WorkspaceSample
    nodes: NodeWriter
    places: dict[Level | None, tuple[Element, tuple[str, ...]]] = field(default_factory=dict)


def insert_gates(gates: Sequence[Gate], study: Study, path: Path, into: Path) -> None:
    """Put the gates under the population that the study came from, or else under each sample."""
    workspace = read_workspace(into)
    entries = _match(workspace, study)
    check_linked(entry.source for entry in entries)
    study = on_axes(study, {name: entry.axes for name, entry in zip(study.names, entries, strict=True)})
    base = study.origin.population if study.origin and not study.clean_up else ()
    if not all(_find(entry, base) is not None for entry in entries):
        base = ()
    hierarchy = replace(plan(gates, study, skip=len(base)), above=And(study.pre_gates[: len(base)]))
    samples = [tube.root for tube in study.tubes]
    for sample, entry in zip(samples, entries, strict=True):
        _check(hierarchy, sample, entry, study)
    bounds = Bounds(hierarchy, samples, [m.dimension for m in study.panel.markers.values()], rounded=True)
    axis_notes = _make_room(study, entries, bounds)
    entries = [replace(entry) for entry in entries]  # to read the new axes
    ids, spares = _new_ids(workspace.root), bounds.spares(study.panel)
    branches = [
        _Branch(
            entry,
            NodeWriter(sample.name, bounds, cache(partial(_parameter, sample, entry)), spares, ids),
            {None: (_find(entry, base), base)},  # type: ignore[dict-item]
        )
        for sample, entry in zip(samples, entries, strict=True)
    ]
    for level in hierarchy.levels:
        _add(level, branches)
    _keep_links(workspace, entries, final_place(path.parent))
    content = etree.tostring(workspace.root.getroottree(), encoding="UTF-8", xml_declaration=True)
    path.write_bytes(content.replace(MARKUP_ENDING.strip(), b"") + b"\n" + MARKUP_ENDING)
    written = {entry.id: entry for entry in read_workspace(path).entries}

    def check(n: int) -> None:
        entry, sample = replace(written[entries[n].id], source=entries[n].source), samples[n]
        found = {
            level: entry.populations["/".join(branches[n].places[level][1])] for level in hierarchy.levels
        }
        same = entry.source.path == sample.source.path  # type: ignore[union-attr]
        theirs = sample if same else Sample(sample.name, entry.source, entry.spillover)  # type: ignore[arg-type]
        recount(hierarchy, sample, theirs, found, partial(_cause, hierarchy, sample, entry, base))

    run_tasks(check, range(len(samples)), "Recounting")
    for caution in [*axis_notes, *flowjo_cautions(hierarchy, samples[0].name)]:
        warnings.warn(caution, GatingWarning, stacklevel=4)


def _make_room(study: Study, entries: Sequence[WorkspaceSample], bounds: Bounds) -> list[str]:
    """Widen the axes that a new gate lies beyond, and say what was done and what could not be."""
    fitted = fitted_axes(study, bounds)
    widened: list[str] = []
    stuck: list[str] = []
    for tube, entry in zip(study.tubes, entries, strict=True):
        names = {d: _parameter(tube.root, entry, d)[0] for d, _ in bounds.placed[tube.name]}
        axes = {d: entry.axis(name) for d, name in names.items() if entry.has_axis(name)}
        for dimension in off_axis(bounds, tube.name, axes):
            done = widen(entry, names[dimension], fitted[dimension.channel], bounds, tube.name)
            (widened if done else stuck).append(f"{dimension} in {tube.name}")
    notes = []
    if widened:
        notes.append(
            f"A gate lies past the workspace's axis, so the copy has a longer one for {listing(widened, 6)}."
        )
    if stuck:
        notes.append(
            f"A gate lies past the workspace's axis for {listing(stuck, 6)}, which your own gates depend on. "
            "Compare FlowJo's counts there with those of the .csv export."
        )
    return notes


def _match(workspace: Workspace, study: Study) -> list[WorkspaceSample]:
    """The workspace's sample for each of ours, with the file that FlowJo will read as its source."""
    if study.origin and study.origin.workspace == workspace.path:
        ids, entries = dict(study.origin.sample_ids), {entry.id: entry for entry in workspace.entries}
        if all(ids[name] in entries for name in study.names):
            return [replace(entries[ids[tube.name]], source=tube.source) for tube in study.tubes]
    from_fcs = all(isinstance(tube.source, FcsSource) for tube in study.tubes)
    if not from_fcs or is_signed(workspace.path):  # a workspace of ours may open copies of the study's files
        located = {Path(sample.file).stem: sample for sample in workspace.located.values() if sample.source}
        found = {
            tube.name: located[stem]
            for tube, own in zip(study.tubes, file_stems(study.names), strict=True)
            for stem in (own, tube.source.path.stem if tube.source.path else own)
            if stem in located and located[stem].source.n_events == tube.source.n_events  # type: ignore[union-attr]
        }
        if not (lacking := [name for name in study.names if name not in found]):
            return list(found.values())
        if not from_fcs:
            raise GatingError(
                f"{workspace.path.name} has no FCS file with the name and the cells of {listing(lacking)}, "
                f"so the gates cannot be checked there. Read the study from the workspace. " + _INSTEAD
            )
    return list(workspace.match(study).values())


def _find(entry: WorkspaceSample, path: Sequence[str]) -> Element | None:
    node = entry.element.find("SampleNode")
    for name in path:
        node = None if node is None else _below(node).get(name)
    return node


def _below(node: Element) -> dict[str | None, Element]:
    return {
        below.get("name"): below for below in node.iterfind("Subpopulations/*") if below.tag != "Statistic"
    }


def _check(hierarchy: Hierarchy, sample: Sample, entry: WorkspaceSample, study: Study) -> None:
    if study.transformed:
        raise GatingError(
            "This study's values were already transformed, so its gates do not fit a workspace's instrument "
            "units. Read the study from the workspace itself. " + _INSTEAD
        )
    for level in hierarchy.levels:
        if why := obstacle(level, sample):
            raise GatingError(f"{why}. Export it as Gating-ML (.xml). " + _INSTEAD)
    dimensions = [dimension for level in hierarchy.levels for dimension in level.dimensions]
    if doubt := scaling_doubt(entry.source, channels_behind(dimensions, sample)):  # type: ignore[arg-type]
        raise GatingError(
            f"FlowJo may scale {entry.file} differently than we do: {doubt}. "
            + remedy("Leave out {}, to get a new workspace", into=..., explorer="Export a new workspace")
            + " with FCS copies that leave no doubt."
        )


def _parameter(sample: Sample, entry: WorkspaceSample, dimension: Dimension) -> tuple[str, float]:
    """A matrix that changes nothing still gives the names that the user's own gates are drawn on."""
    compensated = matrix_of(dimension, sample) is not None or entry.spillover is None
    name = entry.parameter(dimension.channel, compensated)
    return name, entry.axis(name).gain if is_called_time(name) else 1.0


def _new_ids(root: Element) -> Iterator[int]:
    taken = set(root.xpath("//@*[local-name() = 'id']"))  # type: ignore[arg-type]
    return (number for number in itertools.count(1) if f"ID{number}" not in taken)


def _add(level: Level, branches: Sequence[_Branch]) -> None:
    """Give a level one name in all samples. A population with that name and that gate is reused."""
    drafts = []
    for branch in branches:
        parent = branch.places[level.parent][0]
        members = ["/".join(branch.places[member][1]) for member in level.members]
        parent_id = next((gate.get(f"{GATING}id", "") for gate in parent.iterfind("Gate")), "")
        markup = branch.nodes.node(level, level.name, members, f"ID{next(branch.nodes.ids)}", parent_id)
        drafts.append((parent, _below(parent), parse_fragment(markup)))

    def free(name: str) -> bool:
        return all(
            name not in there or _essence(there[name], branch.entry) == _essence(node, branch.entry)
            for branch, (_, there, node) in zip(branches, drafts, strict=True)
        )

    name = numbered(level.name, free)
    for branch, (parent, there, node) in zip(branches, drafts, strict=True):
        if name not in there:
            node.set("name", name)
            below = parent.find("Subpopulations")
            (etree.SubElement(parent, "Subpopulations") if below is None else below).append(node)
        branch.places[level] = there.get(name, node), (*branch.places[level.parent][1], name)


def _essence(node: Element, entry: WorkspaceSample) -> object:
    """What decides a node's cells, whatever FlowJo has changed about its looks and its numbers' spelling."""
    try:
        read = entry.read_node(node)
    except GatingError:
        return node
    if isinstance(read, Boolean):
        return read.operator, set(read.members)
    shape, within = unwrap(read, "")
    if not isinstance(shape, Rectangle):
        return read
    sides = zip(shape.on, shape.limits, strict=True)
    return within, {(on, *map(np.float32, limits)) for on, limits in sides if np.isfinite(limits).any()}


def _keep_links(workspace: Workspace, entries: Sequence[WorkspaceSample], folder: Path) -> None:
    """A relative or outdated link works only from beside the files. We change none but those we wrote."""
    home = workspace.path.parent.resolve()
    if folder == home:
        return
    if is_signed(workspace.path) and folder.anchor == home.anchor:
        relative = [entry for entry in workspace.entries if not re.match(r"/|\w+:|$", entry.location)]
        for entry in relative:
            link = relative_link(home / entry.location, folder)
            entry.element.find("DataSet").set("uri", link)  # type: ignore[union-attr]
        if relative:
            return
    files = [(entry.location, entry.source.path) for entry in entries if entry.source and entry.source.path]
    if any(file.parent != folder and link.lstrip("/") != file.as_posix().lstrip("/") for link, file in files):
        message = (
            f"The links in {workspace.path.name} do not lead to its FCS files from another folder. "
            "Keep the new workspace beside it, or show FlowJo where the files are."
        )
        warnings.warn(message, GatingWarning, stacklevel=5)


def _cause(
    hierarchy: Hierarchy, sample: Sample, entry: WorkspaceSample, base: Sequence[str], level: Level
) -> str:
    one = replace(hierarchy, levels=(level,))
    cuts, drawn = cuts_in(one, sample.name), drawn_axes(one, sample.name, rectangles=False)
    for dimension in level.gate.for_sample(sample.name).dimensions():
        name = _parameter(sample, entry, dimension)[0]
        if matrix_of(dimension, sample) != matrix_of(entry.dimension(name), sample):
            return (
                f"The workspace compensates {dimension} with another matrix than the study, or none. "
                f"Read the study from the workspace, with its matrix. " + _INSTEAD
            )
        if not inside(entry.axis(name), cuts.get(dimension, ())):
            return (
                f"A threshold of {dimension} lies off the workspace's axis, where FlowJo piles cells on the "
                f"edge, and your own gates depend on that axis. Widen it in FlowJo and read the study again. "
                + _INSTEAD
            )
        if drawn.get(dimension, entry.axis(name)) != entry.axis(name):
            return (
                f"It was drawn on another axis for {dimension} than the workspace has. "
                f"Draw a rectangle in its place. " + _INSTEAD
            )
    if base and And(tuple(p.own_gate for p in entry.populations["/".join(base)].levels)) != (
        hierarchy.above.for_sample(sample.name)
    ):
        return (
            f"{'/'.join(base)} is drawn differently there than in the study. Read the study again. "
            + _INSTEAD
        )
    return ""
