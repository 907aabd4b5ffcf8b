import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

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


def by_definition(kind, places, top, width, decades, negative):
    """The values at places above that of zero, from the equations of Gating-ML 2.0."""
    w, b = width / (decades + negative), (decades + negative) * np.log(10)
    zero = negative / (decades + negative) + w
    d = brentq(lambda d: 2 * np.log(d / b) + w * (b + d), 1e-12, b, xtol=1e-15)

    def curve(u):
        if kind is Hyperlog:
            return np.exp(b * u) + np.exp(b * (zero + w)) / w * u
        return np.exp(b * u) - np.exp((b + d) * (zero + w) - d * u)

    return top * (curve(zero + places) - curve(zero)) / (curve(1) - curve(zero)), zero


@pytest.mark.parametrize(
    "settings", [(262144, 0.5, 4.5, 0), (10000, 1, 4, 0.5), (4e6, 1.5, 5.6, -0.3), (1e4, 2.5, 4, 0)]
)
@pytest.mark.parametrize("kind", [Logicle, Hyperlog])
def test_curves_follow_the_standard(kind, settings):
    steps = np.linspace(0, 1.5, 3001)
    values, zero = by_definition(kind, steps, *settings)
    np.testing.assert_allclose(
        kind(*settings).scale([values, -values]), [zero + steps, zero - steps], atol=1e-9
    )
    low, high, missing = kind(*settings).scale([-np.inf, np.inf, np.nan])
    assert low < -1 and high > 2 and np.isnan(missing)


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
