"""Each notebook says what its screen shows. A test quotes every claim, beside the facts that bear it out."""

import re
from math import comb, log2
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from figure_reading import rows, words
from scipy.stats import entropy
from workshop.lesson import FOLDER, about, finds, finds_the_planted_three, rows_of

import gtwidgets as gt

NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


def gates_tried(findings):
    return int(re.search(r"all ([\d,]+) gates", findings.attrs["notes"][0])[1].replace(",", ""))


def group_sizes(study):
    return study.column("group").value_counts().tolist()


def test_quickstart(work_through, settle):
    lesson = work_through(1)
    says, study, findings, explorer = lesson.says, lesson.study, lesson.findings, lesson.explorer
    says("8 cases and 8 controls, in 16 colours", group_sizes(study) == [8, 8], len(study.markers) == 16)
    says("gates out debris, doublets and dead cells", {"debris", "doublets", "dead"} <= set(study.cleaning))
    says("every gate of up to three markers", lesson.tree.nodes["depth"].max() == 3)
    says("Of tens of thousands of gates", 20_000 < gates_tried(findings) < 100_000)
    says(
        "three differences, and here they are: the cases have more CD25+ NK cells (CD56+), more activated "
        "CD8 T cells (HLA-DR+ CD38+), and fewer regulatory T cells (CD4+ with bright CD25)",
        finds_the_planted_three(findings),
    )
    for _, row in findings.iterrows():
        shares = 100 * study.count(row["gate"]) / study.count(row["parent"])
        mean = shares[study.column("group") == "case"].mean()
        says("The means are then FlowJo's frequency of parent", about(row["mean_case"], mean, 0.001))

    settle(explorer)
    live = {frozenset(node["route"]) for node in explorer.tree_panel["nodes"] if node["shade"] is not None}
    still = {frozenset(gate.split()) for gate in rows(lesson.shown("gt.plot.tree("), "gate")["gate"]}
    says("the tree that the explorer opened with", live - {frozenset()} == still)
    says(
        "a workspace, with the simulated FCS files beside it, into the folder `quickstart`",
        Path("quickstart/gates.wsp").is_file(),
        len(list(Path("quickstart").glob("*.fcs"))) == 16,
    )

    inside = rows_of(lesson.shown("cd8 ="), "HLA-DR", "CD38").iloc[0]
    says(
        "The activated cells again. They are now about 14 % in the cases and 4 % in the controls",
        about(inside["mean_case"], 14),
        about(inside["mean_control"], 4),
    )
    lesson.defines("1 is twice as many in the cases, and -1 is half as many")
    whole, nk, helpers = lesson.shown("tree.evaluate")["enrichment"]
    says("about six times as frequent in the cases", about(2**nk, 6))
    says("`CD25+` as a whole falls with the CD4 T cells", whole < -0.3, helpers < -0.3)
    assert lesson.unchecked_numbers() == []


def test_thresholds_and_scores(work_through):
    lesson = work_through(2)
    says, study, tree, gate = lesson.says, lesson.study, lesson.tree, lesson.gate
    cleaning = lesson.shown("study.cleaning")
    says("About three quarters of the events are kept", about(cleaning["kept"].mean() / 5000, 0.75, 0.08))
    says("`case_03` has the most debris", cleaning["debris"].idxmax() == "case_03")
    says(
        '`study.within("Viability<2000")` takes the place',
        "dead" not in study.within("Viability<2000").cleaning,
    )
    says('`study.without_cleaning("dead")` drops it', "dead" not in study.without_cleaning("dead").cleaning)
    review = lesson.shown("gt.review_thresholds(study)")
    says("so they are estimated", (review["source"] == "estimated").all())
    says("It is empty here", (review["doubt"] == "").all())
    says("its cut is lower than that of a fluorescence", lesson.unstained["CD25"] < lesson.fmo["CD25"])
    levels = study.counts(["CD4+ CD25lo", "CD4+ CD25int", "CD4+ CD25hi"]).sum()
    says("CD25 has three levels", levels.min() > 500)

    steps = lesson.shown("tree.evaluate(steps)")
    by_hand = lesson.output("means =").printed
    says("Enrichment is log2 of the ratio", by_hand.endswith(f"= {steps['enrichment'].iloc[-1]:.2f}\n"))
    lesson.defines("only one group has none: 0. A row split evenly is a coin toss: 1.")
    says("A row split 2 to 3 has 0.97", round(entropy([2, 3], base=2), 2) == 0.97)
    says(
        "every case is High and every control Low, so it is 0",
        lesson.shown('samples["level"]').to_numpy().tolist() == [[8, 0], [0, 8]],
        steps["entropy"].iloc[-1] == 0,
    )
    says(
        "the enrichment rises and the entropy does not",
        steps["enrichment"].is_monotonic_increasing,
        steps["entropy"].is_monotonic_decreasing,
    )

    def kept_at(threshold):
        return study.with_thresholds({"CD38": threshold}).count(gate).sum() / study.count(gate).sum()

    says("Up to 1,000 it loses hardly a cell", 0.95 < kept_at(1000) < 1)
    says("At 20,000, past the peak, it has lost most of them", kept_at(20_000) < 0.3)
    lesson.explorer.set_thresholds({"CD38": 10_000})
    says("now calls its p-values *exploratory*", "exploratory" in lesson.explorer.to_code())
    moved = tree.sensitivity(gate)["enrichment"]
    says("The lines lie on each other and are nearly flat", moved.max() - moved.min() < 0.15 * moved.mean())

    lesson.defines("80, 85 and 90 % of three cases, and 10, 15 and 20 % of three controls")
    says(
        "log2(85 / 15) = 2.5. Every case is High and every control Low, so the entropy is 0",
        scores_of(80, 85, 90, 10, 15, 20) == (2.5, 0),
    )
    lesson.defines("1, 1 and 40 % against 1, 1 and 1 %")
    size, doubt = scores_of(1, 1, 40, 1, 1, 1)
    says("log2(14 / 1) = 3.8", size == round(log2(14), 1) == 3.8)
    says("The five Low ones split 2 to 3, so the entropy is 5/6 × 0.97 = 0.81", doubt == 0.81)

    positive, high, middle = lesson.shown("CD25int")["enrichment"]
    says("Only the high cells are depleted", high < -1, abs(middle) < 0.3)
    says("the intermediate ones dilute the difference", high < positive < middle)

    says(
        "at 40,000, where nearly every cell is negative",
        lesson.misplaced.count("HLA-DR+").sum() < 0.02 * cleaning["kept"].sum(),
    )
    cuts = re.findall(r"HLA-DR>(\d+)", " ".join(map(str, lesson.shown("misplaced =")["gate"])))
    says(
        "Yes, with a cut of their own on HLA-DR, far below yours",
        cuts,
        all(int(cut) < 10_000 for cut in cuts),
    )

    unfair = lesson.output("unfair =")
    says(
        "Every case now seems to have more T cells than the controls, and you are warned",
        unfair.value["enrichment"][0] > 0,
        unfair.value["entropy"][0] == 0,
        "differs between the groups" in unfair.warned[0],
    )

    says(
        "`faded = gt.simulate_cohort(batch_shift=0.15).cleaned()`, batch B is a seventh", round(1 / 0.15) == 7
    )
    doubted, kept = set(lesson.faded.doubts()), positives_kept_in_b(lesson.faded)
    says("About half of the markers are doubted", 6 <= len(doubted) <= 10)
    says(
        "the four that lose most of their positive cells are among them",
        set(kept.nsmallest(4).index) <= doubted,
    )
    says(
        "CD154 and IL2 keep only about a quarter",
        about(kept["CD154"], 0.25, 0.2),
        about(kept["IL2"], 0.25, 0.2),
    )
    says("Markers with no doubt lose cells too", kept.drop(doubted).min() < 0.8)
    says("Aligning clears the doubts", (lesson.shown("aligned =")["doubt"] == "").all())
    says("only about half as many IL2+ cells", about(positives_kept_in_b(lesson.aligned)["IL2"], 0.5, 0.25))
    assert lesson.unchecked_numbers() == []


def scores_of(*percents):
    """The product's enrichment and entropy, for three cases and three controls with these percentages."""
    names = [f"s{place}" for place in range(6)]
    cells = [
        (name, 2 if cell < percent else 0)
        for name, percent in zip(names, percents, strict=True)
        for cell in range(100)
    ]
    sheet = pd.DataFrame({"sample": names, "group": ["case"] * 3 + ["control"] * 3})
    study = gt.Study.from_frame(pd.DataFrame(cells, columns=["sample", "CD4"]), sheet, thresholds={"CD4": 1})
    scores = gt.grow_tree(study, "case", "control", depth=1).evaluate("CD4+").iloc[0]
    return round(scores["enrichment"], 1), round(scores["entropy"], 2)


def positives_kept_in_b(study):
    markers = [name for name in study.markers if name != "Viability"]
    counts = study.counts([f"{name}+" for name in markers]).groupby(study.column("batch")).sum()
    return (counts.loc["B"] / counts.loc["A"]).set_axis(markers)


@pytest.mark.filterwarnings("ignore:Cleaning takes more")  # by chance, in a study of four a group
def test_noise(work_through):
    lesson = work_through(3)
    says, best = lesson.says, lesson.best
    says("Try thousands of gates", gates_tried(lesson.tested) > 2000)
    says("Over a hundred gates pass the usual test", (lesson.tested["p_value"] < 0.05).sum() > 100)
    says("These four would make a fine figure", len(best) == 4, (best["p_value"] < 0.02).all())
    says("again, thousands of times", "9,999 random" in lesson.tested.attrs["notes"][0])
    says("None of them is significant", (best["p_adjusted"] > 0.05).all())
    says("Two cases can be picked from four samples in 6 ways", comb(4, 2) == 6)
    with pytest.warns(gt.GatingWarning, match="at best 0.33"):
        floor = lesson.tree_of(0, effect=1, samples_per_group=2).findings()["p_adjusted"].min()
    says("p cannot be under 2/6", floor >= 2 / 6 - 1e-9)
    says("None of the four is confirmed", (lesson.shown("second.test")["p_adjusted"] > 0.05).all())

    plain, adjusted = lesson.shown("labs =")["labs with a discovery"]
    says("Here are twenty in a row", len(lesson.labs) == 20)
    says("nearly every lab makes a discovery", plain >= 17)
    says(
        "p < 0.05: a false discovery in one study of twenty *on average*, so that twenty studies "
        "may hold none, or as many as three",
        adjusted <= 3,
    )

    real = lesson.shown("tree_of(seed=0, effect=1).findings()[[")
    says(
        "The activated CD8 T cells and the CD25+ T cells pass",
        finds(real, "case", "HLA-DR", "CD38"),
        finds(real, "control", "CD25"),
    )
    small = lesson.output("samples_per_group=3")
    says(
        "three samples in each group. Three cases can be picked from six samples in 20 ways", comb(6, 3) == 20
    )
    says("make 2/20 = 0.1, and the warning says so", any("at best 0.1)" in text for text in small.warned))
    says(
        "The activated CD8 T cells reach that floor",
        about(rows_of(small.value, "HLA-DR")["p_adjusted"].min(), 0.1, 0.01),
    )
    four = lesson.tree_of(0, effect=1, samples_per_group=4).findings()
    says(
        "with four a group there are 70 ways, and p can fall below 0.05",
        "all 70 relabellings" in four.attrs["notes"][0],
        four["p_adjusted"].min() < 0.05,
    )
    says("only five samples a group", group_sizes(lesson.follow_up.study) == [5, 5])
    says(
        "Yes: they are higher in the cases again, with an adjusted p under 0.05",
        finds(lesson.shown("follow_up ="), "case", "HLA-DR", "CD38"),
    )
    assert lesson.unchecked_numbers() == []


def test_cytokine_trees(work_through, ask):
    lesson = work_through(4)
    says, seb, search, best, explorer = lesson.says, lesson.seb, lesson.search, lesson.best, lesson.explorer
    says("Three donors' T cells", lesson.study.column("donor").nunique() == 3)
    says("with 13,392 settings", len(search.table) == 13_392)
    says("the thresholds, all at 1,000", (seb.thresholds == 1000).all(axis=None))
    matrix = search.coexpression
    says(
        "TNFa: about 80 % of the IFNg+ cells have it, in the first row",
        matrix.iloc[0].drop("IFNg").idxmax() == "TNFa",
        about(matrix.loc["IFNg", "TNFa"], 80, 0.07),
    )
    says("IL17 is most often alone, in the last column", matrix.iloc[:, -1].idxmax() == "IL17")

    cards = str(explorer.cards_panel["cards"])
    says("**≈ near**, **▼ below** or **▲ above**", "≈ near" in cards, "▼ below" in cards, "▲ above" in cards)
    says("(TP, FP) or negatives (TN, FN)", *(name in cards for name in ("TP", "FP", "TN", "FN")))
    splits = best.nodes.query("left >= 0").set_index("marker")
    says(
        "TNFa is above about 5,000, or if it is IL2+ with CD154 above about 300",
        splits["split"].to_dict() == pytest.approx({"TNFa": 5000, "IL2": 1000, "CD154": 300}, rel=0.05),
    )
    dim = "TNFa>1000 TNFa<=5000"
    says("between 1,000 and 5,000, most of which make no IFNg", share(seb, "IFNg-", dim) > 0.5)
    says("it would miss the IFNg+ cells that have no TNFa", share(seb, "TNFa-", "IFNg+") > 0.1)
    leaf = best.leaves.query("positive").nlargest(1, "percent_of_threshold_gate").iloc[0]
    says("about three times the size of its threshold gate", about(leaf["percent_of_threshold_gate"], 300))
    says(
        "Its cut on CD154 is well below the threshold, and its cut on TNFa well above",
        splits["relation"][["CD154", "TNFa"]].tolist() == ["below", "above"],
    )
    says("fall outside `TNFa- IL2+ CD154+`", share(seb, "TNFa- IL2+ CD154+", leaf["gate"]) < 0.5)
    lesson.defines("The G-mean is near 1 only when")
    says("each still has a G-mean above 0.95", (lesson.shown("held_out")["g_mean"] > 0.95).all())

    ask(explorer, "target", target="IL17")
    says(
        "IL17 is predicted no better than chance", "no better than chance" in explorer.cards_panel["summary"]
    )
    says("Among thousands of settings", len(explorer.search.table) > 2000)
    ask(explorer, "tree", population=explorer.search.best_producers.population, place=0)
    says("Why does a tree suddenly do better?", explorer.tree.better_than_chance)
    says("of those that this tree calls positive, under 10 % are", explorer.tree.purity < 10)

    ask(lesson.comparison, "show", tab="conditions")
    conditions = [tree["condition"] for tree in lesson.comparison.conditions_panel["trees"] if tree["cards"]]
    says(
        "Click **Conditions** to see a tree for SEB and one for the peptide", conditions == ["SEB", "peptide"]
    )
    figure = words(lesson.shown('by="group"'))
    says("those two trees as a figure", "SEB" in figure, "peptide" in figure)
    with_peptide = lesson.both.by("group")["peptide"].best.nodes.query("left >= 0")["marker"]
    says("The branch on IL2 and CD154", set(with_peptide) == {"TNFa"})
    says(
        "its leaf stays, but is only about 60 % right",
        about(lesson.both.best.leaves.query("positive")["purity"].min(), 60, 0.1),
    )

    ask(explorer, "select_positive")
    lesson.run_again_from("best = search.best")
    workspace = gt.read_workspace("cytokines/ifng_gates.wsp")
    written = workspace.counts().groupby("population")["count"].sum()
    union = search.best.positive_gate
    says(
        "so your clicks above change nothing here",
        seb.count(union).sum() in written.tolist(),
        "IL17" not in str(written.index),
    )
    stated = (
        f"purity {100 * share(seb, 'IFNg+', union):.1f} %, recovery {100 * share(seb, union, 'IFNg+'):.1f} %"
    )
    says(
        "*Purity* is the share of the gated cells that are IFNg+",
        stated in lesson.output("best = search.best").printed,
    )
    assert lesson.unchecked_numbers() == []


def share(study, gate, among):
    return study.count(study.gate(gate) & study.gate(among)).sum() / study.count(among).sum()


def test_from_finding_to_sort(work_through):
    lesson = work_through(5)
    says, study, explorer, found = lesson.says, lesson.study, lesson.explorer, lesson.found
    says(
        "All three differences are found on surface markers alone",
        finds_the_planted_three(lesson.shown("tree.findings()")),
        not set(lesson.inside) & set(lesson.tree.markers),
    )
    moved = lesson.tree.sensitivity(lesson.gate)["enrichment"]
    says("as it does for the activated cells", moved.max() - moved.min() < 0.15 * moved.mean())
    most = lesson.shown("events_for_10000_cells")["max"].str.replace(",", "").astype(int)
    says(
        "10,000 activated cells take half a million events from the poorest case",
        about(most["case"], 500_000),
    )
    says("over two million from the poorest control", 2e6 < most["control"] < 3e6)

    def reads_back():
        last, ours = lesson.output("read_workspace").printed.splitlines()[-2:]
        return last.split()[-1] == ours.split()[-1]

    says("its last population has exactly our cells", reads_back())
    says("The clean-up gates come first", lesson.counts["population"].iloc[0] == str(study.pre_gates[0]))
    says("Open `sheet.html` there", Path("sort/sheet.html").is_file())
    says(
        "It takes CD3+ CD4- in place of CD8+",
        "CD3>" in str(found),
        "CD4<" in str(found),
        "CD8" not in found.markers,
    )
    says("Both are over 95 %", found.purity > 0.95, found.recovery > 0.95)

    without_cd38 = lesson.shown('exclude=["CD38"')
    worst = without_cd38.worst_sample
    says("About three quarters pure", about(without_cd38.purity, 0.75, 0.1))
    says("It is worst in a control, at under half", worst.name.startswith("control"), worst["purity"] < 0.5)
    says("Make one sheet", lesson.shown("resting =") == [Path("sort/two_way.html")])
    says(
        "`CD3+` keeps out the NK cells that carry some CD8",
        share(study, "CD56+", "CD8+ CD38- HLA-DR-") > 0.005,
        share(study, "CD56+", lesson.resting) < 0.001,
    )
    lesson.defines("10,000 of the rare `CD56+ CD25+` cells from a control, with ten million events a tube")
    a_tube = int(lesson.output("rare =").printed.split()[-3].replace(",", ""))
    says("No: expect about 5,000", about(a_tube, 5000))
    says("about twenty cells", about(lesson.rare, 20))

    explorer.selected = [lesson.tree.findings()["gate"].iloc[-1]]
    explorer.set_thresholds({"CD4": 2000})
    lesson.run_again_from("tuned = explorer.study")
    says("select them above and run the cells from here on again", "CD25" in str(lesson.gate), reads_back())
    explorer.selected = []
    lesson.run_again_from("tuned = explorer.study")
    says(
        "With nothing selected, they use the activated cells",
        lesson.gate == study.gate(lesson.activated),
        reads_back(),
    )
    assert lesson.unchecked_numbers() == []


def test_designs_and_outcomes(work_through):
    lesson = work_through(6)
    says, paired, mice = lesson.says, lesson.paired, lesson.mice
    says(
        "Each of 8 donors gave a sample to both groups",
        paired.sheet.groupby("donor")["group"].nunique().tolist() == [2] * 8,
    )
    says("and the notes say so", "within each donor" in lesson.output("paired_tree =").printed)
    says("The loss of CD25+ T cells is significant", finds(lesson.paired_findings, "control", "CD25"))
    loss = rows_of(lesson.paired_findings, "CD25").iloc[0]
    shares = paired.sheet.assign(share=paired.count(loss["gate"]) / paired.count(loss["parent"]))
    sides = shares.pivot(index="donor", columns="group", values="share")
    says(
        "the groups overlap, but nearly every donor moves the same way",
        sides["case"].max() > sides["control"].min(),
        (sides["case"] < sides["control"]).sum() >= 7,
    )

    lesson.defines("Three tubes from one mouse are not three mice")
    says(
        "4 mice a group and 3 tubes a mouse",
        group_sizes(mice) == [12, 12],
        set(mice.column("donor").value_counts()) == {3},
    )
    says(
        "tubes are pooled, and count once",
        "pooled, and count once" in lesson.output("mouse_findings =").printed,
    )
    says("Nothing is significant, which is right", lesson.mouse_findings["p_adjusted"].min() > 0.05)

    says("last seen alive if `died` is 0", set(lesson.patients.sheet["died"]) == {0, 1})
    says("These 48 patients", len(lesson.patients.names) == 48)
    by_age, by_survival = lesson.shown("by_age = "), lesson.shown("by_survival = ")
    says("Naive CD8 T cells (CCR7+ CD45RA+) fall with age", finds(by_age, "low age", "CD8", "CCR7", "CD45RA"))
    says(
        "Patients with more monocytes (CD14+) die sooner",
        finds(by_survival, "short survival", "CD14"),
        rows_of(by_survival, "CD14")["effect"].iloc[0] > 1,
    )
    methods = lesson.output("methods()").printed
    parts = ("dead cells", "thresholds", "searched", "each donor", "permutations")
    says(
        "the clean-up, the thresholds, the search, the design and the test",
        *(part in methods for part in parts),
    )
    says("A sentence for each finding follows", methods.count("The share of") == len(lesson.paired_findings))

    says("Nothing is significant any more", lesson.shown("within=None")["p_adjusted"].min() > 0.05)
    says(
        "A significant finding, in a study with nothing in it. "
        "Mice differ, and each one's quirks were counted three times",
        lesson.shown("donor=None")["p_adjusted"].min() < 0.05,
    )
    says("Simulate 20 of them", len(lesson.newcomers.names) == 20)
    confirmed = rows_of(lesson.shown("newcomers ="), "CD8").iloc[0]
    says(
        "the slope is negative again, and significant",
        confirmed["effect"] < 0,
        confirmed["p_adjusted"] < 0.05,
    )
    assert lesson.unchecked_numbers() == []


def test_the_paper(work_through):
    lesson = work_through(7)
    says, strong = lesson.says, lesson.trees[0.4]
    says(
        "nine independent markers, and ten samples in each group",
        len(strong.markers) == 9,
        group_sizes(strong.study) == [10, 10],
    )
    tops = lesson.shown("trees = {")
    says("10 to 40 % more", tops.index.tolist() == [0.1, 0.2, 0.3, 0.4])
    says("It comes out on top each time", set(map(str, tops["gate"])) == {"m7+ m8+ m9+"})
    says(
        "From 20 % on it is significant, and its entropy is 0",
        (tops["p_adjusted"].iloc[1:] < 0.05).all(),
        (tops["entropy"].iloc[1:] == 0).all(),
    )
    says("At 10 % it is lost", tops["p_adjusted"].iloc[0] > 0.05)
    boxes = rows(lesson.shown("delta_enrichment(trees"), "state")
    says(
        "the three planted states stand out",
        set(boxes["state"][:3]) == {"m7+", "m8+", "m9+"},
    )
    lesson.defines("into 100 k-means clusters")
    says(
        "The tree wins at every ratio",
        *(pair["GatingTree"].auc > pair["k-means"].auc for pair in lesson.results.values()),
    )

    spikes = lesson.shown("spiked = {")
    says("five samples against five", group_sizes(lesson.source) == [5, 5])
    says(
        "The gate is found, and is significant, down to a spike of 0.1 %",
        spikes.index[-1] == "0.1 %",
        set(map(str, spikes["gate"])) == {"m1+ m2+ m3+"},
        (spikes["p_adjusted"] < 0.05).all(),
    )
    alarmed = (lesson.alarms > 0).sum()
    says("Here are five studies", len(lesson.alarms) == 5)
    says("finds gates in nearly every study", alarmed["benjamini-yekutieli"] >= 4)
    says("and seldom finds any", alarmed["max-t"] <= 1)
    new_cohort = float(re.search(r"AUC (\S+)", lesson.output("forest = ").printed)[1])
    says(
        "An AUC of 0.5 is chance. Here it is above 0.9",
        lesson.shown("cross_validate").auc > 0.9,
        new_cohort > 0.9,
    )
    lesson.defines(
        "to depth 4, prunes at entropy 0.7 and enrichment 1, and sorts what is left into eight clusters"
    )
    says("Eight clusters are asked for, so eight are returned", len(lesson.shown("top_nodes")) == 8)
    says("It finds the three that were planted", finds_the_planted_three(lesson.shown("tree.findings()")))
    assert lesson.unchecked_numbers() == []


def test_the_timetable_gives_each_notebooks_time_and_fits_a_day():
    texts = {path.name: path.read_text("utf-8") for path in NOTEBOOKS}
    minutes = {name: int(re.search(r"Allow (\d+) minutes", text)[1]) for name, text in texts.items()}
    first, *others = texts
    timetable = re.findall(r"\((\w+\.ipynb)\) \| (\d+) \|", texts[first])
    assert timetable == [(name, str(minutes[name])) for name in others]
    assert sum(minutes.values()) <= 6 * 60


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_saved_clean_and_its_links_lead_somewhere(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells), "Save it without outputs."
    assert all((FOLDER / to).exists() for to in re.findall(r"\]\((\w+\.ipynb)\)", path.read_text("utf-8")))
