"""The command line. Commands import what they need when they run, so that --help is quick."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from gtwidgets.cli.console import in_options
from gtwidgets.cli.demo import demo
from gtwidgets.cli.find_gate import find_gate
from gtwidgets.cli.predict import predict
from gtwidgets.cli.run import run
from gtwidgets.cli.template import template
from gtwidgets.errors import GatingError

_OBJECTS_A_COLLECTION = 500_000  # loading the libraries makes about so many, and hardly any is garbage

app = typer.Typer(
    name="gtwidgets",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (run, predict, find_gate, template, demo):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"gtwidgets {version('gtwidgets')}")
        raise typer.Exit


@app.callback()
def _gtwidgets(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the gates that tell groups of cytometry samples apart."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. What the user can put right ends it with one message and the status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe cannot take Greek marker names
    atexit.register(gc.freeze)  # or Python would take the libraries apart, for a tenth of a second
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # or its idle threads spin while libraries load
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handled = [stop for stop in stops if signal.getsignal(stop) == signal.SIG_DFL]  # nohup's choice stands
    for stop in handled:
        signal.signal(stop, _leave)
    try:
        app(arguments, prog_name="gtwidgets")
    except GatingError as error:
        print(f"Error: {in_options(error)}", file=sys.stderr)
        raise SystemExit(1) from None
    finally:
        for stop in handled:
            signal.signal(stop, signal.SIG_DFL)


def _leave(stop: int, frame: object) -> None:
    """End by an exception, so that a run that a scheduler terminates removes its scratch folder."""
    raise SystemExit(128 + stop)
