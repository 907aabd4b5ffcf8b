"""What every explorer shares: the line to the browser, a lock, visible errors and a picture."""

import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import anywidget
import traitlets

from gtwidgets.errors import GatingError, GatingWarning
from gtwidgets.tasks import reporting
from gtwidgets.views import style
from gtwidgets.widgets.wording import explained, in_controls

Panel = dict[str, Any]
_STATIC = Path(__file__).parent / "static"
_PROGRESS_SECONDS = 0.25
_PALETTE = {
    "case": style.CASE_COLOUR,
    "control": style.CONTROL_COLOUR,
    "entropy": list(style.ENTROPY_COLOURS),
    "density": list(style.DENSITY_COLOURS),
}


class Download(NamedTuple):
    """A file for the browser to save. The kernel may be on another machine, so it writes none itself."""

    name: str
    content: bytes


def panel() -> Any:
    """A trait that holds what one view draws: plain values, and arrays as bytes."""
    return traitlets.Dict().tag(sync=True)


class LiveWidget(anywidget.AnyWidget):
    """A widget whose browser side only draws panels and makes requests.

    A request named ``x`` calls ``_do_x(**arguments)``, and then whatever `_panels` yields is sent in one
    message. ``requests`` holds all that are not yet answered, since a front end may merge updates.
    A ``quiet`` one is the browser's own idea, and leaves the last error or notice in sight.
    """

    _esm, _css = _STATIC / "index.js", _STATIC / "index.css"
    _ipython_display_ = None  # ipywidgets 7 would display through this, and leave out the picture

    app = traitlets.Unicode().tag(sync=True)  # a name in js/index.tsx
    palette = traitlets.Dict(_PALETTE).tag(sync=True)
    requests: Any = traitlets.List().tag(sync=True, echo_update=False)
    answered = traitlets.Int(0).tag(sync=True)
    error = traitlets.Unicode().tag(sync=True)
    notice = traitlets.Unicode().tag(sync=True)  # a request's warnings, which would reach no cell
    spoken = traitlets.Int(0).tag(sync=True)  # the request that ``error`` and ``notice`` are about
    progress = panel()

    def __init__(self, app: str, lock: Any = None) -> None:
        # JupyterLab may run a handler on one thread while a cell uses the widget on another.
        self._lock = lock or threading.RLock()
        self._reported = 0.0
        super().__init__(app=app)

    def _panels(self) -> Iterator[tuple[str, Panel]]:
        """The panels that are in sight, under their traits' names."""
        raise NotImplementedError

    def _picture(self) -> str | None:
        """An SVG for readers of a saved notebook."""
        return None

    def _perform(self, action: str, arguments: dict[str, Any]) -> Any:
        return getattr(self, f"_do_{action}")(**arguments)

    def _redraw(self, **state: Any) -> None:
        """Send the panels. If one fails, those before it are still sent, with the reason."""
        with _notices() as notices:
            try:
                for name, content in self._panels():
                    state[name] = content
            except (Exception, KeyboardInterrupt) as error:
                state["error"] = state.get("error") or self._explain(error)
        if notices:
            state["notice"] = " ".join([state.get("notice", ""), *notices]).strip()
        if "answered" not in state:  # a call from Python
            state.setdefault("error", "")
        elif "error" in state or "notice" in state:
            state["spoken"] = state["answered"]
        self._publish(state)

    def _publish(self, state: dict[str, Any]) -> None:
        with self.hold_sync():
            self.progress = {}
            for name, value in state.items():
                setattr(self, name, value)

    @traitlets.observe("requests")
    def _answer(self, change: Any) -> None:
        with self._lock, reporting(self._report):
            for request in change["new"]:
                if request["id"] > self.answered:
                    self._serve(request)

    def _serve(self, request: dict[str, Any]) -> None:
        self._reported, message = time.monotonic(), ""
        with _notices() as notices:
            try:
                self._reply(request["id"], self._perform(request["action"], request["arguments"]))
            except (Exception, KeyboardInterrupt) as error:
                message = self._explain(error)
        if message or notices or not request.get("quiet"):
            self._redraw(answered=request["id"], error=message, notice=" ".join(notices))
        else:
            self._redraw(answered=request["id"])

    def _reply(self, request: int, reply: Any) -> None:
        if isinstance(reply, Download):
            self.send({"id": request, "file": reply.name}, [reply.content])
        elif reply is not None:
            self.send({"id": request, "reply": reply})

    def _report(self, label: str, done: int, total: int) -> None:
        if time.monotonic() - self._reported > _PROGRESS_SECONDS:
            self._reported, self.progress = time.monotonic(), {"label": label, "share": done / total}

    def _explain(self, error: BaseException) -> str:
        if not isinstance(error, GatingError | KeyboardInterrupt):
            self.log.error("The explorer failed.", exc_info=error)
        return explained(error)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        bundle = super()._repr_mimebundle_(**options)
        with self._lock:
            if bundle and (picture := self._picture()):
                bundle[0]["image/svg+xml"] = picture
        return bundle


@contextmanager
def _notices() -> Iterator[list[str]]:
    """Gather our warnings, in the explorer's words, once the block ends. Others are not the user's affair."""
    notices: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=GatingWarning) as caught:
        yield notices
    ours = (in_controls(note.message) for note in caught or () if note.category is GatingWarning)
    notices += dict.fromkeys(ours)
