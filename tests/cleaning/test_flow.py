"""Unsteady stretches of time."""

import numpy as np
import pytest
from raw_events import flow_events, study_of

import gtwidgets as gt
from gtwidgets.cleaning.flow import unsteady_stretches

BLOOD = {"T": 50, "B": 15, "monocyte": 15, "granulocyte": 20}
STAINS = ["CD3", "CD19", "CD14"]
FAULTS = {
    "dim": lambda cells: cells.assign(**{name: cells[name] * 0.4 for name in STAINS}),
    "bright": lambda cells: cells.assign(**{name: cells[name] * 2 for name in STAINS}),
    "one laser": lambda cells: cells.assign(CD19=cells["CD19"] + 400),
    "two at once": lambda cells: cells.assign(CD19=cells["CD19"] + np.roll(cells["CD3"], 1)),
    "scatter": lambda cells: cells.assign(**{"SSC-A": cells["SSC-A"] * 1.4}),
}


def clogged(cells, fault, *spans):
    """The table with a fault in each (start, stop) share of the run, and which events it touches."""
    place = np.arange(len(cells)) / len(cells)
    inside = np.any([(place >= start) & (place < stop) for start, stop in spans], axis=0)
    cells = cells.reset_index(drop=True)
    return cells.mask(np.tile(inside[:, None], cells.shape[1]), FAULTS[fault](cells)), inside


def removed(cells):
    study = study_of(cells)
    assert study.clean_up[0].removes == "time"
    return ~study.tubes[0].root.mask(study.pre_gates[0])


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    "spans", [[(0, 0.1)], [(0.413, 0.52)], [(0.6, 1)], [(0.1, 0.2), (0.5, 0.6), (0.9, 1)]]
)
def test_a_clog_goes_whole_and_little_else(fault, spans):
    cells, inside = clogged(flow_events(BLOOD, events=10_000), fault, *spans)
    gone = removed(cells)
    assert gone[inside].mean() > 0.99
    assert gone[~inside].mean() < 0.025 * len(spans)


def test_rows_in_any_order_and_files_too_large_to_read_whole():
    cells, inside = clogged(flow_events(BLOOD, events=150_000), "dim", (0.3, 0.34))
    for order in (np.arange(len(cells)), np.random.default_rng(0).permutation(len(cells))):
        gone = removed(cells.iloc[order])
        assert gone[inside[order]].all()
        assert gone.mean() < 0.06


def test_steady_runs_lose_nothing():
    rng = np.random.default_rng(0)
    for events in [700, 2000, 8000] * 15:
        assert not unsteady_stretches(np.arange(events), list(rng.standard_normal((30, events))))


def test_a_slow_drift_and_a_pause_are_no_clog():
    rng = np.random.default_rng(0)
    time = np.arange(20_000) + np.where(np.arange(20_000) > 9000, 5000, 0)
    assert not unsteady_stretches(time, list(rng.standard_normal((5, 20_000)) + np.linspace(0, 1.6, 20_000)))


@pytest.mark.parametrize("events", [600, 2000, 20_000])
@pytest.mark.parametrize("drift", [lambda t: 1 - 0.4 * t, lambda t: 1 - 0.3 * np.exp(-4 * t), np.cos])
def test_stains_that_drift_together_lose_nothing(events, drift):
    place = np.linspace(0, 1, events)
    for seed in range(5):
        signals = flow_events(BLOOD, seed, events)[STAINS].to_numpy().T * drift(place)
        assert not unsteady_stretches(place, list(signals))


def test_a_drift_across_a_gap_is_no_step():
    time = np.r_[:6000, 14_000:24_000]
    assert not unsteady_stretches(time, list(np.random.default_rng(0).normal(time / 40_000, 1, (8, 16_000))))


def test_a_run_with_no_steady_part_is_kept_with_a_warning():
    cells = flow_events(BLOOD)
    cells[STAINS] *= np.repeat([1, 4, 16, 64, 256], 1000)[:, None] / 256
    with pytest.warns(gt.GatingWarning, match="through most of the run in s0"):
        assert not study_of(cells).clean_up


def test_the_public_files_lose_their_collapses(shared):
    study = gt.read_study(shared / "data/unsteady_flow")
    assert study.cleaning["time"]["Bcells3"] < 0.02 * 30_000
    assert study.count("Time>2690")["Bcells1"] == study.count("Time>2020")["Bcells2"] == 0
    assert (study.cleaning["time"] < 0.15 * study.n_events).all()


def test_the_public_files_lose_nothing_more_when_cleaned_again_or_thinned(shared):
    clean = gt.read_study(shared / "data/unsteady_flow").to_frame()
    for events in (len(clean), 300, 600, 1000, 2000, 5000):
        rng = np.random.default_rng(events)
        few = clean.iloc[rng.permutation(len(clean))].groupby("sample", observed=True).head(events)
        again = gt.Study.from_frame(few.sort_index()).cleaning
        assert (again["kept"] > 0.98 * again["events"]).all(), events


@pytest.mark.parametrize("name", ["bd_accuri_c6", "bd_lsr2_spill", "cytek_nl2000", "sony_icyt_eclipse"])
def test_one_cleaning_takes_all_of_a_files_faults(shared, name):
    study = gt.read_study([shared / f"fcs/{name}.fcs"])
    assert "time" in study.cleaning
    assert "time" not in gt.Study.from_frame(study.to_frame()).cleaning


def test_a_run_that_wavers_throughout_has_no_fault(shared):
    assert not gt.read_study([shared / "fcs/bd_fortessa_no_header_offsets.fcs"]).clean_up


@pytest.mark.parametrize(("factor", "step"), [(0.5, 1), (0.7, 1), (1.5, 1), (0.3, 2)])
def test_a_mild_fault_in_the_stains_of_a_real_file(shared, factor, step):
    study = gt.read_study(shared / "data/ot_activation", clean=False).select(sample="none_A")
    cells = study.to_frame().drop(columns="sample")
    cells.loc[15_000:30_000, study.markers[::step]] *= factor
    gone = removed(cells)
    assert gone[15_000:30_000].all() and gone.mean() < 0.33


def test_a_clog_in_the_cases_gives_no_finding():
    tables = [flow_events(BLOOD, seed, 3000) for seed in range(12)]
    tables[:6] = [clogged(t, "two at once", (n / 10, n / 10 + 0.2))[0] for n, t in enumerate(tables[:6])]

    def best_p(**options):
        cuts = dict.fromkeys(STAINS, 1000)
        study = study_of(*tables, groups="aaaaaabbbbbb", thresholds=cuts, **options)
        return gt.grow_tree(study, "a", "b", depth=2).result().findings()["p_adjusted"].min()

    assert best_p(clean=False) < 0.01
    with pytest.warns(gt.GatingWarning, match=r"about 2\d % of a and 0 % of b are events in unsteady flow"):
        assert not best_p() < 0.05


@pytest.mark.parametrize("span", [(0, 0.05), (0, 0.2), (0.3, 0.6), (0.45, 0.55), (0.6, 1)])
def test_stains_that_dim_to_seven_tenths_in_raw_files(shared, span):
    study = gt.read_study(shared / "data/ot_activation", clean=False, compensation="none")
    for sample in ("none_A", "none_C", "peptide_B", "peptide_C"):
        cells = study.select(sample=sample).to_frame().drop(columns="sample")
        start, stop = (int(share * len(cells)) for share in span)
        cells.loc[start:stop, study.markers] *= 0.7
        gone = removed(cells)
        assert gone[start:stop].mean() > 0.99 and gone.mean() < span[1] - span[0] + 0.03
