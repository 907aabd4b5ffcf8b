"""What a study holds: its samples, their panel and sheet, and their cells as a table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.errors import GatingError, listing, suggestion
from gtwidgets.reading.annotations import joined
from gtwidgets.samples.consistency import check_tubes
from gtwidgets.samples.panel import Panel
from gtwidgets.samples.roles import Roles, header_among
from gtwidgets.samples.sample import Sample
from gtwidgets.study.sheet import Sheet, with_counts
from gtwidgets.tasks import run_tasks


class Tubes:
    """The part of a `Study` that knows no threshold."""

    possible_sheets: tuple[str, ...] = ()  # the other tables in a folder that has no sheet

    def __init__(
        self,
        tubes: Sequence[Sample],
        sheet: pd.DataFrame | None,
        labels: Mapping[str, str] | None,
        roles: Mapping[str, Any] | None,
        transformed: bool,
    ) -> None:
        check_tubes(tubes, labels or {})
        self.tubes = tuple(tubes)
        self.panel = Panel(tubes[0].described_channels, labels)
        self.description = Sheet.of(sheet, self.names, roles)
        self.transformed = transformed

    def __len__(self) -> int:
        return len(self.tubes)

    @property
    def names(self) -> list[str]:
        """The samples' names."""
        return [tube.name for tube in self.tubes]

    @property
    def sheet(self) -> pd.DataFrame:
        """The sample sheet. Numbers are numbers; groups, donors, batches and ids such as 01 are text."""
        return self.description.typed

    @property
    def sheet_text(self) -> pd.DataFrame:
        """The sample sheet as it was written, all text, with None where it is blank."""
        return self.description.text

    @property
    def roles(self) -> Roles:
        """Which column of the sheet holds the donor, the batch and so on. See `with_roles`."""
        return self.description.roles

    @property
    def n_events(self) -> pd.Series:
        """Each sample's events, before any pre-gate."""
        return pd.Series([tube.source.n_events for tube in self.tubes], self.names, name="events")

    @property
    def n_cells(self) -> pd.Series:
        """Each sample's cells inside the pre-gates."""
        return pd.Series(run_tasks(lambda m: m.n_cells, self.tubes, "Pre-gating"), self.names, name="cells")

    @property
    def samples(self) -> pd.DataFrame:
        """The sheet with `n_events` and `n_cells`, as ``events`` and ``cells`` unless it has such columns."""
        return with_counts(self.sheet, events=self.n_events, cells=self.n_cells)

    @property
    def channels(self) -> pd.DataFrame:
        """Every channel, with its marker name and its kind."""
        rows = [(m.channel, m.name, m.kind) for m in self.panel.markers.values()]
        return pd.DataFrame(rows, columns=["channel", "marker", "kind"])

    def column(self, name: str) -> pd.Series:
        """A column of the sample sheet, whatever its letter case."""
        try:
            return self.description.column(name)
        except GatingError as error:
            if not self.possible_sheets:
                raise
            raise GatingError(
                error.message + " The folder also holds "
                f"{listing(self.possible_sheets, 4)}, but only a table called samples is taken as the sheet."
            ) from None

    def level(self, column: str, value: object) -> Any:
        """A value as the sample sheet holds it."""
        return self.description.level(column, value)

    def samples_by(self, column: str) -> dict[str, list[str]]:
        """The samples' names for each value in a column of the sheet. Those with none are left out."""
        levels: dict[str, list[str]] = {}
        for name, level in self.sheet_text[self.column(column).name].dropna().items():
            levels.setdefault(str(level), []).append(str(name))
        return levels

    def group_masks(self, groups: Iterable[str] | None = None) -> dict[str, np.ndarray]:
        """Which samples are in each group, or in each of some. With no groups, all are in one named ""."""
        if groups is None and "group" not in self.sheet:
            return {"": np.ones(len(self.tubes), dtype=bool)}
        column = self.column("group")
        levels = column.dropna().unique() if groups is None else [self.level("group", g) for g in groups]
        return {str(level): (column == level).to_numpy(dtype=bool, na_value=False) for level in levels}

    @property
    def annotations(self) -> list[str]:
        """The columns that label cells and are never searched: populations, clusters and flags."""
        return [*self.text_columns, *(m.name for m in self.panel.markers.values() if m.kind == "label")]

    def annotation(self, name: str) -> pd.Series:
        """One of `annotations`, or a column of the sheet, for each row of `to_frame`."""
        known = [*self.annotations, *self.sheet.columns]
        found = header_among(known, name)
        if found is None:
            raise GatingError(f"The cells have no column {name!r}. {suggestion(name, known)}")
        if found in self.text_columns:
            return pd.Series(joined(run_tasks(lambda tube: tube.annotation(found), self.tubes)), name=found)
        if found in self.annotations:
            return self.to_frame([found]).iloc[:, 1]
        return self.sheet[found].repeat(self.n_cells.to_numpy()).reset_index(drop=True)

    @property
    def text_columns(self) -> list[str]:
        """The annotations that are not channels."""
        return [name for name in self.tubes[0].annotations if name not in (*self.panel.markers, "sample")]

    def to_frame(self, markers: Iterable[str] | None = None) -> pd.DataFrame:
        """The cells inside the pre-gates, compensated, with a "sample" column.

        By default it has every channel, and then the `annotations`.
        """
        texts = self.text_columns
        wanted = [*self.panel.markers, *texts] if markers is None else list(markers)
        found = [self.panel.find(name) for name in wanted if name not in texts]
        frame, sizes = pd.DataFrame(), None
        if found:
            parts = run_tasks(lambda tube: tube.values([m.dimension for m in found]), self.tubes, "Reading")
            frame = pd.DataFrame(np.concatenate(parts, axis=1).T, columns=[m.name for m in found], copy=False)
            sizes = [part.shape[1] for part in parts]
        codes = np.repeat(np.arange(len(self.tubes)), sizes or self.n_cells.to_numpy())
        frame.insert(0, "sample", pd.Categorical.from_codes(codes, self.names), allow_duplicates=True)
        for name in (name for name in wanted if name in texts):
            frame[name] = self.annotation(name)
        return frame

    def _in_panel_order(self, names: Iterable[str]) -> list[str]:
        position = {channel.name: index for index, channel in enumerate(self.panel.channels)}
        return sorted(set(names), key=lambda name: (position[self.panel.find(name).channel], len(name)))

    def _stained_markers(self) -> list[str]:
        """After unmixing, the dyes are the markers and the raw detectors are not."""
        spillover = self.tubes[0].spillover
        raw = set(spillover.detectors).difference(spillover.channels) if spillover else set()
        stains = (marker for marker in self.panel.markers.values() if marker.kind in ("stained", "exclusion"))
        return [marker.name for marker in stains if marker.channel not in raw]
