"""``gm.training`` on arrays and data frames: splits, groups, and what is printed."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from geomnn.cli import main
from geomnn.data import Split, covariance_classes
from geomnn.training import predict, train_graph, train_matrices
from geomnn.training._splits import split_rows

QUICK = {"epochs": 2, "baseline": False}
EDGES = np.array([(node, node + step) for node in range(58) for step in (1, 2)])
X = np.stack([np.arange(60.0), np.random.default_rng(0).normal(size=60)], 1)
Y = np.where(np.arange(60) < 30, "left", "right")
PARTS = np.array(["train", "train", "train", "validation", "test", ""] * 10)


def test_frames_train_the_model_of_the_command_and_write_nothing(tmp_path, monkeypatch, capsys):
    pandas = pytest.importorskip("pandas")
    monkeypatch.chdir(tmp_path)
    names = np.array([f"n{number}" for number in range(60)])
    nodes = pandas.DataFrame({"code": names, "place": X[:, 0], "noise": X[:, 1], "side": Y, "part": PARTS})
    edges = pandas.DataFrame(names[EDGES], columns=["source", "target"])
    model = train_graph(edges, nodes, label="side", split="part", epochs=5)
    assert list(tmp_path.iterdir()) == []
    said = capsys.readouterr().err
    nodes.to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    line = "train --edges edges.csv --nodes nodes.csv --label side --split part --epochs 5"
    result = CliRunner().invoke(main, line.split())
    for text in ("60 nodes", "'code'", "'place', 'noise'", "side", "116 edges", "30 to train, 10 to validate"):
        assert text in said
        assert text in result.stderr
    assert f"baseline score    {model.scores['baseline_score']:.1%}" in result.stdout
    written = pandas.read_csv("geomnn-out/predictions.csv")
    pandas.testing.assert_frame_equal(pandas.DataFrame(model.predictions), written, check_dtype=False)
    assert written["split"].tolist() == np.where(PARTS == "", "unused", PARTS).tolist()
    assert json.loads(json.dumps(model.scores))["feature_names"] == ["place", "noise"]

    model.save("mine.safetensors")
    for source in (model, "mine.safetensors"):
        found = predict(source, nodes[["noise", "place", "code"]], edges).predictions
        for name in ("node", "prediction", "probability"):
            assert np.array_equal(found[name], model.predictions[name])


def test_a_split_without_validation_takes_it_from_the_training_rows_in_whole_groups():
    data, subjects = covariance_classes(count=90, n=2), np.arange(90) // 9
    parts = np.where(subjects < 8, "train", "test")
    model = train_matrices(data.matrices, data.labels, split=parts, groups=subjects, **QUICK)
    found = model.predictions["split"]
    assert np.array_equal(found == "test", parts == "test")
    assert model.scores["split_sizes"] == {"train": 63, "validation": 9, "test": 18}
    assert len(set(subjects[found == "validation"])) == 1
    assert "no validation part" in model.scores["notes"][-1]


def test_few_labels_suffice_for_many_sparse_features():
    """Four topics of 100 documents, which cite only their own topic. Five of each are labelled for training."""
    random, topics = np.random.default_rng(0), np.arange(400) % 4
    words = random.random((400, 400)) < np.where(topics[:, None] == np.arange(400) % 4, 0.03, 0.007)
    sources = random.integers(400, size=1200)
    edges = np.column_stack([sources, (sources + 4 * random.integers(1, 100, size=1200)) % 400])
    parts = np.repeat(["train", "validation", "test"], [20, 80, 300])
    assert train_graph(edges, words, label=topics, split=parts, epochs=40, baseline=False).scores["test_score"] > 0.8


def phases():
    """Two bands of two channels. Only the sign of an imaginary part in the second band tells the classes apart."""
    random, labels = np.random.default_rng(0), np.arange(60) % 2
    signals = random.normal(size=(60, 2, 2, 40)) + 1j * random.normal(size=(60, 2, 2, 40))
    signals[:, 1, 1] += np.where(labels, 1j, -1j)[:, None] * signals[:, 1, 0]
    return signals @ signals.conj().swapaxes(-1, -2), labels


@pytest.mark.parametrize("model", ["rresnet", "horospherical", "busemann"])
@pytest.mark.parametrize("bands", [1, slice(None)], ids=["hermitian", "bank"])
def test_hermitian_matrices_and_banks_are_learnt_and_predicted_from_the_saved_model(tmp_path, model, bands):
    bank, labels = phases()
    x, epochs = bank[:, bands], None if model == "busemann" else 10
    trained = train_matrices(x, labels, model=model, epochs=epochs)
    assert (trained.scores["test_score"], trained.scores["baseline_score"]) == (1, 1)
    trained.save(path := tmp_path / "model.safetensors")
    assert np.array_equal(predict(path, matrices=x).predictions["probability"], trained.predictions["probability"])
    assert np.array_equal(*(predict(path, matrices=x.real.astype(kind)).probabilities for kind in (float, complex)))
    with pytest.raises(ValueError, match=r"these have \(1, 2, 2\)"):
        predict(path, matrices=bank[:, :1])


def test_the_busemann_classifier_sees_the_training_rows_alone_and_leaves_no_curve_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = covariance_classes(count=60, n=2)
    np.save("x.npy", data.matrices)
    np.savetxt("y.csv", np.column_stack([data.labels, PARTS]), "%s", ",", header="label,part", comments="")
    line = "train --matrices x.npy --labels y.csv --split part --json --model"
    CliRunner().invoke(main, f"{line} rresnet --epochs 1 --no-baseline".split())
    record = json.loads(CliRunner().invoke(main, f"{line} busemann".split()).stdout)
    written = {"earlier-1", "model.safetensors", "predictions.csv", "scores.json"}
    assert {path.name for path in (tmp_path / "geomnn-out").iterdir()} == written
    x, y = data.matrices, data.labels
    other = train_matrices(x, np.where(PARTS == "train", y, (y + 1) % 3), split=PARTS, model="busemann")
    assert np.array_equal(*(predict(model, matrices=x).probabilities for model in (other, record["files"]["model"])))
    assert "closed form" in json.loads(CliRunner().invoke(main, f"{line} busemann --epochs 3".split()).stdout)["error"]
    with pytest.raises(ValueError, match="matrix 0 is complex"):
        predict(other, matrices=phases()[0][:, 1])


@pytest.mark.parametrize("seed", range(20))
def test_no_group_straddles_two_parts_and_every_class_trains(seed):
    random = np.random.default_rng(seed)
    count = int(random.integers(4, 60))
    groups = random.permutation(np.repeat(np.arange(count), random.integers(3, 30, count)))
    labels = groups % 2 if seed % 2 else random.integers(-1, 3, len(groups))
    split = split_rows(labels, None, groups, seed)
    assert sorted(np.concatenate(split)) == np.flatnonzero(labels >= 0).tolist()
    assert sum(len(set(groups[rows])) for rows in split) == len(set(groups[labels >= 0]))
    assert set(labels[split.train]) == set(labels) - {-1}
    shares = np.array([len(rows) for rows in split[1:]]) / np.count_nonzero(labels >= 0)
    assert shares.min() > 0
    assert count < 20 or abs(shares - 0.15).max() < 0.05


def test_the_seed_changes_a_split_by_groups():
    labels, groups = np.arange(200) % 2, np.arange(200) // 10
    assert len({tuple(split_rows(labels, None, groups, seed).test) for seed in (0, 0, 1)}) == 2


def test_a_given_split_may_not_cut_a_group():
    with pytest.raises(ValueError, match=r"rows 3 and 4 .* of one group, .* validation and test"):
        split_rows(np.arange(6) % 2, Split(*np.split(np.arange(6), [2, 4])), np.array([0, 0, 1, 2, 2, 3]), 0)


@pytest.mark.parametrize("others", [[], [(0, 40), (1, 50), (2, 59)]], ids=["drawn", "given"])
def test_links_take_a_split_of_edges_whose_test_part_reaches_no_weight(others):
    def train(test):
        pairs = np.concatenate([EDGES[10:], test, np.array(others, int).reshape(-1, 2)])
        parts = np.repeat(["validation", "train", "test"], [8, 98, len(test) + len(others)])
        split = {"source": pairs[:, 0], "target": pairs[:, 1], "split": parts}
        split["is_edge"] = (np.arange(len(pairs)) < len(pairs) - len(others)).astype(int)
        return train_graph(EDGES, X, task="lp", split=split, **QUICK)

    model, other = train(EDGES[:10]), train(EDGES[:5])
    table = model.predictions
    pairs = np.column_stack([table["source"], table["target"]]).astype(int)
    is_test, is_edge = table["split"] == "test", table["is_edge"] == 1
    assert pairs[is_test & is_edge].tolist() == EDGES[:10].tolist()
    assert np.count_nonzero(is_test & ~is_edge) == (len(others) or 10)
    assert np.ptp(pairs[~is_edge], axis=1).min() > 2
    linked, apart = (table["probability"][is_test & flags] for flags in (is_edge, ~is_edge))
    assert model.scores["test_score"] == pytest.approx(np.mean(linked[:, None] > apart))
    assert model.curve["training_loss"].tolist() == other.curve["training_loss"].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": None}, "needs label="),
        ({"task": "links"}, "task must be"),
        ({"manifold": "torus"}, "manifold must be"),
        ({"dim": 10**6}, "at most 1024"),
        ({"epochs": 0}, "epochs must be"),
        ({"resume": True}, "needs out="),
        ({"groups": np.arange(60) % 2}, "at least 3 groups"),
        ({"task": "lp", "groups": np.arange(60)}, "takes no groups"),
        ({"task": "lp", "split": PARTS}, "takes no groups or split of nodes"),
        ({"split": {"source": [0], "target": [1], "split": ["test"]}}, "is one of edges"),
        ({"split": np.where(Y == "left", "train", "test")}, "all of one class"),
    ],
)
def test_a_bad_request_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        train_graph(EDGES, X, **{"label": Y} | options)
