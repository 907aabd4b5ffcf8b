"""Populations read from another program's file: linked to what they depend on, found by name, and counted."""

import contextlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

import numpy as np

from gtwidgets.errors import GatingError, listing, suggestion
from gtwidgets.gates import And, BySample, Gate, Named, Not, Or, PerSample
from gtwidgets.lazy import lazy
from gtwidgets.samples.sample import Events, Sample, Subset
from gtwidgets.tasks import run_tasks, spans

MAX_LEVELS = 110
MAX_BOOLEAN_NESTING = 30
MAX_BOOLEAN_PARTS = 100_000
_BLOCK_EVENTS = 1 << 17
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Boolean:
    """Other populations combined. Each of ``members`` is (its key, whether to take its complement)."""

    operator: type[And] | type[Or]
    members: tuple[tuple[Hashable, bool], ...]


@dataclass(frozen=True)
class Draft:
    """A population as a file states it. ``read`` raises a GatingError if it cannot be evaluated."""

    name: str
    parent: Hashable | None
    read: Callable[[], Gate | Boolean]
    stored_count: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Population:
    """The cells of ``parent`` that are in ``shape``, or in a Boolean of ``members``.

    ``problem`` says why it cannot be evaluated, and is otherwise empty.
    """

    name: str
    parent: "Population | None"
    stored_count: int | None
    problem: str = ""
    shape: Gate | None = None
    operator: type[And] | type[Or] = And
    members: tuple[tuple["Population", bool], ...] = ()
    nesting: int = 0
    parts: int = 1

    @lazy
    def levels(self) -> tuple["Population", ...]:
        """The populations from the top down to this one."""
        return (*self.parent.levels, self) if self.parent else (self,)

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(level.name for level in self.levels)

    @lazy
    def own_gate(self) -> Named:
        """The gate that picks this population out of its parent."""
        if self.problem:
            raise GatingError(f"The population {self} cannot be evaluated. {self.problem}")
        if self.shape is not None:
            return Named(self.name, self.shape)
        parts = []
        for member, outside in self.members:
            steps = And(tuple(level.own_gate for level in member.levels if level not in self.levels))
            parts.append(Not(steps) if outside else steps)
        return Named(self.name, self.operator(tuple(parts)))

    @property
    def gate(self) -> Gate:
        """The gate that picks this population out of all events."""
        return nested(self.name, [level.own_gate for level in self.levels])

    def __repr__(self) -> str:
        return "/".join(self.path)


def nested(name: str, levels: Sequence[Gate]) -> Gate:
    """One gate for a path of gates."""
    return levels[0] if len(levels) == 1 else Named(name, And(tuple(levels)))


def link(drafts: Mapping[Key, Draft]) -> dict[Key, Population]:
    """Populations in the file's order. A problem in one passes on to all that depend on it."""
    read: dict[Hashable, Gate | Boolean | str] = {}
    needs: dict[Hashable, list[Hashable]] = {}
    for key, draft in drafts.items():
        try:
            read[key] = draft.read()
        except GatingError as error:
            read[key] = str(error)
        found = read[key]
        members = [member for member, _ in found.members] if isinstance(found, Boolean) else []
        needs[key] = members if draft.parent is None else [draft.parent, *members]
    order = TopologicalSorter({key: [n for n in needed if n in drafts] for key, needed in needs.items()})
    with contextlib.suppress(CycleError):  # the sorter still yields all that is clear of the cycle
        order.prepare()
    linked: dict[Hashable, Population] = {}
    while ready := order.get_ready():
        linked.update((key, _population(drafts[key], read[key], needs[key], linked)) for key in ready)  # type: ignore[index]
        order.done(*ready)
    for key, draft in drafts.items():
        if key not in linked:
            linked[key] = _population(draft, "It depends on a circle of Boolean gates.", [], linked)
    return {key: linked[key] for key in drafts}


def _population(
    draft: Draft, read: Gate | Boolean | str, needs: list[Hashable], linked: Mapping[Hashable, Population]
) -> Population:
    parent = linked.get(draft.parent)
    if parent and len(parent.levels) >= MAX_LEVELS:
        return Population(draft.name, None, None, f"It is more than {MAX_LEVELS} levels deep.")
    known = (draft.name, parent, draft.stored_count)
    if isinstance(read, str):
        return Population(*known, read)
    for key in needs:
        if key not in linked:
            return Population(*known, f"It depends on {key}, which is not in the file.")
        if problem := linked[key].problem:
            first = problem.startswith("It depends on")
            return Population(*known, problem if first else f"It depends on {linked[key]}. {problem}")
    nesting, parts = (parent.nesting, parent.parts) if parent else (0, 0)
    if isinstance(read, Gate):
        return Population(*known, shape=read, nesting=nesting, parts=parts + 1)
    members = tuple((linked[key], outside) for key, outside in read.members)
    if not members:
        return Population(*known, "It combines no gates.")
    nesting = max(nesting, *(member.nesting + 1 for member, _ in members))
    parts += sum(member.parts - _shared_parts(member, parent) for member, _ in members)
    if nesting > MAX_BOOLEAN_NESTING or parts > MAX_BOOLEAN_PARTS:
        limits = f"{MAX_BOOLEAN_NESTING} deep or has more than {MAX_BOOLEAN_PARTS:,} parts"
        return Population(*known, f"Its Boolean gate is nested more than {limits}.")
    return Population(*known, operator=read.operator, members=members, nesting=nesting, parts=parts)


def _shared_parts(member: Population, parent: Population | None) -> int:
    """Those of the levels above both, which a Boolean's gate does not repeat."""
    above = set(parent.levels if parent else ())
    return max((level.parts for level in member.levels if level in above), default=0)


def find_path(text: str, paths: Iterable[str], file: str) -> str:
    """The one path that is ``text``, or that ends with it. Letter case counts only where it must."""
    known, wanted = list(dict.fromkeys(paths)), str(text).strip().strip("/")
    for matches in (
        [path for path in known if path in (text, wanted)],
        [path for path in known if path.strip().endswith(f"/{wanted}")],
        [path for path in known if f"/{path.strip()}".casefold().endswith(f"/{wanted}".casefold())],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise GatingError(f"{text!r} could mean {listing(matches)}. Give more of its path.")
    if not known:
        raise GatingError(f"{file} has no gates, so there is no population {text!r}.")
    names = known if "/" in wanted else [path.rpartition("/")[2] for path in known]
    raise GatingError(f"{file} has no population {text!r}. {suggestion(wanted, names)}")


def by_sample(gates: Mapping[str, Named]) -> Named:
    """One gate from each sample's version of it."""
    first, *others = gates.values()
    if all(other == first for other in others):
        return first
    return Named(first.name, PerSample(BySample.of({name: named.gate for name, named in gates.items()})))


def count_populations(jobs: Sequence[tuple[Sample, Iterable[Population]]]) -> list[dict[Population, int]]:
    """For each sample, its cells in each population that has no problem. Pre-gates are ignored."""
    orders = [
        sorted((p for p in populations if not p.problem), key=lambda p: (p.nesting, len(p.levels)))
        for _, populations in jobs
    ]
    tasks = [
        (job, *span)
        for job, (sample, _) in enumerate(jobs)
        for span in (spans(sample.source.n_events, _BLOCK_EVENTS) if orders[job] else ())
    ]
    counts = run_tasks(lambda task: _count(jobs[task[0]][0], orders[task[0]], *task[1:]), tasks, "Gating")
    totals = [np.zeros(len(order), dtype=np.int64) for order in orders]
    for (job, _, _), part in zip(tasks, counts, strict=True):
        totals[job] += part
    return [
        dict(zip(order, total.tolist(), strict=True)) for order, total in zip(orders, totals, strict=True)
    ]


def _count(sample: Sample, order: list[Population], start: int, stop: int) -> list[int]:
    """Test each gate on its parent's cells only. ``order`` puts a population after all that it needs."""
    wanted = {dimension.channel for p in order if p.shape is not None for dimension in p.shape.dimensions()}
    events = Events(sample, [name for name in sample.channels if name in wanted], start, stop)
    needed = {p.parent for p in order} | {member for p in order for member, _ in p.members}
    rows: dict[Population | None, np.ndarray] = {None: np.arange(len(events))}
    counts = []
    for population in order:
        above = rows[population.parent]
        if population.shape is not None:
            inside = population.shape.contains(Subset(events, above) if population.parent else events)
        else:
            votes = np.zeros(len(events), dtype=np.int32)
            for member, outside in population.members:
                votes[rows[member]] += -1 if outside else 1
            met = votes[above] + sum(outside for _, outside in population.members)
            inside = met == len(population.members) if population.operator is And else met > 0
        counts.append(int(np.count_nonzero(inside)))
        if population in needed:
            rows[population] = above.take(np.flatnonzero(inside))
    return counts
