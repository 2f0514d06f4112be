"""``gm.study``: its rows against separate measurements, resuming, and the files that it writes."""

import csv
import dataclasses
import math
import pickle

import pytest
import torch
from matplotlib.figure import Figure
from scipy import integrate, special

import geomnn as gm
from geomnn.harmonic import GeodesicBall
from geomnn.studies import _runs
from geomnn.studies._l2_norm import root_mean_square
from tests.helpers import DISK, SPD2, largest, on_disk, polar, seeded, tensor

LINE = gm.Euclidean(1)


def wave(x):
    return torch.sin(3 * x[:, 0])


def bump(x):
    return torch.exp(-(x[:, 0] ** 2))


def small(f=wave, space=LINE, **options):
    return gm.study(space, f, **{"widths": [3], "methods": ["random"], **options})


def without_time(study):
    return [row | {"seconds": None} for row in study.rows]


@pytest.fixture
def built(monkeypatch):
    """The arguments of each network that a study has built."""
    calls, measure = [], _runs.Runs.measure
    monkeypatch.setattr(_runs.Runs, "measure", lambda runs, *case: calls.append(case) or measure(runs, *case))
    return calls


@pytest.fixture(scope="module")
def swept():
    return small(widths=[8, 2, 4], activations=["tanh", "relu"], seeds=2)


def test_a_row_is_the_network_that_approximate_builds(swept):
    cases = [(name, width, seed) for name in ("tanh", "relu") for width in (2, 4, 8) for seed in (0, 1)]
    assert [(row["activation"], row["width"], row["seed"]) for row in swept.rows] == cases
    network = gm.approximate(LINE, wave, width=8, method="random", activation="relu", seed=1).network
    x, row = torch.linspace(-1, 1, 100_001).double()[:, None], swept.rows[-1]
    assert row["error"] == pytest.approx(largest(network(x) - wave(x)), rel=1e-3)
    assert (row["neurons"], row["sum_abs_c"]) == (8, pytest.approx(largest(network.neurons()[3].abs().sum())))
    assert pickle.loads(pickle.dumps(swept)).rates == swept.rates


def test_the_l2_error_is_the_root_mean_square_over_the_volume_of_the_ball(device):
    def f(x):
        return (1 + 1j) * on_disk(x)

    ball = {"radius": 2.0, "center": polar(0.5, 2.0), "device": device}
    (row,) = small(f, DISK, widths=[6], norm="L2", **ball).rows
    network = gm.approximate(DISK, f, width=6, method="random", **ball).network.cpu()
    r, angle = torch.meshgrid((torch.arange(300.0).double() + 0.5) / 150, torch.arange(200.0).double(), indexing="ij")
    z = (r / 2).tanh() * torch.exp(1j * angle * math.pi / 100)
    c = torch.view_as_complex(ball["center"])
    x = torch.view_as_real((z + c) / (1 + c.conj() * z)).flatten(0, 1)
    expected = float(((network(x) - f(x)).abs().detach() ** 2 @ r.sinh().flatten() / r.sinh().sum()).sqrt())
    assert abs(row["error"] - expected) < 4 * row["uncertainty"] + 1e-4 * expected
    assert row["uncertainty"] < 0.01 * expected


def _sphere_of_spd(r):
    """SPD(2) is a line times a plane of curvature -1/2."""
    return integrate.quad(lambda angle: r * math.sinh(r * math.sin(angle) / math.sqrt(2)), 0, math.pi)[0]


@pytest.mark.parametrize(
    ("space", "sphere"),
    [
        (gm.Euclidean(3), lambda r: r**2),
        (gm.PoincareBall(3, curvature=-4), lambda r: math.sinh(2 * r) ** 2),
        (gm.Hyperboloid(2), math.sinh),
        (gm.ComplexBall(2), lambda r: math.sinh(r) ** 3 * math.cosh(r)),
        (SPD2, _sphere_of_spd),
        (gm.Product(LINE, DISK), lambda r: r * special.modstruve(0, r)),
    ],
    ids=["flat", "curvature -4", "hyperboloid", "complex", "SPD", "product"],
)
def test_the_l2_norm_weighs_by_the_areas_of_the_spheres(space, sphere):
    center = space.sample(1, generator=seeded())[0]
    found, _ = root_mean_square(GeodesicBall(space, center, 3.0), lambda x: 3 - space.dist(center, x), 3.0, 0.0)
    square, volume = (integrate.quad(lambda r, k=k: (3 - r) ** k * sphere(r), 0, 3)[0] for k in (2, 0))
    assert found == pytest.approx(math.sqrt(square / volume), rel=0.01)


@pytest.mark.parametrize("width", [1e-2, 1e-3, 1e-4])
def test_the_standard_error_covers_a_spike_even_if_the_points_miss_it(width):
    def g(x):
        return 1e-6 + torch.exp(-((x - 0.3) ** 2).sum(-1) / width**2)

    plane = gm.Euclidean(2)
    found, uncertainty = root_mean_square(GeodesicBall(plane, plane.origin(), 1.0), g, 1.0, 0.0)
    assert abs(found - width / math.sqrt(2)) < 3 * uncertainty


def test_an_uncertain_l2_error_warns(monkeypatch):
    monkeypatch.setattr(_runs, "root_mean_square", lambda *arguments: (0.5, 0.1))
    with pytest.warns(gm.ConvergenceWarning, match="standard error of 20%"):
        small(norm="l2")


def test_the_quadrature_converges_exponentially_with_tanh_and_at_second_order_with_relu(device):
    widths = [3000, 9000, 25_000, 70_000, 200_000]
    study = small(
        on_disk, DISK, widths=widths, methods="quadrature", activations=["tanh", "relu"], seeds=3, device=device
    )
    assert [row["width"] for row in study.rows] == 2 * widths
    assert all(0.8 * row["width"] < row["neurons"] <= row["width"] for row in study.rows)
    smooth, kinked = study.rates.values()
    assert (smooth.law, kinked.law) == ("exponential", "algebraic")
    assert 1.5 < kinked.rate < 2.1


def test_the_quadrature_takes_a_kinked_function_and_refuses_one_that_does_not_decay():
    study = small(lambda x: bump(x) * x[:, 0].abs(), widths=[300, 3000], methods="quadrature")
    assert study.rows[1]["error"] < study.rows[0]["error"] / 2
    with pytest.raises(ValueError, match=r'"quadrature" cannot take this f.*decay'):
        small(lambda x: x[:, 0], DISK, widths=[3000], methods="quadrature")


def test_sampling_converges_like_one_over_the_root_of_the_width():
    rate = small(bump, widths=[4, 32, 256], methods="sampling", seeds=4, norm="l2").rates["tanh", "sampling"]
    assert rate.law == "algebraic"
    assert rate.rate == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_rounding_errors_are_no_part_of_the_rate(dtype):
    study = small(lambda x: wave(x.to(dtype)), widths=[4, 6, 9, 80, 120])
    assert study.rates["tanh", "random"].widths[-1] < 80
    assert "then a floor" in repr(study)


def test_the_zero_function_has_no_rate_and_still_a_plot(tmp_path):
    study = small(lambda x: 0 * x[:, 0], widths=[2, 4])
    assert study.rates == {("tanh", "random"): None}
    study.to_pdf(tmp_path / "zero.pdf")


def test_a_width_below_every_quadrature_is_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="tanh, ridgelet, 2; tanh, quadrature, 2. They are left out"):
        study = small(bump, widths=[2], methods=["ridgelet", "random", "quadrature"])
    assert [row["method"] for row in study.rows] == ["random"]
    with pytest.raises(ValueError, match="coarsest quadrature"):
        small(bump, widths=[2], methods="ridgelet")


def test_an_interrupted_study_resumes_and_ends_as_if_it_had_not_been(tmp_path, swept, built):
    def interrupt(stage, fraction):
        if len(built) == 5:
            raise KeyboardInterrupt

    path = tmp_path / "rows.jsonl"
    options = {"widths": [2, 4, 8], "activations": ["tanh", "relu"], "seeds": 2, "resume": path}
    with pytest.raises(KeyboardInterrupt):
        small(progress=interrupt, **options)
    path.write_bytes(path.read_bytes()[:-30])
    assert without_time(small(**options)) == without_time(swept)
    assert len(built) == 12 + 1
    assert without_time(small(**options | {"seeds": [1], "widths": 8})) == without_time(swept)[5::6]
    assert len(built) == 12 + 1


@pytest.mark.parametrize(
    "change",
    [
        {"f": lambda x: wave(x) + 1e-12},
        {"f": lambda x: wave(x) + ((x[:, 0] - 0.3).abs() < 1e-3)},
        {"radius": 1 + 1e-9},
        {"center": [1e-9]},
        {"space": gm.Euclidean(2)},
        {"norm": "l2"},
        {"weighted": False},
        {"landmarks": [[0.5]]},
        {"activations": dataclasses.replace(gm.activations.get("sigmoid"), name="tanh")},
    ],
    ids=["f", "narrow part of f", "radius", "center", "space", "norm", "form", "landmarks", "activation of one name"],
)
def test_rows_of_other_settings_are_kept_and_never_used(tmp_path, built, change):
    path = tmp_path / "rows.jsonl"
    first = small(resume=path)
    small(resume=path, **change)
    assert len(built) == 2
    assert small(resume=path).rows == first.rows
    assert len(built) == 2


def test_unweighted_rows_are_those_of_approximate_and_stay_apart():
    study = small(space=DISK, weighted=False)
    assert study.rows[0]["error"] == gm.approximate(DISK, wave, width=3, method="random", weighted=False).error
    with pytest.raises(ValueError, match="weighted and unweighted"):
        gm.Study(study.rows + small(space=DISK).rows)


def test_a_wavelet_changes_the_rows_of_the_methods_that_take_it_and_no_others(tmp_path, built):
    widths = {"random": [3], "sampling": [3], "quadrature": [3000]}
    options = {"methods": list(widths), "widths": widths, "resume": tmp_path / "rows.jsonl"}
    first, second = (small(bump, rho=gm.GaussianDerivative(7, width), **options) for width in (1.0, 1.5))
    assert [case[1] for case in built] == [*widths, "sampling", "quadrature"]
    expected = gm.approximate(LINE, bump, width=3, method="sampling", rho=gm.GaussianDerivative(7, 1.5))
    assert second.rows[1]["error"] == expected.error
    assert first.rows[2]["error"] != second.rows[2]["error"]


def test_rows_of_other_software_are_not_used(tmp_path, built, monkeypatch):
    small(resume=tmp_path / "rows.jsonl")
    monkeypatch.setattr(_runs, "software", lambda: "another release")
    small(resume=tmp_path / "rows.jsonl")
    assert len(built) == 2


def test_only_the_quadrature_is_run_again_if_f_changes_outside_the_ball(tmp_path, built):
    options = {"widths": {"random": [3], "quadrature": [500]}, "methods": ["random", "quadrature"]}
    for f in (bump, bump, lambda x: bump(x) * (1 + (x[:, 0] - 1.2).clamp(min=0) ** 8)):
        small(f, resume=tmp_path / "rows.jsonl", **options)
    assert [method for _, method, *_ in built] == ["random", "quadrature", "quadrature"]


def test_a_file_that_is_not_a_study_s_is_refused_and_left_alone(tmp_path, built):
    path = tmp_path / "notes.txt"
    path.write_text("width,error\n")
    with pytest.raises(ValueError, match="line 1 is no run of a study"):
        small(resume=path)
    with pytest.raises(FileNotFoundError):
        small(resume=tmp_path / "missing" / "rows.jsonl")
    assert (path.read_text(), built) == ("width,error\n", [])


def test_the_csv_has_every_digit(swept, tmp_path):
    swept.to_csv(tmp_path / "rows.csv")
    with (tmp_path / "rows.csv").open(newline="") as file:
        read = list(csv.DictReader(file))
    assert [
        {key: type(row[key])(line[key]) for key in row} for row, line in zip(swept.rows, read, strict=True)
    ] == swept.rows


def test_the_plot_has_the_means_the_ranges_and_the_laws(swept):
    ax = Figure().subplots()
    assert swept.plot(ax) is ax
    errors = tensor([row["error"] for row in swept.rows[:6]]).view(3, 2)
    means, law = ax.lines[:2]
    assert (list(means.get_xdata()), ax.get_yscale()) == ([2, 4, 8], "log")
    assert list(means.get_ydata()) == pytest.approx(errors.prod(1).sqrt().tolist())
    assert [list(bar[:, 1]) for bar in ax.collections[0].get_segments()] == errors.sort().values.tolist()
    assert law.get_ydata()[-1] == pytest.approx(swept.rates["tanh", "random"](8))
    assert [text.get_text().partition(":")[0] for text in ax.get_legend().get_texts()] == ["tanh", "relu"]


def test_the_pdf_is_one_column_wide_embeds_its_fonts_and_is_the_same_each_time(swept, tmp_path):
    for name in ("a.pdf", "b.pdf"):
        swept.to_pdf(tmp_path / name)
    content = (tmp_path / "a.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 244.8 " in content
    assert b"/FontFile2" in content
    assert b"/Type3" not in content
    assert content == (tmp_path / "b.pdf").read_bytes()


def test_bare_functions_are_activations_and_one_without_a_transform_fails_at_the_narrowest_width(built):
    study = small(activations=[torch.sin, lambda z: z.atan(), lambda z: (2 * z).atan()])
    assert list(study.rates) == [("sin", "random"), ("custom", "random"), ("custom 2", "random")]
    built.clear()
    with pytest.raises(ValueError, match="no Fourier transform"):
        small(widths=[3, 50], activations=torch.sin, methods=["random", "sampling"])
    assert [case[2] for case in built] == [3, 3]


def test_names_stay_text_and_apart(tmp_path):
    name = r"=$\nonsense$<b>"
    study = small(activations=[dataclasses.replace(gm.activations.get(n), name=name) for n in ("tanh", "gaussian")])
    assert [row["activation"] for row in study.rows] == [name, f"{name} 2"]
    study.to_pdf(tmp_path / "study.pdf")
    study.to_csv(tmp_path / "study.csv")
    assert (tmp_path / "study.csv").read_text().splitlines()[1].startswith(f"'{name},")
    assert "<b>" not in study._repr_html_()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"widths": []}, "widths is empty"),
        ({"widths": [4, 0]}, "each of widths"),
        ({"widths": [2.5]}, "each of widths"),
        ({"widths": [4, 20_000]}, "past the limit of 10,000"),
        ({"widths": {"greedy": [4]}}, "name the same in both"),
        ({"methods": ["random", "best"]}, "each of methods must be one of.*quadrature"),
        ({"activations": ["tanh", "tan"]}, "activation must be one of"),
        ({"seeds": 0}, "seeds"),
        ({"seeds": 10**12}, "limited to 1,000"),
        ({"norm": "l1"}, "norm must be"),
        ({"radius": -1}, "radius"),
        ({"weighted": "no"}, "weighted must be True or False"),
        ({"weighted": False, "methods": ["random", "quadrature"]}, "'quadrature' discretises"),
        ({"rho": gm.GaussianDerivative(3, 1.0)}, "none of these methods has a use for rho"),
        ({"rho": gm.GaussianDerivative(4, 1.0), "methods": ["random", "sampling"]}, "admissible"),
        ({"f": lambda x: x[:, 0].log()}, "NaN"),
        ({"f": [1.0]}, "must be a function"),
        ({"space": gm.Sphere(2)}, "symmetric space"),
    ],
)
def test_a_bad_request_is_refused_before_any_network(change, message, built):
    with pytest.raises((TypeError, ValueError), match=message):
        small(**change)
    assert not built


def test_rows_that_make_no_study_and_a_column_that_makes_no_plot_are_refused(swept):
    with pytest.raises(ValueError, match="at least one row"):
        gm.Study([])
    with pytest.raises(ValueError, match="both norms"):
        gm.Study([*swept.rows, swept.rows[0] | {"norm": "l2"}])
    with pytest.raises(ValueError, match="column must name a number"):
        swept.plot(column="method")


@pytest.mark.parametrize(("widths", "are_ticks"), [([16, 32, 64], True), ([16, 17, 64], False)])
def test_the_widths_are_the_ticks_if_their_labels_fit(widths, are_ticks):
    row = {"activation": "tanh", "method": "auto", "norm": "sup", "floor": 0.0}
    ax = gm.Study([row | {"neurons": n, "error": 1 / n} for n in widths]).plot(Figure().subplots())
    assert (ax.get_xticks().tolist() == widths) == are_ticks
