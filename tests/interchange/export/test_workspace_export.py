import io
import shutil
import zipfile

import flowio
import numpy as np
import pandas as pd
import pytest
from flowkit_oracle import assert_same_cells, gatingml_masks, linked_files, workspace_masks
from lxml import etree

import gtwidgets as gt
from gtwidgets.exporting import download
from gtwidgets.gates import BySample, Dimension, Named, PerSample, Spillover
from gtwidgets.gates.axes import Biex, Linear
from gtwidgets.gates.shapes import Polygon
from gtwidgets.interchange import bounds
from gtwidgets.interchange.fcs_writer import write_fcs
from gtwidgets.interchange.xml import GATING
from gtwidgets.reading.fcs.source import FcsSource
from gtwidgets.samples.sample import BLOCK_EVENTS, Sample
from gtwidgets.samples.source import Channel


def frame_study(columns, **options):
    return gt.Study.from_frame(pd.DataFrame({"sample": "one", **columns}), **options)


def fcs_study(folder, values, spills, resident=True, **keywords):
    """One file for each spill of A into B, in the batches x, x, y, y."""
    tubes = []
    for n, spill in enumerate(spills):
        matrix = Spillover(("A", "B"), ("A", "B"), ((1.0, spill), (0.0, 1.0)))
        file = folder / f"s{n}.fcs"
        write_fcs(file, np.float32(values), [Channel("A"), Channel("B")], spillover=matrix, keywords=keywords)
        tubes.append(Sample(f"s{n}", FcsSource(file), matrix, resident))
    return gt.Study(tubes, pd.DataFrame({"batch": list("xxyy"[: len(spills)])}))


def noise(cells=500):
    return np.random.default_rng(0).normal(500, 400, (2, cells))


def minima(path):
    return [float(side.get(f"{GATING}min")) for side in etree.parse(path).iter(f"{GATING}dimension")]


@pytest.mark.parametrize(
    ("text", "bound"), [("A>5", 6), ("A>6", 6), ("A>=6", 6), ("A>0", 2.5), ("A>7", 7.0007)]
)
def test_only_a_tied_threshold_moves(tmp_path, text, bound):
    study = frame_study({"A": [0.0, 0, 5, 5, 7]}, transformed=False)
    assert minima(gt.export(text, study, tmp_path / "a.xml")[0]) == [pytest.approx(bound, rel=1e-8)]


def test_bounds_hold_however_a_reader_rounds():
    random = np.random.default_rng(0)
    for _ in range(3000):
        low = random.choice([-1, 1]) * 10 ** random.uniform(-3, 7)
        high = low + abs(low) * 10 ** random.uniform(-9, -5)
        bound = bounds._bound(random.choice([low, (low + high) / 2]), low, high)
        assert low < bound <= high
        below, single, above = (float(np.float32(value)) for value in (low, bound, high))
        assert below == above or (below < bound <= above and below < single <= above)


def test_a_copy_keeps_apart_what_float32_would_join(tmp_path):
    study = frame_study({"A": [1000.00001, 1000.00002, 5, 2000], "B": [1.0, 2, 3, 4]}, transformed=False)
    gates = study.gates(["A>1000.00001", "A<=1000.00001"])
    assert_same_cells(workspace_masks(gt.export(gates, study, tmp_path / "a.wsp")[0]), gates, study)


def test_only_a_file_whose_compensated_cells_blur_is_copied(tmp_path):
    study = fcs_study(tmp_path / "data", [[1, 2, 0], [1000, 1000, 5]], [1e-6, 0.1])
    written = gt.export("B>999.9999985", study, tmp_path / "a.wsp")
    assert [file.name for file in written] == ["a.wsp", "s0.fcs"]
    assert gt.read_workspace(written[0]).counts()["count"].tolist() == study.count("B>999.9999985").tolist()


def test_a_mismatch_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(bounds, "_bound", lambda cut, low, high: cut)
    for name in ("a.wsp", "a.xml"):
        with pytest.raises(gt.GatingError, match="'A>5' would differ from our gate by 2 cells in one"):
            gt.export("A>5", frame_study({"A": [0.0, 5, 5, 7000.5]}), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_thresholds_by_batch(tmp_path):
    study = fcs_study(tmp_path, noise(), [0.1] * 4)
    gt.export("A>1", study, tmp_path / "a.xml")
    study = study.with_thresholds({"A": {"x": 300, "y": 700}, "B": 200})
    gates = study.gates(["A+ B-", "A-"])
    assert_same_cells(workspace_masks(gt.export(gates, study, tmp_path / "a.wsp")[0]), gates, study)
    written = gt.export(gates, study, tmp_path / "a.xml")
    assert written == sorted(tmp_path.glob("*.xml")) == [tmp_path / "a_x.xml", tmp_path / "a_y.xml"]
    for file, batch in zip(written, "xy", strict=True):
        part = study.select(batch=batch)
        assert_same_cells(gatingml_masks(file, [tube.source.path for tube in part.tubes]), gates, part)


def test_matrices_by_sample_in_a_study_on_disk(tmp_path):
    study = fcs_study(tmp_path, noise(BLOCK_EVENTS + 50), [0.1, 0.3], resident=False).within("A>100")
    gates = study.gates(["B>300", "A<=900 B<=100"])
    assert_same_cells(workspace_masks(gt.export(gates, study, tmp_path / "a.wsp")[0]), gates, study)
    (standard,) = gt.export(gates, study, tmp_path / "a.xml")
    assert_same_cells(gatingml_masks(standard, [tube.source.path for tube in study.tubes]), gates, study)


def test_links_are_relative_and_nothing_personal_is_copied(tmp_path):
    personal = {
        "$OP": "secret",
        "PATIENT ID": "secret",
        "$SRC": "secret",
        "$CYT": "Aria",
    }
    study = fcs_study(tmp_path / "lab/raw data", noise(), [0.1], **personal)
    (workspace,) = gt.export("A>5", study, tmp_path / "lab/out/a.wsp")
    text = workspace.read_text()
    assert 'uri="file:../raw%20data/s0.fcs"' in text and "Aria" in text
    assert "secret" not in text and tmp_path.name not in text
    assert b"secret" not in gt.export("A>5", study, tmp_path / "a.fcs")[0].read_bytes()
    moved = shutil.move(tmp_path / "lab", tmp_path / "elsewhere")
    counts = gt.read_workspace(f"{moved}/out/a.wsp").counts()
    assert counts["count"].tolist() == counts["stored_count"].tolist() == [(np.float32(noise()[0]) > 5).sum()]


def test_downloads_open_with_their_data(tmp_path):
    name, content = download("A>5", fcs_study(tmp_path / "data", noise(), [0.1]), "gates.wsp")
    assert name == "gates.wsp" and b'uri="file:s0.fcs"' in content
    name, content = download("A>5", frame_study({"A": noise()[0]}), "gates.wsp")
    zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path)
    assert name == "gates.zip" and linked_files(tmp_path / "gates.wsp")[0].is_file()


def test_copies_stay_clear_of_data_and_of_other_exports(tmp_path):
    pd.DataFrame({"A": noise()[0]}).to_csv(tmp_path / "one.csv", index=False)
    assert gt.export("A>5", gt.read_study(tmp_path), tmp_path / "a.wsp")[1] == tmp_path / "a_fcs/one.fcs"
    first, second = (frame_study({"A": values}) for values in noise())
    assert gt.export("A>5", first, tmp_path / "out/a.wsp")[1] == tmp_path / "out/one.fcs"
    assert gt.export("A>9", first, tmp_path / "out/b.wsp")[1] == tmp_path / "out/one.fcs"
    assert gt.export("A>5", second, tmp_path / "out/c.wsp")[1] == tmp_path / "out/c_fcs/one.fcs"


def test_transformed_values_are_declared(tmp_path):
    study = frame_study({"A": np.arcsinh(noise()[0] / 150)}, transformed=True)
    with pytest.warns(gt.GatingWarning, match="not in instrument units"):
        workspace, copy = gt.export("A>1", study, tmp_path / "a.wsp")
        (standard,) = gt.export("A>1", study, tmp_path / "a.xml")
    assert "biex" not in workspace.read_text() and "not instrument units" in workspace.read_text()
    assert "not in instrument units" in standard.read_text()
    assert "not instrument units" in flowio.FlowData(str(copy)).text["com"]
    assert gt.read_study(copy).transformed
    with pytest.raises(gt.GatingError, match="already transformed"):
        gt.export("A>1", study, tmp_path / "b.wsp", into=workspace)


def test_a_table_of_arcsinh_values_is_declared_unasked(tmp_path):
    with pytest.warns(gt.GatingWarning, match="not in instrument units"):
        _, copy = gt.export("A>1", frame_study({"A": np.arcsinh(noise()[0] / 150)}), tmp_path / "a.wsp")
    assert gt.read_study(copy).transformed


def test_grid_polygons_keep_their_cells_in_gatingml(tmp_path):
    """Whole numbers lie on the bins' edges, and polygons that cross themselves have islands and holes."""
    random = np.random.default_rng(0)
    study = fcs_study(tmp_path, random.integers(-200, 1300, (2, 4000)), [0.0])
    on, axes = (Dimension("A", False), Dimension("B", False)), (Linear(0, 1024), Biex(1000, -10, 2))
    gates = [
        Polygon(on, tuple(map(tuple, random.uniform(-100, 1100, (n, 2)))), axes, 64) for n in range(3, 12)
    ]
    gates.append(~gates[0])
    (standard,) = gt.export(gates, study, tmp_path / "a.xml")
    assert_same_cells(gatingml_masks(standard, [tmp_path / "s0.fcs"]), gates, study)


def test_shapes_that_differ_by_sample_are_branches_of_one_file(tmp_path):
    study, on = fcs_study(tmp_path, noise(), [0.1] * 3), (Dimension("A"), Dimension("B"))
    small, large = (Polygon(on, ((0, 0), (size, 100), (400, size))) for size in (600, 900))
    study = study.within(Named("Cells", PerSample(BySample.of({"s0": small, "s1": large, "s2": small}))))
    (standard,) = gt.export("A>300", study, tmp_path / "a.xml")
    masks = gatingml_masks(standard, [tmp_path / "s0.fcs", tmp_path / "s1.fcs"])
    assert [masks[0]["A>300 [s0, s2]"].sum(), masks[1]["A>300 [s1]"].sum()] == study.count("A>300").tolist()[
        :2
    ]


def test_a_pre_gate_that_flowjo_cannot_draw_is_applied_to_the_copies(tmp_path):
    study = fcs_study(tmp_path / "data", noise(), [0.1])
    exact = Polygon((Dimension("A"), Dimension("B")), ((0, 0), (900, 100), (400, 900)))
    with pytest.warns(gt.GatingWarning, match="only the cells inside"):
        workspace, _ = gt.export("A>400", study.within(exact), tmp_path / "a.wsp")
    assert workspace_masks(workspace)[0]["A>400"].sum() == study.within(exact).count("A>400").sum()
    with pytest.raises(gt.GatingError, match="FlowJo has no gate"):
        gt.export(exact, study, tmp_path / "b.wsp")


def test_every_isac_gate_can_be_written_back(shared, tmp_path):
    source = gt.read_gatingml(shared / "interchange/isac_gates/gml_all_gates.xml", time_step=1)
    names = ["FSC-H", "SSC-H", "FL1-H", "FL2-H", "FL3-H", "FL2-A", "FL4-H", "Time"]
    values = np.float32(10 ** np.random.default_rng(0).uniform(0, 3, (8, 2000)))
    write_fcs(tmp_path / "a.fcs", values, [Channel(name) for name in names])
    study = gt.read_study(tmp_path / "a.fcs")
    gates = [Named(f"All of {key}", p.gate) for key, p in source.by_id.items()]  # their own names repeat
    (standard,) = gt.export(gates, study, tmp_path / "a.xml")
    assert_same_cells(gatingml_masks(standard, [tmp_path / "a.fcs"]), gates, study)
