from pathlib import Path

import nbclient
import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))


@pytest.fixture
def outputs_of(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    # nbclient echoes a widget's output on the socket where it awaits the cell's reply, and may then miss the reply.
    monkeypatch.setattr("nbclient.output_widget.OutputWidget.send", lambda *_, **__: None)

    def run(notebook):
        nbclient.execute(notebook, cwd=tmp_path, timeout=900)
        # A widget keeps the output of its callback, a traceback included.
        widgets = notebook.metadata.get("widgets", {}).get("application/vnd.jupyter.widget-state+json", {})
        holders = [*notebook.cells, *(widget["state"] for widget in widgets.get("state", {}).values())]
        return [output for holder in holders for output in holder.get("outputs", [])]

    return run


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws(path, outputs_of):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit notebooks without their outputs"
    outputs = outputs_of(notebook)
    assert not [output for output in outputs if output["output_type"] == "error" or output.get("name") == "stderr"]
    assert any("image/png" in output.get("data", {}) for output in outputs)


def test_an_error_in_a_widget_is_seen(outputs_of):
    cell = nbformat.v4.new_code_cell("import ipywidgets; ipywidgets.interact(lambda n: n / 0, n=1);")
    outputs = outputs_of(nbformat.v4.new_notebook(cells=[cell]))
    assert [output["ename"] for output in outputs if output["output_type"] == "error"] == ["ZeroDivisionError"]
