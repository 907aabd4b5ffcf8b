"""The one error and the one warning that users meet, and the remedies that they carry.

Never write a Python argument into a message: the command line and the explorer show it too. Add a
`remedy`, which each interface words in its own way::

    raise GatingError(f"No {column} has both groups. " + remedy("Use {}.", within=None))
    notes.append("The groups overlap. " + remedy("Name those to compare with {}.", groups=...))
    raise GatingError(remedy("Leave them out with select().", command="Delete their rows in the sheet."))
    raise GatingError(setting_name("min_delta") + " must be a number.")

Python reads ``Use within=None.``, the command line ``Use --within none.``, the explorer its control.
The sum is a `Message`, a str that serves as an error, a warning or a note. Join it with ``+`` (an error's is
``error.message``): an f-string keeps only Python's wording. Interfaces show ``worded(message, interface)``.
"""

import difflib
import importlib
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from numbers import Integral
from types import ModuleType
from typing import Any


@dataclass(frozen=True)
class Setting:
    """An argument, under its Python name. ``value`` is ``...`` where the user is to choose one."""

    name: str
    value: object = ...

    def __str__(self) -> str:
        return f"{self.name}=" if self.value is ... else f"{self.name}={self.value!r}"


@dataclass(frozen=True)
class Interface:
    """Where a message is read. ``spell`` gives its words for a setting, or None if it has none."""

    name: str
    spell: Callable[[Setting], str | None]


@dataclass(frozen=True)
class Remedy:
    """A sentence with a ``{}`` for each setting, and other sentences for interfaces that need their own."""

    python: str
    sentence: str
    settings: tuple[Setting, ...] = ()
    own_sentences: dict[str, str] = field(default_factory=dict)

    def worded(self, interface: Interface) -> str:
        if interface.name in self.own_sentences:
            return self.own_sentences[interface.name]
        spellings = [interface.spell(setting) for setting in self.settings]
        return self.sentence.format(*spellings) if spellings and all(spellings) else self.python


class Message(str):
    """Text in Python's wording, which knows which of its ``parts`` are remedies."""

    parts: tuple[str | Remedy, ...]

    def __new__(cls, *parts: str | Remedy) -> "Message":
        message = super().__new__(cls, "".join(p.python if isinstance(p, Remedy) else p for p in parts))
        message.parts = parts
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other) if isinstance(other, str) else NotImplemented

    def __radd__(self, other: str) -> "Message":
        return Message(other, self) if isinstance(other, str) else NotImplemented


def remedy(
    sentence: str,
    /,
    *,
    command: str | None = None,
    explorer: str | None = None,
    prediction: str | None = None,
    report: str | None = None,
    **settings: object,
) -> Message:
    """What to do, with a ``{}`` for each of ``settings``. Keep users' text out of a sentence with settings.

    ``command``, ``explorer`` and ``prediction`` replace the whole sentence there, where no setting will do.
    ``report`` does so in a report, whichever of them wrote it.
    """
    named = tuple(Setting(name, value) for name, value in settings.items())
    sentences = {"command": command, "explorer": explorer, "prediction": prediction, "report": report}
    own = {name: text for name, text in sentences.items() if text is not None}
    return Message(Remedy(sentence.format(*named) if named else sentence, sentence, named, own))


def setting_name(name: str) -> Message:
    """An argument's bare name, such as min_events, which the command line calls --min-events."""
    return Message(Remedy(name, "{}", (Setting(name),)))


def worded(message: object, interface: Interface) -> str:
    """An error, a warning or a note as an interface shows it."""
    if isinstance(message, GatingError | GatingWarning) and len(message.args) == 1:
        message = message.args[0]
    if isinstance(message, Remedy):
        return message.worded(interface)
    if isinstance(message, Message):
        return "".join(worded(part, interface) for part in message.parts)
    return str(message)


def in_report(message: str) -> str:
    """A note for a report. Remedies without a sentence for one are still to be `worded`."""
    if not isinstance(message, Message):
        return message
    parts = (
        part.own_sentences.get("report", part) if isinstance(part, Remedy) else in_report(part)
        for part in message.parts
    )
    return Message(*parts)


class GatingError(ValueError):
    """Something that the user can put right. The message names the value, the cause and the fix."""

    @property
    def message(self) -> str:
        """The text with its remedies, to build another message on."""
        return self.args[0] if len(self.args) == 1 and isinstance(self.args[0], str) else str(self)


class GatingWarning(UserWarning):
    """A result stands, but rests on something that the user should know."""


def _format_warning(message: Any, category: type[Warning], *place: Any, **more: Any) -> str:
    """In a notebook, ours stand under the cell that raised them, and need no file's path."""
    if issubclass(category, GatingWarning) and "ipykernel" in sys.modules:
        return f"{category.__name__}: {message}\n"
    return _usual_format(message, category, *place, **more)


_usual_format, warnings.formatwarning = warnings.formatwarning, _format_warning  # type: ignore[assignment]

LEAVE_SAMPLES_OUT = remedy(
    "Leave them out with select().",
    command="Delete their rows in the sample sheet.",
    explorer="Untick them under Samples.",
)


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def as_list(given: object) -> list[Any]:
    """An argument that is one thing or several, as a list. A text is one thing."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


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
    raise GatingError(setting_name(name) + f" must be a whole number {allowed}, not {value!r}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise GatingError(
            f"This needs {module}, which is not installed. Run `pip install {module}`, "
            f"or install gtwidgets with its {extra!r} extra."
        ) from error
