import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

import gtwidgets as gt
from gtwidgets.prediction.cohort import TrainingCohort

pytestmark = pytest.mark.filterwarnings("ignore::gtwidgets.GatingWarning")


@pytest.fixture(scope="module")
def study():
    return gt.simulate(ratio=1, cells=5000, samples_per_group=5).within("m1-")


@pytest.fixture(scope="module", params=[partial(gt.GatingForest, trees=10), gt.GatingClassifier])
def model(request, study):
    return request.param("case", "control").fit(study)


def test_a_saved_model_predicts_alike_and_holds_no_cells(model, study):
    saved, other = pickle.dumps(model), gt.simulate(1, ratio=1, cells=1000)
    assert len(saved) < study.to_frame().memory_usage().sum() / 10 and b"ArraySource" not in saved
    assert pickle.loads(saved).predict_proba(other).equals(model.predict_proba(other))
    assert pickle.loads(pickle.dumps(model.evaluate(other))).auc == model.evaluate(other).auc
    assert gt.plot.importances(pickle.loads(saved)) is not None


@pytest.mark.parametrize(
    "rewritten",
    [
        lambda cells: cells,
        lambda cells: cells.round(2),
        lambda cells: cells.sample(frac=0.5, random_state=0).iloc[:, ::-1],
    ],
)
def test_training_samples_are_recognised_by_their_cells(model, study, rewritten, tmp_path):
    cells = rewritten(study.to_frame())
    cells.assign(sample="new " + cells["sample"].astype(str)).to_csv(tmp_path / "cells.csv", index=False)
    sheet = pd.DataFrame({"sample": "new " + study.sheet["sample"], "group": study.sheet["group"]})
    with pytest.raises(gt.GatingError, match=r"was fitted to new case_01, .* new control_05"):
        pickle.loads(pickle.dumps(model)).evaluate(gt.read_study(tmp_path / "cells.csv", sheet))


@pytest.mark.parametrize("cohort", ["melanoma_pd1", "itn_groups", "bcr_xl"])
@pytest.mark.parametrize("markers", [1, 2, 8])
def test_other_real_samples_are_not_taken_for_them(shared, cohort, markers):
    study = gt.read_study(shared / "data" / cohort)
    half = study.names[::2]
    seen = TrainingCohort.of(study.select(sample=half), study.markers[:markers]).seen_in(study)
    assert seen == half if markers == 8 else set(seen) <= set(half)


def test_a_cross_validation_can_be_saved(study):
    result = gt.cross_validate(study, "case", "control", permutations=2)
    saved = pickle.dumps(result)
    loaded = pickle.loads(saved)
    assert len(saved) < 20_000 and repr(loaded) == repr(result)
    assert np.array_equal(loaded.null_scores, result.null_scores)
    with pytest.raises(gt.GatingError, match="holds no cells"):
        loaded.sweep()
