"""Answers do not depend on other threads, and global precisions and generators stay as they were."""

import contextlib
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import flint
import joblib
import mpmath
import numpy as np
import pytest
import sympy
import torch
from sklearn.base import clone

import geomnn as gm
from geomnn import exact
from geomnn._util.randomness import PrivateGenerators
from geomnn.data import Split
from geomnn.estimators import HorosphericalRegressor, SPDClassifier
from geomnn.exact import symbolic
from geomnn.storage import from_bytes, to_bytes
from geomnn.training import GraphModel, GraphProblem, Schedule, fit_graph
from tests.helpers import DISK, seeded

NEURONS = [[1.5], [-0.7]], [[1.0, 0.0], [0.6, 0.8]], [0.1, -0.3]
NET = gm.nn.HorosphericalNetwork.from_neurons(DISK, *NEURONS, [1.0, 0.5])
COMPLEX_NET = gm.nn.HorosphericalNetwork.from_neurons(DISK, *NEURONS, [1.0, 0.5j])
HEAT = exact.HeatKernel(exact.PoincareBall(2), 0.5)


@pytest.fixture(autouse=True)
def _frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@contextlib.contextmanager
def meanwhile(action):
    """Another thread repeats ``action`` until the block ends. Yields the list of its results."""
    done, results = threading.Event(), []

    def repeat():
        while not done.wait(1e-4):
            results.append(action())

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield results
    finally:
        done.set()
        thread.join()


def bounds(radius):
    certificate = gm.certify(NET, sympy.Lambda(sympy.symbols("p q"), 0), radius=radius)
    return [certificate.lower, certificate.upper]


CALLS = [
    lambda digits: exact.PoincareBall(2, digits=digits).dist([0.1, 0.2], ["0.3", 0]),
    lambda digits: exact.Sphere(2, digits=digits).mean([[1, 0, 0], [0.6, 0.8, 0], [0.6, 0, 0.8]]),
    lambda digits: exact.Product(exact.SPD(1), exact.Hyperboloid(1), digits=digits).log([1, 1, 0], [2, 1.25, 0.75]),
    lambda digits: exact.Euclidean(2, digits=digits).varrho,
    lambda digits: exact.logm([[2, 1], [1, 3]], digits=digits),
    lambda digits: exact.pairing("tanh", 3, mpmath.pi, 1, digits=digits // 4),
    lambda digits: HEAT([0.1, 0.2], digits // 4),
    lambda digits: exact.evaluate(NET, [0.1, 0.2], digits),
    lambda digits: exact.evaluate(COMPLEX_NET, [0.1, 0.2], digits),
    lambda digits: exact.reconstruct_at(HEAT, [0.1, 0], digits // 10, activation="gaussian").value,
    lambda digits: bounds(digits / 100),
]


def answers(digits):
    return [entry for call in CALLS for entry in np.ravel(call(digits)).tolist()]


def test_exact_answers_ignore_other_threads():
    digits = [20, 60, 35]
    expected = [answers(each) for each in digits]
    before = flint.ctx.prec

    def interfere():
        seen, mpmath.mp.prec = mpmath.mp.prec, 7
        return seen

    with mpmath.workprec(7), meanwhile(interfere) as seen, ThreadPoolExecutor(3) as pool:
        found = list(pool.map(answers, digits))
    assert found == expected
    assert set(seen) == {7}
    assert flint.ctx.prec == before


def test_results_are_mpmaths_own_numbers():
    found = answers(20)
    assert {type(entry) for entry in found} == {mpmath.mpf, mpmath.mpc, float}
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_users_formula_in_mpmath_runs_at_the_working_precision():
    class Logarithmic(exact.Euclidean):
        def _dist(self, x, y):
            return mpmath.log(y[0] / x[0])

    def distances(digits):
        line = Logarithmic(1, digits=digits)
        return line.dist([1], [3]), exact.Product(line).dist([1], [3])

    before, digits = mpmath.mp.prec, [30, 200, 80] * 10
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(distances, digits))
    assert mpmath.mp.prec == before
    with mpmath.workdps(220):
        for pair, each in zip(found, digits, strict=True):
            assert max(abs(value - mpmath.log(3)) for value in pair) < mpmath.mpf(10) ** -each


def test_symbolic_maps_take_turns_with_the_global_precision():
    """SymPy sets mpmath's precision as it goes, so no other formula may be using it then."""
    entered, finished = threading.Event(), threading.Event()

    class Waiting(exact.Euclidean):
        def _dist(self, x, y):
            if not entered.is_set():
                entered.set()
                assert not finished.wait(0.3)
            return 1

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(Waiting(1).dist, [0], [1])
        entered.wait()
        distance = symbolic.Euclidean(2).dist([0, 0], [3, 4])
        finished.set()
    assert (waiting.result(), distance) == (1, 5)


def fits():
    """Calls that each train a model, with shuffled batches or dropout, and return its outputs."""
    points, matrices = (space.sample(40, generator=seeded()).numpy() for space in (DISK, gm.SPD(3)))
    labels = (matrices[:, 0, 1] > 0).astype(int)

    def estimate(estimator, x, y):
        fitted = pickle.loads(pickle.dumps(clone(estimator).set_params(epochs=3, batch_size=16).fit(x, y)))
        return np.append(fitted.loss_curve_, getattr(fitted, "predict_proba", fitted.predict)(x))

    def on_a_graph():
        edges = np.stack([np.arange(39), np.arange(1, 40)], 1)
        problem = GraphProblem(points, edges, labels, Split(*np.split(np.arange(40), [20, 30])))
        run = fit_graph(problem, GraphModel(dropout=0.5), Schedule(3, 0.01, every=1), 0, torch.device("cpu"))
        return np.array(run.history.curve[1:])

    return [
        lambda: estimate(HorosphericalRegressor(DISK, width=8), points, points[:, 0]),
        lambda: estimate(HorosphericalRegressor(DISK, width=8, random_state=1), points, points[:, 0]),
        lambda: estimate(SPDClassifier(size=2), matrices, labels),
        lambda: estimate(SPDClassifier("horospherical", width=8), matrices, labels),
        lambda: estimate(SPDClassifier("busemann"), matrices, labels),
        on_a_graph,
    ]


def test_fits_in_threads_equal_serial_ones_and_leave_the_global_generator_to_its_user():
    calls = fits()
    expected = [call() for call in calls]
    assert not np.array_equal(expected[0], expected[1])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(5)
        with meanwhile(lambda: torch.rand(())) as draws:
            found = joblib.Parallel(3, backend="threading")(joblib.delayed(call)() for call in calls)
        state = torch.get_rng_state()
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    alone = seeded(5)
    assert draws
    assert draws == [torch.rand((), generator=alone) for _ in draws]
    assert torch.equal(state, alone.get_state())


def test_saving_and_loading_do_not_rewind_another_threads_draws():
    model = gm.nn.RResNet([gm.nn.InducedField(gm.nn.Horospheres(DISK, 4), torch.nn.Linear(4, 4)) for _ in range(8)])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(5)
        with meanwhile(lambda: torch.rand(())) as draws:
            for _ in range(3):
                from_bytes(to_bytes(model))
    alone = seeded(5)
    assert draws
    assert draws == [torch.rand((), generator=alone) for _ in draws]


def test_private_generators_give_the_numbers_of_the_global_one():
    def draw():
        layers = torch.nn.Linear(3, 4), torch.nn.Conv1d(2, 2, 3), torch.nn.Embedding(3, 2)
        ones = torch.ones(5, 6)
        return [
            *(weight for layer in layers for weight in layer.parameters()),
            torch.nn.init.xavier_uniform_(ones.clone()),
            torch.nn.Dropout(0.3)(ones.T),
            torch.nn.Dropout(0.3).eval()(ones),
            torch.nn.Dropout(0.0)(ones),
            torch.randint_like(ones, 9),
            torch.randn(3, generator=seeded(1)),
            torch.randperm(7),
        ]

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(3)
        expected, state = draw(), torch.get_rng_state()
        with PrivateGenerators(3):
            found = draw()
        assert torch.equal(torch.get_rng_state(), state)
    assert all(map(torch.equal, found, expected))
