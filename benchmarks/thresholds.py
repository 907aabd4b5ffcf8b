"""Estimating and setting thresholds, beside the usual ways to do it in Python."""

import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from harness import Row, Timing, timed
from sklearn.mixture import GaussianMixture

import gtwidgets as gt


def otsu(study: gt.Study) -> list[float]:
    """Otsu's cut on the arcsinh of all cells, pooled."""
    cuts, cells = [], study.to_frame(study.markers)
    for marker in study.markers:
        counts, edges = np.histogram(np.arcsinh(cells[marker].to_numpy() / 150), 256)
        share, moment = np.cumsum(counts) / counts.sum(), np.cumsum(counts * edges[1:]) / counts.sum()
        spread = (moment[-1] * share - moment)[:-1] ** 2 / (share * (1 - share))[:-1]
        cuts.append(150 * np.sinh(edges[1 + spread.argmax()]))
    return cuts


def mixtures(study: gt.Study) -> list[GaussianMixture]:
    cells = study.to_frame(study.markers)
    return [GaussianMixture(2, random_state=0).fit(np.arcsinh(cells[[m]] / 150)) for m in study.markers]


def measure(scale: int) -> Iterator[Row]:
    warnings.simplefilter("ignore", gt.GatingWarning)
    cohort = gt.simulate_cohort(events=5_000 * scale)
    yield Row(
        f"Estimate 16 markers, {80_000 * scale:,} cells",
        timed(lambda: gt.estimate_thresholds(cohort)),
        "scikit-learn's GaussianMixture",
        timed(lambda: mixtures(cohort), warm=False),
    )
    yield Row("Review them, with a check of each batch", timed(lambda: gt.review_thresholds(cohort)))
    moves = timed(lambda: [cohort.with_thresholds({"CD4": 1500.0}) for _ in range(1000)])
    yield Row("Set one threshold", Timing(moves.seconds / 1000))

    large = gt.simulate(cells=100_000 * scale, markers=30)
    size = f"30 markers, {2 * scale} million cells"
    ours, peer = timed(lambda: gt.estimate_thresholds(large)), timed(lambda: otsu(large), warm=False)
    yield Row(f"Estimate {size}", ours, "Otsu in NumPy", peer, "ours takes a share of the cells")
    with tempfile.TemporaryDirectory() as folder:
        stored = gt.read_study(gt.write_study(large, folder))
        stored = gt.Study([replace(tube, resident=False) for tube in stored.tubes])
        ours, peer = timed(lambda: gt.estimate_thresholds(stored)), timed(lambda: otsu(stored), warm=False)
        yield Row(f"Estimate {size}, on disk", ours, "Otsu in NumPy", peer)
