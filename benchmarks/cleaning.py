"""Placing clean-up gates, beside PeacoQC (``pip install peacoqc-rs``), which cleans by time alone."""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import peacoqc
from harness import SHARED, Row, timed

import gtwidgets as gt


def cleaned(files: list[Path]) -> int:
    """From the files' names to the count of the cells inside every clean-up gate."""
    return gt.read_study(files).n_cells.sum()


def peacoqc_percents(files: list[Path]) -> list[float]:
    return [peacoqc.run_qc_on_fcs(str(file))[0].percentage_removed for file in files]


def compared(task: str, files: list[Path]) -> Row:
    table = gt.read_study(files).cleaning
    ours = 100 * table.get("time", 0) / table["events"]
    removed = (", ".join(f"{percent:.1f}" for percent in each) for each in (ours, peacoqc_percents(files)))
    return Row(
        task,
        timed(lambda: cleaned(files)),
        "peacoqc-rs",
        timed(lambda: peacoqc_percents(files), warm=False),
        "Percent removed by time: ours {}; PeacoQC's {}".format(*removed),
    )


def measure(scale: int) -> Iterator[Row]:
    warnings.simplefilter("ignore", gt.GatingWarning)
    yield compared("Read and clean unsteady_flow", sorted((SHARED / "data/unsteady_flow").glob("*.fcs")))
    with tempfile.TemporaryDirectory() as folder:
        gt.write_study(gt.simulate_cohort(samples_per_group=2, events=250_000 * scale), folder)
        files = sorted(Path(folder).glob("*.fcs"))
        yield compared(f"Read and clean 4 steady files of {250_000 * scale:,} events", files)
        yield Row(
            "Open them on disk, and place the gates",
            timed(lambda: gt.read_study(files, resident=False)),
            "clean=False",
            timed(lambda: gt.read_study(files, resident=False, clean=False)),
        )
