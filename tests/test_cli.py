import json
import sys

import pytest
from click.testing import CliRunner
from matplotlib import image

from geomnn.cli import main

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
    return lambda line: CliRunner().invoke(main, ["reconstruct", *line.split()], catch_exceptions=False)


def test_both_spaces_run_by_default_and_the_figure_is_written(run, tmp_path, device):
    result = run(f"--tol 1e-4 --device {device}")
    assert result.exit_code == 0
    header, _, disk, spd = (line.split() for line in result.stdout.splitlines()[:4])
    assert header[:5] == ["space", "activation", "((σ,ρ))", "neurons", "error"]
    assert (disk[:2], spd[:2]) == (["disk", "tanh"], ["spd", "tanh"])
    assert 0 < float(disk[4]) <= 1e-4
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


def test_a_name_that_one_space_knows_chooses_that_space(run):
    assert [row["space"] for row in json.loads(run("--target sech --tol 1e-2 --json").stdout)["results"]] == ["disk"]


def test_a_missed_tolerance_fails_but_still_reports(run, tmp_path):
    result = run("--space disk --tol 1e-20")
    assert result.exit_code == 1
    assert "disk" in result.stdout
    assert "above tol=1.00e-20" in result.stderr
    assert (tmp_path / "geomnn-out" / "reconstruct.png").is_file()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--radius 15", "neurons"),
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
def test_a_failure_is_one_line(run, line, message):
    result = run(line)
    assert result.exit_code == 1
    assert result.stdout == ""
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
