import numpy as np
import pandas as pd
import pytest

import gtwidgets as gt
from gtwidgets.views.labels import STAR_LIMITS, Labels, p_text, percent_text, signed, stars
from gtwidgets.views.style import CASE_COLOUR, CONTROL_COLOUR, group_colours


@pytest.mark.parametrize(
    ("p", "text"),
    [(0.0504, "0.0504"), (0.04996, "0.04996"), (0.05, "0.050"), (0.0001, "0.0001"), (0.3, "0.30"), (1, "1")],
)
def test_p_values(p, text):
    assert p_text(p) == text


def test_rounding_never_carries_a_p_onto_or_across_a_limit():
    for p in np.outer(STAR_LIMITS, np.random.default_rng(0).normal(1, 0.01, 300)).ravel():
        assert stars(float(p_text(p))) == stars(p) and float(p_text(p)) not in STAR_LIMITS


def test_percentages():
    values = [0, 0.00812, 0.0996, 0.996, 9.96, 83.84, 99.97, 100, np.nan]
    assert " ".join(map(percent_text, values)) == "0% 0.0081% 0.10% 1.0% 10.0% 83.8% >99.9% 100% –"


def test_labels_drop_metals_unless_two_markers_would_look_alike():
    names = ["142Nd_CD4", "142Nd_CD45", "150Nd_CD8", "151Eu_CD8", "174Yb_HLA-DR"]
    cells = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 5)), columns=names).assign(sample="a")
    study = gt.Study.from_frame(cells, thresholds=dict.fromkeys(names, 0))
    gate = study.gate("142Nd_CD45+ 142Nd_CD4>1 150Nd_CD8+ 174Yb_HLA-DR-")
    label = Labels(study)(gate)
    assert label == "CD45+ CD4>1 150Nd_CD8+ HLA-DR-" and study.gate(label) == gate
    assert signed(label).endswith("HLA-DR−")


@pytest.mark.parametrize(
    ("channels", "expected"),
    [
        (["(Cd112)Di", "(Cd114)Di"], "CD14 (Cd112)+ CD14 (Cd114)-"),
        (["Cd112Di", "Cd114Di"], "CD14 (Cd112)+ CD14 (Cd114)-"),
        (["FITC-A", "PE-A"], "CD14 (FITC-A)+ CD14 (PE-A)-"),
        (["FITC-A", "FITC-H"], "CD14+ FITC-H-"),
    ],
)
def test_markers_that_share_a_label_show_it_with_their_channels(channels, expected):
    headers = [f"{channel} :: CD14" for channel in channels]
    cells = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=headers)
    study = gt.Study.from_frame(cells, thresholds=dict.fromkeys(channels, 0))
    gate, label = study.gate("{}+ {}-".format(*channels)), Labels(study)
    assert label(gate) == label(expected) == expected and study.gate(expected) == gate


def test_a_control_never_has_the_colour_of_a_case():
    assert group_colours(["Mock", "WNV"]) == {"Mock": CONTROL_COLOUR, "WNV": CASE_COLOUR}
    assert group_colours(["Mock", "WNV"], "Mock", "WNV") == {"Mock": CASE_COLOUR, "WNV": CONTROL_COLOUR}
    unknown = set(group_colours(["a", "b"]).values())
    assert len(unknown) == 2 and not unknown & {CASE_COLOUR, CONTROL_COLOUR}
