"""What FlowJo 11, FACSChorus and importers of Gating-ML are reported to need."""

import warnings
import zipfile
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np
import pandas as pd
import pytest
from flowkit_oracle import assert_same_cells, random_gates, workspace_masks
from lxml import etree

import gtwidgets as gt
from gtwidgets.gates import Dimension, Named, Or, Spillover
from gtwidgets.gates.shapes import Polygon, Rectangle
from gtwidgets.interchange.fcs_writer import write_fcs
from gtwidgets.interchange.flowjo.links import full_link
from gtwidgets.interchange.hierarchy import plan
from gtwidgets.interchange.xml import GATING
from gtwidgets.samples.source import Channel

MARKERS = [f"M{n}" for n in range(30)]


def frame_study(columns):
    cells = pd.DataFrame(columns).assign(sample="one")
    return gt.Study.from_frame(cells, transformed=False, clean=False)


@pytest.fixture(scope="module")
def study():
    values = np.random.default_rng(0).normal(0, 500, (len(MARKERS), 2000))
    return frame_study(dict(zip(MARKERS, values, strict=True))).with_thresholds(dict.fromkeys(MARKERS, 1.0))


@pytest.mark.parametrize("pre_gates", [[], ["M0+", "M1+ or M2+", "not (M3+ M4+)", "M5>-600"]])
def test_every_cell_is_reached_without_a_boolean_population(study, tmp_path, pre_gates):
    for text in pre_gates:
        study = study.within(Named(text, study.gate(text)))
    forms = random_gates(study, 64, markers=MARKERS[:8])
    gates = [*forms[:5], *forms[30:34], ~(forms[4] | forms[5]), Named("Mine", forms[0] & forms[1])]
    with warnings.catch_warnings(action="error", category=gt.GatingWarning):
        path = gt.export(gates, study, tmp_path / "a.wsp")[0]
    tree = etree.parse(path)
    unions = {node.get("name"): node for node in tree.iter("OrNode")}
    assert len(unions) > 3 and not tree.xpath("//OrNode//Population | //NotNode | //AndNode")
    parts = {
        name: [part.get("name").split("/")[-1] for part in node.iter("Dependent")]
        for name, node in unions.items()
    }
    for node in unions.values():
        node.getparent().remove(node)
    tree.write(path)
    (masks,) = workspace_masks(path)
    masks |= {name: np.any([masks[part] for part in own], axis=0) for name, own in parts.items()}
    assert_same_cells([masks], gates, study)


def test_what_narrows_a_union_is_drawn_under_each_part(study):
    hierarchy = plan(study.gates("M2+"), study.within("M0+ or M1+"))
    assert list(map(repr, hierarchy.levels)) == [
        "M0+",
        "M1+",
        "(M0+) or (M1+)",
        "M0+/M2+ (2)",
        "M1+/M2+ (3)",
        "M2+",
    ]
    assert [level.pre_gate for level in hierarchy.levels] == [True] * 3 + [False] * 3


@pytest.mark.parametrize("name", ["a.wsp", "a.xml"])
@pytest.mark.parametrize("markers", [6, 30])
def test_the_complement_of_ten_gates(study, tmp_path, name, markers):
    texts = [
        " ".join(f"M{(3 * n + k) % markers}{'+-'[(n + k * n // 2) % 2]}" for k in range(3)) for n in range(10)
    ]
    rest = Named("The rest", ~Or(tuple(study.gates(texts))))
    with warnings.catch_warnings(record=True, action="always") as caught:
        path = gt.export(rest, study, tmp_path / name)[0]
    assert any("needed for The rest" in str(w.message) for w in caught) == (markers == 30 and name == "a.wsp")
    read = gt.read_workspace(path) if name == "a.wsp" else gt.read_gatingml(path)
    assert study.count(read.gate("The rest")).sum() == study.count(rest).sum() > 100


def test_links_to_other_drives_and_shares():
    paths = [
        PureWindowsPath(r"\\server\share\a b.fcs"),
        PureWindowsPath(r"D:\x\a.fcs"),
        PurePosixPath("/x/a.fcs"),
    ]
    assert list(map(full_link, paths)) == [
        "file:////server/share/a%20b.fcs",
        "file:/D:/x/a.fcs",
        "file:/x/a.fcs",
    ]


@pytest.fixture
def recorded(tmp_path):
    keywords = {
        "$FIL": "7.fcs",
        "$DATE": "1-MAY-2020",
        "$BTIM": "10:00:00",
        "$ETIM": "10:01:00",
        "GUID": "x-1",
    }
    values = np.float32(np.random.default_rng(0).uniform(0, 5000, (3, 500)))
    matrix = Spillover(("A", "B"), ("A", "B"), ((1.0, 0.1), (0.0, 1.0)))
    channels = list(map(Channel, ["A", "B", "Time"]))
    write_fcs(
        tmp_path / "a.fcs", values, channels, spillover=matrix, keywords=keywords | {"$TIMESTEP": "0.01"}
    )
    return gt.read_study(tmp_path / "a.fcs", clean=False), keywords


def test_flowjo_can_pair_a_file_whose_link_has_failed(recorded, tmp_path):
    study, keywords = recorded
    (path,) = gt.export("A>5", study, tmp_path / "a.wsp")
    assert gt.read_workspace(path).entries[0].keywords.items() >= (keywords | {"$TOT": "500"}).items()


def test_gates_that_flowjo_may_misread_carry_their_counts(recorded, tmp_path):
    study, corners = recorded[0], [(10, 10), (4000, 100), (900, 4000)]
    curved = gt.polygon(study, "A", "B", corners, "Curved", (gt.Logicle(), gt.Logicle()))
    with pytest.warns(gt.GatingWarning, match="FlowJo 11 .* such as Curved"):
        (path,) = gt.export(["Time>1000", curved, "A>500"], study, tmp_path / "a.wsp")
    counts = study.counts(["Time>1000", curved]).iloc[0]
    expected = [*(f"{count} cells in gtwidgets" for count in counts), ""]
    assert etree.parse(path).xpath("//Population/@annotation") == expected


@pytest.mark.parametrize("gain", [0.01, 1])
def test_time_follows_the_workspaces_own_unit(recorded, tmp_path, gain):
    (first,) = gt.export("A>5", recorded[0], tmp_path / "a.wsp")
    tree = etree.parse(first)
    (axis,) = tree.xpath("//*[@gain='0.01']")
    axis.attrib.update({"gain": str(gain), axis.keys()[1]: str(6000 * gain)})
    tree.write(first)
    (second,) = gt.export("Time>1000", recorded[0], tmp_path / "b.wsp", into=first)
    (side, _) = etree.parse(second).xpath("//Population[@name='Time>1000']/Gate/*/*")
    assert float(side.get(f"{GATING}min")) == pytest.approx(1000 * gain)


def test_an_axis_under_the_users_polygon_is_never_changed(recorded, tmp_path):
    study, short = recorded[0], gt.Linear(0, 1000)
    theirs = gt.polygon(study, "A", "B", [(10, 10), (900, 100), (90, 900)], "Theirs", (short, short))
    (first,) = gt.export(theirs, study, tmp_path / "a.wsp")
    with pytest.raises(gt.GatingError, match="your own gates depend on that axis"):
        gt.export("A>3000", study, tmp_path / "b.wsp", into=first)


def test_gatingml_refers_to_the_files_own_matrix(recorded, tmp_path):
    text = gt.export("A>5", recorded[0], tmp_path / "a.xml")[0].read_text()
    assert 'compensation-ref="FCS"' in text and "spectrumMatrix" not in text


@pytest.mark.parametrize("read", [gt.read_study, gt.read_workspace])
def test_a_flowjo_11_file_says_how_to_go_on(tmp_path, read):
    with zipfile.ZipFile(tmp_path / "a.flowjo", "w") as archive:
        archive.writestr("workspace.json", "{}")
    with pytest.raises(gt.GatingError, match="FlowJo 11 workspace.*as FCS files"):
        read(tmp_path / "a.flowjo")


def test_flowjos_reported_rules_at_the_edges():
    on, biex, linear = (Dimension("A"), Dimension("B")), gt.Biex(1000, -10, 2), gt.Linear(0, 1000)

    def inside(gate, a, b=500.0):
        return frame_study({"A": np.float64(a), "B": b}).tubes[0].mask(gate).tolist()

    values = [100, 200, 201, 1500, 2500]
    assert inside(Rectangle(on[:1], ((100, 200),), (linear,)), values) == [1, 1, 0, 0, 0]
    assert inside(Rectangle(on[:1], ((201, 2000),), (linear,)), values) == [0, 0, 1, 1, 1]
    assert inside(Rectangle(on[:1], ((201, 2000),), (biex,)), values) == [0, 0, 1, 1, 0]
    last_bin = float(biex.value(255.5 / 256))
    for right, expected in ((last_bin, [1, 0]), (5000, [1, 1])):
        square = Polygon(on, ((0, 0), (right, 0), (right, 900), (0, 900)), (biex, linear), 256)
        assert inside(square, [last_bin, 5000]) == expected
    slanted = Polygon(on, ((0.001, 0), (1000, 0), (1000, 1000)), (gt.Log(1, 3), linear), 256)
    assert inside(slanted, [1.1, 1.1], [400.0, 600.0]) == [1, 0]


def test_the_sort_sheet_says_when_a_gate_needs_or_and_not(study, tmp_path):
    def sheet(gate):
        return gt.export(gate, study, tmp_path / "a.html")[0].read_text("utf-8")

    corner = gt.rectangle(study, {"M0": (0, None), "M1": (0, None)})
    needs = [
        ("Needs OR" in text, "Needs NOT" in text) for text in map(sheet, [corner, "not (M0+ M1+)", ~corner])
    ]
    assert needs == [(False, False), (True, False), (False, True)]


def test_the_sort_sheet_knows_mass_cytometry(shared, tmp_path):
    study = gt.read_study(shared / "data/bcr_xl")
    sheet = gt.export("pS6>40", study.select(sample=study.names[:2]), tmp_path / "a.html")[0].read_text(
        "utf-8"
    )
    assert "This is mass cytometry" in sheet and "unfit for a live sort: pS6" in sheet
