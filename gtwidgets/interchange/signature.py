"""How our exports are marked. A workspace of ours may open copies of a study's files, by relative links."""

from pathlib import Path

# FlowJo writes a workspace anew when it saves one, so a file that was worked on there loses this ending.
MARKUP_ENDING = b"<!-- Exported by gtwidgets -->\n"
FCS_KEYWORD = "GTWIDGETS_EXPORT"


def is_signed(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(MARKUP_ENDING)))
        return file.read() == MARKUP_ENDING
