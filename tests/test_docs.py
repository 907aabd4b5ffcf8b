"""The manual's examples run, and its links lead somewhere."""

import doctest
import importlib
import re
import shutil
from pathlib import Path

import pytest

import gtwidgets as gt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = [path for path in sorted((ROOT / "gtwidgets").rglob("*.py")) if ">>> " in path.read_text("utf-8")]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)

pytestmark = pytest.mark.filterwarnings("ignore::gtwidgets.GatingWarning")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "cohort"
    gt.write_study(gt.simulate_cohort(), folder)
    return folder


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, cohort, tmp_path, monkeypatch):
    shutil.copytree(cohort, tmp_path / "cohort")
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text("utf-8"), {"gt": gt}
    for example in EXAMPLE.finditer(text):
        lines_above = "\n" * text.count("\n", 0, example.start(1))
        exec(compile(lines_above + example[1], str(page), "exec"), namespace)


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_docstring_examples_hold(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = importlib.import_module(".".join(source.relative_to(ROOT).with_suffix("").parts))
    result = doctest.testmod(module, extraglobs={"gt": gt}, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert result.attempted and not result.failed


def test_links_lead_to_files():
    links = [
        (page, to) for page in PAGES for to in re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text("utf-8"))
    ]
    assert links
    assert [f"{page.name}: {to}" for page, to in links if not (page.parent / to).exists()] == []


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in gt.__all__ if not re.search(rf"`(gt\.)?{name}\b", reference)] == []
