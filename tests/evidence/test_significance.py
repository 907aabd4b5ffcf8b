import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gtwidgets as gt
from gtwidgets.counting.lattice import Lattice
from gtwidgets.counting.thinning import thin
from gtwidgets.evidence import null as significance_null
from gtwidgets.evidence.effects import mann_whitney
from gtwidgets.gatingtree import significance
from gtwidgets.gatingtree.node_counts import over_counts
from gtwidgets.gatingtree.significance import Significance

pytestmark = pytest.mark.filterwarnings("ignore::gtwidgets.GatingWarning")


def study_of(shares, cells=400, seed=0, **sheet):
    """Independent markers, with ``shares[sample][marker]`` of the cells positive."""
    rng, sizes = np.random.default_rng(seed), np.broadcast_to(cells, len(shares))
    names, markers = [f"s{n}" for n in range(len(shares))], list("ABCDEF"[: len(shares[0])])
    values = np.concatenate([rng.random((n, len(row))) < row for n, row in zip(sizes, shares, strict=True)])
    frame = pd.DataFrame(1000.0 * values, columns=markers).assign(sample=np.repeat(names, sizes))
    return gt.Study.from_frame(
        frame, pd.DataFrame({"sample": names, **sheet}), thresholds=dict.fromkeys(markers, 500)
    )


def noisy(cases, controls, seed=0, lift=0.15, cells=400, **sheet):
    shares = np.random.default_rng(seed).uniform(0.2, 0.5, (cases + controls, 4))
    shares[:cases, 0] += lift
    return study_of(shares, cells, seed, group=["x"] * cases + ["y"] * controls, **sheet)


def grown(study, **settings):
    return gt.grow_tree(study, "x", "y", **settings)


def by_definition(tree, levels):
    """Max-T in float64, one gate and one labelling at a time."""
    sets = [m for k in range(1, tree.settings.depth + 1) for m in itertools.combinations(tree.markers, k)]
    gates = [" ".join(g) for m in sets for g in itertools.product(*([x + "+", x + "-"] for x in m))]
    counts = tree.study.counts(gates)
    counts = counts.loc[:, counts.sum() > tree.settings.min_cells]
    angles = np.arcsin(np.sqrt(counts.div(tree.samples["cells"], axis=0)))
    centred = angles - angles.groupby(levels).transform("mean")
    scaled, label = centred / np.linalg.norm(centred, axis=0), (tree.samples["group"] == "x").to_numpy()
    cases = itertools.combinations(range(len(label)), label.sum())
    cases = [list(c) for c in cases if sorted(levels[list(c)]) == sorted(levels[label])]
    maxima = np.array([np.abs(scaled.to_numpy()[c].sum(axis=0)).max() for c in cases])
    return scaled[label].sum().map(lambda observed: np.mean(maxima >= abs(observed) - 1e-12))


@pytest.mark.parametrize(
    "cases, controls, levels",
    [(5, 5, "aaaaaaaaaa"), (3, 8, "aaaaaaaaaaa"), (6, 6, "abcdefabcdef"), (6, 7, "aaaabbaabbbcc")],
)
def test_adjusted_p_matches_the_definition(cases, controls, levels):
    tree = grown(noisy(cases, controls, batch=list(levels)), min_cells=150)
    table = tree.test()
    expected = by_definition(tree, np.array(list(levels)))[table["gate"].map(str)]
    assert table["p_adjusted"].tolist() == pytest.approx(expected.tolist(), abs=1e-12)
    assert table["p_adjusted"].nunique() > 3


@pytest.mark.parametrize("units", [4, 9, 56, 57, 130])
def test_tabled_sums_equal_the_matrix_product(units):
    rng = np.random.default_rng(units)
    values = rng.integers(-(2**22), 2**22, (3, units, 64), dtype=np.int32)
    labellings, bits = rng.random((50, units)) < 0.5, min(7, -(-units // 8))
    maxima = np.zeros(50, dtype=np.int32)
    significance_null._raise_maxima(values, bits, significance_null._table_rows(labellings, bits), maxima)
    assert (maxima == np.abs(labellings @ values.astype(np.int64)).max(axis=(0, 2))).all()


def test_thinning_keeps_the_stated_number_of_cells_without_favour():
    lattice, kept = grown(noisy(2, 2)).counted.lattice, np.array([100, 400, 399, 1])
    uses = 0
    for seed in range(200):
        thinned = thin(lattice, kept, np.full(4, seed, dtype=np.uint64))
        assert (thinned.cells == kept).all() and not (thinned.bits.valid & ~lattice.bits.valid).any()
        uses += np.unpackbits(thinned.bits.valid.view(np.uint8), bitorder="little")[:400].astype(int)
    assert stats.chisquare(uses).pvalue > 0.01 and uses.min() > 20


def test_cell_counts_that_differ_by_group_raise_no_alarms(monkeypatch):
    trees = [
        grown(
            study_of([[0.04] * 6] * 16, [200] * 8 + [1000] * 8, seed, group=list("x" * 8 + "y" * 8)),
            min_cells=5,
        )
        for seed in range(25)
    ]

    def alarms(seed):
        tests = [Significance(tree, permutations=199, seed=seed)._null for tree in trees]
        return sum(null.p_values(np.array(null.strongest)) < 0.05 for null in tests)

    assert alarms(0) <= 3
    monkeypatch.setattr(significance_null.Design, "matched_sizes", lambda _, cells: cells)
    assert alarms(1) >= 10


def test_prunings_and_the_swap_share_one_set_of_permutations(monkeypatch):
    calls, permute = [], significance.permute
    monkeypatch.setattr(significance, "permute", lambda *a: calls.append(a) or permute(*a))
    tree = grown(noisy(9, 10, cells=np.arange(300, 680, 20)))
    whole, pruned, swapped = (t.test().set_index("gate") for t in (tree, tree.prune(), tree.swapped()))
    assert len(calls) == 1 and 0 < len(pruned) < len(whole)
    assert pruned["p_adjusted"].equals(whole["p_adjusted"].loc[pruned.index])
    afresh = gt.grow_tree(tree.study, "y", "x").test().set_index("gate")
    assert len(calls) == 2 and afresh["p_adjusted"].equals(swapped["p_adjusted"])
    assert not tree.test(seed=1)["p_adjusted"].equals(tree.test()["p_adjusted"])


def test_a_moved_threshold_is_tested_anew():
    tree = gt.grow_tree(gt.simulate(cells=3000, markers=4), "case", "control")
    before, study = tree.test(), tree.study.with_thresholds({"m4": 9000})
    after = tree.regrow(study).test()
    assert after.equals(gt.grow_tree(study, "case", "control").test())
    assert before["p_adjusted"].min() < after["p_adjusted"].min()


def test_random_relabellings_count_the_observed_one():
    assert grown(noisy(15, 15, lift=0.45)).test(permutations=99)["p_adjusted"].min() == 0.01


@pytest.mark.parametrize("cases, controls", [(2, 2), (6, 6), (3, 20), (8, 9), (9, 9), (25, 30)])
def test_mann_whitney_matches_scipy(cases, controls):
    rng = np.random.default_rng(0)
    in_case = rng.permutation(cases + controls) < cases
    values = rng.random((30, cases + controls)) + in_case * np.linspace(-1, 1, 30)[:, None]
    values[::2] = values[::2].round(1)
    expected = [stats.mannwhitneyu(row[in_case], row[~in_case]).pvalue for row in values]
    assert mann_whitney(values, in_case).tolist() == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("cases, controls, paired", [(4, 9, False), (3, 3, False), (6, 6, True)])
def test_intervals_are_welchs_or_the_paired_t_interval(cases, controls, paired):
    tree = grown(noisy(cases, controls, **({"donor": list("abcdef" * 2)} if paired else {})))
    table, percent = tree.test(), tree.percentages().to_numpy()
    x, y = percent[:cases], percent[cases:]
    low, high = (
        stats.ttest_rel(x, y) if paired else stats.ttest_ind(x, y, equal_var=False)
    ).confidence_interval()
    assert np.allclose(table["effect"], x.mean(axis=0) - y.mean(axis=0))
    assert np.allclose(table[["effect_low", "effect_high"]].T, np.clip([low, high], -100, 100), atol=0.02)


def test_the_papers_adjustment_matches_scipy_and_warns():
    with pytest.warns(gt.GatingWarning, match="noise"):
        table = grown(noisy(9, 9, lift=0.3)).prune().test(adjust="Benjamini-Yekutieli")
    assert np.allclose(table["p_adjusted"], stats.false_discovery_control(table["p_value"], method="by"))
    assert table["p_adjusted"].min() < 0.05


def test_a_batch_that_reverses_a_gate_does_not_make_it_significant():
    batch = np.array(list("a" * 9 + "b" * 3 + "a" * 3 + "b" * 9))
    shares = 0.2 + 0.6 * (batch == "a") + 0.1 * (np.arange(24) >= 12)
    tree = grown(study_of(shares[:, None], 2000, group=list("x" * 12 + "y" * 12), batch=batch))
    table = tree.test()
    row = table[table["gate"].map(str) == "A+"].iloc[0]
    assert row["enrichment"] > 0.3 and row["effect_high"] < 0 and row["p_adjusted"] == 1
    assert "reverses" in repr(table) and tree.findings().empty


def test_constant_markers_rare_gates_and_empty_trees_give_no_nan():
    shares = [[0, 1, 0.01 * (n < 5), 0.3] for n in range(10)]
    tree = grown(study_of(shares, group=list("xxxxxyyyyy")), min_cells=50)
    table = tree.test()
    assert not table.isna().any(axis=None)
    p = dict(zip(table["gate"].map(str), table["p_adjusted"], strict=True))
    assert p["A+"] == p["A-"] == p["B+"] == p["C+"] == 1  # C+ is too rare to be in the family
    empty = tree.prune(min_enrichment=99).test()
    assert empty.empty and list(empty) == list(table)


@pytest.mark.parametrize(
    "cases, sheet, options, cause",
    [
        (3, {}, {}, "at best 0.1.*only 20 ways"),
        (5, {"donor": list("abcde" * 2)}, {}, "at best 0.062.*only 32 ways"),
        (9, {}, {"permutations": 9}, "only 9 permutations"),
        (5, {"batch": list("aaaaabbbbb")}, {}, "within=None"),
    ],
)
def test_a_design_that_cannot_reach_significance_says_so(cases, sheet, options, cause):
    with pytest.warns(gt.GatingWarning) as caught:
        table = grown(noisy(cases, cases, lift=0.45, **sheet)).test(**options)
    assert str(caught[-1].message) in table.attrs["notes"]
    assert pd.Series([str(caught[-1].message)]).str.contains(cause).all()
    assert table["p_adjusted"].min() > 0.05 and not table.isna().any(axis=None)


def test_repeats_of_a_donor_do_not_add_evidence():
    shares = np.repeat([[0.6], [0.62], [0.64], [0.2], [0.22], [0.24]], 3, axis=0)
    study = study_of(shares, group=list("x" * 9 + "y" * 9), patient=np.repeat(list("abcdef"), 3))
    table = grown(study).test()
    assert table["p_adjusted"].min() == table["p_value"].min() == 0.1


def test_notes_are_shown_as_text():
    table = grown(noisy(6, 6, **{"<b>run": list("ab" * 6)})).test(within="<b>run")
    assert table.attrs["within"] == ["<b>run"] and "within each &lt;b&gt;run" in table._repr_html_()


def test_a_search_too_large_to_test_is_refused_with_the_depth_that_works(monkeypatch):
    tree = grown(noisy(4, 4), depth=4)
    monkeypatch.setattr(significance_null, "MAX_FAMILY", 40)
    with pytest.raises(gt.GatingError, match="80 gates.*depth=2"):
        tree.test()


@pytest.mark.parametrize(
    "options, message",
    [
        ({"permutations": 0}, "permutations"),
        ({"permutations": 10**9}, "permutations"),
        ({"seed": -1}, "seed"),
        ({"adjust": "holm"}, "benjamini-yekutieli"),
        ({"within": "btach"}, "Did you mean 'batch'"),
        ({"within": "group"}, "confounded"),
        ({"within": 3}, "columns of the sample sheet"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(gt.GatingError, match=message):
        grown(noisy(4, 4, batch=list("ab" * 4))).test(**options)


def test_counts_of_rows_are_the_same_with_and_without_a_deep_lattice():
    tree = gt.grow_tree(gt.simulate(cells=1000), "case", "control", depth=4)
    rows = np.random.default_rng(0).choice(len(tree.table), 500)
    expected = tree.counts(tree.gates(rows)).to_numpy().T
    assert (over_counts(tree, rows) == expected).all()
    tree = replace(tree, counted=replace(tree.counted, lattice=Lattice.of(tree.counted.lattice.bits)))
    assert (over_counts(tree, rows) == expected).all()
