"""``geomnn train``, from files to files."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from matplotlib import image

import geomnn as gm
from geomnn.cli import main
from geomnn.data import covariance_classes, stratified
from geomnn.training import GraphProblem, Schedule, fit_graph
from geomnn.training._checkpoint import Checkpoint
from geomnn.training._graphs import graph_settings
from tests.launching import torchrun

GRAPH = "--edges=edges.csv", "--nodes=nodes.csv", "--label=side"
MATRICES = "--matrices=x.npy", "--labels=y.npy"
BANK = "--matrices=bank.npy", "--labels=y.npy"
NAMES = ["=1+1", "@home", "-2", "+x,y", *(f"node {number}" for number in range(4, 120))]
FEATURES = np.stack([1e6 + 1e3 * np.arange(120), np.random.default_rng(0).normal(size=120)], 1)
EDGES = np.array([(node, node + step) for node in range(118) for step in (1, 2)])
TRUTH = np.where(np.arange(120) < 60, "=left", "right")


def write(path, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows(rows)


def read(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def train(tmp_path, monkeypatch, device):
    """A path of 120 nodes with its halves for classes, every tenth unlabelled; and covariances of three classes."""
    monkeypatch.chdir(tmp_path)
    labels = np.where(np.arange(120) % 10 == 5, "", TRUTH)
    write("nodes.csv", [["name", "place", "noise", "side"], *zip(NAMES, *FEATURES.T.tolist(), labels, strict=True)])
    write("edges.csv", [["source", "target"], *np.array(NAMES)[EDGES]])
    data = covariance_classes(count=61, n=3)
    np.save("x.npy", data.matrices)
    np.save("bank.npy", np.stack([data.matrices, data.matrices[::-1]], 1))
    np.save("y.npy", data.labels)

    def train(*options, fails=None):
        line = ["train", f"--device={device}", "--json", "--no-baseline", *options]
        result = CliRunner().invoke(main, line, catch_exceptions=False)
        assert result.exit_code == (fails is not None), result.output
        if fails is not None:
            assert fails in result.stderr.splitlines()[-1]
        return json.loads(result.stdout)

    return train


def test_nodes_are_classified_and_the_files_agree(train):
    record = train(*GRAPH, "--epochs=60")
    assert [record[key] for key in ("nodes", "edges", "features", "classes", "unlabelled")] == [120, 236, 2, 2, 12]
    assert record["test_score"] >= 0.9
    files, rows = record["files"], read(record["files"]["predictions"])
    assert [row["node"] for row in rows] == ["'=1+1", "'@home", "-2", "'+x,y", *NAMES[4:]]
    predicted = np.array([row["prediction"] for row in rows])
    assert set(predicted) == {"'=left", "right"}
    assert [row["split"] == "unlabelled" for row in rows] == [number % 10 == 5 for number in range(120)]
    assert np.array_equal(predicted[5::10] == "right", TRUTH[5::10] == "right")
    assert (
        np.mean([row["label"] == row["prediction"] for row in rows if row["split"] == "test"]) == record["test_score"]
    )
    logits = gm.load(files["model"])(torch.tensor(FEATURES), torch.tensor(EDGES.T))
    assert np.array_equal(logits.argmax(1).numpy() == 1, predicted == "right")
    assert gm.storage.read_notes(files["model"])["class_names"] == ["=left", "right"]
    assert [int(row["epoch"]) for row in read(files["curve"])] == list(range(0, 61, 10))
    assert image.imread(files["figure"]).std() > 0
    with open(files["scores"]) as file:
        assert json.load(file) == record


def test_the_labels_of_test_nodes_reach_no_weight():
    labels = (TRUTH == "right").astype(int)
    split, settings, cpu = stratified(labels, 0), graph_settings("nc", "ball", 2)[0], torch.device("cpu")
    flipped = np.where(np.isin(np.arange(120), split.test), 1 - labels, labels)
    runs = [
        fit_graph(GraphProblem(FEATURES, EDGES, y, split), settings, Schedule(20, 0.03), 0, cpu)
        for y in (labels, flipped)
    ]
    assert runs[0].history == runs[1].history
    assert runs[0].test_score == pytest.approx(1 - runs[1].test_score)


@pytest.mark.parametrize("manifold", ["ball", "hyperboloid", "euclidean", "sphere"])
def test_links_are_predicted_on_every_manifold(train, manifold):
    record = train(*GRAPH[:2], "--task=lp", f"--manifold={manifold}", "--dim=3", "--features=Place", "--epochs=30")
    rows = [row for row in read(record["files"]["predictions"]) if row["split"] == "test"]
    linked, apart = (np.array([float(row["probability"]) for row in rows if row["is_edge"] == flag]) for flag in "10")
    assert record["test_score"] == pytest.approx(np.mean(linked[:, None] > apart), abs=0.01)
    assert record["test_score"] > 0.9
    assert len(read(record["files"]["embedding"])[0]) == 1 + 3 + (manifold in ("hyperboloid", "sphere"))


@pytest.mark.parametrize("task", ["nc", "lp"])
def test_a_thousand_sparse_features_are_learnt_from(train, task):
    """Six topics of 50 documents. Each uses its own words more than the rest, and cites only itself."""
    random, topics = np.random.default_rng(0), np.arange(300) % 6
    words = random.random((300, 1200)) < np.where(topics[:, None] == np.arange(1200) % 6, 0.06, 0.005)
    header = ["node", "topic", *(f"word {number}" for number in range(1200))]
    write("nodes.csv", [header, *np.column_stack([np.arange(300), topics, words])])
    sources = random.integers(300, size=1500)
    write("edges.csv", np.column_stack([sources, (sources + 6 * random.integers(1, 50, size=1500)) % 300]))
    # A sixth of the other pairs share a topic too, so the best possible ROC AUC is about 0.93.
    assert train(*GRAPH[:2], "--label=topic", f"--task={task}", "--epochs=80")["test_score"] > 0.85


@pytest.mark.parametrize("model", ["rresnet", "horospherical"])
def test_covariances_are_classified(train, model):
    record = train(*MATRICES, f"--model={model}", "--epochs=20")
    assert [record[key] for key in ("matrices", "size", "classes")] == [61, 3, 3]
    assert record["train_score"] > 0.6
    predicted = gm.load(record["files"]["model"])(torch.tensor(np.load("x.npy"))).argmax(1)
    assert [int(row["prediction"]) for row in read(record["files"]["predictions"])] == predicted.tolist()


def test_without_arguments_it_prints_a_table(train):
    result = CliRunner().invoke(main, ["train", "--epochs=10"])
    assert result.exit_code == 0
    assert "test score" in result.stdout


def test_edges_alone_are_links_to_predict(train):
    assert train(GRAPH[0], "--epochs=1")["task"] == "lp"


def test_a_feature_that_gives_the_label_away_is_noted(train):
    assert "'place' alone tells the class" in " ".join(train(*GRAPH, "--epochs=1")["notes"])
    assert train(*GRAPH, "--epochs=1", "--features=noise")["notes"] == []


def test_nan_stops_the_run_and_the_best_model_is_kept(train):
    record = train(*GRAPH, "--learning-rate=1e30", fails="reached NaN by epoch 10")
    assert (record["diverged"], record["best_epoch"]) == (10, 0)
    assert gm.load(record["files"]["model"])(torch.tensor(FEATURES), torch.tensor(EDGES.T)).isfinite().all()


@pytest.mark.parametrize("inputs", [GRAPH, (*GRAPH, "--task=lp"), (*MATRICES, "--batch-size=16"), BANK], ids=str)
def test_an_interrupted_run_resumes_to_the_same_result(train, monkeypatch, inputs, device):
    whole, written = train(*inputs, "--epochs=22", "--out=whole"), []

    def interrupted(self, *state, write=Checkpoint.write):
        write(self, *state)
        written.append(state[-1][-1].epoch)
        if written[-1] == 20:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "write", interrupted)
    train(*inputs, "--epochs=22", fails="Aborted")
    train(*inputs, "--epochs=40", "--resume", fails="other epochs")
    written.clear()
    resumed = train(*inputs, "--epochs=22", "--resume")
    assert written[0] > 20
    # An accelerator adds in no fixed order.
    for kind in ("predictions", "curve") if device.type == "cpu" else ():
        assert read(resumed["files"][kind]) == read(whole["files"][kind])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("wide", "--edges edges.csv --nodes wide.csv --label side --dim 2"),
        ("links", "--edges edges.csv --nodes extra.csv --task lp --dim 2"),
        ("rresnet", "--matrices x.npy --labels y.csv"),
        ("horospherical", "--matrices x.npy --labels y.csv --model horospherical"),
    ],
)
def test_a_checkpoint_of_the_first_release_resumes_to_its_result(train, monkeypatch, name, options):
    """Each is of epoch 10. Today wide.csv gets another model, and extra.csv other features."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent.parent / "saved" / "trained-0.1.0", "old"))
    shutil.copytree(Path("interrupted", name), "geomnn-out")
    expected = [float(row["validation_loss"]) for row in read("geomnn-out/curve.csv")]
    for _ in range(2):
        curve = read(train(*options.split(), "--epochs=12", "--resume")["files"]["curve"])
        assert [float(row["validation_loss"]) for row in curve] == pytest.approx(
            expected, rel=1e-2 if name in ("wide", "links") else 1e-6
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (GRAPH[:2], "needs --label too, with a column"),
        ((GRAPH[0], "--task=nc"), "give --task lp"),
        (("--edges=none.csv", *GRAPH[1:]), "none.csv"),
        (("--edges=.", *GRAPH[1:]), "Is a directory"),
        ((*GRAPH, "--model=horospherical"), "--model needs --matrices"),
        ((*MATRICES, "--task=lp"), "--task is for graphs"),
        (MATRICES[:1], "needs --labels"),
        (("--matrices=nodes.csv", "--labels=y.npy"), "nodes.csv is not a whole .npy file"),
        ((*MATRICES[:1], "--labels=predictions.csv", "--out=."), "would overwrite predictions.csv"),
        ((*GRAPH, "--device=abacus"), "abacus"),
        ((*GRAPH, "--learning-rate=nan"), "learning_rate"),
    ],
)
def test_a_failure_is_one_line(train, options, message):
    train(*options, fails=message)


def test_two_processes_train_the_model_of_one(train, tmp_path):
    """Batches of 7 and 6 are shared unevenly."""
    options = *MATRICES, "--epochs=10", "--batch-size=7"
    alone, run = train(*options, "--out=alone"), torchrun(tmp_path, "train", *options, "--json")
    assert run.returncode == 0, run.stderr
    x = torch.tensor(np.load("x.npy"))
    expected, found = (gm.load(record["files"]["model"])(x) for record in (alone, json.loads(run.stdout)))
    assert expected.abs().max() > 0.1
    torch.testing.assert_close(found, expected, atol=1e-8, rtol=0)


def test_a_killed_worker_ends_the_job_without_a_model(train, tmp_path):
    (tmp_path / "dying.py").write_text(
        "import os, sys, torch, geomnn.cli\n"
        "if os.environ['RANK'] == '1':\n"
        "    torch.optim.AdamW.step = lambda self: os._exit(9)\n"
        "geomnn.cli.main(sys.argv[1:])\n"
    )
    assert torchrun(tmp_path, "train", *MATRICES, module="dying").returncode != 0
    assert list((tmp_path / "geomnn-out").iterdir()) == []


@pytest.mark.slow
def test_airport_from_its_four_raw_features(train, data):
    if not (folder := data / "graphs" / "airport").exists():
        pytest.skip("needs graphs/airport")
    files = f"--edges={folder / 'edges.csv'}", f"--nodes={folder / 'nodes.csv'}"
    assert train(*files, "--label=label", "--features=latitude,longitude,altitude,gdp")["test_score"] >= 0.92
