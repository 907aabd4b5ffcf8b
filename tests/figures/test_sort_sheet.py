import re

import pytest
from lxml import html

import gtwidgets as gt
from gtwidgets.views.labels import percent_text


def sheet(tmp_path, gates, study, **options):
    (path,) = gt.export(gates, study, tmp_path / "sort.html", **options)
    return html.fromstring(path.read_bytes())


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def table_under(page, title):
    (table,) = page.xpath(f"//h3[starts-with(., '{title}')]/following-sibling::table[1]")
    return [[words(cell) for cell in row] for row in table.xpath("tr")]


def test_the_sheet_gives_levels_bounds_and_yield(tree, tmp_path):
    study, gate = tree.study, "CD3+ CD4- CD8+"
    page = sheet(tmp_path, gate, study, cells=5000)
    levels = page.xpath("//table[contains(@class, 'levels')]/tr")
    assert [len(level.xpath(".//svg")) for level in levels] == [1, 1, 1]
    assert "Hierarchy depth: 3 levels, with 1 pre-gate." in words(page) and "on the day" in words(page)
    assert "CD3 > 1,500 CD4 ≤ 1,500" in words(levels[1]) and study.panel.find("CD4").channel in words(
        levels[1]
    )
    cases = study.select(group="case")
    assert percent_text(100 * (cases.count(gate) / cases.count("CD3+ CD4-")).mean()) in words(levels[2])
    shares = cases.count(gate) / cases.samples["events"]
    row = next(row for row in table_under(page, "Expected yield") if row[0] == "case")
    needed = [int(text.replace(",", "")) for text in row[-2:]]
    assert 5000 / shares.mean() <= needed[0] < 5050 / shares.mean()
    assert 5000 / shares.min() <= needed[1] < 5050 / shares.min()


def test_sensitivity_is_the_score_at_each_moved_threshold(tree, tmp_path):
    gate = tree.nodes["gate"][0]
    table = tree.sensitivity(gate)
    assert len(table) == 5 * len(gate.conditions)
    with pytest.raises(gt.GatingError, match="shares of an axis"):
        tree.sensitivity(gate, 0.1)
    for row in table.itertuples():
        moved = tree.regrow(tree.study.with_thresholds({row.state[:-1]: row.threshold}))
        assert moved.evaluate(str(gate))["enrichment"][0] == pytest.approx(row.enrichment)
        assert (row.threshold > 1500, row.threshold < 1500) == (row.shift > 0, row.shift < 0)
    printed = [
        cell.split()[0] for row in table_under(sheet(tmp_path, gate, tree.study), "If a") for cell in row[1:]
    ]
    assert printed == [f"{value:.2f}" for value in table["enrichment"]]


def test_markers_that_need_fixed_cells_are_named_and_can_be_left_out(tree, tmp_path):
    assert "unfit for a live sort: IFNg." in words(sheet(tmp_path, "CD3+ IFNg+", tree.study))
    assert "unfit" not in words(sheet(tmp_path, "CD3+ CD25+", tree.study))
    fresh = gt.grow_tree(tree.study, "case", "control", markers=["CD3", "CD4", "CD8", "CD38"])
    assert tree.without("ifng", ["CD25"]).nodes.equals(fresh.nodes)


def test_one_sample_an_empty_gate_and_thresholds_by_sample(tree, tmp_path):
    first = tree.study.names[0]
    page = sheet(tmp_path, "CD4>1e9", tree.study.select(sample=first))
    assert "none seen" in words(page) and not re.search(r"\b(nan|inf)\b", words(page))
    page = sheet(tmp_path, "CD4+ CD19-", tree.study.with_thresholds({"CD4": {first: 2222}}))
    assert f"For {first}: CD4 > 2,222" in words(page) and "Estimated, not set from controls: CD19" in words(
        page
    )


def test_names_stay_text(marked_up, tmp_path):
    page = sheet(tmp_path, marked_up.nodes, marked_up.study)
    assert not page.xpath("//script | //u | //i")
    assert "<script>x</script>" in words(page) and '<u>"A"</u>' in words(page)


def test_what_cannot_make_a_sheet_is_refused(tree, tmp_path):
    for gates, options, message in (
        ([f"CD4>{n}" for n in range(101)], {}, "limit is 100"),
        ("CD4+", {"cells": 0}, "cells must be"),
        ("CD4+", {"case": "case"}, "both case and control"),
        ("CD4+", {"min_events": 10**6}, "No sample has"),
    ):
        with pytest.raises(gt.GatingError, match=message):
            sheet(tmp_path, gates, tree.study, **options)
    assert not list(tmp_path.iterdir())


def test_a_gate_of_three_levels_prints_on_one_page(tree, tmp_path, chromium):
    from playwright.sync_api import sync_playwright

    sheet(tmp_path, ["CD3+ CD4- CD25+", "CD8+ CD38+ IFNg+"], tree.study)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto((tmp_path / "sort.html").as_uri())
        assert [len(re.findall(rb"/Type /Page\b", page.pdf(format=size))) for size in ("A4", "Letter")] == [
            2,
            2,
        ]
