import numpy as np
import pandas as pd
import pytest
from plain_tree import plain_tree

import gtwidgets as gt
from gtwidgets.counting import lattice, subsets
from gtwidgets.gatingtree import growth

pytestmark = pytest.mark.filterwarnings("ignore::gtwidgets.GatingWarning")


def as_set(gate):
    return frozenset((condition.marker, condition.positive) for condition in gate.conditions)


def assert_equals_plain(tree, cells, cuts, groups):
    parts = dict(list(cells.groupby("sample", observed=True)))
    samples = [{m: parts[name][m].to_numpy(float) > cuts[m] for m in tree.markers} for name in groups]
    settings = tree.settings
    nodes, edges = plain_tree(
        samples,
        [group == tree.case for group in groups.values()],
        *(settings.depth, settings.min_cells, settings.min_delta, settings.rule),
    )
    ours = tree.nodes
    assert len(tree) == len(ours) == len(nodes)
    expected = pd.DataFrame([nodes[as_set(gate)] for gate in ours.gate])
    for column in ("enrichment", "entropy", "cells", "mean_percent"):
        np.testing.assert_allclose(ours[column], expected[column], atol=1e-9)
    assert list(ours.status) == list(expected.status)
    found = {(as_set(e.parent), as_set(e.child)): e for e in tree.edges.itertuples()}
    assert found.keys() == edges.keys() and len(found) == len(tree.edges)
    np.testing.assert_allclose(
        [(found[key].delta_enrichment, found[key].information_gain) for key in edges],
        list(edges.values()),
        atol=1e-9,
    )
    for (parent, child), edge in found.items():
        [(marker, positive)] = child - parent
        assert edge.state == marker + "-+"[positive]
    for gate in ours.gate[ours.depth > 1]:
        child = as_set(gate)
        parents = [child - {state} for state in child if (child - {state}, child) in edges]
        best = max(nodes[parent]["enrichment"] for parent in parents)
        tied = [parent for parent in parents if nodes[parent]["enrichment"] >= best - 1e-9]
        first = min(tied, key=lambda parent: sorted(tree.markers.index(marker) for marker, _ in parent))
        assert {(c.marker, c.positive) for c in gate.path[:-1]} == first


def random_study(seed):
    """Whole-number values, so that many sit on the threshold; some markers are absent from a group."""
    rng = np.random.default_rng(seed)
    markers = [f"m{i}" for i in range(rng.integers(1, 7))]
    groups = {
        f"s{i}": g
        for i, g in enumerate(rng.permutation(list("ab" * 2 + "a" * rng.integers(3) + "b" * rng.integers(9))))
    }
    tops = {group: rng.choice([2, 3, 4, 8], len(markers)) for group in "ab"}
    sizes = rng.choice([1, 2, 7, 63, 64, 65, 127, 128, 129, 300, 1023, 1024, 1025], len(groups))
    cells = pd.concat(
        pd.DataFrame(rng.integers(0, tops[group], (size, len(markers))), columns=markers)
        .astype(["float32", "float64"][seed % 2])
        .assign(sample=name)
        for (name, group), size in zip(groups.items(), sizes, strict=True)
    )
    cuts = dict.fromkeys(markers, 1)
    sheet = pd.DataFrame({"sample": list(groups), "group": list(groups.values())})
    settings = {
        "depth": int(rng.integers(1, 6)),
        "min_cells": int(rng.choice([0, 3, 25])),
        "min_delta": float(rng.choice([0, 0, 0.2])),
    }
    return gt.Study.from_frame(cells, sheet).with_thresholds(cuts), cells, cuts, groups, settings


@pytest.mark.parametrize("seed", range(40))
def test_random_studies_equal_the_plain_method(seed):
    study, cells, cuts, groups, settings = random_study(seed)
    for rule in ("paper", "r-package"):
        tree = gt.grow_tree(study, "a", "b", min_events=0, rule=rule, **settings)
        assert_equals_plain(tree, cells, cuts, groups)
    assert_equals_plain(tree.regrow(rule="paper").swapped(), cells, cuts, groups)


@pytest.mark.parametrize("seed", range(12))
def test_counting_only_the_frontier_gives_the_same_tree(seed, monkeypatch):
    study, cells, cuts, groups, settings = random_study(seed)
    monkeypatch.setattr(growth, "lattice_pays", lambda markers, depth, *_: depth <= seed % 3)
    tree = gt.grow_tree(study, "a", "b", min_events=0, **settings)
    assert tree.counted.lattice.depth <= seed % 3
    assert_equals_plain(tree, cells, cuts, groups)


@pytest.mark.parametrize(
    ("cohort", "case", "control", "depth", "nodes"),
    [("wnv_brain", "WNV", "Mock", 4, 862), ("melanoma_pd1", "R", "NR", 3, 5460)],
)
def test_real_cohorts_equal_the_plain_method(shared, cohort, case, control, depth, nodes):
    study = gt.read_study(shared / "data" / cohort)
    tree = gt.grow_tree(study, case, control, depth=depth, min_events=0)
    assert len(tree) == nodes
    assert_equals_plain(tree, study.to_frame(), study.thresholds.iloc[0], study.samples.group.to_dict())


@pytest.mark.parametrize(
    ("cohort", "case", "control", "depth"), [("wnv_brain", "WNV", "Mock", 4), ("melanoma_pd1", "R", "NR", 3)]
)
def test_the_r_package_is_reproduced_gate_for_gate(shared, cohort, case, control, depth):
    study = gt.read_study(shared / "data" / cohort)
    nodes = gt.grow_tree(study, case, control, depth=depth, rule="r-package").nodes
    reference = pd.read_csv(shared / "reference" / f"{cohort}.r-package.depth{depth}.csv", index_col="gate")
    ours = nodes.set_index(nodes.gate.map(str))
    assert sorted(ours.index) == sorted(reference.index)
    np.testing.assert_allclose(ours.loc[reference.index, reference.columns], reference, rtol=0, atol=1e-6)


@pytest.mark.parametrize("markers", ["w", "wx", "wxyz"])
def test_samples_longer_than_a_cache_block_are_counted_whole(markers):
    rng = np.random.default_rng(0)
    groups = {"a1": "a", "a2": "a", "b1": "b", "b2": "b"}
    names = np.repeat(list(groups), [32768, 32769, 70000, 500])
    cells = pd.DataFrame(rng.random((len(names), len(markers))), columns=list(markers)).assign(sample=names)
    cuts = dict.fromkeys(markers, 0.6)
    study = gt.Study.from_frame(cells, pd.DataFrame(groups.items(), columns=["sample", "group"]))
    assert_equals_plain(gt.grow_tree(study.with_thresholds(cuts), "a", "b"), cells, cuts, groups)


@pytest.mark.parametrize("squeezed", [False, True])
def test_deep_counts_of_many_markers_equal_direct_ones(squeezed, monkeypatch):
    """Markers run from never to always positive, so squeezed samples are empty, partial and whole."""
    if not squeezed:
        monkeypatch.setattr(lattice, "squeezing_is_fast", lambda: False)
    rng, markers = np.random.default_rng(0), [f"m{i}" for i in range(21)]
    names = np.repeat(list("wxyz"), [1, 4096, 9000, 40000])
    positive = rng.random((len(names), 21)) < rng.permutation(np.linspace(0, 1, 21))
    cells = pd.DataFrame(positive.astype("float32"), columns=markers).assign(sample=names)
    study = gt.Study.from_frame(cells, pd.DataFrame({"sample": list("wxyz"), "group": list("abab")}))
    tree = gt.grow_tree(study.with_thresholds(dict.fromkeys(markers, 0.5)), "a", "b", depth=1, min_events=0)
    counted = tree.counted.lattice.deepen(4)
    direct = counted.count_gates(subsets.states_of(np.arange(subsets.gate_total(21, 4)), 21, 4))
    np.testing.assert_array_equal(counted.gate_counts(4, 0, len(direct) >> 4), direct)
