"""Reports say what the result holds, in the order in which it is needed, and can be read on paper."""

import numpy as np
import pandas as pd
import pytest
from lxml import html

import gtwidgets as gt
from gtwidgets.figures.reports import comparison
from gtwidgets.figures.reports.comparison import comparison_report
from gtwidgets.figures.reports.decision import decision_report
from gtwidgets.views.labels import p_text, percent_text
from gtwidgets.views.strategy import strategy

A4_PIXELS = 695  # between the margins
MEASURE = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), points = [];
  for (let node; (node = walker.nextNode()); ) {
    const element = node.parentElement, picture = element.closest("svg");
    if (!node.data.trim() || element.tagName === "title") continue;
    const scale = picture ? picture.getBoundingClientRect().width / picture.viewBox.baseVal.width : 1;
    points.push(0.75 * scale * parseFloat(getComputedStyle(element).fontSize));
  }
  const all = [...document.body.querySelectorAll("*")];
  return {
    points: Math.min(...points),
    width: document.documentElement.scrollWidth,
    tallest: Math.max(...all.filter((e) => e.tagName === "svg").map((e) => e.getBoundingClientRect().height)),
    scrolling: all.filter((e) => /auto|scroll/.test(getComputedStyle(e).overflowY)).length,
  };
}"""


def words(element):
    return " ".join("".join(element.itertext()).split())


def cells_of(table):
    return [[words(cell) for cell in row] for row in table.xpath("tr")]


@pytest.fixture(scope="module")
def crowded():
    """Twenty long names, of which the first seven rise together in the cases."""
    rng, names = np.random.default_rng(0), [f"{141 + n}Nd_Phospho-protein {n} (Y705)" for n in range(20)]
    sheet = pd.DataFrame(
        {"sample": [f"a_long_name_of_sample_{n}" for n in range(12)], "group": ["a", "b"] * 6}
    )
    values = rng.normal(size=(12 * 800, 20))
    values[:, :7] += 2 * (rng.random(len(values)) < np.repeat([0.3, 0.02] * 6, 800))[:, None]
    cells = pd.DataFrame(values, columns=names).assign(sample=np.repeat(sheet["sample"].to_numpy(), 800))
    return gt.Study.from_frame(cells, sheet, thresholds=dict.fromkeys(names, 0.5))


def test_the_report_opens_with_the_results_findings(tree):
    result = tree.result()
    page, found = html.fromstring(comparison_report(result)), result.found()
    assert page.xpath("//h2/text()")[:4] == ["Findings", "Samples", "Thresholds", "The tree"]
    assert {finding.higher_in for finding in found} == {"case", "control"}
    glance = cells_of(page.xpath("//table")[0])
    for finding, row, section in zip(found, glance, page.xpath("//section"), strict=True):
        shares = tree.percentages([finding.gate]).iloc[:, 0] / tree.percentages([finding.parent]).iloc[:, 0]
        means = 100 * shares.groupby(tree.samples["group"]).mean()
        way = "higher" if means["case"] > means["control"] else "lower"
        case, control = percent_text(means["case"]), percent_text(means["control"])
        assert [row[1].split(" mostly ")[0], row[2][2:], *row[3:6]] == [
            finding.name,
            way,
            case,
            control,
            p_text(finding.p_adjusted),
        ]
        assert f"{way} in case" in words(section) and f"in case, against {control} in control" in words(
            section
        )
        drawn = section.xpath(".//*[local-name()='text']/text()")
        assert drawn[drawn.index("case") + 1] == f"mean {case}"
        assert ("not significant" in words(section)) == (finding.p_adjusted >= 0.05)


def test_too_few_samples_are_not_called_chance(tree):
    names = tree.samples.groupby("group").head(2)["sample"]
    text = words(html.fromstring(comparison_report(tree.regrow(tree.study.select(sample=names)).result())))
    assert "too few samples for any difference to be significant" in text


def test_the_report_gives_what_the_clean_up_took(shared):
    study = gt.read_study(shared / "data/ot_activation")
    page = html.fromstring(comparison_report(gt.grow_tree(study, "peptide", "none", depth=1).result()))
    (table,) = page.xpath("//h3[starts-with(., 'What the clean-up took')]/following::table[1]")
    column = table.xpath("thead/tr/th/text()").index("Dead cells")
    dead = 100 * study.cleaning["dead"] / study.cleaning["events"]
    assert {row[0]: row[column] for row in cells_of(table)} == dead.map(percent_text).to_dict()
    assert "Live" in page.xpath("//h3[starts-with(., 'Pre-gates')]/following::figure[1]//text()")


def test_a_figure_that_fails_leaves_the_rest_of_the_report(tree, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(comparison, "compared_bins", fail)
    with pytest.warns(gt.GatingWarning, match="could not be drawn"):
        text = words(html.fromstring(comparison_report(tree.result())))
    assert tree.result().found()[0].name in text and "Gates higher in case" in text


def test_a_marker_keeps_one_axis_through_a_strategy(tree):
    found = strategy([tree.study.gate("CD3+ CD4+ CD25+")], tree.study, dot_plots=True)
    axes = [
        axis
        for s in found.stages.values()
        for name, axis in zip(s.labels, s.axes, strict=True)
        if name == "SSC-A"
    ]
    assert len(axes) == 2 and axes[0] == axes[1]


def test_crowded_reports_print_at_seven_points_or_more(crowded, tree, tmp_path, chromium):
    from playwright.sync_api import sync_playwright

    markers = crowded.markers
    deep = gt.grow_tree(crowded, "a", "b", markers=markers[:7], depth=7)
    search = gt.search_decision_trees(
        crowded, markers[0], subsets="stepwise", leaf_sizes=[20], confidences=[None], pruning_folds=[]
    )
    pages = [
        comparison_report(deep.result(permutations=99)),
        comparison_report(gt.grow_tree(crowded, "a", "b", depth=2).result(permutations=99)),
        decision_report(search, {"a": search}, []),
        gt.export("CD3+ CD4- CD25+", tree.study, tmp_path / "sort.html")[0].read_bytes(),
    ]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": A4_PIXELS, "height": 900}
        )
        page.emulate_media(media="print")
        for content in pages:
            page.set_content(content.decode())
            measured = page.evaluate(MEASURE)
            assert measured["points"] >= 7 and measured["width"] <= A4_PIXELS, measured
            assert measured["tallest"] < 900 and not measured["scrolling"], measured
            assert not page.locator("svg text", has_text="Nd_").count()
