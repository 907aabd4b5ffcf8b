"""The one error and the one warning that users meet."""

import difflib
import importlib
from collections.abc import Iterable
from numbers import Integral
from types import ModuleType


class GatingError(ValueError):
    """Something that the user can put right. The message names the value, the cause and the fix."""


class GatingWarning(UserWarning):
    """A result stands, but rests on something that the user should know."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """The sentence that follows "there is no such name": a near match, and the choices."""
    names = {option.casefold(): option for option in known}
    close = difflib.get_close_matches(name.casefold(), names, n=1, cutoff=0.7)
    guess = f"Did you mean {names[close[0]]!r}? " if close else ""
    return f"{guess}Choose from: {listing(names.values(), 60)}."


def check_whole(name: str, value: object, least: int, most: int | None = None) -> int:
    """Return a setting that must be a whole number in a range."""
    if isinstance(value, Integral) and least <= int(value) and (most is None or int(value) <= most):
        return int(value)
    allowed = f"of at least {least}" if most is None else f"from {least} to {most}"
    raise GatingError(f"{name} must be a whole number {allowed}, not {value!r}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise GatingError(
            f"This needs {module}, which is not installed. Run `pip install {module}`, "
            f"or install gtwidgets with its {extra!r} extra."
        ) from error
