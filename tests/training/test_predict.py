"""``geomnn predict`` and ``gm.training.predict``. The models and their predictions were written by geomnn 0.1.0."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import geomnn as gm
from geomnn.cli import main
from geomnn.training import predict, train_graph

SAVED = Path(__file__).parent.parent / "saved" / "trained-0.1.0"
GRAPH = "--nodes nodes.csv --edges edges.csv"
FEATURES = ["Place", "noise", "Height above sea"]


def read(path):
    with open(path, newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return {name: [row[name] for row in rows] for name in rows[0]}


def write(path, columns):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def agree(found, expected, *names):
    for name in names:
        assert list(found[name]) == list(expected[name])
    np.testing.assert_allclose(*(np.array(table["probability"], float) for table in (found, expected)), atol=1e-6)


def arrays():
    nodes, edges = read(SAVED / "nodes.csv"), read(SAVED / "edges.csv")
    ends = [[nodes["town"].index(name) for name in column] for column in edges.values()]
    return np.array([nodes[name] for name in FEATURES], float).T, np.array(ends)


@pytest.fixture
def run(tmp_path, monkeypatch, device):
    monkeypatch.chdir(shutil.copytree(SAVED, tmp_path / "files"))

    def run(model, line, fails=None):
        line = f"predict --model {model}.safetensors --device {device} --json {line}"
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        report = json.loads(result.stdout)
        assert result.exit_code == (fails is not None), result.output
        if fails is None:
            return read(report["files"]["predictions"])
        assert all(part in report["error"] for part in fails), report["error"]
        assert not Path("geomnn-out/predictions.csv").exists()
        return None

    return run


def test_nodes_get_the_predictions_of_training_with_every_probability(run):
    found = run("nodes", GRAPH)
    agree(found, read("nodes-predictions.csv"), "node", "prediction")
    classes = ["east", "middle", "west"]
    probabilities = np.array([found[f"probability_{name}"] for name in classes], float)
    np.testing.assert_allclose(probabilities.sum(0), 1)
    assert [classes[k] for k in probabilities.argmax(0)] == found["prediction"]


@pytest.mark.parametrize("heading", ["town", "Node"])
def test_columns_and_rows_come_in_any_order_and_case(run, heading):
    nodes = read("nodes.csv")
    columns = {name.upper(): nodes[name] for name in reversed(FEATURES)} | {"extra": [7] * 40, heading: nodes["town"]}
    write("nodes.csv", {name: column[::-1] for name, column in columns.items()})
    expected = {name: column[::-1] for name, column in read("nodes-predictions.csv").items()}
    agree(run("nodes", GRAPH), expected, "node", "prediction")


@pytest.mark.parametrize("model", ["rresnet", "horospherical"])
def test_matrices_get_the_predictions_of_training_from_an_array_or_a_folder(run, model):
    expected = read(f"{model}-predictions.csv")
    agree(run(model, "--matrices x.npy"), expected, "matrix", "prediction")
    Path("new").mkdir()
    for number, matrix in enumerate(np.load("x.npy")):
        np.save(f"new/trial{number:02}.npy", matrix)
    found = run(model, "--matrices new")
    agree(found, expected, "prediction")
    assert found["matrix"][3] == "trial03.npy"


def test_a_link_model_scores_the_pairs_as_they_are_listed(run):
    expected = {name: column + column[:1] for name, column in read("links-predictions.csv").items()}
    expected["source"], expected["target"] = expected["target"], expected["source"]
    write("pairs.csv", expected)
    agree(run("links", "--nodes nodes.csv --edges pairs.csv"), expected, "source", "target")
    found, points = read("geomnn-out/embedding.csv"), read("links-embedding.csv")
    assert found.pop("node") == points.pop("node")
    np.testing.assert_allclose(*(np.array(list(table.values()), float) for table in (found, points)), atol=1e-6)


@pytest.mark.parametrize("cell", ["", "nan", "inf", "high"])
def test_a_cell_that_is_no_number_is_an_error_with_its_row(run, cell):
    nodes = read("nodes.csv")
    nodes["noise"][17] = cell
    write("nodes.csv", nodes)
    run("nodes", GRAPH, fails=["row 19", "noise"])


@pytest.mark.parametrize(
    ("model", "line", "message"),
    [
        ("nodes", "--nodes nodes.csv", "needs --edges"),
        ("nodes", "--edges edges.csv", "needs --nodes"),
        ("nodes", "--nodes fewer.csv --edges edges.csv", "no column 'noise'"),
        ("nodes", "--matrices x.npy", "is for a graph"),
        ("links", "--nodes nodes.csv", "pairs of nodes to score"),
        ("rresnet", GRAPH, "classifies matrices"),
        ("rresnet", "--matrices singular.npy", "row 11 (counted from 0) is singular"),
        ("rresnet", "--matrices missing.npy", "row 11 (counted from 0) holds a missing"),
        ("rresnet", "--matrices small.npy", "shape (3, 3), and these have (2, 2)"),
        ("plain", GRAPH, "no model of geomnn train"),
        ("absent", GRAPH, "absent.safetensors"),
    ],
)
def test_input_that_does_not_suit_the_model_is_refused(run, model, line, message):
    write("fewer.csv", {name: column for name, column in read("nodes.csv").items() if name != "noise"})
    x = np.load("x.npy")
    np.save("small.npy", x[:, :2, :2])
    for name, value in (("singular", 1), ("missing", np.nan)):
        x[11] = value
        np.save(name, x)
    gm.save(gm.SPD(2), "plain.safetensors")
    run(model, line, fails=[message])


def test_predicting_into_the_folder_of_the_model_loses_nothing(run):
    train = f"train {GRAPH} --label side --epochs 2 --no-baseline --out here".split()
    assert CliRunner().invoke(main, train).exit_code == 0
    before = {path.name: path.read_bytes() for path in Path("here").iterdir()}
    found = run("here/model", f"{GRAPH} --out here")
    assert Path("here/earlier-1/predictions.csv").read_bytes() == before.pop("predictions.csv")
    record = json.loads(before.pop("scores.json"))
    record["files"]["predictions"] = str(Path("here/earlier-1/predictions.csv"))
    run("here/model", f"{GRAPH} --out here")
    assert json.loads(Path("here/scores.json").read_text()) == record
    assert {name: Path("here", name).read_bytes() for name in before} == before
    agree(found, read("here/earlier-1/predictions.csv"), "node", "prediction")
    run("here/model", "--nodes here/predictions.csv --edges edges.csv --out here", fails=["would overwrite"])
    shown = CliRunner().invoke(main, f"predict --model here {GRAPH}".split())
    assert f"{found['prediction'].count('west')}  west" in shown.stdout
    assert "40 nodes" in shown.stderr


def test_arrays_are_matched_by_position_and_must_be_whole():
    (x, edges), model = arrays(), SAVED / "nodes.safetensors"
    agree(predict(model, x, edges).predictions, read(SAVED / "nodes-predictions.csv"), "prediction")
    with pytest.raises(ValueError, match="holds 2 numbers, not 3"):
        predict(model, x[:, :2], edges)
    x[17, 1] = np.nan
    with pytest.raises(ValueError, match="row 17"):
        predict(model, x, edges)


def test_the_loaded_network_refuses_what_would_become_nan():
    x, edges = arrays()
    x[17, 1] = np.nan
    with pytest.raises(ValueError, match=r"x\[17, 1\] is nan"):
        gm.load(SAVED / "nodes.safetensors")(torch.tensor(x), edges)
    matrices = np.load(SAVED / "x.npy")
    for value, cause in ((np.nan, "not finite"), (1.0, "not positive definite")):
        matrices[11] = value
        with pytest.raises(ValueError, match=rf"x\[11\] .*{cause}"):
            gm.load(SAVED / "rresnet.safetensors")(torch.tensor(matrices))


@pytest.mark.parametrize("manifold", ["ball", "hyperboloid", "euclidean", "sphere"])
@pytest.mark.parametrize("value", [-9999.0, 1e300])
def test_a_wild_value_is_named_and_never_becomes_nan(manifold, value):
    x, edges = arrays()
    model = train_graph(edges, x, label=np.arange(40) // 20, manifold=manifold, epochs=1, baseline=False)
    x[17, 1] = value
    try:
        result = predict(model, x, edges)
        (message,) = result.summary["notes"]
        assert np.isfinite(result.probabilities).all()
    except ValueError as error:
        message = str(error)
    assert f"the node '17' has {value:.6g}" in message
    try:
        is_silent = not model.network(torch.tensor(x), edges).isfinite().all()
    except ValueError as error:
        is_silent = "x[17" not in str(error)
    assert not is_silent
