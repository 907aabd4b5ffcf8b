"""Any outcome that `grow_tree` takes is shown as Python gives it, and can be chosen in the bar."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from evidence.test_repeats import course

import gtwidgets as gt
from gtwidgets.views.labels import p_text, percent_text, signed
from gtwidgets.views.outcomes import kaplan_meier

SURVIVAL = gt.Survival("days", "died")
ARM, TITRE = {"kind": "groups", "column": "arm"}, {"kind": "number", "column": "titre"}
CLICKS = {
    "several on a side": (
        {"outcome": "arm", "case": ["high", "low"], "control": "placebo"},
        [("outcome", ARM), ("compare", {"case": ["high", "low"], "control": ["placebo"]})],
    ),
    "three groups": ({"outcome": "arm"}, [("outcome", ARM)]),
    "numbered groups": (
        {"outcome": "died", "case": 1, "control": 0},
        [("outcome", {"kind": "groups", "column": "died"})],
    ),
    "a number": ({"outcome": "titre"}, [("outcome", TITRE)]),
    "survival": (
        {"outcome": SURVIVAL, "adjust_for": "age"},
        [("covariate", {"column": "age", "wanted": True}), ("outcome", {"kind": "survival"})],
    ),
}


@pytest.fixture(scope="module")
def study():
    study = gt.simulate(ratio=0.9, samples_per_group=9, cells=1500)
    rng, ill = np.random.default_rng(0), (study.sheet["group"] == "case").to_numpy()
    return study.with_columns(
        age=rng.integers(20, 80, 18),
        titre=(3 * ill + rng.normal(size=18)).round(1),
        arm=np.where(ill, "high", ["low", "placebo"] * 9),
        days=rng.exponential(np.where(ill, 100, 900)).round(),
        died=[1, 1, 0] * 6,
    )


def listed(explorer):
    return [(row["label"], row["p"]) for row in explorer.list_panel["rows"]]


@pytest.mark.parametrize("name", CLICKS)
def test_an_outcome_is_shown_as_python_has_it_and_is_kept(study, name, ask, settle, tmp_path):
    arguments, clicks = CLICKS[name]
    tree = gt.grow_tree(study, depth=2, **arguments)
    explorer, found = gt.explore(tree), tree.prune().result().found()
    settle(explorer)
    assert listed(explorer)[: len(found)] == [(signed(f.name), p_text(f.p_adjusted)) for f in found] != []
    assert name == "survival" or explorer.setup_panel["sides"] == list(tree.outcome.groups)
    for finding, row in zip(found, explorer.list_panel["rows"], strict=False):
        ask(explorer, "tree.select", gates=[row["pick"]])
        shown, drawn = explorer.selection_panel, explorer.tree_panel
        assert [dot["value"] for dot in shown["dots"]] == pytest.approx(finding.percent.tolist())
        assert [tree.outcome.groups[dot["side"]] for dot in shown["dots"]] == tree.groups.tolist()
        assert shown["percent"] == list(map(percent_text, finding.means.values()))
        assert drawn["directions"][drawn["side"]]["name"] == finding.higher_in and shown["effect"]

    clicked = gt.explore(gt.grow_tree(study, "case", "control", depth=2))
    for action, given in clicks:
        ask(clicked, action, **given)
    settle(clicked)
    assert listed(clicked) == listed(explorer)
    exec(clicked.to_code(), names := {"gt": gt, "study": study})
    assert names["tree"].outcome == tree.outcome
    for _ in clicks:
        clicked.undo()
    assert clicked.tree.outcome.is_plain

    clicked.load(explorer.save(tmp_path / "analysis.json"))
    assert clicked.tree.outcome == tree.outcome and clicked.selected == explorer.selected
    table = pd.read_csv(io.BytesIO(ask(clicked, "export", name="gates", suffix="csv")[1]))
    shown_as = table["arm" if name == "three groups" else "compared as"]
    assert shown_as.tolist() == sorted(tree.groups, key=tree.outcome.groups.index)
    assert shown_as.tolist() == tree.groups[table["sample"]].tolist()
    assert table["group"].tolist() == study.sheet["group"][table["sample"]].tolist()
    sort_sheet = ask(clicked, "export", name="gates", suffix="html")[1].decode()
    assert all(f">{group}<" in sort_sheet for group in tree.outcome.groups) and ">control<" not in sort_sheet
    for tab in ("samples", "gates", "thresholds", "strategy"):
        ask(clicked, "show", tab=tab)


def test_covariates_that_only_the_chosen_design_allows_are_kept(study, ask, tmp_path):
    batched = study.with_columns(batch=list("aabbccdde") * 2, site=[f"s{n}" for n in [*range(13), *range(5)]])
    explorer = gt.explore(gt.grow_tree(batched, outcome="titre", depth=1))
    ask(explorer, "covariate", column="site", wanted=True)
    assert "too many" in explorer.tree_panel["problem"]
    ask(explorer, "within", within=None)
    opened = gt.explore(batched.with_columns(group=[None] * 18))
    opened.load(explorer.save(tmp_path / "analysis.json"))
    exec(explorer.to_code(), names := {"gt": gt, "study": batched})
    assert opened.tree.outcome == names["tree"].outcome == explorer.tree.outcome


def test_the_tree_turns_to_any_of_three_groups(study, ask):
    explorer = gt.explore(gt.grow_tree(study, outcome="arm", depth=1))
    ask(explorer, "tree.prune", limit="min_enrichment", text="0")
    ask(explorer, "tree.prune", limit="max_entropy", text="9")
    ask(explorer, "tree.list", kind="table")
    directions = [own["name"] for own in explorer.tree_panel["directions"]]
    assert directions == [f"{but}{arm}" for arm in ("high", "low", "placebo") for but in ("", "all but ")]
    for side, name in enumerate(directions):
        ask(explorer, "tree.side", side=side)
        turned = explorer.tree.regrow(case=name).prune(max_entropy=9, min_enrichment=0)
        rows, inside = explorer.list_panel["rows"], turned.groups == name.removeprefix("all but ")
        assert [row["label"] for row in rows] == [signed(str(gate)) for gate in turned.nodes["gate"]] != []
        percents = turned.percentages().iloc[:, 0]
        assert rows[0]["percent"] == [percent_text(percents[own].mean()) for own in (inside, ~inside)]


def test_a_number_gets_its_line_and_survival_its_curves_also_during_a_drag(study, ask):
    explorer = gt.explore(gt.grow_tree(study, outcome="titre", depth=2))
    explorer.selected = "m7+"
    ask(explorer, "thresholds.move", marker="m7", place=0.55, done=False)
    shown = explorer.selection_panel
    percents, (x, y) = (
        np.array([dot["value"] for dot in shown["dots"]]),
        np.transpose(shown["scatter"]["line"]),
    )
    assert shown["scatter"]["numbers"] == study.sheet["titre"].tolist()
    assert y == pytest.approx(np.polyval(np.polyfit(study.sheet["titre"], percents, 1), x))

    ask(explorer, "outcome", kind="survival")
    percents = explorer.tree.percentages("m7+").iloc[:, 0]
    upper = study.sheet[percents > percents.median()]
    _, left = kaplan_meier(upper["days"].to_numpy(), upper["died"].to_numpy() > 0)
    curve = explorer.selection_panel["survival"]["curves"][0]
    assert curve["name"] == "above median (9)" and [y for _, y in curve["corners"][::2]] == left.tolist()
    assert sorted(x for x, _ in curve["censored"]) == sorted(upper.query("died == 0")["days"])


def test_repeated_samples_get_a_line_for_each_donor(ask):
    study = course(0, (0, 1, -1), 0.2)
    explorer = gt.explore(study)
    ask(explorer, "tree.select", gates=[explorer.list_panel["rows"][0]["pick"]])
    gate, shown = explorer.selected[0], explorer.selection_panel["courses"]
    percents = 100 * study.count(gate) / study.count(gate.parent)
    by_donor = [own.tolist() for _, own in percents.groupby(study.column(study.roles.donor), sort=False)]
    assert np.array([line["points"] for line in shown["lines"]])[:, :, 1] == pytest.approx(np.array(by_donor))


def test_the_tree_climbs_the_time_point_that_is_chosen(ask, tmp_path):
    study = course(0, (0, 1, -1), 0.2)
    tree = gt.grow_tree(study, "case", "control", depth=2, at=7)
    explorer = gt.explore(tree)
    assert explorer.tree_panel["at"] == "day 7"
    for at in explorer.tree_panel["times"]:
        ask(explorer, "tree.at", at=at)
        explorer.selected = gate = f"{tree.markers[-1]}+"  # no finding, which would bring its own time point
        ask(explorer, "tree.side", side=0)
        grown = tree.regrow(at=at)
        assert explorer.tree_panel["at"] == at
        assert explorer.tree_panel["passing"].startswith(f"{len(grown.prune())} of {len(grown)} node")
        day = at.partition(" adjusted")[0]
        cases = study.select(group="case", day=day.removeprefix("day ")).names
        mean = grown.percentages(gate).loc[cases].iloc[:, 0].mean()
        assert (explorer.selection_panel["at"], explorer.selection_panel["means"][0]) == (
            day,
            pytest.approx(mean),
        )

    opened = gt.explore(study)
    opened.load(explorer.save(tmp_path / "analysis.json"))
    exec(explorer.to_code(), names := {"gt": gt, "study": study})
    assert opened.tree.at == names["tree"].at == "day 7"
    ask(explorer, "role", role="time", column=None)
    assert explorer.tree_panel["times"] == [] and "at=" not in explorer.to_code()


def test_every_view_turns_to_a_finding_s_time_point(ask):
    explorer = gt.explore(course(0, (0, 1, -1), 0.2))
    for finding, row in zip(explorer.result.found(), explorer.list_panel["rows"], strict=True):
        ask(explorer, "show", tab="tree")
        ask(explorer, "tree.select", gates=[row["pick"]])
        assert explorer.tree_panel["at"] == finding.at and not explorer.list_panel["stale"]
        (node,) = (node for node in explorer.tree_panel["nodes"] if node["route"] == ["A+"])
        assert node["percent"] == row["percent"][row["side"]] and node["shade"] is not None
        assert explorer.histogram_panel["cards"][0]["cuts"][0]["percent"] == row["percent"]
        ask(explorer, "thresholds.move", marker="B", place=0.5, done=False)
        assert explorer.tree_panel["at"] == finding.at
        ask(explorer, "show", tab="strategy")
        assert explorer.strategy_panel["stages"][-1]["percent"] == row["percent"]
    assert not explorer.setup_panel["can_undo"]


def test_a_sheet_with_no_groups_offers_its_outcomes_and_guesses_none(shared, ask):
    explorer = gt.explore(gt.read_study(shared / "data" / "lung_survival"))
    assert "Choose an outcome" in explorer.tree_panel["problem"]
    offered = {(own["kind"], own["column"]) for own in explorer.setup_panel["comparison"]["options"]}
    assert {("groups", "sex"), ("number", "age"), ("survival", "")} <= offered
    assert not {("groups", "age"), ("number", "died")} & offered
    ask(explorer, "outcome", kind="survival")
    assert explorer.tree.outcome.columns == ("days", "died")


def test_the_legends_are_true_of_censored_patients_and_hollow_nodes(shared, ask, settle):
    lung = gt.read_study(shared / "data" / "lung_survival")
    explorer = gt.explore(gt.grow_tree(lung, outcome=SURVIVAL))
    settle(explorer)
    ask(explorer, "tree.select", gates=[explorer.list_panel["rows"][0]["pick"]])
    assert explorer.setup_panel["sides"] == ["event by 3,283 days", "others"]
    assert [own["samples"] for own in explorer.tree_panel["directions"]] == explorer.setup_panel["sides"]
    early = (lung.sheet["died"] == 1) & (lung.sheet["days"] <= 3283)
    assert [dot["side"] == 0 for dot in explorer.selection_panel["dots"]] == early.tolist()

    _, *nodes = explorer.tree_panel["nodes"]
    assert nodes and all(node["shade"] is None for node in nodes)
    assert explorer.tree_panel["tally"].startswith(f"{len(nodes)} drawn, 0 hidden")


def test_an_outcome_that_cannot_be_used_says_why_and_leaves_the_other_tabs(study, ask, tmp_path):
    first = study.names[0]
    explorer = gt.explore(
        study.with_columns(titre=[None, *study.sheet["titre"][1:]], age=["<10", *range(17)])
    )
    ask(explorer, "covariate", column="age", wanted=True)
    assert "<10" in explorer.tree_panel["problem"] and explorer.setup_panel["sides"] == ["case", "control"]
    ask(explorer, "outcome", **TITRE)
    ask(explorer, "covariate", column="age", wanted=False)
    ask(explorer, "show", tab="thresholds")
    ask(explorer, "samples.include", sample=first, included=False)
    assert explorer.tree.outcome.subject == "titre" and len(explorer.tree.samples) == 17

    text = json.dumps(json.loads(explorer.save(tmp_path / "a.json").read_text()) | {"outcome": "weight"})
    ask(explorer, "open", name="a.json", text=text, fails="no column 'weight'")
