import importlib
from pathlib import Path

import pytest

import gtwidgets as gt

pytestmark = pytest.mark.filterwarnings("ignore::gtwidgets.GatingWarning")


@pytest.fixture
def paper(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("paper_results")


@pytest.mark.parametrize("ratio", [0.1, 0.2, 0.3, 0.4])
def test_the_simulated_gate_leads_and_beats_clustering(paper, ratio):
    result = paper.simulation(ratio)
    assert result["top gate"]
    assert result["tree AUC"] > result["k-means AUC"] + 0.1 and result["tree AP"] > result["k-means AP"] + 0.3
    # At the lowest ratio, counting noise hides too much for the paper's other claims.
    assert (result["entropy"] == 0) == result["significant"] == (ratio > 0.1)
    assert result["top states"] or ratio == 0.1


@pytest.mark.parametrize("percent", [5, 1, 0.1])
def test_spiked_real_cells_markers_have_the_top_delta(shared, paper, percent):
    tree = paper.spike_in("distinct", percent)
    assert paper.leading_states(tree, 1)[0] in {"CD4+", "CD8-"}
    assert tree.test()["p_adjusted"].min() < 0.05


def test_responders_gates_point_the_papers_way_but_are_not_significant(shared, paper):
    tree = paper.responders()
    pruned = tree.prune(max_entropy=0.7, min_enrichment=1)
    assert pruned.edges["state"].value_counts().index[0].endswith("CD33+")
    assert len(pruned.top_nodes(clusters=8)) == 8
    assert (tree.evaluate(paper.RESPONDER_GATES)["enrichment"] > 0.3).all()
    assert pruned.test(adjust="benjamini-yekutieli")["p_adjusted"].min() < 0.05
    assert pruned.test()["p_adjusted"].min() > 0.05


def test_the_papers_adjustment_finds_differences_in_noise_and_ours_does_not():
    studies = [gt.simulate(seed, 0, samples_per_group=25, cells=1000, markers=24) for seed in range(5)]
    trees = [gt.grow_tree(study, "case", "control").prune() for study in studies]
    theirs, ours = (
        sum((tree.test(permutations=499, adjust=how)["p_adjusted"] < 0.05).any() for tree in trees)
        for how in ("benjamini-yekutieli", "max-t")
    )
    assert theirs >= 4 and ours <= 1
