"""Results that are kept for as long as their inputs stand."""

from collections.abc import Callable
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memo:
    """One value under each name, with the inputs that it was made from."""

    def __init__(self, earlier: "Memo | None" = None) -> None:
        self._entries: dict[str, tuple[object, Any]] = dict(earlier._entries) if earlier else {}

    def get(self, name: str, inputs: object, make: Callable[[], Value]) -> Value:
        """What ``make`` gives, made again only when the inputs have changed."""
        if name not in self._entries or self._entries[name][0] != inputs:
            self._entries[name] = (inputs, make())
        return self._entries[name][1]  # type: ignore[no-any-return]

    def latest(self, name: str) -> Any:
        """The last value under a name, whatever its inputs were, or None."""
        return self._entries[name][1] if name in self._entries else None
