"""Pre-gates, thresholds, and the ways of keeping them: undo, code and files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gtwidgets as gt
from gtwidgets.gates import Named
from gtwidgets.gates.axes import Linear
from gtwidgets.gates.shapes import Polygon
from gtwidgets.views.labels import percent_text
from gtwidgets.widgets.state.drawn import Drawn
from gtwidgets.widgets.state.threshold_edits import typed_number

NAME = "Ly\"'); raise SystemExit #\n<b>é"
POLYGON = [[0.15, 0.0], [0.7, 0.0], [0.7, 0.5], [0.3, 0.6], [0.15, 0.3]]


@pytest.fixture
def worked(cohort, ask, key):
    """An explorer after a little of everything."""
    explorer = gt.explore(cohort)
    ask(explorer, "gates.draw", places=POLYGON)
    ask(explorer, "gates.rewrite", key=key(explorer, "Gate 1"), text=NAME)
    ask(explorer, "gates.plot", x="FSC-H", y="Viability")
    ask(explorer, "gates.draw", places=[[0.9, 0.55], [0.1, 0]])
    ask(explorer, "gates.write", text="CD3+")
    ask(explorer, "thresholds.type", marker="CD3", text="1,234.5")
    ask(explorer, "thresholds.move", marker="CD38", place=0.6, done=True, by="batch", sample=cohort.names[0])
    ask(explorer, "thresholds.add_second", marker="CD25")
    ask(explorer, "samples.include", sample=cohort.names[1], included=False)
    ask(explorer, "markers", markers=["CD4", "CD8", "CD25", "CD25hi", "CD38", "HLA-DR"])
    ask(explorer, "compare", case="control", control="case")
    ask(explorer, "depth", depth=2)
    ask(explorer, "tree.prune", limit="min_percent", text="0.5%")
    ask(explorer, "tree.select", gates=[["CD25hi+", "CD4+"]])
    return explorer


def assert_same(tree, expected):
    assert tree.study.pre_gates == expected.study.pre_gates
    pd.testing.assert_frame_equal(tree.study.thresholds, expected.study.thresholds, check_exact=True)
    pd.testing.assert_frame_equal(tree.samples, expected.samples)
    pd.testing.assert_frame_equal(tree.nodes, expected.nodes, check_exact=True)
    assert len(tree)


def test_code_rebuilds_everything_and_can_be_run_twice(worked, cohort):
    names = {"gt": gt, "study": cohort}
    for _ in range(2):
        exec(worked.to_code(), names)
        assert_same(names["tree"], worked.tree)
    assert_same(names["pruned"], worked.pruned)
    assert names["selected"] == worked.selected
    assert str(names["gated"].pre_gates[0]) == NAME


def test_code_repeats_what_was_done_before_the_explorer_opened(cohort):
    gated = cohort.within("Viability- CD3+")
    explored = gated.with_thresholds({"CD4": 900}).select(sample=cohort.names[1:]).within(gated.gate("CD8-"))
    explorer = gt.explore(gt.grow_tree(explored, "case", "control", depth=2))
    for study in (cohort, gated, explored):
        exec(explorer.to_code(), names := {"gt": gt, "study": study})
        assert_same(names["tree"], explorer.tree)


def test_numpy_numbers_and_infinite_limits_reach_code_and_files(cohort, tmp_path):
    tree = gt.grow_tree(cohort, "case", "control", depth=np.int64(2), min_delta=np.float32(0.1))
    pruned = tree.prune(max_entropy=np.inf, min_enrichment=-np.inf)
    explorer = gt.explore(pruned)
    explorer.load(explorer.save(tmp_path / "analysis.json"))
    exec(explorer.to_code(), names := {"gt": gt, "study": cohort})
    assert_same(names["pruned"], pruned)


def test_code_refuses_a_study_that_lacks_a_gate_it_cannot_write(cohort):
    explored = cohort.within(Named("T cells", cohort.gate("CD3+")))
    explorer = gt.explore(explored)
    exec(explorer.to_code(), names := {"gt": gt, "study": explored})
    assert_same(names["tree"], explorer.tree)
    with pytest.raises(gt.GatingError, match="cannot rebuild T cells"):
        exec(explorer.to_code(), {"gt": gt, "study": cohort})


def test_a_file_keeps_given_thresholds_and_tells_of_another_study(cohort, tmp_path):
    explored = cohort.within("CD3+").with_thresholds({"CD4": 900}).select(sample=cohort.names[1:])
    path, explorer = gt.explore(explored).save(tmp_path / "analysis.json"), gt.explore(cohort)
    with pytest.warns(gt.GatingWarning, match=rf"began from CD3\+.*two has {cohort.names[0]}"):
        explorer.load(path)
    assert explorer.study.given["CD4"] == 900
    assert not explorer.setup_panel["tuned"]
    again = gt.explore(cohort)
    again.load(explorer.save(path))
    assert again.study.given["CD4"] == 900 and not again.setup_panel["tuned"]


@pytest.mark.parametrize("action", ["gates.draw", "samples.include"])
def test_pre_gates_and_samples_left_out_make_p_values_exploratory(cohort, ask, action):
    explorer = gt.explore(cohort)
    assert "exploratory" not in explorer.to_code()
    drawn, left_out = {"places": POLYGON}, {"sample": cohort.names[0], "included": False}
    ask(explorer, action, **(drawn if action == "gates.draw" else left_out))
    assert explorer.setup_panel["tuned"] and "exploratory" in explorer.to_code()


def test_a_polygon_goes_into_a_workspace_whose_samples_have_different_axes(shared, ask, key, tmp_path):
    source = shared / "data" / "ics_spectral" / "FlowJoWSP_OpenedCopy.wsp"
    study = gt.read_study(source, population="Tcells")
    explorer = gt.explore(study)
    ask(explorer, "show", tab="gates")
    ask(explorer, "gates.plot", x="Time", y="CD8")  # the workspace's time axis is a thousand times too long
    assert explorer.gating_panel["quadrants"][1]["percent"][0] != "0%"
    ask(explorer, "gates.plot", x="CD4", y="CD8")
    ask(explorer, "gates.draw", places=[[0, 0], [0, 1], [1, 1], [1, 0]])
    assert explorer.study.samples["cells"].equals(study.samples["cells"])
    ask(
        explorer,
        "gates.reshape",
        key=key(explorer, "Gate 1"),
        places=[[0.5, 0], [0.55, 0.5], [1, 0.6], [1, 0]],
    )
    explorer.selected = "CD69+"
    (tmp_path / "new.wsp").write_bytes(ask(explorer, "export", name="new", suffix="wsp", into=True)[1])
    written = gt.read_study(tmp_path / "new.wsp", population="Gate 1", files=source.parent)
    cells = explorer.study.samples["cells"]
    assert written.samples["cells"].tolist() == cells.tolist()
    assert (cells > 0).all() and (cells < study.samples["cells"]).all()
    exec(explorer.to_code(), names := {"gt": gt, "study": study})
    assert_same(names["tree"], explorer.tree)


def test_a_polygon_on_an_axis_with_a_gain_holds_the_cells_that_it_was_drawn_around(cohort):
    on, counts = tuple(cohort.panel.find(name).dimension for name in ("FSC-A", "SSC-A")), []
    for gain in (1, 0.25):
        drawn = Drawn.at("Cells", "FSC-A", "SSC-A", [Linear(0, 2**18 * gain, gain)] * 2, POLYGON)
        counts.append(cohort.count(drawn.gate(cohort)).tolist())
    assert counts == [cohort.count(Polygon(on, drawn.points, (Linear(0, 2**18),) * 2, 256)).tolist()] * 2
    assert all(counts[0])


def test_undo_and_redo_walk_the_whole_history(worked, cohort, ask):
    final, steps = worked.tree, 0
    while worked.setup_panel["can_undo"]:
        worked.undo()
        steps += 1
    assert steps == 12
    assert worked.study is cohort
    for _ in range(steps):
        worked.redo()
    assert_same(worked.tree, final)
    worked.undo()
    ask(worked, "depth", depth=1)
    assert not worked.setup_panel["can_redo"]


def test_a_saved_analysis_opens_as_it_was(worked, cohort, ask, tmp_path):
    path = worked.save(tmp_path / "analysis.json")
    assert ask(worked, "save") == ("analysis.json", path.read_bytes())
    from_disk, from_browser = gt.explore(cohort), gt.explore(cohort)
    from_disk.load(path)
    ask(from_browser, "open", name="mine.json", text=path.read_text("utf-8"))
    for explorer in (from_disk, from_browser):
        assert_same(explorer.pruned, worked.pruned)
        assert explorer.selected == worked.selected
    worked.save(path)
    path.write_text("my notes")
    with pytest.raises(gt.GatingError, match="may hold your own work"):
        worked.save(path)
    assert path.read_text() == "my notes"

    theirs = worked.save(path, overwrite=True).rename(path.with_name("theirs.json"))
    fresh = gt.explore(cohort)
    with pytest.raises(gt.GatingError, match="may hold your own work"):
        fresh.save(theirs)
    fresh.load(theirs)
    fresh.set_thresholds({"CD4": 1234.25})
    assert "1234.25" in fresh.save(theirs).read_text("utf-8")


def test_a_version_1_file_opens():
    """The file was saved by the first release, and must never be changed."""
    rng = np.random.RandomState(0)  # whose stream is fixed for good
    cells = pd.DataFrame(rng.randint(0, 1000, (4000, 4)) + 0.5, columns=["A", "B", "C", "D"])
    cells["sample"] = np.repeat(list("pqrst"), 800)
    sheet = pd.DataFrame({"sample": list("pqrst"), "group": list("xxyyy"), "batch": list("12121")})
    explorer = gt.explore(gt.Study.from_frame(cells, sheet))
    explorer.load(Path(__file__).with_name("analysis_v1.json"))
    study, tree = explorer.study, explorer.tree
    assert list(map(str, study.pre_gates)) == ["Cells", "Gate 1", "A+"]
    assert study.thresholds.loc["q"].to_dict() == {"A": 200.0, "B": 450.0, "C": 600.0, "D": 1096.0}
    assert study.samples["cells"].to_dict() == {"p": 623, "q": 642, "r": 635, "s": 640}
    assert (tree.case, tree.markers, tree.settings.depth) == ("x", ["B", "C", "D"], 2)
    assert explorer.pruned.limits.min_percent == 0.5
    assert list(map(str, explorer.selected)) == ["B+ C-"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "newer gtwidgets"),
        ({"format": "other"}, "not a saved analysis"),
        ({"pre_gates": [{"name": "a"}]}, "it lacks"),
        ({"selected": [[1]]}, "not a list of names"),
        ({"thresholds": {"CD99": 1}}, "does not fit this study. There is no marker 'CD99'"),
        ({"left_out": ["nobody"]}, "No sample has the sample 'nobody'"),
        ({"case": "WNV"}, "No sample has the group 'WNV'"),
        ({"settings": {"depth": "deep"}}, "must be a whole number"),
        ({"pruning": {"min_percent": "some"}}, "damaged"),
        ({"pruning": {"min_percent": float("nan")}}, "holds NaN as a number"),
        ({"thresholds": {"CD4": 10**400}}, "damaged"),
        ({"thresholds": {"CD4": {"nobody": 1}}}, "has no value for"),
    ],
)
def test_a_wrong_file_is_refused_and_changes_nothing(cohort, ask, change, message):
    explorer = gt.explore(cohort)
    saved = json.loads(ask(explorer, "save")[1])
    ask(explorer, "open", name="a.json", text=json.dumps(saved | change), fails=message)
    assert explorer.study is cohort and not explorer.setup_panel["can_undo"]


def test_a_drag_keeps_the_differences_between_batches(cohort, ask):
    first, second = cohort.sheet["batch"].unique()
    explorer = gt.explore(cohort.with_thresholds({"CD4": {first: 1000, second: 1500}}))
    ask(explorer, "show", tab="thresholds")

    def places():
        return np.array(
            next(c for c in explorer.review_panel["cards"] if c["name"] == "CD4")["cuts"][0]["places"]
        )

    before = places()
    ask(explorer, "thresholds.move", marker="CD4", place=before.min() + 0.1, done=True)
    assert places() - before == pytest.approx(0.1, abs=2e-3)
    before = places()
    ask(explorer, "thresholds.move", marker="CD4", place=0.3, done=True, by="sample", sample=cohort.names[2])
    assert np.flatnonzero(places() != before).tolist() == [2]
    ask(explorer, "thresholds.reset", marker="CD4")
    assert set(explorer.study.thresholds["CD4"]) == {1000, 1500}


def test_thresholds_come_from_controls_and_estimates(cohort, ask):
    explorer = gt.explore(cohort)
    ask(explorer, "thresholds.percentile", marker="CD4", text="90", control=cohort.names[0])
    assert explorer.study.count("CD4+").iloc[0] == 150
    assert "has a positive population of CD4" in explorer.notice
    ask(explorer, "thresholds.estimate", marker="CD4")
    assert explorer.study.given["CD4"] == gt.estimate_thresholds(cohort, markers=["CD4"])["CD4"]
    explorer.set_thresholds({"cd8": 77})
    assert explorer.study.given["CD8"] == 77


def test_doubts_follow_the_thresholds(cohort, ask):
    explorer = gt.explore(cohort)
    ask(explorer, "show", tab="thresholds")
    seen = []
    for text in ("1500", "12000"):
        ask(explorer, "thresholds.type", marker="CD4", text=text)
        seen.append({card["name"]: card["cuts"][0]["doubt"] for card in explorer.review_panel["cards"]})
        assert seen[-1] == gt.review_thresholds(explorer.study)["doubt"].to_dict()
    assert seen[0]["CD4"] != seen[1]["CD4"]


def test_quadrants_count_exactly_and_a_pre_gate_follows_its_threshold(cohort, ask):
    explorer = gt.explore(cohort)
    ask(explorer, "gates.plot", x="CD3", y="SSC-A")
    ask(explorer, "gates.line", axis=1, text="50k")
    quadrant = explorer.gating_panel["quadrants"][1]
    assert quadrant["gate"] == "CD3+ SSC-A<=50000"
    expected = cohort.select(group="case").count(quadrant["gate"]).mean() / 15
    assert quadrant["percent"][0] == percent_text(expected)
    ask(explorer, "gates.write", text=quadrant["gate"])
    ask(explorer, "thresholds.type", marker="CD3", text="5000")
    assert explorer.study.samples["cells"].tolist() == cohort.count("CD3>5000 SSC-A<=50000").tolist()


@pytest.mark.parametrize("places", [[[0, 0], [1, 1]], [[0, 0], [1, 0], [1, 1], [0, 1]]])
def test_a_gate_around_the_whole_plot_takes_in_the_cells_piled_on_its_edges(cohort, ask, places):
    explorer = gt.explore(cohort)
    ask(explorer, "gates.plot", x="CD3", y="FSC-A")
    ask(explorer, "gates.draw", places=places)
    assert explorer.study.samples["cells"].eq(1500).all()


def test_the_strategy_gives_each_level_s_percent_of_parent(worked, ask):
    ask(worked, "show", tab="strategy")
    last, study = worked.strategy_panel["stages"][-1], worked.study.select(group="control")
    assert [stage["name"] for stage in worked.strategy_panel["stages"]][1:3] == ["Gate 1", "CD3+"]
    assert last["percent"][0] == percent_text(
        (100 * study.count(worked.selected[0]) / study.samples.cells).mean()
    )
    cells = worked.study.count(worked.selected[0]).sum()
    assert (last["cells"], len(last["backgate"])) == (f"{cells:,} cells", 2 * cells)


def test_numbers_are_read_as_typed_or_refused():
    typed = {"1,500": 1500, " −2.5K": -2500, "1.5e3": 1500, "1,234,567.5": 1234567.5, "99.5%": 99.5}
    assert {text: typed_number(text, "It") for text in typed} == typed
    for text in ("1,5", "0,500", "1.500,2", "nan", "inf", "", "k"):
        with pytest.raises(gt.GatingError, match="must be a number"):
            typed_number(text, "It")
