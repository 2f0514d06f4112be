"""The replication as printed: its rules, its models, its search and its record."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import geomnn as gm
from docs import scores
from geomnn.cli import main
from geomnn.data import Split, covariance_classes, epidemic
from geomnn.experiments import _replication
from geomnn.experiments._replication import graphs, search, tables, trial
from geomnn.experiments._replication.cells import CELLS
from geomnn.experiments._replication.verdicts import Score, judge_comparison, judge_score
from geomnn.experiments._results import Results
from geomnn.training import Evaluation, own_problem

CPU = torch.device("cpu")
SETTINGS = trial.Settings(rate=0.05, dim=4, blocks=2, scale=0.01, width=8)


@pytest.fixture(autouse=True)
def _seeded():
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield


def silent(*arguments):
    pass


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [
        # The printed score is 90 ± 0.3, so with a deviation of 0.4 the margin is exactly 1.
        (Score(95.0, 0.4), "reproduced"),
        (Score(89.01, 0.4), "reproduced"),
        (Score(88.99, 0.4), "not reproduced"),
        (Score(80.0, 10.0), "inconclusive"),
        (Score(60.0, 10.0), "not reproduced"),
        (None, "not run"),
    ],
)
def test_the_rule_for_a_score(ours, verdict):
    assert judge_score(ours, Score(90.0, 0.3)) == verdict


@pytest.mark.parametrize(
    ("winner", "loser", "verdict"),
    [
        (Score(91.01, 0.3), Score(90.0, 0.4), "reproduced"),
        (Score(90.99, 0.3), Score(90.0, 0.4), "inconclusive"),
        (Score(89.01, 0.3), Score(90.0, 0.4), "inconclusive"),
        (Score(88.99, 0.3), Score(90.0, 0.4), "not reproduced"),
        (Score(90.4, 0.0), Score(90.0, 0.0), "inconclusive"),
        (Score(90.0, 0.0), None, "not run"),
    ],
)
def test_the_rule_for_a_comparison(winner, loser, verdict):
    assert judge_comparison(winner, loser) == verdict


def test_a_block_is_250_horospheres_one_linear_layer_and_a_relu():
    """Against the formulas of sections 4.2 and 4.2.1, differentiated by autograd."""
    network = graphs.Network(CELLS["airport/nc/horo"].architecture, replace(SETTINGS, blocks=1), 10, None).double()
    (field,) = network.body[0].fields
    normals, offsets, weight, bias = (parameter.detach() for parameter in field.parameters())
    assert weight.shape == (250, 250)
    omega = normals / normals.norm(dim=1, keepdim=True)

    def features(x):
        return -torch.log((1 - x @ x) / (x - omega).square().sum(1)) + offsets

    x = torch.tensor([0.3, -0.2, 0.1, 0.5], dtype=torch.float64)
    pulled_back = torch.func.jacrev(features)(x).T @ (weight @ features(x) + bias).relu()
    torch.testing.assert_close(field(x), (1 - x @ x) ** 2 / 4 * pulled_back)


def test_the_fast_pseudo_hyperplanes_are_the_general_ones():
    ball = gm.PoincareBall(4)
    fast = graphs.BallHyperplanes(ball, 5).double()
    general = gm.nn.PseudoHyperplanes(ball, 5, signed=False).double()
    general.load_state_dict(fast.state_dict())
    x = ball.exp(ball.origin(), torch.randn(7, 4, dtype=torch.float64) / 2).requires_grad_()
    outputs = [gm.nn.InducedField(features)(x) for features in (fast, general)]
    torch.testing.assert_close(*outputs)
    gradients = [
        torch.autograd.grad(output.square().sum(), [x, *features.parameters()])
        for output, features in zip(outputs, (fast, general), strict=True)
    ]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize(
    ("source", "model", "ablation", "changed"),
    [
        ("airport/nc", "horo", "no-block", "design"),
        ("airport/nc", "horo", "graph-horo", "graph"),
        ("airport/nc", "horo", "embedded", "design"),
        ("airport/nc", "horo", "pseudo-hyperplanes", "design"),
        ("airport/nc", "horo", "horo-linear", "nonlinear"),
        ("airport/nc", "horo-2", "gyrovector-2", "gyrovector"),
        ("cora/lp", "embedded", "sphere", "manifold"),
        ("vowels/spd", "affine-spectral", "affine-spectral-linear", "nonlinear"),
        ("vowels/spd", "affine-spectral", "gyrovector", "gyrovector"),
        ("vowels/spd", "log-euclidean-naive", "euclidean", "metric"),
    ],
)
def test_an_ablation_changes_one_thing_and_tries_the_same_candidates(source, model, ablation, changed):
    first, second = CELLS[f"{source}/{model}"], CELLS[f"{source}/{ablation}"]
    assert [name for name, value in vars(first.architecture).items() if vars(second.architecture)[name] != value] == [
        changed
    ]
    assert first.rounds == second.rounds
    for own, other in zip(search.candidates(first.grid), search.candidates(second.grid), strict=True):
        assert all(own[name] == other[name] for name in ("rate", "decay", "dim"))


def test_every_table_has_its_controls_and_only_known_cells():
    for table in tables.TABLES.values():
        assert set(table) <= set(CELLS)
        assert {tables.control_of(name) for name in table} <= set(table)
    assert len(_replication.compare(gm.experiments.replicate())) == len(tables.COMPARISONS)


@pytest.mark.parametrize(
    "name", [name for name in CELLS if name.startswith(("pubmed/nc", "vowels")) and name[-1] != "2"]
)
def test_every_model_learns(name, device):
    architecture = CELLS[name].architecture
    if name.startswith("vowels"):
        # Three classes.
        problem, least = covariance_classes(count=120, n=4), 0.4
    else:
        # Two classes, which a hyperplane separates.
        features = np.random.default_rng(0).normal(size=(200, 3))
        separable = replace(epidemic(200), features=features, labels=(features[:, 0] > 0).astype(int))
        problem, least = own_problem(separable, "nc", 0), 0.8
    settings = replace(SETTINGS, power=int("graph" in name))
    outcome, test = architecture.run(problem, settings, 20, 0, device, silent)
    assert outcome.best_epoch > 0
    assert test() > least


def test_sparse_features_give_the_network_of_dense_ones():
    network = graphs.Network(graphs.Architecture(count=5), replace(SETTINGS, dropout=0.5), 30, 3).eval()
    x = torch.randn(20, 30) * (torch.rand(20, 30) < 0.1)
    torch.testing.assert_close(network(x.to_sparse()), network(x))


class Scripted:
    """A task whose one weight has a constant gradient, and whose validations are given in advance."""

    device = CPU

    def __init__(self, evaluations):
        self.evaluations = iter(evaluations)
        self.weights = []

    def losses(self, model, group):
        yield model.weight.sum()

    def validate(self, model):
        self.weights.append(model.weight.item())
        return Evaluation(*next(self.evaluations, (0.0, 1.0)))


def test_a_run_halves_its_rate_stops_early_and_keeps_the_best_weights():
    model, task = torch.nn.Linear(1, 1, bias=False).double(), Scripted([(0.1, 1.0), (0.2, 1.0), (0.9, 1.0)])
    outcome = trial.train(model, [], task, trial.Settings(rate=0.1), 1000, 0, silent)
    assert outcome == (0.9, 1.0, 20, 170, "patience")
    assert model.weight.item() == task.weights[2]
    # Under a constant gradient Adam moves by its rate.
    assert -np.diff(task.weights) == pytest.approx([1.0] * 7 + [0.5] * 5 + [0.25] * 5)


def test_a_run_that_reaches_nan_keeps_its_best_model():
    task = Scripted([(0.1, 1.0), (0.2, 1.0), (0.9, np.nan)])
    outcome = trial.train(torch.nn.Linear(1, 1), [], task, trial.Settings(rate=0.1), 1000, 0, silent)
    assert outcome == (0.2, 1.0, 10, 20, "diverged")


@pytest.fixture
def small():
    return replace(CELLS["disease/nc/no-block"], rounds=((4, 2), (2, 4)), epochs=6), own_problem(epidemic(200), "nc", 0)


def test_the_search_never_sees_the_test_set(small, tmp_path):
    cell, problem = small
    train, validation, test = problem.split
    labels = problem.labels.copy()
    labels[test] = 1 - labels[test]
    flipped = replace(problem, labels=labels, split=Split(train, validation, test))
    path = tmp_path / "runs.jsonl"
    first = search.Runner(cell, Results(path), problem, CPU, silent).final_runs()
    second = search.Runner(cell, Results(None), flipped, CPU, silent).final_runs()
    for own, other in zip(first, second, strict=True):
        assert own["settings"] == other["settings"]
        assert own["test"] == pytest.approx(1 - other["test"], abs=1e-6)

    runs = [json.loads(line) for line in path.read_text().splitlines()]
    assert ["test" in run for run in runs] == [False] * 6 + [True] * 3
    winner = max(runs[4:6], key=lambda run: (run["validation"], -run["loss"]))
    assert first[0]["settings"] == winner["settings"] | {"epochs": 6}


def test_a_cell_resumes_and_a_changed_protocol_is_not_run(small, tmp_path, monkeypatch):
    cell, problem = small
    path = tmp_path / "runs.jsonl"

    def final_scores(cell, problem):
        runs = search.Runner(cell, Results(path, "validation"), problem, CPU, silent).final_runs()
        return runs and [run["test"] for run in runs]

    whole = final_scores(cell, problem)
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:-1]))
    assert final_scores(cell, None) is None
    assert final_scores(cell, problem) == final_scores(cell, None) == whole
    assert len(path.read_text().splitlines()) == len(lines)

    assert final_scores(replace(cell, epochs=7), None) is None
    assert final_scores(replace(cell, grid={**cell.grid, "dim": (3,)}), None) is None
    assert final_scores(replace(cell, architecture=replace(cell.architecture, manifold="sphere")), None) is None
    code = search._code
    monkeypatch.setattr(search, "_code", lambda module: code(module).replace("PATIENCE = 150", "PATIENCE = 151"))
    assert final_scores(cell, None) is None


def run(*options):
    return CliRunner().invoke(main, ["reproduce", "--as-printed", *options], catch_exceptions=False)


def test_the_command_shows_the_record_without_data():
    printed = json.loads(run("cora/nc/horo", "cora/nc/hnn", f"--out={scores.RUNS}", "--json").stdout)
    first = printed["results"][0]
    assert (first["table"], first["printed"], len(first["scores"])) == ("1", [52.4, 5.5], 3)
    assert first["score"] == pytest.approx([100 * np.mean(first["scores"]), 100 * np.std(first["scores"], ddof=1)])
    assert [(each["winner"], each["loser"]) for each in printed["comparisons"]] == [("hnn", "horo")]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["1"], "no row was run"), (["2"], "none of its tables"), (["1", "--seeds=1"], "fixes the seeds")],
)
def test_the_command_fails_if_it_cannot_run(options, message, tmp_path):
    result = run(*options, f"--out={tmp_path}")
    assert result.exit_code != 0
    assert message in result.stderr


def test_the_tables_in_the_docs_come_from_the_record():
    assert scores.PAGE.read_text(encoding="utf-8") == scores.render(), "run `python -m docs.scores`"
