"""Self-contained HTML pages from the templates beside this file. Every value is escaped."""

from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2

from gtwidgets.gates import value_for
from gtwidgets.interchange.signature import MARKUP_ENDING
from gtwidgets.study.study import Study
from gtwidgets.views import style
from gtwidgets.views.labels import number_text, percent_text, range_text


def page(template: str, **values: Any) -> bytes:
    """Fill a template that extends page.html, and sign it as ours."""
    return _environment().get_template(template).render(values).encode(errors="replace") + MARKUP_ENDING


def threshold_rows(study: Study, markers: list[str]) -> list[dict[str, Any]]:
    """What the ``thresholds`` macro shows."""
    estimates = study.estimate(name for name in markers if name not in study.given)
    return [
        {
            "marker": name,
            "channel": study.panel.find(name).channel,
            "value": range_text([value_for(cut, sample) for sample in study.names]),
            "estimate": estimates.get(name),
        }
        for name, cut in study.cuts(markers).items()
    ]


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gtwidgets.figures.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent_text, number=number_text, whole="{:,.0f}".format)
    environment.globals.update(style=style, version=version("gtwidgets"))
    return environment
