import random
import re
import warnings

import fcs_by_hand
import numpy as np
import pytest
from made_workspace import (
    CHANNELS,
    SPILL,
    above,
    boolean,
    dimension,
    matrix,
    node,
    sample,
    write_fcs,
    write_workspace,
)

import gtwidgets as gt
from gtwidgets.gates.axes import Biex
from gtwidgets.interchange import populations, xml
from gtwidgets.interchange.markup import vertex_tags
from gtwidgets.samples.sample import Sample

pytestmark = pytest.mark.filterwarnings("error::gtwidgets.GatingWarning")


def counts_of(folder, *nodes, **options):
    """The counts by population, after checking that each population's Gate holds as many cells."""
    workspace = gt.read_workspace(write_workspace(folder / "w.wsp", sample("a.fcs", *nodes, **options)))
    counts = workspace.counts().set_index("population")["count"].dropna().to_dict()
    cells = Sample("a", workspace.located[workspace.entries[0]].source)
    assert cells.count([workspace.gate(path) for path in counts]).tolist() == list(counts.values())
    return counts


@pytest.mark.parametrize(
    ("pattern", "stored"),
    [
        ("data/ics_spectral/*OpenedCopy.wsp", 114),
        ("interchange/flowsom/*.wsp", 15),
        ("interchange/diamond/*.wsp", 7),
        ("interchange/line/*.wsp", 3),
    ],
)
def test_counts_equal_flowjos(shared, pattern, stored):
    tables = [gt.read_workspace(path).counts().dropna() for path in shared.glob(pattern)]
    assert sum((table["count"] == table["stored_count"]).sum() for table in tables) == stored
    assert sum(map(len, tables)) == stored


def test_workspaces_open_without_their_files(shared):
    paths = [*shared.glob("interchange/eight_colour/*.wsp"), *shared.glob("interchange/flowjo_shapes/*.wsp")]
    assert len(paths) == 9
    for path in paths:
        workspace = gt.read_workspace(path)
        with pytest.warns(gt.GatingWarning) as caught:
            assert workspace.counts()["count"].isna().all()
        assert "was not found" in str(caught[-1].message)
        assert len(workspace.skipped) == (4 if path.stem == "flowjo_example_2" else 0)
        assert all("CurlyQuad" in why for why in workspace.skipped.values())
        assert workspace.populations[0] in repr(workspace)


def test_samples_groups_keywords_and_axes(shared):
    workspace = gt.read_workspace(shared / "interchange/eight_colour/8_color_ICS.wsp")
    assert workspace.groups["DEN"] == workspace.samples["file"].tolist()
    assert workspace.keywords.loc["101_DEN084Y5_15_E01_008_clean.fcs", "$TOT"] == "290172"
    assert isinstance(
        gt.read_workspace(shared / "interchange/flowsom/gating.wsp").entries[0].axes["PE-A"], Biex
    )


def test_booleans_and_negated_gates(tmp_path, monkeypatch):
    monkeypatch.setattr(populations, "_BLOCK_EVENTS", 300)
    size, a, b, _ = (write_fcs(tmp_path / "a.fcs") >= 400).T
    counts = counts_of(
        tmp_path,
        boolean("Or", "early", ["big/neither", "big/A"]),
        node(
            "big",
            above("FSC-A", 400),
            boolean("Not", "neither", ["big/either"], node("small", above("FSC-A", 400, inside=0))),
            boolean("Or", "either", ["big/A", "B"]),
            boolean("And", "both", ["big/A", "B"]),
            node("A", above("A", 400)),
        ),
        node("B", above("B_2", 400, inside=0)),
    )
    assert counts == {
        "early": (size & (a | b)).sum(),
        "big": size.sum(),
        "big/neither": (size & ~a & b).sum(),
        "big/neither/small": 0,
        "big/either": (size & (a | ~b)).sum(),
        "big/both": (size & a & ~b).sum(),
        "big/A": (size & a).sum(),
        "B": (~b).sum(),
    }


def test_compensated_and_plain_names_stay_apart_and_time_is_in_seconds(tmp_path):
    values = write_fcs(tmp_path / "a.fcs", SPILL="2,A,B/2,1,0.9,0,1")
    compensated = values[:, 1:3] @ np.linalg.inv(SPILL)
    gates = [node("c", above("[B_2]", 300)), node("p", above("B_2", 300)), node("t", above("Time", 2.5))]
    assert counts_of(tmp_path, *gates, spill=matrix(settings='prefix="[" suffix="]"')) == {
        "c": (compensated[:, 1] >= 300).sum(),
        "p": (values[:, 2] >= 300).sum(),
        "t": (values[:, 3] >= 250).sum(),
    }


@pytest.mark.parametrize(("datatype", "limit"), [("I", 100), ("F", 400)])
def test_gates_on_linear_integers_are_divided_by_the_gain_as_the_events_are(tmp_path, datatype, limit):
    described = sample("a.fcs", node("g", above("A", 400)), keywords={"$DATATYPE": datatype, "$P2G": 4})
    workspace = gt.read_workspace(write_workspace(tmp_path / "w.wsp", described))
    assert workspace.gate("g").gate.limits == [(limit, np.inf)]


def test_spectral_matrix_is_solved_by_least_squares(tmp_path):
    values, rows = write_fcs(tmp_path / "a.fcs"), np.array([[1, 0.3, 0.1], [0.2, 1, 0.6]])
    dyes = np.linalg.lstsq(rows.T, values[:, :3].T.astype(float))[0]
    spill = matrix(rows, ("FITC", "PE"), ("FSC-A", "A", "B_2"), 'spectral="1"')
    assert counts_of(tmp_path, node("g", above("Comp-PE", 500)), spill=spill) == {"g": (dyes[1] >= 500).sum()}


def test_what_cannot_be_evaluated_is_named_and_the_rest_loads(tmp_path):
    write_fcs(tmp_path / "a.fcs")
    nodes = [
        node("plug-in", "", node("child", above("A", 1)), tag="ExternalPopNode"),
        node("derived", above("tSNE_1", 1)),
        node("singular", above("Comp-A", 1)),
        node("junk", above("A", "many")),
        boolean("Or", "stale", ["gone", "fine"]),
        boolean("Not", "yin", ["yang"]),
        boolean("Not", "yang", ["yin"]),
        node("twin", above("A", 1)),
        node("twin", above("A", 2)),
        node("fine", above("A", -1)),
    ]
    with pytest.warns(gt.GatingWarning, match="'plug-in', 'child', 'derived', .*'twin'"):
        assert counts_of(tmp_path, *nodes, spill=matrix(np.ones((2, 2)))) == {"fine": 1000}
    with pytest.raises(gt.GatingError, match="plug-in cannot be evaluated. It has no drawn gate"):
        gt.read_workspace(tmp_path / "w.wsp").gate("child")


def test_a_count_that_differs_from_the_stored_one_is_a_warning(tmp_path):
    write_fcs(tmp_path / "a.fcs")
    with pytest.warns(gt.GatingWarning, match="all in a.fcs has 1,000 cells here and 999 there"):
        counts_of(tmp_path, node("all", above("A", -1), count=999))


def test_populations_are_found_by_the_end_of_their_path(tmp_path):
    tree = [node(name, above("A", 1), node("IFN/IL2", above("A", 2))) for name in ("CD4", "CD8")]
    workspace = gt.read_workspace(
        write_workspace(tmp_path / "w.wsp", sample("a.fcs", node("T", above("A", 0), *tree)))
    )
    assert [workspace.find(text) for text in (" cd4 ", "CD8/IFN/IL2", "/T")] == [
        "T/CD4",
        "T/CD8/IFN/IL2",
        "T",
    ]
    with pytest.raises(gt.GatingError, match="could mean T/CD4/IFN/IL2, T/CD8/IFN/IL2"):
        workspace.find("IFN/IL2")
    with pytest.raises(gt.GatingError, match="Did you mean 'CD4'"):
        workspace.find("CD4+")


def found(folder, *samples, files=None):
    table = gt.read_workspace(write_workspace(folder / "w.wsp", *samples), files).samples
    return [row.note or row.path.relative_to(folder).as_posix() for row in table.itertuples()]


def test_files_are_found_by_any_name_or_by_their_start_time(tmp_path):
    for name in ("a b.fcs", "deep/er/B.FCS", "c.fcs", "day1/same.fcs", "day2/same.fcs"):
        write_fcs(tmp_path / name)
    write_fcs(tmp_path / "renamed.fcs", fil="old.fcs", btim="10:11:12")
    assert found(
        tmp_path,
        sample("file:/C:/Users/x/a%20b.fcs"),
        sample("file:////server/share/stale.fcs", name="b.fcs"),
        sample("", keywords={"$FIL": "c.fcs"}),
        sample("file:/old/day2/same.fcs"),
        sample("file:/old/day1/same.fcs"),
        sample("old.fcs", keywords={"$FIL": "old.fcs", "$BTIM": "10:11:12"}),
    ) == ["a b.fcs", "deep/er/B.FCS", "c.fcs", "day2/same.fcs", "day1/same.fcs", "renamed.fcs"]
    assert found(tmp_path, sample("same.fcs"), files=tmp_path / "day2") == ["day2/same.fcs"]


def test_a_doubtful_file_is_never_used(tmp_path):
    for name in ("short.fcs", "1/twice.fcs", "2/twice.fcs", "tube.fcs"):
        write_fcs(tmp_path / name)
    write_fcs(tmp_path / "other.fcs", btim="09:00:00")
    notes = found(
        tmp_path,
        sample("short.fcs", events=1001),
        sample("twice.fcs"),
        sample("other.fcs", keywords={"$BTIM": "10:00:00"}),
        sample("file:/donor1/tube.fcs"),
        sample("file:/donor2/tube.fcs"),
    )
    causes = [
        "1,001 events in the workspace",
        "any of 2 files",
        "acquired at 10:00:00",
        *["another sample"] * 2,
    ]
    assert [cause in note for cause, note in zip(causes, notes, strict=True)] == [True] * 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not whole XML"),
        ('<Workspace version="20.0"><SampleList>', "not whole XML"),
        ("<bdfacs/>", "not a FlowJo workspace"),
        ('<Workspace version="1.61"/>', "save it again"),
        ('<!DOCTYPE w [<!ENTITY e "x">]><Workspace version="20.0">&e;</Workspace>', "DOCTYPE"),
        ("<a>" * 300 + "</a>" * 300, "nested more than 256 deep"),
    ],
    ids=range(6),
)
def test_other_files_are_refused_by_name(tmp_path, text, message):
    (tmp_path / "w.wsp").write_text(text)
    with pytest.raises(gt.GatingError, match=rf"w\.wsp.*{message}"):
        gt.read_workspace(tmp_path / "w.wsp")


@pytest.mark.parametrize("limit", ["MAX_XML_BYTES", "MAX_XML_ITEMS"])
def test_xml_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(xml, limit, 20)
    with pytest.raises(gt.GatingError, match="past the limit"):
        gt.read_workspace(write_workspace(tmp_path / "w.wsp", sample("a.fcs")))


def test_booleans_that_double_at_every_step_are_cut_off(tmp_path):
    chain = [boolean("Or", f"g{n + 1}", [f"g{n}"] * 2) for n in range(2000)]
    path = write_workspace(tmp_path / "w.wsp", sample("a.fcs", node("g0", above("A", 1)), *chain))
    skipped = gt.read_workspace(path).skipped
    assert "g10" not in skipped
    assert "more than 100,000 parts" in skipped["g2000"]


def test_damaged_workspaces_give_counts_or_a_gating_error(shared, tmp_path):
    dice, tables = random.Random(0), 0
    junk = ["", "0", "-1", "1e308", "-1e308", "NaN", "Infinity", "x", "1e-320", "99999999999"]
    for name in ("simple_poly_and_rect_v2_poly50.wsp", "single_ellipse_51_events.wsp"):
        text = (shared / "interchange/line" / name).read_text(encoding="utf-8")
        pattern = r'(?:value|name|Range|Resolution|gain|count|uri|min|max)="([^"]*)"'
        places = list(re.compile(pattern).finditer(text, text.index("<SampleList")))
        for _ in range(100):
            damaged = text
            for place in sorted(dice.sample(places, 4), key=lambda match: -match.start()):
                damaged = damaged[: place.start(1)] + dice.choice(junk) + damaged[place.end(1) :]
            (tmp_path / "w.wsp").write_text(damaged, encoding="utf-8")
            with warnings.catch_warnings(action="ignore"):
                tables += len(gt.read_workspace(tmp_path / "w.wsp", shared / "interchange/line").counts()) > 0
    assert tables == 200


def test_linear_integers_on_a_log_axis_are_named_as_the_cause(tmp_path):
    fcs_by_hand.write(tmp_path / "a.fcs", np.arange(4000, dtype="<u2").reshape(1000, 4) % 1024, CHANNELS)
    log = '<transforms:log transforms:offset="1" transforms:decades="3">'
    log += '<data-type:parameter data-type:name="A"/>'
    text = sample("a.fcs", node("mid", above("A", 30), count=520))
    text = text.replace("</Transformations>", f"{log}</transforms:log></Transformations>")
    with pytest.warns(gt.GatingWarning, match="linear integers but drawn on a log axis") as caught:
        gt.read_workspace(write_workspace(tmp_path / "a.wsp", text)).counts()
    assert "save it again" not in str(caught[0].message)


def test_an_ellipse_that_differs_does_not_blame_the_workspace(tmp_path):
    write_fcs(tmp_path / "a.fcs")
    edge = vertex_tags([(150, 190), (230, 190), (190, 170), (190, 210)])
    ellipse = f"{dimension('A')}{dimension('B_2')}<gating:edge>{edge}</gating:edge>"
    round_ = node("round", f"<Gate><gating:EllipsoidGate>{ellipse}</gating:EllipsoidGate></Gate>")
    path = write_workspace(tmp_path / "a.wsp", sample("a.fcs", round_, boolean("Not", "rest", ["round"])))
    path.write_text(path.read_text().replace('"rest" count="-1"', '"rest" count="1"'))
    with pytest.warns(gt.GatingWarning, match="ellipses are approximate") as caught:
        gt.read_study(path, population="rest")
    assert not any("save it again" in str(warning.message) for warning in caught)
