"""A found gate in the explorers."""

import numpy as np
import pytest

import gtwidgets as gt


@pytest.fixture(scope="module")
def slanted(cleaned):
    cells = cleaned.to_frame()
    wanted = (cells["CD38"] > 2 * cells["HLA-DR"].clip(lower=500)) & (cells["CD3"] > 1000)
    return gt.find_gate(cleaned, wanted, max_markers=3)


def level_of(explorer, polygon):
    return next(
        (n, plot) for n, plot in enumerate(explorer.sort_panel["plots"]) if plot["polygon"] == polygon
    )


@pytest.mark.parametrize("polygon", [False, True])
def test_dragging_gives_the_exact_figures_of_the_gate_that_is_exported(slanted, ask, polygon):
    explorer = gt.explore(slanted)
    level, plot = level_of(explorer, polygon)
    ask(explorer, "sort.reshape", level=level, points=plot["points"], done=True)
    assert explorer.gate == slanted.gate  # nothing moved, so no number changes

    points = np.array(plot["points"])
    points[(points > 0.01) & (points < 0.99)] += 0.3
    ask(explorer, "sort.reshape", level=level, points=points.tolist(), done=True)
    found, (exact,) = explorer.found, slanted.measure([explorer.gate]).to_dict("records")
    assert (found.purity, found.recovery) == pytest.approx((exact["purity"], exact["recovery"]))
    assert found.f_score < slanted.f_score - 0.02
    assert "redrawn" in explorer.sort_panel["basis"]
    assert b"redrawn on" in ask(explorer, "export", name="sort", suffix="html")[1]

    ask(explorer, "sort.option", markers=len(slanted.markers))
    assert explorer.gate == slanted.gate and explorer.sort_panel["basis"] == "held-out samples"


def test_a_gate_cannot_be_dragged_to_nothing(slanted, ask):
    explorer = gt.explore(slanted)
    level, _ = level_of(explorer, polygon=False)
    for points, fails in (([[0, 0], [1, 0], [1, 1], [0, 1]], "no gate"), ([[0.5, 0]] * 4, "no room")):
        ask(explorer, "sort.reshape", level=level, points=points, done=True, fails=fails)
    assert explorer.gate == slanted.gate


def test_the_sort_tab_follows_the_selection_and_keeps_its_settings(cleaned, ask):
    explorer = gt.explore(cleaned)
    explorer.selected = []
    ask(explorer, "show", tab="sort")
    assert "Select a finding" in explorer.sort_panel["problem"] and not explorer.setup_panel["gates"]
    explorer.selected = "CD19+"
    assert explorer.found.markers == ["CD19"]
    allowed = [name for name in explorer.sort_panel["settings"]["markers"] if name not in ("CD19", "CD14")]
    ask(explorer, "sort.search", markers=allowed)
    assert explorer.found.gate == gt.find_gate(cleaned, "CD19+", exclude=["CD19", "CD14"]).gate
    explorer.selected = "CD14+"
    assert "CD14" not in explorer.found.markers and explorer.found.f_score > 0.9
    assert b"Purity" in ask(explorer, "export", name="sort", suffix="html")[1]
    ask(explorer, "sort.search", markers=[], fails="No marker is left")
