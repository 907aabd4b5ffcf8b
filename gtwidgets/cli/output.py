"""A folder of results, which is written whole or not at all."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from gtwidgets.errors import GatingError, GatingWarning, listing, suggestion
from gtwidgets.exporting import export, formats
from gtwidgets.files import staged
from gtwidgets.gates import Gate
from gtwidgets.interchange.signature import is_signed
from gtwidgets.study.study import Study

REPORT = "report.html"
_GATES = "gates"
_USUAL_FORMATS = ("wsp", "xml")


class Output:
    """Making one checks, before any work, that it can take some ``files`` and the gates' exports.

    ``inputs`` are the paths that the command reads. They are never replaced.
    """

    def __init__(
        self,
        folder: Path,
        files: Iterable[str],
        more_formats: Iterable[str],
        overwrite: bool,
        inputs: Iterable[Path | None],
    ) -> None:
        self.folder, self._overwrite = folder.expanduser(), overwrite
        self._inputs = {path.expanduser().resolve() for path in inputs if path}
        known = formats()
        wanted = dict.fromkeys([*_USUAL_FORMATS, *(name.lower().lstrip(".") for name in more_formats)])
        for name in wanted.keys() - known.keys():
            raise GatingError(f"There is no format {name!r}. {suggestion(name, known)}")
        self._formats = [known[name] for name in wanted]
        self.written: list[str] = []

        place = self.folder.absolute()
        nearest = next(path for path in (place, *place.parents) if os.path.lexists(path))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            cause = "you may not write there" if nearest.is_dir() else f"{nearest} is not a folder"
            raise GatingError(f"Cannot write results to {self.folder}: {cause}. Choose another --out.")
        if self.folder.resolve() in self._inputs:
            raise GatingError(
                f"{self.folder} is the study's own folder. Choose another --out, such as one inside it."
            )
        self._check([REPORT, *files, *(f"{_GATES}.{name}" for name in wanted)])

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a scratch folder, whose files move into place if the block succeeds."""
        made = [path for path in (self.folder, *self.folder.parents) if not os.path.lexists(path)]
        try:
            with staged(self.folder / REPORT) as report:
                yield report.parent
                files = [file for file in report.parent.rglob("*") if file.is_file()]
                self._check(file.relative_to(report.parent) for file in files)
                self.written = sorted(file.name + "/" * file.is_dir() for file in report.parent.iterdir())
        except BaseException:
            with suppress(OSError):
                for path in made:
                    path.rmdir()
            raise
        if self._overwrite:  # gates of an earlier run must not pass for this one's
            for old in self.folder.glob(f"{_GATES}[._]*"):
                if (
                    old.name not in self.written
                    and old.is_file()
                    and old.resolve() not in self._inputs
                    and is_signed(old)
                ):
                    old.unlink()

    def export(self, gates: Sequence[Gate], study: Study, scratch: Path, **options: Any) -> None:
        """Write gates in each format, with those of the options that it takes."""
        for kind in self._formats if gates else ():
            taken = {name: value for name, value in options.items() if name in kind.options}
            write = partial(export, gates, study, scratch / f"{_GATES}.{kind.name}", overwrite=True)
            try:
                write(**taken)
            except GatingError as error:
                # Nobody asked for the gates to go into the study's own workspace, so a new one will do.
                if not study.origin or taken.pop("into", None) is not study.origin.workspace:
                    raise
                note = (
                    "The gates are in a new workspace, as they do not fit into yours. (" + error.message + ")"
                )
                warnings.warn(note, GatingWarning, stacklevel=1)
                write(**taken)

    def summary(self) -> str:
        """Where the results went."""
        named = [name for name in self.written if not name.endswith(".fcs")]
        others = len(self.written) - len(named)
        return f"Wrote to {self.folder}: {listing(named)}" + (f", and {others} FCS files." if others else ".")

    def _check(self, names: Iterable[str | Path]) -> None:
        taken = [path for name in names if os.path.lexists(path := self.folder / name)]
        for path in taken:
            if path.resolve() in self._inputs or path.is_dir():
                cause = "a folder" if path.is_dir() else "one of this run's inputs"
                raise GatingError(f"{path} is {cause}, and is never replaced. Choose another --out.")
        if taken and not self._overwrite:
            raise GatingError(
                f"{self.folder} already holds {listing((path.name for path in taken), 5)}. "
                "Choose another --out, or add --overwrite to replace them."
            )
