"""Proof that we wrote a file at its place, and that nobody has changed it since.

Receipts lie in the user's state folder, so that they work for any format and clutter no results. One that is
lost only makes us ask before we replace the file.
"""

import hashlib
import io
import json
import os
import zlib
from contextlib import suppress
from pathlib import Path

import platformdirs

Checksums = dict[str, str]  # by each file's path inside a folder, with forward slashes

_BLOCK_BYTES = 1 << 18
_in_memory: dict[Path, Checksums] = {}  # stands in where the home folder cannot be written


def checksum(content: Path | bytes) -> str:
    """It has only to notice an edit, and is several times as quick as a cryptographic one."""
    crc = 0
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
        while block := file.read(_BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
        return f"{file.tell()}-{crc:08x}"


def is_ours(path: Path) -> bool:
    """Whether a file is just as we left it at this path."""
    known = _load(path, "file").get("")
    return known is not None and not path.is_symlink() and path.is_file() and known == checksum(path)


def written_with(main: Path, series: str) -> list[Path]:
    """The files of the last write to ``main`` in a series, whatever has become of them."""
    return [main.parent / name for name in _load(main, series)]


def record(main: Path, series: str | None, checksums: Checksums) -> None:
    """Note the files of one write, by their paths from the folder of ``main``."""
    for name, value in checksums.items():
        _store(main.parent / name, "file", {"": value})
    if series:
        _store(main, series, checksums)


def _receipt(path: Path, kind: str) -> Path:
    place = os.path.normcase(path.parent.resolve() / path.name)
    name = hashlib.sha256(os.fsencode(place)).hexdigest()[:32]
    return platformdirs.user_state_path("gtwidgets", appauthor=False) / "receipts" / f"{name}.{kind}"


def _load(path: Path, kind: str) -> Checksums:
    receipt = _receipt(path, kind)
    with suppress(OSError, ValueError):
        return _in_memory.get(receipt) or json.loads(receipt.read_bytes())
    return {}


def _store(path: Path, kind: str, checksums: Checksums) -> None:
    if _load(path, kind) == checksums:
        return  # to replace a file can take a millisecond
    receipt = _receipt(path, kind)
    _in_memory[receipt] = checksums
    with suppress(OSError):
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.write_text(json.dumps(checksums), "ascii")
        _in_memory.pop(receipt, None)
