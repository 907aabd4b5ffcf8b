"""What samples must have in common to form one study."""

from collections import Counter
from collections.abc import Mapping, Sequence
from operator import attrgetter

import numpy as np

from gtwidgets.errors import GatingError, listing
from gtwidgets.samples.panel import Marker
from gtwidgets.samples.sample import Sample
from gtwidgets.samples.source import Channel

_NAME_AND_LABEL = attrgetter("name", "label")


def check_tubes(tubes: Sequence[Sample], labels: Mapping[str, str]) -> None:
    """Refuse repeated names, and panels that differ once ``labels`` has renamed their channels."""
    if not tubes:
        raise GatingError("A study needs at least one sample.")
    if repeated := [name for name, uses in Counter(m.name for m in tubes).items() if uses > 1]:
        raise GatingError(f"More than one sample is called {listing(repeated)}. Give each its own name.")
    keys = [tuple(map(_NAME_AND_LABEL, tube.source.channels)) for tube in tubes]
    if len(set(keys)) == 1:
        return
    distinct = {key: tube.source.channels for key, tube in zip(keys, tubes, strict=True)}
    spelt = {channels: _spelt(channels, labels) for channels in distinct.values()}
    panels = [spelt[tube.source.channels] for tube in tubes]
    usual = Counter(map(frozenset, panels)).most_common(1)[0][0]
    if odd := [tube for tube, panel in zip(tubes, panels, strict=True) if panel.keys() != usual]:
        model = next(tube for tube in tubes if tube not in odd)
        ours, theirs = spelt[model.source.channels], spelt[odd[0].source.channels]
        relabel = {c.name for c in ours} == {c.name for c in theirs}
        fix = "name these channels in a marker table" if relabel else "export all with the same channels"
        raise GatingError(
            f"The samples have different panels. Only {_file(model)} has: {_extra(ours, theirs)}. "
            f"Only {_file(odd[0])} has: {_extra(theirs, ours)}. "
            f"Leave out {listing(map(_file, odd))}, or {fix}."
        )


def check_values(tubes: Sequence[Sample], markers: Sequence[Marker]) -> None:
    """Refuse a marker that some samples have no value of, since it leaves them no cells to count."""
    lacking: dict[str, list[str]] = {}
    for tube in (tube for tube in tubes if tube.n_cells):
        dimensions = [marker.dimension for marker in markers]
        missing = [[np.isnan(events[d]).all() for d in dimensions] for events in tube.blocks(dimensions)]
        for position in np.flatnonzero(np.all(missing, axis=0)).tolist():
            lacking.setdefault(markers[position].name, []).append(tube.name)
    for name, samples in lacking.items():
        raise GatingError(f"{name} has no values in {listing(samples, 4)}. Leave it out of the markers.")


def _spelt(channels: Sequence[Channel], labels: Mapping[str, str]) -> dict[Channel, Channel]:
    """Each channel under what must be the same in every file."""
    return {Channel(c.name, (labels.get(c.name) or c.label or c.name).casefold()): c for c in channels}


def _extra(panel: Mapping[Channel, Channel], other: Mapping[Channel, Channel]) -> str:
    only = [channel for key, channel in panel.items() if key not in other]
    return listing(f"{c.name} ({c.label})" if c.label else c.name for c in only) or "nothing"


def _file(tube: Sample) -> str:
    return tube.source.path.name if tube.source.path else tube.name
