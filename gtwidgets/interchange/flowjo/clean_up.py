"""Fit a study's clean-up polygon to the axes that a workspace must have."""

import warnings
from collections.abc import Mapping, Sequence

from gtwidgets.cleaning.steps import grid_axes
from gtwidgets.errors import GatingWarning
from gtwidgets.gates import And, Gate
from gtwidgets.gates.axes import Axis
from gtwidgets.study.study import Study


def on_axes(study: Study, axes: Mapping[str, Mapping[str, Axis]]) -> Study:
    """The study with its singlet polygon on axes that are given by sample and then channel."""
    redrawn = study.with_clean_up_on(axes)
    if redrawn.clean_up == study.clean_up:
        return study
    moved = (redrawn.n_cells - study.n_cells).abs()
    if moved.any():
        warnings.warn(
            "FlowJo counts a polygon on the grid of its axes, so the clean-up gate Singlets is redrawn on "
            f"those of this workspace. That changes a sample's cells by up to {moved.max():,} "
            f"({100 * (moved / study.n_cells.clip(lower=1)).max():.1f} %).",
            GatingWarning,
            stacklevel=5,
        )
    return redrawn


def on_axes_of(study: Study, gates: Sequence[Gate]) -> Study:
    """`on_axes` for the axes that some gates were drawn on."""
    every = And(tuple(gates))
    return on_axes(study, {name: grid_axes(every.for_sample(name)) for name in study.names if study.clean_up})
