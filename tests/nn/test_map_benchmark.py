"""The benchmark of learning maps compares like with like, and resumes."""

import itertools
import math

import pytest
import torch

from benchmarks import maps
from benchmarks.map_targets import DISK, SPD4, TARGETS
from tests.helpers import seeded


@pytest.mark.parametrize("space", [DISK, SPD4], ids=str)
def test_the_competitors_are_of_one_size(space):
    sizes = [maps.size(build()) for name, build in maps.models(space).items() if not name.startswith("No block")]
    assert len(sizes) >= 3
    assert max(sizes) < 1.02 * min(sizes)


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_gives_points(name):
    space, target, radius = TARGETS[name]
    space.check_point(target(space.sample(20, radius=radius, generator=seeded())))


@pytest.mark.parametrize("best", maps.RATES)
def test_the_search_finds_the_best_rate(best):
    assert maps.best_rate(lambda rate: abs(math.log(rate / best))) == best


def test_a_second_run_trains_nothing(tmp_path, monkeypatch):
    def first_row():
        return list(itertools.islice(maps.rows(torch.device("cpu"), tmp_path / "runs.jsonl"), 1))

    monkeypatch.setattr(maps, "STEPS", 2)
    expected = first_row()
    monkeypatch.setattr(maps, "train", lambda *_: pytest.fail("a finished run was made again"))
    assert first_row() == expected
