import anndata
import flowio
import numpy as np
import pandas as pd
import pytest
from fcs_by_hand import write
from lxml import etree

import gtwidgets as gt
from gtwidgets.cli import main
from gtwidgets.exporting import download
from gtwidgets.files import file_stems
from gtwidgets.gates import Named
from gtwidgets.interchange.fcs_writer import write_fcs
from gtwidgets.samples.source import Channel

HOSTILE = '=<b>"x"</b> & ../]]>'


@pytest.fixture(scope="module")
def study():
    cohort = gt.simulate_cohort().select(sample=["case_01", "control_01", "case_02"])
    return cohort.with_thresholds({"CD4": 900, "CD8": {"case_01": 800, "control_01": 850, "case_02": 800}})


@pytest.mark.parametrize(("values", "datatype"), [([0.5, -3, np.nan], "F"), ([0.1, 2**24 + 1, 1e300], "D")])
def test_flowio_reads_fcs_files_exactly(tmp_path, values, datatype):
    table = np.array([values, values[::-1]])
    write_fcs(tmp_path / "a.fcs", table, [Channel("PE/Cy7|A", "IFN-γ"), Channel("Time")])
    data = flowio.FlowData(str(tmp_path / "a.fcs"))
    assert (data.version, data.text["datatype"]) == ("3.1", datatype)
    assert (data.pnn_labels, data.pns_labels) == (["PE/Cy7|A", "Time"], ["IFN-γ", ""])
    np.testing.assert_array_equal(data.as_array(), table.T)


def test_a_written_study_reads_back_the_same(study, tmp_path):
    inside = study.within("CD4+")
    again = gt.read_study(gt.write_study(inside, tmp_path / "cohort"))
    pd.testing.assert_frame_equal(again.to_frame(), inside.to_frame())
    pd.testing.assert_frame_equal(again.thresholds, inside.thresholds)
    assert again.samples["group"].tolist() == inside.samples["group"].tolist()
    with pytest.raises(gt.GatingError, match="already holds"):
        gt.write_study(study, tmp_path / "cohort")


def test_each_gates_cells_as_fcs(study, tmp_path):
    files = gt.export(["CD4+", "CD8+ FSC-A>9"], study, tmp_path / "cells.fcs")
    assert len(files) == 6
    data = flowio.FlowData(str(tmp_path / "cells/CD4+/case_02.fcs"))
    (tube,) = study.select(sample="case_02").tubes
    stored = tube.source.read(data.pnn_labels)[:, tube.mask(study.gate("CD4+"))]
    np.testing.assert_array_equal(data.as_array(preprocess=False), stored.T)
    assert "spillover" in data.text
    with pytest.raises(gt.GatingError, match="nothing to write"):
        gt.export("CD4+ CD4-", study, tmp_path / "none.fcs")


def test_membership(study, tmp_path):
    inside = study.within("CD8-")
    table = gt.membership(["CD4+", inside.with_thresholds({"CD4": 5}).gate("CD4+")], inside)
    assert list(table) == ["sample", "event", "CD4+", "CD4+ (2)"]
    assert table["CD4+"].equals(inside.to_frame()["CD4"] > 900)
    first = table[table["sample"] == "case_01"]
    assert first["event"].tolist() == np.flatnonzero(study.tubes[0].mask(study.gate("CD8-"))).tolist()
    saved = pd.read_csv(gt.export("CD4+", inside, tmp_path / "a.cells.csv")[0])
    assert saved.to_numpy().tolist() == table.iloc[:, :3].to_numpy().tolist()


def test_membership_lines_up_with_the_users_own_rows(tmp_path):
    cells = pd.DataFrame({"sample": list("abbaab"), "A/B": [1.0, 5, 6, 7, 2, 3]}, index=list("uvwxyz"))
    inside = gt.Study.from_frame(cells).within("A/B>1")
    assert (
        gt.membership("A/B<=5", inside, cells["sample"])["A/B<=5"].to_dict()
        == cells["A/B"].between(2, 5).to_dict()
    )
    data = anndata.read_h5ad(gt.export("A/B<=5", inside, tmp_path / "a.h5ad")[0])
    assert data.obs["A_B<=5"].tolist() == (data.X[:, 0] <= 5).tolist()
    assert gt.membership("A/B<=5", inside, data.obs["sample"])["A/B<=5"].equals(data.obs["A_B<=5"])
    with pytest.raises(gt.GatingError, match="1 cells of a"):
        gt.membership("A/B<=5", inside, cells["sample"][:3])


def test_the_sample_table(study, tmp_path):
    table = pd.read_csv(gt.export("CD4+", study, tmp_path / "a.csv")[0], index_col="sample")
    assert table["group"].tolist() == ["case", "case", "control"]
    assert table["CD4+ (cells)"].to_dict() == study.count("CD4+").to_dict()
    np.testing.assert_allclose(table["CD4+ (%)"], 100 * table["CD4+ (cells)"] / table["cells"])


def test_names_stay_text(tmp_path):
    cells = pd.DataFrame({"sample": [HOSTILE, "CON", "con"], "A": [100.5, 2000, 3000]})
    study = gt.Study.from_frame(cells, cells[["sample"]].assign(group=HOSTILE))
    gate, out = Named(HOSTILE, study.gate("A>1")), tmp_path / "out"
    files = [
        f
        for end in ("wsp", "xml", "csv", "cells.csv", "fcs")
        for f in gt.export(gate, study, out / f"a.{end}")
    ]
    assert all(file.resolve().is_relative_to(out.resolve()) for file in files)
    shown = HOSTILE.replace("/", "_")
    assert gt.read_workspace(out / "a.wsp").populations == [shown]
    assert etree.parse(out / "a.xml").findtext(".//name") == shown
    for name in ("a.csv", "a.cells.csv"):
        table = pd.read_csv(out / name)
        assert table["sample"][0] == f"'{HOSTILE}" and table.columns[-1].startswith("'=")
    assert file_stems(["CON", "con", "a/b.", "..", "é" * 300]) == ["_CON", "_con_2", "a_b", "_", "é" * 50]


@pytest.mark.parametrize("name", ["a.wsp", "a.xml", "a.csv", "a.html"])
def test_only_exports_are_replaced_unasked(study, tmp_path, name):
    (tmp_path / name).write_text("my own work")
    with pytest.raises(gt.GatingError, match="may hold your own work"):
        gt.export("CD4+", study, tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["my own work"]
    gt.export("CD4+", study, tmp_path / name, overwrite=True)
    assert "CD4-" in gt.export("CD4-", study, tmp_path / name)[0].read_text("utf-8")


@pytest.mark.parametrize(
    ("gates", "name", "options", "message"),
    [
        ([], "a.wsp", {}, "no gates"),
        ("CD4+", "a.wps", {}, "Did you mean '.wsp'"),
        ("CD4+", "a.xml", {"into": "b.wsp"}, "into"),
        ("CD4+", "a.wsp", {"into": "missing.wsp"}, "Cannot read"),
        ("CD4>1e999", "a.wsp", {}, "smaller number"),
    ],
)
def test_bad_requests(study, tmp_path, gates, name, options, message):
    with pytest.raises(gt.GatingError, match=message):
        gt.export(gates, study, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_gate_that_has_emptied_does_not_keep_its_earlier_cells(study, tmp_path):
    gt.export("CD4+", study, tmp_path / "cells.fcs")
    moved = study.with_thresholds({"CD4": {"case_01": 900, "control_01": 1e9, "case_02": 900}})
    assert set(gt.export("CD4+", moved, tmp_path / "cells.fcs")) == set(tmp_path.rglob("*.fcs"))
    (tmp_path / "cells/CD4+/control_01.fcs").write_text("mine")
    with pytest.raises(gt.GatingError, match="no cells in control_01, so the earlier"):
        gt.export("CD4+", moved, tmp_path / "cells.fcs")


def test_each_format_keeps_its_own_copies(tmp_path):
    study = gt.read_study(write(tmp_path / "a.fcs", np.arange(20).reshape(10, 2), keywords={"$P1G": 2}))
    copies = [gt.export("FL1>5", study, tmp_path / name)[1] for name in ("g.wsp", "g.xml")]
    assert copies == [tmp_path / "g_fcs/a.fcs", tmp_path / "g.xml_fcs/a.fcs"]


def test_an_impossible_name_is_a_gating_error(study, tmp_path):
    with pytest.raises(gt.GatingError, match="Cannot write"):
        gt.export("CD4+", study, tmp_path / f"{'x' * 300}.wsp")


def test_an_installed_exporter_is_offered(study, tmp_path, monkeypatch):
    """The files are those that pip leaves in site-packages."""
    (tmp_path / "tally.py").write_text(
        "def write(gates, study, path, prefix=''):\n"
        '    """Cells in all samples."""\n'
        "    path.write_text(prefix + str(study.counts(gates).to_numpy().sum()))\n"
    )
    (info := tmp_path / "tally-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: tally\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[gtwidgets.exporters]\ntally = tally:write\nbad = no:such\nwsp = no:such"
    )
    monkeypatch.syspath_prepend(tmp_path)
    total = study.count("CD4+").sum()
    assert gt.export("CD4+", study, tmp_path / "a.tally", prefix="n=")[0].read_text() == f"n={total}"
    assert download("CD4+", study, "a.tally") == ("a.tally", str(total).encode())
    formats = gt.export_formats()
    assert (formats[".tally"], formats[".wsp"]) == ("Cells in all samples", "FlowJo workspace")
    with pytest.raises(gt.GatingError, match="does not load"):
        gt.export("CD4+", study, tmp_path / "a.bad")
    folder = gt.write_study(gt.simulate().within("m1+ m2-"), tmp_path / "cohort")
    options = "--case case --control control --depth 2 --permutations 9 --format tally --out"
    with pytest.raises(SystemExit, match="0"):
        main(["run", str(folder), *options.split(), str(tmp_path / "out")])
    assert int((tmp_path / "out/gates.tally").read_text()) > 0
