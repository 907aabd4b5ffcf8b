import pytest

import gtwidgets as gt


@pytest.fixture(scope="module")
def tree():
    study = gt.simulate_cohort(samples_per_group=12).within("FSC-A>35000 FSC-A<100000 Viability-")
    return gt.grow_tree(study, "case", "control")


@pytest.mark.parametrize("depth", [3, 5])
def test_one_planted_gate_is_one_significant_finding(depth):
    tree = gt.grow_tree(gt.simulate(), "case", "control", depth=depth)
    found = tree.findings().query("p_adjusted < 0.05")
    assert found["gate"].map(str).tolist() == ["m7+ m8+ m9+"]
    assert len(found["variants"][0]) + 1 == (tree.prune().test()["p_adjusted"] < 0.05).sum() > 20


def test_each_planted_difference_is_found_in_its_direction(tree):
    found = tree.findings()
    assert found["gate"].map(str).tolist() == ["HLA-DR+ CD38+ CD8+", "CD25+ CD56+", "CD3+ CD25+"]
    assert found["higher_in"].tolist() == ["case", "case", "control"] and (found["p_adjusted"] < 0.05).all()
    assert (tree.prune().test()["p_adjusted"] < 0.05).sum() > 60


def test_a_pruned_tree_keeps_its_limits_in_both_directions(tree):
    found = tree.prune(min_enrichment=1.5).findings()
    assert set(found["higher_in"]) == {"case", "control"} and found["enrichment"].min() >= 1.5


def test_significant_findings_come_before_the_leads_of_the_other_direction():
    found = gt.grow_tree(gt.simulate(), "control", "case", depth=4).findings()
    assert (found["p_adjusted"] < 0.05).tolist() == [True] + [False] * (len(found) - 1) and len(found) > 1


def test_findings_can_be_had_without_a_test(tree):
    found = tree.findings(most=1, permutations=None)
    assert sorted(found["higher_in"]) == ["case", "control"] and "p_adjusted" not in found


def test_the_node_table_joins_the_tests_of_both_directions(tree):
    sides, table = tree.result().sides, tree.result().nodes
    assert table["score"].is_monotonic_decreasing and "within each batch" in " ".join(table.attrs["notes"])
    for side in sides:
        own = table[table["higher_in"] == side.case]
        expected = side.test().set_index("gate").loc[own["gate"], ["p_value", "p_adjusted"]]
        assert len(own) == len(side) and (own[list(expected)].to_numpy() == expected.to_numpy()).all()


def test_nothing_left_after_pruning_gives_an_empty_table(tree):
    table = tree.prune(min_enrichment=99).result().nodes
    assert table.empty and {"gate", "higher_in", "p_value", "p_adjusted"} <= set(table)


def test_infected_brains_lead_with_infiltrating_myeloid_cells(shared):
    tree = gt.grow_tree(gt.read_study(shared / "data" / "wnv_brain"), "WNV", "Mock", depth=4)
    assert 450 < (tree.test(within=None)["p_adjusted"] < 0.05).sum() < 600
    assert {"CD45+", "CD11b+"} <= set(str(tree.findings()["gate"][0]).split())
    found = tree.regrow(depth=3).findings(most=3)
    assert found["gate"].map(str).tolist() == ["CD45+ CD11b+", "NK11+ CD45+", "CD3+ CD45+", "CD45-"]


def test_a_large_difference_leads_a_slight_one_that_is_steadier(shared):
    study = gt.read_study(shared / "data" / "ot_activation").within("FSC-A>50000 Hoechst-405- Va2+")
    tree = gt.grow_tree(study, "peptide", "none", ["CD8", "CD4", "CD69", "CD44", "CD11c"])
    assert str(tree.findings(within="treatment")["gate"][0]) == "CD69+"
    assert "use within='treatment'" in " ".join(tree.findings().attrs["notes"])
    assert "use within" not in " ".join(tree.findings(within="treatment").attrs["notes"])


def test_a_star_that_hangs_on_the_thinning_is_warned_of(shared):
    tree = gt.grow_tree(gt.read_study(shared / "data" / "melanoma_pd1"), "R", "NR")
    found = tree.findings()
    assert found["p_adjusted"][0] < 0.05 and "borderline" in found.attrs["caveats"][-1]
    with pytest.warns(gt.GatingWarning, match="borderline"):
        tree.prune().test()
