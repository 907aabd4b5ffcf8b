"""What a new process pays: the import, and the first tree with the compile cache cold and warm."""

import os
import subprocess
import sys
import tempfile

from harness import Row, Timing, timed

FIRST_TREE = "import gtwidgets as gt; gt.grow_tree(gt.simulate(), 'case', 'control').nodes"


def process(code, repeats=5, warm=True, **variables):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
    command = [sys.executable, "-c", code]
    timing = timed(
        lambda: subprocess.run(command, env=environment, check=True, capture_output=True), repeats, warm
    )
    return Timing(timing.seconds)


def measure(scale):
    if scale > 1:
        return
    pandas = process("import pandas")
    yield Row("`import gtwidgets`", process("import gtwidgets"), "`import pandas`", pandas)
    yield Row(
        "The same, and loading `read_study`",
        process("from gtwidgets import read_study"),
        "`import pandas`",
        pandas,
    )
    libraries = process("import pandas, numba")
    yield Row("A first tree in a new process", process(FIRST_TREE), "`import pandas, numba`", libraries)
    with tempfile.TemporaryDirectory() as empty:
        cold = process(FIRST_TREE, repeats=1, warm=False, NUMBA_CACHE_DIR=empty)
    yield Row("The same with a cold compile cache", cold, note="once for each installation")
