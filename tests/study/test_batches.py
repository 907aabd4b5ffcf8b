import numpy as np
import pandas as pd
import pytest
from made_stains import percent_positive, stained, study_of, table_study

import gtwidgets as gt
from gtwidgets.cli import main

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def smear(rng, share, gain):
    """Positives with no gap below them, so that a cut in the wrong place shows."""
    positive = rng.random(20_000) < share
    return gain * (rng.normal(0, 100, 20_000) + positive * 10 ** rng.uniform(2, 4.5, 20_000))


@pytest.fixture(scope="module")
def anchored():
    """The anchor, and a patient who differs, in each of two batches. B is half as bright."""
    rng = np.random.default_rng(0)
    rows = [smear(rng, share, gain) for share, gain in ((0.3, 1), (0.1, 1), (0.3, 0.5), (0.7, 0.5))]
    return study_of(*rows, batch=list("AABB"), donor=["Ref", "p1", "Ref", "p2"], group=list("nxny"))


@pytest.mark.parametrize("anchor", ["ref", "n", ["s0", "s2"]])
def test_an_anchor_gives_the_batches_gain_whatever_the_patients_are_like(anchored, anchor):
    cuts = gt.align_thresholds(anchored.with_thresholds({"X": 2345}), anchor, reference="a")["X"]
    assert cuts["A"] == 2345
    assert cuts["B"] == pytest.approx(2345 / 2, rel=0.12)


def test_an_estimate_is_aligned_too(anchored):
    cuts = gt.align_thresholds(anchored, "Ref")["X"]
    assert cuts["B"] / cuts["A"] == pytest.approx(0.5, rel=0.12)
    assert 200 < cuts["A"] < 700


@pytest.mark.parametrize("scale", [lambda x: x, lambda x: np.arcsinh(x / 150)])
def test_landmarks_follow_the_stain_and_not_the_populations_sizes(scale):
    rng = np.random.default_rng(0)
    made = [
        stained(rng, share, bright=bright) for share, bright in ((0.2, 20_000), (0.7, 2000), (0.5, 20_000))
    ]
    study = study_of(*(scale(values) for values, _ in made), batch=list("ABC"))
    drawn = study.with_thresholds({"X": scale(3000.0)})
    truth = [100 * positive.mean() for _, positive in made]
    assert percent_positive(drawn)["X"].iloc[1] < 20
    for before in (drawn, study):
        aligned = before.with_thresholds(gt.align_thresholds(before))
        assert percent_positive(aligned)["X"].tolist() == pytest.approx(truth, abs=1.5)
        assert aligned.to_frame().equals(study.to_frame())


def test_a_failed_stain_does_not_pull_the_cut_into_the_noise():
    rng = np.random.default_rng(0)
    rows = [stained(rng, share)[0] for share in (0.4, 0.4, 0, 0)]
    study = study_of(*rows, batch=list("AABB")).with_thresholds({"X": 1000})
    aligned = study.with_thresholds(gt.align_thresholds(study))
    assert percent_positive(aligned)["X"].tolist() == pytest.approx([40, 40, 0, 0], abs=2)
    assert "in batch B" in aligned.doubts()["X"]


def test_a_second_threshold_moves_with_the_first(anchored):
    cuts = gt.align_thresholds(anchored.with_thresholds({"X": 500, "Xhi": 8000}), "Ref", reference="A")
    assert cuts.loc["B"].to_dict() == pytest.approx({"X": 250, "Xhi": 4000}, rel=0.12)


def test_the_order_of_samples_changes_nothing(anchored):
    backward = gt.Study(anchored.tubes[::-1], anchored.sheet[::-1].drop(columns="sample"))
    for anchor in ("Ref", None):
        assert (
            gt.align_thresholds(backward, anchor).sort_index().equals(gt.align_thresholds(anchored, anchor))
        )


def test_a_tiny_batch_or_a_constant_marker_gets_the_common_cut():
    rng = np.random.default_rng(0)
    cells = pd.DataFrame({"sample": np.repeat(list("abc"), [5000, 5000, 20]), "CD8": 7.0})
    cells["X"] = stained(rng, 0.4, len(cells))[0]
    study = table_study(cells, samples=pd.DataFrame({"sample": list("abc"), "batch": list("ABC")}))
    cuts = gt.align_thresholds(study, markers=["X", "CD8"])
    assert cuts["X"].between(400, 2000).all() and (cuts["CD8"] == 7).all()
    with pytest.raises(gt.GatingError, match="under 100 cells .* batch C"):
        gt.align_thresholds(study, list("abc"), markers=["X"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"anchor": "p1"}, "no sample in the batch B"),
        ({"anchor": "Reff"}, "No donor, group or sample is called 'Reff'"),
        ({"anchor": "Ref", "reference": "Z"}, "no batch 'Z'"),
        ({"by": "group"}, "fake a difference"),
        ({"by": "donor"}, "would erase real differences"),
    ],
)
def test_what_cannot_be_aligned_is_refused(anchored, options, words):
    with pytest.raises(gt.GatingError, match=words):
        gt.align_thresholds(anchored, **options)


def test_a_study_needs_batches():
    with pytest.raises(gt.GatingError, match="no column of batches"):
        gt.align_thresholds(study_of([1.0, 2.0]))


def test_the_other_volunteer_varies_less_between_real_batches(shared):
    study = gt.read_study(shared / "data/anchor_batches")
    aligned = study.with_thresholds(gt.align_thresholds(study, "volunteer1"))
    before, after = (percent_positive(s.select(donor="volunteer2")).std().mean() for s in (study, aligned))
    assert after < 0.7 * before


def test_the_command_line_aligns_before_and_inside_its_pre_gates(tmp_path, capsys):
    cohort = gt.simulate_cohort(samples_per_group=4, events=3000, batch_shift=0.15)
    folder = gt.write_study(cohort, tmp_path / "cohort")
    options = ["--case", "case", "--control", "control", "--depth", "1", "--pre-gate", "CD3+", "--align"]
    with pytest.raises(SystemExit) as ended:
        main(["run", str(folder), *options, "--out", str(tmp_path / "out")])
    assert not ended.value.code
    assert "aligned across the batches" in "".join(capsys.readouterr())
    saved = gt.read_study(folder, thresholds=tmp_path / "out/thresholds.csv")
    cuts = saved.thresholds.groupby(saved.sheet["batch"]).median()
    assert (cuts.loc["B", ["CD4", "CD8"]] < 0.7 * cuts.loc["A", ["CD4", "CD8"]]).all()
