import pickle

import flowutils
import numpy as np
import pandas as pd
import pytest

from gtwidgets import GatingError
from gtwidgets.gates.axes import Arcsinh, Biex, Hyperlog, Linear, Log, Logicle

VALUES = 50 * np.sinh(np.random.default_rng(0).normal(2, 3.5, 5000))
AXES = [
    Linear(-100, 5000),
    Linear(0, 72, gain=0.01),
    Log(0.1, 6),
    Arcsinh(10000, 4, 1),
    Logicle(),
    Logicle(1e6, 0, 5, 1),
    Hyperlog(10000, 1, 4.5, 0),
    Biex(),
    Biex(4e6, -1000, 5.6, 1),
]


@pytest.mark.parametrize("axis", AXES, ids=repr)
def test_value_undoes_scale_and_position_follows_it(axis):
    places = np.linspace(0, 1, 501)
    np.testing.assert_allclose(axis.scale(axis.value(places)), places, atol=1e-12)
    np.testing.assert_allclose(axis.position(VALUES), axis.scale(VALUES).clip(0, 1), atol=1e-6)
    np.testing.assert_array_equal(axis.position([-np.inf, np.inf, np.nan]), [0, 1, np.nan])
    assert {pickle.loads(pickle.dumps(axis))} == {axis}


@pytest.mark.parametrize("settings", [(262144, 0.5, 4.5, 0), (10000, 1, 4, 0.5), (4e6, 1.5, 5.6, -0.3)])
@pytest.mark.parametrize(("kind", "oracle"), [(Logicle, "logicle"), (Hyperlog, "hyperlog")])
def test_curves_agree_with_flowutils(kind, oracle, settings):
    named = dict(zip("twma", settings, strict=True))
    expected = getattr(flowutils.transforms, oracle)(VALUES[:, None], [0], **named)[:, 0]
    np.testing.assert_allclose(kind(*settings).scale(VALUES), expected, atol=1e-9)


def test_biex_agrees_with_flowjos_table(shared):
    table = pd.read_csv(next((shared / "interchange/biex_table").glob("*.csv")))
    values = table.iloc[:, 1].to_numpy()
    ours = Biex(262144.000029, -7.943282, 4.418540, 1).value(np.arange(len(values)) / 4096)
    np.testing.assert_allclose(ours, values, rtol=2e-5)


def test_arcsinh_from_a_cofactor():
    axis = Arcsinh.spanning(150, -500, 1e5)
    assert (axis.cofactor, *axis.ends) == pytest.approx((150, -500, 1e5))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Linear, (1, 1)),
        (Linear, (0, 1, 0)),
        (Log, (0, 4)),
        (Arcsinh, (100, 1e9, 0)),
        (Logicle, (100, -1, 4, 0)),
        (Hyperlog, (100, 0, 4, 0)),
        (Biex, (262144, 0)),
        (Biex, (262144, -0.5)),
        (Biex, (np.nan,)),
    ],
)
def test_impossible_settings_are_refused(kind, settings):
    with pytest.raises(GatingError, match="no rising scale"):
        kind(*settings)
