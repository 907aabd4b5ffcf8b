"""What the decision-tree explorer shares with the other, and its conditions."""

import pytest
from lxml import etree

import gtwidgets as gt
from gtwidgets.views.style import CASE_COLOUR, CONTROL_COLOUR

GRID = {"leaf_sizes": [5], "confidences": [0.25], "pruning_folds": []}


@pytest.fixture(scope="module")
def study():
    return gt.simulate_cytokines(cells=800, replicates=2)


@pytest.fixture(scope="module")
def search(study):
    return gt.search_decision_trees(study, "IFNg", ["TNFa", "IL2", "CD154"], **GRID)


@pytest.fixture
def explorer(search):
    return gt.explore(search)


def test_another_target_and_back_keeps_the_selection(explorer, search, ask):
    ask(explorer, "select_positive")
    selected = explorer.selected
    ask(explorer, "target", target="IL2")
    assert explorer.search.target == "IL2" and explorer.selected == []
    ask(explorer, "target", target="IFNg")
    assert explorer.selected == selected != []
    explorer.undo()
    explorer.undo()
    assert explorer.search is search and explorer.selected == selected


def test_a_threshold_is_set_saved_and_undone(explorer, study, search, ask, tmp_path):
    ask(explorer, "show", tab="thresholds")
    ask(explorer, "thresholds.type", marker="IFNg", text="3k")
    ask(explorer, "show", tab="tree")
    ask(explorer, "select_positive")
    expected = gt.search_decision_trees(
        study.with_thresholds({"IFNg": 3000}), "IFNg", search.predictors, **GRID
    )
    opened = gt.explore(search)
    opened.load(explorer.save(tmp_path / "analysis.json"))
    exec(explorer.to_code(), names := {"gt": gt, "study": study})
    assert not expected.best.nodes.equals(search.best.nodes)
    for tree in (explorer.tree, opened.tree, names["tree"]):
        assert tree.nodes.equals(expected.best.nodes)
    assert opened.selected == names["selected"] == explorer.selected != []
    ask(explorer, "undo")
    assert explorer.search is search


def test_a_threshold_that_leaves_nothing_to_predict_says_so_in_the_page(explorer, ask):
    ask(explorer, "thresholds.type", marker="IFNg", text="1e9")
    assert "too few" in explorer.search_panel["problem"] and explorer.setup_panel["gates"] == []
    ask(explorer, "undo")
    assert explorer.search_panel["problem"] == ""


def test_conditions_are_live_and_only_their_gates_are_exported(explorer, study, search, ask):
    ask(explorer, "select_positive")
    ask(explorer, "show", tab="conditions")
    assert explorer.setup_panel["gates"] == []
    tree = max(explorer.conditions_panel["trees"], key=lambda tree: len(tree["cards"]))
    name, place = tree["condition"], explorer.conditions_panel["trees"].index(tree)
    ask(explorer, "fold", node=0, folded=True, condition=name)
    assert len(explorer.conditions_panel["trees"][place]["cards"]) == 1
    ask(explorer, "select_positive", condition=name)
    own = search.by("group")[name].best
    assert set(explorer.selected) == set(own.leaves.query("positive").gate) and explorer.setup_panel["gates"]
    exec(explorer.to_code(), names := {"gt": gt, "study": study})
    assert names["selected"] == explorer.selected
    assert ask(explorer, "report")[1].startswith(b"<!")


def test_the_control_group_has_the_control_s_colour(study, ask):
    groups = study.column("group")
    named = study.with_columns(group=["Mock" if group == groups.iloc[0] else "Virus" for group in groups])
    explorer = gt.explore(gt.search_decision_trees(named, "IFNg", ["TNFa"], **GRID))
    ask(explorer, "select_positive")
    assert explorer.setup_panel["sides"] == ["Virus", "Mock"]
    ask(explorer, "show", tab="markers")
    for picture in (explorer.detail_panel["picture"], explorer.markers_panel["percent"]):
        marks = list(etree.fromstring(picture.encode()).iter())
        for group, colour in (("Mock", CONTROL_COLOUR), ("Virus", CASE_COLOUR)):
            word = next(at for at, mark in enumerate(marks) if mark.text == group)
            assert colour in marks[word - 1].attrib.values()  # the key's swatch
