"""Each sample's run from start to end: the rate of events, one signal, and what is removed as unsteady."""

from functools import partial

import numpy as np

from gtwidgets.cleaning.channels import Channels
from gtwidgets.gates import Box, Dimension, Gate
from gtwidgets.samples.sample import Sample
from gtwidgets.tasks import run_tasks
from gtwidgets.views.bins import BINS
from gtwidgets.views.labels import percent_text, range_text
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.encoding import as_bytes
from gtwidgets.widgets.state.products import Products

_FEWEST_EVENTS = 10  # in a bin, for its signal to be drawn


def time_plot(products: Products, steady: Gate | None, signal: str | None) -> Panel:
    study = products.study
    channels = Channels.of(study.panel)
    assert channels.time
    shown = study.panel.find(signal).dimension if signal else next(iter(channels.signals), channels.time)
    trace = partial(_trace, time=channels.time, signal=shown, steady=steady or Box())
    traces = run_tasks(trace, [tube.root for tube in study.tubes], "Reading")
    sides = np.select(list(products.groups.values()), range(len(products.groups)), len(products.groups))
    return {
        "signal": study.panel.on_channel(shown.channel).name,
        "runs": [own | {"side": side} for own, side in zip(traces, sides.tolist(), strict=True)],
    }


def _trace(tube: Sample, time: Dimension, signal: Dimension, steady: Gate) -> Panel:
    """Three curves of `BINS` bytes: all events, those removed, and the share above the signal's median."""
    times, values = tube.values([time, signal])
    known = np.isfinite(times)
    times, values, removed = times[known], values[known], ~tube.mask(steady.for_sample(tube.name))[known]
    if not len(times):
        return {"name": tube.name, "curves": bytes(3 * BINS), "span": "", "removed": ""}
    ends = float(times.min()), float(times.max())
    bins = np.minimum((times - ends[0]) / (ends[1] - ends[0] or 1) * BINS, BINS - 1).astype(np.intp)
    bright = values > np.median(np.nan_to_num(values))
    events, lost, above = (np.bincount(bins, weights, BINS) for weights in (None, removed, bright))
    # A burst must not flatten the rest of the run.
    top = min(events.max(), 2.5 * np.median(events[events > 0]))
    level = np.where(events >= _FEWEST_EVENTS, np.maximum(above / np.maximum(events, 1), 1 / 255), 0)
    return {
        "name": tube.name,
        "curves": as_bytes(np.minimum([events / top, lost / top, level], 1)),
        "span": range_text(ends),
        "removed": percent_text(100 * removed.mean()) if removed.any() else "",
    }
