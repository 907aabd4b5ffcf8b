"""The findings: in both directions, with parents and cuts of their own, and never in the way of a drag."""

import threading
from concurrent.futures import CancelledError

import pytest
from evidence.test_repeats import course

import gtwidgets as gt
from gtwidgets.tasks import Background, run_tasks
from gtwidgets.views.evidence import Evidence
from gtwidgets.views.labels import fixed_text, p_text, percent_text, signed

OWN_CUT = {"steps": ["CD8+", {"marker": "CD38", "threshold": 4321.0, "positive": True}], "parent_steps": 1}


@pytest.fixture
def explorer(cleaned):
    return gt.explore(cleaned)


def test_each_finding_is_listed_and_shown_as_the_result_has_it(explorer, ask):
    further = [finding for finding in explorer.result.further() if finding.significant]
    found, rows = [*explorer.result.found(), *further], explorer.list_panel["rows"]
    assert {finding.higher_in for finding in found} == {"case", "control"}
    assert [row["label"] for row in rows] == [signed(finding.name) for finding in found]
    for number, (finding, row) in enumerate(zip(found, rows, strict=True), 1):
        ask(explorer, "tree.select", gates=[row["pick"]])
        shown, tree = explorer.selection_panel, explorer.tree_panel
        assert explorer.selected == [finding.gate]
        assert [dot["value"] for dot in shown["dots"]] == pytest.approx(finding.percent.tolist())
        assert shown["percent"] == row["percent"] == list(map(percent_text, finding.means.values()))
        assert shown["p"] == row["p"] == p_text(finding.p_adjusted)
        assert (shown["enrichment"], shown["entropy"]) == (
            fixed_text(finding.enrichment),
            fixed_text(finding.entropy),
        )
        assert explorer.setup_panel["sides"][tree["side"]] == finding.higher_in
        for node in (node for node in tree["nodes"] if node["key"] == row["key"]):
            assert node["number"] == number and "does not pass" not in node["tip"]


@pytest.mark.parametrize("between_donors", [0.2, 1.5])  # with the latter, only changes from day 0 show
def test_a_finding_at_one_time_point_shows_that_time_point_s_samples(ask, settle, between_donors, tmp_path):
    study = course(0, (0, 1, -1), between_donors)
    explorer = gt.explore(study)
    found, rows = explorer.result.found(), explorer.list_panel["rows"]
    assert len({finding.at for finding in found}) > 1 and len({row["key"] for row in rows}) == len(rows)
    for finding, row in zip(found, rows, strict=False):
        ask(explorer, "tree.select", gates=[row["pick"]])
        shown = explorer.selection_panel
        values = [dot["value"] for dot in shown["dots"] if dot["value"] is not None]
        assert shown["at"] == finding.at and values == pytest.approx(finding.percent.dropna().tolist())
        assert (shown["percent"], shown["p"]) == (row["percent"], row["p"])
    opened = gt.explore(study)
    opened.load(explorer.save(tmp_path / "analysis.json"))
    assert opened.selection_panel == shown
    ask(explorer, "role", role="time", column=None)
    settle(explorer)
    assert explorer.selection_panel["at"] == ""
    assert None not in [dot["value"] for dot in explorer.selection_panel["dots"]]


def test_a_gate_with_a_parent_and_its_own_cut_is_shown_exported_and_kept(explorer, cleaned, ask, tmp_path):
    ask(explorer, "tree.select", gates=[OWN_CUT])
    counts = cleaned.counts(["CD8+ CD38>4321", "CD8+"])
    shown = explorer.selection_panel
    assert (shown["own"], shown["parent"]) == ("CD38>4321", "CD8+")
    assert [dot["value"] for dot in shown["dots"]] == pytest.approx(
        list(100 * counts.iloc[:, 0] / counts["CD8+"])
    )
    steps = {card["name"]: card["steps"] for card in explorer.histogram_panel["cards"] if card["steps"]}
    assert [(step["text"], step["own"]) for step in steps["CD38"]] == [("4,321", True)]
    assert not steps["CD8"][0]["own"] and len(steps) == 2

    (tmp_path / "gates.xml").write_bytes(ask(explorer, "export", name="gates", suffix="xml")[1])
    written = gt.read_gatingml(tmp_path / "gates.xml")
    recounted = cleaned.without_cleaning().counts(map(written.gate, written.populations))
    assert counts.iloc[:, 0].tolist() in recounted.T.to_numpy().tolist()

    exec(explorer.to_code(), names := {"gt": gt, "study": cleaned})
    opened = gt.explore(cleaned)
    opened.load(explorer.save(tmp_path / "analysis.json"))
    assert names["selected"] == opened.selected == explorer.selected
    assert opened.selection_panel == shown


def test_an_own_cut_stays_while_the_parent_s_threshold_is_dragged(explorer, cleaned, ask):
    ask(explorer, "tree.select", gates=[OWN_CUT])
    ask(explorer, "thresholds.move", marker="CD8", place=0.7, done=False)
    during = explorer.selection_panel["dots"]
    ask(explorer, "thresholds.move", marker="CD8", place=0.7, done=True)
    counts = explorer.study.counts(["CD8+ CD38>4321", "CD8+"])
    assert [dot["value"] for dot in during] == pytest.approx(list(100 * counts.iloc[:, 0] / counts["CD8+"]))


def test_one_click_adopts_its_cuts_and_undo_gives_them_back(explorer, ask):
    ask(explorer, "tree.select", gates=[OWN_CUT])
    before, dots = explorer.selected, explorer.selection_panel["dots"]
    ask(explorer, "tree.adopt")
    assert explorer.study.given["CD38"] == 4321 and explorer.selected == before
    assert str(explorer.selected[0]) == "CD8+ CD38+" and explorer.selection_panel["dots"] == dots
    assert not explorer.histogram_panel["adoptable"]
    ask(explorer, "undo")
    assert explorer.selected == before and explorer.histogram_panel["adoptable"]


def test_a_gate_made_at_other_thresholds_keeps_its_number_or_is_refused(explorer, cleaned):
    explorer.selected = cleaned.with_thresholds({"CD8": 777}).gate("CD8+")
    assert str(explorer.selected[0]) == "CD8>777"
    by_sample = {name: 700 + at for at, name in enumerate(cleaned.names)}
    with pytest.raises(gt.GatingError, match="other thresholds by sample"):
        explorer.selected = cleaned.with_thresholds({"CD8": by_sample}).gate("CD8+")


def test_two_cuts_on_one_marker_become_its_two_thresholds(explorer, ask):
    explorer.selected = "CD38>900 CD38<=5000"
    before = explorer.selected
    ask(explorer, "tree.adopt")
    assert explorer.selected == before and str(explorer.selected[0]) == "CD38+ CD38hi-"


def test_a_drag_goes_on_while_the_findings_are_worked_out_and_ends_that_work(
    explorer, ask, settle, monkeypatch
):
    started, ended, release = threading.Event(), [], threading.Event()

    def slow(pruned, asked):
        try:
            run_tasks(lambda _: (started.set(), release.wait(30)), range(200))
        except CancelledError:
            ended.append("cancelled")
            raise

    earlier = explorer.list_panel["rows"]
    ask(explorer, "thresholds.type", marker="CD38", text="900")
    with monkeypatch.context() as patched:
        patched.setattr(Evidence, "of", slow)
        ask(explorer, "tree.settle")
        work = explorer._session.finder._work
        assert started.wait(30) and explorer.list_panel["searching"]
        ask(explorer, "thresholds.move", marker="CD38", place=0.5, done=False)
        assert not work.wait(0)
        assert explorer.list_panel["stale"] and explorer.list_panel["rows"] == earlier
    release.set()
    assert work.wait(30) and ended == ["cancelled"]
    ask(explorer, "thresholds.move", marker="CD38", place=0.5, done=True)
    settle(explorer)
    assert not explorer.list_panel["stale"]


def test_the_tree_stays_if_the_findings_cannot_be_worked_out(cleaned, ask, monkeypatch):
    def refuse(pruned, asked):
        raise gt.GatingError("It needs more memory.")

    monkeypatch.setattr(Evidence, "of", refuse)
    explorer = gt.explore(cleaned)
    ask(explorer, "tree.select", gates=[["CD8+"]])
    assert explorer.list_panel["caveats"] == ["There are no findings. It needs more memory."]
    assert explorer.tree_panel["nodes"] and not explorer.list_panel["unsettled"]


def test_background_work_hands_back_its_error():
    with pytest.raises(ZeroDivisionError):
        Background(lambda: 1 / 0).value()
