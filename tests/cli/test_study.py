"""``geomnn study``."""

import csv
import json
import sys

import pytest
from click.testing import CliRunner

import geomnn as gm
from geomnn.cli import main
from tests.helpers import DISK


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    (tmp_path / "mine.py").write_text(
        "f = lambda x: (1 - (x**2).sum(-1)) ** 5\ng = lambda x: x[:, 0].abs()\nbroken = lambda x: {}['key']\n"
    )
    return lambda line: CliRunner().invoke(main, ["study", *line.split()], catch_exceptions=False)


def test_a_study_writes_its_files_and_a_second_run_reuses_only_its_own_rows(run, tmp_path, device):
    line = f"--space disk --widths 4,8 --method random --radius 0.5 --out a/b --device {device} --target mine:"
    first = run(f"{line}f")
    assert first.exit_code == 0
    assert first.stdout.splitlines()[1].startswith("tanh        random  4 to 8")
    assert (tmp_path / "a/b/study.pdf").read_bytes().startswith(b"%PDF")
    with (tmp_path / "a/b/study.csv").open(newline="") as file:
        written = list(csv.DictReader(file))
    expected = gm.approximate(DISK, sys.modules["mine"].f, radius=0.5, width=8, method="random", device=device)
    assert float(written[1]["error"]) == pytest.approx(expected.error)

    other, again = (json.loads(run(f"{line}{name} --json").stdout) for name in "gf")
    assert other["rows"][1]["error"] != pytest.approx(expected.error)
    assert [row["seconds"] for row in again["rows"]] == [float(row["seconds"]) for row in written]
    assert (again["rates"][0]["law"], again["rates"][0]["interval"]) == ("algebraic", None)


def test_a_study_can_be_unweighted(run):
    (row,) = json.loads(
        run("--target mine:g --space disk --method random --widths 4 --radius 1 --unweighted --json").stdout
    )["rows"]
    expected = gm.approximate(DISK, sys.modules["mine"].g, width=4, method="random", weighted=False)
    assert (row["weighted"], row["error"]) == (False, pytest.approx(expected.error))


def test_a_method_takes_its_own_widths(run):
    result = run("--target bump --method random --method quadrature --widths 4 --widths quadrature=10,3000 --json")
    rows = json.loads(result.stdout)["rows"]
    assert [(row["method"], row["width"]) for row in rows] == [("random", 4), ("quadrature", 3000)]
    assert "Warning: even the coarsest quadrature" in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--widths 4;8", "is not like 16,32,64"),
        ("--widths 0", "each of widths"),
        ("--widths greedy=4", "no --method of this study"),
        ("--space disk --space spd", "one --space"),
        ("--target mine:f", "say which space"),
        ("--space disk --target mine:broken", "KeyError: 'key'"),
        ("--method quadrature", "does not decay"),
        ("--out mine.py/out", "mine.py"),
    ],
)
def test_a_bad_request_ends_with_one_line(run, line, message):
    result = run(line)
    assert result.exit_code != 0
    assert message in result.stderr.splitlines()[-1]
