"""Gating a FlowJo workspace beside FlowKit, and polygon pre-gates beside FlowUtils."""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import flowio
import flowkit
import flowutils
import numpy as np
from harness import SHARED, Row, timed

import gtwidgets as gt
from gtwidgets.gates import Dimension, lookup
from gtwidgets.gates.axes import Logicle
from gtwidgets.gates.shapes import Polygon
from gtwidgets.samples.sample import Sample
from gtwidgets.samples.source import ArraySource, Channel


def measure(scale: int) -> Iterator[Row]:
    warnings.simplefilter("ignore")  # an enlarged file's counts are not the stored ones
    if SHARED.is_dir():
        ics, flowsom = SHARED / "data/ics_spectral", SHARED / "interchange/flowsom"
        yield _workspace("6 files × 10,000 events, 19 gates", ics / "FlowJoWSP_OpenedCopy.wsp")
        yield _workspace("1 file × 19,225 events, 15 gates, compensated", flowsom / "gating.wsp")
        with tempfile.TemporaryDirectory() as folder:
            events = 500_000 * scale
            yield _workspace(
                f"1 file × {events:,} events, compensated", _enlarged(flowsom, Path(folder), events)
            )
    yield from _polygons(2_000_000 * scale)


def _forget_grids() -> None:
    """So that every run pays for preparing its shapes, as a user's first does."""
    for cached in (lookup.flowjo_polygon, lookup.exact_polygon, lookup._flowjo_bins):
        cached.cache_clear()


def _workspace(size: str, path: Path) -> Row:
    def ours() -> object:
        _forget_grids()
        return gt.read_workspace(path).counts()

    def peer() -> object:
        samples = [flowkit.Sample(str(file), sample_id=file.name) for file in path.parent.glob("*.fcs")]
        workspace = flowkit.Workspace(str(path), fcs_samples=samples)
        workspace.analyze_samples(use_mp=False)
        return workspace.get_analysis_report()

    assert len(ours()) == len(peer())
    return Row(f"Read and gate a workspace: {size}", timed(ours), "FlowKit", timed(peer, warm=False))


def _enlarged(source: Path, folder: Path, events: int) -> Path:
    """A copy of a one-file workspace, whose events are drawn again with a little noise."""
    data, random = flowio.FlowData(str(source / "68983.fcs")), np.random.default_rng(0)
    table = data.as_array(preprocess=False).astype(np.float32)[random.integers(data.event_count, size=events)]
    table += 10 * random.standard_normal(table.shape, dtype=np.float32)
    channels = tuple(map(Channel, data.pnn_labels))
    gt.write_study(gt.Study([Sample("68983", ArraySource(np.ascontiguousarray(table.T), channels))]), folder)
    text = (source / "gating.wsp").read_text(encoding="utf-8")
    (folder / "gating.wsp").write_text(text.replace('value="19225', f'value="{events}'), encoding="utf-8")
    return folder / "gating.wsp"


def _polygons(cells: int) -> Iterator[Row]:
    random, axis, per_sample = np.random.default_rng(0), Logicle(), 250_000
    values = (150 * np.sinh(random.normal(3, 1.7, (cells // per_sample, 2, per_sample)))).astype(np.float32)
    channels = (Channel("CD4"), Channel("CD8"))
    study = gt.Study([Sample(f"S{n}", ArraySource(part, channels)) for n, part in enumerate(values)])
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    places = 0.5 + random.uniform(0.15, 0.3, (12, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    vertices = tuple(map(tuple, axis.value(places).tolist()))

    def peer() -> object:
        scaled = (flowutils.transforms.logicle(part.T.astype(float), [0, 1]) for part in values)
        return [flowutils.gating.points_in_polygon(places, points).sum() for points in scaled]

    baseline = timed(peer, warm=False)
    for kind, resolution in (("on FlowJo's grid", 256), ("exact", None)):
        gate = Polygon((Dimension("CD4"), Dimension("CD8")), vertices, (axis, axis), resolution)
        ours = timed(lambda gate=gate: (_forget_grids(), study.within(gate).samples))
        yield Row(f"Polygon pre-gate on logicle axes, {kind}: {cells:,} cells", ours, "FlowUtils", baseline)
