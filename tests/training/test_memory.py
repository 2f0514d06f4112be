"""The context in which the command trains on a graph."""

import mmap
import platform
from unittest import mock

import numpy as np
import pytest
import torch

from geomnn import data
from geomnn._util.memory import reusing_memory
from geomnn.training import GraphModel, Schedule, _graphs


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's malloc is adjusted")
def test_freed_memory_stays_with_the_process_until_the_context_ends():
    def resident_megabytes():
        return np.loadtxt("/proc/self/statm")[1] * mmap.PAGESIZE / 2**20

    def falls_by():
        """When an array of 64 MiB is freed."""
        array = torch.ones(1 << 24, device="cpu")
        before = resident_megabytes()
        del array
        return before - resident_megabytes()

    with reusing_memory():
        assert falls_by() < 8
        inside = resident_megabytes()
    assert inside - resident_megabytes() > 56


def test_only_the_command_changes_how_its_process_allocates(monkeypatch):
    labels = np.arange(40) % 2
    problem = _graphs.GraphProblem(np.eye(40), np.array([[0, 1]]), labels, data.stratified(labels, 0))
    monkeypatch.setattr(_graphs, "reusing_memory", context := mock.MagicMock())

    def contexts_entered():
        _graphs.fit_graph(problem, GraphModel(powers=()), Schedule(1, 0.01), 0, torch.device("cpu"))
        return context.return_value.__enter__.call_count

    assert contexts_entered() == 0
    monkeypatch.setattr(_graphs, "IS_COMMAND", True)
    assert contexts_entered() == 1
