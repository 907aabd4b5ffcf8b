"""Each group's numbers stand under its own name and in its own colour, in every figure."""

import re

import numpy as np
import pandas as pd
import pytest
from figure_reading import drawn, rows, texts, words
from lxml import html
from made_studies import grown, study_of

import gtwidgets as gt
from gtwidgets.figures.reports.comparison import comparison_report
from gtwidgets.views.labels import p_text, percent_text
from gtwidgets.views.style import CASE_COLOUR, CONTROL_COLOUR
from gtwidgets.views.tree_layout import finding_numbers

SHARES = {"rest": 0.1, "day 1": 0.95, "day 7": 0.6, "day 28": 0.02}  # of cells that are A+
COLOURS = {"day 7": CASE_COLOUR, "rest": CONTROL_COLOUR}


@pytest.fixture(scope="module")
def paired():
    """Four groups of six donors, of which the control comes first and two are not compared."""
    rng, sheet = np.random.default_rng(0), pd.DataFrame({"group": np.repeat(list(SHARES), 6)})
    sheet["donor"] = np.concatenate([rng.permutation(6) for _ in SHARES])
    sheet["sample"] = [f"s{n}" for n in range(len(sheet))]
    positive = rng.random(400 * len(sheet)) < np.repeat(sheet["group"].map(SHARES).to_numpy(), 400)
    cells = pd.DataFrame(rng.normal(size=(len(positive), 2)), columns=["141Pr_A", "142Nd_B"])
    cells["141Pr_A"] += 10 * positive
    cells["sample"] = np.repeat(sheet["sample"].to_numpy(), 400)
    study = gt.Study.from_frame(cells, sheet, thresholds={"141Pr_A": 5, "142Nd_B": 0})
    return gt.grow_tree(study, "day 7", "rest")


@pytest.fixture(scope="module")
def both_ways():
    """Six pairs, in which A rises in x and B falls."""
    shares = [[0.6, 0.1]] * 6 + [[0.1, 0.5]] * 6
    return grown(study_of(shares, group=list("xxxxxxyyyyyy"), donor=list("abcdef" * 2)))


def percents(tree, group, gate="A+", parent=()):
    own = tree.study.select(group=group)
    return 100 * own.count(gate) / (own.count(parent) if parent else own.n_cells)


def colour_under(picture, name):
    """The colours and heights of the dots that stand above a label of the axis."""
    (label,) = picture.xpath("//*[local-name()='text'][.=$name]", name=name)
    dots = [
        dot for dot in picture.iter("{*}circle") if abs(float(dot.get("cx")) - float(label.get("x"))) < 30
    ]
    return {dot.get("fill") for dot in dots}, [-float(dot.get("cy")) for dot in dots]


def test_violins_put_each_sample_over_its_groups_name(paired):
    figure = gt.plot.violins(paired, "A+")
    (case, high), (control, low) = (colour_under(drawn(figure), group) for group in COLOURS)
    assert (case, control) == ({CASE_COLOUR}, {CONTROL_COLOUR})
    assert len(high) == len(low) == 6 and min(high) > max(low)
    dots, bars = rows(figure, "sample").set_index("sample"), rows(figure, "mean_of").set_index("mean_of")
    for group in COLOURS:
        own = percents(paired, group)
        assert dots.loc[own.index, "percent"].tolist() == pytest.approx(own.tolist())
        assert bars.at[group, "percent"] == pytest.approx(own.mean())
        assert f"{group} mean {percent_text(own.mean())}" in words(figure)


def test_violins_join_what_the_test_pairs_and_give_its_p(paired):
    def joined(figure):
        lines = rows(figure, "percent_end")
        return sorted(
            lines.loc[lines["mean_of"].isna(), ["percent", "percent_end"]].round(6).to_numpy().tolist()
        )

    by_donor = [percents(paired, group).rename(paired.study.sheet["donor"]) for group in ("rest", "day 7")]
    assert joined(gt.plot.violins(paired, "A+")) == sorted(
        pd.concat(by_donor, axis=1).round(6).to_numpy().tolist()
    )
    assert joined(gt.plot.violins(paired.with_design(None), "A+")) == []
    said = set()
    for within in ("donor", None):
        (p,) = paired.result(within).p_adjusted([paired.study.gate("A+")])
        said.add(text := f"adjusted p = {p_text(p)}")
        assert text in words(gt.plot.violins(paired.with_design(within), "A+"))
        assert text in words(gt.plot.violins(paired, "A+", within=within))
    assert len(said) == 2 and "adjusted" not in words(gt.plot.violins(paired, "A+", test=False))


def test_a_gate_with_a_parent_is_shown_as_a_share_of_it(paired):
    table = pd.DataFrame({"gate": paired.study.gates(["A+ B>1"]), "parent": paired.study.gates(["A+"])})
    share = percent_text(percents(paired, "day 7", "A+ B>1", "A+").mean())
    assert f"day 7 mean {share}" in words(gt.plot.violins(paired, table))
    assert "% of A+" in texts(gt.plot.violins(paired, table))
    assert f"day 7: {share} of parent" in texts(gt.plot.gating_strategy(paired, table.iloc[0]))


def test_histograms_give_the_control_its_colour(paired):
    two = paired.study.select(group=["rest", "day 7"])
    named = gt.Study(two.tubes, two.sheet.replace({"rest": "Mock"}), thresholds=two.thresholds)
    for source, control in ((paired, "rest"), (named, "Mock")):
        figure = gt.plot.histograms(source, ["A"])
        scale = figure.to_dict()["layer"][0]["encoding"]["fill"]["scale"]
        assert dict(zip(scale["domain"], scale["range"], strict=True)) == {
            "day 7": CASE_COLOUR,
            control: CONTROL_COLOUR,
        }
        curves = rows(figure, "group")
        above = (
            curves[curves["value"] > 5].groupby("group")["density"].sum()
            / curves.groupby("group")["density"].sum()
        )
        assert above.to_dict() == pytest.approx({"day 7": 0.6, control: 0.1}, abs=0.03)


def test_the_strategy_and_the_findings_show_the_two_chosen_groups(paired):
    (first, *_), means = paired.result().found(), {}
    for group in COLOURS:
        means[group] = percent_text(percents(paired, group).mean())
    assert str(first.gate) == "141Pr_A+"
    for figure, ending in (
        (gt.plot.gating_strategy(paired, first), " of parent"),
        (gt.plot.findings(paired, 1), ""),
    ):
        notes = {"".join(text.itertext()): text.get("fill") for text in drawn(figure).iter("{*}text")}
        assert {group: notes[f"{group}: {means[group]}{ending}"] for group in COLOURS} == COLOURS
        assert "day 1" not in words(figure) and "141Pr" not in words(figure)


def test_a_findings_plots_hold_their_own_groups_cells(paired):
    _, control, case = gt.plot.findings(paired, 1).concat[0].concat
    for plot, name in ((control, "rest"), (case, "day 7")):
        cells = pd.DataFrame(plot.layer[0].data["values"])
        densest = cells.loc[cells["density_rank"] == cells["density_rank"].max(), "x_position"].median()
        cut = min(corner["x_position"] for corner in plot.layer[1].data["values"])
        assert plot.title["subtitle"][0].startswith(name) and (densest > cut) == (name == "day 7")


def test_the_tree_gives_the_mean_in_its_case_and_the_findings_numbers(both_ways):
    for tree in (both_ways, both_ways.swapped()):
        found = tree.result().found()
        number, first = next((n, f) for n, f in enumerate(found, 1) if f.higher_in == tree.case)
        mean = percent_text(percents(tree, tree.case, first.gate).mean())
        last_step = str(tree.gates(tree.find([first.gate]))[0].path[-1]).split("_")[-1]
        assert f"#{number} {last_step} ({mean})" in texts(gt.plot.tree(tree))


def test_the_sort_sheet_is_about_the_two_chosen_groups(paired, tmp_path):
    (path,) = gt.export("A+", paired.study, tmp_path / "sort.html", case="day 7", control="rest")
    text = " ".join(" ".join(html.fromstring(path.read_bytes()).body.itertext()).split())
    assert "Enrichment in day 7 over rest" in text and "day 1" not in text and "day 28" not in text
    assert all(f"{group} {percent_text(percents(paired, group).mean())}" in text for group in COLOURS)


def test_each_row_of_a_strategy_holds_its_own_groups_cells(paired):
    for plot in gt.plot.gating_strategy(paired, "A+ B+").concat:
        cells = pd.DataFrame(plot.layer[0].data["values"])
        densest = cells.loc[cells["density_rank"] == cells["density_rank"].max(), "x_position"].median()
        assert (densest > 0.5) == plot.title["subtitle"][0].startswith("day 7")


def test_a_models_gates_have_the_colour_of_the_group_that_has_more(paired):
    forest = gt.GatingForest("day 7", "rest", depth=1, trees=5).fit(paired.study)
    figure = gt.plot.importances(forest)
    scale = figure.to_dict()["layer"][0]["encoding"]["fill"]["scale"]
    colours = (
        rows(figure, "gate")
        .set_index("gate")["side"]
        .map(dict(zip(scale["domain"], scale["range"], strict=True)))
    )
    assert (colours["A+"], colours["A-"]) == (CASE_COLOUR, CONTROL_COLOUR)


def test_a_gate_is_not_numbered_in_the_tree_of_the_group_that_has_less(paired):
    grown = paired.gates(np.arange(1, len(paired.table)))
    lower = [gate for gate in grown if paired.evaluate(gate)["enrichment"][0] < 0]
    assert lower and finding_numbers(paired, [*lower, paired.study.gate("A+")]) == {
        paired.find([paired.study.gate("A+")])[0]: len(lower) + 1
    }


def test_the_report_counts_the_pairs_that_agree(both_ways):
    sections = html.fromstring(comparison_report(both_ways.result())).xpath("//section")
    said = [
        re.search(r"(higher|lower) in x.*It (\w+) in 6 of 6 pairs", section.text_content(), re.S)
        for section in sections
    ]
    assert {match.groups() for match in said if match} == {("higher", "rises"), ("lower", "falls")}


def test_a_design_that_allows_no_test_is_still_drawn(paired):
    confounded = paired.with_design("group")
    assert "A+" in words(gt.plot.tree(confounded))
    assert len(rows(gt.plot.violins(confounded, "A+", test=False), "sample")) == 12
    with pytest.raises(gt.GatingError):
        gt.plot.violins(confounded, "A+")


def test_a_finding_with_a_parent_and_a_cut_of_its_own_is_drawn_as_it_is_tabled():
    """B rises in the A+ cells, on the far side of its threshold, and the share of A+ cells varies widely."""
    rng, sheet = (
        np.random.default_rng(0),
        pd.DataFrame({"sample": list("abcdefghijklmnop"), "group": ["up", "flat"] * 8}),
    )
    positive = rng.random(16 * 1500) < np.repeat(np.geomspace(0.03, 0.6, 8), 2 * 1500)
    cells = pd.DataFrame(rng.normal(size=(len(positive), 2)), columns=["A", "B"])
    cells["A"] += 10 * positive
    cells["B"] += 1.0 * positive * np.repeat(sheet["group"] == "up", 1500).to_numpy()
    study = gt.Study.from_frame(
        cells.assign(sample=np.repeat(list(sheet["sample"]), 1500)), sheet, thresholds={"A": 5, "B": -9}
    )
    tree = gt.grow_tree(study, "up", "flat")
    row = tree.findings().iloc[0]
    assert str(row["parent"]) == "A+" and "B>" in str(row["gate"])
    mean, p = percent_text(row["mean_up"]), f"adjusted p = {p_text(row['p_adjusted'])}"
    for figure in (gt.plot.violins(tree, row), gt.plot.findings(tree, 1)):
        assert f"up mean {mean}" in words(figure) and p in words(figure) and "% of A+" in texts(figure)
    assert f"up: {mean}" in texts(gt.plot.findings(tree, 1))
    assert f"up: {mean} of parent" in texts(gt.plot.gating_strategy(tree, row))
    bare = gt.plot.violins(tree, row["gate"])
    assert p in words(bare) and "as a share of A+" in texts(bare) and "% of cells" in texts(bare)


def test_a_patient_who_was_censored_early_is_not_drawn_as_a_long_survivor():
    shares = [[0.6, 0.3]] * 6 + [[0.1, 0.3]] * 6
    days = [1100, 1200, 1300, 1400, 1500, 1600, 5, 2000, 2100, 2200, 2300, 2400]
    study = study_of(shares, days=days, died=[1] * 6 + [0] * 6)
    tree, early = gt.grow_tree(study, outcome=gt.Survival("days", "died")), "event by 1,600 days"
    mean = percent_text((100 * study.count("A+") / study.n_cells).iloc[:6].mean())

    strategy = words(gt.plot.gating_strategy(tree, "A+"))
    assert f"{early}: {mean} of parent" in strategy and "others: " in strategy
    assert {early, "others"} <= set(texts(gt.plot.histograms(tree)))
    assert f"in samples with an {early}." in words(gt.plot.tree(tree))
    assert f"in samples with no known {early}." in words(gt.plot.tree(tree.swapped()))
    pictures = html.fromstring(comparison_report(tree.result())).xpath("//svg//text/text()")
    assert f"{early}: {mean}" in pictures and early in pictures
    told = [text for text in pictures if re.search("(short|long) survival", text)]
    assert all("toward" in text for text in told)
