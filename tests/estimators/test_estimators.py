import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import geomnn as gm
from geomnn.estimators import HorosphericalRegressor, SequenceCovariance, SPDClassifier
from tests.helpers import DISK, SPD2, seeded

SAVED = Path(__file__).parents[1] / "saved" / "format-1" / "estimators.pickle"


def recordings(count, seed):
    """Three channels of any length. The classes differ in the sign of one correlation alone."""
    random, labels = np.random.default_rng(seed), np.array(["with", "against"] * (count // 2))
    sequences = [random.normal(size=(3, random.integers(20, 40))) for _ in labels]
    for sequence, label in zip(sequences, labels, strict=True):
        sequence[1] += sequence[0] if label == "with" else -sequence[0]
    return sequences, labels


def covariances(count, seed):
    sequences, labels = recordings(count, seed)
    return np.array([np.cov(sequence) for sequence in sequences]), labels


@pytest.mark.parametrize("options", [{}, {"metric": "log-euclidean"}, {"model": "horospherical"}], ids=str)
def test_the_classifier_learns_whatever_the_units_and_survives_a_pickle(options, device):
    (x, y), (unseen, truth) = covariances(40, 0), covariances(40, 1)
    fitted = SPDClassifier(epochs=15, device=str(device), **options).fit(x, y)
    probabilities = fitted.predict_proba(unseen)
    assert fitted.score(unseen, truth) >= 0.95
    assert np.array_equal(fitted.classes_[probabilities.argmax(1)], fitted.predict(unseen))
    assert np.array_equal(fitted.decision_function(unseen) > 0, fitted.predict(unseen) == "with")
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(unseen), probabilities)
    units = np.outer(*[np.array([1e-15, 1e-6, 1e9])] * 2)
    np.testing.assert_allclose(clone(fitted).fit(x * units, y).predict_proba(unseen * units), probabilities, atol=1e-5)


def test_a_search_over_a_pipeline_from_sequences():
    pipeline = make_pipeline(SequenceCovariance(), SPDClassifier(epochs=10))
    search = GridSearchCV(pipeline, {"sequencecovariance__shrinkage": [0.01, 0.1]}, cv=2, error_score="raise")
    assert search.fit(*recordings(24, 0)).score(*recordings(20, 1)) >= 0.9


def test_fitting_repeats_and_leaves_the_random_state_and_the_input_alone():
    (x, y), state = covariances(20, 0), torch.get_rng_state()
    x.setflags(write=False)
    first, again, other = (SPDClassifier(epochs=4, random_state=seed).fit(x, y).predict_proba(x) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert torch.equal(state, torch.get_rng_state())


def test_large_matrices_are_brought_down_and_one_channel_is_enough():
    x, y = covariances(20, 0)
    assert SPDClassifier(size=2, epochs=30, learning_rate=0.1).fit(x, y).score(x, y) >= 0.9
    variances = np.where(y == "with", 4.0, 1.0)[:, None, None]
    variances = variances * np.linspace(1, 1.2, 20)[:, None, None]
    assert SPDClassifier(epochs=10).fit(variances, y).score(variances, y) == 1


def test_a_run_that_reaches_nan_warns_and_keeps_finite_weights():
    x, y = covariances(20, 0)
    with pytest.warns(gm.ConvergenceWarning, match="reached NaN"):
        fitted = SPDClassifier(learning_rate=1e200).fit(x, y)
    assert all(weight.isfinite().all() for weight in fitted.network_.parameters())


def test_bad_input_to_the_classifier():
    x, y = covariances(10, 0)
    singular = np.concatenate([x[:7], np.ones((3, 3, 3))])
    for arguments, options, message in [
        ((singular, y), {}, r"X\[7\] is singular.*shrinkage"),
        ((np.ones((10, 3, 30)), y), {}, "SequenceCovariance"),
        ((x, y[:9]), {}, "10 rows, but y has 9"),
        ((x, ["a"] * 10), {}, "two classes"),
        ((x, np.linspace(0, 1, 10)), {}, "continuous"),
        ((x, y), {"model": "svm"}, "model must be"),
        ((x, y), {"model": "horospherical", "metric": "log-euclidean"}, "needs the affine metric"),
        ((x, y), {"epochs": 0}, "epochs"),
        ((x, y), {"alpha": -1}, "alpha"),
    ]:
        with pytest.raises(ValueError, match=message):
            SPDClassifier(**options).fit(*arguments)
    with pytest.raises(NotFittedError):
        SPDClassifier().predict(x)
    with pytest.raises(ValueError, match="2 channels, but the classifier was fitted to 3"):
        SPDClassifier(epochs=1).fit(x, y).predict(x[:, :2, :2])


def test_covariances_of_sequences():
    sequences = [[[1, 3], [5, 5]], np.array([[0, 1, 2], [0, 0, 3]], dtype=np.int8)]
    expected = [[[2.5, 0], [0, 0.5]], [[2, 1.5], [1.5, 4]]]
    np.testing.assert_allclose(make_pipeline(SequenceCovariance(0.5)).fit(sequences).transform(sequences), expected)
    with_mean = SequenceCovariance(0.5, with_mean=True).transform(sequences)[0]
    np.testing.assert_allclose(with_mean, [[6.5, 10, 2], [10, 25.5, 5], [2, 5, 1]])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ([[1], [2]], r"X\[1\] must have shape .* two frames"),
        ([[1, 2], [3, 5], [0, 1]], r"X\[1\] has 3 channels .* transpose"),
        ([[1, 2], [np.nan, 5]], r"X\[1\] has a missing .* channel 1, frame 0"),
        ([[0.1, 0.1, 0.1], [3, 3, 3]], r"X\[1\] is constant"),
        ([[1, 2], [3, 5]], r"the covariance of X\[1\] is singular"),
    ],
)
def test_bad_sequences(second, message):
    with pytest.raises(ValueError, match=message):
        SequenceCovariance(0).transform([[[0, 1, 2], [0, 0, 3]], second])


@pytest.mark.parametrize(
    ("space", "radius"),
    [(DISK, 1.5), (DISK, 1e-3), (gm.Hyperboloid(3, -0.5), 1.5), (SPD2, 1.0), (gm.Euclidean(2), 1e4)],
    ids=str,
)
def test_the_regressor_generalises_at_any_place_and_scale(space, radius, device):
    center = space.sample(1, radius=3.0, generator=seeded(0))[0]
    x = space.sample(500, radius=radius, center=center, generator=seeded(1))
    y = (1e6 + 1e3 * torch.exp(-space.sqdist(x[0], x) / radius**2)).numpy()
    fitted = HorosphericalRegressor(space, epochs=60, device=str(device)).fit(x[:300].numpy(), y[:300])
    assert fitted.score(x[300:].numpy(), y[300:]) > 0.99
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict(x.numpy()), fitted.predict(x.numpy()))


def test_the_regressor_with_two_outputs_noise_and_a_search():
    x = DISK.sample(300, radius=1.5, generator=seeded(0)).numpy()
    noisy = x[:200] + np.random.default_rng(0).normal(scale=0.1, size=(200, 2))
    search = GridSearchCV(HorosphericalRegressor(DISK, epochs=20), {"width": [1, 32]}, cv=2, error_score="raise")
    assert search.fit(x[:200], noisy).best_params_ == {"width": 32}
    assert np.sqrt(np.mean((search.predict(x[200:]) - x[200:]) ** 2)) < 0.04


def test_bad_input_to_the_regressor():
    regressor, x = HorosphericalRegressor(DISK, epochs=2), np.array([[0, 0], [0.5, 0], [0.1, 0.2]])
    for arguments, message in [((3 * x, [1, 2, 3]), r"X\[1\]"), ((x, [1, np.nan, 3]), "NaN"), ((x.T, [1, 2]), "shape")]:
        with pytest.raises(ValueError, match=message):
            regressor.fit(*arguments)
    with pytest.raises((TypeError, ValueError), match="space"):
        HorosphericalRegressor(gm.Sphere(1)).fit(x, [1, 2, 3])
    np.testing.assert_allclose(regressor.fit(x, [4, 4, 4]).predict(x), 4)


def test_fitting_reversed_views_without_gradients_and_on_a_missing_device():
    x = DISK.sample(50, generator=seeded(0)).numpy()[::-1]
    with torch.no_grad():
        assert HorosphericalRegressor(DISK, epochs=2).fit(x, x[:, 0]).score(x, x[:, 0]) > 0.99
    with pytest.raises(ValueError, match="device 'cuda:99'"):
        SPDClassifier(device="cuda:99").fit(*covariances(4, 0))


def test_what_could_not_be_unpickled_is_not_pickled():
    class Disk(gm.PoincareBall):
        pass

    with pytest.raises(pickle.PicklingError, match="of your own"):
        pickle.dumps(HorosphericalRegressor(Disk(2)))


def test_a_channel_that_shrinkage_drowns_is_named():
    sequences = [sequence * [[1], [1e-6], [1]] for sequence in recordings(4, 0)[0]]
    with pytest.warns(UserWarning, match=r"drowns the channels \[1\]"):
        SequenceCovariance().transform(sequences)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_estimators_that_a_release_pickled_still_predict_the_same():
    for estimator, method, x, expected in pickle.loads(SAVED.read_bytes()):
        np.testing.assert_allclose(getattr(estimator, method)(x), expected, atol=1e-9)
        assert repr(clone(estimator)) == repr(estimator)
        if isinstance(estimator, SPDClassifier):
            assert estimator.get_params()["class_weight"] is None
            assert estimator.set_params(epochs=3, width=16).fit(*covariances(40, 0)).score(*covariances(20, 1)) >= 0.9


def test_japanese_vowels_with_the_defaults(data):
    if not (path := data / "sequences" / "japanese_vowels.npz").exists():
        pytest.skip("needs sequences/japanese_vowels.npz")
    file = np.load(path)
    x = SequenceCovariance().transform(
        [row[:, :length] for row, length in zip(file["X"], file["lengths"], strict=True)]
    )
    y, known = file["labels"], file["is_train"]
    assert SPDClassifier().fit(x[known], y[known]).score(x[~known], y[~known]) >= 0.9
