"""Hidden folders in which files are written before they move into place."""

import os
import re
import secrets
import shutil
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from gtwidgets.files.names import PathLike

_COMPUTER = f"{zlib.crc32(socket.gethostname().encode()):08x}"
_NAME = re.compile(r"\.gtwidgets-(?P<computer>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{6}")
_ABANDONED_SECONDS = 24 * 3600


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A new folder inside ``parent``, which is deleted afterwards.

    A TemporaryDirectory is open to its owner alone, and on Windows the files that leave it stay so.
    """
    folder = parent / f".gtwidgets-{_COMPUTER}-{os.getpid()}-{secrets.token_hex(3)}"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def is_scratch(path: Path) -> bool:
    return any(_NAME.fullmatch(part) for part in path.parts)


def final_place(path: PathLike) -> Path:
    """Where a path in a scratch folder will end up."""
    return without_scratch(Path(path).resolve())


def without_scratch(path: Path) -> Path:
    return Path(*(part for part in path.parts if not _NAME.fullmatch(part)))


def sweep(parent: Path) -> None:
    """Delete the scratch folders of processes that were killed."""
    for folder in parent.glob(".gtwidgets-*"):
        with suppress(OSError):
            if _is_abandoned(folder):
                shutil.rmtree(folder)


def _is_abandoned(folder: Path) -> bool:
    if not (owner := _NAME.fullmatch(folder.name)):
        return False
    if owner["computer"] == _COMPUTER and not psutil.pid_exists(int(owner["process"])):
        return True
    touched = max(path.stat().st_mtime for path in (folder, *folder.rglob("*")))
    return time.time() - touched > _ABANDONED_SECONDS
