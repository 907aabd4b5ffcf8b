"""The tree and its linked views, driven as the browser drives them."""

import json
from dataclasses import replace

import ipywidgets
import numpy as np
import pandas as pd
import pytest
from ipywidgets.widgets.widget import _remove_buffers

import gtwidgets as gt
from gtwidgets import exporting
from gtwidgets.widgets.state import evidence
from gtwidgets.widgets.state import gated_cells as population
from gtwidgets.widgets.state import products as products

TABS = ("samples", "gates", "thresholds", "tree", "strategy")
PLANTED = "m7+ m8+ m9+"


@pytest.fixture
def explorer(simple):
    return gt.explore(gt.grow_tree(simple, "case", "control"))


def routes(explorer):
    return [node["route"] for node in explorer.tree_panel["nodes"]]


def card(explorer, name):
    return next(card for card in explorer.histogram_panel["cards"] if card["name"] == name)


def test_a_tree_is_shown_as_it_was_grown_and_pruned(simple):
    tree = gt.grow_tree(simple, "case", "control", markers=["m7", "m8", "m9"], depth=2, min_cells=40)
    assert gt.explore(tree).tree is tree
    pruned = tree.prune(min_enrichment=0.35)
    explorer = gt.explore(pruned)
    assert 0 < len(pruned) < len(tree.prune())
    pd.testing.assert_frame_equal(explorer.pruned.nodes, pruned.nodes)


def test_only_a_study_or_a_result_can_be_explored():
    with pytest.raises(gt.GatingError, match="not a str"):
        gt.explore("cohort/")


def test_the_views_give_the_numbers_of_the_tree_and_its_test(explorer):
    table = explorer.pruned.test()
    expected = table.set_index(table.gate.map(str))
    results = [node for node in explorer.tree_panel["nodes"] if node["result"]]
    assert results
    for node in results:
        row = expected.loc[node["gate"]]
        shown = [node["enrichment"], node["entropy"], node["cells"], node["p"]]
        assert shown == pytest.approx([row.enrichment, row.entropy, row.cells, row.p_adjusted], abs=1e-4)
    assert explorer.tree_panel["nodes"][0]["hidden"] == len(table) - len(results)
    higher, lower = explorer.list_panel["sides"]
    assert higher[0]["gate"] == PLANTED
    assert all(finding["enrichment"] < 0 for finding in lower)


def test_selecting_conditions_the_histograms_and_shows_each_sample(explorer, simple, ask):
    before, heard = explorer.histogram_panel["curves"], []
    explorer.observe(lambda change: heard.append(change["new"]), "selected")
    ask(explorer, "tree.select", routes=[["m8+", "m7+"]])
    assert heard == [explorer.selected] == [[simple.gate("m7+ m8+")]]
    assert explorer.histogram_panel["curves"] != before
    assert explorer.selection_panel["counts"] == simple.count("m7+ m8+").tolist()
    cases = simple.select(group="case")
    for marker, gate, parent in (("m9", PLANTED, "m7+ m8+"), ("m7", "m7+ m8+", "m8+")):
        share = cases.count(gate).sum() / cases.count(parent).sum()
        assert card(explorer, marker)["cuts"][0]["percent"][0] == pytest.approx(100 * share, abs=1e-3)
    ask(explorer, "tree.select", routes=[["m9+"]], add=True)
    ask(explorer, "tree.select", routes=[["m7+", "m8+"]], add=True)
    assert list(map(str, explorer.selected)) == ["m9+"]
    with pytest.raises(gt.GatingError, match="searched markers"):
        explorer.selected = "m7>100"


def test_a_drag_redraws_every_view_and_holds_the_layout(explorer, simple, ask):
    explorer.selected = PLANTED
    names = ("tree_panel", "histogram_panel", "delta_panel", "selection_panel")
    before, layout, tree = [getattr(explorer, name) for name in names], routes(explorer), explorer.tree
    for place in (0.95, 0.7):
        ask(explorer, "thresholds.move", marker="m7", place=place, done=False)
        assert all(getattr(explorer, name) != old for name, old in zip(names, before, strict=True))
        assert routes(explorer) == layout
        assert explorer.selection_panel["p"] is None
        assert explorer.tree is tree
    ask(explorer, "thresholds.move", marker="m7", place=0.7, done=True)
    assert routes(explorer) == layout
    moved = simple.with_thresholds({"m7": explorer.study.thresholds["m7"].iloc[0]})
    assert explorer.selected == [moved.gate(PLANTED)] != [simple.gate(PLANTED)]
    pd.testing.assert_frame_equal(explorer.tree.nodes, gt.grow_tree(moved, "case", "control").nodes)
    assert explorer.list_panel["unsettled"] and explorer.setup_panel["tuned"]
    ask(explorer, "tree.settle")
    assert explorer.selection_panel["p"] is not None
    ask(explorer, "undo")
    assert not explorer.setup_panel["can_undo"] and not explorer.setup_panel["tuned"]


def test_a_study_on_disk_is_previewed_on_a_subsample_and_then_made_exact(simple, ask, monkeypatch):
    monkeypatch.setattr(population, "SKETCH_CELLS", 10_000)
    tubes = [replace(tube, resident=False) for tube in simple.tubes]
    explorer = gt.explore(gt.Study(tubes, simple.sheet, thresholds=simple.given))
    explorer.selected = PLANTED
    ask(explorer, "thresholds.move", marker="m7", place=0.6, done=False)
    preview = explorer.selection_panel
    assert "subsample" in explorer.tree_panel["caveat"]
    ask(explorer, "thresholds.move", marker="m7", place=0.6, done=True)
    exact = simple.with_thresholds(explorer.study.given).count(PLANTED)
    assert explorer.tree_panel["caveat"] == ""
    assert explorer.selection_panel["counts"] == exact.tolist() != preview["counts"]
    assert preview["percent"] == pytest.approx(explorer.selection_panel["percent"], abs=3)
    for tab in TABS:
        ask(explorer, "show", tab=tab)
    assert explorer.review_panel["approximate"] and explorer.gating_panel["approximate"]


def test_slow_work_waits(simple, ask, monkeypatch):
    monkeypatch.setattr(products, "_LIVE_COUNTS", 10)
    monkeypatch.setattr(evidence, "_UNASKED_PRODUCTS", 10)
    explorer = gt.explore(simple)
    explorer.selected = PLANTED
    assert explorer.list_panel["offered"] and explorer.selection_panel["p"] is None
    ask(explorer, "tree.settle", asked=True)
    assert not explorer.list_panel["offered"] and explorer.selection_panel["p"] < 0.05
    results = [node["result"] for node in explorer.tree_panel["nodes"] if len(node["route"]) == 3]
    ask(explorer, "thresholds.move", marker="m7", place=0.5, done=False)
    assert "depth 2" in explorer.tree_panel["caveat"]
    assert [node["result"] for node in explorer.tree_panel["nodes"] if len(node["route"]) == 3] == results


def test_nodes_are_revealed_folded_searched_and_sorted(explorer, ask):
    ask(explorer, "tree.prune", limit="max_entropy", text="1")
    ask(explorer, "tree.prune", limit="min_enrichment", text="0")
    nodes, drawn = explorer.pruned.nodes, routes(explorer)
    assert len(nodes) == explorer.tree_panel["kept"] > 100
    branch = max(explorer.tree_panel["nodes"][1:], key=lambda node: node["hidden"])["route"]
    ask(explorer, "tree.reveal", route=branch)
    new = [route for route in routes(explorer) if route not in drawn]
    assert new and all(route[: len(branch)] == branch for route in new)
    ask(explorer, "tree.fold", route=branch)
    assert [route for route in routes(explorer) if route[: len(branch)] == branch] == [branch]

    ask(explorer, "tree.list", kind="table")
    ask(explorer, "tree.search", query="M1 m8+")
    found = nodes[[bool({"m1+", "m1-"} & set(str(g).split())) and "m8+" in str(g) for g in nodes.gate]]
    assert [row["gate"] for row in explorer.list_panel["rows"]] == list(map(str, found.gate))
    assert explorer.list_panel["rows"][0]["gate"] in [node["gate"] for node in explorer.tree_panel["nodes"]]
    ask(explorer, "tree.search", query="")
    ask(explorer, "tree.sort", by="enrichment")
    ask(explorer, "tree.turn", pages=1)
    shown = [row["enrichment"] for row in explorer.list_panel["rows"]]
    assert shown == pytest.approx(np.sort(nodes.enrichment)[::-1][40:80], abs=1e-4)


def test_the_overlap_and_the_forest_list_the_library_s_own_nodes(explorer, simple, ask):
    ask(explorer, "tree.list", kind="overlap")
    listed = explorer.list_panel
    leads = [" ".join(route) for route, lead in zip(listed["routes"], listed["leads"], strict=True) if lead]
    assert set(simple.gates(leads)) == set(explorer.pruned.overlap(60).top_nodes().gate)
    ask(explorer, "tree.list", kind="forest")
    expected = gt.GatingForest("case", "control").fit(simple).importances[:5]
    assert [row["gate"] for row in explorer.list_panel["rows"][:5]] == list(map(str, expected.gate))
    assert [row["importance"] for row in explorer.list_panel["rows"][:5]] == expected.importance.tolist()


def test_an_error_is_shown_and_the_explorer_goes_on(explorer, ask):
    ask(explorer, "thresholds.type", marker="m7", text="many", fails="must be a number")
    ask(explorer, "gates.write", text="CD4+", fails="no marker 'CD4'")
    ask(explorer, "gates.write", text="m1>1e30", fails="No cell would be left")
    ask(explorer, "markers", markers=[], fails="at least one marker")
    ask(explorer, "export", name="gates", suffix="wsp", fails="Select at least one")
    assert not explorer.setup_panel["can_undo"]
    for sample in explorer.study.select(group="case").names[1:]:
        ask(explorer, "samples.include", sample=sample, included=False)
    assert "only one sample" in explorer.tree_panel["problem"]
    ask(explorer, "undo")
    assert explorer.tree_panel["nodes"]


def test_requests_that_a_front_end_merged_are_each_served_once(explorer):
    first = {"id": 1, "action": "tree.select", "arguments": {"routes": [["m7+"]], "add": True}}
    second = {"id": 2, "action": "tree.select", "arguments": {"routes": [["m8+"]], "add": True}}
    explorer.set_state({"requests": [first]})
    explorer.set_state({"requests": [first, second, {"id": 3, "action": "depth", "arguments": {"depth": 2}}]})
    assert list(map(str, explorer.selected)) == ["m7+", "m8+"]
    assert explorer.tree.settings.depth == 2


def test_every_format_downloads_and_the_kernel_keeps_no_file(explorer, ask, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    explorer.selected = PLANTED
    assert [kind["name"] for kind in explorer.formats] == list(exporting.formats())
    for kind in explorer.formats:
        name, content = ask(explorer, "export", name="../mine", suffix=kind["name"])
        assert name in (f"_mine.{kind['name']}", "_mine.zip") and content
    assert list(tmp_path.rglob("*")) == [tmp_path / "work"]


def test_parts_stay_linked_whichever_tab_is_open(explorer, ask):
    tree, histograms, delta = ipywidgets.HBox(
        [explorer.tree_view, explorer.histogram_view, explorer.delta_view]
    ).children
    ask(explorer, "show", tab="samples")
    ask(tree, "tree.select", routes=[["m7+"]])
    assert histograms.histogram_panel["gate"] == str(explorer.selected[0]) == "m7+"
    boxes = delta.delta_panel
    ask(histograms, "thresholds.type", marker="m7", text="2k")
    assert delta.delta_panel != boxes
    assert explorer.study.thresholds["m7"].iloc[0] == 2000
    ask(histograms, "thresholds.type", marker="m7", text="", fails="must be a number")


def test_a_saved_notebook_gets_a_picture(explorer):
    bundle, _ = explorer._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in bundle
    assert "m9+" in bundle["image/svg+xml"]


@pytest.mark.parametrize("groups", [None, "aaaa", "aabc", "aabb"])
def test_awkward_studies_give_valid_messages_on_every_tab(groups, ask):
    rng = np.random.default_rng(0)
    cells = pd.DataFrame({"sample": np.repeat(list("pqrs"), 150), "flat": 1.0, "<b>": rng.normal(size=600)})
    cells.loc[::7, "<b>"] = np.nan
    sheet = pd.DataFrame({"sample": list("pqrs")} | ({"group": list(groups)} if groups else {}))
    with pytest.warns(gt.GatingWarning) if groups == "aabb" else np.errstate():
        explorer = gt.explore(gt.Study.from_frame(cells, sheet))
    explorer.selected = "flat+ <b>-"
    for tab in TABS:
        ask(explorer, "show", tab=tab)
        json.dumps(_remove_buffers(explorer.get_state())[0], allow_nan=False)
    assert ("problem" in explorer.tree_panel) == (groups != "aabb")


def test_the_first_plot_passes_over_channels_with_no_marker(shared):
    explorer = gt.explore(gt.read_study(shared / "data" / "ics_cytof"))
    assert not set(explorer.density_panel["labels"]) & set(explorer.study.channels["channel"])
