import numpy as np
import pandas as pd
import pytest

import gtwidgets as gt
from gtwidgets.gates import value_for


@pytest.fixture(scope="module")
def simulated():
    return gt.simulate(samples_per_group=2, cells=300)


@pytest.fixture
def study_with(simulated):
    def make(roles=None, **columns):
        sheet = simulated.sheet.assign(**columns)
        return gt.Study(simulated.tubes, sheet, thresholds=simulated.given, roles=roles)

    return make


@pytest.mark.parametrize(
    "cells, numbers",
    [
        (["0", "99", "104.5", "7"], [0, 99, 104.5, 7]),
        (["0", "99", "104,5", "7"], [0, 99, 104.5, 7]),
        (["1,500.5", "NA", None, "-2e3"], [1500.5, np.nan, np.nan, -2000]),
        (["1.500", "2.250", "3", "4"], [1.5, 2.25, 3, 4]),
    ],
)
def test_numbers_are_numbers(study_with, cells, numbers):
    study = study_with(titre=cells)
    np.testing.assert_array_equal(study.samples["titre"], numbers)
    assert study.sheet_text["titre"].tolist() == cells


@pytest.mark.parametrize(
    "header, cells",
    [
        ("tube", ["01", "02", "10", "11"]),
        ("donor", ["1.1", "1.10", "2", "3"]),
        ("Batch ID", ["1", "1", "2", "2"]),
        ("freezer_id", ["1", "2", "3", "4"]),
        ("titre", ["1,500", "20", "30", "40"]),
        ("titre", ["1.600", "800", "400", "3.200"]),
        ("titre", ["<10", "20", "30", "40"]),
    ],
)
def test_names_and_doubtful_numbers_stay_text(study_with, header, cells):
    assert study_with(**{header: cells}).sheet[header].tolist() == cells


@pytest.mark.parametrize(
    "groups",
    [[1.0, 1.0, 0.0, 0.0], ["1.0", "1.0", "0.0", "0.0"], ["1", "1.0", 0, "0"], ["1,0", "1", "0,00", "0,0"]],
)
@pytest.mark.parametrize("case", [1.0, 1, "1", "1.0", np.float64(1)])
def test_a_group_that_is_a_number_is_found_however_it_is_written(study_with, groups, case):
    study = study_with(group=groups)
    assert study.select(group=case).names == study.names[:2]
    assert gt.grow_tree(study, case=case, control=0, depth=1).samples.index.tolist() == study.names


def test_a_dose_is_one_group_with_either_decimal_mark(study_with):
    assert list(study_with(group=["0.5", "0,5", "1.1", "1.10"]).sheet["group"]) == [
        "0.5",
        "0.5",
        "1.1",
        "1.10",
    ]


def test_numbers_select_samples_and_key_thresholds_as_they_were_written(study_with):
    study = study_with(dose=["0", "0", "2.5", None])
    assert study.select(dose=0).names == study.select(dose="0").names == study.names[:2]
    moved = study.with_thresholds({"m1": {0: 1400, 2.5: 1600}})
    assert moved.thresholds["m1"].tolist()[:3] == [1400, 1400, 1600]


def test_the_users_own_events_and_cells_are_kept(study_with, tmp_path):
    study = study_with(events=[1, 0, 1, 0], cells=["T", "B", "T", "B"])
    tree = gt.grow_tree(study, "case", "control", depth=1)
    gt.export("m1+", study, tmp_path / "prism.csv")
    table = pd.read_csv(tmp_path / "prism.csv")
    for samples in (study.samples, tree.samples, table):
        assert samples["events"].tolist() == [1, 0, 1, 0] and samples["cells"].tolist() == list("TBTB")
        assert samples["n_cells"].tolist() == [300] * 4
    np.testing.assert_allclose(table["m1+ (%)"], study.count("m1+") / 3)


@pytest.mark.parametrize(
    "header, role",
    [("Batch ID", "batch"), ("run", "batch"), ("plateNo", "batch"), ("mouse_id", "donor"), ("PID", "donor"),
     ("Animal #", "donor"), ("Time point", "time"), ("tissue", "time"), ("pair", "pair")],
)  # fmt: skip
def test_roles_go_by_the_header(study_with, header, role):
    assert getattr(study_with(**{header: list("abab")}).roles, role) == header


def test_roles_can_be_named(study_with):
    study = study_with({"batch": "LOT"}, lot=[1, 1, 2, 2], batch=list("abab"), who=["1.1", "1.10", "2", "3"])
    assert (study.roles.batch, study.roles.donor) == ("lot", None)
    named = study.with_roles(donor="who").select(lot=1)
    assert (named.roles.batch, named.sheet["who"].tolist()) == ("lot", ["1.1", "1.10"])
    assert study.with_roles(batch=None).roles.ignore == ("batch",)
    cells = study.to_frame()
    assert gt.Study.from_frame(cells, study.sheet, roles={"donor": "who"}).roles.donor == "who"


@pytest.mark.parametrize(
    "roles, message",
    [
        ({"donr": "lot"}, "Did you mean 'donor'"),
        ({"donor": "lto"}, "no column 'lto'"),
        ({"donor": "lot", "batch": "lot"}, "two roles"),
        ({"batch": "group"}, "two roles"),
        ("lot", "Give roles as a mapping"),
    ],
)
def test_bad_roles_are_refused(study_with, roles, message):
    with pytest.raises(gt.GatingError, match=message):
        study_with(roles, lot=list("abab"))


def test_columns_can_be_added_in_order_or_by_name(simulated):
    ages = dict(zip(simulated.names[::-1], [40, 30, 20, None], strict=True))
    study = simulated.with_columns(age=ages, mouse=[1, 1, 2, 2])
    np.testing.assert_array_equal(study.sheet["age"], [np.nan, 20, 30, 40])
    assert study.roles.donor == "mouse" and "age" not in simulated.sheet
    for values in ([1, 2], {"case_01": 1}, "abcd"):
        with pytest.raises(gt.GatingError, match="column age"):
            simulated.with_columns(age=values)


@pytest.mark.parametrize("header", ["Staining batch", "acq_batch_id", "CyTOFBatchNo"])
def test_a_header_that_ends_in_batch_has_that_role(header):
    study = gt.simulate(cells=100)
    runs = [n % 2 for n in range(len(study.names))]
    assert (
        study.with_columns(**{header: runs, "batch size": runs}).roles.batch.casefold() == header.casefold()
    )


def test_a_header_is_one_column_in_any_letter_case(study_with):
    study = study_with(Rack=list("1212"), Batch=list("1122"))
    table = pd.DataFrame({"marker": "m1", "batch": ["1", "2"], "threshold": [10, 20]})
    for cuts in (table, {"m1": table.set_index("batch")["threshold"]}):
        cut = study.with_thresholds(cuts).cuts(["m1"])["m1"]
        assert [value_for(cut, name) for name in study.names] == [10, 10, 20, 20]
    replaced = study.with_columns(batch=list("abab"))
    assert list(replaced.column(replaced.roles.batch)) == list("abab") and "Batch" not in replaced.sheet
    assert list(study.with_columns(Group=list("abab")).sheet["group"]) == list("abab")
