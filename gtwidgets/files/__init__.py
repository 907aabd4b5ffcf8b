"""How every file is written: whole or not at all, and never over a user's own. `replacing` has the rule."""

from gtwidgets.files.names import PathLike, file_stems
from gtwidgets.files.replacing import staged
from gtwidgets.files.scratch import final_place
from gtwidgets.files.spreadsheets import as_text, write_csv

__all__ = ["PathLike", "as_text", "file_stems", "final_place", "staged", "write_csv"]
