"""Every way to set a threshold in the explorer."""

import numpy as np
import pytest

import gtwidgets as gt


@pytest.fixture
def explorer(cohort, ask):
    explorer = gt.explore(cohort)
    ask(explorer, "show", tab="thresholds")
    return explorer


def card(explorer, name):
    return next(card for card in explorer.review_panel["cards"] if card["name"] == name)


def test_values_by_batch_are_read_and_typed(cohort, ask):
    batches = cohort.column("batch")
    first, second = batches.unique()
    explorer = gt.explore(cohort.with_thresholds({"CD4": {first: 1000, second: 1500}}))
    ask(explorer, "show", tab="thresholds")
    assert card(explorer, "CD4")["differs_by"] == "batch"
    sample = batches.index[batches == second][0]
    ask(explorer, "thresholds.type", marker="CD4", text="1.7k", by="batch", sample=sample)
    assert card(explorer, "CD4")["cuts"][0]["texts"] == list(batches.map({first: "1,000", second: "1,700"}))


def test_a_pre_gated_marker_is_set_among_the_cells_that_reach_its_gate(explorer, cohort, ask):
    ask(explorer, "gates.write", text="CD3+")
    assert card(explorer, "CD3")["parent"] == "all events"
    for _ in range(2):
        ask(explorer, "thresholds.percentile", marker="CD3", text="75", control="")
        assert explorer.study.n_cells.mean() == pytest.approx(1500 / 4, abs=1)
    ask(explorer, "thresholds.estimate", marker="CD3")
    estimated = cohort.with_thresholds(gt.estimate_thresholds(cohort, markers=["CD3"]))
    assert explorer.study.n_cells.equals(estimated.within("CD3+").n_cells)
    ask(explorer, "thresholds.estimate", marker="CD3", by="batch")
    by_batch = cohort.with_thresholds(gt.estimate_thresholds(cohort, "batch", ["CD3"]))
    assert explorer.study.thresholds["CD3"].equals(by_batch.thresholds["CD3"])


def test_a_marker_that_the_study_came_gated_on_says_why_it_has_no_estimate(cohort, ask):
    ask(
        gt.explore(cohort.within("CD3+")),
        "thresholds.estimate",
        marker="CD3",
        fails="came with a gate on CD3",
    )


@pytest.mark.parametrize("given", [False, True])
def test_estimate_gives_the_automatic_cut_and_doubt_whoever_is_left_out(cohort, ask, given):
    cells = cohort.to_frame().assign(CD4=lambda frame: np.random.default_rng(0).lognormal(7, 0.5, len(frame)))
    study = gt.Study.from_frame(cells, cohort.sheet, clean=False)
    explorer = gt.explore(study.with_thresholds({"CD4": 3}) if given else study)
    ask(explorer, "show", tab="thresholds")
    ask(explorer, "samples.include", sample=study.names[0], included=False)
    ask(explorer, "thresholds.type", marker="CD4", text="5")
    ask(explorer, "thresholds.estimate", marker="CD4")
    assert explorer.study.cuts(["CD4"]) == study.cuts(["CD4"])
    assert card(explorer, "CD4")["cuts"][0]["doubt"] == study.doubts()["CD4"]


def test_undoing_a_second_threshold_leaves_the_tree_working(explorer, ask, settle):
    ask(explorer, "thresholds.add_second", marker="CD38")
    ask(explorer, "show", tab="tree")
    ask(explorer, "tree.select", gates=[["CD38hi+"]])
    ask(explorer, "undo")
    ask(explorer, "tree.select", gates=[["CD4+"]], add=True)
    assert explorer.histogram_panel["gate"] == explorer.selection_panel["label"] == "CD4+"


def test_an_axis_follows_a_far_threshold_and_comes_back(explorer, ask):
    before = explorer.overlay_panel
    ask(explorer, "thresholds.type", marker="CD4", text="1e9")
    assert explorer.overlay_panel["scales"] != before["scales"]
    ask(explorer, "undo")
    assert explorer.overlay_panel == before
    ask(explorer, "thresholds.type", marker="CD4", text="1e300", fails="beyond any cytometer")
    with pytest.raises(gt.GatingError, match="beyond any cytometer"):
        explorer.set_thresholds({"CD4": -1e300})


def test_a_pre_gated_marker_leaves_the_search_though_another_was_unticked(explorer, ask):
    ask(explorer, "markers", markers=[name for name in explorer.tree.markers if name != "CD56"])
    ask(explorer, "gates.write", text="CD3+")
    assert not {"CD3", "CD56"} & set(explorer.tree.markers)
    ask(explorer, "undo")
    assert "CD3" in explorer.tree.markers and "CD56" not in explorer.tree.markers
