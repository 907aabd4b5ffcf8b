"""How an export is told from a user's own file, so that only the former is replaced unasked."""

from pathlib import Path

# FlowJo writes a workspace anew when it saves one, so a file that was worked on there loses this ending.
MARKUP_ENDING = b"<!-- Exported by gtwidgets -->\n"
FCS_KEYWORD = "GTWIDGETS_EXPORT"
_FCS_FRONT_BYTES = 1024


def is_signed(path: Path) -> bool:
    with path.open("rb") as file:
        front = file.read(_FCS_FRONT_BYTES)
        if front.startswith(b"FCS"):
            return FCS_KEYWORD.encode() in front
        file.seek(max(0, path.stat().st_size - len(MARKUP_ENDING)))
        return file.read() == MARKUP_ENDING
