"""Made-up stains, and studies of them."""

import numpy as np
import pandas as pd

import gtwidgets as gt
from gtwidgets.samples.sample import Sample
from gtwidgets.samples.source import ArraySource, Channel


def study_of(*rows, **sheet):
    """A sample for each array of values of the marker X."""
    tubes = [Sample(f"s{n}", ArraySource(np.array([row]), (Channel("X"),))) for n, row in enumerate(rows)]
    return gt.Study(tubes, pd.DataFrame(sheet) if sheet else None)


def stained(rng, share, cells=20_000, bright=8000, noise=100):
    positive = rng.random(cells) < share
    return rng.normal(0, noise, cells) + positive * bright * rng.lognormal(0, 0.4, cells), positive


def table_study(cells, **options):
    return gt.Study.from_frame(
        cells if "sample" in cells else cells.assign(sample="a"), clean=False, **options
    )


def percent_positive(study, markers=None):
    """Samples × markers."""
    markers = markers or study.searched_markers()
    counts = study.counts([gt.gates.Box((study.state(marker, True),)) for marker in markers])
    return 100 * counts.set_axis(markers, axis=1).div(study.count("all cells"), axis=0)
