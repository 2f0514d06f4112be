"""``fit_rate``, on errors made from a known law."""

import math

import numpy as np
import pytest
from scipy import stats

import geomnn as gm

WIDTHS = 16.0 * 2 ** np.arange(6)
LAWS = [(0, 0.5), (0, 3.0), (1, 0.04), (1 / 2, 1.0), (1 / 3, 2.0), (1 / 4, 5.0)]


def law(power, rate):
    return 3 * np.exp(-rate * (WIDTHS**power if power else np.log(WIDTHS)))


@pytest.mark.parametrize(("power", "rate"), LAWS)
def test_an_exact_law_is_recovered(power, rate):
    found = gm.fit_rate(WIDTHS[::-1].copy(), law(power, rate)[::-1].copy())
    assert (found.power, found.law) == (power, "exponential" if power else "algebraic")
    assert (found.rate, *found.interval, found.constant) == pytest.approx((rate, rate, rate, 3))
    assert found(64) == pytest.approx(law(power, rate)[2])


def test_the_interval_is_that_of_a_linear_regression():
    errors = law(0, 1) * [1.1, 0.8, 1.3, 1, 0.7, 1.2]
    line, found = stats.linregress(np.log(WIDTHS), np.log(errors)), gm.fit_rate(WIDTHS, errors)
    assert found.interval == pytest.approx(stats.t.interval(0.95, 4, -line.slope, line.stderr))


@pytest.mark.parametrize(("power", "rate"), [(0, 0.5), (0, 2.0), (1 / 2, 1.0)])
def test_with_scatter_the_law_is_found_and_the_interval_covers_its_rate_19_times_in_20(power, rate):
    scatter = np.exp(0.3 * np.random.default_rng(0).normal(size=(400, 3, 6)))

    def coverage(widths, errors):
        fits = [gm.fit_rate(widths, each.ravel()) for each in errors]
        return np.mean([fit.power == power and fit.interval[0] < rate < fit.interval[1] for fit in fits])

    of_means = coverage(WIDTHS, law(power, rate) * scatter.prod(1) ** (1 / 3))
    assert 0.91 < of_means < 0.98
    # The scatter between the seeds can only widen the interval.
    assert of_means <= coverage(np.tile(WIDTHS, 3), law(power, rate) * scatter)


def test_a_floor_is_left_out_whether_it_is_given_or_shows_as_a_plateau():
    errors = np.maximum(law(0, 6), 1e-12)
    for found in (gm.fit_rate(WIDTHS, errors, floor=2e-12), gm.fit_rate(WIDTHS, errors)):
        assert found.rate == pytest.approx(6)
        assert found.widths == (16, 32, 64)


def test_errors_that_never_fall_are_no_floor():
    found = gm.fit_rate(WIDTHS, [0.5, 0.48, 0.51, 0.5, 0.49, 0.5])
    assert len(found.widths) == 6
    assert found.interval[0] < 0 < found.interval[1]


def test_two_widths_give_no_interval_and_fewer_no_rate():
    found = gm.fit_rate([10, 100], [1, 0.01])
    assert (str(found), found.interval) == ("n^(-2.0)", (-math.inf, math.inf))
    assert gm.fit_rate([10, 10], [1, 2]) is None
    assert gm.fit_rate([10, 20, 40], [1, 0, 0]) is None
    assert gm.fit_rate([], []) is None


def test_a_given_power_decides_the_law():
    assert gm.fit_rate(WIDTHS, law(1, 0.04), power=0).law == "algebraic"
    assert gm.fit_rate(WIDTHS, law(0.2, 7), power=0.2).rate == pytest.approx(7)


def test_a_rate_prints_the_digits_that_its_interval_supports():
    assert str(gm.Rate(1.23456, (1.1, 1.36912), 0.5, 1, ())) == "exp(-(1.23 ± 0.13) n^(1/2))"
    assert str(gm.Rate(1.354, (1.2541, 1.4539), 0, 1, ())) == "n^(-1.35 ± 0.10)"
    assert str(gm.Rate(-0.51234, (-0.5, -0.48734), 0, 1, ())) == "n^(0.512 ± 0.025)"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"errors": [1, 2]}, "one length"),
        ({"errors": [1, math.nan, 2]}, "finite"),
        ({"errors": [1, -1, 2]}, "not negative"),
        ({"widths": [0, 1, 2]}, "positive"),
        ({"floor": [0, 0]}, "one length"),
        ({"power": -1}, "power"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        gm.fit_rate(**{"widths": [1, 2, 4], "errors": [3, 2, 1], **arguments})


def test_means_that_lie_on_a_line_by_chance_keep_the_scatter_of_their_seeds():
    widths = np.repeat([8.0, 16.0, 32.0], 2)
    rate = gm.fit_rate(widths, np.exp(np.tile([0.1, -0.1], 3)) / widths)
    # Each mean has the standard error 0.1, on three degrees of freedom, for which Student's quantile is 3.182.
    margin = 3.182 * 0.1 / (np.sqrt(2) * np.log(2))
    assert rate.interval == pytest.approx((1 - margin, 1 + margin), abs=1e-3)
