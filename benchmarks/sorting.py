"""The shortest gate for a population, beside Hypergate's stored results on the same files."""

import time
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from harness import SHARED, Row, Timing, timed

import gtwidgets as gt


def against_hypergate() -> pd.DataFrame:
    """Fit each population in BM01, and score its gate on BM02 and BM03, as was done with Hypergate."""
    study = gt.read_study(SHARED / "data/marrow_batches")
    training, test = study.select(sample="BM01"), study.select(sample=["BM02", "BM03"])
    table = pd.read_csv(SHARED / "reference/marrow_batches.hypergate.csv", index_col="population")
    gt.find_gate(training, table.index[0])
    for population in table.index:
        start = time.process_time()
        found = gt.find_gate(training, population, max_markers=4)
        gate, seconds = found.gate, time.process_time() - start
        gated = np.concatenate([tube.mask(gate) for tube in test.tubes])
        wanted = test.annotation("Population") == population
        f1 = 2 * (gated & wanted).sum() / (gated.sum() + wanted.sum())
        ours = {"our_f1": f1, "promised": found.f_score, "our_markers": len(found.markers), "ours_s": seconds}
        table.loc[population, list(ours)] = list(ours.values())
    return table


def clusters(cells: int, share: float) -> tuple[gt.Study, np.ndarray]:
    """Ten samples of 40 markers. Of 30 kinds of cell, four differ from the targets in one marker each."""
    rng = np.random.default_rng(0)
    bright = rng.random((40, 30)) < 0.4
    bright[:, 1:5] = bright[:, :1] ^ np.eye(40, 4, dtype=bool)
    bright[0, 5:] ^= (bright[:4, 5:] == bright[:4, :1]).all(axis=0)  # so that those four markers suffice
    kinds = np.where(rng.random(cells) < share, 0, rng.integers(1, 30, cells))
    columns = {
        f"CD{n + 1}": np.float32(row[kinds] * rng.lognormal(8.5, 0.5, cells) + rng.normal(0, 150, cells))
        for n, row in enumerate(bright)
    }
    frame = pd.DataFrame(columns).assign(sample=pd.Categorical(np.arange(cells) * 10 // cells))
    return gt.Study.from_frame(frame), kinds == 0


def measure(scale: int) -> Iterator[Row]:
    warnings.simplefilter("ignore", gt.GatingWarning)
    mean = against_hypergate().mean()
    yield Row(
        "A gate for one of marrow_batches' 12 populations, validation included (CPU time)",
        Timing(mean["ours_s"]),
        "Hypergate, as stored",
        Timing(mean["cpu_s"]),
        f"Mean F1 {mean['our_f1']:.3f} with {mean['our_markers']:.1f} markers; "
        f"Hypergate's {mean['f1']:.3f} with {mean['markers']:.1f}",
    )
    for share in (0.0001, 0.1):
        study, wanted = clusters(1_000_000 * scale, share)
        found = gt.find_gate(study, wanted)
        yield Row(
            f"{1_000_000 * scale:,} cells × 40 markers, {100 * share:g} % of them wanted",
            timed(lambda study=study, wanted=wanted: gt.find_gate(study, wanted).gate),
            note=f"Held-out F1 {found.f_score:.3f}",
        )
