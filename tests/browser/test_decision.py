"""The decision-tree explorer in JupyterLab."""

from playwright.sync_api import expect

import gtwidgets as gt

CELL = """
import gtwidgets as gt
study = gt.simulate_cytokines(cells=800, replicates=2)
grid = dict(leaf_sizes=[2, 30], confidences=[None, 0.25], pruning_folds=[3])
search = gt.search_decision_trees(study, "IFNg", ["TNFa", "IL2", "CD154", "IL17"], **grid)
explorer = gt.explore(search)
explorer
"""
MARGINS = """texts => texts.map(
  (text) => text.parentNode.getElementsByClassName("gt-plate")[0].getBBox().width
    - text.getBBox().x - text.getBBox().width
)"""


def test_a_tree_is_read_folded_stepped_through_and_exported(screen):
    widget = screen.run_notebook(CELL)
    nodes = widget.get_by_role("treeitem")
    expect(nodes).to_have_count(7)
    assert min(widget.locator(".gt-plate ~ text").evaluate_all(MARGINS)) > 6

    screen.press(nodes.filter(has_text="IL2 at").locator(".gt-heading"))
    expect(widget.locator(".gt-detail-pane header")).to_contain_text("IL2 split at")
    expect(widget.locator(".gt-split .gt-density")).to_have_count(3)
    expect(widget.locator(".gt-sides")).to_contain_text("threshold 1,000")

    positive = widget.locator(".gt-face-leaf").filter(has_text="TP ").locator(".gt-heading")
    screen.press(positive.first)
    screen.press(positive.last, modifiers=["Shift"])
    assert screen.evaluate("set(explorer.selected) == set(search.best.positive_gate.gates)")
    expect(widget.get_by_alt_text("The selected leaves in each sample")).to_be_visible()
    gates = gt.read_gatingml(screen.export(widget, "Gating-ML"))
    study = gt.simulate_cytokines(cells=800, replicates=2)
    counted = study.counts(map(gates.gate, gates.populations)).sum()
    assert screen.evaluate("int(study.count(search.best.positive_gate).sum())") in counted.tolist()

    screen.press(widget.get_by_role("button", name="Fold IL2 at"))
    expect(nodes).to_have_count(3)
    screen.press(widget.get_by_role("button", name="Next tree"))
    assert screen.evaluate("explorer.tree is search.good[1]")

    screen.press(widget.get_by_role("tab", name="Markers"))
    assert (
        widget.get_by_alt_text("Co-expression").evaluate("image => image.decode().then(() => image.width)")
        > 200
    )
    screen.press(widget.get_by_role("tab", name="Conditions"))
    expect(widget.get_by_alt_text("The tree for")).to_have_count(2)

    screen.press(widget.get_by_role("tab", name="Tree"))
    widget.get_by_label("Target").select_option(label="IL17")
    expect(widget.locator(".gt-by-chance")).to_contain_text("no better than chance")
