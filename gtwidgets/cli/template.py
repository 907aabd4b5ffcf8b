"""gtwidgets template"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def template(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The folder of FCS, CSV or Parquet files.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="By default, samples.csv in the folder.")] = None,
) -> None:
    """Write a sample sheet to fill in, with a row for each file."""
    from gtwidgets.reading.folder import write_sample_template

    print(f"Wrote {write_sample_template(folder, out)}. Fill in its group column.")
    print("Add a donor column if samples are paired, and a batch column if there are batches.")
