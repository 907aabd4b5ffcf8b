"""What the columns of a sample sheet stand for: who gave a sample, and when and where it was run."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from gtwidgets.errors import GatingError, Message, Remedy, Setting, as_list, listing, remedy, suggestion

PEOPLE = ("donor", "patient", "subject", "participant", "individual", "volunteer", "person", "pid", "ptid")
ANIMALS = ("mouse", "mice", "animal", "rat", "macaque", "monkey", "pig", "ferret", "hamster", "rabbit", "dog")
BATCHES = ("batch", "run", "plate", "experiment", "exp", "expt")
TIMES = ("timepoint", "visit", "day", "week", "month", "hour", "dpi", "time")
TISSUES = ("tissue", "organ", "compartment")
# Often numbered from 1 in each group.
NUMBERED_ANEW = (*ANIMALS, "fish", "biologicalreplicate", "biologicalrep", "bioreplicate", "biorep")
_DONORS = (*PEOPLE, "pt", "pat", "subj", "usubj", *NUMBERED_ANEW)  # in a table of cells, Pt is platinum
_CALLED = {"donor": _DONORS, "pair": ("pair",), "batch": BATCHES, "time": TIMES + TISSUES}
_NUMBERING = "id|no|nr|num|number|name|code"


@dataclass(frozen=True, slots=True)
class Roles:
    """The column that has each role, or None. `Study.with_roles` describes them."""

    donor: str | None = None
    pair: str | None = None
    batch: str | None = None
    time: str | None = None
    ignore: tuple[str, ...] = ()
    named: frozenset[str] = field(default=frozenset(), repr=False)  # the roles that the user settled

    @property
    def individuals(self) -> list[str]:
        """The columns that tie samples to each other, so that they are not independent."""
        return [column for column in (self.donor, self.pair) if column]

    def __str__(self) -> str:
        columns = {role: getattr(self, role) for role in _CALLED}
        return ", ".join(r if c.casefold() == r else f"{r} ({c})" for r, c in columns.items() if c)


def settle_roles(text: pd.DataFrame, named: Mapping[str, Any]) -> Roles:
    """The roles that the user named, and for the others the column that is called so."""
    for role in named:
        if role not in (*_CALLED, "ignore"):
            raise GatingError(f"There is no role {role!r}. {suggestion(str(role), [*_CALLED, 'ignore'])}")
    ignore = [find_column(text, name) for name in as_list(named.get("ignore") or ())]
    columns = {role: find_column(text, named[role]) for role in _CALLED if named.get(role) is not None}
    taken = [*columns.values(), *ignore]
    for column in taken:
        if column == "group" or taken.count(column) > 1:
            raise GatingError(f"The column {column} cannot have two roles. Name another for one of them.")

    free = [column for column in text if column not in taken and text[column].notna().any()]
    for role, words in _CALLED.items():
        found = (columns_called(free, words) or (batch_columns(free) if role == "batch" else []))[:1]
        if role not in named and found:
            columns[role] = found[0]
        elif role not in columns:
            ignore += found
    return Roles(**columns, ignore=tuple(ignore), named=frozenset(named))


def role_remedy(**role: str | None) -> Message:
    """The end of a sentence, which says how to name one role."""
    ((name, column),) = role.items()
    python = f"use study.with_roles({name}={column!r})."
    return Message(Remedy(python, "use {}.", (Setting(name, column),)))


def columns_called(columns: Iterable[str], words: Iterable[str]) -> list[str]:
    """The columns that are called one of some words, as "Mouse" or "mouse_id" is, in the words' order."""
    letters = {column: "".join(header_words(column)) for column in columns}
    return [
        column
        for word in words
        for column in letters
        if re.fullmatch(rf"{word}(?:{_NUMBERING})?", letters[column])
    ]


def batch_columns(columns: Iterable[str]) -> list[str]:
    """The columns whose header ends in batch, as "Staining batch" and "acq_batch_id" do."""
    return [
        column for column in columns if re.search(rf"batch(?:{_NUMBERING})?$", "".join(header_words(column)))
    ]


def header_words(header: str) -> list[str]:
    """The words of a header: "runDate", "Run date" and "run_date" all have run and date."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold())


def header_among(headers: Iterable[str], name: object) -> str | None:
    """The header that is spelt as ``name``, or else so in another letter case."""
    alike = [header for header in headers if header.casefold() == str(name).casefold()]
    return str(name) if name in alike else next(iter(alike), None)


def find_column(sheet: pd.DataFrame, name: object) -> str:
    """Like `header_among`, for a column that must be there."""
    if (header := header_among(sheet.columns, name)) is not None:
        return header
    if name == "group" and (others := [column for column in sheet if column not in ("sample", "file")]):
        raise GatingError(
            f"The samples have no groups: the sheet has no column group, only {listing(others)}. "
            + remedy("Add one, or name another as {}.", outcome=..., explorer="Add one, or choose another.")
        )
    if name == "group":
        raise GatingError(
            "The samples have no groups. Put a samples.csv with the columns file and group beside the "
            "files, " + remedy("or pass one as {}.", samples=..., explorer="and read the study again.")
        )
    raise GatingError(f"The sample sheet has no column {name!r}. {suggestion(str(name), sheet.columns)}")
