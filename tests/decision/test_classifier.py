import numpy as np
import pandas as pd
import pytest
from decision.j48 import INSTALLED, Job, branches, run_j48
from sklearn.utils.estimator_checks import check_estimator

import gtwidgets as gt
from gtwidgets.decision.learner import balanced

needs_weka = pytest.mark.skipif(not INSTALLED, reason="Weka or a Java compiler is missing")
CYTOKINES = ["IFNg", "TNFa", "IL2", "GM-CSF", "MIP1B", "CD154"]


def fit(job, **options):
    model = gt.C45Classifier(
        min_leaf=job.min_leaf, confidence=job.confidence, pruning_folds=job.pruning_folds, **options
    )
    return model.fit(job.X, job.y, job.weights)


def assert_same_as_j48(jobs):
    sizes = []
    for job, (text, _) in zip(jobs, run_j48(jobs), strict=True):
        model = fit(job)
        (shape, cuts, weights), ours = branches(text), branches(model.to_text())
        assert ours[0] == shape, job.options
        np.testing.assert_allclose(ours[1], cuts, rtol=0, atol=5.1e-7)  # J48 prints six decimals
        np.testing.assert_allclose(ours[2], weights, rtol=0, atol=0.011)
        sizes.append(model.n_leaves_)
    return sizes


def tied_job(rng):
    cells, classes = rng.choice([20, 60, 300, 1500]), rng.integers(2, 5)
    X = np.round(rng.normal(size=(cells, rng.integers(1, 6))) * rng.choice([1, 3, 30]))
    signal = np.sin(2 * X / X.std()).sum(axis=1) + rng.normal(0, rng.choice([0.1, 0.5]), cells)
    y = np.searchsorted(np.quantile(signal, np.sort(rng.uniform(0.1, 0.9, classes - 1))), signal)
    y = np.unique(y, return_inverse=True)[1]  # J48 would count a class that has no cells
    weights = [np.ones(cells), balanced(y)[y], rng.integers(1, 5, cells), rng.exponential(size=cells)]
    confidence = [None, 0.001, 0.05, 0.25, 0.5][rng.integers(5)]
    return Job(X, y, weights[rng.integers(4)], rng.choice([1, 2, 3, 10, 30]), confidence)


@needs_weka
def test_equals_j48_on_random_data_with_ties():
    rng = np.random.default_rng(0)
    assert max(assert_same_as_j48([tied_job(rng) for _ in range(80)])) > 100


@needs_weka
def test_equals_j48_on_real_cells(shared):
    cells = gt.read_study(shared / "data/ics_cytof").to_frame(CYTOKINES)
    jobs = []
    for target, min_leaf, confidence in [
        ("IFNg", 2, None),
        ("TNFa", 2, 0.25),
        ("IL2", 500, 0.05),
        ("GM-CSF", 5, 0.001),
    ]:
        X, y = cells.drop(columns=["sample", target]).to_numpy(), (cells[target] > 20).to_numpy(int)
        jobs.append(Job(X, y, balanced(y)[y], min_leaf, confidence))
    X = pd.read_csv(shared / "data/hipc_labelled/W2_1_values.csv", index_col=0).to_numpy()
    y = pd.read_csv(shared / "data/hipc_labelled/W2_1_clust.csv")["x"].to_numpy() - 1
    jobs += [Job(X, y, np.ones(len(y))), Job(X, y, balanced(y)[y], 10, None)]
    assert min(assert_same_as_j48(jobs)) > 2


@needs_weka
def test_reduced_error_pruning_is_as_large_and_as_accurate_as_j48s():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(12_000, 3))
    y = (X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(0, 0.5, len(X)) > 0).astype(int)
    jobs = [Job(X[:3000], y[:3000], np.ones(3000), pruning_folds=3, seed=seed) for seed in range(12)]
    theirs = [branches(text)[:2] for text, _ in run_j48(jobs)]
    ours = [fit(job, random_state=job.seed) for job in jobs]

    def accuracy(shape, cuts):
        inside, right = [np.ones(9000, bool)], 0
        for (depth, name, relation, label), cut in zip(shape, cuts, strict=True):
            inside[depth + 1 :] = [inside[depth] & ((X[3000:, int(name[1:])] > cut) == (relation == ">"))]
            right += np.sum(y[3000:][inside[-1]] == int(label)) if label else 0
        return right / 9000

    leaves = np.mean([len(shape) / 2 + 1 for shape, _ in theirs])
    assert np.mean([model.n_leaves_ for model in ours]) == pytest.approx(leaves, rel=0.2)
    expected = np.mean([accuracy(*tree) for tree in theirs])
    assert np.mean([model.score(X[3000:], y[3000:]) for model in ours]) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("options", [{}, {"confidence": None, "class_weight": "balanced"}])
def test_passes_scikit_learns_checks(options):
    check_estimator(gt.C45Classifier(**options), on_skip=None)


def test_text_names_the_columns_and_cuts_at_a_value_in_the_data():
    model = gt.C45Classifier().fit(pd.DataFrame({"CD4": [1, 2, 3, 7, 8, 9, 9]}), list("aaabbba"))
    assert model.to_text() == "CD4 <= 3.0: a (3)\nCD4 > 3.0: b (4/1)"
    np.testing.assert_allclose(model.predict_proba(pd.DataFrame({"CD4": [3, 3.1]})), [[1, 0], [0.25, 0.75]])


def test_balanced_classes_weigh_the_same_and_keep_the_total():
    model = gt.C45Classifier(class_weight="balanced").fit(np.arange(40)[:, None], np.arange(40) < 4)
    np.testing.assert_allclose(model.tree_.learned[0], [20, 20])


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"min_leaf": 0}, [[1], [2]], "least weight"),
        ({"confidence": 0.9}, [[1], [2]], "at most 0.5"),
        ({"pruning_folds": 1}, [[1], [2]], "pruning_folds"),
        ({}, [[1], [np.nan]], "NaN"),
    ],
)
def test_bad_input_is_explained(options, X, message):
    with pytest.raises(gt.GatingError, match=message):
        gt.C45Classifier(**options).fit(X, [0, 1])
