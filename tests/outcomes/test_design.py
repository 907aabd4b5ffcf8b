import numpy as np
import pandas as pd
import pytest

import gtwidgets as gt
from gtwidgets.gates import Spillover
from gtwidgets.outcomes.design import design_of
from gtwidgets.outcomes.follow_up import likeliest_event, likeliest_time
from gtwidgets.samples.sample import Sample
from gtwidgets.samples.source import ArraySource, Channel

CHANNELS = (Channel("A"), Channel("B"))


def study_of(groups, roles=None, keywords=None, spills=None, files=None, **columns):
    """Each column or keyword is a list, or a string with a letter a sample, where _ is blank."""
    tubes = []
    for n in range(len(groups)):
        events = np.random.default_rng(ord(files[n]) if files else n).normal(size=(2, 100))
        own = {key: str(values[n]) for key, values in (keywords or {}).items()}
        matrix = Spillover(("A", "B"), ("A", "B"), ((1, spills[n]), (0, 1))) if spills else None
        tubes.append(Sample(f"s{n}", ArraySource(events, CHANNELS, keywords=own), matrix))
    values = {name: [None if v == "_" else v for v in column] for name, column in columns.items()}
    sheet = pd.DataFrame({"group": list(groups), **values})
    return gt.Study(tubes, sheet, roles=roles, thresholds={"A": 0, "B": 0})


def design(groups, within="auto", **options):
    study = study_of(groups, **options)
    return design_of(study, study.names, (study.sheet["group"] == "x").to_numpy(), within)


@pytest.mark.parametrize(
    "columns, within, ways, note",
    [
        ({}, (), 70, "among all samples"),
        ({"donor": "abcdabcd", "batch": "aabbaabb"}, ("donor",), 16, "within each donor"),
        ({"Patient ID": "abcdABCD"}, ("Patient ID",), 16, "within each Patient ID"),
        ({"donor": "abcdefgh", "pair": "abcdabcd"}, ("pair",), 16, "within each pair"),
        ({"donor": "abcdefgh", "batch": "aabbaabb"}, ("batch",), 36, "within each batch"),
        ({"donor": "________", "batch": "aaaaaaaa"}, (), 70, "among all samples"),
        ({"batch": "abcdefgh"}, (), 70, "among all samples"),
        ({"cage": "abcdabcd"}, (), 70, "use within='cage'"),
        ({"donor": "abcdaefg"}, ("donor",), 2 * 20, "unpaired"),
        ({"donor": "ab__ab__"}, ("donor",), 4 * 6, "no donor"),
        ({"batch": "aa__aa__"}, ("batch",), 36, "no batch, and are compared with each other: s2, s3, s6, s7"),
        ({"batch": "aaccaabb"}, ("batch",), 6, "cannot show a difference: s2, s3, s6, s7"),
        ({"subject": "aabcdeff"}, (), 20, "count once: a, f"),
        ({"donor": "aabbaabb"}, ("donor",), 4, "count once: a, b"),
        ({"donor": "aabbccdd", "batch": "abababab"}, (), 6, "count once"),
    ],
)
def test_the_default_design_comes_from_the_sheet(columns, within, ways, note):
    found = design("xxxxyyyy", **columns)
    assert (found.within, found.relabellings) == (within, ways)
    assert note in " ".join(found.notes)


def test_several_columns_cross_and_none_is_free():
    columns = {"batch": "aabbaabb", "sex": "fmfmfmfm"}
    assert design("xxxxyyyy", ["batch", "sex"], **columns).relabellings == 16
    assert design("xxxxyyyy", None, **columns).relabellings == 70


@pytest.mark.parametrize("permutations", [29, 9999])
def test_labels_move_only_inside_levels(permutations):
    found = design("xxxxyyyyy", batch="aaababbbc")
    drawn = found.labellings(permutations // 2, np.random.default_rng(0))
    assert len(drawn) == min(16, permutations // 2 + 1) and (drawn == found.in_case).all(axis=1).any()
    assert all((drawn[:, units].sum(axis=1) == found.in_case[units].sum()).all() for units in found.levels)
    assert len(np.unique(drawn, axis=0)) >= (16 if permutations > 29 else 5)


@pytest.mark.parametrize(
    "columns, expected",
    [
        ({"batch": "aaaaaabbbbbb"}, "batch is completely confounded"),
        ({"day": "aaabbbcccddd"}, "day is completely confounded"),
        ({"batch": "aaaaababbbbb"}, "p-values allow for"),
        ({"sex": "fffffmfmmmmm"}, "use within='sex'"),
        (
            {"age": ["61", "55", "70", "68", "49", "66", "31", "52", "40", "28", "45", "37"]},
            "age goes with the groups",
        ),
        ({"batch": "aaaabbaaabbb", "donor": "aabbccddeeff", "tube": "abcdefghijkl"}, None),
    ],
)
def test_confounded_columns_are_named(columns, expected):
    found = design("xxxxxxyyyyyy", **columns).confounders
    assert len(found) == 1 and expected in found[0] if expected else not found


LONG_THEN_SHORT = ["610", "550", "700", "680", "490", "660", "310", "520", "40", "280", "45", "370"]


@pytest.mark.parametrize("header", ["OS (months)", "pfs_days", "Days to death", "Follow-up", "survivalTime"])
def test_what_became_of_a_patient_is_no_confounder(header):
    assert not design("xxxxxxyyyyyy", died="000001011111", **{header: LONG_THEN_SHORT}).confounders


@pytest.mark.parametrize("header", ["% dead", "dead cells", "event count", "days since onset", "days"])
def test_columns_that_only_sound_like_follow_up_are_confounders(header):
    (caveat,) = design("xxxxxxyyyyyy", **{header: LONG_THEN_SHORT}).confounders
    assert f"adjust_for={header!r}" in caveat and "survival" not in caveat


def test_the_days_are_no_confounder_of_who_died():
    assert not design("xxxxxxyyyyyy", days=LONG_THEN_SHORT, died="000000111111").confounders


@pytest.mark.parametrize("event", ["died", "status"])
def test_a_bare_time_beside_an_event_may_be_a_survival_time(event):
    (caveat,) = design("xxxxxxyyyyyy", days=LONG_THEN_SHORT, **{event: "010101010101"}).confounders
    assert "If it is a survival time, that is no fault" in caveat


@pytest.mark.parametrize("header", ["mouse", "animal", "mouse_id", "Mouse #", "cage", "Tier", "xyz"])
@pytest.mark.parametrize("mice", ["aaabbbcccdddeeefff", "111222333444555666"])
def test_triplicates_count_once_whatever_their_column_is_called(header, mice):
    found = design("x" * 9 + "y" * 9, **{header: mice, "replicate": "123" * 6})
    assert (len(found.in_case), found.relabellings, found.strata.columns) == (6, 20, ())
    assert "count once" in " ".join(found.notes + found.confounders)
    assert len(design("x" * 9 + "y" * 9, roles={"ignore": header}, **{header: mice}).in_case) == 18


def test_the_coarsest_nest_counts():
    found = design("x" * 8 + "y" * 8, mouse="aabbccddeeffgghh", litter="aaaabbbbccccdddd")
    assert len(found.in_case) == 4 and found.kin_of.tolist() == found.unit_of.tolist()
    assert len(design("xxxxyyyy", who="aabcdefg").in_case) == 7


def test_a_measurement_that_piles_up_at_its_limit_marks_no_repeats():
    days = [900] * 6 + [850, 800] + list(range(100, 108))
    assert len(design("x" * 8 + "y" * 8, days=days).in_case) == 16
    assert len(design("x" * 7 + "y" * 6, tag=[1, 1, 1, 2, 2, 2, 3, 4, 4, 4, 5, 6, 7]).in_case) == 7


def test_animals_that_are_numbered_anew_in_each_group_are_not_paired():
    found = design("x" * 8 + "y" * 8, mouse="11223344" * 2)
    assert found.relabellings == 70 and "two animals" in " ".join(found.notes)
    assert design("x" * 8 + "y" * 8, mouse="11223344" * 2, roles={"donor": "mouse"}).relabellings == 16
    assert design("x" * 6 + "y" * 6, mouse="123456" * 2).relabellings == 64


@pytest.mark.parametrize(
    "options",
    [
        {"stage": "112233445566"},
        {"sex": "fmfmfmffmmfm", "age": [31, 31, 40, 45, 50, 52, 33, 34, 41, 47, 55, 60]},
        {"crp": [31, 31, 40, 45, 50, 52, 33, 34, 41, 47, 55, 60]},
        {"drug": "aabbccnnnnnn"},
        {"drug": "aabbcc______"},
        {"Comments": ["fine", "fine", "clog", "fine", "fat", "fat", *["thawed"] * 4, "late", "late"]},
        {"ethnicity": "aaabbbccddee", "DOB": "aabbccddeeff", "cells (1e6)": [1, 1, 2, 2, 3, 3, *[4, 5] * 3]},
        {"illness": [*["None"] * 4, "asthma", "asthma", *["T2D", "gout"] * 3]},
        {"weeks": [8, 8, 9, 9, 10, 10, 11, 11, 12, 12, 13, 13]},
        {"subject": "123456" * 2, "sex": "mmmfff" + "mfmfmf"},
        {"Anmerkung": "aab______cd_"},
        {"patient": "abcdefghijkl", "surgeon": "aabcdefghijk"},
        {"condition": "xxxxxxyyyyyy"},
        {"date of birth": [f"19{50 + n}-01-01" for n in range(12)]},
        {"run": list(range(12))},
        {"keywords": {"$DATE": [f"{day}-Jan-2024" for day in (1, 1, 3, 5, 7, 9, 2, 4, 5, 8, 10, 11)]}},
        {"keywords": {"$P1G": ["1"] * 6 + [""] * 6, "$P1V": ["500"] * 6 + ["500.0"] * 6}},
        {"spills": [0.1] * 6 + [0.1000001] * 6},
        {"spills": [0.1 + n * 5 % 12 / 100 for n in range(12)]},
    ],
)
def test_ordinary_studies_keep_every_relabelling(options):
    assert design("xxxxxxyyyyyy", **options).relabellings == 924


BY_GROUP = "aaaaaaaabbbbbbbb"
CONFOUNDED = [
    *(({header: BY_GROUP}, header) for header in ("batch", "run", "plate", "date", "Run date", "cytometer")),
    ({"shelf": BY_GROUP, "roles": {"batch": "shelf"}}, "shelf"),
    ({"batch": "abababababababab", "plate": BY_GROUP}, "plate"),
    ({"date": [f"2024-03-{day:02}" for day in range(1, 17)]}, "date"),
    ({"keywords": {"$DATE": [f"{day}-Mar-2024" for day in range(1, 17)]}}, "acquisition date"),
    ({"keywords": {"$DATE": BY_GROUP}}, "acquisition date"),
    ({"keywords": {"$CYTSN": BY_GROUP}}, "instrument"),
    ({"keywords": {"$P2V": [500] * 8 + [520] * 8}}, "voltages"),
    ({"keywords": {"$P2G": [1] * 8 + [2] * 8}}, "gains"),
    ({"spills": [0.1] * 8 + [0.2] * 8}, "spillover matrix"),
    ({"spills": [0.1 + n / 100 for n in range(16)]}, "spillover matrix"),
]


@pytest.mark.parametrize("pairs", [{}, {"patient": "abcdefgh" * 2}])
@pytest.mark.parametrize("options, cause", CONFOUNDED)
def test_no_label_moves_between_runs_that_follow_the_groups(options, cause, pairs):
    found = design("x" * 8 + "y" * 8, **options, **pairs)
    assert found.relabellings == 1
    assert len(found.confounders) == 1 and f"{cause} is completely confounded" in found.confounders[0]
    trusted = design("x" * 8 + "y" * 8, **(options | {"roles": {"batch": None}}), **pairs)
    assert trusted.relabellings == (256 if pairs else 12870)


def test_runs_are_allowed_for_where_they_follow_the_groups_or_cost_little():
    assert design("x" * 8 + "y" * 8, spills=[0.1] * 7 + [0.2, 0.1] + [0.2] * 7).relabellings == 8 * 8
    assert design("x" * 8 + "y" * 8, keywords={"$DATE": "ab" * 8}).relabellings == 70 * 70
    assert design("xxxxyyyy", experiment="aabbaabb").relabellings == 70


def test_pairs_that_straddle_batches_stay_pairs_only_if_they_lie_both_ways():
    groups, patients = "x" * 8 + "y" * 8, "abcdefgh" * 2
    assert design(groups, patient=patients, batch="aaaabbbb" + "bbbbaaaa").within == ("patient",)
    found = design(groups, patient=patients, batch="aaaaaaaa" + "aaaabbbb")
    assert found.relabellings == 16 and "not taken as paired: s4, s5, s6, s7, s12" in " ".join(found.notes)


def test_copies_of_a_file_count_once_and_cannot_be_in_two_groups():
    found = design("xxxxyyyy", files="aabcdefg")
    assert found.relabellings == 35 and "s0, s1 hold the very same events" in found.confounders[0]
    with pytest.raises(gt.GatingError, match="s0, s4 hold the very same events"):
        design("xxxxyyyy", files="abcdaefg")


def test_files_that_only_begin_alike_are_no_copies():
    study = study_of("xxyy", files="aabc")
    study.tubes[1].source.values[0, -1] += 1
    assert design_of(study, study.names, np.arange(4) < 2).relabellings == 6


@pytest.mark.parametrize(
    "columns, within, names",
    [
        ({"day": [28, 7] * 8}, "auto", ("day 7", "day 28")),
        ({"day": [28, 7] * 8}, "day", ("day 7", "day 28")),
        ({"visit": ["post", "pre"] * 8, "day": [28, 0] * 8}, None, ("visit pre", "visit post")),
        ({"Organ": ["lung", "blood"] * 8}, "auto", ("Organ blood", "Organ lung")),
        ({"stim": ["SEB", "Unstim"] * 8}, "auto", ("stim Unstim", "stim SEB")),
        ({"antigen": ["CMV", "DMSO"] * 8}, "auto", ("antigen DMSO", "antigen CMV")),
        ({"visit": ["C1D1", "Screening"] * 8}, "auto", ("visit Screening", "visit C1D1")),
        ({"xyz": "ba" * 8}, "auto", ("xyz a", "xyz b")),
    ],
)
def test_a_donors_time_points_and_tissues_are_strata(columns, within, names):
    found = design("x" * 8 + "y" * 8, within, donor="aabbccddeeffgghh", **columns)
    assert found.strata.names == names and found.strata.stratum_of.tolist() == [1, 0] * 8
    assert found.relabellings == 70 and "pooled" not in " ".join(found.notes)


@pytest.mark.parametrize(
    "columns",
    [{"tube": "12" * 8}, {"run": "12" * 8}, {"day": "12" * 8, "roles": {"time": None}}, {"yield": range(16)}],
)
def test_replicates_are_no_strata(columns):
    assert design("x" * 8 + "y" * 8, donor="aabbccddeeffgghh", **columns).strata.columns == ()


@pytest.mark.filterwarnings("ignore::gtwidgets.GatingWarning")
def test_groups_that_share_no_schedule_are_not_compared():
    study = study_of("x" * 8 + "y" * 4, donor="aabbccddabcd", day=[7, 28] * 4 + [0] * 4)
    with pytest.raises(gt.GatingError, match="differ in day"):
        gt.grow_tree(study, "x", "y").test()
    assert len(gt.grow_tree(study.select(day=[0, 7]), "x", "y").test())


@pytest.mark.parametrize(
    "cohort, case, control, within, ways",
    [
        ("bcr_xl", "BCRXL", "Reference", ("patient",), 256),
        ("ot_activation", "peptide", "none", (), 70),
        ("ics_spectral", "SEB", "Ctrl", ("donor",), 8),
        ("wnv_brain", "WNV", "Mock", ("batch",), 35 * 10),
        ("melanoma_pd1", "R", "NR", ("batch",), 252 * 210),
        ("itn_groups", "Group 1", "Group 5", (), 252),
    ],
)
def test_real_cohorts_need_no_roles(shared, cohort, case, control, within, ways):
    study = gt.read_study(shared / "data" / cohort).select(group=[case, control])
    found = design_of(study, study.names, (study.sheet["group"] == case).to_numpy())
    assert (found.within, found.relabellings, found.confounders) == (within, ways, ())


def test_contrasts_are_each_stratum_and_its_change_among_the_donors_that_have_them():
    found = design("x" * 5 + "y" * 5, donor="aabbcddeef", day=[0, 7, 0, 7, 0] * 2)
    assert [contrast.name for contrast in found.contrasts] == ["day 0", "day 7", "day 7 adjusted for day 0"]
    assert [found.units_in(contrast).sum() for contrast in found.contrasts] == [6, 4, 4]
    assert found.pooled_at(np.arange(10), 1).tolist() == [1, 3, 0, 6, 8, 0] and found.relabellings == 20
    assert [contrast.name for contrast in design("xxyy").contrasts] == [""]


def test_batches_can_be_the_outcome():
    study = study_of("xyxyxyxy", batch="aaaabbbb", keywords={"$DATE": "aaaabbbb"})
    assert design_of(study, study.names, np.arange(8) < 4, used=("batch",)).relabellings == 70


def test_one_slip_or_blank_in_the_sex_parts_no_pairs():
    assert design("x" * 6 + "y" * 6, subject="123456" * 2, sex="mmmfff" + "fm__ff").relabellings == 64


def test_the_likeliest_columns_of_survival_are_those_that_say_nothing_else():
    assert likeliest_time(["titre", "age in years", "DFS (months)"]) == "DFS (months)"
    assert likeliest_time(["titre", "days since surgery"]) == "days since surgery"
    assert likeliest_event(["smoker", "CMV status", "deceased"]) == "deceased"
    assert likeliest_event(["smoker", "vaccinated"]) == "smoker"
