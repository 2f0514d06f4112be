"""What all commands do with ``--out`` and ``--json``."""

import json
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner

from geomnn import experiments
from geomnn.cli import _runs, main
from geomnn.storage import output_folder
from geomnn.training import _loop, _output

TRAIN = "train --epochs 1 --no-baseline"
TRAINED = {"checkpoint.safetensors", "curve.csv", "curve.png", "model.safetensors", "predictions.csv", "scores.json"}
APPROXIMATE = "approximate --space disk --width 4 --method random"
STUDY = "study --widths 4,8 --method random"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The figures take most of the time, and are tested elsewhere."""
    monkeypatch.chdir(tmp_path)
    for module, name in ((_runs, "_write_figure"), (_output, "_draw_curves")):
        monkeypatch.setattr(module, name, lambda drawn, path: path.write_text("figure"))
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def contents(folder="geomnn-out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def test_a_rerun_moves_the_earlier_run_aside_whole_and_nothing_else(run):
    assert "moved" not in run(f"{TRAIN} --task lp").stderr
    first = contents()
    assert first.keys() == TRAINED | {"embedding.csv"}
    Path("geomnn-out/mine.csv").write_text("mine")
    assert f"moved to {Path('geomnn-out/earlier-1')}" in run(TRAIN).stderr
    assert contents("geomnn-out/earlier-1") == first
    second = contents()
    assert second.keys() == TRAINED | {"mine.csv"}

    Path("geomnn-out/embedding.csv").write_text("mine too")
    run(TRAIN)
    assert contents("geomnn-out/earlier-1") == first
    assert contents("geomnn-out/earlier-2") | {"mine.csv": b"mine"} == second
    assert contents()["embedding.csv"] == b"mine too"


def test_a_rerun_takes_along_what_the_earlier_model_predicted(tmp_path):
    files = {"embedding": "out/embedding.csv", "scores": "out/scores.json"}
    (tmp_path / "scores.json").write_text(json.dumps({"files": files}))
    (tmp_path / "embedding.csv").write_text("trained")
    for name in ("embedding.csv", "scores.json"):
        with output_folder(tmp_path, [], print) as folder:
            folder.place(name).write_text("new")
    assert (contents(tmp_path), contents(tmp_path / "earlier-1")) == (
        {"scores.json": b"new"},
        {"embedding.csv": b"trained"},
    )
    record = json.loads(contents(tmp_path / "earlier-2")["scores.json"])
    assert Path(record["files"]["embedding"]) == Path("out/earlier-1/embedding.csv")


def test_a_run_that_fails_or_resumes_loses_nothing(run):
    run(TRAIN)
    before = contents()
    for wrong in ("--edges none.csv --nodes none.csv --label a", "--learning-rate nan", "--seed 1 --resume"):
        assert run(f"{TRAIN} {wrong}").exit_code == 1
        assert (contents(), list(Path("geomnn-out").glob("earlier*"))) == (before, [])
    assert run(f"{TRAIN} --resume").exit_code == 0
    for name in ("checkpoint.safetensors", "predictions.csv"):
        assert contents()[name] == before[name]


def test_an_interrupted_rerun_leaves_no_old_model_beside_its_checkpoint(run, monkeypatch):
    def terminated(*arguments, epoch=_loop._epoch):
        if Path("geomnn-out/earlier-1").exists():
            signal.raise_signal(signal.SIGTERM)
        return epoch(*arguments)

    run(TRAIN)
    before = contents()
    monkeypatch.setattr(_loop, "_epoch", terminated)
    result = run("train --epochs 20 --json")
    assert (result.exit_code, json.loads(result.stdout)) == (143, {"error": "the run was interrupted"})
    assert (contents("geomnn-out/earlier-1"), list(contents())) == (before, ["checkpoint.safetensors"])


def test_a_record_of_somebody_else_takes_no_files_along_and_an_input_stays(tmp_path):
    record = {"files": {"data": "nodes.csv", "embedding": "old/embedding.csv", "curve": "old\\curve.csv"}}
    for name in ("scores.json", "nodes.csv", "embedding.csv", "curve.csv"):
        (tmp_path / name).write_text(json.dumps(record))
    (tmp_path / "link").symlink_to(tmp_path / "embedding.csv")
    with output_folder(tmp_path, [tmp_path / "link"], print) as folder:
        folder.place("scores.json")
        with pytest.raises(ValueError, match=r"would overwrite .*link"):
            folder.reserve("embedding.csv")
    assert contents(tmp_path / "earlier-1").keys() == {"scores.json", "curve.csv"}


@pytest.mark.parametrize(
    ("first", "second", "staying"),
    [
        (f"{APPROXIMATE} --activation relu --activation tanh", APPROXIMATE, "approximate-disk-relu-random.safetensors"),
        (STUDY, STUDY, "study.jsonl"),
    ],
    ids=["approximate", "study"],
)
def test_the_other_commands_move_what_they_write_again(run, first, second, staying):
    run(first)
    before = contents()
    assert "earlier results were moved" in run(second).stderr
    assert contents().keys() == before.keys()
    assert contents()[staying] == before.pop(staying)
    assert contents("geomnn-out/earlier-1") == before


@pytest.mark.parametrize("line", [TRAIN, APPROXIMATE, STUDY, "reconstruct", "figures rresnet", "reproduce"])
def test_a_second_run_at_the_same_time_is_refused(run, line):
    with output_folder("busy", [], print):
        result = run(f"{line} --out busy --json")
        assert list(contents("busy")) == [".geomnn.lock"]
    assert result.exit_code == 1
    assert json.loads(result.stdout)["error"].startswith("another run is writing to busy")


@pytest.mark.parametrize("command", main.commands)
def test_a_wrong_option_is_reported_in_json(run, command):
    for line in (f"{command} --abacus --json", f"{command} --json --out", f"--json {command}"):
        result = run(line)
        assert result.exit_code == 2
        assert json.loads(result.stdout)["error"] in result.stderr
    assert run(f"{command} --abacus").stdout == ""
    assert run(f"{command} --json --help").stdout.count('"error"') == 0


def test_results_and_the_failure_after_them_are_one_object(run):
    report = json.loads(run(f"{APPROXIMATE} --tol 1e-9 --json").stdout)
    assert ("above tol" in report["error"], len(report["results"])) == (True, 1)


def test_what_a_target_prints_stays_out_of_the_json(run, monkeypatch, tmp_path):
    Path("talkative.py").write_text("print('loading')\ndef f(x):\n    print('called')\n    return x[..., 0]\n")
    monkeypatch.syspath_prepend(tmp_path)
    result = run(f"{APPROXIMATE} --target talkative:f --json")
    assert len(json.loads(result.stdout)["results"]) == 1
    assert {"loading", "called"} <= {*result.stderr.split()}


def test_an_unforeseen_exception_is_reported_in_json_too(monkeypatch):
    monkeypatch.setattr(experiments, "rows", lambda *names: {}["key"])
    result = CliRunner().invoke(main, ["reproduce", "--json"])
    assert (json.loads(result.stdout), type(result.exception)) == ({"error": "KeyError: 'key'"}, KeyError)
