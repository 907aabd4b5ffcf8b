import shutil
import warnings

import flowkit
import numpy as np
import pytest
from conftest import SHARED
from flowkit_oracle import linked_files
from lxml import etree

import gtwidgets as gt
from gtwidgets.gates import Box, Condition
from gtwidgets.interchange.fcs_writer import write_fcs
from gtwidgets.samples.source import Channel

WORKSPACES = sorted(str(path.relative_to(SHARED)) for path in SHARED.glob("*/*/*.wsp"))
ICS = "data/ics_spectral/FlowJoWSP_OpenedCopy.wsp"
pytestmark = pytest.mark.filterwarnings("ignore:The links in")


def with_data(source, folder):
    """A copy of a workspace beside its FCS files. Where those are not published, random ones stand in."""
    copy = shutil.copyfile(source, folder / source.name)
    for entry in gt.read_workspace(source).located.values():
        if entry.source:
            shutil.copyfile(entry.source.path, folder / entry.file)
        else:
            names = [entry.keywords[f"$P{n + 1}N"] for n in range(int(entry.keywords["$PAR"]))]
            values = np.random.default_rng(0).exponential(30_000, (len(names), 2000))
            write_fcs(folder / entry.file, np.float32(values), [Channel(name) for name in names])
            copy.write_bytes(copy.read_bytes().replace(f'"{entry.keywords["$TOT"]}'.encode(), b'"2000'))
    return copy


def without(path, names):
    """Canonical XML, less the nodes with some names and any list that they leave empty."""
    tree = etree.parse(path)
    for node in [node for node in tree.iter("Population", "OrNode") if node.get("name") in names]:
        node.getparent().remove(node)
    for empty in tree.xpath("//Subpopulations[not(node())]"):
        empty.getparent().remove(empty)
    return etree.canonicalize(etree.tostring(tree.getroot(), encoding="unicode"), with_comments=True)


@pytest.mark.parametrize("name", WORKSPACES or [""])
def test_everything_else_comes_through_unchanged(shared, tmp_path, name):
    source = with_data(shared / name, tmp_path)
    before, workspace = source.read_bytes(), gt.read_workspace(source)
    everywhere = [p for p in workspace.populations if all(p in e.populations for e in workspace.entries)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gt.GatingWarning)
        study = gt.read_study(source, population=everywhere[0] if everywhere else None, clean=False)
    markers = [*study.markers, *study.panel.markers][:2]
    a, b = (Box((Condition(study.panel.find(m).dimension, 900.0, True),)) for m in markers)
    (once,) = gt.export([a & b, a | b], study, tmp_path / "once.wsp", into=source)
    (twice,) = gt.export([a & b, a | b], study, tmp_path / "twice.wsp", into=once)
    added = {
        path.rpartition("/")[2]
        for path in set(gt.read_workspace(once).populations) - set(workspace.populations)
    }
    assert len(added) == 4
    assert without(once, added) == without(source, ())
    assert twice.read_bytes() == once.read_bytes() and source.read_bytes() == before


@pytest.fixture(scope="module")
def t_cells(shared):
    return gt.read_study(shared / ICS, population="Tcells")


def test_gates_and_later_pre_gates_go_under_the_population(shared, t_cells, tmp_path):
    study = t_cells.within("CD4>2000")
    (path,) = gt.export("CD8<=3000", study, tmp_path / "a.wsp", into=shared / ICS)
    counts = gt.read_workspace(path, files=(shared / ICS).parent).counts()
    ours = counts[counts["population"].str.endswith("/Tcells/CD4>2000/CD8<=3000")]
    assert sorted(ours["count"]) == sorted(ours["stored_count"]) == sorted(study.count("CD8<=3000"))
    ids = etree.parse(path).xpath("//Population[contains(@name, '000')]/Gate/@*[local-name() = 'id']")
    assert len(set(ids)) == 12 and not any(f'"{name}"' in (shared / ICS).read_text("utf-8") for name in ids)


def test_outdated_links_are_pointed_out_only_in_another_folder(shared, tmp_path):
    source = with_data(shared / "interchange/flowsom/gating.wsp", tmp_path)
    study = gt.read_study(source, population="T cells")
    with pytest.warns(gt.GatingWarning, match="do not lead to its FCS files"):
        gt.export("CD4>500", study, tmp_path / "other/a.wsp", into=source)
    with warnings.catch_warnings():
        warnings.simplefilter("error", gt.GatingWarning)
        gt.export("CD4>500", study, tmp_path / "a.wsp", into=source)


def test_a_moved_threshold_leaves_the_earlier_gate(shared, t_cells, tmp_path):
    path = shared / ICS
    for n, cut in enumerate([2000, 3000, 3000, 2000]):
        (path,) = gt.export(
            "CD8+ CD4>9", t_cells.with_thresholds({"CD8": cut}), tmp_path / f"{n}.wsp", into=path
        )
    names = [p.rpartition("/")[2] for p in gt.read_workspace(path).populations if "CD4>9" in p]
    assert names == ["CD8+ CD4>9", "CD8+ CD4>9 (2)"]


def test_the_workspaces_own_gates_are_not_added_again(shared, tmp_path):
    workspace, study = gt.read_workspace(shared / ICS), gt.read_study(shared / ICS)
    gates = [workspace.gate(path, study) for path in workspace.populations]
    (path,) = gt.export(gates, study, tmp_path / "a.wsp", into=shared / ICS)
    assert gt.read_workspace(path).populations == workspace.populations


def test_refusals_name_the_cause(shared, t_cells, tmp_path):
    source = shutil.copyfile(shared / ICS, tmp_path / "mine.wsp")
    with pytest.raises(gt.GatingError, match="never replaced"):
        gt.export("CD4>5", t_cells, source, into=source, overwrite=True)
    with pytest.raises(gt.GatingError, match="no FCS file with the name"):
        gt.export("CD4>5", gt.simulate_cohort(), tmp_path / "a.wsp", into=source)
    tree = etree.parse(source)
    for vertex in tree.xpath("//Population[@name='Tcells']/Gate//*[local-name() = 'coordinate']"):
        vertex.set(vertex.keys()[0], str(float(vertex.values()[0]) * 3))
    tree.write(source)
    with pytest.raises(gt.GatingError, match="Tcells is drawn differently"):
        gt.export("CD4>5", t_cells, tmp_path / "a.wsp", into=source)
    assert list(tmp_path.iterdir()) == [source]


def test_another_matrix_is_refused(shared, tmp_path):
    folder = shared / "interchange/flowsom"
    source = tmp_path / "mine.wsp"
    tree = etree.parse(folder / "gating.wsp")
    for cell in tree.iter("{*}coefficient"):
        if float(cell.values()[1]) != 1:
            cell.set(cell.keys()[1], "0.03")
    tree.write(source)
    study = gt.read_study(folder / "68983.fcs")
    with pytest.raises(gt.GatingError, match="with another matrix"):
        gt.export(f"{study.markers[0]}>500", study, tmp_path / "a.wsp", into=source)


def test_our_own_workspace_keeps_its_links_in_another_folder(tmp_path):
    study = gt.simulate_cohort().select(sample="case_01")
    first = gt.export("CD4>500", study, tmp_path / "a/first.wsp")[0]
    (second,) = gt.export("CD8>500", study, tmp_path / "b/second.wsp", into=first)
    assert linked_files(second)[0].samefile(linked_files(first)[0])
    assert gt.read_workspace(second).populations == ["CD4>500", "CD8>500"]


@pytest.mark.parametrize(("gate", "changed"), [("CD69>163000", 1), ("CD69<=163000", 1), ("AF-A<=0", 6)])
def test_an_axis_is_widened_only_where_a_gate_lies_past_it(shared, tmp_path, gate, changed):
    source = with_data(shared / ICS, tmp_path)
    study = gt.read_study(source, population="Tcells")
    with pytest.warns(gt.GatingWarning, match="the copy has a longer one for .*INF100_00_SEB"):
        (path,) = gt.export(gate, study, tmp_path / "a.wsp", into=source)
    before, after = gt.read_workspace(source), gt.read_workspace(path)
    old, new = (workspace.root.iterfind(".//Transformations/*") for workspace in (before, after))
    assert sum(a.attrib != b.attrib for a, b in zip(old, new, strict=True)) == changed
    counts = after.counts()
    assert counts["count"].equals(counts["stored_count"])
    assert sorted(counts["count"][counts["population"].str.endswith(gate)]) == sorted(study.count(gate))


def test_flowkit_loses_just_the_cells_above_the_workspaces_axis(shared, tmp_path):
    source = with_data(shared / ICS, tmp_path)
    study = gt.read_study(source, clean=False).select(sample="2025_07_26_AB_02_INF100_00_SEB")
    (path,) = gt.export("TNFa>2718", study, tmp_path / "a.wsp", into=source)
    file, tube = study.tubes[0].source.path, study.tubes[0]
    workspace = flowkit.Workspace(str(path), [str(file)], filename_as_id=True, load_missing_file_data=False)
    workspace.analyze_samples(sample_id=file.name, use_mp=False)
    top = study.origin.axes[tube.name][study.panel.find("TNFa").channel].ends[1]
    theirs = workspace.get_gate_membership(file.name, "TNFa>2718")
    assert np.array_equal(theirs, tube.mask(study.gate(f"TNFa>2718 TNFa<{top}")))
    assert study.count(f"TNFa>{top}").sum() >= 10
