"""Tables that carry their notes."""

import html
import warnings
from collections.abc import Iterable

import pandas as pd

from gtwidgets.errors import GatingWarning


class NotedFrame(pd.DataFrame):
    """A table that is shown with the sentences in ``attrs["notes"]``."""

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.attrs.get("notes", ())])

    def _repr_html_(self) -> str | None:
        table, notes = super()._repr_html_(), self.attrs.get("notes", ())
        return table and table + "".join(f"<p>{html.escape(note)}</p>" for note in notes)


def noted(
    table: pd.DataFrame, notes: Iterable[str], caveats: Iterable[str], within: Iterable[str]
) -> NotedFrame:
    """``caveats`` are the notes that may change a conclusion."""
    shown = NotedFrame(table)
    shown.attrs = {"notes": list(dict.fromkeys(notes)), "caveats": list(caveats), "within": list(within)}
    return shown


def announced(table: NotedFrame) -> NotedFrame:
    """Warn the caller's caller of a table's caveats."""
    for caveat in table.attrs["caveats"]:
        warnings.warn(caveat, GatingWarning, stacklevel=3)
    return table
