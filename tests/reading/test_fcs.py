import pickle
import random
import tracemalloc
import warnings

import flowio
import numpy as np
import pandas as pd
import pytest
from fcs_by_hand import fcs_bytes, write

import gtwidgets as gt
from gtwidgets.reading.fcs import source as fcs
from gtwidgets.reading.fcs.source import FcsSource
from gtwidgets.reading.fcs.text import parse_keywords

SMALL = np.arange(12).reshape(4, 3)
FLOWIO_CANNOT = {
    "bd_fortessa_no_header_offsets.fcs",
    "beckman_fc500_10bit.lmd",
    "cytek_xp5_24bit.fcs",
    "stratedigm_bad_header_offset.fcs",
}


@pytest.mark.filterwarnings("ignore:.*data sets")
def test_every_instrument_gives_the_expected_values(shared):
    expected = pd.read_csv(shared / "fcs/expected.csv", keep_default_na=False)
    assert expected["file"].nunique() >= 23
    for name, rows in expected.groupby("file"):
        events = gt.read_events(shared / "fcs" / name)
        assert list(events.columns) == list(rows["channel"]), name
        assert list(events.attrs["labels"].values()) == list(rows["label"]), name
        assert len(events) == rows["events"].iloc[0], name
        for summary in ("mean", "min", "max"):
            np.testing.assert_allclose(events.astype(float).agg(summary), rows[summary], 1e-9, err_msg=name)
        assert gt.read_study(shared / "fcs" / name).markers, name


@pytest.mark.filterwarnings("ignore")
def test_every_event_agrees_with_flowio(shared):
    for name in sorted(set(pd.read_csv(shared / "fcs/expected.csv")["file"]) - FLOWIO_CANNOT):
        path = shared / "fcs" / name
        peer = flowio.FlowData(
            str(path), ignore_offset_error=True, use_header_offsets=True, nextdata_offset=0
        )
        events = gt.read_events(path)
        scaled = [peer.text["datatype"] == "I" and column.casefold() != "time" for column in events]
        theirs = np.where(scaled, peer.as_array(preprocess=any(scaled)), peer.as_array(preprocess=False))
        np.testing.assert_allclose(events, theirs, 1e-12, err_msg=name)


def test_truncated_files_are_refused_with_both_counts(shared):
    with pytest.raises(gt.GatingError, match=r"truncated_data.fcs.*10000 events promised and 60\d\d present"):
        gt.read_events(shared / "fcs/refuse/truncated_data.fcs")
    with pytest.raises(gt.GatingError, match="text_only.fcs.*truncated.* 0 present"):
        gt.read_events(shared / "fcs/refuse/text_only.fcs")


def test_further_data_sets_are_mentioned(shared):
    with pytest.warns(gt.GatingWarning, match="guava_muse_two_sets.fcs, there are 2 data sets"):
        gt.read_events(shared / "fcs/guava_muse_two_sets.fcs")


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "<u2", ">u4", "u1", ">u8"])
def test_any_run_of_any_channels_is_that_part_of_the_whole(tmp_path, monkeypatch, dtype):
    monkeypatch.setattr(fcs, "_RUN_BYTES", 5000)
    monkeypatch.setattr(fcs, "_TASK_BYTES", 12000)
    monkeypatch.setattr(fcs, "_FEWEST_STREAMED", 0)
    rng = np.random.default_rng(0)
    values = rng.uniform(0, 255, (1500, 7)).astype(dtype)
    source = pickle.loads(pickle.dumps(FcsSource(write(tmp_path / "a.fcs", values))))
    assert "keywords" not in vars(source) and source.keywords["$TOT"] == "1500"
    for start, stop in [(0, None), (0, 0), (1499, 4000), *np.sort(rng.integers(0, 1500, (8, 2)))]:
        for columns in (range(7), rng.integers(0, 7, rng.integers(0, 9))):
            part = source.read([f"FL{n + 1}" for n in columns], start, stop)
            assert part.flags.c_contiguous
            np.testing.assert_array_equal(part, values[start:stop, list(columns)].T)


def test_keywords_tell_empty_values_from_doubled_delimiters():
    found = parse_keywords("/a/x//y/ b //c/1/C/ 2 /d/ends///e/last")
    assert found == {"A": "x/y", "B": "", "C": "2", "D": "ends/", "E": "last"}


def test_integers_are_masked_and_scaled_but_time_is_not(tmp_path):
    keywords = {"$P1E": "4,0", "$P2G": 2, "$P3G": 0.01, "$P4G": 0, "$P4R": 1000}
    values = np.array([[512, 0x8000 | 6, 7, 1023]], "<u2")
    path = write(tmp_path / "a.fcs", values, ["A", "B", "TIME", "D"], keywords)
    assert gt.read_events(path).iloc[0].tolist() == [100, 3, 7, 1023]


def test_a_channel_may_have_its_own_type(tmp_path):
    data = np.array([(1.5, 7, -2.25)], "<f4,<u2,<f8").tobytes()
    keywords = {"$P2DATATYPE": "I", "$P2B": 16, "$P3DATATYPE": "D", "$P3B": 64, "$MODE": None}
    path = write(tmp_path / "a.fcs", SMALL[:1], None, keywords, data=data, version="3.2")
    assert gt.read_events(path).iloc[0].tolist() == [1.5, 7, -2.25]


def test_version_2_may_omit_the_count_and_any_extension_will_do(tmp_path):
    path = write(tmp_path / "tube.001", SMALL, None, {"$TOT": None}, version="2.0")
    np.testing.assert_array_equal(gt.read_events(path), SMALL)
    assert gt.read_study(tmp_path).samples["events"].tolist() == [4]


def test_doubtful_files_are_read_with_a_warning(tmp_path):
    with pytest.warns(gt.GatingWarning, match="A is repeated.*A_3"):
        assert list(gt.read_events(write(tmp_path / "a.fcs", SMALL, ["A", "A", "A_2"]))) == [
            "A",
            "A_3",
            "A_2",
        ]
    path = write(tmp_path / "b.fcs", SMALL, None, {"$ENDDATA": 4096}, header_span=(4096, 4096))
    with pytest.warns(gt.GatingWarning, match="end offset"):
        np.testing.assert_array_equal(gt.read_events(path), SMALL)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not an FCS file: it is empty"),
        (b"CD4,CD8\n1,2\n" * 9, "not an FCS file"),
        (fcs_bytes(SMALL)[:100], "TEXT offsets"),
        (fcs_bytes(SMALL[:0]), "no events"),
        (fcs_bytes(SMALL, None, {"$TOT": None}), r"\$TOT is missing"),
        (fcs_bytes(SMALL, None, {"$TOT": "many"}), r"\$TOT is 'many'"),
        (fcs_bytes(SMALL, None, {"$TOT": 10**15}), "promised and 4 present"),
        (fcs_bytes(SMALL, None, {"$PAR": 10**9}), r"\$PAR"),
        (fcs_bytes(SMALL, None, {"$MODE": "C"}), r"\$MODE"),
        (fcs_bytes(SMALL, None, {"$DATATYPE": "A"}), r"\$DATATYPE"),
        (fcs_bytes(SMALL, None, {"$BYTEORD": "3,4,1,2"}), r"\$BYTEORD"),
        (fcs_bytes(SMALL, None, {"$BYTEORD": "1"}), r"\$BYTEORD"),
        (fcs_bytes(SMALL, None, {"$BEGINDATA": 4000}, header_span=(4001, 4002)), "neither fits"),
        (fcs_bytes(np.zeros((8, 1), "<u2"), None, {"$P1B": 10}, data=bytes(10)), "bit-packed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_are_refused_by_name_and_reason(tmp_path, content, reason):
    (tmp_path / "bad.fcs").write_bytes(content)
    with pytest.raises(gt.GatingError, match=f"bad.fcs.*{reason}"):
        gt.read_events(tmp_path / "bad.fcs")


def test_a_file_that_changes_or_goes_is_not_misread(tmp_path):
    source = FcsSource(write(tmp_path / "a.fcs", SMALL))
    write(tmp_path / "a.fcs", SMALL[:3])
    with pytest.raises(gt.GatingError, match="a.fcs has changed"):
        source.read(["FL1"])
    (tmp_path / "a.fcs").unlink()
    with pytest.raises(gt.GatingError, match="Cannot read .*a.fcs"):
        source.read(["FL1"])


ODD_VALUES = [
    None,
    "",
    0,
    1,
    -1,
    3,
    7,
    24,
    64,
    2.5,
    58,
    4097,
    10**9,
    10**30,
    "1e308",
    "1e-320",
    "nan",
    "inf",
    "x",
]
ODD_VALUES += [
    "4,0",
    "30,1e308",
    "1,2",
    "I",
    "D",
    "FL1",
    "²",
    "9" * 5000,
    "2,FL1,FL2,1,1e308,1e308,1",
    "1,1,0",
]


def test_mutated_headers_give_a_table_or_our_error(tmp_path):
    rng, path, outcomes = random.Random(0), tmp_path / "mutant.fcs", []
    names = ["$TOT", "$PAR", "$MODE", "$DATATYPE", "$BYTEORD", "$BEGINDATA", "$ENDDATA", "$NEXTDATA", "SPILL"]
    names += [f"$P{n}{letter}" for n in (1, 2) for letter in ("B", "R", "E", "G", "N", "S", "DATATYPE")]
    gt.read_events(write(path, SMALL))
    tracemalloc.start()
    try:
        for _ in range(1000):
            keywords = {name: rng.choice(ODD_VALUES) for name in rng.sample(names, rng.randint(0, 3))}
            values = SMALL.astype(rng.choice(["<f4", ">f8", "<u2", ">u4"]))
            content = bytearray(fcs_bytes(values, None, keywords, version=rng.choice(["2.0", "3.1"])))
            for _ in range(rng.choice([0, 0, 1, 4])):
                content[rng.randrange(rng.choice([58, 300]))] = rng.choice(b"0129 -/e\0\xff")
            path.write_bytes(content[: rng.choice([None] * 9 + [rng.randrange(len(content))])])
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                warnings.simplefilter("ignore", gt.GatingWarning)
                try:
                    outcomes.append(gt.read_events(path, compensate=True).size <= len(content))
                except gt.GatingError as error:
                    assert "mutant.fcs" in str(error)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert all(outcomes) and 200 < len(outcomes) < 800
    assert peak < 10e6


@pytest.mark.parametrize("name", ["", None])
def test_a_channel_without_a_name_gets_one_and_is_exported_in_a_copy(tmp_path, name):
    path = write(tmp_path / "in/a.fcs", SMALL, keywords={"$P2N": name, "$P2S": "CD4"})
    with pytest.warns(gt.GatingWarning, match="channel 2 has no name"):
        study = gt.read_study(path)
    _, copy = gt.export("CD4>5", study, tmp_path / "a.wsp")
    assert flowio.FlowData(str(copy)).pnn_labels == ["FL1", "P2", "FL3"]


def test_events_are_counted_where_tot_is_zero(tmp_path):
    values = np.arange(12, dtype="<f4").reshape(6, 2)
    with pytest.warns(gt.GatingWarning, match="TOT is 0"):
        np.testing.assert_array_equal(
            gt.read_events(write(tmp_path / "a.fcs", values, None, {"$TOT": 0})), values
        )


def test_labels_may_be_latin_1_or_utf_8(tmp_path):
    data = fcs_bytes(np.ones((2, 2), "<f4"), None, {"$P1S": "TCR~", "$P2S": "IFNγ"})
    (tmp_path / "a.fcs").write_bytes(data.replace(b"~", "ß".encode("latin-1")))
    assert gt.read_study(tmp_path).markers == ["TCRß", "IFNγ"]


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<u2"])
@pytest.mark.parametrize(
    "convert",
    [
        lambda data: data.decode("utf-8", "replace").encode(),
        lambda data: data.decode("latin-1").encode(),
        lambda data: data.replace(b"\n", b"\r\n"),
    ],
)
def test_a_file_that_was_converted_as_text_is_refused(tmp_path, dtype, convert):
    values = np.random.default_rng(0).uniform(0, 1024, (2000, 4)).astype(dtype)
    (tmp_path / "a.fcs").write_bytes(convert(fcs_bytes(values)))
    with pytest.raises(gt.GatingError, match="a.fcs: its events are damaged"):
        gt.read_events(tmp_path / "a.fcs")


def test_floats_in_the_wrong_byte_order_are_refused(tmp_path):
    values = np.random.default_rng(0).uniform(0, 1024, (200, 4)).astype(">f4")
    with pytest.raises(gt.GatingError, match="no instrument gives"):
        gt.read_events(write(tmp_path / "a.fcs", values, None, {"$BYTEORD": "1,2,3,4"}))


def test_supplemental_text_adds_labels_and_a_matrix(tmp_path):
    extra = b"/$P1S/CD4/$P2S/wrong/$SPILLOVER/2,FL1,FL2,1,0.5,0,1/"
    span = {"$BEGINSTEXT": 4104, "$ENDSTEXT": 4103 + len(extra), "$P2S": "CD8"}
    (tmp_path / "a.fcs").write_bytes(fcs_bytes(np.array([[100, 50]], "<f4"), None, span) + extra)
    assert gt.read_study(tmp_path).to_frame().iloc[0].to_dict() == {"sample": "a", "CD4": 100, "CD8": 0}
