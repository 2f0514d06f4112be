"""Training and predicting on a graph without features."""

import itertools

import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn.training import predict, train_graph
from tests.training.test_embed import read_csv, run

NAMES = [f"{node:03}" for node in range(90)]
KINDS = [("red", "green", "blue")[node % 3] for node in range(90)]
QUICK = {"epochs": 40, "baseline": False, "verbose": False}


def communities():
    """Two nodes of one kind are linked with the probability 0.3, and others with 0.01."""
    random, pairs = np.random.default_rng(0), itertools.combinations(range(90), 2)
    return [(NAMES[a], NAMES[b]) for a, b in pairs if random.random() < (0.3 if KINDS[a] == KINDS[b] else 0.01)]


EDGES = communities()


def write(path, header, rows):
    path.write_text("\n".join(map(",".join, [header, *rows])) + "\n")
    return path


def test_links_are_learnt_from_the_edges_alone_and_predicted_by_name(tmp_path):
    edges = write(tmp_path / "edges.csv", ("source", "target"), EDGES)
    status, record = run("train", "--edges", edges, "--task", "lp", "--epochs", 40, "--no-baseline", "--out", tmp_path)
    assert (status, record["nodes"], record["features"]) == (0, 90, 0)
    # Knowing the kinds would give about 0.84.
    assert record["test_score"] > 0.7
    held_out = read_csv(tmp_path / "predictions.csv")[:-6:-1]
    pairs = write(tmp_path / "pairs.csv", ("source", "target"), [(row[1], row[0]) for row in held_out])
    assert run("predict", "--model", tmp_path, "--edges", pairs, "--out", tmp_path / "new")[0] == 0
    found = read_csv(tmp_path / "new" / "predictions.csv")[1:]
    assert [float(row[2]) for row in found] == pytest.approx([float(row[-1]) for row in held_out], rel=1e-5)

    write(pairs, ("source", "target"), [("007", "001"), ("7", "001")])
    status, record = run("predict", "--model", tmp_path, "--edges", pairs, "--out", tmp_path / "new")
    assert status == 1
    assert "knows only the nodes of its training graph, and not '7';" in record["error"]


def test_classes_are_learnt_from_edges_and_labels_and_predicted_by_name(tmp_path, device):
    model = train_graph(EDGES, {"node": NAMES, "kind": KINDS}, label="kind", device=str(device), out=tmp_path, **QUICK)
    assert model.scores["test_score"] > 0.9
    assert "node_names" not in model.scores
    assert gm.load(tmp_path / "model.safetensors")(torch.tensor([5, 6])).shape == (2, 3)
    some = write(tmp_path / "some.csv", ["node"], [["089"], ["000"], ["040"]])
    assert predict(tmp_path, some, verbose=False).predictions["prediction"].tolist() == ["blue", "red", "green"]
    assert predict(model, verbose=False).predictions["prediction"].tolist() == model.predictions["prediction"].tolist()
    with pytest.raises(ValueError, match="and not 'purple'"):
        predict(model, {"node": ["001", "purple"]}, verbose=False)
    with pytest.raises(ValueError, match="looks nodes up by name"):
        predict(model, np.ones((3, 2)), verbose=False)


def weights(model):
    return torch.cat([weight.flatten() for weight in model.network.parameters()])


def test_the_test_labels_have_no_effect_on_the_model():
    parts = ["train"] * 60 + ["validation"] * 15 + ["test"] * 15
    first, second = (
        train_graph(EDGES, {"node": NAMES}, label=labels, split=parts, **QUICK | {"epochs": 10})
        for labels in (KINDS, KINDS[:75] + KINDS[76:] + KINDS[:1])
    )
    assert torch.equal(weights(first), weights(second))
    assert first.scores["test_score"] != second.scores["test_score"]


def test_the_test_edges_have_no_effect_on_the_model():
    def trained(test_edges):
        rows = [(*pair, "train", 1) for pair in EDGES[40:]] + [(*pair, "test", 1) for pair in test_edges]
        rows += [(*pair, "validation", 1) for pair in EDGES[:10]]
        rows += [(name, "089", "validation", 0) for name in NAMES[:20] if (name, "089") not in EDGES]
        split = dict(zip(("source", "target", "split", "is_edge"), map(list, zip(*rows, strict=True)), strict=True))
        edges = [row[:2] for row in rows if row[3]]
        return train_graph(edges, {"node": NAMES}, task="lp", split=split, **QUICK | {"epochs": 10})

    assert torch.equal(weights(trained(EDGES[10:25])), weights(trained(EDGES[25:40])))


def test_an_interrupted_run_resumes_to_the_same_model(tmp_path):
    def interrupt(stage, fraction):
        if fraction > 0.7:
            raise KeyboardInterrupt

    options = QUICK | {"task": "lp", "epochs": 20, "manifold": "sphere"}
    with pytest.raises(KeyboardInterrupt):
        train_graph(EDGES, out=tmp_path, progress=interrupt, **options)
    resumed = train_graph(EDGES, out=tmp_path, resume=True, **options)
    assert torch.equal(weights(resumed), weights(train_graph(EDGES, **options)))
