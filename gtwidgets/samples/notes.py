"""What was assumed or skipped while a study was read."""

import sys
import traceback
import warnings

from gtwidgets.errors import GatingWarning


class Notes(list[str]):
    """Sentences for `Study.notes`. Those that could change a result also warn, once reading succeeds."""

    def __init__(self) -> None:
        super().__init__()
        self._doubts: list[str] = []

    def add(self, sentence: str) -> None:
        self.append(sentence)

    def warn(self, sentence: str) -> None:
        self.append(sentence)
        self._doubts.append(sentence)

    def announce(self) -> None:
        modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
        caller = next((n for n, name in enumerate(modules, 1) if not name.startswith("gtwidgets.")), 1)
        while self._doubts:
            warnings.warn(self._doubts.pop(0), GatingWarning, stacklevel=caller)
