"""Hundreds of random gates on each kind of data, recounted cell for cell by FlowKit in both formats."""

import flowkit
import numpy as np
import pandas as pd
import pytest
from flowkit_oracle import assert_same_cells, gatingml_masks, linked_files, random_gates, workspace_masks
from lxml import etree

import gtwidgets as gt
from gtwidgets.gates import Spillover
from gtwidgets.interchange.fcs_writer import write_fcs
from gtwidgets.interchange.hierarchy import plan
from gtwidgets.samples.source import Channel

GATES = 100


@pytest.fixture(scope="module")
def schema(shared):
    return etree.XMLSchema(file=str(shared / "interchange/xsd/Gating-ML.v2.0.xsd"))


@pytest.fixture
def check(schema, tmp_path):
    def both_formats(study, count=GATES, markers=None):
        """Returns the files that the workspace opens. FlowKit is slow, so it counts only the first."""
        gates = random_gates(study, count, markers=markers)
        workspace, standard = (gt.export(gates, study, tmp_path / "out" / f)[0] for f in ("a.wsp", "a.xml"))
        schema.assertValid(etree.parse(standard))
        assert_same_cells(workspace_masks(workspace, 1), gates, study)
        assert_same_cells(gatingml_masks(standard, linked_files(workspace)[:1]), gates, study)
        return [file.resolve() for file in linked_files(workspace)]

    return both_formats


def first(study, count=2):
    return study.select(sample=study.names[:count])


def test_compensated_data(shared, check):
    study = first(gt.read_study(shared / "data/ot_activation"))
    assert study.tubes[0].spillover
    check(study.within("FSC-A>20000 Time>300"))


def test_mass_cytometry_with_ties_and_a_spurious_log_scale(shared, check, tmp_path):
    files = check(first(gt.read_study(shared / "data/melanoma_pd1"), 3))
    assert {file.parent for file in files} == {tmp_path.resolve() / "out"}


def test_csv_files(shared, check):
    files = check(first(gt.read_study(shared / "data/wnv_brain")))
    assert all(flowkit.Sample(str(file)).metadata["datatype"] == "F" for file in files)


@pytest.mark.parametrize(
    ("name", "count", "copied"),
    [("bd_canto_fcs2_log", GATES, False), ("stratedigm_bad_header_offset", 30, True)],
)
def test_log_amplified_integers(shared, check, name, count, copied):
    file = shared / f"fcs/{name}.fcs"
    study = gt.read_study(file)
    assert (check(study, count, list(study.panel.markers)) != [file.resolve()]) == copied


def test_odd_channel_names(check, tmp_path):
    names = ("PE/Cy7-A", "A & B", "<V450>-A", "IFN-γ α4β7", 'say "x"')
    matrix = Spillover(names, names, tuple(map(tuple, np.eye(5) + 0.05 * np.eye(5, k=1))))
    values = np.random.default_rng(0).normal(300, 500, (5, 500)).astype(np.float32)
    file = tmp_path / "tube 1 #2 & 50%.fcs"
    write_fcs(file, values, [Channel(name) for name in names], spillover=matrix)
    assert check(gt.read_study(file)) == [file.resolve()]


def test_missing_values(check):
    values = np.random.default_rng(0).normal(300, 500, (400, 3))
    values[::7, 0] = values[::5, 1] = np.nan
    check(gt.Study.from_frame(pd.DataFrame(values, columns=list("ABC")).assign(sample="one")), 60)


def test_under_flowjo_polygons(shared, schema, tmp_path):
    """FlowKit counts FlowJo's polygons off the grid, so the workspace is compared inside our rectangles."""
    study = first(
        gt.read_study(shared / "data/ics_spectral/FlowJoWSP_OpenedCopy.wsp", population="Tcells"), 1
    )
    gates, tube = random_gates(study, GATES), study.tubes[0]
    (workspace,), (standard,) = (gt.export(gates, study, tmp_path / name) for name in ("a.wsp", "a.xml"))
    schema.assertValid(etree.parse(standard))
    assert_same_cells(gatingml_masks(standard, [tube.source.path]), gates, study)
    (theirs,) = workspace_masks(workspace)
    for gate, level in zip(gates, plan(gates, study).ends, strict=True):
        assert np.array_equal(theirs[level.name], theirs["Tcells"] & tube.root.mask(gate)), gate
