import re
from pathlib import Path

import nbclient
import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))
# `make notebooks` leaves out the cells with this tag: sliders, whose output is of no use once the kernel has stopped.
LIVE_ONLY = "skip-execution"

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def stored_cells(notebook):
    return [c for c in notebook.cells if c.cell_type == "code" and LIVE_ONLY not in c.metadata.get("tags", [])]


def pictures(outputs):
    return sum("image/png" in output.get("data", {}) for output in outputs)


def complaints(outputs):
    return [output for output in outputs if output["output_type"] == "error" or output.get("name") == "stderr"]


@pytest.fixture
def execute(tmp_path, monkeypatch):
    """Runs every cell in place, and returns the outputs of the cells and of their widgets."""
    monkeypatch.delenv("MPLBACKEND", raising=False)
    # nbclient echoes a widget's output on the socket where it awaits the cell's reply, and may then miss the reply.
    monkeypatch.setattr("nbclient.output_widget.OutputWidget.send", lambda *_, **__: None)

    def run(notebook):
        nbclient.execute(notebook, cwd=tmp_path, timeout=900, skip_cells_with_tag="")
        # A widget keeps the output of its callback, a traceback included.
        widgets = notebook.metadata.get("widgets", {}).get("application/vnd.jupyter.widget-state+json", {})
        holders = [*notebook.cells, *(widget["state"] for widget in widgets.get("state", {}).values())]
        return [output for holder in holders for output in holder.get("outputs", [])]

    return run


@each_notebook
def test_a_notebook_runs_and_draws_what_it_stores(path, execute):
    notebook = nbformat.read(path, as_version=4)
    cells = stored_cells(notebook)
    stored = [pictures(cell.outputs) for cell in cells]
    sliders = sum(cell.cell_type == "code" for cell in notebook.cells) - len(cells)

    outputs = execute(notebook)
    assert not complaints(outputs)
    assert [pictures(cell.outputs) for cell in cells] == stored, "run `make notebooks`"
    assert pictures(outputs) == sum(stored) + sliders


@each_notebook
def test_a_notebook_stores_one_clean_run(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    cells = stored_cells(notebook)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1)), "run `make notebooks`"
    assert pictures(outputs)
    assert not complaints(outputs)
    assert all(sum(output.output_type == "stream" for output in cell.outputs) <= 1 for cell in cells), "split text"

    # Widgets and progress bars have other types than these, and timestamps are kept under "execution".
    assert {kind for output in outputs for kind in output.get("data", {})} <= {"image/png", "text/plain"}
    assert "widgets" not in notebook.metadata
    assert not any("execution" in cell.metadata for cell in notebook.cells)
    texts = [output.get("text") or output["data"]["text/plain"] for output in outputs]
    assert not [text for text in texts if re.search(r"/\w+/\w+|\w:\\| at 0x", text)], "a path or an address"


@each_notebook
def test_a_notebook_has_one_title_and_its_links_lead_to_files(path):
    cells = nbformat.read(path, as_version=4).cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert [title.start() for title in re.finditer(r"^# ", text, re.MULTILINE)] == [0]
    links = re.findall(r"\]\(([\w./]+\.(?:md|ipynb))", text)
    assert links
    assert [link for link in links if not (path.parent / link).is_file()] == []


def test_the_notebooks_stay_small():
    assert 0 < sum(path.stat().st_size for path in NOTEBOOKS) < 5_000_000


def test_an_error_in_a_widget_is_seen(execute):
    source = "import ipywidgets; ipywidgets.interact(lambda n: n / 0, n=1);"
    cell = nbformat.v4.new_code_cell(source, metadata={"tags": [LIVE_ONLY]})
    outputs = execute(nbformat.v4.new_notebook(cells=[cell]))
    assert [output["ename"] for output in complaints(outputs)] == ["ZeroDivisionError"]
