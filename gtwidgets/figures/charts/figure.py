"""Altair charts that show in a notebook and save with no network."""

import json
from contextlib import suppress
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any, Self

import altair as alt
import vl_convert

from gtwidgets.errors import GatingError, listing
from gtwidgets.figures.charts.engine import EngineStopped, vega_script, vega_svg
from gtwidgets.figures.charts.parts import Picture
from gtwidgets.figures.charts.svg import svg
from gtwidgets.figures.charts.vega_lite import APART, Spec, themed, vega_lite
from gtwidgets.files import PathLike, staged

_FORMATS = ("svg", "png", "pdf", "html", "json")
_NO_ENGINE = (
    "A restyled figure is drawn by Vega, which stopped. It cannot run under a limit on virtual memory "
    "(ulimit -v). Save the figure as .html, which the browser draws, or without restyling it."
)
# The menu's other entries would paste the specification into a page as HTML, or send it to a website.
_EMBEDDING = {
    "renderer": "svg",
    "actions": {"export": True, "source": False, "compiled": False, "editor": False},
}
_PAGE = """<!doctype html>
<meta charset="utf-8">
<title>Figure</title>
<script>{vega}</script>
<div id="figure"></div>
<script>vegaEmbed("#figure", {spec}, {options});</script>
"""


class Figure(alt.TopLevelMixin):
    """An Altair chart under our theme. Figures that are joined with ``|``, ``&`` or ``+`` stay figures.

    Until it is changed, it is drawn straight from the Picture that it was made of, which is far quicker.
    """

    def properties(self, **settings: Any) -> Self:
        """Set the ``title``, ``width``, ``height`` and so on. Several plots share a width or a height."""
        sizes: Spec = {side: settings.pop(side) for side in ("width", "height") if side in settings}
        return _resized(super().properties(**settings), sizes)  # type: ignore[no-any-return]

    def to_dict(self, *args: Any, **options: Any) -> Spec:
        spec = super().to_dict(*args, **options)
        if "datasets" in spec:
            spec["datasets"] = {
                name: list(rows) if isinstance(rows, tuple) else rows
                for name, rows in spec["datasets"].items()
            }
        return themed(spec) if "$schema" in spec else spec  # only the outermost chart may have a theme

    def to_html(self, *args: Any, inline: bool = False, **options: Any) -> str:  # type: ignore[override]
        """A page with tooltips. An ``inline`` one needs no network, if Vega can run here to pack it."""
        if inline:
            with suppress(EngineStopped):
                spec = json.dumps(self.to_dict(validate=False), cls=_InsideScript)
                return _PAGE.format(vega=vega_script(), spec=spec, options=json.dumps(_EMBEDDING))
        safe: Spec = {"json_kwds": {"cls": _InsideScript}, "embed_options": _EMBEDDING}
        return super().to_html(*args, **options | safe)

    def save(self, fp: PathLike, format: Any = None, *, overwrite: bool = False, **options: Any) -> None:  # type: ignore[override]
        """Write .svg, .pdf, .png (at 300 pixels an inch unless ``ppi`` is given), .html or .json."""
        kind = format or Path(fp).suffix.lower().lstrip(".")
        if kind not in _FORMATS:
            raise GatingError(
                f"Cannot save a figure as {str(fp)!r}. End its name in one of: {listing(_FORMATS)}."
            )
        try:
            content = self._content(kind, **options)
        except EngineStopped as error:
            raise GatingError(_NO_ENGINE) from error
        with staged(fp, overwrite=overwrite) as scratch:
            scratch.write_bytes(content)

    def _content(self, kind: str, ppi: float = 300, scale_factor: float = 1, **options: Any) -> bytes:
        if kind == "html":
            return self.to_html(**{"inline": True} | options).encode()
        if kind == "json":
            return self.to_json().encode()
        if kind == "png":
            return vl_convert.svg_to_png(self._svg(), scale_factor, ppi)
        return vl_convert.svg_to_pdf(self._svg()) if kind == "pdf" else self._svg().encode()

    def _svg(self) -> str:
        picture = _picture_of(self)
        return svg(picture) if picture else vega_svg(self.to_dict(validate=False))

    def _repr_mimebundle_(self, *args: Any, **options: Any) -> dict[str, Any]:
        try:
            return {"image/svg+xml": self._svg(), "text/plain": "<Figure>"}
        except EngineStopped:  # JupyterLab and VS Code have a Vega of their own
            return {
                "application/vnd.vegalite.v5+json": self.to_dict(validate=False),
                "text/plain": _NO_ENGINE,
            }

    def __or__(self, other: Any) -> "Figure":  # type: ignore[override]
        return _joined(alt.hconcat, self, other, columns=2)

    def __and__(self, other: Any) -> "Figure":  # type: ignore[override]
        return _joined(alt.vconcat, self, other, columns=1)

    def __add__(self, other: Any) -> "Figure":  # type: ignore[override]
        return _as_figure(alt.layer(self, other))  # type: ignore[arg-type]


class _InsideScript(json.JSONEncoder):
    """JSON in which no text can end the script that holds it."""

    def encode(self, value: Any) -> str:
        return super().encode(value).replace("<", "\\u003c").replace(">", "\\u003e")


def figure(picture: Picture) -> Figure:
    """The Altair chart of a picture."""
    return _remembering(_as_figure(_chart(vega_lite(picture))), picture)


def _chart(spec: Spec) -> Any:
    """Like Altair's from_dict, which takes seconds to try every part against the schema."""
    for key, kind in (("layer", alt.LayerChart), ("concat", alt.ConcatChart)):
        if key in spec:
            chart = kind(**{name: value for name, value in spec.items() if name != key})
            chart[key] = [_chart(part) for part in spec[key]]
            return chart
    encoding = _no_encoding().copy(deep=False)
    for channel, definition in spec["encoding"].items():
        encoding[channel] = definition
    return alt.Chart(**spec | {"encoding": encoding})


@cache
def _no_encoding() -> Any:
    return alt.FacetedEncoding()


def _as_figure(chart: Any) -> Figure:
    """Altair makes a copy by calling the chart's class, so each kind of chart needs a Figure of its own."""
    return _figure_class(chart.__class__)(**chart._kwds)  # type: ignore[no-any-return]


@cache
def _figure_class(kind: type) -> type:
    return kind if issubclass(kind, Figure) else type(kind.__name__, (Figure, kind), {})


def _joined(join: Any, first: Figure, second: Any, columns: int) -> Figure:
    both = _as_figure(join(first, second).resolve_scale(**APART))
    left, right = _picture_of(first), _picture_of(second)
    return _remembering(both, Picture([left, right], columns=columns, spacing=20)) if left and right else both


def _remembering(made: Figure, picture: Picture) -> Figure:
    vars(made)["_origin"] = (picture, _contents(made))  # Altair's methods make copies, which lack this
    return made


def _picture_of(chart: Any) -> Picture | None:
    """The picture that a chart was made of, unless the chart or Altair's theme has been changed since."""
    picture, contents = vars(chart).get("_origin", (None, None))
    return picture if picture and alt.theme.active == "default" and contents == _contents(chart) else None


def _contents(part: Any) -> Any:
    """A copy of all that is set in a chart. Tables of data count as the same until they are replaced."""
    if isinstance(part, alt.SchemaBase):
        return {key: _contents(value) for key, value in part._kwds.items() if value is not alt.Undefined}
    if isinstance(part, dict):
        return {key: _contents(value) for key, value in part.items()}
    if isinstance(part, list):
        return list(map(_contents, part))
    return part if isinstance(part, str | int | float | tuple | None) else id(part)


def _resized(chart: Any, sizes: dict[str, Any]) -> Any:
    """A chart whose plots together are as wide or as high as asked."""
    key = next((key for key in ("concat", "hconcat", "vconcat") if key in chart._kwds), None)
    resized = chart.copy(deep=False)
    if key is None:
        for side, size in sizes.items():
            resized[side] = size
        return resized
    for side, size in sizes.items():
        if not isinstance(size, Real):
            raise GatingError(f"Give the {side} of a figure with several plots in pixels, not as {size!r}.")
    shares = {side: size / _extent(chart, side) for side, size in sizes.items()}
    resized[key] = [
        _resized(part, {side: round(share * _extent(part, side)) for side, share in shares.items()})
        for part in chart[key]
    ]
    return resized


def _extent(chart: Any, side: str) -> float:
    """The width or the height of a chart's plots, without their axes."""
    settings = {key: value for key, value in chart._kwds.items() if value is not alt.Undefined}
    parts = settings.get("concat") or settings.get("hconcat") or settings.get("vconcat")
    if not parts:
        return size if isinstance(size := settings.get(side), int | float) else 300
    columns = 1 if "vconcat" in settings else settings.get("columns", len(parts))
    extents = [_extent(part, side) for part in parts]
    rows = [extents[start : start + columns] for start in range(0, len(parts), columns)]
    return max(map(sum, rows)) if side == "width" else sum(map(max, rows))
