"""Tables that say which marker each channel holds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from gtwidgets.errors import GatingError, listing, suggestion
from gtwidgets.reading.tables.small import read_table
from gtwidgets.samples.notes import Notes
from gtwidgets.samples.panel import Panel
from gtwidgets.samples.source import Channel

_CHANNEL = ("channel", "channel name", "channels", "fcs colname", "detector", "parameter", "pnn", "name")
_MARKER = ("marker", "marker name", "markers", "antigen", "label", "stain", "target", "pns", "desc")


def read_labels(given: Any, channels: Sequence[Channel], notes: Notes) -> dict[str, str]:
    """Marker names by channel, from a marker table's path, a DataFrame or {channel: marker}."""
    if isinstance(given, Mapping | pd.Series):
        given = pd.DataFrame(list(given.items()), columns=["channel", "marker"])
    elif isinstance(given, list | tuple):
        raise GatingError(
            "Here markers= names channels, as in {'FITC-A': 'CD4'}. Pass a list of markers to grow_tree."
        )
    panel = Panel(channels)
    table = read_table(given, (*_CHANNEL, *_MARKER), "marker table").without_summaries(panel.knows)
    labels: dict[str, str] = {}
    pairs = zip(table.cells[table.require(*_CHANNEL)], table.cells[table.require(*_MARKER)], strict=True)
    for name, label in pairs:
        if label in ("", "NA"):  # R writes NA for a channel with no marker
            continue
        try:
            channel = panel.on_channel(name).channel
        except GatingError as error:
            hint = suggestion(name, (channel.name for channel in channels))
            raise GatingError(
                f"{table.name} gives {label} the channel {name!r}, which the data lack. {hint}"
            ) from error
        if labels.setdefault(channel, label) != label:
            raise GatingError(f"{table.name} calls {channel} both {labels[channel]} and {label}. Keep one.")
    if shared := [label for label, uses in Counter(labels.values()).items() if uses > 1]:
        notes.add(f"{table.name} gives several channels the name {listing(shared)}, so they keep their own.")
    return labels
