"""The figures, the explorer's kernel side and the command."""

import xml.etree.ElementTree as ElementTree

import numpy as np
import pandas as pd
import pytest

import gtwidgets as gt
from gtwidgets.cli import main
from gtwidgets.views.decision_cards import cards, folds_for
from gtwidgets.views.decision_cells import binned, split_of
from gtwidgets.views.labels import signed

SMALL = {"leaf_sizes": [2, 30], "confidences": [None, 0.25], "pruning_folds": []}


@pytest.fixture(scope="module")
def study():
    return gt.simulate_cytokines(cells=800, replicates=2)


@pytest.fixture(scope="module")
def search(study):
    return gt.search_decision_trees(study, "IFNg", ["TNFa", "IL2", "CD154", "IL17"], **SMALL)


def ask(explorer, action, **arguments):
    explorer.requests = [{"id": explorer.answered + 1, "action": action, "arguments": arguments}]
    assert explorer.error == ""


def test_cards_say_in_words_what_their_colours_say(search):
    words = {card.title.split()[0]: card.lines[0] for card in cards(search.best) if card.kind == "split"}
    assert words == {
        "TNFa": "▲ above threshold 1,000",
        "IL2": "≈ near threshold 1,000",
        "CD154": "▼ below threshold 1,000",
    }
    folded = cards(search.best, folds_for(search.best, 2))
    assert [card.kind for card in folded] == ["split", "leaf", "folded"]
    assert folded[2].lines[1].endswith("in 3 leaves")


def test_quadrants_are_exact(study, search):
    gate = search.best.nodes.at[1, "gate"]
    plot = split_of(search.best, 0, binned(search.pool), x="IL2").plots[1]
    corners = [f"{gate} IL2{x} IFNg{y}" for y in "-+" for x in "-+"]
    np.testing.assert_allclose(plot.percents * plot.cells / 100, study.counts(corners).sum())
    with pytest.raises(gt.GatingError, match="Node 2 is not a split. Choose from: 0, 1"):
        gt.plot.decision_split(search, 2)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("decision_tree", {}, "the size of TNFa+"),
        ("decision_tree", {"by": "group"}, "peptide"),
        ("decision_split", {"node": 1}, "Dashed: threshold 1,000"),
        ("good_trees", {}, "Leaves"),
        ("percent_positive", {}, "SEB"),
        ("coexpression", {}, "none of them"),
        ("replicates", {}, "CD154"),
    ],
)
def test_figures_draw(search, name, options, words):
    assert words in getattr(gt.plot, name)(search, **options)._repr_mimebundle_()["image/svg+xml"]


def test_the_explorers_code_pools_the_same_cells(study):
    part = study.select(sample=study.names[:2]).within("IL2-")
    explorer = gt.explore(gt.search_decision_trees(part, "IFNg", ["TNFa"], leaf_sizes=np.array([50])))
    exec(explorer.to_code(), names := {"gt": gt, "study": study})
    assert names["tree"].nodes.equals(explorer.tree.nodes)


def test_the_explorers_code_rebuilds_what_is_in_view(study, search):
    explorer = gt.explore(search)
    ask(explorer, "target", target="IL2")
    ask(explorer, "tree", population="producers", place=99)
    ask(explorer, "select_positive")
    names = {"gt": gt, "study": study}
    exec(explorer.to_code(), names)
    assert names["tree"].setting == explorer.tree.setting == explorer.search.good_producers[-1].setting
    assert names["selected"] == explorer.selected != []
    with pytest.raises(gt.GatingError, match="not a leaf"):
        explorer.selected = "IL2+"
    explorer.selected = str(names["selected"][0])
    assert explorer.setup_panel["gates"] == [signed(str(names["selected"][0]))]


def test_the_explorer_offers_no_gates_of_a_tree_that_is_chance(search):
    explorer = gt.explore(search)
    assert explorer.setup_panel["gates"][-1] == "Predicted IFNg+"
    ask(explorer, "target", target="IL17")
    assert explorer.cards_panel["chance"] and explorer.setup_panel["gates"] == []


def test_marker_names_stay_text(study):
    name = "<b>T&N</b>"
    cells = study.to_frame(["IFNg", "TNFa"]).rename(columns={"TNFa": name})
    marked = gt.Study.from_frame(cells, thresholds={"IFNg": 1000, name: 1000})
    explorer = gt.explore(gt.search_decision_trees(marked, "IFNg", **SMALL))
    ask(explorer, "show", tab="markers")
    for picture in (*explorer.markers_panel.values(), explorer._picture()):
        assert name in "".join(ElementTree.fromstring(picture).itertext())


def test_predict_writes_tables_a_report_and_gates_that_hold_the_leaves(study, tmp_path, capsys):
    gt.write_study(study, tmp_path / "study")
    command = ["predict", str(tmp_path / "study"), "--out", str(tmp_path / "out"), "--overwrite"]

    def run(arguments):
        with pytest.raises(SystemExit) as ended:
            main([*command, *arguments.split()])
        return ended.value.code, "".join(capsys.readouterr())

    status, printed = run("--target ifng --predictors TNFa,IL2,CD154 --select group=SEB --by donor")
    assert status == 0 and "4 leaves predict IFNg" in printed
    leaves, seb = pd.read_csv(tmp_path / "out/leaves.csv"), study.select(group="SEB")
    assert seb.counts(leaves).sum().tolist() == leaves["cells"].tolist()
    assert len(pd.read_csv(tmp_path / "out/settings.csv")) == 7 * 2 * 12 * 18
    counts = gt.read_workspace(tmp_path / "out/gates.wsp").counts()
    union = counts[counts["population"].str.endswith("Predicted IFNg+")]
    assert union["count"].sum() == leaves.loc[leaves["positive"], "cells"].sum()
    assert "Leaving out SEB_D1" in (tmp_path / "out/report.html").read_text("utf-8")

    status, printed = run("--target IL17 --predictors IL2")
    assert status == 0 and "no better than chance" in printed
    assert not (tmp_path / "out/gates.wsp").exists()
    assert "The best tree" not in (tmp_path / "out/report.html").read_text("utf-8")
    assert run("--target IL2 --predictors IL2") == (
        1,
        "Error: IL2 is the target, so it would predict itself. Leave it out of the predictors.\n",
    )
