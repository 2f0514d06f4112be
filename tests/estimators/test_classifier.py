import pickle
import warnings

import numpy as np
import pytest
import torch
from scipy import linalg, special, stats
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, StratifiedKFold

import geomnn as gm
from geomnn.estimators import SequenceCovariance, SPDClassifier

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

MODELS = ["busemann", "rresnet", "horospherical"]
FRAMES = 50


def classifier(model, **options):
    return SPDClassifier(model, epochs=3, width=16, **options)


def sources(sizes, seed, gain=2.0, channels=4):
    """Class ``k > 0`` has one louder source. The mixing is the same for every seed."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    signals = np.random.default_rng(seed).normal(size=(len(labels), channels, FRAMES))
    signals[labels > 0, labels[labels > 0]] *= gain
    mixed = mixing(channels) @ signals
    return mixed @ mixed.swapaxes(1, 2) / FRAMES, labels


def mixing(channels):
    return np.random.default_rng(99).normal(size=(channels, channels))


def phases(count, seed, bands):
    """Hermitian matrices whose classes differ only in the sign of an imaginary part, and only in the last band."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 2
    signals = random.normal(size=(count, *bands, 2, FRAMES, 2)) @ [1, 1j]
    last = signals[:, -1] if bands else signals
    last[:, 1] += 1j * (2 * labels[:, None] - 1) * last[:, 0]
    return SequenceCovariance().transform(signals), labels


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("bands", [(), (2,)], ids=["matrices", "bank"])
def test_the_imaginary_part_decides_and_the_network_is_saved_whole(model, bands, device, tmp_path):
    (x, y), (unseen, truth) = phases(24, 0, bands), phases(40, 1, bands)
    fitted = classifier(model, device=str(device)).fit(x, y)
    assert fitted.score(unseen, truth) >= 0.95
    assert fitted.score(unseen.conj(), 1 - truth) >= 0.95
    assert fitted.predict(unseen.real).shape == truth.shape
    gm.save(fitted.network_, tmp_path / "model.safetensors")
    logits = gm.load(tmp_path / "model.safetensors")(torch.view_as_real(torch.tensor(unseen))).detach()
    np.testing.assert_allclose(logits.softmax(1), pickle.loads(pickle.dumps(fitted)).predict_proba(unseen), atol=1e-9)


@pytest.mark.parametrize("model", MODELS)
def test_a_real_bank_whose_bands_each_know_one_class(model):
    def bank(seed):
        (x, y), (other, _) = sources([10, 10, 10], seed), sources([30], seed + 1)
        return np.stack([np.where((y == k)[:, None, None], x, other) for k in (1, 2)], 1), y

    assert classifier(model).fit(*bank(0)).score(*bank(2)) >= 0.9


def test_the_busemann_classifier_sees_no_change_of_basis():
    for x, y in (sources([10, 10, 10], 0, 1.5), phases(24, 0, (2,))):
        change = mixing(x.shape[-1]) * np.logspace(-9, 6, x.shape[-1])[:, None] * x[0].flat[1]
        moved = change @ x @ change.conj().T
        found, expected = (SPDClassifier("busemann", cv=4).fit(each, y).predict_proba(each) for each in (moved, x))
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_an_artefact_in_the_training_data_does_not_mislead_the_busemann_classifier():
    x, y = sources([20, 20], 0)
    x[0] *= 1e12
    x[-1] += 1e4 * np.ones((4, 4))
    assert SPDClassifier("busemann").fit(x, y).score(*sources([50, 50], 1)) >= 0.95


def test_a_small_recording_of_another_gain_is_not_dropped_in_silence():
    (x, y), (loud, z) = sources([45, 45], 0), sources([5, 5], 1)
    with pytest.warns(UserWarning, match="10 of 100 matrices lie far") as caught:
        SPDClassifier("busemann").fit(np.concatenate([x, 1e3 * loud]), np.append(y, z))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("factor", [1e4, 1e10])
def test_loud_trials_decide_neither_the_penalty_nor_the_confidence(model, factor):
    (x, y), (unseen, truth) = sources([30, 30], 0), sources([50, 50], 1)
    x[[0, 40]] *= factor
    found = classifier(model).fit(x, y).predict_proba(unseen)
    assert np.mean(found.argmax(1) == truth) >= 0.95
    assert found.max(1).mean() > 0.85


@pytest.mark.parametrize("model", ["rresnet", "horospherical"])
def test_the_validation_loss_is_that_of_a_given_penalty(model):
    fitted = classifier(model, alpha=1e4).fit(*sources([12, 12], 0))
    assert fitted.validation_loss_ == pytest.approx(np.log(2), abs=0.01)


def test_a_class_of_nearly_all_the_weight_warns_on_noise_only():
    weighted = SPDClassifier("busemann", class_weight={1: 100})
    assert weighted.fit(*sources([40, 40], 0)).score(*sources([50, 50], 1)) > 0.9
    with pytest.warns(UserWarning, match="held-out") as caught:
        weighted.fit(*sources([40, 40], 0, gain=1.0))
    assert "no better than a constant" in str(caught[0].message)


def test_one_held_out_class_is_not_compared_with_a_constant():
    with pytest.warns(UserWarning, match="could be held out") as caught:
        SPDClassifier("busemann").fit(*sources([20, 1], 0))
    assert len(caught) == 1


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("weights", [(1e-320, 1), (1e-200, 1e200), (1, 1e300)], ids=str)
def test_weights_of_any_range(weights, class_weight):
    x, y = sources([10, 10], 0)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        fitted = SPDClassifier("busemann", class_weight=class_weight).fit(x, y, np.array(weights)[y])
    assert fitted.predict(x).tolist() == (y.tolist() if class_weight else [1] * 20)


def test_the_busemann_network_can_be_trained_further():
    x, y = sources([10, 10], 0)
    network = SPDClassifier("busemann").fit(x, y).network_
    x, y = torch.tensor(x), torch.tensor(1 - y)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.1)
    for _ in range(20):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(x), y).backward()
        optimiser.step()
    assert all(weight.grad.any() for weight in network.parameters())
    assert torch.equal(network(x).argmax(1), y)


@pytest.mark.parametrize("model", MODELS)
def test_probabilities_are_near_the_true_posterior(model):
    gain = 1.25
    (x, y), (unseen, truth) = sources([150, 150], 0, gain, 2), sources([500, 500], 1, gain, 2)
    scales = [mixing(2) @ np.diag([1, each**2]) @ mixing(2).T / FRAMES for each in (1, gain)]
    logs = np.stack([stats.wishart(FRAMES, scale).logpdf(unseen.T) for scale in scales], 1)
    found = classifier(model).fit(x, y).predict_proba(unseen)
    assert np.abs(found - special.softmax(logs, axis=1)).mean() < 0.06
    assert abs(found.max(1).mean() - np.mean(found.argmax(1) == truth)) < 0.05


@pytest.mark.parametrize("model", MODELS)
def test_a_rare_class_is_predicted_and_balancing_moves_the_boundary_to_the_middle(model):
    (x, y), (unseen, truth) = sources([190, 10], 0, 1.4, 2), sources([200, 200], 1, 1.4, 2)
    plain, balanced = (classifier(model, class_weight=each).fit(x, y).predict(unseen) for each in (None, "balanced"))
    assert 0.4 < plain[truth == 1].mean() < balanced[truth == 1].mean()
    assert min(np.mean(balanced[truth == k] == k) for k in (0, 1)) > 0.85


@pytest.mark.parametrize("model", MODELS)
def test_a_weight_is_a_number_of_copies(model):
    x, y = sources([12, 12], 0)
    copies, names = np.random.default_rng(0).integers(0, 4, len(y)), np.array(["a", "b"])[y]
    weighted = classifier(model, class_weight={"b": 2}).fit(x, names, sample_weight=1e-20 * copies)
    rows = np.repeat(np.arange(len(y)), copies * (1 + y))
    repeated = classifier(model).fit(x[rows], names[rows])
    np.testing.assert_allclose(weighted.predict_proba(x), repeated.predict_proba(x), atol=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_rows_of_little_weight_are_outvoted(model):
    (x, y), (wrong, z) = sources([15, 15], 0), sources([30, 30], 1)
    weights = np.repeat([1, 0.01], [30, 60])
    fitted = classifier(model, cv=StratifiedKFold(3, shuffle=True, random_state=0))
    assert fitted.fit(np.concatenate([x, wrong]), np.append(y, 1 - z), weights).score(*sources([20, 20], 2)) >= 0.9


def test_balancing_counts_the_sample_weights_and_a_class_of_no_weight_is_dropped():
    x, y = sources([10, 10, 10], 0)
    expected = SPDClassifier("busemann").fit(x[y != 1], y[y != 1])
    found = SPDClassifier("busemann", class_weight="balanced").fit(x, y, np.array([7.0, 0.0, 1.0])[y])
    assert found.classes_.tolist() == [0, 2]
    np.testing.assert_allclose(found.predict_proba(x), expected.predict_proba(x), atol=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_labels_that_mean_nothing_warn_even_if_the_rows_are_copied(model):
    x, y = sources([30, 30], 0, gain=1.0)
    with pytest.warns(UserWarning, match="held-out") as caught:
        fitted = classifier(model).fit(np.tile(x, (3, 1, 1)), np.tile(y, 3))
    assert "no better than a constant" in str(caught[0].message)
    assert caught[0].filename == __file__
    assert fitted.predict_proba(sources([50], 1)[0]).max(1).mean() < 0.65


def test_a_class_that_a_given_penalty_hides_is_named():
    x, y = sources([60, 6], 0)
    with pytest.warns(UserWarning, match=r"\['rare'\] are never predicted"):
        fitted = classifier("rresnet", alpha=10).fit(x, np.array(["common", "rare"])[y])
    assert (fitted.alpha_, set(fitted.predict(x))) == (10, {"common"})


@pytest.mark.filterwarnings("ignore:on held-out")
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("sizes", [[1, 1], [8, 2, 1]], ids=str)
def test_tiny_classes(model, sizes):
    x, y = sources(sizes, 0, gain=5.0)
    with pytest.warns(UserWarning, match=rf"{len(sizes) - 1}\] could be held out"):
        fitted = classifier(model).fit(x, y)
    assert fitted.score(x, y) == 1


def test_folds_by_subject_show_that_the_labels_are_the_subjects():
    x, subjects = sources([12] * 8, 0, gain=3.0, channels=8)
    y = subjects % 2
    assert (
        SPDClassifier("busemann", cv=StratifiedKFold(4, shuffle=True, random_state=0)).fit(x, y).validation_loss_ < 0.1
    )
    for folds in (4, list(GroupKFold(8).split(x, y, subjects))):
        with pytest.warns(UserWarning, match="held-out"):
            assert SPDClassifier("busemann", cv=folds).fit(x, y).validation_loss_ > 0.5


def test_the_horospherical_neurons_share_flags_for_any_width():
    x, y = sources([10, 10], 0)
    for width, flags in [(64, 8), (20, 10), (3, 3)]:
        network = SPDClassifier("horospherical", width=width, epochs=1).fit(x, y).network_[1]
        assert (network.width, len(network.u)) == (width, flags)


def test_matrices_in_the_cells_of_a_column():
    x, y = sources([10, 10], 0)
    cells = np.fromiter(x, dtype=object)
    fitted = SPDClassifier("busemann").fit(cells, y)
    assert np.array_equal(fitted.predict_proba(x.astype(object)), clone(fitted).fit(x, y).predict_proba(x))


def test_bad_input():
    (x, y), (bank, z) = sources([10, 10], 0), phases(20, 0, (2,))
    singular, skew, rows = bank.copy(), bank.copy(), np.arange(20)
    singular[7, 1], skew[3, 0, 0, 1] = [[1, 1j], [-1j, 1]], bank[3, 0, 1, 0]
    for arguments, options, message in [
        ((singular, z), {}, r"X\[7, 1\] is singular"),
        ((skew, z), {}, r"X\[3, 0\] is not Hermitian"),
        (([x[0], x[1, :2, :2]], [0, 1]), {}, "matrices of one size"),
        ((x, ["a", None] * 10), {}, "only text, but y has None"),
        ((x, y, y), {}, "only one class, 1,"),
        ((x, y), {"metric": "log-euclidean"}, "needs the affine metric"),
        ((x, y), {"class_weight": "even"}, "class_weight must be"),
        ((x, y), {"class_weight": {"1": 2}}, r"names \['1'\], but the classes of y are \[0, 1\]"),
        ((x, y), {"class_weight": {1: -2}}, r"class_weight\[1\]"),
        ((x, y), {"cv": 1}, "cv must be an integer of at least 2"),
        ((x, y), {"cv": 21}, "at most the 20 rows"),
        ((x, y), {"cv": []}, "no split"),
        ((x, y), {"cv": [(rows[:10], rows[10:])]}, "leaves a class without a row"),
        ((x, y), {"cv": [(rows, rows[:3])]}, "rows that it also fits"),
        ((x, y), {"cv": [(rows, [20])]}, "row numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            SPDClassifier("busemann", **options).fit(*arguments)
    with pytest.raises(ValueError, match=r"shape \(count, 2, 2, 2\)"):
        SPDClassifier("busemann").fit(bank, z).predict(bank[:, 0])
    with pytest.raises(ValueError, match="imaginary parts"):
        SPDClassifier("busemann").fit(*sources([10, 10], 0, channels=2)).predict(bank[:, 0])


def test_covariances_of_complex_sequences_and_of_bands():
    sequence = np.array([[2 + 1j, 0 + 1j], [1j, -1j]])
    expected, mean = np.array([[3, -2j], [2j, 3]]), np.array([1 + 1j, 0, 1])
    found = SequenceCovariance(0.5).fit_transform([[sequence, 2 * sequence]], sample_weight=[3])
    np.testing.assert_allclose(found, [[expected, 4 * expected]])
    found = SequenceCovariance(0.5, with_mean=True).transform([sequence.astype(object)])
    np.testing.assert_allclose(found, [linalg.block_diag(expected, 0) + np.outer(mean, mean.conj())])
    with pytest.raises(ValueError, match="different bands"):
        SequenceCovariance().transform([sequence, [sequence]])
    with pytest.raises(ValueError, match="constant in band 1"):
        SequenceCovariance().transform([[sequence, 0 * sequence]])
