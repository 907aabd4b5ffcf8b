"""Cross-validated AUC on the shared cohorts, beside two baselines on the same folds.

python benchmarks/cohort_auc.py [COHORT ...]
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from harness import SHARED
from sklearn.cluster import MiniBatchKMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gtwidgets as gt

CLUSTERS = 20
TRAINING_CELLS = 1000  # of each training sample, to place the clusters
# Case, control, folds, the baselines' arcsinh cofactor, and how many dealings into folds are averaged.
COHORTS = {
    "melanoma_pd1": ("R", "NR", 5, 5, 10),
    "wnv_brain": ("WNV", "Mock", 5, 500, 2),
    "ot_activation": ("peptide", "none", 4, 500, 2),
    "ics_spectral": ("SEB", "Ctrl", 3, 3000, 2),
    "simulate_cohort": ("case", "control", 5, 500, 3),
    "simulate": ("case", "control", 5, 500, 3),
}


def cohort(name: str) -> gt.Study:
    if name == "simulate_cohort":
        return gt.simulate_cohort(effect=0.25, samples_per_group=15)
    return gt.simulate(ratio=0.2) if name == "simulate" else gt.read_study(SHARED / "data" / name)


def marker_means(cells: list[np.ndarray], is_case: np.ndarray, held: np.ndarray, seed: int) -> np.ndarray:
    means = np.array([sample.mean(axis=0) for sample in cells])
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(means[~held], is_case[~held])
    return model.predict_proba(means[held])[:, 1]


def cluster_shares(cells: list[np.ndarray], is_case: np.ndarray, held: np.ndarray, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    training = [rng.permutation(cells[at])[:TRAINING_CELLS] for at in np.flatnonzero(~held)]
    clusters = MiniBatchKMeans(CLUSTERS, random_state=seed).fit(np.concatenate(training))
    shares = np.array([np.bincount(clusters.predict(c), minlength=CLUSTERS) / len(c) for c in cells])
    model = RandomForestClassifier(500, random_state=seed).fit(shares[~held], is_case[~held])
    return model.predict_proba(shares[held])[:, 1]


def aucs(study: gt.Study, case: str, control: str, folds: int, cofactor: float, seed: int) -> list[float]:
    ours = gt.cross_validate(study, case, control, folds=folds, seed=seed)
    is_case, fold_of = ours.predictions["is_case"].to_numpy(), ours.predictions["fold"].to_numpy()
    frames = (study.select(sample=name).to_frame(study.searched_markers()) for name in ours.predictions.index)
    cells = [np.arcsinh(frame.drop(columns="sample").to_numpy(float) / cofactor) for frame in frames]
    found = [ours.auc]
    for baseline in (marker_means, cluster_shares):
        predicted = np.empty(len(cells))
        for fold in set(fold_of):
            predicted[fold_of == fold] = baseline(cells, is_case, fold_of == fold, seed)
        found.append(roc_auc_score(is_case, predicted))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", default=list(COHORTS), help=", ".join(COHORTS))
    warnings.simplefilter("ignore", gt.GatingWarning)
    print("| Cohort | GatingForest | Logistic regression on means | Forest on k-means | Shuffled labels |")
    print("|---|---|---|---|---|")
    for name in parser.parse_args().cohorts:
        study, (case, control, folds, cofactor, seeds) = cohort(name), COHORTS[name]
        table = pd.DataFrame([aucs(study, case, control, folds, cofactor, seed) for seed in range(seeds)])
        cells = " | ".join(f"{c.mean():.2f} ({c.min():.2f} to {c.max():.2f})" for _, c in table.items())
        null = gt.cross_validate(study, case, control, folds=folds, permutations=199)
        print(f"| {name} | {cells} | {null.null_aucs.mean():.2f}; p = {null.p_value:.2g} |", flush=True)
