import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from lxml import html

import gtwidgets as gt
from gtwidgets.cli import main
from gtwidgets.interchange.fcs_writer import write_sample

GROUPS = ["--case", "case", "--control", "control"]
RESULTS = {
    "findings.csv",
    "nodes.csv",
    "percentages.csv",
    "thresholds.csv",
    "report.html",
    "gates.wsp",
    "gates.xml",
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    study = gt.simulate(ratio=0.8)  # plain enough to be significant in five samples a group
    few = study.sheet.groupby("group").head(5)["sample"]
    return gt.write_study(
        study.select(sample=few).within("m1+ m2-"), tmp_path_factory.mktemp("cli") / "cohort"
    )


@pytest.fixture
def cohort(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(original, tmp_path / "cohort")


@pytest.fixture
def command(capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capsys.readouterr()

    return call


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def report(folder):
    page = html.fromstring((folder / "report.html").read_bytes())
    return page, " ".join(" ".join(page.body.itertext()).split())


def test_results_equal_the_librarys(cohort, command, tmp_path):
    options = ["--pre-gate", "m3-", "--exclude", "m1,M2", "--min-percent", 0.5, "--format", ".html"]
    code, printed, _ = command("run", cohort, *GROUPS, *options)
    out = tmp_path / "results"
    assert code == 0 and {path.name for path in out.iterdir()} == RESULTS | {"gates.html"}

    study = gt.read_study(cohort).within("m3-")
    tree = gt.grow_tree(study, "case", "control", markers=[f"m{n}" for n in range(4, 10)])
    nodes = pd.read_csv(out / "nodes.csv")
    assert nodes["score"].is_monotonic_decreasing
    for side in (tree, tree.swapped()):
        expected, own = side.prune(min_percent=0.5).test(), nodes[nodes["higher_in"] == side.case]
        assert dict(zip(own["gate"], own["p_adjusted"], strict=True)) == pytest.approx(
            dict(zip(map(str, expected["gate"]), expected["p_adjusted"], strict=True))
        )
    percentages = pd.read_csv(out / "percentages.csv", index_col="sample").drop(columns="group")
    gates = dict.fromkeys([*nodes["gate"], *pd.read_csv(out / "findings.csv")["gate"]])
    pd.testing.assert_frame_equal(percentages, tree.percentages(list(gates)), check_names=False)
    assert (
        study.count("m7+ m8+ m9+").iloc[0] in gt.read_workspace(out / "gates.wsp").counts()["count"].tolist()
    )
    assert "m7+ m8+ m9+" in printed
    assert gt.read_study(cohort, thresholds=out / "thresholds.csv").markers == ["m3", *tree.markers]

    page, text = report(out)
    first = [cell.text for cell in page.xpath("//h2[.='Samples']/following::table[1]/tr[1]/td")]
    assert first[-3:-1] == [f"{study.samples[column].iloc[0]:,}" for column in ("events", "cells")]
    assert "Enriched in case" in text and "Depleted in case" in text and "Group labels are permuted" in text
    assert len(page.xpath("//section//svg")) == len(tree.prune(min_percent=0.5).findings()) > 0
    assert not page.xpath("//script | //link | //*[@src] | //*[@href][not(starts-with(@href, '#'))]")


def test_results_are_replaced_only_on_request_and_old_gates_do_not_linger(cohort, command, tmp_path):
    assert command("run", cohort, *GROUPS, "--depth", 1)[0] == 0
    out = tmp_path / "results"
    (out / "gates_mine.wsp").write_text("my own")
    before = contents(out)
    code, _, said = command("run", "no such folder", *GROUPS)
    assert code == 1 and "--overwrite" in said and contents(out) == before
    assert (
        command(
            "run",
            cohort,
            *GROUPS,
            "--overwrite",
            "--format",
            "html",
            "--top",
            200,
            "--min-enrichment",
            0,
            "--max-entropy",
            1,
        )[0]
        == 1
    )
    assert contents(out) == before

    code, _, said = command("run", cohort, *GROUPS, "--overwrite", "--min-enrichment", 99)
    assert code == 0 and "Note: No gate is left" in said
    assert {path.name for path in out.iterdir()} == RESULTS - {"gates.wsp", "gates.xml"} | {"gates_mine.wsp"}
    assert pd.read_csv(out / "nodes.csv").empty and "No gate that is higher in case" in report(out)[1]


def test_estimates_are_marked_and_names_stay_text(cohort, command, tmp_path):
    (cohort / "thresholds.csv").unlink()
    sheet = pd.read_csv(cohort / "samples.csv").replace({"group": {"case": "<u>x</u>"}})
    sheet.assign(sample="=<u>" + sheet["sample"]).to_csv(cohort / "samples.csv", index=False)
    code, _, said = command("run", cohort, "--case", "<u>x</u>", "--control", "control", "--markers", "m7,m8")
    assert code == 0 and "Note: Thresholds are estimates" in said and "Warning" not in said
    page, text = report(tmp_path / "results")
    assert "(estimate)" in text and "Enriched in <u>x</u>" in text and not page.xpath("//u")
    assert pd.read_csv(tmp_path / "results/percentages.csv")["sample"].str.startswith("'=").all()


def first_file(cohort):
    return cohort / pd.read_csv(cohort / "samples.csv")["file"][0]


def keep_one_case(cohort):
    sheet = pd.read_csv(cohort / "samples.csv")
    sheet.loc[sheet.index[sheet["group"] == "case"][1:], "group"] = "other"
    sheet.to_csv(cohort / "samples.csv", index=False)


def rename_a_channel(cohort):
    first_file(cohort).write_bytes(first_file(cohort).read_bytes().replace(b"m9", b"zz", 2))


def empty_a_sample(cohort):
    study = gt.read_study(cohort)
    emptied = study.within("m7>1e9").tubes[0]
    write_sample(cohort / "emptied.fcs", emptied, study)
    (cohort / "emptied.fcs").replace(first_file(cohort))


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (None, ["--case", "cases"], "Did you mean 'case'"),
        (None, ["--markers", "m7,CD4"], "no marker 'CD4'"),
        (None, ["--exclude", "CD4"], "no marker 'CD4'"),
        (None, ["--pre-gate", "CD4+"], "CD4"),
        (None, ["--pre-gate", "m7>1e9"], "--min-events"),
        (None, ["--within", "donor"], "no column 'donor'"),
        (None, ["--depth", "0"], "depth must be"),
        (None, ["--rule", "r"], "no rule 'r'"),
        (None, ["--format", "pdf"], "no format 'pdf'"),
        (None, ["--population", "T"], "workspace"),
        (None, ["--thresholds", "none.csv"], "none.csv"),
        (None, ["--into", "none.wsp", "--out", "a/b"], "none.wsp"),
        (None, ["--out", "cohort"], "study's own folder"),
        (None, ["--out", "cohort/samples.csv/x"], "is not a folder"),
        (keep_one_case, [], "only one sample"),
        (lambda cohort: first_file(cohort).unlink(), [], ".fcs"),
        (lambda cohort: shutil.copy(first_file(cohort), cohort / "stray.fcs"), [], "stray.fcs"),
        (lambda cohort: (cohort / "samples.csv").unlink(), [], "--samples"),
        (lambda cohort: first_file(cohort).write_bytes(b""), [], ".fcs"),
        (rename_a_channel, [], "different panels"),
        (empty_a_sample, [], "no events"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cohort, command, tmp_path, spoil, options, cause):
    if spoil:
        spoil(cohort)
    before = contents(tmp_path)
    code, printed, said = command("run", "cohort", *GROUPS, *options)
    assert (code, printed) == (1, "") and contents(tmp_path) == before
    (message,) = [line for line in said.splitlines() if "compiling" not in line]
    assert message.startswith("Error: ") and cause in message


def test_a_depth_that_cannot_fit_is_refused(shared, command, tmp_path):
    groups = ["--case", "R", "--control", "NR"]
    code, _, said = command(
        "run", shared / "data/melanoma_pd1", *groups, "--depth", 12, "--out", tmp_path / "out"
    )
    assert code == 1 and "depth" in said.lower() and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("source", "options", "finding"),
    [
        ("wnv_brain", "--case WNV --control Mock", "CD45+"),
        ("melanoma_pd1", "--case R --control NR --depth 2", "R7 (35)"),
        ("ot_activation", "--case peptide --control none --depth 2 --within treatment", "CD69+"),
        (
            "ics_spectral/FlowJoWSP_OpenedCopy.wsp",
            "--case SEB --control Ctrl --depth 1 --population Tcells",
            "CD69+",
        ),
    ],
)
def test_real_cohorts_run_as_they_lie(shared, command, tmp_path, source, options, finding):
    assert command("run", shared / "data" / source, *options.split(), "--out", tmp_path)[0] == 0
    assert {path.name for path in tmp_path.iterdir()} >= RESULTS and finding in report(tmp_path)[1]


def test_the_template_lists_the_files_and_replaces_nothing(cohort, command):
    assert command("template", cohort)[0] == 1
    (cohort / "samples.csv").unlink()
    assert command("template", cohort)[0] == 0
    assert set(pd.read_csv(cohort / "samples.csv")["file"]) == {path.name for path in cohort.glob("*.fcs")}


def test_the_demo_runs_twice_and_keeps_the_users_work(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, printed, _ = command("demo")
    folder = tmp_path / "gtwidgets-demo"
    assert code == 0 and "  m7+ m8+ m9+" in printed and "Opening" not in printed
    assert (folder / "01_quickstart.ipynb").stat().st_size
    (folder / "01_quickstart.ipynb").write_text("mine")
    before = contents(folder)
    assert command("demo")[0] == 0
    assert before.items() < contents(folder).items()


def test_help_and_version_load_nothing_heavy():
    code = "import sys, atexit; atexit.register(lambda: print('numpy' in sys.modules))\n"
    code += "import gtwidgets.__main__"
    for arguments, expected in ((["run", "--help"], "--pre-gate"), (["--version"], "gtwidgets 0.")):
        printed = subprocess.run(
            [sys.executable, "-c", code, *arguments], capture_output=True, text=True
        ).stdout
        assert expected in printed and printed.endswith("False\n")


def test_a_workspace_takes_its_groups_and_files_from_options(shared, tmp_path, command):
    data = shared / "data/ics_spectral"
    source = shutil.copyfile(data / "FlowJoWSP_OpenedCopy.wsp", tmp_path / "mine.wsp")
    run = ["run", source, "--case", "INF052", "--control", "INF100", "--depth", 1, "--markers", "CD4,CD8"]
    run += ["--groups", "groupname", "--within", "none", "--out", tmp_path / "out"]
    status, _, error = command(*run)
    assert status == 1 and "name their folder with --files." in error
    assert command(*run, "--files", data)[0] == 0


QUICK = [*GROUPS, "--depth", 2, "--permutations", 99]


@pytest.mark.parametrize("moved", [False, True])
def test_overwrite_removes_the_earlier_run_and_keeps_the_users_files(cohort, command, tmp_path, moved):
    assert command("run", cohort, *QUICK, "--top", 1, "--format", "csv,fcs")[0] == 0
    out = (tmp_path / "results").rename(tmp_path / "moved") if moved else tmp_path / "results"
    copies = {"gates.backup.wsp", "gates_day1_keep.wsp"}
    for name in copies:
        shutil.copy(out / "gates.wsp", out / name)
    (out / "thresholds.csv").write_text("corrected by me")
    code, _, said = command("run", cohort, *QUICK, "--markers", "m7,m8", "--out", out, "--overwrite")
    assert code == 0 and "kept as thresholds.kept-1.csv" in said
    assert {path.name for path in out.iterdir()} == RESULTS | copies | {"thresholds.kept-1.csv"}
    assert (out / "thresholds.kept-1.csv").read_text() == "corrected by me"


def test_a_terminated_run_leaves_nothing(cohort, command, tmp_path, monkeypatch):
    monkeypatch.setattr("gtwidgets.cli.output.export", lambda *_, **__: signal.raise_signal(signal.SIGTERM))
    assert command("run", cohort, *QUICK)[0] == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == [cohort]


def test_a_long_list_of_nodes_keeps_the_best_and_the_significant(cohort, command, tmp_path, monkeypatch):
    command("run", cohort, *GROUPS, "--min-enrichment", 0, "--out", tmp_path / "all")
    monkeypatch.setattr("gtwidgets.cli.results.MAX_COLUMNS", 2)
    monkeypatch.setattr("gtwidgets.cli.results.ALPHA", 0.999)
    command("run", cohort, *GROUPS, "--min-enrichment", 0, "--out", tmp_path / "few")
    every, few = (pd.read_csv(tmp_path / name / "nodes.csv") for name in ("all", "few"))
    assert 2 < len(few) < len(every)
    assert set(few["gate"]) == {*every["gate"][:2], *every.query("p_adjusted < 0.999")["gate"]}
    assert f"Of {len(every)} nodes, nodes.csv holds the best 2" in report(tmp_path / "few")[1]


def test_notes_drop_the_metals_of_markers_but_not_of_samples(tmp_path, command):
    rng, markers = np.random.default_rng(0), ["141Pr_CD4", "142Nd_CD8", "143Nd_CD3"]
    names = [f"s{n}" for n in range(12)] + ["141Pr_CD4", "142Nd_CD8 only"]
    sheet = pd.DataFrame({"sample": names, "group": ["case"] * 6 + ["control"] * 7 + ["beads"]})
    cells = pd.DataFrame(rng.normal(size=(14 * 200, 3)), columns=markers).assign(sample=np.repeat(names, 200))
    cells = cells.drop(cells.index[cells["sample"] == "141Pr_CD4"][20:])
    (folder := tmp_path / "study").mkdir()
    cells.to_csv(folder / "cells.csv", index=False)
    sheet.to_csv(folder / "samples.csv", index=False)
    pd.DataFrame({"marker": markers[:2], "threshold": 0}).to_csv(folder / "thresholds.csv", index=False)

    terminal = command("run", folder, *GROUPS, "--out", tmp_path / "out")[2]
    report = html.parse(tmp_path / "out" / "report.html").getroot().text_content()
    for text in (terminal, report):
        assert text.count("is doubtful for CD4, CD8. ") == 1 and "leave them out: CD3. " in text
        assert "100 cells: 141Pr_CD4 (20)." in text and "nor control: 142Nd_CD8 only." in text
    assert "2 markers (CD4, CD8)" in report and "excluded (141Pr_CD4)" in report
    assert "The report says why" in terminal and "The report says why" not in report
    assert "The section Thresholds says why" in report
    _, summary, terminal = command("run", folder, *GROUPS, "--markers", "CD4,CD3", "--out", tmp_path / "more")
    assert "2 markers" in summary and "estimates for CD3." in terminal and "leave them out" not in terminal
