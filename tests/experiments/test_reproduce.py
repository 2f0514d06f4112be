"""``geomnn reproduce``: its rows, its results file and its baselines."""

import json
import statistics
from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from geomnn import experiments
from geomnn.cli import main
from geomnn.data import Split, covariance_classes, epidemic
from geomnn.experiments import _baselines, _reproduce
from geomnn.experiments._rows import ROWS
from geomnn.storage import from_bytes, to_bytes
from geomnn.training import GraphProblem, own_problem

QUICK = "epidemic/nc/horo", "--epochs=10", "--seeds=3", "--json"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *options: CliRunner().invoke(main, ["reproduce", *options], catch_exceptions=False)


@pytest.mark.parametrize("name", [name for name in ROWS if name.startswith("epidemic") and ROWS[name].schedule])
def test_every_graph_model_learns_and_can_be_saved(name, device):
    row, problem = ROWS[name], own_problem(epidemic(200), "nc", 0)
    run = _reproduce.fit_graph(problem, row.model, replace(row.schedule, epochs=20), 0, device)
    assert run.history.curve[-1].training_loss < min(run.history.curve[1].training_loss, np.log(2))
    inputs = torch.tensor(problem.features).float(), problem.edges.T
    assert torch.equal(from_bytes(to_bytes(run.network))(*inputs), run.network.cpu()(*inputs))


@pytest.mark.parametrize("name", [name for name in ROWS if name.startswith("covariances") and ROWS[name].schedule])
def test_every_matrix_model_learns_and_can_be_saved(name, device):
    row, data = ROWS[name], covariance_classes(count=60, n=4)
    settings, schedule = replace(row.model, size=3), replace(row.schedule, epochs=10, rate=0.05)
    run = _reproduce.fit_matrices(
        data.matrices, data.labels, (np.arange(60), None, None), settings, schedule, 0, device
    )
    x = torch.tensor(data.matrices)
    assert torch.nn.functional.cross_entropy(run.network.cpu()(x), torch.tensor(data.labels)) < np.log(3) - 0.02
    assert torch.equal(from_bytes(to_bytes(run.network))(x), run.network(x))


def test_an_interrupted_table_resumes(run, tmp_path, monkeypatch):
    (whole,) = json.loads(run(*QUICK).stdout)["results"]
    assert whole["mean"] == pytest.approx(statistics.mean(whole["scores"]))
    assert whole["deviation"] == pytest.approx(statistics.stdev(whole["scores"]))
    path = tmp_path / "geomnn-out" / "results.jsonl"
    first, second, _ = path.read_text().splitlines()
    path.write_text(f"{first}\n{second[:40]}")
    seeds, fit = [], _reproduce.fit_graph
    monkeypatch.setattr(_reproduce, "fit_graph", lambda *given, **more: seeds.append(given[3]) or fit(*given, **more))
    for _ in range(2):
        assert json.loads(run(*QUICK).stdout)["results"] == [whole]
    assert seeds == [1, 2]
    run(*QUICK, "--epochs=11", "--seeds=1")
    assert seeds == [1, 2, 0]


def test_a_foreign_results_file_is_left_alone(run, tmp_path):
    (tmp_path / "results.jsonl").write_text("my notes\n")
    assert "line 1 is no run" in run(*QUICK, "--out=.").stderr
    assert (tmp_path / "results.jsonl").read_text() == "my notes\n"


def test_a_row_without_its_data_is_not_run(run):
    result = run("pubmed/nc/horo", "epidemic/nc/one-feature", "--data=.")
    assert result.exit_code == 0
    assert ["pubmed/nc/horo", "not", "run", "72.3"] in [line.split() for line in result.stdout.splitlines()]
    assert "no folder pubmed" in result.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [(["table15"], "no row was run"), (["4"], "none of the tables"), (["1", "--data=none"], "none does not exist")],
)
def test_a_failure_is_one_line(run, options, message):
    result = run(*options)
    assert result.exit_code == 1
    assert [message in line for line in result.stderr.splitlines()] == [True]


def test_every_table_names_rows_that_exist(run):
    assert set(run("--list").stdout.split()) <= set(ROWS)
    assert experiments.rows("Table 15") == [f"cora/lp/{m}" for m in ("horo", "graph-horo", "sphere", "graph-sphere")]


def test_the_one_feature_rule_chooses_on_validation_rows():
    labels, split = np.array([0, 1] * 3), Split(*np.arange(6).reshape(3, 2))
    features = np.array([[0, 1, 1, 0, 0, 1], [0, 1, 0, 1, 1, 0]], dtype=float).T
    assert _baselines.one_feature(GraphProblem(features, np.empty((0, 2)), labels, split), 0) == 0


@pytest.mark.filterwarnings("ignore:::pyriemann")
def test_the_matrix_baselines_are_pyriemanns():
    from pyriemann.classification import MDM, TSClassifier

    data = covariance_classes(count=240, n=3)
    x, y, test = data.matrices, data.labels, data.is_test
    for ours, peer in ((_baselines.nearest_mean, MDM()), (_baselines.tangent_space, TSClassifier())):
        assert ours(data, 0) == peer.fit(x[~test], y[~test]).score(x[test], y[test]) < 1
