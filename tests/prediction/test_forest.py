import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import gtwidgets as gt
from gtwidgets.prediction import choice

pytestmark = pytest.mark.filterwarnings("error::gtwidgets.GatingWarning")
LIVE = "FSC-A>35000 Viability-"


def cohort(seed=0, **options):
    return gt.simulate_cohort(seed, **{"events": 1500, "samples_per_group": 6} | options)


def relabelled(study, **columns):
    return gt.Study(study.tubes, study.sheet.assign(**columns), thresholds=study.given)


@pytest.fixture(scope="module")
def forest():
    return gt.GatingForest(case="case", control="control", trees=50).fit(cohort().within(LIVE))


def test_the_forest_is_scikit_learns_on_the_transformer():
    study, other = gt.simulate(ratio=0.3, cells=2000), gt.simulate(1, ratio=0.3, cells=2000)
    pipeline = make_pipeline(gt.NodeFeatures(), RandomForestClassifier(20, random_state=0))
    theirs = pipeline.fit(study, study.sheet["group"] == "case").predict_proba(other)[:, 1]
    ours = gt.GatingForest("case", "control", trees=20).fit(study).predict_proba(other)
    np.testing.assert_allclose(ours, theirs)


def test_unequal_groups_count_as_equally_common():
    def null(seed):
        return relabelled(gt.simulate(seed, 0, cells=300), group=[*"x" * 5, *"y" * 15])

    unpruned = {"depth": 1, "max_entropy": 1, "min_enrichment": 0, "quantile": 0, "trees": 20}
    forests = [gt.GatingForest("x", "y", **unpruned).fit(null(seed)) for seed in range(6)]
    assert 0.38 < np.mean([forest.predict_proba(null(9)) for forest in forests]) < 0.6


def test_a_trees_forest_is_the_one_that_fit_gives():
    small, large = (gt.simulate(0, 1, cells=cells) for cells in (300, 1000))
    study = gt.Study(small.tubes[:10] + large.tubes[10:], small.sheet, thresholds=small.given)
    tree = gt.grow_tree(study, "control", "case", depth=2).prune(min_enrichment=0.2)
    fitted = gt.GatingForest("control", "case", depth=2, min_enrichment=0.2).fit(study)
    assert fitted.features_.counter_.cell_cap and len(fitted.importances) > 1
    pd.testing.assert_frame_equal(gt.GatingForest.of_tree(tree).importances, fitted.importances)


def test_a_second_cohort_is_predicted_inside_the_training_pre_gates(forest):
    other = cohort(1)
    predicted = forest.predict_proba(other)
    for gated in (
        other.within(LIVE),
        other.within("Viability-"),
        other.within("Viability-").within("FSC-A>35000"),
    ):
        assert predicted.equals(forest.predict_proba(gated))
    assert predicted.index.tolist() == other.names and forest.evaluate(other).auc > 0.95
    assert (forest.predict(other) == other.samples["group"]).mean() > 0.8
    with pytest.warns(gt.GatingWarning, match="pre-gates that the training study had not: FSC-A>20000"):
        assert not predicted.equals(forest.predict_proba(other.within("FSC-A>20000")))


def test_prediction_counts_the_very_features_of_training(forest):
    features, study = forest.features_, cohort().within(LIVE)
    assert features.counter_.cell_cap is None
    expected = 100 * study.counts(features.gates_).div(study.n_cells, axis=0)
    np.testing.assert_allclose(features.transform(cohort()), expected)


def test_a_cohort_without_thresholds_or_groups_gets_the_training_thresholds(forest):
    one = gt.Study(cohort(1).tubes[:1])
    assert forest.predict_proba(one).iloc[0] == forest.predict_proba(cohort(1)).iloc[0]


def test_a_brighter_cohort_uses_its_own_thresholds_or_is_warned_of():
    forest = gt.GatingForest("case", "control", trees=20).fit(gt.simulate(cells=2000))
    other = gt.simulate(1, cells=2000)
    cells = (
        other.to_frame().iloc[:, ::-1].rename(columns=lambda name: name.replace("m", "M", name != "sample"))
    )
    cells[cells.columns[:-1]] *= 4
    brighter = gt.Study.from_frame(cells, other.sheet)
    own = brighter.with_thresholds(dict.fromkeys(other.markers, 4 * 1350))
    assert forest.predict_proba(own).equals(forest.predict_proba(other))
    with pytest.warns(gt.GatingWarning, match="far from that of any training sample"):
        forest.predict_proba(brighter)
    with pytest.raises(gt.GatingError, match="needs m7"):
        forest.predict_proba(gt.Study.from_frame(cells.drop(columns="M7"), other.sheet))


def test_thresholds_by_sample_do_not_pass_to_namesakes():
    study = cohort().with_thresholds({"CD38": {"case_01": 900}})
    forest = gt.GatingForest("case", "control", trees=20).fit(study)
    with pytest.raises(gt.GatingError, match="CD38 differs from sample to sample"):
        forest.predict_proba(cohort(1, thresholds=False))


def test_small_samples_are_left_out_by_name(forest):
    mixed = gt.Study([cohort(1).tubes[0], cohort(1, events=50).tubes[1]])
    with pytest.warns(gt.GatingWarning, match="case_02"):
        assert forest.predict_proba(mixed).index.tolist() == ["case_01"]
    with pytest.raises(gt.GatingError, match="No sample has 100 cells"):
        forest.predict_proba(cohort(1, events=50))


def test_a_forest_is_not_judged_on_its_training_samples():
    study = cohort()
    forest = gt.GatingForest("case", "control", trees=20).fit(study.select(batch="A"))
    assert len(forest.evaluate(study.select(batch="B")).predictions) == 6
    with pytest.raises(gt.GatingError, match="was fitted to case_01"):
        forest.evaluate(study)


def test_importances_rank_the_nodes_of_the_small_tree(forest):
    table = forest.importances
    assert table["importance"].sum() == pytest.approx(1) and table["importance"].is_monotonic_decreasing
    for group in ("case", "control"):
        top = forest.top_tree(4, higher_in=group)
        assert top.case == group and set(top.nodes["gate"]) == set(
            table.query("higher_in == @group")["gate"][:4]
        )


def test_a_held_out_label_cannot_reach_its_own_prediction():
    study = gt.simulate(ratio=0.3, cells=2000)
    result = gt.cross_validate(study, "case", "control", trees=20)
    held = result.predictions["fold"] == 1
    alone = gt.GatingForest("case", "control", trees=20).fit(study.select(sample=held.index[~held]))
    assert alone.predict_proba(study)[held].equals(result.predictions["probability"][held])


def test_shuffled_labels_score_at_chance_and_true_ones_are_significant():
    study = gt.simulate(ratio=1, cells=2000)
    result = gt.cross_validate(study, "case", "control", permutations=19, trees=5)
    assert result.p_value == 1 / 20 and 0.4 < result.null_scores[1:].mean() < 0.6


def test_cell_counts_that_differ_by_group_are_not_learnt(monkeypatch):
    def uneven(seed):
        small, large = (gt.simulate(seed, 0, cells=cells).tubes for cells in (200, 1000))
        return gt.Study(
            small[:10] + large[10:], pd.DataFrame({"group": [*"x" * 10, *"y" * 10]}), thresholds=cuts
        )

    cuts = {f"m{number}": 2100 for number in range(1, 10)}
    studies = [uneven(seed) for seed in range(8)]
    results = [gt.cross_validate(study, "x", "y", trees=15) for study in studies]
    assert 0.35 < np.mean([result.auc for result in results]) < 0.62 and "thinned" in repr(results[0])
    held = results[0].predictions["fold"] == 1
    alone = gt.GatingForest("x", "y", trees=15).fit(studies[0].select(sample=held.index[~held]))
    assert alone.predict_proba(studies[0])[held].equals(results[0].predictions["probability"][held])
    monkeypatch.setattr(choice, "_UNEVEN", 99)
    assert np.mean([gt.cross_validate(study, "x", "y", trees=15).auc for study in studies]) > 0.7


def test_curves_and_the_sweep_agree_with_the_auc():
    result = gt.cross_validate(gt.simulate(ratio=0.3, cells=2000), "case", "control", trees=20)
    roc, curve, table = result.roc, result.precision_recall, result.predictions
    assert 0.5 < result.auc == pytest.approx(roc_auc_score(table["is_case"], table["probability"]))
    assert np.trapezoid(roc["true_positive_rate"], roc["false_positive_rate"]) == pytest.approx(result.auc)
    assert (curve["recall"].diff() * curve["precision"]).sum() == pytest.approx(result.average_precision)
    sweep = result.sweep([0, 0.75, 1])
    assert sweep["auc"][1] == result.auc and sweep["auc"].nunique() > 1


def test_folds_keep_donors_together_and_groups_even():
    study = relabelled(gt.simulate(cells=300), donor=[*"aabbccdefg", *"abhhiijjkl"])
    table = gt.cross_validate(study, "case", "control", trees=5).predictions
    assert (table.groupby(study.sheet["donor"])["fold"].nunique() == 1).all()
    assert pd.crosstab(table["fold"], table["group"]).isin([1, 2, 3]).all(axis=None)
    table = gt.cross_validate(cohort(samples_per_group=6), "case", "control", folds=3, trees=5).predictions
    assert (pd.crosstab(table["fold"], [table["group"], cohort().sheet["batch"]]) == 1).all(axis=None)


def test_no_nodes_means_chance():
    study = gt.simulate(cells=300)
    result = gt.cross_validate(study, "case", "control", min_enrichment=99)
    assert result.auc == 0.5 and "In 5 of the folds" in repr(result)
    with pytest.warns(gt.GatingWarning, match="No gate"):
        forest = gt.GatingForest("case", "control", min_enrichment=99).fit(study)
    assert (forest.predict_proba(study) == 0.5).all() and forest.importances.empty and not forest.top_tree()


def test_a_confounded_batch_is_warned_of():
    study = relabelled(gt.simulate(cells=300), batch=[*"a" * 10, *"b" * 10])
    with pytest.warns(gt.GatingWarning, match="batch is completely confounded"):
        gt.cross_validate(study, "case", "control", trees=5)


@pytest.mark.parametrize(
    "samples, options, message",
    [
        (4, {}, "4 samples, fewer than the 5 folds. Use folds=4"),
        (2, {"folds": 2}, "at least three"),
        (5, {"folds": 1}, "folds"),
        (5, {"quantile": 75}, "quantile"),
        (5, {"model": "forst"}, "Did you mean 'forest'"),
        (5, {"model": "gates", "trees": 5}, "no setting 'trees'"),
        (5, {"gates": 0}, "gates"),
        (5, {"quantil": 0.5}, "Did you mean 'quantile'"),
    ],
)
def test_bad_arguments_are_named(samples, options, message):
    with pytest.raises(gt.GatingError, match=message):
        gt.cross_validate(gt.simulate(samples_per_group=samples, cells=200), "case", "control", **options)


def test_a_forest_must_be_fitted_first():
    with pytest.raises(gt.GatingError, match="fit"):
        gt.GatingForest("case", "control").predict_proba(gt.simulate(cells=200))
