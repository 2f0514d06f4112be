"""The studies, run again: they show what their figures claim, and give the committed numbers."""

import csv
import importlib
import itertools
from pathlib import Path

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from geomnn.cli._figures import NAMES
from geomnn.experiments._figures import axes, methods, misprints, reconstruction, rresnet, spaces

FOLDER = Path(__file__).parents[2] / "figures"


def number(text):
    try:
        return float(text) if text else None
    except ValueError:
        return text


def committed(name, **wanted):
    with (FOLDER / f"{name}.csv").open(encoding="utf-8") as file:
        rows = [{key: number(text) for key, text in row.items()} for row in csv.DictReader(file)]
    return [row for row in rows if wanted.items() <= row.items()]


def assert_committed(rows, name, **wanted):
    """That the committed figure is not stale."""
    expected = [row["error"] for row in committed(name, **wanted)]
    assert [row["error"] for row in rows] == pytest.approx(expected, rel=0.2, abs=1e-13)


@pytest.mark.parametrize(
    ("name", "wanted", "rerun"),
    [
        (
            "reconstruction",
            {"space": "disk", "activation": "step"},
            lambda on: reconstruction.run("disk", ("step",), on),
        ),
        ("spaces", {"space": "H³"}, lambda on: spaces.networks("H³", on)),
        ("methods", {"target": "smooth", "method": "quadrature"}, lambda on: methods.run("smooth", "quadrature", on)),
        ("rresnet", {"panel": "euler"}, rresnet.euler_rows),
    ],
    ids=[name for name in NAMES if name not in ("axes", "misprints")],
)
def test_a_part_of_each_study_gives_the_committed_numbers_again(name, wanted, rerun, device):
    assert_committed(rerun(device), name, **wanted)


@pytest.mark.parametrize("method", ["greedy", "random", "importance", "sampling"])
def test_a_small_network_of_each_seeded_method_gives_the_committed_error_again(method, monkeypatch):
    monkeypatch.setitem(methods._METHODS, method, methods.Method(method, (16,)))
    assert_committed(methods.run("smooth", method, "cpu"), "methods", target="smooth", method=method, width=16, seed=0)


def test_the_radial_inversion_converges_on_the_octonionic_plane(device):
    rows = spaces.inversions("OH²", device)
    assert rows[-1]["error"] < 1e-12 < 0.1 < rows[0]["error"]
    assert_committed(rows, "spaces", space="OH²")


@pytest.mark.parametrize("sweep", axes.SWEEPS, ids=lambda sweep: f"{sweep.axis}, {sweep.series}")
def test_each_axis_follows_its_law(sweep, device):
    """A level comes from one point, so only the boundary's asymptotic law may be off by more than 2.5 times."""
    rows = axes.run(sweep, device)
    slack = 40 if sweep.axis == "boundary" else 2.5
    for row in rows:
        ratio = row["error"] / row["predicted"]
        assert ratio < slack
        assert sweep.bound or ratio > 1 / slack
    assert_committed(rows, "axes", axis=sweep.axis, series=sweep.series)


@pytest.mark.parametrize(
    ("study", "space", "digits", "reached"),
    [(misprints.scalar_rows, "disk", (2, 8), 1e-8), (misprints.varrho_rows, "spd", (2, 6), 1e-6)],
    ids=["scalar", "varrho"],
)
def test_printed_formulas_stall_and_corrected_ones_converge(study, space, digits, reached, device, monkeypatch):
    """Of each sequence of networks, a coarse one and a fine one. They give the committed numbers again."""
    every = misprints._DIGITS[space]
    monkeypatch.setitem(misprints._DIGITS, space, digits)
    rows = study(device)
    kept = zip(committed("misprints", formula=rows[0]["formula"]), itertools.cycle(every))
    expected = [row["error"] for row, each in kept if each in digits]
    assert [row["error"] for row in rows] == pytest.approx(expected, rel=0.2, abs=1e-13)
    assert min(row["error"] for row in rows if row["form"] == "printed") > 5e-3
    assert [row["error"] for row in rows if row["form"] == "corrected"][-1] < reached


@pytest.mark.parametrize("name", NAMES)
def test_a_figure_is_labelled_and_its_titles_labels_and_legends_do_not_overlap(name):
    figure = importlib.import_module(f"geomnn.experiments._figures.{name}").draw(committed(name))
    FigureCanvasAgg(figure).draw()
    assert all(ax.get_xlabel() and ax.get_title("left") for ax in figure.axes)
    parts = [part for ax in figure.axes for part in (ax._left_title, ax.xaxis.label, ax.yaxis.label, ax.get_legend())]
    boxes = [part.get_window_extent() for part in (*parts, *figure.legends) if part is not None]
    boxes = [box for box in boxes if box.width and box.height]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
