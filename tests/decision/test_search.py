import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import gtwidgets as gt
from gtwidgets.decision import grid, learner, pool
from gtwidgets.decision.choice import shortlist
from gtwidgets.tasks import reporting

SMALL = {"leaf_sizes": [2, 30], "confidences": [None, 0.25], "pruning_folds": [3]}
RULES = "(TNFa>5000) or (IL2>1000 CD154>300)"


@pytest.fixture(scope="module")
def study():
    return gt.simulate_cytokines(cells=1500)


@pytest.fixture(scope="module")
def search(study):
    return gt.search_decision_trees(study.select(group="SEB"), "ifng")


def noisy(cells=1500, markers="ABC", seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(cells, len(markers))).round(2), columns=list(markers))
    frame["T"] = np.sin(3 * frame["A"]) + frame["B"] * frame["C"] + rng.normal(0, 0.4, cells) - 0.4
    return frame.assign(sample=np.resize(["one", "two", "three"], cells)).sort_values("sample", kind="stable")


def study_of(frame):
    return gt.Study.from_frame(frame, thresholds=dict.fromkeys(frame.columns.drop("sample"), 0.0))


def test_the_papers_grid_recovers_the_planted_rules(search):
    assert len(search.table) == 13_392
    assert search.best is search.good[0]
    splits = search.best.nodes.dropna(subset="marker").set_index("marker")
    assert splits["split"].to_dict() == pytest.approx({"TNFa": 5000, "IL2": 1000, "CD154": 300}, rel=0.15)
    assert splits["relation"].to_dict() == {"TNFa": "above", "IL2": "near", "CD154": "below"}
    found, planted = search.best.positive_gate, search.study.gate(RULES)
    assert search.study.count(found & planted).sum() > 0.99 * search.study.count(found | planted).sum()
    assert "among producers only" in search.best_producers.summary


def test_each_condition_gets_its_own_rule(study):
    found = gt.search_decision_trees(study, "IFNg", ["TNFa", "IL2", "CD154"], **SMALL).by("group")
    assert {name: search.best.n_leaves for name, search in found.items()} == {"SEB": 4, "peptide": 2}


def test_every_score_is_that_of_the_classifier_fitted_fold_by_fold():
    frame = noisy()
    table = gt.search_decision_trees(study_of(frame), "T", seed=3, **SMALL).table
    assert table["leaves"].max() > 20
    for population, cells in {"all": frame, "producers": frame[(frame.iloc[:, :4] > 0).any(axis=1)]}.items():
        y = (cells["T"] > 0).to_numpy()
        dealt = learner.deal(y, 5, 3)
        assert np.ptp(np.bincount(dealt[y])) <= 1
        for row in table[table["population"] == population].iloc[::5].itertuples():
            X, called, areas = cells[row.predictors.split(", ")].to_numpy(), np.zeros_like(y), []
            model = gt.C45Classifier(
                min_leaf=row.min_leaf,
                confidence=None if np.isnan(row.confidence) else row.confidence,
                pruning_folds=None if row.pruning_folds is pd.NA else row.pruning_folds,
                class_weight="balanced",
                random_state=3,
            )
            for test in (dealt == fold for fold in range(5)):
                called[test] = model.fit(X[~test], y[~test]).predict(X[test])
                areas.append(roc_auc_score(y[test], model.predict_proba(X[test])[:, 1].round(9)))
            assert (row.tp, row.fp) == (np.sum(called & y), np.sum(called & ~y))
            assert row.auc == pytest.approx(np.mean(areas))
            assert row.g_mean**2 == pytest.approx(called[y].mean() * (1 - called[~y].mean()))
            assert row.f_mean**2 == pytest.approx(f1_score(y, called, average=None).prod())
            assert row.leaves == model.fit(X, y).n_leaves_


def test_pruning_with_little_room_changes_nothing(monkeypatch):
    expected = gt.search_decision_trees(study_of(noisy()), "T", **SMALL).table
    monkeypatch.setattr(learner, "_ROOM", 8)
    pd.testing.assert_frame_equal(gt.search_decision_trees(study_of(noisy()), "T", **SMALL).table, expected)


def test_the_four_steps():
    rows = [
        (0.90, 0.90, 0.80, 9),
        (0.85, 0.90, 0.99, 2),  # G-mean too low
        (0.89, 0.80, 0.99, 2),  # AUC not above 0.8
        (0.89, 0.90, 0.75, 2),  # F-mean too low
        (0.86, 0.90, 0.77, 3),
        (0.87, 0.90, 0.77, 3),
    ]
    table = pd.DataFrame(rows, columns=["g_mean", "auc", "f_mean", "leaves"])
    assert shortlist(table).index.tolist() == [5, 4, 0]
    assert shortlist(table.assign(auc=0.7)).index.tolist() == [2]


def test_gates_and_their_text_hold_exactly_the_leaves_cells():
    frame = noisy().astype({"A": np.float32, "B": np.float32})
    frame["C"] += np.random.default_rng(0).normal(0, 0.01, len(frame))
    study = study_of(frame)
    search = gt.search_decision_trees(study, "T", leaf_sizes=[2], confidences=[0.25], pruning_folds=[])
    for tree in (search.best, search.best_producers):
        leaves = tree.leaves
        assert len(leaves) == tree.n_leaves > 10
        assert leaves["cells"].sum() == len(frame)
        assert study.counts(leaves).sum().tolist() == leaves["cells"].tolist()
        assert [study.gate(str(gate)) for gate in leaves["gate"]] == leaves["gate"].tolist()
        hits = study.count(study.gate(str(tree.positive_gate)) & study.gate("T+")).sum()
        assert tree.purity == pytest.approx(100 * hits / study.count(tree.positive_gate).sum())
        assert tree.recovery == pytest.approx(100 * hits / study.count("T+").sum())
    X = frame[list(search.best.setting.predictors)]
    ends = gt.C45Classifier(class_weight="balanced").fit(X, frame["T"] > 0).apply(X)
    for node, gate in search.best.leaves["gate"].items():
        np.testing.assert_array_equal(np.concatenate([m.mask(gate) for m in study.tubes]), ends == node)
        assert all(len(str(condition)) < 12 for condition in gate.conditions)


def test_a_leafs_annotations(search):
    def count(text):
        return search.study.count(text).sum()

    leaf = search.best.leaves.query("positive").iloc[-1]
    marker = leaf["gate"].path[-1].dimension
    assert str(leaf["threshold_gate"]) == "TNFa- IL2+ CD154+"
    assert (leaf["tp"], leaf["fp"]) == (count(f"{leaf['gate']} IFNg+"), count(f"{leaf['gate']} IFNg-"))
    assert leaf["percent_of_positives"] == pytest.approx(100 * leaf["tp"] / count("IFNg+"))
    assert leaf["percent_of_negatives"] == pytest.approx(100 * leaf["fp"] / count("IFNg-"))
    assert leaf["percent_of_threshold_gate"] == pytest.approx(
        100 * leaf["cells"] / count("TNFa- IL2+ CD154+")
    )
    both = f"IFNg+ {marker}+"
    assert leaf["percent_of_double_positives"] == pytest.approx(
        100 * count(f"{leaf['gate']} {both}") / count(both)
    )


def test_percentages_and_coexpression(search):
    count, matrix = search.study.count, search.coexpression
    np.testing.assert_allclose(search.percent_positive["IL2"], count("IL2+") / 15)
    assert matrix.loc["IL2", "TNFa"] == pytest.approx(100 * count("IL2+ TNFa+").sum() / count("IL2+").sum())
    alone = count("IL17+ IFNg- TNFa- IL2- CD154- GM-CSF-").sum()
    assert matrix.loc["IL17", "alone"] == pytest.approx(100 * alone / count("IL17+").sum())


def test_leaving_a_sample_out():
    frame = noisy()
    options = {"leaf_sizes": [5], "confidences": [0.25], "pruning_folds": []}
    tree = gt.search_decision_trees(study_of(frame), "T", **options).best
    X, y, test = frame[list(tree.setting.predictors)], frame["T"] > 0, frame["sample"] == "two"
    called = gt.C45Classifier(min_leaf=5, class_weight="balanced").fit(X[~test], y[~test]).predict(X[test])
    assert tree.held_out.loc["two", ["tp", "fp"]].tolist() == [sum(called & y[test]), sum(called & ~y[test])]
    assert gt.search_decision_trees(study_of(frame).select(sample="two"), "T", **options).best.held_out.empty


def test_many_predictors_are_searched_stepwise():
    frame = noisy(markers="DEFABCGH")
    frame["T"] = frame[["A", "B", "C"]].min(axis=1) + 0.5
    search = gt.search_decision_trees(study_of(frame), "T", **SMALL)
    assert "stepwise" in repr(search)
    assert search.table["predictors"].nunique() < 60
    assert set(search.best.nodes["marker"].dropna()) == set("ABC")
    assert search.best_producers is None and "Nearly every cell is positive" in repr(search)


def test_a_step_spends_the_whole_grid_on_its_finalists():
    frame = noisy(markers="DEFABCGH")
    frame["T"] = frame[["A", "B"]].min(axis=1) + 0.5
    study, grid = (
        study_of(frame),
        {"leaf_sizes": [5, 10, 20, 50], "confidences": [0.25], "pruning_folds": [2, 3]},
    )
    table = gt.search_decision_trees(study, "T", **grid).table
    tried = table.groupby("predictors").size()
    assert sorted(tried[list("ABCDEFGH")]) == [2] * 5 + [12] * 3 and (tried[["A", "B", "A, B"]] == 12).all()
    alone = gt.search_decision_trees(study, "T", ["A", "B", "C"], **grid).table.query("population == 'all'")
    setting = ["predictors", "min_leaf", "pruning", "pruning_folds"]
    both = table.merge(alone, on=setting)
    assert len(both) >= 38 and (both["g_mean_x"] == both["g_mean_y"]).all()


@pytest.mark.parametrize("seed", range(4))
def test_chance_is_labelled(seed):
    frame = noisy(300, seed=seed).assign(T=np.random.default_rng(seed + 9).normal(-0.4 * seed, 1, 300))
    with pytest.warns(gt.GatingWarning, match="no better than chance"):
        search = gt.search_decision_trees(study_of(frame), "T", **SMALL)
    assert not search.good and not search.best.better_than_chance
    assert "no better than chance" in repr(search)


def test_missing_values_thresholds_by_sample_and_scatter():
    frame = noisy().rename(columns={"C": "FSC-A"})
    frame["T"] += 2 * frame["FSC-A"]
    frame.loc[range(10), "B"] = np.nan
    study = gt.Study.from_frame(frame, thresholds={"A": 0, "B": 0, "T": {"one": 0, "two": 0.5, "three": -1}})
    search = gt.search_decision_trees(study, "T", ["A", "B", "FSC-A"], **SMALL)
    assert "10 cells with a missing value" in repr(search)
    assert search.best.leaves["positives"].sum() == study.count("T+ ((B+) or (B-))").sum()
    assert search.best.nodes.loc[0, "marker"] == "FSC-A" and pd.isna(search.best.nodes.loc[0, "relation"])
    assert list(search.coexpression.index) == ["T", "A", "B"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predictors": ["TNFa", "ifng"]}, "IFNg is the target"),
        ({"predictors": []}, "at least one predictor"),
        ({"predictors": ["TNF"]}, "Did you mean 'TNFa'"),
        ({"folds": 1}, "folds must be"),
        ({"leaf_sizes": []}, "grid is empty"),
        ({"confidences": [2]}, "at most 0.5"),
        ({"subsets": "some"}, "'stepwise'"),
    ],
)
def test_bad_settings_are_explained(study, options, message):
    with pytest.raises(gt.GatingError, match=message):
        gt.search_decision_trees(study, "IFNg", **options)


@pytest.mark.parametrize(("cut", "state"), [(1e7, "positive"), (-1e7, "negative")])
def test_too_few_cells_are_explained(study, cut, state):
    with pytest.raises(gt.GatingError, match=f"Only 0 of 9,000 cells are {state} for IFNg.*5 folds"):
        gt.search_decision_trees(study.with_thresholds({"IFNg": cut}), "IFNg")


def test_limits(study, monkeypatch):
    with pytest.raises(gt.GatingError, match="2,047 subsets"):
        gt.search_decision_trees(study_of(noisy(markers="ABCDEFGHIJK")), "T", subsets="all")
    monkeypatch.setattr(pool, "MAX_VALUES", 1000)
    with pytest.raises(gt.GatingError, match="Pre-gate the study"):
        gt.search_decision_trees(study, "IFNg")


def test_an_executor_gets_tasks_that_pickle_and_gives_the_same_table():
    class Distant(ThreadPoolExecutor):
        def submit(self, *call):
            return super().submit(*pickle.loads(pickle.dumps(call)))

    study = study_of(noisy())
    with Distant(1) as executor:
        search = gt.search_decision_trees(study, "T", executor=executor, **SMALL)
    pd.testing.assert_frame_equal(search.table, gt.search_decision_trees(study, "T", **SMALL).table)
    assert repr(pickle.loads(pickle.dumps(search))) == repr(search)


def test_an_interrupt_reaches_the_running_tasks(study, monkeypatch):
    flags = []

    def fit_trees(*arguments):
        flags.append(arguments[-1])
        return learner.fit_trees(*arguments)

    def interrupt(label, done, total):
        if label.startswith("Fitting"):
            raise KeyboardInterrupt

    monkeypatch.setattr(grid, "fit_trees", fit_trees)
    with reporting(interrupt), pytest.raises(KeyboardInterrupt):
        gt.search_decision_trees(study, "IFNg", **SMALL)
    examples = learner.Examples.of(np.arange(9.0)[None], np.arange(9) > 4, 2)
    job = (examples, np.ones(9), np.ones((1, 1)), [2], [0.25], None, 0, None)
    assert len(list(learner.fit_trees(*job))) == 1
    assert not list(learner.fit_trees(*job, flags[0]))
    assert gt.search_decision_trees(study, "IFNg", **SMALL).good


def test_a_dask_cluster_gives_the_same_table_when_a_worker_is_lost():
    distributed = pytest.importorskip("distributed")
    study, lost = study_of(noisy()), []
    options = {"n_workers": 2, "processes": False, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, protocol="tcp://") as cluster, cluster.get_client() as client:

        def lose_a_worker(label, done, total):
            if label.startswith("Fitting") and not lost:
                lost.append(cluster.sync(next(iter(cluster.workers.values())).close))

        with reporting(lose_a_worker):
            table = gt.search_decision_trees(study, "T", executor=client, **SMALL).table
    assert lost
    pd.testing.assert_frame_equal(table, gt.search_decision_trees(study, "T", **SMALL).table)


def test_notes_name_the_target_without_its_metal():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 2)) + 6 * (rng.random((600, 1)) < 0.3)
    cells = pd.DataFrame(values, columns=["168Er_IFNg", "152Sm_TNFa"]).assign(sample="one")
    search = gt.search_decision_trees(gt.Study.from_frame(cells, transformed=True), "IFNg")
    assert any(note.startswith("The threshold of IFNg, ") for note in search.notes)
