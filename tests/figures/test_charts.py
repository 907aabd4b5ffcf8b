"""Figures are Altair charts on data, are drawn alike with Vega and without it, and keep text as text."""

import json
import re
import subprocess
import sys
import unicodedata

import altair as alt
import numpy as np
import pytest
from figure_reading import drawn, texts, words
from lxml import etree, html

import gtwidgets as gt
from gtwidgets.figures.charts import engine


def through_vega(figure):
    return figure.properties(description="changed")


def test_a_histogram_can_be_widened_and_recoloured(tree):
    def curve(figure):
        (path,) = drawn(figure).xpath("//*[contains(@class, 'mark-area')]/*[@fill='red']")
        return np.ptp([float(x) for x in re.findall(r"[ML]([\d.]+),", path.get("d"))])

    one = gt.plot.histograms(tree, ["CD4"]).configure_range(category=["red", "black"])
    assert curve(one) < 200 and curve(one.properties(width=1200)) == pytest.approx(1200, rel=0.01)
    several = gt.plot.histograms(tree, ["CD3", "CD4", "CD8"], columns=2).properties(width=1200, height=400)
    assert [(part["width"], part["height"]) for part in several.to_dict()["concat"]] == [(600, 200)] * 3
    assert alt.ConcatChart.from_dict(several.to_dict()).columns == 2


def test_a_change_in_place_is_drawn_too(tree):
    figure = gt.plot.histograms(tree, ["CD4"])
    figure.layer[1].mark["stroke"] = "lime"
    assert drawn(figure).xpath("//*[@stroke='lime']")


def test_vega_draws_the_same_words_and_dots(tree):
    def letters(figure):
        return sorted(unicodedata.normalize("NFKC", "".join(texts(figure))).replace(" ", ""))

    gate = tree.nodes["gate"][0]
    violins = gt.plot.violins(tree, gate)
    for figure in (violins, gt.plot.delta_enrichment(tree), gt.plot.gating_strategy(tree, "CD4+", False)):
        assert letters(through_vega(figure)) == letters(figure)
    ours = [(float(dot.get("cx")), float(dot.get("cy"))) for dot in drawn(violins).iter("{*}circle")]
    places = drawn(through_vega(violins)).xpath("//*[contains(@class, 'mark-symbol')]/*/@transform")
    assert np.array([json.loads(f"[{place[10:-1]}]") for place in places]) == pytest.approx(
        np.array(ours), abs=0.1
    )


def test_names_stay_text_in_every_format(marked_up, tmp_path):
    gate = gt.gates.Box((marked_up.study.state("<script>x</script>", True),))
    figures = [
        gt.plot.tree(marked_up),
        gt.plot.histograms(marked_up),
        gt.plot.violins(marked_up, gate),
        gt.plot.gating_strategy(marked_up, gate),
        gt.plot.findings(marked_up, 1),
    ]
    for figure in (*figures, through_vega(figures[0] | figures[2])):
        assert not drawn(figure).xpath("//*[local-name()='script' or local-name()='u' or local-name()='i']")
        assert "<script>x</script>" in words(figure) and "B & 'b'\\" in words(figure)
    for suffix in ("svg", "pdf", "json", "html"):
        figures[2].save(tmp_path / f"a.{suffix}")
    assert "sample: <i>s 0</i>" in "".join(etree.parse(tmp_path / "a.svg").getroot().itertext())
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "<i>s" not in page and "x</script>" not in page and "\\u003ci\\u003es 0" in page
    assert not html.fromstring(page).xpath("//script[@src]")


def test_an_engine_that_dies_is_replaced(tree, tmp_path):
    figure = through_vega(gt.plot.histograms(tree, ["CD4"]))
    engine._engine().kill()
    with pytest.raises(gt.GatingError, match="Vega, which stopped"):
        figure.save(tmp_path / "a.svg")
    assert not list(tmp_path.iterdir()) and "CD4" in words(figure)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a limit on virtual memory")
def test_a_limit_on_virtual_memory_takes_neither_results_nor_figures(tmp_path):
    program = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (16 << 30, 16 << 30))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
import gtwidgets as gt
from gtwidgets.cli import main
study = gt.simulate(cells=500)
figure = gt.plot.histograms(study, ["m7"])
for suffix in ("svg", "png", "pdf"):
    figure.save(f"plain.{suffix}")
figure.properties(width=900).save("wide.html")
assert any("svg" in kind or "vegalite" in kind for kind in figure.properties(width=900)._repr_mimebundle_())
main(["run", str(gt.write_study(study, "study")), "--case", "case", "--control", "control"])
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert {"plain.svg", "plain.png", "plain.pdf", "wide.html"} < {path.name for path in tmp_path.iterdir()}
    assert (tmp_path / "results/gates.wsp").exists() and (tmp_path / "results/nodes.csv").exists()
    assert b"<svg" in (tmp_path / "results/report.html").read_bytes()
