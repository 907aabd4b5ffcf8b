"""Reading FCS, CSV and Parquet files, tables in memory, and compensation."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import flowio
import flowutils
import numpy as np
import pandas as pd
from harness import SHARED, Row, timed

import gtwidgets as gt
from gtwidgets.gates import Spillover
from gtwidgets.interchange.fcs_writer import write_fcs
from gtwidgets.reading.fcs.source import FcsSource
from gtwidgets.samples.sample import BLOCK_EVENTS
from gtwidgets.samples.source import Channel

NAMES = [f"FL{n}-A" for n in range(1, 33)]


def measure(scale: int) -> Iterator[Row]:
    values = np.random.default_rng(0).normal(500, 300, (len(NAMES), 1_000_000 * scale)).astype(np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        yield from _fcs(values, Path(scratch) / "tube.fcs")
        yield _small_files(values, Path(scratch) / "plate")
        yield from _tables(pd.DataFrame(values.T, columns=NAMES), Path(scratch))
    if SHARED.is_dir():
        yield from _cohorts()


def _fcs(values: np.ndarray, path: Path) -> Iterator[Row]:
    matrix = np.eye(len(NAMES)) + 0.1 * np.eye(len(NAMES), k=1)
    spillover = Spillover(tuple(NAMES), tuple(NAMES), tuple(map(tuple, matrix)))
    write_fcs(path, values, [Channel(name) for name in NAMES], spillover=spillover)
    size, source = f"{values.shape[1]:,} events x {len(NAMES)} channels", FcsSource(path)

    def with_flowio() -> np.ndarray:
        return flowio.FlowData(str(path)).as_array()

    def stream() -> None:
        for start in range(0, source.n_events, BLOCK_EVENTS):
            source.read(NAMES, start, start + BLOCK_EVENTS)

    def stream_bytes() -> None:
        buffer = bytearray(BLOCK_EVENTS * 4 * len(NAMES))
        with path.open("rb") as file:
            while file.readinto(buffer):
                pass

    ours = timed(lambda: gt.read_events(path))
    yield Row(f"Read an FCS file, {size}", ours, "FlowIO", timed(with_flowio))
    yield Row(
        f"Read an FCS file, {size}", ours, "its bytes alone", timed(lambda: np.fromfile(path, np.uint8))
    )
    yield Row(
        f"Stream an FCS file on one core, {size}", timed(stream), "its bytes alone", timed(stream_bytes)
    )
    yield Row(
        f"Read and compensate an FCS file, {size}",
        timed(lambda: gt.read_events(path, compensate=True)),
        "FlowIO and FlowUtils",
        timed(lambda: flowutils.compensate.compensate(with_flowio(), matrix, list(range(len(NAMES))))),
    )


def _small_files(values: np.ndarray, folder: Path) -> Row:
    for well in range(384):
        part = values[:, 2000 * well : 2000 * (well + 1)]
        write_fcs(folder / f"{well}.fcs", part, [Channel(name) for name in NAMES])
    return Row(
        f"Read a folder of 384 FCS files, each 2,000 events x {len(NAMES)} channels",
        timed(lambda: [tube.source.read(NAMES) for tube in gt.read_study(folder, clean=False).tubes]),
        "FlowIO",
        timed(
            lambda: [flowio.FlowData(str(path)).as_array(preprocess=False) for path in folder.glob("*.fcs")]
        ),
    )


def _tables(cells: pd.DataFrame, folder: Path) -> Iterator[Row]:
    from pyarrow import Table, csv

    fewer = cells.iloc[: len(cells) // 5]
    csv.write_csv(Table.from_pandas(fewer), folder / "cells.csv")
    cells.to_parquet(folder / "cells.parquet", row_group_size=1 << 18)
    for name, rows, peer in (("cells.csv", fewer, pd.read_csv), ("cells.parquet", cells, pd.read_parquet)):
        path = folder / name
        yield Row(
            f"Read a {path.suffix} table, {len(rows):,} cells x {len(NAMES)} channels",
            timed(lambda path=path: gt.read_events(path)),
            f"pandas.{peer.__name__}",
            timed(lambda path=path, peer=peer: peer(path)),
        )
    pooled = cells.assign(sample=pd.Categorical(np.arange(len(cells)) * 50 // len(cells)))
    yield Row(
        f"Study.from_frame, {len(cells):,} cells in 50 samples",
        timed(lambda: gt.Study.from_frame(pooled)),
        "pandas groupby",
        timed(lambda: [part[NAMES].to_numpy() for _, part in pooled.groupby("sample", observed=True)]),
    )


def _cohorts() -> Iterator[Row]:
    for name, pattern, peer_name, peer in (
        ("wnv_brain", "CNS*.csv", "pandas.read_csv", pd.read_csv),
        (
            "melanoma_pd1",
            "*.fcs",
            "FlowIO",
            lambda path: flowio.FlowData(str(path)).as_array(preprocess=False),
        ),
    ):
        folder = SHARED / "data" / name
        files = list(folder.glob(pattern))

        def load(folder: Path = folder) -> list[np.ndarray]:
            return [tube.source.read(tube.channels) for tube in gt.read_study(folder, clean=False).tubes]

        theirs = timed(lambda files=files, peer=peer: list(map(peer, files)))
        yield Row(f"Read the {name} folder", timed(load), peer_name, theirs, "the peer reads only the events")
