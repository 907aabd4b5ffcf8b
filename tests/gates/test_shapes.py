import pickle

import flowutils
import numpy as np
import pytest

import gtwidgets as gt
from gtwidgets.gates import Dimension
from gtwidgets.gates.axes import Arcsinh, Biex, Linear, Log, Logicle
from gtwidgets.gates.shapes import Ellipse, Ellipsoid, Polygon, Rectangle
from gtwidgets.samples.sample import Sample
from gtwidgets.samples.source import ArraySource, Channel

ON = (Dimension("x"), Dimension("y"))
AXES = [Linear(0, 2000), Log(1, 5), Arcsinh(1e5, 3, 0.5), Logicle(), Biex()]


def inside(gate, x, y, dtype=np.float64):
    source = ArraySource(np.array([x, y], dtype=dtype), (Channel("x"), Channel("y")))
    return Sample("s", source).mask(gate)


def random_case(seed):
    """Axes, a polygon that may cross itself, and events of which some are off the scale."""
    random = np.random.default_rng(seed)
    axes = AXES[seed % len(AXES)], AXES[random.integers(len(AXES))]
    places = random.uniform(0, 1, (2, 7)) if seed % 2 else random.uniform(0.5, 0.52, (2, 7))
    spread = np.ptp(places) / 2
    vertices = tuple(zip(*(a.value(p).tolist() for a, p in zip(axes, places, strict=True)), strict=True))
    events = [a.value(random.normal(0.5, spread, 20000)).astype(np.float32) for a in axes]
    return axes, places, vertices, events


@pytest.mark.parametrize("seed", range(10))
def test_exact_polygon_agrees_with_flowutils(seed):
    axes, places, vertices, events = random_case(seed)
    scaled = np.column_stack([axis.scale(values) for axis, values in zip(axes, events, strict=True)])
    expected = flowutils.gating.points_in_polygon(places.T.copy(), scaled)
    assert expected.any()
    for dtype in (np.float32, np.float64):
        np.testing.assert_array_equal(inside(Polygon(ON, vertices, axes), *events, dtype), expected)


@pytest.mark.parametrize("seed", range(1, 10, 2))
@pytest.mark.parametrize("resolution", [256, 1024])
def test_grid_polygon_is_the_exact_one_on_rounded_places(seed, resolution):
    axes, places, vertices, events = random_case(seed)
    half = np.array([[0.5 * isinstance(axis, Linear | Log)] for axis in axes])
    scaled = np.array([axis.scale(values) for axis, values in zip(axes, events, strict=True)])
    bins = np.floor(scaled * resolution + half).clip(0, resolution - 1)
    whole = Polygon(ON, tuple(map(tuple, np.floor(places * resolution + half).T)))
    ours = inside(Polygon(ON, vertices, axes, resolution), *events, np.float32)
    np.testing.assert_array_equal(ours, inside(whole, *bins))


def test_edges_are_inside_and_missing_values_are_not():
    triangle = ((0, 0), (8, 0), (0, 8))
    x, y = [0, 4, 4, 8, 4.001, np.nan, 1, -np.inf, np.inf], [0, 0, 4, 0, 4, 1, np.nan, 1, 1]
    assert inside(Polygon(ON, triangle), x, y).tolist() == [True] * 4 + [False] * 5
    piled = Polygon(ON, triangle, (Linear(0, 256),) * 2, 256)
    assert inside(piled, x, y).tolist() == [True] * 5 + [False, False, True, False]


def test_exact_polygon_takes_in_events_piled_on_a_biex_edge():
    low, high = Biex().ends
    gate = Polygon(ON, ((low, 0), (high, 0), (high, 1), (low, 1)), (Biex(), Linear()))
    assert inside(gate, [-1e6, 1e7, 1e7], [0.5, 0.5, 2]).tolist() == [True, True, False]


def test_rectangle_holds_its_minimum_and_not_its_maximum():
    gate = Rectangle(ON, ((1, 2), (None, None)))
    assert inside(gate, [1, 2, 1, 1], [0, 0, np.inf, np.nan]).tolist() == [True, False, True, False]
    tenth = float(np.float32(0.1))
    for bound, expected in ((tenth, True), (np.nextafter(tenth, 1), False)):
        assert inside(Rectangle(ON[:1], ((bound, None),)), [0.1], [0], np.float32)[0] == expected


def test_rectangle_on_axes_is_open_at_their_ends_and_applies_their_gain():
    gate = Rectangle(ON, ((0, 100), (10, 20)), (Linear(0, 100), Linear(0, 50, gain=0.01)))
    assert inside(gate, [-5, 500, 50], [1500, 1500, 15]).tolist() == [True, True, False]
    assert gate.outline()[2].tolist() == [np.inf, 2000]


@pytest.mark.parametrize("cut", [-50, 0, 40, 100, 200])
def test_events_off_the_scale_are_on_its_edge_for_both_sides_of_a_cut(cut):
    x = np.array([-80, -20, 10, 90, 150, 300])
    below, above = (Rectangle(ON[:1], (side,), (Linear(0, 100),)) for side in ((None, cut), (cut, None)))
    expected = np.clip(x, 0, 99.9) >= cut
    assert inside(above, x, x).tolist() == expected.tolist()
    assert inside(below, x, x).tolist() == (~expected).tolist()


@pytest.mark.parametrize(
    "gate",
    [
        Polygon(ON, ((10, 10), (1e4, 100), (500, 1e5)), (Logicle(), Biex())),
        Ellipse(ON, ((60, 80), (180, 160), (100, 150), (140, 90)), (Logicle(), Biex())),
        Ellipsoid(ON, (0.5, 0.5), ((0.02, 0.01), (0.01, 0.03)), 2, (Logicle(), Biex())),
    ],
    ids=str,
)
def test_outline_separates_inside_from_outside(gate):
    places = np.array([axis.scale(line) for axis, line in zip(gate.axes, gate.outline().T, strict=True)])
    centre = places.mean(axis=1, keepdims=True)
    for factor, expected in ((0.94, True), (1.06, False)):
        moved = centre + factor * (places - centre)
        x, y = (axis.value(line) for axis, line in zip(gate.axes, moved, strict=True))
        assert set(inside(gate, x, y)) == {expected}
    assert {pickle.loads(pickle.dumps(gate))} == {gate}


@pytest.mark.parametrize("vertices", [((0, 0), (1, 1)), ((0, 0), (1, 1), (np.inf, 0))])
def test_impossible_polygons_are_refused(vertices):
    with pytest.raises(gt.GatingError, match="polygon"):
        Polygon(ON, vertices)
