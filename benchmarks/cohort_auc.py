"""Cross-validated AUC on the shared cohorts, beside two baselines on the same folds.

python benchmarks/cohort_auc.py [COHORT ...]
"""

import argparse
import warnings

import numpy as np
from harness import SHARED
from planting import KINDS, planted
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
    "bcr_xl": ("BCRXL", "Reference", 5, 5, 2),
    "itn_groups": ("Group 1", "Group 5", 5, 5, 5),
    "simulate_cohort": ("case", "control", 5, 500, 3),
    "simulate": ("case", "control", 5, 500, 3),
}
PLANTED = range(500, 505)  # seeds of each kind of effect, which had no part in choosing the model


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
    found = [ours.auc, gt.cross_validate(study, case, control, folds=folds, seed=seed, model="forest").auc]
    for baseline in (marker_means, cluster_shares):
        predicted = np.empty(len(cells))
        for fold in set(fold_of):
            predicted[fold_of == fold] = baseline(cells, is_case, fold_of == fold, seed)
        found.append(roc_auc_score(is_case, predicted))
    return found


def cohort_row(name: str) -> tuple[np.ndarray, str]:
    """The mean AUC of each model, and ours on shuffled labels."""
    study, (case, control, folds, cofactor, seeds) = cohort(name), COHORTS[name]
    means = np.mean([aucs(study, case, control, folds, cofactor, seed) for seed in range(seeds)], axis=0)
    null = gt.cross_validate(study, case, control, folds=folds, permutations=199)
    return means, f"{null.null_scores.mean():.2f}; p = {null.p_value:.2g}"


def planted_row() -> tuple[np.ndarray, str]:
    studies = (planted(seed, *kind, paired=False) for kind in KINDS for seed in PLANTED)
    return np.mean([aucs(p.study(), "case", "control", 5, p.cofactor, 0) for p in studies], axis=0), ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", default=[*COHORTS, "planted"], help=", ".join(COHORTS))
    warnings.simplefilter("ignore", gt.GatingWarning)
    print("| Cohort | Default | The paper's forest | Marker means | Clusters | Default, labels shuffled |")
    print("|---|---|---|---|---|---|")
    rows = []
    for name in parser.parse_args().cohorts:
        means, shuffled = planted_row() if name == "planted" else cohort_row(name)
        print(f"| {name} | {' | '.join(f'{auc:.2f}' for auc in means)} | {shuffled} |", flush=True)
        rows.append(means)
    print(f"| Mean | {' | '.join(f'{auc:.2f}' for auc in np.mean(rows, axis=0))} | |")
