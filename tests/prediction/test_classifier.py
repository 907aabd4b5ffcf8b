import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

import gtwidgets as gt
from gtwidgets.prediction.targets import targets_of

pytestmark = pytest.mark.filterwarnings("error::gtwidgets.GatingWarning")


def study_with(shares, cells=600, seed=0):
    """``shares`` is (samples, 3): how many cells are bright for each of A, B and C."""
    rng = np.random.default_rng(seed)
    sample_of = np.repeat(np.arange(len(shares)), cells)
    bright = rng.random((len(sample_of), 3)) < np.asarray(shares)[sample_of]
    frame = pd.DataFrame(rng.normal(1000 + 1000 * bright, 100), columns=list("ABC")).assign(sample=sample_of)
    return gt.Study.from_frame(frame, thresholds=dict.fromkeys("ABC", 1500), clean=False)


@pytest.fixture(scope="module")
def study():
    return gt.simulate(ratio=0.6, cells=3000)


@pytest.fixture(scope="module")
def model(study):
    return gt.GatingClassifier("case", "control").fit(study)


def test_the_model_is_a_few_gates_that_can_be_counted(model, study):
    table = model.importances
    assert len(table) == 6 and table["importance"].sum() == pytest.approx(1)
    best = model.features_.gates_[0]
    assert {str(cut.dimension) for cut in best.conditions} >= {"m7", "m8", "m9"}
    shares = study.counts(table["gate"]).to_numpy() / study.counts(table["parent"]).to_numpy()
    higher = shares[:10].mean(axis=0) > shares[10:].mean(axis=0)
    assert table["higher_in"].tolist() == np.where(higher, "case", "control").tolist()
    assert model.evaluate(gt.simulate(1, ratio=0.6, cells=3000)).auc > 0.95


def test_prediction_counts_the_very_features_of_training(model, study):
    pool = model.pool(study)
    choice = pool.choose(model.goal_and_truth(pool)[1], np.ones(20, dtype=bool))
    np.testing.assert_allclose(model.features_.transform(study), choice.values)
    assert model.predict_proba(study.select(sample="case_03")).iloc[0] == pytest.approx(
        model.predict_proba(study)["case_03"]
    )


def test_held_out_labels_are_not_read(model, study):
    pool, training = model.pool(study), np.arange(20) % 4 > 0
    is_case = model.goal_and_truth(pool)[1]
    first, second = (pool.choose(labels, training) for labels in (is_case, is_case ^ ~training))
    assert first.gates == second.gates and np.array_equal(first.values, second.values)


def test_shuffled_labels_score_at_chance(study):
    result = gt.cross_validate(study, "case", "control", permutations=59)
    assert result.auc > 0.95 and result.p_value == 1 / 60 and 0.43 < result.null_scores[1:].mean() < 0.57
    assert result.auc == gt.cross_validate(study, "case", "control", model="gates").auc


def test_the_sweep_is_the_forests(study):
    swept = gt.cross_validate(study, "case", "control", depth=1, folds=2).sweep([0.5])
    assert swept["auc"][0] == gt.cross_validate(study, "case", "control", depth=1, folds=2, quantile=0.5).auc


def test_cell_counts_that_differ_by_group_are_not_learnt():
    def uneven(seed):
        small, large = (gt.simulate(seed, 0, cells=cells).tubes for cells in (200, 1000))
        sheet, cuts = pd.DataFrame({"group": [*"x" * 10, *"y" * 10]}), {f"m{n}": 2100 for n in range(1, 10)}
        return gt.Study(small[:10] + large[10:], sheet, thresholds=cuts)

    assert 0.38 < np.mean([gt.cross_validate(uneven(seed), "x", "y").auc for seed in range(10)]) < 0.62
    for study in map(uneven, range(3)):
        gates = gt.GatingClassifier("x", "y").fit(study).importances["gate"]
        assert (200 * study.counts(gates).sum() / study.n_cells.sum()).min() >= 10


def test_unequal_groups_count_as_equally_common():
    def null(seed):
        return study_with(np.full((20, 3), 0.3), seed=seed).with_columns(group=[*"x" * 5, *"y" * 15])

    models = [gt.GatingClassifier("x", "y").fit(null(seed)) for seed in range(4)]
    assert 0.38 < np.mean([model.predict_proba(null(9)) for model in models]) < 0.6


def test_other_cuts_move_with_a_brighter_cohorts_own_thresholds(model):
    other = gt.simulate(1, ratio=0.6, cells=1000)
    cells = other.to_frame()
    cells[other.markers] *= 4
    brighter = gt.Study.from_frame(cells, other.sheet, clean=False)
    assert any(not cut.marker for gate in model.features_.gates_ for cut in gate.conditions)
    own = brighter.with_thresholds(4 * other.thresholds.iloc[0])
    assert model.predict_proba(own).equals(model.predict_proba(other))
    with pytest.warns(gt.GatingWarning, match="far from that of any training sample"):
        model.predict_proba(brighter)


def test_the_transformer_is_cloned_searched_and_fitted_inside_the_folds(study):
    pipeline = make_pipeline(gt.GateFeatures(depth=2), LogisticRegression())
    search = GridSearchCV(pipeline, {"gatefeatures__gates": [1, 3]}, cv=2, error_score="raise")
    fitted = search.fit(study, study.column("group")).best_estimator_[0]
    assert len(fitted.get_feature_names_out()) == fitted.gates and not hasattr(clone(fitted), "gates_")
    table = fitted.set_output(transform="pandas").transform([study[3], study[0], study[3]])
    np.testing.assert_allclose(table, fitted.transform(study).to_numpy()[[3, 0, 3]])
    noise = np.random.default_rng(0).permuted(np.tile(np.arange(20) % 2, (4, 1)), axis=1)
    assert np.mean([cross_val_score(pipeline, study, labels, cv=2) for labels in noise]) < 0.7


def test_a_number_is_predicted():
    ages = np.random.default_rng(0).integers(20, 80, 24)
    study = study_with(np.column_stack([np.full(24, 0.3), ages / 200, np.full(24, 0.5)]))
    predicted = cross_val_predict(make_pipeline(gt.GateFeatures(3), Ridge()), study, ages, cv=KFold(3))
    assert np.corrcoef(predicted, ages)[0, 1] > 0.9


def test_each_of_three_classes_gets_its_gate():
    classes = np.arange(18) % 3
    study = study_with(0.2 + np.eye(3)[classes] * [0.6, 0.15, 0.15])
    pipeline = make_pipeline(gt.GateFeatures(3, depth=1), LogisticRegression())
    assert cross_val_score(pipeline, study, np.array(list("abc"))[classes], cv=2).min() == 1
    assert [str(gate.conditions[0].dimension) for gate in pipeline[0].fit(study, classes).gates_] == list(
        "ABC"
    )


def test_survival_is_scored_by_martingale_residuals():
    fields = [("event", bool), ("time", float)]
    residuals = np.array([3 / 4, 5 / 12, -7 / 12, -7 / 12])  # the hazard rises by 1/4, 1/3, 0 and 1
    scores = targets_of(np.array([(True, 1), (True, 2), (False, 2), (True, 5)], fields))
    np.testing.assert_allclose(scores[:, 0], residuals / np.linalg.norm(residuals))
    risk = np.linspace(0.1, 0.6, 20)
    study = study_with(np.column_stack([np.full((20, 2), 0.3), risk]))
    survival = np.array([(n % 4 > 0, 1 / own) for n, own in enumerate(risk)], fields)
    assert str(gt.GateFeatures(1).fit(study, survival).gates_[0].conditions[-1].dimension) == "C"


@pytest.mark.parametrize(
    "outcome, message",
    [([1] * 20, "must differ"), ([1, 0], "each of the 20"), ([np.nan, *range(19)], "no outcome for case_01")],
)
def test_a_bad_outcome_is_named(study, outcome, message):
    with pytest.raises(gt.GatingError, match=message):
        gt.GateFeatures(depth=1).fit(study, outcome)


def test_only_samples_can_be_transformed():
    with pytest.raises(gt.GatingError, match="must be a Study"):
        gt.GateFeatures().fit(np.zeros((4, 2)), [0, 0, 1, 1])
