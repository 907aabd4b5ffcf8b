import pickle

import numpy as np
import pandas as pd
import pytest

import gtwidgets as gt
from gtwidgets.gates import BySample, PerSample

NAMES = ["174Yb_HLA-DR", "CD4", "CD45", "CD45RA", "TCR g/d+", "IFN-γ", "PE", "PE-A x", "FSC-A", "Viability"]


@pytest.fixture(scope="module")
def cells():
    values = np.random.default_rng(0).integers(0, 5, (600, len(NAMES))).astype("float32")
    return pd.DataFrame(values, columns=NAMES).assign(sample=np.repeat(list("wxyz"), 150))


@pytest.fixture(scope="module")
def study(cells):
    sheet = pd.DataFrame({"sample": list("wxyz"), "group": ["A", "A", "B", "B"], "day": ["1", "2", "1", "2"]})
    cuts = dict.fromkeys(set(NAMES) - {"FSC-A"}, 1) | {"CD4hi": 3}
    return gt.Study.from_frame(cells, sheet).with_thresholds(cuts)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("CD4+ CD45RA-", "CD4 > 1 and CD45RA <= 1"),
        ("cd4-cd45+", "CD4 <= 1 and CD45 > 1"),
        ("CD4+, CD45\N{MINUS SIGN}", "CD4 > 1 and CD45 <= 1"),
        ("hla-dr- ifn-γ+", "`174Yb_HLA-DR` <= 1 and `IFN-γ` > 1"),
        ("TCR g/d++ PE-", "`TCR g/d+` > 1 and PE <= 1"),
        ("PE-A x+", "`PE-A x` > 1"),
        ("CD4hi", "CD4 > 3"),
        ("CD4int", "1 < CD4 <= 3"),
        ("CD4lo and CD45+", "CD4 <= 1 and CD45 > 1"),
        ("FSC-A>=2 FSC-A<4", "2 <= `FSC-A` < 4"),
        ("FSC-A > 1.99999999", "`FSC-A` >= 2"),
        ("PE+ (CD4+ or not CD45+)", "PE > 1 and (CD4 > 1 or CD45 <= 1)"),
    ],
)
def test_gate_text_selects_what_it_says_and_survives_a_round_trip(study, cells, text, query):
    gate = study.gate(text)
    assert study.count(gate).to_dict() == cells.query(query)["sample"].value_counts().to_dict()
    assert study.gate(str(gate)) == gate == pickle.loads(pickle.dumps(gate))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("CD4+ CD44-", "no marker 'CD44'. Did you mean 'CD4'"),
        ("CD4", "Cannot read the gate 'CD4'"),
        ("(CD4+", "at its end"),
        ("", "at its end"),
        ("FSC-A+", "FSC-A has no threshold"),
        ("CD45hi", "CD45hi has no threshold"),
        ("(" * 1000, "nested"),
        (5, "Expected a gate"),
    ],
)
def test_bad_gate_text_is_explained(study, text, message):
    with pytest.raises(gt.GatingError, match=message):
        study.count(text)


def test_order_does_not_matter_and_thresholds_do(study):
    assert len({study.gate("CD4+ PE-"), study.gate("pe- cd4+"), study.gate("CD4+") & study.gate("PE-")}) == 1
    assert study.gate("CD4+") != study.with_thresholds({"CD4": 2}).gate("CD4+")


def test_pre_gates_nest_and_leave_the_first_study_alone(study):
    inside = study.within("CD45+").within("PE-")
    assert inside.count("CD4+").tolist() == study.count("CD45+ PE- CD4+").tolist()
    assert inside.samples.cells.tolist() == study.count("CD45+ PE-").tolist()
    assert inside.samples.events.tolist() == study.samples.cells.tolist() == [150] * 4
    assert {"CD45", "PE", "Viability", "FSC-A"}.isdisjoint(inside.searched_markers())
    assert inside.searched_markers(["viability", "CD4"]) == ["CD4", "Viability"]


def test_selecting_samples_moves_no_estimate():
    study = gt.simulate_cohort()
    group = study.samples.group.iloc[0]
    first, second = study.select(group=group).within("CD3+"), study.within("CD3+")
    pd.testing.assert_frame_equal(first.thresholds, second.thresholds.loc[first.names])


def test_select(study):
    assert study.select(Group="a", day=2).names == ["x"]
    assert study.select(sample=["z", "w"]).names == ["w", "z"]
    with pytest.raises(gt.GatingError, match="no column 'batch'"):
        study.select(batch=1)
    with pytest.raises(gt.GatingError, match="together"):
        study.select(group="A", sample="z")


def test_a_gate_may_differ_by_sample(study):
    gate = PerSample(BySample.of({"w": study.gate("CD4+"), "x": study.gate("PE+")}))
    expected = [study.count("CD4+")["w"], study.count("PE+")["x"]]
    assert study.select(group="A").within(gate).samples.cells.tolist() == expected
    with pytest.raises(gt.GatingError, match="no value for 'y'"):
        study.within(gate)


@pytest.mark.parametrize("resident", [True, False])
def test_medians_equal_those_of_the_gated_cells(tmp_path, resident):
    gt.write_study(gt.simulate(cells=500), tmp_path / "cohort")
    study = gt.read_study(tmp_path / "cohort", resident=resident)
    medians = study.medians(["m1+ m2-", "m1>1e9"], ["M1", "m3"])
    cells = study.within("m1+ m2-").to_frame(["m1", "m3"]).astype({"m1": float, "m3": float})
    assert np.array_equal(medians["m1+ m2-"], cells.groupby("sample", observed=True).median())
    assert medians.columns.names == ["gate", "marker"] and medians.iloc[:, 2:].isna().all(axis=None)
