"""The published data, for claims that are skipped without it."""

import pytest

import geomnn as gm


def graph(folder, name):
    try:
        return gm.experiments.read_graph(folder, name)
    except FileNotFoundError as error:
        pytest.skip(str(error))
