"""Tables that hold several samples, and columns that label cells."""

import pickle
import shutil

import anndata
import numpy as np
import pandas as pd
import pytest
from fcs_by_hand import write

import gtwidgets as gt
from gtwidgets.reading.tables import cells as cell_tables
from gtwidgets.samples import sample as events

N = 60
NAMES = ["a1", "a2", "b1", "b2"]
pytestmark = pytest.mark.filterwarnings("ignore:No column of")


@pytest.fixture
def cells():
    return pd.DataFrame(np.random.default_rng(0).normal(0, 900, (4 * N, 2)), columns=["CD4", "CD8"])


def each(*values):
    return np.repeat(values, N)


def read_as(form, cells, folder, samples=None, **options):
    path = folder / f"all.{form}"
    if form == "frame":
        return gt.Study.from_frame(cells, samples, **options)
    if form == "h5ad":
        cells = cells.set_axis(cells.index.astype(str))
        anndata.AnnData(cells[["CD4", "CD8"]], cells.drop(columns=["CD4", "CD8"])).write_h5ad(path)
    elif form == "csv":
        cells.to_csv(path, index=False)
    else:
        cells.to_parquet(path, row_group_size=70)
    return gt.read_study(path, samples, **options)


FORMS = pytest.mark.parametrize("form", ["frame", "csv", "parquet", "h5ad"])


@FORMS
@pytest.mark.parametrize(
    ("columns", "shuffled", "names"),
    [
        ({"OmiqFileIndex": each(*NAMES)}, True, NAMES),
        ({"FileNo": each(1, 2, 3, 4)}, True, list("1234")),
        ({"batch": each(*NAMES), "condition": each(*"aabb")}, True, NAMES),
        ({"Probe": each(*NAMES), "batch": each(*"xyxy")}, False, NAMES),
        ({"Quelle": each(11, 12, 13, 14)}, False, ["11", "12", "13", "14"]),
        ({"origin": each("a.fcs", "b.fcs", "c.fcs", "d.fcs")}, True, ["a.fcs", "b.fcs", "c.fcs", "d.fcs"]),
        ({"donor": each(1, 1, 2, 2), "stim": each(*"nyny")}, True, ["1_n", "1_y", "2_n", "2_y"]),
        ({"Tube Name": each(*NAMES)}, True, NAMES),
        ({"File_Origin": each(1, 2, 3, 4)}, True, list("1234")),
        ({"Probe": each(*NAMES)}, True, NAMES),
        ({"Quelle": each(11, 12, 13, 14)}, True, ["11", "12", "13", "14"]),
        ({"Probe": each(*NAMES), "condition": each(*"aabb")}, True, NAMES),
        ({"donor": each(1, 1, 2, 2), "Reiz": each(*"nyny")}, True, ["1_n", "1_y", "2_n", "2_y"]),
        ({"Zeile": np.tile(np.arange(N), 4)}, False, list("1234")),
        ({"file": "all", "mouse": each(*NAMES)}, False, NAMES),
    ],
)
def test_several_samples_never_pass_as_one(tmp_path, cells, form, columns, shuffled, names):
    whole = cells.assign(**columns)
    study = read_as(form, whole.sample(frac=1, random_state=0) if shuffled else whole, tmp_path)
    expected = dict(zip(names, (cells["CD4"] > 0).groupby(each(0, 1, 2, 3)).sum(), strict=True))
    assert dict(study.count("CD4>0")) == expected and study.markers == ["CD4", "CD8"]


def test_a_guess_is_announced_and_a_batch_of_one_sample_is_no_batch(cells):
    with pytest.warns(gt.GatingWarning, match="4 samples are told apart by batch"):
        assert gt.Study.from_frame(cells.assign(batch=each(*NAMES))).roles.batch is None


@pytest.mark.parametrize(
    "columns",
    [
        {"Population": each("T", "B", "NK", "other")},
        {"Well": np.tile([f"A{n}" for n in range(2 * N)], 2)},
        {"passed": each(1, 1, 1, 0)},
        {"type": np.tile(["T", "B"], 2 * N)},
        {"sample": "one", "Probe": each(*NAMES)},
    ],
)
@pytest.mark.filterwarnings("ignore:All cells of")
def test_one_sample_is_not_cut_up_by_its_labels(cells, columns):
    assert len(gt.Study.from_frame(cells.assign(**columns)).names) == 1


@pytest.fixture
def mixture():
    """Six samples of three populations, in random order. The samples differ in their shares and staining."""
    rng = np.random.default_rng(1)
    sample = rng.integers(6, size=3000)
    population = np.where(rng.random(3000) < 0.1 + 0.05 * sample, 0, rng.integers(3, size=3000))
    bright = rng.lognormal(8 + 0.1 * sample, 0.4) * (population == np.arange(3)[:, None])
    markers = pd.DataFrame((bright + rng.normal(0, 60, bright.shape)).T, columns=["CD4", "CD8", "B220"])
    return markers, sample + 1, population + 1


@pytest.mark.parametrize("order", [None, "Zelle", "Probe"])
@pytest.mark.parametrize("spelt", [int, str])
def test_the_markers_tell_samples_from_populations(mixture, order, spelt):
    markers, sample, population = mixture
    cells = markers.assign(Zelle=population.astype(spelt), Probe=sample.astype(spelt))
    study = gt.Study.from_frame(cells.sort_values(order, kind="stable") if order else cells)
    assert dict(study.n_events) == {str(n): np.sum(sample == n) for n in range(1, 7)}
    assert study.annotations == ["Zelle"]


@pytest.mark.parametrize("form", ["frame", "h5ad"])
@pytest.mark.filterwarnings("error::gtwidgets.GatingWarning")
def test_populations_and_dim_markers_under_unknown_names_are_no_samples(tmp_path, mixture, form):
    markers, _, population = mixture
    dim = np.random.default_rng(0).poisson(1.5, len(markers)).clip(0, 5)
    cells = markers.assign(Zelle=population, Helios=dim, Event_length=np.arange(len(dim)) % 9 + 15)
    assert read_as(form, cells, tmp_path).names == ["sample"]


@pytest.mark.parametrize(("name", "values"), [("Probe", [0, 1]), ("class", ["ill", "well"])])
def test_a_flag_or_label_that_might_be_samples_is_named(mixture, name, values):
    markers, sample, _ = mixture
    with pytest.warns(gt.GatingWarning, match=f"as one sample, though {name} may tell several samples apart"):
        assert len(gt.Study.from_frame(markers.assign(**{name: np.take(values, sample % 2)})).names) == 1


def test_a_slip_or_a_blank_does_not_hide_shuffled_samples(cells):
    names = np.tile(NAMES, N)
    assert len(gt.Study.from_frame(cells.assign(Probe=["A1", *names[1:]])).names) == 4
    with pytest.warns(gt.GatingWarning, match="Probe may tell several samples apart"):
        gt.Study.from_frame(cells.assign(Probe=[None, *names[1:]]))


def test_shuffled_cohorts_are_parted_whatever_the_column_is_called(shared):
    for name in ("wnv_brain", "marrow_batches", "melanoma_pd1"):
        cells = gt.read_study(shared / "data" / name, clean=False).to_frame().sample(20_000, random_state=0)
        cells = cells.rename(columns={"sample": "Probe", "Population": "Zelle"})
        study = gt.Study.from_frame(cells, clean=False)
        assert dict(study.n_events) == dict(cells["Probe"].value_counts())


@pytest.mark.parametrize("form", ["frame", "csv"])
@pytest.mark.parametrize("keys", [NAMES, None])
def test_tables_that_pandas_joined_are_parted_by_their_index(tmp_path, cells, form, keys):
    joined = pd.concat([cells[n * N : (n + 1) * N].reset_index(drop=True) for n in range(4)], keys=keys)
    joined.to_csv(tmp_path / "all.csv")
    study = gt.Study.from_frame(joined) if form == "frame" else gt.read_study(tmp_path / "all.csv")
    assert dict(study.n_events) == dict.fromkeys(keys or "1234", N) and not study.annotations


@pytest.mark.parametrize("spelling", ["{row}-{sample}", "{sample}.{row}"])
def test_row_names_as_anndata_and_r_make_them_give_the_samples(tmp_path, cells, spelling):
    names = [spelling.format(sample=sample, row=row) for sample in NAMES for row in range(N)]
    anndata.AnnData(cells.set_axis(names)).write_h5ad(tmp_path / "all.h5ad")
    assert dict(gt.read_study(tmp_path / "all.h5ad").n_events) == dict.fromkeys(NAMES, N)


def test_a_sorted_or_thinned_frame_is_one_sample(cells):
    by_parity = cells.iloc[np.argsort(np.arange(len(cells)) % 2, kind="stable")]
    for frame in (by_parity, cells.sample(frac=2, replace=True, random_state=0), cells[::3]):
        assert gt.Study.from_frame(frame).names == ["sample"]


@pytest.mark.parametrize("each_has", [3, 30])
def test_samples_numbers_are_not_taken_for_scatter(each_has):
    numbers = np.tile([[101, 102, 103, 104, 105], [201, 202, 203, 204, 205]], each_has).ravel()
    assert len(gt.Study.from_frame(pd.DataFrame({"CD4": numbers * 0.7, "sample": numbers})).names) == 10


def test_a_repeated_header_is_a_sign_of_joined_files(tmp_path, cells):
    (tmp_path / "all.csv").write_text(cells[:N].to_csv(index=False) + cells[N:].to_csv(index=False))
    with pytest.warns(gt.GatingWarning, match="as if several samples' files were joined"):
        assert gt.read_study(tmp_path / "all.csv").n_events.sum() == 4 * N


@pytest.mark.filterwarnings("ignore:In all.csv, the header is repeated")
def test_a_file_with_a_repeated_header_is_one_of_a_studys_samples_only_if_the_sheet_says_so(tmp_path, cells):
    (tmp_path / "all.csv").write_text(cells[:N].to_csv(index=False) + cells[N:].to_csv(index=False))
    cells[:N].to_csv(tmp_path / "one.csv", index=False)
    with pytest.raises(gt.GatingError, match="header of all.csv is repeated"):
        gt.read_study(tmp_path)
    (tmp_path / "samples.csv").write_text("file,pooled\nall.csv,yes\none.csv,\n")
    assert list(gt.read_study(tmp_path).n_events) == [4 * N, N]


@pytest.mark.filterwarnings("ignore:All values are whole")
@pytest.mark.parametrize("key", ["SampleID", "Maus", "Sample ID", "Donor"])
def test_flowjos_scatter_is_seen_through_in_channel_values(tmp_path, key):
    rng = np.random.default_rng(0)
    middles = {"CD4": 400, "CD8": 300, key: each(100, 300, 500, 700), "Genotyp": each(300, 300, 700, 700)}
    spreads = {"CD4": 60, "CD8": 60, key: 4, "Genotyp": 4}
    cells = pd.DataFrame({n: rng.normal(middles[n], spreads[n], 4 * N).round().astype(int) for n in middles})
    together = read_as("csv", cells, tmp_path)
    for n in range(4):
        (tmp_path / "parts").mkdir(exist_ok=True)
        cells[n * N : (n + 1) * N].to_csv(tmp_path / f"parts/{n}.csv", index=False)
    for study in (together, gt.read_study(tmp_path / "parts")):
        assert list(study.n_events) == [N] * 4 and study.markers == ["CD4", "CD8"]


@FORMS
def test_the_sheet_picks_the_column_that_holds_its_names(tmp_path, cells, form):
    cells = cells.assign(FileNo=each(1, 2, 3, 4), Probe=each(*NAMES)).sample(frac=1, random_state=0)
    study = read_as(form, cells, tmp_path, {f"{name}.fcs": name[0] for name in NAMES})
    assert dict(study.sheet["group"]) == {name: name[0] for name in NAMES}


@pytest.mark.parametrize("scatter", [0, 9000])
def test_a_concatenated_fcs_file_is_parted_and_compensated(tmp_path, cells, scatter):
    numbers = each(1, 2, 3, 4) * 50_000 + np.random.default_rng(0).uniform(-scatter, scatter, 4 * N)
    values = np.column_stack([cells.to_numpy() @ [[1, 0.5], [0, 1]], numbers])
    path = write(tmp_path / "a.fcs", values, ["CD4", "CD8", "SampleID"], {"SPILL": "2,CD4,CD8,1,0.5,0,1"})
    study = gt.read_study(path)
    assert list(study.n_events) == [N] * 4 and path in study.inputs
    np.testing.assert_allclose(study.to_frame(["CD4", "CD8"]).iloc[:, 1:], cells, atol=1e-9)
    with pytest.raises(gt.GatingError, match="a.fcs come from several samples"):
        gt.read_study(path, {"a.fcs": "x"})
    shutil.copy(path, tmp_path / "b.fcs")
    with pytest.raises(gt.GatingError, match="a.fcs come from several samples"):
        gt.read_study(tmp_path)
    sheet = pd.DataFrame({"file": ["a.fcs", "b.fcs"], "Pooled": ["Yes", "yes"]})
    assert gt.read_study(tmp_path, sheet).names == ["a", "b"]


@pytest.mark.parametrize("scatter", [0, 0.2])
@pytest.mark.parametrize("channel", ["TubeID", "Sample_Source", "Mouse", "Quelle"])
def test_a_joined_fcs_file_is_known_by_other_programs_channels(tmp_path, cells, channel, scatter):
    numbers = each(2, 10, 1, 3) + np.random.default_rng(0).uniform(-scatter, scatter, 4 * N)
    values = np.column_stack([cells, numbers])
    paths = [write(tmp_path / name, values, ["CD4", "CD8", channel]) for name in ("a.fcs", "b.fcs")]
    assert list(gt.read_study(paths[0]).n_events) == [N] * 4
    with pytest.raises(gt.GatingError, match=f"several samples, as its column {channel}"):
        gt.read_study(paths)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("columns", [{"QC": each(5, 9, 5, 9)}, {"TimeHi": each(0, 1, 2, 3)}])
def test_stretches_of_a_run_are_no_samples(tmp_path, cells, columns):
    for name in "ab":
        write(tmp_path / f"{name}.fcs", cells.assign(**columns).to_numpy(), [*cells, *columns])
    assert gt.read_study(tmp_path).names == ["a", "b"]


def test_shuffled_samples_in_a_folders_files_are_named(tmp_path, mixture):
    markers, sample, population = mixture
    for name in "ab":
        markers.assign(Probe=sample, Zelle=population).to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.warns(gt.GatingWarning, match="in a.csv, Probe may tell several samples apart"):
        gt.read_study(tmp_path)


@pytest.mark.parametrize(
    "columns", [{"FileNo": each(1, 2, 3, 4)}, {"Probe": each(*NAMES)}, {"donor": np.tile(NAMES, N)}]
)
def test_pooled_tables_among_others_are_refused(tmp_path, cells, columns):
    for name in "ab":
        cells.assign(**columns).to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.raises(gt.GatingError, match="a.csv come from several samples"):
        gt.read_study(tmp_path)


@FORMS
@pytest.mark.usefixtures("either_library")
def test_slips_in_names_and_groups_lose_nothing(tmp_path, cells, form):
    cells = cells.assign(sample=each(*NAMES), group=each("Mock", "Mock", "WNV", "WNV"))
    cells.loc[0, "group"], cells.loc[70, "group"], cells.loc[130, "sample"] = "mock", "", "B1"
    cells.loc[len(cells)] = [1e4, 1e4, "Total", ""]
    with pytest.warns(gt.GatingWarning) as caught:
        study = read_as(form, cells, tmp_path)
    assert dict(study.sheet["group"]) == dict(zip(NAMES, ["Mock", "Mock", "WNV", "WNV"], strict=True))
    assert list(study.n_events) == [N] * 4 and "'Total'" in " ".join(str(w.message) for w in caught)


def test_a_group_that_differs_inside_a_sample_is_named(cells):
    with pytest.warns(gt.GatingWarning, match="group differs among the cells of x"):
        gt.Study.from_frame(cells.assign(sample=each(*"xxyy"), group=each(*"abbb")))


def test_summaries_in_a_frames_index_are_no_cells(cells):
    cells.loc["mean"] = cells.mean()
    with pytest.warns(gt.GatingWarning, match="'mean' are not cells"):
        assert gt.Study.from_frame(cells).n_events.sum() == 4 * N


@FORMS
@pytest.mark.parametrize("resident", [True, False])
@pytest.mark.usefixtures("either_library")
def test_labels_stay_with_their_cells(tmp_path, monkeypatch, cells, form, resident):
    monkeypatch.setattr(cell_tables, "_PIECE_BYTES", 1500)
    monkeypatch.setattr(events, "BLOCK_EVENTS", 16)
    labels = np.where(cells["CD8"] > 0, "CD8 T, γδ", np.where(cells["CD8"] < -900, None, "other"))
    cells = cells.assign(sample=each(*NAMES), Population=labels, age=each(30, 40, 50, 60))
    study = pickle.loads(pickle.dumps(read_as(form, cells, tmp_path, resident=resident))).within("CD4>0")
    inside = cells[cells["CD4"] > 0].reset_index(drop=True)
    assert study.annotations == ["Population"] and study.markers == ["CD4", "CD8"]
    assert list(study.to_frame()["Population"].astype(object).fillna("")) == list(
        inside["Population"].fillna("")
    )
    assert list(study.to_frame(["Population"])) == ["sample", "Population"]
    assert list(study.select(sample="b1").annotation("population") == "other") == list(
        inside["Population"][inside["sample"] == "b1"] == "other"
    )
    assert list(study.annotation("age")) == list(inside["age"])
    with pytest.raises(gt.GatingError, match="Did you mean 'Population'"):
        study.annotation("Populations")


@pytest.mark.usefixtures("either_library")
def test_files_bring_their_labels_and_their_groups(tmp_path, cells):
    labels = np.tile(["T", "B"], 2 * N)
    cells.assign(Group="x", type=labels, note="").to_csv(tmp_path / "a.csv", index=False)
    cells.assign(Group="y", note=["odd"] + [""] * (4 * N - 1)).to_csv(tmp_path / "b.csv", index=False)
    study = gt.read_study(tmp_path)
    assert list(study.sheet["group"]) == ["x", "y"] and study.annotations == ["type", "note"]
    assert list(study.annotation("type").dropna()) == list(labels)


@pytest.mark.parametrize("through", ["h5ad", "fcs"])
def test_labels_survive_saving(tmp_path, cells, through):
    labels = np.where(cells["CD8"] > 0, "T, γδ", np.where(cells["CD8"] < -900, None, "B"))
    study = gt.Study.from_frame(cells.assign(sample=each(*NAMES), type=labels)).within("CD4>0")
    path = tmp_path / f"saved.{through}"
    study.to_anndata().write_h5ad(path) if through == "h5ad" else gt.write_study(study, path)
    pd.testing.assert_frame_equal(gt.read_study(path).to_frame(), study.to_frame(), check_categorical=False)


def test_a_sheet_that_fits_no_column_is_refused_with_that_cause(tmp_path, cells):
    with pytest.raises(gt.GatingError, match="lists x, y, but neither all.csv nor any of its columns"):
        read_as("csv", cells.assign(Probe=each(*NAMES)), tmp_path, {"x": "a", "y": "b"})


@pytest.mark.filterwarnings("error")
def test_an_empty_column_of_remarks_is_no_channel(tmp_path, cells):
    assert list(read_as("csv", cells.assign(Notes=""), tmp_path).to_frame()) == ["sample", "CD4", "CD8"]


@pytest.mark.parametrize("form", ["frame", "csv"])
def test_a_table_that_is_sorted_by_its_clusters_is_one_sample(tmp_path, mixture, form):
    markers, _, population = mixture
    with pytest.warns(gt.GatingWarning, match="as one sample, though Zelle may tell"):
        study = read_as(form, markers.assign(Zelle=population).sort_values("Zelle"), tmp_path)
    assert len(study) == 1 and study.annotations == ["Zelle"]


@pytest.mark.filterwarnings("error:All cells of")
def test_one_large_sample_does_not_hide_the_small_ones(mixture):
    markers, _, population = mixture
    names = np.random.default_rng(0).permutation(np.repeat(["p", "q", "r", "s"], [2850, 50, 50, 50]))
    assert sorted(gt.Study.from_frame(markers.assign(Probe=names)).n_events) == [50, 50, 50, 2850]
    with pytest.warns(gt.GatingWarning, match="Probe may tell several samples apart"):
        gt.Study.from_frame(markers.assign(Probe=np.where(names == "p", "p", "q")))
    rare = np.where(names == "p", "rest", population.astype(str))
    for labels in (rare, np.where(names == "p", "singlet", names)):
        assert len(gt.Study.from_frame(markers.assign(Probe=labels))) == 1
