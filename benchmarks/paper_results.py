"""The GatingTree paper's experiments. The tests hold these results, and docs/paper.md gives them.

python benchmarks/paper_results.py
"""

import warnings

import numpy as np
import pandas as pd
from harness import SHARED
from sklearn.cluster import MiniBatchKMeans

import gtwidgets as gt

TARGET = "m7+ m8+ m9+"
RATIOS = (0.1, 0.2, 0.3, 0.4)
CLUSTERS = 100  # the nodes of FlowSOM's usual map
SPIKES = (5, 1, 0.1)
# The labels of the spiked cells and of the background, and the states that set the spiked cells apart.
MIXTURES = {
    "distinct": ([10], [1, 2, 3, 4, 5], {"CD4+", "CD8-"}),  # activated CD4 cells among CD8 cells
    "blended": ([5, 10], [1, 2, 3, 4, 6, 7, 8, 9], {"HLADR+", "CD38+"}),  # activated among resting T cells
}
# Model-chosen, from where the labelled populations lie.
T_CELL_THRESHOLDS = {"CCR7": 1600, "CD4": 1800, "CD45RA": 2200, "HLADR": 1500, "CD38": 1500, "CD8": 1900}
RESPONDER_GATES = ("CD1c+ CD33+ HLA-DR+ CD56-", "CD64+ CD16+ HLA-DR+ CD34-", "CD123+ CD33+ CD7+ CD56-")


def leading_states(tree: gt.GatingTree, most: int) -> list[str]:
    return tree.edges.groupby("state")["delta_enrichment"].mean().nlargest(most).index.tolist()


def simulation(ratio: float, seed: int = 0) -> dict:
    """The top gate, and how well the tree and a clustering pick out its cells."""
    study = gt.simulate(seed, ratio)
    tree, cells = gt.grow_tree(study, "case", "control"), study.to_frame(study.markers)
    top = tree.nodes.nlargest(1, "enrichment").iloc[0]
    values, in_case = cells[study.markers].to_numpy(), cells["sample"].str.startswith("case").to_numpy(bool)
    cluster = MiniBatchKMeans(CLUSTERS, random_state=seed, n_init=1).fit(values[::10]).predict(values)
    enrichment = np.log2((np.bincount(cluster, in_case) + 0.5) / (np.bincount(cluster, ~in_case) + 0.5))
    truth = (cells[["m7", "m8", "m9"]] > study.thresholds.iloc[0, 0]).all(axis=1)
    ours, clustered = (
        gt.Performance(pd.DataFrame({"is_case": truth, "probability": scores}))
        for scores in (tree.prune().cell_scores()["score"], enrichment[cluster])
    )
    return {
        "top gate": str(top["gate"]) == TARGET,
        "entropy": top["entropy"],
        "top states": set(leading_states(tree, 3)) == set(TARGET.split()),
        "significant": tree.test().set_index("gate")["p_adjusted"].get(study.gate(TARGET), 1) < 0.05,
        "tree AUC": ours.auc,
        "k-means AUC": clustered.auc,
        "tree AP": ours.average_precision,
        "k-means AP": clustered.average_precision,
    }


def spike_in(kind: str, percent: float, seed: int = 0, cells: int = 20_000) -> gt.GatingTree:
    """The pruned tree of real T cells, with others spiked into five of ten samples."""
    folder, rng = SHARED / "data" / "hipc_labelled", np.random.default_rng(seed)
    values = pd.read_csv(folder / "W2_1_values.csv", index_col=0)
    labels, (spike, background, _) = pd.read_csv(folder / "W2_1_clust.csv")["x"], MIXTURES[kind]
    sheet = pd.DataFrame({"sample": list("abcdefghij"), "group": ["spiked"] * 5 + ["plain"] * 5})
    rows = [
        rng.choice(np.flatnonzero(labels.isin(source)), size)
        for spiked in [round(cells * percent / 100)] * 5 + [0] * 5
        for source, size in ((spike, spiked), (background, cells - spiked))
    ]
    frame = values.take(np.concatenate(rows)).assign(sample=np.repeat(sheet["sample"].to_numpy(), cells))
    study = gt.Study.from_frame(frame, sheet, thresholds=T_CELL_THRESHOLDS)
    return gt.grow_tree(study, "spiked", "plain").prune(0.5, 0.5, min_percent=0.01)


def responders() -> gt.GatingTree:
    return gt.grow_tree(gt.read_study(SHARED / "data" / "melanoma_pd1"), "R", "NR", depth=4)


if __name__ == "__main__":
    warnings.simplefilter("ignore", gt.GatingWarning)
    pd.set_option("display.width", 200, "display.max_columns", 20, "display.max_colwidth", 60)
    print("The simulation, as means of 10 seeds")
    means = {ratio: pd.DataFrame([simulation(ratio, seed) for seed in range(10)]).mean() for ratio in RATIOS}
    print(pd.DataFrame(means).T.round(3))
    for kind, (_, _, states) in MIXTURES.items():
        for percent in SPIKES:
            trees = [spike_in(kind, percent, seed) for seed in range(10)]
            leads = sum(bool(states.intersection(leading_states(tree, 1))) for tree in trees)
            found = sum((tree.test()["p_adjusted"] < 0.05).any() for tree in trees)
            print(
                f"{kind} spike, {percent} %: of 10 seeds, its marker leads in {leads}; significant in {found}"
            )
    tree = responders()
    pruned = tree.prune(max_entropy=0.7, min_enrichment=1)
    print(f"\nResponders: {len(tree):,} nodes, {len(pruned)} after pruning")
    print(pruned.edges.groupby("state")["delta_enrichment"].agg(["size", "mean"]).nlargest(8, "size"))
    print(pruned.top_nodes(8), tree.evaluate(RESPONDER_GATES), sep="\n")
    for options in ({}, {"within": None}, {"adjust": "benjamini-yekutieli"}):
        adjusted = pruned.test(**options)["p_adjusted"]
        print(f"{options}: {(adjusted < 0.05).sum()} significant, the best at {adjusted.min():.2g}")
    shallow = tree.regrow(depth=3)
    for within in ("auto", None):
        print(
            f"Depth 3, within={within}:",
            shallow.result(within).found()[0],
            shallow.findings(within=within)["p_adjusted"][0],
        )
