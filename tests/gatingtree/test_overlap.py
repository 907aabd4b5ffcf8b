import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster

import gtwidgets as gt


@pytest.fixture(scope="module")
def tree():
    return gt.grow_tree(gt.simulate_cohort(events=1500, samples_per_group=4), "case", "control").prune()


def test_overlap_is_the_jaccard_percentage_of_the_gates_cells(tree):
    overlap = tree.overlap(most=150)
    gates = tree.nodes["gate"][:150]
    inside = np.array([np.concatenate([m.mask(gate) for m in tree.study.tubes]) for gate in gates], float)
    both = inside @ inside.T
    assert np.allclose(overlap.matrix, 100 * both / (np.add.outer(both.diagonal(), both.diagonal()) - both))
    assert list(overlap.matrix) == [str(gate) for gate in gates] and sorted(overlap.order) == list(range(150))


def test_top_nodes_are_the_best_of_scipys_clusters(tree):
    clusters = fcluster(tree.overlap().linkage, 8, "maxclust")
    top = tree.top_nodes(clusters=8)
    assert top["gate"].tolist() == tree.nodes.groupby(clusters).head(1)["gate"].tolist()
    assert len(top) == 8 and top["cluster_size"].sum() == len(tree)
    assert set(tree.overlap().top_tree(8).nodes["gate"]) == set(top["gate"])


@pytest.mark.parametrize("nodes", [0, 1, 2, 5])
def test_fewer_nodes_than_clusters_are_all_returned(tree, nodes):
    small = tree.keeping(tree.best_rows()[:nodes])
    assert len(small.top_nodes()) == len(small.overlap().order) == nodes


def test_gates_without_cells_give_no_nan():
    study = gt.simulate(cells=200, markers=3).with_thresholds({"m1": 1e9, "m2": 1e9})
    tree = gt.grow_tree(study, "case", "control")
    assert not tree.overlap().matrix.isna().any(axis=None) and len(tree.top_nodes(3)) == 3


@pytest.mark.parametrize("options", [{"clusters": 0}, {"most": 10**6}])
def test_bad_arguments_are_named(tree, options):
    with pytest.raises(gt.GatingError, match=next(iter(options))):
        tree.top_nodes(**options)


def test_a_cell_scores_the_highest_enrichment_of_its_nodes(tree):
    small = tree.keeping(tree.best_rows(20))
    masks = [np.concatenate([m.mask(gate) for m in tree.study.tubes]) for gate in small.nodes["gate"]]
    scores = small.cell_scores()
    assert np.allclose(
        scores["score"], (np.array(masks).T * small.nodes["enrichment"].to_numpy()).max(axis=1)
    )
    assert scores["sample"].tolist() == tree.study.to_frame(["CD3"])["sample"].tolist()
