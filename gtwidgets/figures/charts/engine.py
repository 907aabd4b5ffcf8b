"""Vega, in a process of its own.

Its JavaScript engine aborts the whole process when it cannot reserve memory, as under ``ulimit -v``.
That must never be the process that holds a user's results. This file is also that other process's program.
"""

import atexit
import json
import subprocess
import sys
import threading
from functools import cache
from typing import Any

_LOCK = threading.Lock()


class EngineStopped(Exception):
    """Vega's process ended before it had drawn."""


def vega_svg(spec: dict[str, Any]) -> str:
    """Draw a Vega-Lite specification. One that Vega refuses raises ValueError."""
    return _ask("vegalite_to_svg", spec)


@cache
def vega_script() -> str:
    """The JavaScript with which a page draws specifications itself."""
    return _ask("javascript_bundle")


def _ask(function: str, *arguments: Any) -> str:
    request = json.dumps([function, arguments])
    with _LOCK:
        engine = _engine()
        try:
            print(request, file=engine.stdin, flush=True)
            answer = json.loads(engine.stdout.readline())
        except (OSError, json.JSONDecodeError) as error:
            _stop()
            raise EngineStopped from error
        except KeyboardInterrupt:  # or the next figure would get this one's answer
            _stop()
            raise
    if "error" in answer:
        raise ValueError(answer["error"])
    return answer["text"]  # type: ignore[no-any-return]


@cache
def _engine() -> Any:
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [sys.executable, "-P", __file__], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
    )


@atexit.register
def _stop() -> None:
    if _engine.cache_info().currsize:
        engine = _engine()
        _engine.cache_clear()
        engine.kill()
        engine.communicate()


def _serve() -> None:
    import vl_convert

    for request in sys.stdin:
        function, arguments = json.loads(request)
        try:
            answer = {"text": getattr(vl_convert, function)(*arguments)}
        except ValueError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve()
