"""Links to FCS files, in the forms that FlowJo writes and is reported to follow."""

import os
from pathlib import Path, PurePath
from urllib.parse import quote


def relative_link(file: Path, folder: Path | str) -> str:
    """Raises ValueError where no relative path leads, as to another drive."""
    return "file:" + quote(Path(os.path.relpath(file, folder)).as_posix())


def full_link(file: PurePath) -> str:
    """As ``file:/D:/data/a.fcs`` or, for a share, ``file:////server/share/a.fcs``."""
    path = quote(file.as_posix(), safe="/:")
    return f"file://{path}" if path.startswith("//") else f"file:/{path.lstrip('/')}"
