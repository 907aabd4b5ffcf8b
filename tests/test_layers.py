"""Imports point one way, and heavy libraries load only when they are used."""

import ast
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "src" / "gtwidgets"
LAYERS = [
    {"errors", "lazy", "files", "tasks", "compiled"},
    {"gates"},
    {"study"},
    {"tree", "decision"},
    {"interchange"},
    {"charts"},
    {"formats", "exporting", "plot"},
    {"widgets"},
    {"cli", "__main__", "__init__"},
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}
RANK_OF_LIBRARY = {"altair": RANK["charts"], "vl_convert": RANK["charts"], "anywidget": RANK["widgets"]}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way():
    wrong = [
        f"{path.relative_to(PACKAGE)} imports {'.'.join(name)}"
        for path in PACKAGE.rglob("*.py")
        for name in imported(path)
        if (RANK[name[1]] if name[0] == "gtwidgets" else RANK_OF_LIBRARY.get(name[0], 0))
        > RANK[path.relative_to(PACKAGE).with_suffix("").parts[0]]
    ]
    assert wrong == []


def test_growing_a_tree_loads_no_heavy_library():
    program = (
        "import sys, gtwidgets as gt; assert 'pandas' not in sys.modules;"
        "gt.grow_tree(gt.simulate(cells=200), 'case', 'control').nodes;"
        "print(*sorted({'altair', 'sklearn', 'anywidget', 'lxml', 'scipy.stats'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
