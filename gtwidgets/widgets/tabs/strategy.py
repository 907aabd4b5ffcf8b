"""The Strategy tab: the selected gate level by level, with its cells backgated on each plot."""

import numpy as np

from gtwidgets.gates import Box, Gate
from gtwidgets.interchange.hierarchy import Level
from gtwidgets.samples.subsample import Subsample
from gtwidgets.views.bins import curves
from gtwidgets.views.strategy import Stage, strategy
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.encoding import as_bytes, scale_of, shades
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.tabs.tab import Page, Panels

_BACKGATED_CELLS = 2500


class StrategyPage(Page):
    def panels(self) -> Panels:
        products = self.session.settled
        if not products.selected:
            yield "strategy_panel", {}
            return
        route = products.selected[-1]
        inputs = (products.study, route, *products.groups)
        yield (
            "strategy_panel",
            products.keep("strategy", inputs, lambda: _follow(products, products.gate(route))),
        )


def _follow(products: Products, gate: Gate) -> Panel:
    study = products.study
    found = strategy([gate], study)
    cells = Subsample.of([tube.within(gate) for tube in study.tubes], _BACKGATED_CELLS)
    stages = [stage for stage in found.stages.values() if stage.axes]
    return {"gate": str(gate), "stages": [_stage(products, stage, cells) for stage in stages]}


def _stage(products: Products, stage: Stage, cells: Subsample) -> Panel:
    """``backgate`` holds the final cells: their places on a plot, or their curve on a histogram."""
    columns = cells.columns(stage.level.dimensions[: len(stage.axes)])
    places = np.nan_to_num([axis.position(values) for axis, values in zip(stage.axes, columns, strict=True)])
    if len(stage.axes) == 2:
        picture, backgate = shades(stage.density / max(1, stage.density.sum())), places.T
    else:
        final = np.histogram(places, len(stage.density), (0, 1))[0]
        picture, backgate = (curves(row[None, None]) for row in (stage.density, final))
    return {
        "name": _caption(stage.level),
        "labels": list(stage.labels),
        "scales": [scale_of(axis) for axis in stage.axes],
        "picture": as_bytes(picture),
        "backgate": as_bytes(backgate),
        "outlines": [outline.round(4).tolist() for outline in stage.outlines],
        "percent": products.means(stage.percent_of_parent),
        "cells": int(stage.counts.sum()),
    }


def _caption(level: Level) -> str:
    """A name that spells out the whole way down is cut to this level's own step."""
    spelt = isinstance(level.gate, Box) and all(str(step) in level.name for step in level.gate.conditions)
    return str(level.gate) if spelt else level.name
