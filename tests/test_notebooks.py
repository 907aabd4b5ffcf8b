"""The workshop runs from top to bottom, with the answers to its exercises."""

import os
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "demo_notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
ANSWER = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """One kernel serves all notebooks, as starting one and loading the libraries costs more than most do."""
    client = NotebookClient(nbformat.v4.new_notebook(), timeout=300, store_widget_state=False)
    with client.setup_kernel(env=os.environ | {"IPYTHONDIR": str(tmp_path_factory.mktemp("ipython"))}):
        yield client


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs(path, tmp_path, client):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "Save it without outputs."
    texts = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    answers = [code for text in texts if "<details>" in text for code in ANSWER.findall(text)]
    notebook.cells += [nbformat.v4.new_code_cell(code) for code in answers]
    fresh_start = f"__import__('os').chdir({str(tmp_path)!r})\n%reset -f"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(fresh_start))
    client.nb = notebook
    client.reset_execution_trackers()
    for place, cell in enumerate(notebook.cells):
        client.execute_cell(cell, place)
    shown = {kind for c in notebook.cells for out in c.get("outputs", []) for kind in out.get("data", {})}
    assert "image/svg+xml" in shown, "It needs a figure that shows without a kernel."


def test_links_between_notebooks_lead_somewhere():
    links = {to for path in NOTEBOOKS for to in re.findall(r"\]\((\w+\.ipynb)\)", path.read_text("utf-8"))}
    assert links and links <= {path.name for path in NOTEBOOKS}
