"""Run Weka's J48, the oracle and the peer, in one Java process."""

import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

WEKA = Path("/usr/share/java/weka.jar")
INSTALLED = WEKA.exists() and shutil.which("javac") is not None
_BRANCH = re.compile(r"((?:\|   )*)(?:(x\d+) (<=|>) ([^:\s]+))?(?:: (\d+) \(([\d.E]+)(?:/([\d.E]+))?\))?")


@dataclass
class Job:
    """Cells with classes from 0, and a setting in C45Classifier's terms."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    min_leaf: int = 2
    confidence: float | None = 0.25
    pruning_folds: int | None = None
    seed: int = 1

    @property
    def options(self):
        if self.pruning_folds:
            return f"-M {self.min_leaf} -R -N {self.pruning_folds} -Q {self.seed}"
        return f"-M {self.min_leaf} " + (f"-C {self.confidence}" if self.confidence else "-U")


def run_j48(jobs, folds=0):
    """Each job's tree as text, and the CPU seconds of its fit and of any cross-validation."""
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for number, job in enumerate(jobs):
            path = Path(folder) / str(number)
            np.column_stack([job.X, job.y, job.weights]).astype("<f8").tofile(path)
            lines.append(f"{path}\t{job.X.shape[1]}\t{job.y.max() + 1}\t{folds}\t{job.options}\n")
        command = ["java", "-XX:+UseSerialGC", "-cp", WEKA, Path(__file__).with_name("J48Driver.java")]
        output = subprocess.run(command, input="".join(lines), capture_output=True, text=True, check=True)
    found = re.findall(r"-{18}\n+(.*?)\n+Number of Leaves.*?SECONDS (\S+)", output.stdout, re.DOTALL)
    return [(text, float(seconds)) for text, seconds in found]


def branches(text):
    """A printed tree as its shape, its cuts, and its leaves' weights and errors."""
    rows = [_BRANCH.fullmatch(line).groups() for line in text.splitlines()]
    shape = [(len(indent) // 4, name, relation, label) for indent, name, relation, _, label, _, _ in rows]
    return shape, [float(row[3] or 0) for row in rows], [float(n or 0) for row in rows for n in row[5:]]
