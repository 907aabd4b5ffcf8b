import pandas as pd
import pytest

from gtwidgets.files import staged, write_csv


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "result.txt"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), staged(target) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("result.txt", "old")]


def test_text_never_becomes_a_formula(tmp_path):
    table = pd.DataFrame({"=A1": ["=1+1", "@x", "-2.5", "CD4+"], "n": [-1.0, 2, 3, 4]})
    text = write_csv(table, tmp_path / "table.csv").read_text("utf-8-sig")
    assert text.split() == ["'=A1,n", "'=1+1,-1.0", "'@x,2.0", "-2.5,3.0", "CD4+,4.0"]
