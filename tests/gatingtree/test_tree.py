import math
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gtwidgets as gt
from gtwidgets.samples import sample as events

GROUPS = {"case": "case", "control": "control"}


@pytest.fixture(scope="module")
def study():
    return gt.simulate(seed=1, cells=1500)


@pytest.fixture(scope="module")
def tree(study):
    return gt.grow_tree(study, **GROUPS)


def from_percentages(percentages, groups):
    cells = pd.concat(
        pd.DataFrame({"A": (np.arange(100) < p).astype(float), "sample": f"s{i}"})
        for i, p in enumerate(percentages)
    )
    sheet = pd.DataFrame({"sample": cells["sample"].unique(), "group": list(groups)})
    return gt.Study.from_frame(cells, sheet).with_thresholds({"A": 0.5})


def remade(study, cells):
    return gt.Study.from_frame(cells, study.sheet).with_thresholds(study.thresholds.iloc[0])


def test_the_worked_example_and_a_third_group():
    tree = gt.grow_tree(from_percentages([80, 85, 90, 10, 15, 20, 100], "aaabbbc"), "a", "b")
    best = tree.nodes.iloc[0]
    assert (str(best.gate), best.entropy, best.cells) == ("A+", 0, 300)
    assert (best.enrichment, best.mean_percent) == pytest.approx((math.log2(85 / 15), 50))
    assert tree.left_out.to_dict() == {"s6": "another group"}


def test_the_planted_gate_has_the_top_enrichment():
    nodes = gt.grow_tree(gt.simulate(), **GROUPS).nodes
    top = nodes.loc[nodes.enrichment.idxmax()]
    assert (str(top.gate), top.entropy) == ("m7+ m8+ m9+", 0)


def test_percentages_equal_plain_counts_for_nodes_and_other_gates(study, tree):
    gates = [*tree.nodes.gate[:20], "m1>1234.5 m2-", "(m1+) or (m2+)", "all cells"]
    expected = 100 * study.counts(gates).div(study.samples.cells, axis=0)
    pd.testing.assert_frame_equal(tree.percentages(gates), expected)
    columns = ["enrichment", "entropy", "cells", "mean_percent"]
    pd.testing.assert_frame_equal(tree.evaluate(tree.nodes)[columns], tree.nodes[columns])


def test_pruning_filters_and_standardises_again(tree):
    nodes, pruned = tree.nodes, tree.prune().nodes
    kept = nodes[(nodes.entropy <= 0.9) & (nodes.enrichment >= 0.1) & (nodes.mean_percent >= 0.1)]
    assert set(pruned.gate) == set(kept.gate) and 1 < len(kept) < len(nodes)
    terms = (pruned.enrichment, 10**-pruned.entropy, pruned.mean_percent)
    np.testing.assert_allclose(pruned.score, sum((term - term.mean()) / term.std() for term in terms))
    assert pruned.score.is_monotonic_decreasing
    assert set(tree.prune().edges.child) == set(pruned.gate)


def test_a_tree_pruned_to_nothing_gives_empty_tables(tree):
    empty = tree.prune(min_enrichment=50)
    assert (len(empty), len(empty.nodes), len(empty.edges)) == (0, 0, 0)
    assert empty.percentages().shape == (20, 0)
    assert "0 nodes" in repr(empty)


def test_regrowing_equals_growing_afresh_and_leaves_the_old_tree(study, tree):
    before, current = tree.nodes, tree
    for cuts, depth in [({"m1": 1100}, 3), ({"m9": 2000, "m4": 950}, 4), ({"m5": 1e9}, 2), ({"m5": 1200}, 4)]:
        study = study.with_thresholds(cuts)
        current = current.regrow(study, depth=depth)
        pd.testing.assert_frame_equal(current.nodes, gt.grow_tree(study, **GROUPS, depth=depth).nodes)
    pd.testing.assert_frame_equal(tree.regrow().nodes, before)


def test_a_gate_keeps_the_threshold_that_it_grew_with(study, tree):
    gate = tree.gates(tree.find([study.gate("m7+")]))[0]
    moved = study.with_thresholds({"m7": 0})
    assert moved.count(gate).equals(study.count("m7+"))
    assert tree.regrow(moved).find([gate])[0] == -1


def test_cells_with_a_missing_value_are_left_out_and_named(study):
    cells = study.to_frame()
    cells.loc[[0, 5, 1499], "m2"] = np.nan
    with pytest.warns(gt.GatingWarning, match=rf"missing value.*{study.names[0]} \(3\)"):
        tree = gt.grow_tree(remade(study, cells), **GROUPS)
    clean = gt.grow_tree(remade(study, cells.dropna()), **GROUPS)
    pd.testing.assert_frame_equal(tree.nodes, clean.nodes)
    pd.testing.assert_frame_equal(tree.percentages("m1>5"), clean.percentages("m1>5"))
    moved = [t.regrow(t.study.with_thresholds({"m1": 1000})).nodes for t in (tree, clean)]
    pd.testing.assert_frame_equal(*moved)


def test_small_samples_are_left_out_and_named(study):
    small = remade(study, study.to_frame().iloc[1450:])
    with pytest.warns(gt.GatingWarning, match=rf"fewer than 100 cells: {study.names[0]} \(50\)"):
        tree = gt.grow_tree(small, **GROUPS)
    pd.testing.assert_frame_equal(
        tree.nodes, gt.grow_tree(study.select(sample=study.names[1:]), **GROUPS).nodes
    )
    assert len(gt.grow_tree(small, **GROUPS, rule="r-package").samples) == 20


def test_a_second_threshold_adds_an_intermediate_state_and_no_synonyms(study):
    nodes = gt.grow_tree(study.with_thresholds({"m7hi": 2000, "m1hi": 2000}), **GROUPS).nodes
    pairs = {
        (states[base], states[base + "hi"])
        for states in ({c.marker: c.positive for c in gate.conditions} for gate in nodes.gate)
        for base in ("m1", "m7")
        if base in states and base + "hi" in states
    }
    assert pairs == {(True, False)}


def test_a_study_on_disk_gives_the_same_tree_inside_a_pre_gate(study, monkeypatch):
    monkeypatch.setattr(events, "BLOCK_EVENTS", 400)
    streamed = gt.Study(
        [replace(m, resident=False) for m in study.tubes], study.sheet, thresholds=study.given
    )
    trees = [gt.grow_tree(s.within("m1-"), **GROUPS) for s in (study, streamed)]
    assert "m1" not in trees[0].markers
    pd.testing.assert_frame_equal(*(tree.nodes for tree in trees))
    pd.testing.assert_frame_equal(*(t.regrow(t.study.with_thresholds({"m8": 990})).nodes for t in trees))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"case": "cases"}, "No sample has the group 'cases'. Did you mean 'case'"),
        ({"case": "Control"}, "both 'control'"),
        ({"markers": ["m1", "CD4"]}, "no marker 'CD4'"),
        ({"markers": []}, "0 markers"),
        ({"depth": 0}, "depth must be a whole number"),
        ({"depth": 2.5}, "depth must be a whole number"),
        ({"min_delta": float("nan")}, "min_delta"),
        ({"rule": "R"}, "no rule 'R'"),
        ({"min_events": 10**6}, "fewer than 1,000,000 cells"),
    ],
)
def test_bad_arguments_are_named(study, arguments, message):
    with pytest.raises(gt.GatingError, match=message):
        gt.grow_tree(study, **GROUPS | arguments)


def test_a_group_of_one_sample_is_refused():
    with pytest.raises(gt.GatingError, match=r"'b' has only one sample \(s2\)"):
        gt.grow_tree(from_percentages([1, 2, 3], "aab"), "a", "b")


def test_a_tree_survives_pickling(tree):
    copied = pickle.loads(pickle.dumps(tree.prune()))
    pd.testing.assert_frame_equal(copied.percentages(), tree.prune().percentages())
    assert len(copied.regrow(depth=4)) > len(tree)
