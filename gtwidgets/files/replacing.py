"""The one rule for every writer: replace only what we can show that we wrote there, and never an input.

Files are written in a scratch folder, checked against what they would replace, and then all moved. A run or
an export also removes what the last one at that path made and it does not, lest that pass for a new result.
"""

import errno
import filecmp
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from gtwidgets.errors import GatingError, remedy
from gtwidgets.files import receipts
from gtwidgets.files.names import PathLike
from gtwidgets.files.scratch import files_in, is_scratch, scratch_folder, sweep, without_scratch

Move = tuple[Path, Path]


def staged(
    path: PathLike, *, inputs: Iterable[Path] = (), overwrite: bool = False
) -> AbstractContextManager[Path]:
    """Yield a scratch path of the same name, and move it to ``path`` if the block succeeds.

    Files and folders that the block writes beside it move along. ``overwrite`` is the user's leave to replace
    files that are not ours. ``inputs`` are the files that the content came from, as in ``study.inputs``.
    """
    return Delivery(path, inputs, "replace" if overwrite else "refuse").staging()


class Delivery:
    """One write of a ``main`` file and those that come with it.

    ``others`` says what becomes of a file in the way that is not ours. A write in a ``series``, such as
    "export", removes the other files of the last one there, but for those still ``needed``. Files are not
    ours after a write of ``data``, so that nothing replaces them unasked.

    Afterwards, ``written`` has the new files, and ``set_aside`` the renamed ones.
    """

    def __init__(
        self,
        main: PathLike,
        inputs: Iterable[Path] = (),
        others: Literal["refuse", "replace", "set aside"] = "refuse",
        *,
        series: str | None = None,
        data: bool = False,
        needed: Callable[[Path], bool] = lambda path: False,
    ) -> None:
        self.main, self._others, self._needed = Path(main).expanduser(), others, needed
        self._series, self._data = series, data
        self._inputs = {_identity(path) for path in inputs} - {None}
        self.written: list[Path] = []
        self.set_aside: list[Move] = []

    def is_input(self, path: Path) -> bool:
        return _identity(path) in self._inputs

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield the scratch path of ``main``."""
        folder = self.main.parent
        if is_scratch(folder):  # part of a larger write, which applies the rule and words the errors
            folder.mkdir(parents=True, exist_ok=True)
            with scratch_folder(folder) as scratch:
                try:
                    yield scratch / self.main.name
                except OSError as error:
                    error.filename = error.filename or str(self.main)
                    raise
                for file in files_in(scratch):
                    _move(file, folder / file.relative_to(scratch))
            return
        made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            sweep(folder)
            with scratch_folder(folder) as scratch:
                yield scratch / self.main.name
                self._deliver(scratch)
        except OSError as error:
            raise _unwritable(error, self.main) from error
        finally:
            for path in made:
                with suppress(OSError):  # it holds files unless the write failed
                    path.rmdir()

    def _deliver(self, scratch: Path) -> None:
        checksums = {} if self._data else checksums_in(scratch)
        places = {file: self.main.parent / file.relative_to(scratch) for file in files_in(scratch)}
        moves = [(new, place) for new, place in places.items() if self._make_way(new, place)]
        earlier = receipts.written_with(self.main, self._series) if self._series else []
        stale = [path for path in set(earlier).difference(places.values()) if self._is_removable(path)]
        if len(moves) == 1 and not stale and not self.set_aside:
            _move(*moves[0])
        else:
            self._move_all(moves, stale)
        receipts.record(self.main, self._series, checksums)
        self.written = list(places.values())
        for path in stale:
            _remove_empty_folders(path.parent, self.main.parent)

    def _make_way(self, new: Path, place: Path) -> bool:
        """Whether a new file is to move to its place. Raises if what lies there must stay."""
        if place.is_dir():
            raise GatingError(f"{place} is a folder. Choose another name.")
        if not place.exists():
            return True
        same = filecmp.cmp(new, place, shallow=False)
        if self.is_input(place):
            if same:
                return False
            raise GatingError(f"{place} is one of the inputs, and is never replaced. Choose another name.")
        if same or self._others == "replace" or not place.stat().st_size or receipts.is_ours(place):
            return True
        if self._others == "refuse":
            raise GatingError(
                f"{place} already exists and may hold your own work. "
                + remedy("Choose another name, delete that file, or pass {}.", overwrite=True)
            )
        self.set_aside.append((place, _free_name(place)))
        return True

    def _is_removable(self, path: Path) -> bool:
        return not self.is_input(path) and receipts.is_ours(path) and not self._needed(path)

    def _move_all(self, moves: list[Move], stale: list[Path]) -> None:
        """If one file cannot move, as when a spreadsheet has it open, the others go back."""
        with scratch_folder(self.main.parent) as waste, ExitStack() as undo:
            leaving = [*stale, *(place for _, place in moves if place.exists())]
            exits = {path: waste / str(n) for n, path in enumerate(leaving)} | dict(self.set_aside)
            for source, destination in [*exits.items(), *moves]:
                _move(source, destination)
                undo.callback(destination.replace, source)
            undo.pop_all()


def checksums_in(folder: Path) -> receipts.Checksums:
    return {file.relative_to(folder).as_posix(): receipts.checksum(file) for file in files_in(folder)}


def _identity(path: Path) -> object:
    """The same for every spelling of a file's path and every link to it. None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def _move(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    source.replace(destination)


def _free_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def _remove_empty_folders(folder: Path, top: Path) -> None:
    with suppress(OSError):
        while folder != top:
            folder.rmdir()
            folder = folder.parent


def _unwritable(error: OSError, main: Path) -> GatingError:
    """The system's error, under the user's path in place of the scratch folder's."""
    named = without_scratch(Path(error.filename)) if isinstance(error.filename, str) else main
    place = named if main.parent.absolute() in named.absolute().parents else main
    cause = os.strerror(error.errno) if error.errno else "the system refused"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return GatingError(f"Cannot write {place}: {cause}. Free some space, or choose another place.")
    if isinstance(error, PermissionError) and os.path.lexists(place):
        return GatingError(
            f"Cannot write {place}: {cause}. Close it in other programs, or choose another place."
        )
    return GatingError(f"Cannot write {place}: {cause}. Choose another place.")
