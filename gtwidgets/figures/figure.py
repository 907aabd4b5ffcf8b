"""Altair charts that show in a notebook and save with no network."""

from functools import cache
from pathlib import Path
from typing import Any

import altair as alt

from gtwidgets.errors import GatingError, listing
from gtwidgets.figures.render import Spec, themed, to_svg
from gtwidgets.files import PathLike, staged

_FORMATS = ("svg", "png", "pdf", "html", "json")
_APART: dict[str, Any] = dict.fromkeys(("color", "fill", "stroke", "size"), "independent")
_COMPOUND = {"layer": alt.LayerChart, "hconcat": alt.HConcatChart, "vconcat": alt.VConcatChart}


class Figure(alt.TopLevelMixin):
    """An Altair chart under our theme. Figures that are joined with ``|``, ``&`` or ``+`` stay figures."""

    def to_dict(self, *args: Any, **options: Any) -> Spec:
        spec = super().to_dict(*args, **options)
        return themed(spec) if "$schema" in spec else spec  # only the outermost chart may have a theme

    def save(self, fp: PathLike, format: Any = None, *, overwrite: bool = False, **options: Any) -> None:  # type: ignore[override]
        """Write .svg, .pdf, .png (at 300 pixels an inch unless ``ppi`` is given), .html or .json."""
        kind: Any = format or Path(fp).suffix.lower().lstrip(".")
        if kind not in _FORMATS:
            raise GatingError(
                f"Cannot save a figure as {str(fp)!r}. End its name in one of: {listing(_FORMATS)}."
            )
        defaults: dict[str, Any] = {"png": {"ppi": 300}, "html": {"inline": True}}.get(kind, {})  # type: ignore[assignment]
        with staged(fp, overwrite=overwrite) as scratch:
            super().save(scratch, kind, **defaults | options)

    def _repr_mimebundle_(self, *args: Any, **options: Any) -> dict[str, Any]:
        return {"image/svg+xml": to_svg(self.to_dict(validate=False)), "text/plain": "<Figure>"}

    def __or__(self, other: Any) -> "Figure":  # type: ignore[override]
        return figure(alt.hconcat(self, other).resolve_scale(**_APART))  # type: ignore[arg-type]

    def __and__(self, other: Any) -> "Figure":  # type: ignore[override]
        return figure(alt.vconcat(self, other).resolve_scale(**_APART))  # type: ignore[arg-type]

    def __add__(self, other: Any) -> "Figure":  # type: ignore[override]
        return figure(alt.layer(self, other))  # type: ignore[arg-type]


def figure(chart: Spec | alt.TopLevelMixin) -> Figure:
    """Make a `Figure` of a specification or of any Altair chart."""
    made: Any = _chart(chart) if isinstance(chart, dict) else chart.copy(deep=False)
    if not isinstance(made, Figure):
        object.__setattr__(made, "__class__", _figure_class(made.__class__))
    return made  # type: ignore[no-any-return]


def _chart(spec: Spec) -> Any:
    """Like Altair's from_dict, which takes seconds to try every part against the schema."""
    for key, kind in _COMPOUND.items():
        if key in spec:
            return kind(**spec | {key: [_chart(part) for part in spec[key]]})
    if "facet" in spec:
        return alt.FacetChart(**spec | {"spec": _chart(spec["spec"])})
    chart = alt.Chart(**spec)
    chart.encoding = alt.FacetedEncoding()
    for channel, definition in spec["encoding"].items():
        chart.encoding[channel] = definition
    return chart


@cache
def _figure_class(kind: type) -> type:
    return type(kind.__name__, (Figure, kind), {})
