"""Self-contained HTML pages from the templates beside this file. Every value is escaped."""

import warnings
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2
from markupsafe import Markup

from gtwidgets.errors import GatingWarning
from gtwidgets.figures.charts.parts import Picture
from gtwidgets.figures.charts.svg import svg
from gtwidgets.gates import value_for
from gtwidgets.interchange.signature import MARKUP_ENDING
from gtwidgets.study.study import Study
from gtwidgets.views import labels, style
from gtwidgets.views.labels import Labels, printable, range_text


def page(template: str, label: Labels, **values: Any) -> bytes:
    """Fill a template that extends page.html, and sign it as ours. Its filter ``label`` drops metals."""
    return _environment().get_template(template).render(values, labels=label).encode() + MARKUP_ENDING


def drawn(make: Callable[[], Picture]) -> Markup:
    """A picture for a page. One that fails, if only for want of memory, must not cost the results."""
    try:
        return Markup(svg(make()))
    except Exception as error:
        reason = f"A figure could not be drawn ({error!r})."
        warnings.warn(reason, GatingWarning, stacklevel=2)
        return Markup('<p class="caution">{}</p>').format(printable(reason))


def threshold_rows(study: Study, markers: list[str]) -> list[dict[str, Any]]:
    """What the ``thresholds`` macro shows."""
    doubts = study.doubts(markers)
    return [
        {
            "marker": name,
            "channel": study.panel.find(name).channel,
            "value": range_text([value_for(cut, sample) for sample in study.names]),
            "given": name in study.given,
            "doubt": doubts.get(name),
        }
        for name, cut in study.cuts(markers).items()
    ]


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gtwidgets.figures.reports"),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        label=jinja2.pass_context(lambda context, thing: context["labels"](thing)),
        percent=labels.percent_text,
        points=labels.points_text,
        number=labels.number_text,
        fixed=labels.fixed_text,
        whole=labels.count_text,
        p=labels.p_text,
        stars=labels.stars,
    )
    environment.globals.update(style=style, version=version("gtwidgets"))
    return environment
