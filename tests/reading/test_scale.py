"""Whether values are transformed is decided on reading."""

import anndata
import numpy as np
import pandas as pd
import pytest
from fcs_by_hand import write

import gtwidgets as gt

NAMES = ["CD3", "CD4", "CD8"]


@pytest.fixture
def raw():
    rng = np.random.default_rng(0)
    shape = (500, 3)
    values = np.where(rng.random(shape) < 0.4, rng.lognormal(9, 0.4, shape), rng.normal(100, 80, shape))
    return pd.DataFrame(values, columns=NAMES)


def read_as(form, cells, folder, **options):
    path = folder / f"a.{form}"
    if form == "fcs":
        write(path, cells.to_numpy(), list(cells))
    elif form == "h5ad":
        anndata.AnnData(cells.set_axis(cells.index.astype(str))).write_h5ad(path)
    else:
        getattr(cells, f"to_{form}")(path)
    return gt.read_study(path, **options)


@pytest.mark.parametrize("form", ["fcs", "h5ad", "csv", "parquet"])
def test_arcsinh_values_are_known_in_every_format(tmp_path, raw, form):
    assert not read_as(form, raw, tmp_path).transformed
    study = read_as(form, np.arcsinh(raw / 150).assign(Time=np.arange(500) * 9.0, V1=range(500)), tmp_path)
    assert study.transformed and "transformed already" in " ".join(study.notes)
    assert not read_as(form, np.arcsinh(raw / 150), tmp_path, transformed=False).transformed


def test_places_on_a_plot_are_told_from_small_raw_values(raw):
    assert gt.Study.from_frame(700 + 550 * np.arcsinh(raw / 150)).transformed
    assert not gt.Study.from_frame(raw / 10).transformed
    assert not gt.Study.from_frame(raw.clip(50) / 10).transformed


def test_whole_counts_are_not_channel_values(tmp_path, raw):
    assert not read_as("csv", (raw / 100).round().clip(0), tmp_path).transformed


def test_raw_and_transformed_files_do_not_mix(tmp_path, raw):
    raw.to_csv(tmp_path / "a.csv")
    np.arcsinh(raw / 150).to_csv(tmp_path / "b.csv")
    with pytest.raises(gt.GatingError, match="b.csv stay under 20"):
        gt.read_study(tmp_path)


def test_transformed_values_are_not_compensated_by_a_matrix_left_in_the_file(tmp_path, raw):
    values = np.arcsinh(raw / 150).assign(FSC=raw["CD3"] + 50_000)
    path = write(tmp_path / "a.fcs", values.to_numpy(), list(values), {"SPILL": "2,CD4,CD8,1,0.2,0,1"})
    with pytest.raises(gt.GatingError, match="transformed already.*compensation='none'"):
        gt.read_study(path)
    assert gt.read_study(path, compensation="none").transformed


def test_export_follows_the_reading(tmp_path, raw, recwarn):
    small = np.arcsinh(raw / 150)
    gt.export("CD4>2", gt.Study.from_frame(small, transformed=False), tmp_path / "a.wsp")
    assert not recwarn.list
    with pytest.warns(gt.GatingWarning, match="already transformed"):
        gt.export("CD4>2", gt.Study.from_frame(small), tmp_path / "b.wsp")


def test_a_column_that_was_not_transformed_does_not_make_the_markers_raw(tmp_path, raw):
    area = np.random.default_rng(1).gamma(9, 20, len(raw))
    assert read_as("csv", np.arcsinh(raw / 150).assign(Flaeche=area), tmp_path).transformed
    assert not read_as("csv", raw.assign(score=area / 100), tmp_path).transformed
