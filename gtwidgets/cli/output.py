"""A folder of results, which is written whole or not at all."""

import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from gtwidgets.errors import GatingError, GatingWarning, listing, suggestion
from gtwidgets.exporting import export, formats
from gtwidgets.files import receipts
from gtwidgets.files.replacing import Delivery, checksums_in
from gtwidgets.interchange.copies import opened_by_others
from gtwidgets.study.study import Study

REPORT = "report.html"
_GATES = "gates"
_SERIES = "run"
_USUAL_FORMATS = ("wsp", "xml")
# The report ends in a copy of the run's receipts, which stays with the folder on any computer.
_RECEIPT = re.compile(rb"\n<!-- gtwidgets wrote (\{.*\}) -->\n\Z")


class Output:
    """Making one checks, before any work, that it can take some ``files`` and the gates' exports.

    ``inputs`` are the paths on the command line. Neither they nor the study's files are ever replaced.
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
        self._inputs = [path.expanduser() for path in inputs if path]
        known = formats()
        wanted = dict.fromkeys([*_USUAL_FORMATS, *(name.lower().lstrip(".") for name in more_formats)])
        for name in wanted.keys() - known.keys():
            raise GatingError(f"There is no format {name!r}. {suggestion(name, known)}")
        self._formats = [known[name] for name in wanted]
        self._written: list[str] = []
        self._check_folder()
        self._check_names([REPORT, *files, *(f"{_GATES}.{name}" for name in wanted)])

    @contextmanager
    def writing(self, study: Study) -> Iterator[Path]:
        """Yield a scratch folder, whose files move into place if the block succeeds."""
        report = self.folder / REPORT
        needed = opened_by_others(self.folder / f"{_GATES}.wsp")
        delivery = Delivery(
            report, [*self._inputs, *study.inputs], "set aside", series=_SERIES, needed=needed
        )
        _adopt_receipts(report)
        with delivery.staging() as scratch:
            yield scratch.parent
            self._written = sorted(
                f"{path.name}/" if path.is_dir() else path.name for path in scratch.parent.iterdir()
            )
            _append_receipts(scratch)
        for old, new in delivery.set_aside:
            _note(f"{old} may hold your own work, so it is kept as {new.name}.")
        if left := [path.name for path in self._earlier_exports() if path not in delivery.written]:
            _note(f"{listing(left)} in {self.folder} is not from this run, and is left as it was.")

    def export(self, gates: Sequence[Any], study: Study, scratch: Path, **options: Any) -> None:
        """Write gates in each format, with those of the options that it takes."""
        for kind in self._formats if gates else ():
            taken = {name: value for name, value in options.items() if name in kind.options}
            write = partial(export, gates, study, scratch / f"{_GATES}.{kind.name}")
            try:
                write(**taken)
            except GatingError as error:
                # Nobody asked for the gates to go into the study's own workspace, so a new one will do.
                if not study.origin or taken.pop("into", None) is not study.origin.workspace:
                    raise
                _note(
                    "The gates are in a new workspace, as they do not fit into yours. (" + error.message + ")"
                )
                write(**taken)

    def summary(self) -> str:
        """Where the results went."""
        named = [name for name in self._written if not name.endswith(".fcs")]
        others = len(self._written) - len(named)
        return f"Wrote to {self.folder}: {listing(named)}" + (f", and {others} FCS files." if others else ".")

    def _earlier_exports(self) -> list[Path]:
        return [path for name in formats() if (path := self.folder / f"{_GATES}.{name}").is_file()]

    def _check_folder(self) -> None:
        place = self.folder.absolute()
        nearest = next(path for path in (place, *place.parents) if os.path.lexists(path))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            cause = "you may not write there" if nearest.is_dir() else f"{nearest} is not a folder"
            raise GatingError(f"Cannot write results to {self.folder}: {cause}. Choose another --out.")
        if self.folder.resolve() in map(Path.resolve, self._inputs):
            raise GatingError(
                f"{self.folder} is the study's own folder. Choose another --out, such as one inside it."
            )

    def _check_names(self, names: Iterable[str]) -> None:
        taken = [path for name in names if os.path.lexists(path := self.folder / name)]
        is_input = Delivery(self.folder / REPORT, self._inputs).is_input
        for path in taken:
            if is_input(path) or path.is_dir():
                cause = "a folder" if path.is_dir() else "one of this run's inputs"
                raise GatingError(f"{path} is {cause}, and is never replaced. Choose another --out.")
        if taken and not self._overwrite:
            raise GatingError(
                f"{self.folder} already holds {listing((path.name for path in taken), 5)}. "
                "Choose another --out, or add --overwrite to replace them."
            )


def _note(message: str) -> None:
    warnings.warn(message, GatingWarning, stacklevel=2)


def _append_receipts(report: Path) -> None:
    """The report's own checksum is that of the page above the receipts."""
    text = json.dumps(checksums_in(report.parent)).replace("<", r"\u003c").replace(">", r"\u003e")
    with report.open("ab") as file:
        file.write(f"\n<!-- gtwidgets wrote {text} -->\n".encode())


def _adopt_receipts(report: Path) -> None:
    """Take up the receipts of a run that was made in another folder, or by someone else."""
    with suppress(OSError, ValueError):
        content = report.read_bytes()
        if found := _RECEIPT.search(content):
            listed, inside = json.loads(found[1]), report.parent.resolve()
            checksums = {name: listed[name] for name in listed if inside in (inside / name).resolve().parents}
            if checksums.get(REPORT) == receipts.checksum(content[: found.start()]):
                checksums[REPORT] = receipts.checksum(content)
            receipts.record(report, _SERIES, checksums)
