"""Rectangles, ratios and polygons made in Python."""

import flowutils
import numpy as np
import pandas as pd
import pytest
from flowkit_oracle import assert_same_cells, gatingml_masks, workspace_masks

import gtwidgets as gt
from gtwidgets.samples.sample import Sample
from gtwidgets.samples.source import ArraySource, Channel
from gtwidgets.widgets.state.drawn import Drawn

SCRIPT_FROM_0_1_0 = """
from gtwidgets.gates import Named
from gtwidgets.gates.axes import Arcsinh
from gtwidgets.gates.axes import Linear
from gtwidgets.gates.shapes import Rectangle
from gtwidgets.interchange.drawing import drawn_polygon

gated = study
# These were chosen with the groups in view, so p-values are exploratory.
gated = gated.with_thresholds({
    'CD8': 700.0,
})
gated = gated.within(Named('Gate 1', Rectangle(
    on=(gated.panel.find('FSC-A').dimension, gated.panel.find('SSC-A').dimension),
    bounds=((13600.0, 186300.0), (None, 197200.0)),
)))
gated = gated.within(drawn_polygon(
    gated, 'Gate 2', on=('FSC-A', 'CD4'),
    vertices=((25400.0, -45.0), (174400.0, 54.0), (155700.0, 13020.0), (44000.0, 6510.0)),
    axes=(Linear(6782.624409135743, 192985.5623933141, 1.0), \
Arcsinh(26025.228081769324, 2.570048808215296, 0.4389766210952439)),
))
tree = gt.grow_tree(gated, case='x', control='y', depth=3)
pruned = tree.prune()
selected = gated.gates(['CD4+ CD8-'])
"""


def study_of(columns, samples="abcd"):
    parts = np.split(np.array(list(columns.values())), len(samples), axis=1)
    channels = tuple(map(Channel, columns))
    tubes = [
        Sample(name, ArraySource(part.copy(), channels)) for name, part in zip(samples, parts, strict=True)
    ]
    return gt.Study(tubes, pd.DataFrame({"group": list("xxyy")[: len(samples)]}))


@pytest.fixture(scope="module")
def study():
    random = np.random.default_rng(0)
    scatter = {name: random.uniform(0, 2e5, 4000) for name in ("FSC-A", "SSC-A")}
    stains = {name: 100 * np.sinh(random.uniform(-1, 6, 4000)) for name in ("CD4", "CD8")}
    return study_of(scatter | stains).with_thresholds({"CD4": 500, "CD8": 500})


def test_a_script_that_0_1_0_wrote_gives_its_counts(study):
    names = {"gt": gt, "study": study}
    exec(SCRIPT_FROM_0_1_0, names)
    assert names["gated"].count(names["selected"][0]).tolist() == [122, 115, 133, 138]


@pytest.mark.parametrize("places", [[[0.9, 0.95], [0.1, 0]], [[0.1, 0.1], [0.9, 0.2], [0.5, 0.9]]])
def test_the_explorers_code_needs_only_gt(study, places):
    drawn = Drawn.at("It's", "FSC-A", "CD4", [gt.Linear(0, 2e5), gt.Logicle()], places)
    assert eval(drawn.code(), {"gt": gt, "gated": study}) == drawn.gate(study)


def test_a_rectangle(study):
    cells = study.to_frame()
    gate = gt.rectangle(study, {"fsc-a": (3e4, 9e4), "CD4": (None, 50), "CD8": [0, np.inf]}, "Mine")
    expected = cells["FSC-A"].between(3e4, 9e4) & (cells["CD4"] < 50) & (cells["CD8"] >= 0)
    assert gt.membership(gate, study)["Mine"].equals(expected)


def test_a_polygon_is_its_geometry_but_for_the_grid_and_exports_exactly(study, tmp_path):
    corners = [(2e4, 1e4), (1.5e5, 3e4), (6e4, 1.2e5)]
    gate = gt.polygon(study, "FSC-A", "SSC-A", corners, "Cells")
    points = study.to_frame()[["FSC-A", "SSC-A"]].to_numpy()
    exact = flowutils.gating.points_in_polygon(np.array(corners), points)
    inside = gt.membership(gate, study)["Cells"].to_numpy()
    assert exact.sum() > 500 and (inside != exact).sum() < 0.025 * exact.sum()
    stained = gt.polygon(study, "CD4", "CD8", [(-50, 200), (9000, 300), (800, 9000)])
    assert [type(axis) for axis in stained.gate.axes] == [gt.Biex] * 2
    path = gt.export(gate & stained, study, tmp_path / "a.wsp")[0]
    counts = gt.read_workspace(path).counts().groupby("file")["count"].last()
    assert counts.tolist() == study.count(gate & stained).tolist() and counts.all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A/B<1.5", [0, 1]),
        ("A/B<=1.5", [0, 1, 2]),
        ("A/B>1.5", [3, 4]),
        ("A/B>=1.5", [2, 3, 4]),
        ("A/B>0 A/B<2", [1, 2]),
    ],
)
def test_ratios_in_text(text, expected):
    study = study_of({"A": [-1.0, 2, 3, 4, 5, 0], "B": [2.0, 2, 2, 2, 0, 0]}, "a")
    gate = study.gate(text.replace("/", " / ").lower())
    assert str(gate) == text and study.gate(text) == gate
    assert np.flatnonzero(study.tubes[0].mask(gate)).tolist() == expected
    assert gt.ratio(study, "A", "B", high=1.5) == study.gate("A/B<1.5")


def test_ratios_are_exported_exactly(tmp_path):
    cohort = gt.simulate_cohort(samples_per_group=2, events=2000)
    study = gt.read_study(gt.write_study(cohort, tmp_path / "cohort")).within("FSC-A/FSC-H<1.5")
    gates = study.gates(["CD4+", "CD3+ CD4/CD8>2", "not (CD4/CD8>2)"])
    with pytest.warns(gt.GatingWarning, match="ratio as a channel"):
        path = gt.export(gates, study, tmp_path / "a.wsp")[0]
    assert_same_cells(workspace_masks(path), gates, study)
    gates = study.gates(["CD4+", "not (SSC-A/FSC-A>0.5)"])  # FlowKit takes a ratio before compensation
    path = gt.export(gates, study, tmp_path / "a.xml")[0]
    assert_same_cells(gatingml_masks(path, [tube.source.path for tube in study.tubes]), gates, study)
    assert "FSC-A/FSC-H &lt; 1.5" in gt.export(gates, study, tmp_path / "a.html")[0].read_text("utf-8")


def test_a_ratio_is_outlined_as_a_wedge(study):
    path = study.gate("FSC-A/SSC-A>=1 FSC-A/SSC-A<2").outline()
    assert set(np.round(path[:, 0] / path[:, 1], 9)) == {1, 2}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda s: s.gate("CD4/CD8+"), "needs a number"),
        (lambda s: gt.ratio(s, "CD4", "CD8"), "a low bound"),
        (lambda s: gt.rectangle(s, {"CD4": 5}), "a low and a high bound"),
        (lambda s: gt.rectangle(s, {"CD4": (5, 1)}), "low bound first"),
        (lambda s: gt.rectangle(s, {"CD5": (1, 5)}), "no marker 'CD5'"),
        (lambda s: gt.polygon(s, "CD4", "cd4", [(0, 0), (1, 0), (0, 1)]), "two different"),
        (lambda s: gt.polygon(s, "CD4", "CD8", [(0, 0), (1, 0), (0,)]), "three or more"),
        (lambda s: gt.polygon(s, "CD4", "CD8", [(0, 0), (1, 0), (0, 1)], axes="log"), "two axes"),
    ],
)
def test_mistakes_are_named(study, make, cause):
    with pytest.raises(gt.GatingError, match=cause):
        make(study)
