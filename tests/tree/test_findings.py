import pytest

import gtwidgets as gt
from gtwidgets.tree.findings import both_directions, node_table


@pytest.fixture(scope="module")
def tree():
    study = gt.simulate_cohort(samples_per_group=12).within("FSC-A>35000 FSC-A<100000 Viability-")
    return gt.grow_tree(study, "case", "control")


@pytest.mark.parametrize("depth", [3, 5])
def test_one_planted_gate_is_one_significant_finding(depth):
    found = gt.grow_tree(gt.simulate(), "case", "control", depth=depth).findings().query("p_adjusted < 0.05")
    assert found["gate"].map(str).tolist() == ["m7+ m8+ m9+"] and found["variants"][0] > 20


def test_each_planted_difference_is_found_in_its_direction(tree):
    found = tree.findings().query("p_adjusted < 0.05")
    sides = [
        (side, set(str(gate).split())) for side, gate in zip(found["higher_in"], found["gate"], strict=True)
    ]
    for side, planted in [("case", {"CD38+", "HLA-DR+"}), ("case", {"CD25+"}), ("control", {"CD25+"})]:
        assert any(side == s and planted <= states for s, states in sides)
    assert len(found) <= 6 < (tree.prune().test()["p_adjusted"] < 0.05).sum() / 10
    assert found["p_adjusted"].is_monotonic_increasing


def test_findings_can_be_had_without_a_test(tree):
    found = tree.findings(most=1, permutations=None)
    assert sorted(found["higher_in"]) == ["case", "control"] and "p_adjusted" not in found


def test_the_node_table_joins_the_tests_of_both_directions(tree):
    sides = both_directions(tree)
    table = node_table(sides)
    assert table["score"].is_monotonic_decreasing and "within each batch" in " ".join(table.attrs["notes"])
    for side in sides:
        own = table[table["higher_in"] == side.case]
        expected = side.test().set_index("gate").loc[own["gate"], ["p_value", "p_adjusted"]]
        assert len(own) == len(side) and (own[list(expected)].to_numpy() == expected.to_numpy()).all()


def test_nothing_left_after_pruning_gives_an_empty_table(tree):
    table = node_table(both_directions(tree, min_enrichment=99))
    assert table.empty and {"gate", "higher_in", "p_value", "p_adjusted"} <= set(table)


def test_infected_brains_lead_with_infiltrating_myeloid_cells(shared):
    tree = gt.grow_tree(gt.read_study(shared / "data" / "wnv_brain"), "WNV", "Mock", depth=4)
    assert 450 < (tree.test(within=None)["p_adjusted"] < 0.05).sum() < 600
    assert str(tree.findings()["gate"][0]) == "CD45+ CD11b+"
