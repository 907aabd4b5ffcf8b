import pytest

import gtwidgets as gt
from gtwidgets.study.bias import group_bias


@pytest.fixture(scope="module")
def study():
    return gt.simulate(samples_per_group=10, cells=50)


def bias(study, cuts):
    moved = study.with_thresholds({"m1": dict(zip(study.names, cuts, strict=True))})
    return group_bias(
        moved, ["m1", "m2"], study.names, study.sheet[["group"]].to_numpy() == study.sheet["group"].iloc[0]
    )


@pytest.mark.parametrize("shift, biased", [(0, False), (2, False), (3.5, True), (-3.5, True), (20, True)])
def test_thresholds_that_overlap_are_biased_once_they_differ_beyond_chance(study, shift, biased):
    # Mann-Whitney's z is 1.4 at a shift of 2, and 2.2 at 3.5.
    found = bias(study, [1500 + n + shift for n in range(10)] + [1500 + n for n in range(10)])
    assert len(found) == biased and all("threshold of m1 differs" in note for note in found)


def test_a_bias_inside_donors_is_seen_under_any_header(study):
    cuts = [1400 + 20 * n + side for side in (1, 0) for n in range(10)]
    paired = gt.Study(study.tubes, study.sheet.assign(who=list("abcdefghij") * 2), thresholds=study.given)
    assert not bias(paired, cuts) and bias(paired.with_roles(donor="who"), cuts)
