"""Clean-up gates as a study's pre-gates: replaced, undone, counted, saved and exported."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from flowkit_oracle import assert_same_cells, gatingml_masks, workspace_masks
from raw_events import flow_events, mass_events, study_of

import gtwidgets as gt
from gtwidgets.cli import main
from gtwidgets.gates.axes import Arcsinh, Linear
from gtwidgets.interchange.drawing import drawn_polygon

MIX = {"T": 45, "B": 10, "monocyte": 15, "debris": 15, "dead": 10, "doublet": 5, "clump": 2}
EVERY_STEP = ["time", "margins", "debris", "doublets", "dead"]


def steps(study):
    return [step.removes for step in study.clean_up]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Four FCS files. One has a clog at its end, and one has two in its middle."""
    tables = [flow_events(MIX, seed, clump={"FSC-A": 600e3, "SSC-A": 90e3}) for seed in range(4)]
    for table, rows in ((tables[0], np.r_[4500:5000]), (tables[2], np.r_[1000:1300, 3000:3300])):
        table.iloc[rows, table.columns.get_indexer(["CD3", "CD19"])] += 30e3
    raw = study_of(*(table.astype("float32") for table in tables), groups="aabb", clean=False)
    return gt.write_study(raw, tmp_path_factory.mktemp("raw"))


@pytest.fixture(scope="module")
def study(folder):
    return gt.read_study(folder, compensation="none")


def test_the_table_accounts_for_every_event(study, folder):
    table = study.cleaning
    assert list(table) == ["events", *EVERY_STEP, "kept"]
    assert table["kept"].tolist() == study.n_cells.tolist()
    assert (table.iloc[:, 1:].sum(axis=1) == 5000).all()
    assert (table["time"] > 0).tolist() == [True, False, True, False]
    assert any("dead cells (" in note for note in study.notes)
    assert (gt.read_study(folder, clean=False, compensation="none").n_cells == 5000).all()
    assert len(gt.read_events(folder / "s0.fcs")) == 5000


def test_the_gates_depend_on_neither_order_nor_groups_nor_memory(study, folder):
    sheet = pd.DataFrame({"file": [f"s{n}.fcs" for n in (3, 1, 0, 2)], "group": list("xxyy")})
    with pytest.warns(gt.GatingWarning, match="are events in unsteady flow"):
        other = gt.read_study(folder, sheet, compensation="none", resident=False)
    assert other.pre_gates == study.pre_gates
    pd.testing.assert_frame_equal(other.cleaning.sort_index(), study.cleaning)
    assert pickle.loads(pickle.dumps(study.tubes[2])).n_cells == study.n_cells["s2"]


@pytest.mark.parametrize(
    ("gate", "replaced"),
    [
        ("CD3+", []),
        ("Viability+", ["dead"]),
        ("FSC-A<30000", ["margins", "debris"]),
        ("FSC-H>1000 CD3+", ["doublets"]),
        ("Time>100", ["time"]),
    ],
)
def test_a_users_gate_takes_the_place_of_a_step(study, gate, replaced):
    gated = study.within(gate)
    assert steps(gated) == [step for step in EVERY_STEP if step not in replaced]
    expected = (study.without_cleaning(*replaced) if replaced else study).count(study.gate(gate))
    assert gated.n_cells.tolist() == expected.tolist()
    assert gated.n_cells.min() > 300
    assert gated.as_read is study and len(gated.history) == 1
    assert any("dead cells (" in note for note in gated.notes) == ("dead" not in replaced)


def test_a_dyes_threshold_is_estimated_with_the_dead_cells_in_view(study):
    assert 500 < study.thresholds["Viability"].iloc[0] < 10_000


def test_cleaning_is_undone_and_redone(study):
    t_cells = study.within("CD3>1000").select(group="b")
    raw = t_cells.without_cleaning()
    assert list(map(str, raw.pre_gates)) == ["CD3>1000"] and not any("clean-up" in n for n in raw.notes)
    assert raw.cleaned().n_cells.tolist() == t_cells.n_cells.tolist()
    with pytest.raises(gt.GatingError, match="no clean-up step 'doublet'. Did you mean 'doublets'"):
        study.without_cleaning("doublet")


def test_a_saved_study_is_not_cleaned_twice(study, tmp_path):
    kept = study.without_cleaning("dead")
    again = gt.read_study(gt.write_study(kept, tmp_path), compensation="none")
    assert again.n_cells.tolist() == kept.n_cells.tolist()


def recounted(path, population):
    return gt.read_study(path, population=population).n_cells.tolist()


def test_every_export_carries_the_gates(study, folder, tmp_path):
    gates = study.gates(["CD3>1000"])
    (workspace,) = gt.export(gates, study, tmp_path / "a.wsp")
    assert recounted(workspace, "CD3>1000") == study.count(gates[0]).tolist()
    assert not re.search("OrNode|NotNode", workspace.read_text())  # FlowJo 11 would drop them
    assert not gt.read_study(workspace, population="Not debris").clean_up
    for tube in study.tubes:
        one = study.select(sample=tube.name)
        (xml,) = gt.export(gates, one, tmp_path / f"{tube.name}.xml")
        assert_same_cells(gatingml_masks(xml, [tube.source.path]), gates, one)
    assert gt.export(gates, study, tmp_path / "all.xml")


def test_flowkit_counts_the_same_cells(study, shared, tmp_path):
    public = gt.read_study(shared / "data/ot_activation").select(sample=["none_A", "peptide_D"])
    mass = mass_events({"T": 70, "debris": 12, "bead": 4, "dead": 6, "doublet": 5})
    # FlowKit counts a polygon without FlowJo's grid, so it is no oracle for that one.
    for n, each in enumerate([study.without_cleaning("doublets"), public, study_of(mass)]):
        gates = each.gates([f"{each.markers[0]}>100"])
        assert_same_cells(workspace_masks(gt.export(gates, each, tmp_path / f"{n}.wsp")[0]), gates, each)


def test_into_a_workspace_with_the_same_axes_and_with_others(study, tmp_path):
    (theirs,) = gt.export("CD19>1000", study, tmp_path / "theirs.wsp")
    (copy,) = gt.export("CD3>1000", study, tmp_path / "copy.wsp", into=theirs)
    assert recounted(copy, "CD3>1000") == study.count("CD3>1000").tolist()

    (other,) = gt.export("CD19>1000", study.without_cleaning(), tmp_path / "other.wsp")
    other.write_text(re.sub(r'(linear [^>]*maxRange=")[^"]*(" gain="1.0")', r"\g<1>3e6\2", other.read_text()))
    with pytest.warns(gt.GatingWarning, match="Singlets is redrawn"):
        (copy,) = gt.export("CD3>1000", study, tmp_path / "copy.wsp", into=other)
    np.testing.assert_allclose(recounted(copy, "CD3>1000"), study.count("CD3>1000"), rtol=0.01)
    opened = gt.read_study(other)  # its polygon is on the workspace's axes from the start
    (copy,) = gt.export("CD3>1000", opened, tmp_path / "copy.wsp", into=other)
    assert recounted(copy, "CD3>1000") == opened.count("CD3>1000").tolist()


@pytest.mark.filterwarnings("error", "ignore:FlowJo 11")
@pytest.mark.parametrize("axis", [Linear(-5e3, 170e3), Arcsinh.spanning(5e3, 1e3, 250e3)])
def test_a_users_polygon_shares_its_axis_with_the_singlets(study, tmp_path, axis):
    corners = [(40e3, 1e3), (160e3, 1e3), (160e3, 50e3), (40e3, 50e3)]
    drawn = drawn_polygon(study, "Lymphocytes", ["FSC-A", "SSC-A"], corners, [axis, Linear(0, 2e5)])
    gated = study.within(drawn)
    assert steps(gated) == ["time", "doublets", "dead"]
    np.testing.assert_allclose(gated.n_cells, study.count(drawn), rtol=0.02)
    (workspace,) = gt.export("CD3>1000", gated, tmp_path / "a.wsp")
    assert recounted(workspace, "CD3>1000") == gated.count("CD3>1000").tolist()


def test_the_sort_sheet_shows_every_gate_but_that_on_time(study, tmp_path):
    page = gt.export("CD3>1000", study, tmp_path / "sheet.html")[0].read_text()
    assert all(
        name in page for name in ("On scale", "Not debris", "Singlets", "Live", "a sorter cannot use it")
    )
    assert "Steady flow" not in page and "<b>5</b> levels" in page


def test_another_cohort_is_cleaned_as_the_training_one_was(study, folder):
    raw = gt.read_study(folder, clean=False, compensation="none").select(group="b")
    assert steps(raw.cleaned_but_for(study.without_cleaning("dead").steps_undone)) == EVERY_STEP[:-1]
    assert steps(study.cleaned_but_for(raw.steps_undone)) == []


@pytest.mark.parametrize("option", [[], ["--no-clean"]])
def test_the_command_line_cleans_as_python_does(study, folder, tmp_path, capsys, option):
    with pytest.raises(SystemExit) as ended:
        main(["run", str(folder), "--case=a", "--control=b", "--depth=1", f"--out={tmp_path}", *option])
    assert not ended.value.code
    assert f"{20_000 if option else study.n_cells.sum():,} cells" in capsys.readouterr().out


@pytest.mark.parametrize("cohort", ["ot_activation", "itn_groups"])
def test_a_few_wild_values_move_no_gate(shared, cohort):
    cells = gt.read_study(shared / "data" / cohort, clean=False).to_frame()[::5]
    channels = cells.columns.drop(["sample", "Time"], errors="ignore")
    spoilt = cells.copy()
    spoilt[channels] = cells[channels].mask(
        np.random.default_rng(0).random(cells[channels].shape) < 1e-3, 1e9
    )
    kept, kept_of_spoilt = (gt.Study.from_frame(table).n_cells.sum() for table in (cells, spoilt))
    assert abs(kept_of_spoilt - kept) < 0.02 * len(cells)


@pytest.mark.parametrize("cohort", ["ot_activation", "anchor_batches", "itn_groups"])
def test_cleaned_cells_lose_little_more(shared, cohort):
    cells = gt.read_study(shared / "data" / cohort).to_frame()
    assert gt.Study.from_frame(cells).n_cells.sum() > 0.98 * len(cells)


def test_the_note_calls_debris_what_its_gate_does():
    study = gt.simulate_cohort().select(group="case").cleaned()
    assert "Not debris" in map(str, study.pre_gates)
    assert any("clean-up gates remove" in note and "debris (" in note for note in study.notes)
