"""The manual's examples run, and its links lead somewhere."""

import doctest
import importlib
import inspect
import re
import shlex
import shutil
from operator import attrgetter
from pathlib import Path

import pytest

import gtwidgets as gt
from gtwidgets.cli import main
from gtwidgets.cli.demo import demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = [path for path in sorted((ROOT / "gtwidgets").rglob("*.py")) if ">>> " in path.read_text("utf-8")]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMANDS = [
    line
    for page in PAGES
    for line in re.findall(r"^gtwidgets [\w-]+ cohort .*", page.read_text("utf-8"), re.M)
]

pytestmark = pytest.mark.filterwarnings("ignore::gtwidgets.GatingWarning")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """As the reader gets it."""
    folder = tmp_path_factory.mktemp("docs")
    demo(out=folder, lab=False)
    return folder / "cohort"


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


@pytest.mark.parametrize("line", COMMANDS)
def test_commands_run(line, cohort, tmp_path, monkeypatch):
    shutil.copytree(cohort, tmp_path / "cohort")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as ended:
        main(shlex.split(line, comments=True)[1:])
    assert not ended.value.code


def test_the_readme_shows_the_findings_that_the_reader_gets(cohort):
    findings = gt.grow_tree(gt.read_study(cohort), "case", "control").findings()
    rows = [
        f"| {f.finding} | {f.mostly} | {f.mean_case:.2g} | {f.mean_control:.2g} |"
        for f in findings.itertuples()
    ]
    shown = re.findall(r"^(\|.*\|) 0\.\d+ \|$", (ROOT / "README.md").read_text("utf-8"), re.M)
    assert shown == rows


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_docstring_examples_hold(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = importlib.import_module(".".join(source.relative_to(ROOT).with_suffix("").parts))
    result = doctest.testmod(module, extraglobs={"gt": gt}, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert result.attempted and not result.failed


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in gt.__all__ if not re.search(rf"`(gt\.)?{name}\b", reference)] == []


def test_the_reference_shows_only_names_and_arguments_that_exist():
    study = gt.simulate(cells=200, samples_per_group=2, markers=9)
    tree = gt.grow_tree(study, "case", "control", depth=1)
    owners = {
        "In `gt`": gt,
        "On a study": study,
        "On a tree": tree,
        "On a result": tree.result(permutations=9),
    }
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    tables = re.findall(r"^\| (.*) \| Gives \|\n\|---\|---\|\n((?:\|.*\n)+)", reference, re.M)
    assert {title for title, _ in tables} == set(owners)
    for title, rows in tables:
        first_column = " ".join(row.split("|")[1] for row in rows.splitlines())
        for name, arguments in re.findall(r"`([\w.]+)(?:\((.*?)\))?`", first_column):
            member = attrgetter(name)(owners[title])
            for place, (stars, argument, by_name) in enumerate(re.findall(r"(\**)(\w+)(=?)", arguments)):
                parameters = inspect.signature(member).parameters
                assert argument in parameters, f"{name}({argument})"
                if not (stars or by_name):
                    assert list(parameters)[place] == argument, f"{name}({argument})"
                    assert parameters[argument].kind != inspect.Parameter.KEYWORD_ONLY, f"{name}({argument})"
