"""Draw the manual's pictures from simulated studies. The screenshots need Chromium.

python docs/pictures/draw.py [NAME ...]
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import gtwidgets as gt

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "tests"))
from browser.front_ends import Screen, jupyter, launched  # noqa: E402

GROUPS = {"case": "case", "control": "control"}
PIXELS_AN_INCH, SCREEN_SCALE, COLOURS = 110, 1.25, 256
EXPLORE = 'import gtwidgets as gt\ngt.explore(gt.read_study("cohort"))'


def findings(study):
    tree = gt.grow_tree(study, **GROUPS)
    return gt.plot.findings(tree, most=2)


def cleaning(study):
    return gt.plot.gating_strategy(study, "CD3+", by_group=False)


def thresholds(study):
    return gt.plot.histograms(study, ["CD4", "CD38", "CD25", "IFNg"])


def strategy(study):
    return gt.plot.gating_strategy(study.without_cleaning().within("Viability-"), "CD3+ CD8+ CD38+ HLA-DR+")


def violins(study):
    return gt.plot.violins(gt.grow_tree(study, **GROUPS))


def tree(study):
    return gt.plot.tree(gt.grow_tree(study, **GROUPS))


def sorting(study):
    return gt.plot.sort_gate(gt.find_gate(study, "CD56+", exclude="CD56"))


def prediction(study):
    return gt.plot.importances(gt.GatingClassifier(**GROUPS).fit(study))


def workspace(study):
    with tempfile.TemporaryDirectory() as scratch:
        (path, *_) = gt.export(
            "CD3+ CD4+", study.without_cleaning().within("Viability-"), f"{scratch}/run.wsp"
        )
        return gt.plot.gating_strategy(gt.read_study(path, population="CD3+ CD4+"), "CD25+", by_group=False)


def paper(_):
    return gt.plot.delta_enrichment(gt.grow_tree(gt.simulate(ratio=0.4), **GROUPS))


def pairs(_):
    paired = gt.simulate_cohort(paired=True).cleaned()
    return gt.plot.violins(gt.grow_tree(paired, **GROUPS))


def outcomes(study):
    rng, ill = np.random.default_rng(0), study.sheet["group"] == "case"
    study = study.with_columns(
        titre=(3 * ill + rng.normal(size=16)).round(1),
        days=rng.exponential(np.where(ill, 100, 900)).round(),
        died=rng.random(16) < 0.8,
    )
    trees = [gt.grow_tree(study, outcome=outcome) for outcome in ("titre", gt.Survival("days", "died"))]
    scatter, curves = (gt.plot.violins(tree, "CD8+ CD38+ HLA-DR+", test=False) for tree in trees)
    return (scatter | curves).resolve_scale(color="independent")


def decision_tree(_):
    seb = gt.simulate_cytokines(cells=1000).select(group="SEB")
    return gt.plot.decision_tree(gt.search_decision_trees(seb, "IFNg", ["TNFa", "IL2", "CD154"]))


FIGURES = [findings, cleaning, thresholds, strategy, violins, tree, sorting, prediction, pairs, outcomes]
FIGURES += [decision_tree, workspace, paper]


def screenshots(folder):
    """The explorer's tabs, and the top of the command line's report."""
    with launched(shutil.which("chromium")) as browser, jupyter(folder) as server:
        screen = Screen(browser, server, width=1280, height=1000, device_scale_factor=SCREEN_SCALE)
        widget = screen.run_notebook(EXPLORE)
        screen.press(widget.locator(".gt-lists tr[aria-selected]").filter(has_text="HLA-DR").first)
        widget.locator(".gt-selection .gt-significant").wait_for()
        for tab, name in [("Tree", "explorer"), ("Pre-gates", "pre-gates"), ("Samples", "samples")]:
            screen.press(widget.get_by_role("tab", name=tab, exact=True))
            screen.page.mouse.move(0, 0)
            screen.page.wait_for_timeout(1000)  # for tooltips and transitions to end
            widget.screenshot(path=folder / f"{name}.png")

        run = [sys.executable, "-m", "gtwidgets", "run", "cohort", "--case", "case", "--control", "control"]
        subprocess.run(run, cwd=folder, check=True)
        page = browser.new_page(viewport={"width": 1000, "height": 730})
        page.set_content((folder / "results" / "report.html").read_text("utf-8"))
        page.screenshot(path=folder / "report.png")


def keep_small(picture):
    image = Image.open(picture).convert("RGB")
    few_colours = image.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=500, dither=Image.Dither.NONE)
    few_colours.save(HERE / picture.name, optimize=True)


def draw(names):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        gt.write_study(gt.simulate_cohort(), folder / "cohort")
        study = gt.read_study(folder / "cohort")
        for figure in FIGURES:
            name = figure.__name__.replace("_", "-")
            if not names or name in names:
                figure(study).save(folder / f"{name}.png", ppi=PIXELS_AN_INCH)
        if not names or "screenshots" in names:
            screenshots(folder)
        for picture in folder.glob("*.png"):
            keep_small(picture)


if __name__ == "__main__":
    draw(sys.argv[1:])
