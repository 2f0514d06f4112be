import json
import sys

import pytest
from click.testing import CliRunner
from matplotlib import image

import geomnn as gm
from geomnn._catalogue import SETTINGS
from geomnn.approximation import _trials
from geomnn.cli import _runs, main
from geomnn.experiments._figures import rresnet
from tests.experiments.test_figures import committed
from tests.helpers import DISK, ball_points, largest

TARGETS = """
import numpy as np

def smooth(x):
    return (1 - (x**2).sum(-1)) ** 5 * (x[:, 0] + 1)

def for_numpy(x):
    return np.asarray(smooth(x))

def broken(x):
    raise KeyError("first line\\nsecond line")
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.delitem(sys.modules, "my_targets", raising=False)
    (tmp_path / "my_targets.py").write_text(TARGETS)
    return lambda line, name="reconstruct": CliRunner().invoke(main, [name, *line.split()], catch_exceptions=False)


@pytest.fixture
def undrawn(monkeypatch):
    """A figure takes longer than a small network. Other tests here draw one for each command and space."""
    monkeypatch.setattr(_runs, "_write_figure", lambda runs, path: path.touch())


def test_both_spaces_run_by_default_and_the_figure_is_written(run, tmp_path, device):
    result = run(f"--tol 1e-2 --radius 0.5 --device {device}")
    assert result.exit_code == 0
    header, _, disk, spd = (line.split() for line in result.stdout.splitlines()[:4])
    assert header[:5] == ["space", "activation", "((σ,ρ))", "neurons", "error"]
    assert (disk[:2], spd[:2]) == (["disk", "tanh"], ["spd", "tanh"])
    assert 0 < float(disk[4]) <= 1e-2
    assert "reconstruct-spd-tanh.safetensors" in result.stdout
    assert image.imread(tmp_path / "geomnn-out" / "reconstruct.png")[..., :3].std() > 0.1


def test_own_target_with_json(run, tmp_path):
    result = run(
        "--space disk --target my_targets:smooth --activation relu --activation gaussian --radius 0.5 --out a/b --json"
    )
    report = json.loads(result.stdout)
    assert result.exit_code == 0
    assert [(row["activation"], row["radius"], row["converged"]) for row in report["results"]] == [
        ("relu", 0.5, True),
        ("gaussian", 0.5, True),
    ]
    assert report["results"][1]["error"] < 1e-13
    assert (tmp_path / report["figure"]).is_file()


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(("command", "options"), [("reconstruct", ""), ("approximate", "--method greedy")])
def test_each_network_is_saved_with_its_error(run, command, options):
    line = "--space disk --target my_targets:smooth --activation relu --activation tanh --radius 0.5 --tol 0.05 --json"
    rows = json.loads(run(f"{line} {options}", command).stdout)["results"]
    x = ball_points(DISK, 0.5)
    for row, activation in zip(rows, ["relu", "tanh"], strict=True):
        network = gm.load(row["network"])
        assert (network.activation.name, network.width) == (activation, row["neurons"])
        assert largest(network(x) - sys.modules["my_targets"].smooth(x)) <= 0.05
        assert gm.storage.read_notes(row["network"])["error"] == row["error"]


@pytest.mark.usefixtures("undrawn")
def test_a_name_that_one_space_knows_chooses_that_space(run):
    assert [row["space"] for row in json.loads(run("--target sech --tol 1e-2 --json").stdout)["results"]] == ["disk"]


@pytest.mark.parametrize(
    ("line", "space"),
    [
        ("--space complex-ball --radius 0.2", gm.ComplexBall(2)),
        ("--space hpd --radius 0.3", gm.HPD(2)),
        ("--target berezin --radius 0.05", gm.Siegel(2)),
    ],
    ids=["complex-ball", "hpd", "siegel"],
)
def test_reconstruct_on_a_complex_space(run, line, space):
    result = run(f"{line} --tol 0.03 --activation gaussian --json")
    (row,) = json.loads(result.stdout)["results"]
    network, x = gm.load(row["network"]), ball_points(space, row["radius"], count=200)
    assert (result.exit_code, repr(network.space)) == (0, repr(space))
    assert largest(network(x) - SETTINGS[row["space"]].targets[row["target"]](x)) < 0.03


@pytest.mark.usefixtures("undrawn")
def test_approximate_takes_a_black_box_on_siegel_space_and_reconstruct_refuses_it(run, monkeypatch):
    """The error is not looked at, so a small sample will do to search for it."""
    monkeypatch.setattr(_trials, "_THOROUGH", 512)
    line = "--space siegel --target cone"
    assert run(f"{line} --width 8 --method random", "approximate").exit_code == 0
    refused = run(line)
    assert (refused.exit_code, len(refused.stderr.splitlines())) == (1, 1)
    assert "Siegel(n=2) has 6; give its transform" in refused.stderr


def test_a_missed_tolerance_fails_but_still_reports(run, tmp_path):
    result = run("--space disk --tol 1e-20 --radius 0.2 --activation gaussian")
    assert result.exit_code == 1
    assert "disk" in result.stdout
    assert "above tol=1.00e-20" in result.stderr
    assert (tmp_path / "geomnn-out" / "reconstruct.png").is_file()


def test_a_ball_that_needs_too_many_neurons_is_refused_in_one_line(run):
    result = run("--radius 15")
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert "neurons" in result.stderr


def test_approximate_takes_a_kinked_target_on_both_spaces(run, tmp_path, device):
    result = run(f"--tol 0.1 --radius 0.7 --method greedy --device {device}", "approximate")
    header, _, disk, spd = (line.split() for line in result.stdout.splitlines()[:4])
    assert result.exit_code == 0
    assert header[:5] == ["space", "activation", "method", "neurons", "error"]
    assert (disk[:3], spd[:3]) == (["disk", "tanh", "greedy"], ["spd", "tanh", "greedy"])
    assert 0 < float(spd[4]) <= 0.1
    assert image.imread(tmp_path / "geomnn-out" / "approximate.png")[..., :3].std() > 0.1


def test_approximate_at_a_width_writes_strict_json_and_fails_only_against_a_tolerance(run, request):
    line = "--space poincare --target my_targets:smooth --width 6 --method random --method greedy --json"
    result = run(line, "approximate")
    rows = json.loads(result.stdout, parse_constant=pytest.fail)["results"]
    assert result.exit_code == 0
    assert [(row["method"], row["neurons"], row["tol"]) for row in rows] == [("random", 6, None), ("greedy", 6, None)]
    request.getfixturevalue("undrawn")
    missed = run(line + " --tol 1e-9", "approximate")
    assert missed.exit_code == 1
    assert "disk, tanh, greedy: the network's error" in missed.stderr


def test_an_unweighted_network_has_a_file_of_its_own(run):
    result = run("--space disk --width 4 --method random --unweighted --json", "approximate")
    (row,) = json.loads(result.stdout)["results"]
    assert row["network"].endswith("approximate-disk-tanh-random-unweighted.safetensors")
    assert row["weighted"] is gm.load(row["network"]).weighted is False


def test_figures_writes_a_picture_and_its_numbers(run, tmp_path, device, monkeypatch):
    """The panel of a thousand layers is the committed one, which ``test_figures.py`` computes again."""
    monkeypatch.setattr(rresnet, "euler_rows", lambda device: committed("rresnet", panel="euler"))
    result = run(f"rresnet --out here --json --device {device}", "figures")
    (record,) = json.loads(result.stdout)["results"]
    assert result.exit_code == 0
    assert image.imread(tmp_path / record["figure"])[..., :3].std() > 0.05
    assert len((tmp_path / "here" / "rresnet.csv").read_text().splitlines()) == record["rows"] + 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--radius 50", "radius"),
        ("--tol nan", "tol must be"),
        ("--target nothing", "choose from mix"),
        ("--target my_targets:smooth", "--space"),
        ("--space disk --target absent:f", "cannot load"),
        ("--space disk --target my_targets:absent", "cannot load"),
        ("--space disk --target my_targets:for_numpy", "from_numpy"),
        ("--space disk --target my_targets:broken", "KeyError"),
        ("--device nowhere", "device"),
        ("--out my_targets.py/inside", "my_targets.py"),
    ],
)
@pytest.mark.parametrize("command", ["reconstruct", "approximate"])
def test_a_failure_is_one_line(run, command, line, message):
    result = run(line, command)
    assert result.exit_code == 1
    assert result.stdout == ""
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
