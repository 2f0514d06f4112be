"""The regressor in high dimension, its choices, its weights, and its part of scikit-learn's contract."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.linear_model import Ridge as ScikitRidge
from sklearn.linear_model import RidgeCV
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import geomnn as gm
from geomnn.estimators import HorosphericalRegressor
from geomnn.estimators._regression._ridge import Ridge
from tests.estimators.test_estimators import SAVED
from tests.helpers import DISK, seeded
from tests.own_spaces import Bidisk

CONSTANT = "no better than a constant"
may_be_constant = pytest.mark.filterwarnings(f"ignore:.*{CONSTANT}")


def points(space, count, radius=1.5, seed=0):
    return space.sample(count, radius=radius, generator=seeded(seed)).numpy()


def logarithms(x):
    values, vectors = np.linalg.eigh(x)
    return (vectors * np.log(values)[:, None]) @ vectors.swapaxes(1, 2)


@pytest.mark.parametrize("space", [gm.PoincareBall(16), gm.Hyperboloid(64)], ids=repr)
def test_smooth_targets_in_high_dimension(space):
    x = points(space, 1000, radius=3)
    y = np.stack([x[:, 1], space.dist(points(space, 1, seed=1), x).numpy()], 1)
    for column in y.T:
        fitted = HorosphericalRegressor(space, epochs=20).fit(x[:600], column[:600])
        assert fitted.score(x[600:], column[600:]) > 0.99
        assert not fitted.network_.weighted


@pytest.mark.parametrize(("target", "count", "gain"), [("linear", 120, -0.005), ("log-variance", 600, 0.05)])
def test_on_spd_matrices_it_keeps_up_with_tangent_ridge_regression(target, count, gain):
    space, random = gm.SPD(10), np.random.default_rng(0)
    x = points(space, count + 400, radius=2)
    logs = logarithms(x).reshape(len(x), -1)
    if target == "linear":
        y = logs @ random.normal(size=100) + random.normal(scale=0.5, size=len(x))
    else:
        y = np.tanh(8 * np.log(x[:, :4, :4].sum((1, 2)) / 4))
    fitted = HorosphericalRegressor(space, epochs=40).fit(x[:count], y[:count])
    ridge = RidgeCV(np.logspace(-6, 3, 19)).fit(logs[:count], y[:count])
    assert fitted.score(x[count:], y[count:]) > ridge.score(logs[count:], y[count:]) + gain
    assert (fitted.network_.width, len(fitted.loss_curve_)) == (64, 40)
    assert len(fitted.network_.u) == (64 if target == "linear" else 16)
    expected = fitted.network_(torch.tensor(x)).detach().numpy() + fitted.intercept_
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fitted)).predict(x), expected, atol=1e-9)


@pytest.mark.parametrize(
    "space",
    [
        gm.SPD(4),
        gm.HPD(3),
        gm.Siegel(2),
        gm.ComplexBall(2),
        Bidisk(),
        gm.Product(DISK, gm.Hyperboloid(3, -2), gm.Euclidean(1)),
    ],
    ids=lambda space: type(space).__name__,
)
def test_the_boundary_point_towards_a_point_attains_its_radial_coordinates(space, device):
    x = space.sample(4, radius=space.length_scale, generator=seeded(0)).to(device)
    u = space._boundary_towards(x)
    space.check_boundary(u)
    torch.testing.assert_close(space.composite_distance(x, u), space.radial_coordinates(x), atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("space", "outputs", "options"),
    [
        (gm.SPD(5), 3, {}),
        (gm.SPD(4), 12, {"width": 80}),
        (gm.HPD(4), 1, {"activation": "gaussian", "width": 31}),
        (gm.Hyperboloid(9, -0.3), 2, {"activation": "relu"}),
        (gm.Product(DISK, gm.SPD(2)), 2, {"activation": "sigmoid"}),
        (Bidisk(), 1, {"activation": "softplus"}),
    ],
    ids=["SPD", "many outputs", "HPD", "hyperboloid", "product", "own space"],
)
def test_linear_targets_near_any_centre_need_no_training(space, outputs, options, device):
    random = np.random.default_rng(0)
    coordinates = random.normal(scale=0.02, size=(400, space.dim))
    x = space.normal_point(torch.tensor(points(space, 1)[0]), torch.tensor(coordinates)).numpy()
    y = 5 + coordinates @ random.normal(size=(space.dim, outputs)) * np.logspace(-3, 3, outputs)
    fitted = HorosphericalRegressor(space, epochs=1, device=str(device), **options).fit(x[:300], y[:300])
    assert fitted.score(x[300:], y[300:]) > 0.999


@may_be_constant
def test_the_factor_is_chosen_where_it_helps_and_can_be_fixed():
    space = gm.PoincareBall(3)
    x = points(space, 400, radius=3)
    # On H^3 this is exp(varrho . <x,u>) itself.
    y = (1 - (x**2).sum(1)) / ((x - [1, 0, 0]) ** 2).sum(1)
    assert HorosphericalRegressor(space, epochs=60, width=16).fit(x, y).network_.weighted
    assert not HorosphericalRegressor(space, epochs=60, width=16, weighted=False).fit(x, y).network_.weighted
    x = points(DISK, 600)
    forced = HorosphericalRegressor(DISK, weighted=True, epochs=5).fit(x[:300], x[:300, 0])
    assert forced.network_.weighted
    assert forced.score(x[300:], x[300:, 0]) > 0.99
    x = points(gm.PoincareBall(16), 40, radius=3)
    with pytest.warns(UserWarning, match="weighted=False"):
        HorosphericalRegressor(gm.PoincareBall(16), weighted=True, epochs=1, width=4).fit(x, x[:, 0])


@pytest.mark.filterwarnings("error")
def test_a_spread_of_scales_does_not_count_towards_the_factors_range():
    exponents = np.linspace(-8, 8, 60)
    x = points(gm.SPD(3), 60, radius=0.5) * np.exp(exponents)[:, None, None]
    regressor = HorosphericalRegressor(gm.SPD(3), weighted=True, epochs=5, width=16).fit(x, exponents)
    assert regressor.score(x, exponents) > 0.9


@pytest.mark.parametrize("space", [DISK, gm.Hyperboloid(3), gm.SPD(2)], ids=repr)
def test_in_a_few_dimensions_the_neurons_still_give_the_papers_formula(space):
    x = points(space, 400, radius=1)
    y = np.sin(2 * x.reshape(400, -1)[:, 1])
    fitted = HorosphericalRegressor(space, epochs=20).fit(x, y)
    a, u, b, c = fitted.network_.neurons()
    heights = space.composite_distance(x[:, None], u)
    formula = (((heights * a).sum(-1) - b).tanh() * (heights @ space.varrho).exp()) @ c
    np.testing.assert_allclose(formula.numpy() + fitted.intercept_, fitted.predict(x), atol=1e-7)
    assert fitted.score(x, y) > 0.99


def test_the_factor_is_left_out_in_a_few_dimensions_where_it_does_harm():
    space = gm.PoincareBall(5)
    x = points(space, 1000, radius=1.8)
    y = x[:, 0] + x[:, 1] ** 2
    chosen, forced = (HorosphericalRegressor(space, epochs=10, weighted=each) for each in (None, True))
    assert not chosen.fit(x[:400], y[:400]).network_.weighted
    assert chosen.score(x[400:], y[400:]) > 0.99 > forced.fit(x[:400], y[:400]).score(x[400:], y[400:])


@pytest.mark.parametrize("outputs", [1, 2])
def test_scattered_flags_cancel_much_of_the_third_order(outputs, device):
    random = np.random.default_rng(0)
    signals = random.normal(size=(800, 8, 14))
    x = signals @ signals.swapaxes(1, 2) / 14
    y = logarithms(x).reshape(800, -1) @ random.normal(size=(64, outputs))
    # The narrow network has room for one pair of flags for each output, and no more.
    wide, narrow = (
        HorosphericalRegressor(gm.SPD(8), width=width * outputs, epochs=1, device=str(device)).fit(x[:300], y[:300])
        for width in (64, 16)
    )
    assert 1 - wide.score(x[300:], y[300:]) < 0.6 * (1 - narrow.score(x[300:], y[300:]))


@pytest.mark.parametrize(("noise", "alpha"), [(0.0, None), (1.0, None), (0.0, 30.0)])
def test_the_validation_score_foretells_the_score_on_new_rows(noise, alpha):
    space = gm.Hyperboloid(8)
    x = points(space, 4000)
    y = x[:, 1] + noise * x[:, 1].std() * np.random.default_rng(0).normal(size=4000)
    fitted = HorosphericalRegressor(space, epochs=2, alpha=alpha).fit(x[:2000], y[:2000])
    assert fitted.validation_score_ == pytest.approx(fitted.score(x[2000:], y[2000:]), abs=0.08)


def test_an_alpha_that_leaves_a_constant_warns():
    x = points(DISK, 300)
    with pytest.warns(UserWarning, match=CONSTANT):
        HorosphericalRegressor(DISK, epochs=2, alpha=1e6).fit(x, x[:, 0])


def test_boundary_points_are_trained_on_small_matrices():
    x = points(gm.SPD(4), 600)
    logs = logarithms(x)
    # The slope mixes the two directions, and an odd function has no mean Hessian to tell them apart.
    y = np.sin(5 * logs[:, 0, 1]) + 2 * logs[:, 2, 2]
    with torch.inference_mode():
        fitted = HorosphericalRegressor(gm.SPD(4), epochs=60).fit(x[:300], y[:300])
    assert len(fitted.network_.u) == 8
    assert fitted.score(x[300:], y[300:]) > 0.95


@pytest.mark.parametrize("space", [DISK, gm.SPD(4)], ids=repr)
def test_integer_weights_are_repeated_rows_in_any_order(space):
    random = np.random.default_rng(0)
    x, counts, order = points(space, 120), random.integers(0, 4, 120), random.permutation(120)
    y = np.sin(2 * x.reshape(120, -1)[:, 1])
    regressor = HorosphericalRegressor(space, epochs=4, batch_size=32)
    repeated = clone(regressor).fit(x.repeat(counts, 0), y.repeat(counts))
    weighted = clone(regressor).fit(x[order], np.where(counts, y, 1e30)[order], sample_weight=counts[order])
    assert np.array_equal(weighted.predict(x), repeated.predict(x))


@pytest.mark.parametrize("alpha", [None, 1e-5])
@may_be_constant
def test_conflicting_values_give_their_weighted_mean(alpha):
    x, unseen = points(DISK, 600), points(DISK, 100, radius=1.2, seed=1)
    heavy = np.arange(600) % 2 == 0
    y = np.sin(3 * x[:, 0]) + np.where(heavy, 0, 1)
    fitted = HorosphericalRegressor(DISK, epochs=10, alpha=alpha).fit(x, y, np.where(heavy, 99e300, 1e300))
    assert np.abs(fitted.predict(unseen) - np.sin(3 * unseen[:, 0]) - 0.01).mean() < 0.02


def test_a_given_alpha_is_ridge_regression_on_standardised_neurons():
    x = points(DISK, 200)
    y = np.sin(3 * x[:, 0])
    fitted = HorosphericalRegressor(DISK, epochs=3, width=12, weighted=False, alpha=0.5).fit(x, y)
    a, u, b, _ = fitted.network_.neurons()
    hidden = (a[:, 0] * DISK.composite_distance(x[:, None], u)[..., 0] - b).tanh().numpy()
    hidden /= hidden.std(0)
    np.testing.assert_allclose(fitted.predict(x), ScikitRidge(0.5 * 200).fit(hidden, y).predict(hidden), atol=1e-8)


@pytest.mark.parametrize("columns", [3, 20])
def test_left_out_errors_are_those_of_refitting(columns):
    random = np.random.default_rng(0)
    x, y, weights = random.normal(size=(9, columns)), random.normal(size=(9, 2)), random.dirichlet(np.ones(9))
    errors = Ridge(torch.tensor(x), torch.tensor(weights)).left_out_errors(torch.tensor(y), torch.tensor([0.25]))[0]
    for row, rest in enumerate(~np.eye(9, dtype=bool)):
        refit = ScikitRidge(0.25).fit(x[rest], y[rest], weights[rest])
        np.testing.assert_allclose(errors[row], (refit.predict(x)[row] - y[row]) ** 2)


@pytest.mark.parametrize("space", [DISK, gm.PoincareBall(16), gm.SPD(4)], ids=repr)
def test_pure_noise_warns_and_gives_nearly_a_constant(space):
    x, y = points(space, 600), np.random.default_rng(0).normal(size=600)
    with pytest.warns(UserWarning, match=CONSTANT):
        fitted = HorosphericalRegressor(space, epochs=15).fit(x[:300], y[:300])
    assert fitted.score(x[300:], y[300:]) > -0.05


@may_be_constant
def test_the_smallest_problems():
    x = points(DISK, 3)
    for width in (1, 5):
        regressor = HorosphericalRegressor(DISK, epochs=2, width=width)
        np.testing.assert_allclose(regressor.fit(x, [1, 2, 3], sample_weight=[0, 7, 0]).predict(x), 2)
        assert np.isfinite(regressor.fit(x[:2], [1, 2]).predict(x)).all()
        np.testing.assert_allclose(regressor.fit(x[[0] * 4], [1, 2, 3, 6]).predict(x[:1]), 3)


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_a_run_that_reaches_nan_warns_and_still_fits(activation):
    x = points(DISK, 300)
    with pytest.warns(gm.ConvergenceWarning, match="reached NaN"):
        fitted = HorosphericalRegressor(DISK, activation=activation, learning_rate=1e308, epochs=20).fit(x, x[:, 0])
    assert fitted.score(x, x[:, 0]) > 0.99


def test_bad_weights_and_options():
    x = points(DISK, 3)
    for weights, message in [([1, -1, 1], r"sample_weight\[1\]"), ([1, 1], "shape"), ([0, 0, 0], "zero")]:
        with pytest.raises(ValueError, match=message):
            HorosphericalRegressor(DISK).fit(x, [1, 2, 3], weights)
    with pytest.raises((TypeError, ValueError), match="weighted"):
        HorosphericalRegressor(DISK, weighted="no").fit(x, [1, 2, 3])


def test_the_tags_and_the_feature_names_follow_the_shape_of_a_point():
    for space, flat in [(None, True), (DISK, True), (gm.SPD(3), False), (gm.HPD(2), False)]:
        tags = get_tags(HorosphericalRegressor(space)).input_tags
        assert (tags.two_d_array, tags.three_d_array) == (flat, not flat)
    table = pd.DataFrame(points(DISK, 300), columns=["east", "north"])
    fitted = HorosphericalRegressor(DISK, epochs=1).fit(table, table["east"])
    assert fitted.n_features_in_ == 2
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(table[["north", "east"]])


@parametrize_with_checks([HorosphericalRegressor(epochs=1, width=4)])
@may_be_constant
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_regressor_that_a_release_pickled_clones_and_refits():
    with warnings.catch_warnings(action="ignore"):
        saved = pickle.loads(SAVED.read_bytes())
    old = next(each for each, *_ in saved if isinstance(each, HorosphericalRegressor))
    assert old.get_params()["weighted"] is None
    assert old.network_.weighted
    assert repr(clone(old)) == repr(old)
    x = points(old.space, 300)
    y = x.reshape(300, -1)[:, 0]
    assert old.fit(x, y).score(x, y) > 0.9
