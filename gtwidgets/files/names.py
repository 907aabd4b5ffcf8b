"""File names from users' text."""

import os
import re
from collections.abc import Iterable

PathLike = str | os.PathLike[str]
_STEM_BYTES = 100
_DEVICE = re.compile(r"(?i)(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))")  # names that Windows reserves


def file_stems(names: Iterable[str]) -> list[str]:
    """File names without a suffix that are legal on every system, and differ even if case is ignored."""
    stems: dict[str, str] = {}
    for name in names:
        legal = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name).encode(errors="replace")[:_STEM_BYTES]
        stem = base = legal.decode(errors="ignore").strip(". ").lstrip("=+-@") or "_"
        if _DEVICE.match(base):
            stem = base = f"_{base}"
        copy = 1
        while stem.casefold() in stems:
            copy += 1
            stem = f"{base}_{copy}"
        stems[stem.casefold()] = stem
    return list(stems.values())
