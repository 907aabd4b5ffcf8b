"""The peer of our findings: FlowSOM's clusters, tested with edgeR and limma as diffcyt does it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
FLOWSOM_PYTHON = os.environ.get("FLOWSOM_PYTHON", sys.executable)


class Diffcyt:
    """Both programs stay running, so that neither's start is paid for each study."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        self._folder = Path(self._scratch.name)
        self._flowsom = _start(FLOWSOM_PYTHON, HERE / "diffcyt_clusters.py")
        self._r = _start("Rscript", HERE / "diffcyt_tests.R")

    def cluster(self, scaled: np.ndarray) -> tuple[np.ndarray, float]:
        """(2, cells): each cell's node of 100 and its metacluster of 20; and the seconds that it took."""
        path = self._folder / "cells.npy"
        np.save(path, scaled)
        (seconds,) = _ask(self._flowsom, path)
        return np.load(path), seconds

    def least_p(self, cells: pd.DataFrame, sheet: pd.DataFrame, cofactor: float) -> np.ndarray:
        """The least adjusted p, as (nodes, metaclusters) × (abundance, state)."""
        scaled = np.arcsinh(cells.drop(columns="sample") / cofactor)
        block = sheet["donor" if "donor" in sheet else "batch"]
        sheet.assign(block=block).to_csv(self._folder / "sheet.csv")
        found = []
        for clusters in self.cluster(scaled.to_numpy())[0]:
            grouped = scaled.groupby([clusters, cells["sample"]], observed=False)
            medians = grouped.median()
            tables = {
                "counts": grouped.size().unstack(),
                "medians": pd.concat(medians[m].unstack() for m in medians),
            }
            for name, table in tables.items():
                table.to_csv(self._folder / f"{name}.csv", header=False, index=False, na_rep="NA")
            found.append(_ask(self._r, self._folder))
        return np.array(found)


def _start(*command: object) -> subprocess.Popen:
    return subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _ask(program: subprocess.Popen, path: Path) -> list[float]:
    print(path, file=program.stdin, flush=True)
    return [float(word) for word in program.stdout.readline().split()]
