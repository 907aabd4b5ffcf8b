import pickle

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import gtwidgets as gt
from gtwidgets.reading.tables import arrow, parquet
from gtwidgets.reading.tables import cells as cell_tables
from gtwidgets.samples import sample as events

pytestmark = pytest.mark.usefixtures("either_library")

CLEAN = "CD4,CD8,CD3\n1.5,-20,3000\n4.25,5,6\n7,8.125,900000\n"
VALUES = [[1.5, -20, 3000], [4.25, 5, 6], [7, 8.125, 9e5]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def saved(tmp_path, text, name="cells.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.fixture
def cells():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(0, 100, (900, 3)), columns=["CD4", "CD8", "CD3"])
    return frame.assign(sample=np.repeat(["01", "NA", "3"], 300), group=np.repeat(["a", "a", "b"], 300))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace("900000", "900.000"),
        CLEAN.replace(",", " , ").replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n,,\n\n"),
        "Run 2,,\n\n" + CLEAN,
        CLEAN.replace("CD3\n", "CD3\n-,-,-\n"),
        '$TOT,3\n$P9E,0,0\nSPILL,2,A,B,1,0,0,1\nTHRESHOLD,1,2,3,4\n$FIL,a "b\n\n' + CLEAN,
        '"","CD4","CD8","CD3"\n"1",1.5,-20,3000\n"2",4.25,5,6\n"3",7,8.125,9e5',
        "CD4\tCD8\tCD3\n1\t1.5\t-20\t3000\n2\t4.25\t5\t6\n3\t7\t8.125\t9e5",
        'type,CD4,CD8,CD3\nT,1.5,-20,"3,000"\n"B, naive",4.25,5,6\nT,7,8.125,9e5',
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_values(tmp_path, text):
    found = gt.read_events(saved(tmp_path, text))
    assert list(found) == ["CD4", "CD8", "CD3"] and found.to_numpy().tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "is empty"),
        ("CD4,CD8\n", "no events"),
        (CLEAN.partition("\n")[2], "no header"),
        (CLEAN.replace("-20", "oops"), "row 2, column 'CD8': 'oops'"),
        (CLEAN.replace("5,6", "5,six"), "row 3, column 'CD3': 'six'"),
        (CLEAN.replace("CD3\n", "CD3\nAU,AU,AU\n"), "row 2, column 'CD4': 'AU'"),
        (CLEAN + "1,2", "row 5, has 2 cells where the header has 3"),
        (CLEAN.replace("1.5,-20,3000", "1.5"), "row 2, has 1 cell"),
        ("CD4\tCD8\n1,500\t2\n", "decimals or thousands"),
    ],
)
def test_a_damaged_table_is_refused_at_the_cell(tmp_path, text, reason):
    with pytest.raises(gt.GatingError, match=f"cells.csv.*{reason}"):
        gt.read_study(saved(tmp_path, text))


def test_missing_values_are_mentioned_and_in_no_gate(tmp_path):
    with pytest.warns(gt.GatingWarning, match="missing"):
        study = gt.read_study(saved(tmp_path, CLEAN.replace("-20", "NA")), thresholds={"CD8": 6})
    assert study.counts(["CD8+", "CD8-"]).to_numpy().tolist() == [[1, 1]]


def test_flowjo_headers_and_channel_values(tmp_path):
    header = '"FSC-A","Comp-FITC-A :: CD4","Comp-PE-A :: null","Time"\n'
    with pytest.warns(gt.GatingWarning, match="channel values"):
        study = gt.read_study(saved(tmp_path, header + "500,0,1023,5000.5\n", "a.csv"))
    assert study.transformed and study.markers == ["CD4"]
    assert list(study.channels["channel"]) == ["FSC-A", "Comp-FITC-A", "Comp-PE-A", "Time"]
    assert not gt.read_study(tmp_path, transformed=False).transformed
    assert not gt.read_study(saved(tmp_path, header + "50000,-3.5,1023,1\n", "b.csv")).transformed
    with pytest.raises(gt.GatingError, match="a.csv .* channel values"):
        gt.read_study(tmp_path)


@pytest.mark.parametrize("resident", [True, False])
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("name", ["all.csv", "all.parquet"])
def test_one_table_may_hold_all_samples(tmp_path, monkeypatch, cells, name, shuffled, resident):
    monkeypatch.setattr(cell_tables, "_PIECE_BYTES", 5000)
    monkeypatch.setattr(events, "BLOCK_EVENTS", 64)
    cells = cells.sample(frac=1, random_state=0) if shuffled else cells
    path = tmp_path / name
    cells.to_csv(path) if name.endswith("csv") else cells.to_parquet(path, row_group_size=170)
    study = pickle.loads(pickle.dumps(gt.read_study(path, resident=resident)))
    assert dict(study.sheet["group"]) == {"01": "a", "NA": "a", "3": "b"}
    for sample, part in study.to_frame().groupby("sample", observed=True):
        np.testing.assert_array_equal(part.iloc[:, 1:], cells[cells["sample"] == sample].iloc[:, :3])


@pytest.mark.parametrize("text", [CLEAN, "", "PAR1 and no more than its ends PAR1"])
def test_a_damaged_parquet_file_is_named(tmp_path, text):
    with pytest.raises(gt.GatingError, match="a.parquet is not a readable Parquet"):
        gt.read_study(saved(tmp_path, text, "a.parquet"))


@pytest.mark.parametrize("compression", ["snappy", "zstd", None])
def test_a_parquet_file_gives_what_its_frame_gives(tmp_path, cells, compression):
    frame = cells.assign(
        CD4=cells["CD4"].where(cells["CD4"] > -100),
        CD8=cells["CD8"].astype("int16"),
        CD3=cells["CD3"].round().astype("Int64").where(cells["CD3"] < 100),
        batch=np.repeat([1, 1, 2], 300),
        day=pd.to_datetime(np.repeat(["2024-01-02", "2024-01-02", "2024-03-04"], 300)),
        kind=pd.Categorical(["T", None, "B"] * 300),
        kept=[True, False] * 450,
        checked=[True, None, False] * 300,
    )
    frame.to_parquet(tmp_path / "all.parquet", compression=compression, row_group_size=400)
    read, given = gt.read_study(tmp_path / "all.parquet"), gt.Study.from_frame(frame)
    pd.testing.assert_frame_equal(read.sheet, given.sheet)
    pd.testing.assert_frame_equal(read.to_frame(), given.to_frame(), check_categorical=False)


def test_only_pyarrow_reads_a_parquet_file_that_is_larger_than_memory(tmp_path, cells, monkeypatch):
    cells.to_parquet(tmp_path / "all.parquet")
    monkeypatch.setattr(parquet, "memory_available", lambda: 1000)
    if arrow.INSTALLED:
        assert gt.read_study(tmp_path / "all.parquet").names == ["01", "NA", "3"]
    else:
        with pytest.raises(gt.GatingError, match="too large for the memory.*pip install pyarrow"):
            gt.read_study(tmp_path / "all.parquet")


@pytest.mark.parametrize(
    "heads", ["Median rSD", "Mean n", "GeometricMean %CV", "count mean std min 25% 50% 75% max"]
)
def test_other_programs_summaries_are_no_cells(tmp_path, heads):
    rows = ["id,CD4,CD8", *(f"{name},1,2" for name in "abn"), *(f"{head},9,9" for head in heads.split())]
    with pytest.warns(gt.GatingWarning, match="are not cells"):
        assert gt.read_events(saved(tmp_path, "\n".join(rows))).to_numpy().tolist() == [[1, 2]] * 3


def test_every_digit_of_a_number_is_read(tmp_path):
    values = np.random.default_rng(0).lognormal(0, 9, (2000, 2))
    pd.DataFrame(values, columns=["CD4", "CD8"]).to_csv(tmp_path / "a.csv", index=False)
    assert gt.read_events(tmp_path / "a.csv").to_numpy().tolist() == values.tolist()


@pytest.mark.parametrize("row", ['"a,b",1', "a,1,2,3", "a,1,2\0 3", "a,1,TRUE"])
def test_a_faulty_row_among_many_is_not_passed_over(tmp_path, row):
    rows = ['"a,b",1.5,2.5'] * 50
    with pytest.raises(gt.GatingError, match="row 52|not UTF-8"):
        gt.read_events(saved(tmp_path, "\n".join(["kind,CD4,CD8", *rows, row, *rows])))


def test_a_frame_is_copied_and_follows_the_sheets_order(cells):
    expected = cells.groupby("sample")["CD4"].apply(lambda values: (values > 0).sum())
    sheet = pd.DataFrame({"sample": [3, "NA", "01"], "group": ["x", "y", "y"]})
    study = gt.Study.from_frame(cells.assign(batch=1).iloc[::-1], sheet, thresholds={"CD4": 0})
    plain = gt.Study.from_frame(cells, thresholds={"CD4": 0})
    cells.loc[:, "CD4"], sheet.loc[:, "group"] = -1.0, "z"
    assert list(study.sheet["group"].items()) == [("3", "x"), ("NA", "y"), ("01", "y")]
    assert dict(study.count("CD4+")) == dict(plain.count("CD4+")) == dict(expected)
    assert list(study.channels["marker"]) == ["CD4", "CD8", "CD3"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda cells: cells.drop(columns="sample"), "no column 'sample'"),
        (lambda cells: cells[cells["sample"] != "3"], "lists 3, which the table of cells lacks"),
        (lambda cells: cells.replace({"sample": {"3": None}}), "have no sample"),
        (lambda cells: cells.astype({"CD8": str}), "'CD8' holds numbers as text"),
        (lambda cells: cells[["sample"]], "no columns of numbers"),
        (lambda cells: cells[:0], "no events"),
        (lambda cells: cells.to_numpy(), "must be a DataFrame"),
    ],
)
def test_a_wrong_frame_is_refused(cells, change, reason):
    with pytest.raises(gt.GatingError, match=reason):
        gt.Study.from_frame(change(cells), {"01": "a", "NA": "a", "3": "b"})


def test_h5ad_keeps_cells_groups_thresholds_and_scale(tmp_path, cells):
    cuts = {"CD4": 1.5, "PD-1": {"01": 1, "NA": 2, "3": 3}}
    study = gt.Study.from_frame(cells, thresholds=cuts, markers={"CD8": "PD-1"}, transformed=True).within(
        "CD4+"
    )
    study.to_anndata().write_h5ad(tmp_path / "a.h5ad")
    again = gt.read_study(tmp_path / "a.h5ad")
    assert again.transformed
    for table in ("sheet", "thresholds", "channels"):
        pd.testing.assert_frame_equal(getattr(again, table), getattr(study, table))
    pd.testing.assert_frame_equal(again.to_frame(), study.to_frame())


def test_h5ad_from_elsewhere_may_be_sparse(tmp_path):
    obs = pd.DataFrame(
        {"sample_id": [1, 2, 1], "condition": ["a", "b", "a"], "leiden": [0, 1, 2]}, list("xyz")
    )
    var = pd.DataFrame(index=["CD4", "CD8", "CD3"])
    anndata.AnnData(scipy.sparse.csr_matrix(VALUES), obs, var).write_h5ad(tmp_path / "a.h5ad")
    study = gt.read_study(tmp_path / "a.h5ad")
    assert study.to_frame()["CD8"].tolist() == [-20, 8.125, 5]
    assert dict(study.sheet["group"]) == {"1": "a", "2": "b"}
    with pytest.raises(gt.GatingError, match="b.h5ad is not a readable"):
        gt.read_study(saved(tmp_path, CLEAN, "b.h5ad"))


def test_one_column_of_decimal_commas_is_not_cut_in_two(tmp_path):
    with pytest.raises(gt.GatingError, match="1,5, whose comma could mark decimals"):
        gt.read_events(saved(tmp_path, "CD4\n1,5\n2,25\n"))


@pytest.mark.parametrize("gap", ["", "NA", "#N/A"])
@pytest.mark.parametrize("label", ["", "T,"])
def test_a_gap_in_the_first_row_does_not_make_it_the_header(tmp_path, gap, label):
    text = f"{label and 'type,'}CD4,CD8\n{label}1.5,{gap}\n{label}2,3\n"
    with pytest.warns(gt.GatingWarning, match="missing"):
        found = gt.read_events(saved(tmp_path, text))
    pd.testing.assert_frame_equal(found, pd.DataFrame({"CD4": [1.5, 2], "CD8": [np.nan, 3]}))


@pytest.mark.parametrize("repeats", [1, 30_000])
@pytest.mark.parametrize(
    ("corner", "name", "footer"),
    [
        (",", "1,", "Mean,4,5,6\n\nSD,1,1,1\n"),
        (",", "1,", "Mittelwert,4,5,6\n"),
        ("", "", "Total,,\n"),
        ("", "", "\nExported on 3 May\n"),
    ],
)
def test_summary_rows_are_no_cells(tmp_path, corner, name, footer, repeats):
    header, *rows = CLEAN.splitlines(keepends=True)
    text = corner + header + "".join(name + row for row in rows) * repeats + footer
    with pytest.warns(gt.GatingWarning, match="are not cells"):
        assert gt.read_events(saved(tmp_path, text)).to_numpy().tolist() == VALUES * repeats


def test_a_column_that_is_blank_at_both_ends_is_kept(tmp_path):
    rows = ["1.5,,"] * 30 + ["2.5,7.5,odd"] + ["3.5,,"] * 30
    with pytest.warns(gt.GatingWarning, match="missing"):
        study = gt.read_study(saved(tmp_path, "\n".join(["CD4,CD8,remark", *rows])))
    assert study.to_frame().iloc[30].tolist() == ["cells", 2.5, 7.5, "odd"]


@pytest.mark.parametrize("row", [0, 3, 40, 80])
def test_text_that_is_not_utf8_is_refused_wherever_it_is(tmp_path, row):
    rows = ["type,CD4", *["T,1.5"] * 80]
    rows[row] = "naïve," + rows[row].partition(",")[2]
    (tmp_path / "a.csv").write_bytes("\n".join(rows).encode("cp1252"))
    with pytest.raises(gt.GatingError, match="a.csv is not UTF-8.*CSV UTF-8"):
        gt.read_study(tmp_path / "a.csv")


def test_markers_may_be_called_like_the_words_of_a_gate():
    study = gt.Study.from_frame(
        pd.DataFrame(np.eye(3), columns=["or", "not", "and"]), thresholds={"or": 0, "not": 0, "and": 0}
    )
    for text, cells in {
        "not- or+ and-": 1,
        "or+ or and+": 2,
        "not not+ and and-": 1,
        "and>0 or or>0": 2,
    }.items():
        gate = study.gate(text)
        assert study.count(gate).sum() == cells and study.gate(str(gate)) == gate


@pytest.mark.parametrize("negative", ["{}-", "({})"])
@pytest.mark.parametrize("negatives", [["CD8"], ["CD8", "CD3"], ["CD4", "CD8", "CD3"]])
def test_negatives_as_accountants_write_them_are_refused_at_the_first(tmp_path, negative, negatives):
    table = pd.DataFrame({name: np.arange(30) + 129.5 for name in ("CD4", "CD8", "CD3")})
    table[negatives] = table[negatives].map(negative.format)
    with pytest.raises(gt.GatingError, match=f"row 2, column '{negatives[0]}'.* like -129.5"):
        gt.read_study(saved(tmp_path, table.to_csv(index=False)))


def test_labels_with_signs_are_not_taken_for_negative_numbers(tmp_path):
    study = gt.read_study(saved(tmp_path, "CD4,CD8,kind\n1.5,2,4-\n3,4.5,4-\n5,6,4+\n"))
    assert list(study.annotation("kind")) == ["4-", "4-", "4+"]
