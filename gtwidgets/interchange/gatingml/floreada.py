"""Floreada's Gating-ML lists gates flat, and keeps their names and nesting in a block of its own."""

from typing import NoReturn

from gtwidgets.errors import GatingError
from gtwidgets.interchange.xml import Element, local_name

Place = tuple[str, str | None]  # a gate's name, and its parent's id


def floreada_places(root: Element, file: str) -> dict[str, Place] | None:
    """The place of each gate by its id, or None if the file is not Floreada's."""
    own = [element for element in root.iter("{*}*") if "floreada" in str(element.tag).casefold()]
    if not own:
        return None
    gates = dict.fromkeys(element for element in own if local_name(element) == "gate")
    places: dict[str, Place] = {}
    for gate in gates:
        parent = next((above.get("id") for above in gate.iterancestors() if above in gates), None)
        key = gate.get("id", "")
        place = gate.get("name") or key, parent
        if places.setdefault(key, place)[1] != parent:
            raise GatingError(
                f"In {file}, {place[0]} has different parents in different files. Save one file's gates."
            )
    return places


def unplaced() -> NoReturn:
    raise GatingError("Floreada's block does not say which population it lies in. Save the file again.")
