"""The rows of the benchmark: our side, the peers, and how their results are compared."""

import contextlib
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax_peers
import numpy as np
import pygad
import pywt
import reservoirpy.nodes
import scipy.sparse
from jax_peers import ready
from numpy.lib.stride_tricks import sliding_window_view
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.operators.crossover.pntx import PointCrossover
from pymoo.operators.mutation.pm import PM
from pymoo.optimize import minimize
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_score
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import minmax_scale
from timing import Job

import replicate
from replicate.models.lssvr import leave_one_out_grid
from replicate.models.mallat import mallat_past_only

warnings.simplefilter("ignore", ConvergenceWarning)  # a fixed number of epochs is the point


class Peer(NamedTuple):
    name: str
    target: float  # how many times faster we mean to be; 0 for no target
    forms: list[Job]  # the fastest counts


def same(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-7 * np.abs(theirs).max())


class Race(NamedTuple):
    ours: Job
    peers: list[Peer]
    check: Callable[[Any, Any], None] = same


def regression(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.random((rows, columns))
    return X, np.sin(X.sum(axis=1)) + 0.1 * rng.normal(size=rows)


def walk(length):
    return np.random.default_rng(0).normal(size=length).cumsum()


def bars(rows):
    """Four nearly equal prices, a volume and an amount, each in [0, 1]; and the next open."""
    rng, level = np.random.default_rng(1), np.exp(0.02 * walk(rows + 1))[:, None]
    volume = rng.lognormal(size=level.shape)
    table = minmax_scale(
        np.hstack([level * rng.normal(1, 0.01, (rows + 1, 4)), volume, level * volume])
    )
    return table[:-1], table[1:, 0]


def lms(samples=10**6, n_inputs=50, n_outputs=20, rate=1e-3):
    series = np.random.default_rng(0).normal(size=samples + n_inputs + n_outputs - 1)
    X, Y = np.hsplit(sliding_window_view(series, n_inputs + n_outputs), [n_inputs])

    def with_numpy():
        weights = np.zeros((n_outputs, n_inputs))
        for x, y in zip(X, Y, strict=True):
            weights += (rate * (y - weights @ x))[:, None] * x
        return weights

    with_jax = ready(jax_peers.lms, series, n_inputs=n_inputs, n_outputs=n_outputs, rate=rate)
    return Race(
        lambda: replicate.LMSFilter(rate).fit(X, Y).coef_,
        [Peer("JAX", 2, [with_jax]), Peer("NumPy", 0, [with_numpy])],
    )


def against_jax(trainer, peer, rows, sizes, **settings):
    """Our network, its data and its first layers, and JAX's jobs from the same start."""
    X, y = regression(rows, sizes[0])
    rng = np.random.default_rng(1)
    tables = [rng.uniform(-0.3, 0.3, (units, inputs + 1)) for inputs, units in pairwise(sizes)]
    layers = [(table[:, :-1], table[:, -1]) for table in tables]
    start = np.concatenate([table.ravel() for table in tables])
    ours = replicate.BackpropNetwork(sizes[1:-1], trainer=trainer, start=start, **settings)
    with_jax = [ready(peer, layers, X, y, rows_last=last, **settings) for last in (False, True)]
    return ours, X, y, layers, with_jax


def adaptive():
    """A rate that is too high magnifies rounding, so the curves agree closely only at first."""
    settings = {"activation": "tanh", "rate": 0.01, "epochs": 1000}
    ours, X, y, _, with_jax = against_jax(
        "adaptive", jax_peers.adaptive, 930, (17, 11, 1), **settings
    )

    def check(ours, theirs):
        same(ours[:80], theirs[:80])
        outcomes = [(curve[-1], np.sum(np.diff(curve) == 0)) for curve in (ours, theirs)]
        np.testing.assert_allclose(*outcomes, rtol=0.2)  # the last loss, and the steps dropped

    return Race(lambda: ours.fit(X, y).loss_curve_[1:], [Peer("JAX", 3, with_jax)], check)


def layerwise():
    settings = {"activation": "logistic", "rate": 0.01, "epochs": 300}
    ours, X, y, _, with_jax = against_jax(
        "layerwise", jax_peers.layerwise, 245, (6, 10, 6, 1), **settings
    )
    ours.set_params(fall=0)
    return Race(lambda: ours.fit(X, y).weights_, [Peer("JAX", 2, with_jax)])


def backprop(rows, sizes, activation, epochs, jax_target, sklearn_target=0, rate=0.01):
    settings = {"activation": activation, "rate": rate, "epochs": epochs}
    ours, X, y, layers, with_jax = against_jax("batch", jax_peers.backprop, rows, sizes, **settings)

    # Its loss is half of ours. The first fit only lets later ones start from given weights.
    mlp = MLPRegressor(
        hidden_layer_sizes=sizes[1:-1],
        activation=activation,
        solver="sgd",
        alpha=0,
        momentum=0,
        batch_size=rows,
        learning_rate_init=2 * rate,
        shuffle=False,
        max_iter=1,
        warm_start=True,
        n_iter_no_change=np.inf,
    ).fit(X, y)

    def with_sklearn():
        mlp.coefs_ = [weights.T.copy() for weights, _ in layers]
        mlp.intercepts_ = [biases.copy() for _, biases in layers]
        mlp.set_params(max_iter=epochs).fit(X, y)
        trained = zip(mlp.coefs_, mlp.intercepts_, strict=True)
        return np.concatenate([np.vstack(layer).T.ravel() for layer in trained])

    return Race(
        lambda: ours.fit(X, y).weights_,
        [Peer("JAX", jax_target, with_jax), Peer("scikit-learn", sklearn_target, [with_sklearn])],
    )


def pywt_bands(x):
    return pywt.mra(x, "db4", 6, transform="dwt", mode="symmetric")


def mallat(length, target):
    x = walk(length)
    return Race(lambda: replicate.mallat(x), [Peer("pywt.mra", target, [lambda: pywt_bands(x)])])


def mallat_each_day(days=966):
    x, ends = walk(days), np.arange(1, days + 1)

    def with_pywt():
        with warnings.catch_warnings(action="ignore"):  # that the first days are short for 6 levels
            return [[band[-1:] for band in pywt_bands(x[:end])] for end in ends]

    return Race(
        lambda: mallat_past_only(x, "db4", 6, ends, 1), [Peer("pywt.mra", 200, [with_pywt])]
    )


def esn(n_units, steps, reservoirpy_target, jax_target=None, ridge=1e-2):
    """Every side is given the reservoir ready drawn."""
    inputs, targets = regression(steps, 20)
    split = steps * 10 // 11
    X, y, X_test = inputs[:split], targets[:split], inputs[split:]
    ours = replicate.EchoStateNetwork(n_units, ridge=ridge, random_state=0).fit(X, y)
    reservoir, input_weights = ours.reservoir_weights_, ours.input_weights_

    def with_reservoirpy(matrix):
        node = reservoirpy.nodes.Reservoir(W=matrix, Win=input_weights, bias=0.0)
        readout = reservoirpy.nodes.Ridge(ridge, fit_bias=False)
        readout.fit(np.hstack([X, node.run(X)]), y[:, None])
        node.reset()
        return readout.run(np.hstack([X_test, node.run(X_test)]))[:, 0]

    matrices = (np.array(reservoir), scipy.sparse.csr_array(reservoir))
    peers = [
        Peer("reservoirpy", reservoirpy_target, [partial(with_reservoirpy, W) for W in matrices])
    ]
    if jax_target:
        with_jax = ready(jax_peers.esn, reservoir, input_weights, X, y, X_test, ridge=ridge)
        peers.insert(0, Peer("JAX", jax_target, [with_jax]))
    return Race(lambda: ours.fit(X, y).predict(X_test), peers)


def swarm(particles=30, generations=10):
    """The wavelet paper's search: whole numbers, and a Python fitness called for every visit.

    Here the fitness is nearly free. The draws differ, so both sides must find the minimum.
    """
    lower, upper, lowest = np.array([5, 3]), np.array([25, 15]), [17, 11]
    scratch = tempfile.TemporaryDirectory()  # pyswarms opens a log in the working directory

    def fitness(point):
        return abs(int(point[0]) - lowest[0]) + abs(int(point[1]) - lowest[1])

    def score(points):
        return np.array([fitness(point) for point in points.round()])

    with contextlib.chdir(scratch.name):
        from pyswarms.single import GlobalBestPSO

        pulls = {"w": 0.7298, "c1": 1.49618, "c2": 1.49618}
        # Making one sets up logging, which takes longer than the search and is left out.
        search = GlobalBestPSO(particles, 2, pulls, (lower, upper), "nearest")

    def with_pyswarms():
        with contextlib.chdir(scratch.name):
            np.random.seed(0)  # noqa: NPY002 - it takes no generator
            search.reset()
            return search.optimize(score, generations + 1, verbose=False)[1].round()

    def ours():
        return replicate.particle_swarm(
            fitness,
            lower,
            upper,
            integer=True,
            particles=particles,
            generations=generations,
            remember=False,
            random_state=0,
        ).best

    def check(ours, theirs):
        np.testing.assert_array_equal([ours, theirs], [lowest, lowest])

    return Race(ours, [Peer("pyswarms", 2, [with_pyswarms])], check)


def genetic(population=20, generations=100):
    """Every side gets our compiled loss, and must end with half the error of a typical start."""
    network = replicate.BackpropNetwork((10, 6), "logistic", "logistic", loss="half_sse")
    X, _ = regression(245, 6)
    loss = network.loss_function(X, 0.3 * X[:, 0])
    n_genes = loss.n_weights

    class Weights(Problem):
        def _evaluate(self, genes, out):
            out["F"] = loss(genes)

    def with_pymoo():
        search = GA(
            population,
            crossover=PointCrossover(n_points=3, prob=0.8),
            mutation=PM(prob=0.1, prob_var=3 / n_genes),
            eliminate_duplicates=False,
        )
        problem = Weights(n_var=n_genes, xl=-1.0, xu=1.0)
        return minimize(problem, search, ("n_gen", generations), seed=0, copy_algorithm=False).X

    def with_pygad():
        search = pygad.GA(
            num_generations=generations,
            num_parents_mating=population,
            sol_per_pop=population,
            num_genes=n_genes,
            fitness_func=lambda _, genes, __: 1 / loss(genes) + 1,
            fitness_batch_size=population,
            init_range_low=-1,
            init_range_high=1,
            parent_selection_type="rws",
            crossover_type="two_points",
            mutation_num_genes=3,
            mutation_by_replacement=True,
            random_seed=0,
            suppress_warnings=True,
        )
        search.run()
        return search.best_solution(search.last_generation_fitness)[0]

    def ours():
        return replicate.genetic_search(
            loss,
            n_genes,
            population=population,
            generations=generations,
            vectorized=True,
            random_state=0,
        ).best

    def check(ours, theirs):
        typical = np.median(loss(np.random.default_rng(0).uniform(-1, 1, (100, n_genes))))
        np.testing.assert_array_less(loss([ours, theirs]), typical / 2)

    return Race(ours, [Peer("pymoo", 10, [with_pymoo]), Peer("PyGAD", 0, [with_pygad])], check)


class RidgeLSSVR(RegressorMixin, BaseEstimator):
    """LS-SVR by scikit-learn's KernelRidge, which solves for ones and for y together."""

    def __init__(self, gamma=1.0, sigma=1.0):
        self.gamma, self.sigma = gamma, sigma

    def fit(self, X, y):
        self.ridge_ = KernelRidge(1 / self.gamma, kernel="rbf", gamma=0.5 / self.sigma**2)
        eta, nu = self.ridge_.fit(X, np.column_stack([np.ones(len(y)), y])).dual_coef_.T
        self.intercept_ = nu.sum() / eta.sum()
        self.dual_coef_ = self.ridge_.dual_coef_ = nu - self.intercept_ * eta
        return self

    def predict(self, X):
        return self.ridge_.predict(X) + self.intercept_


def lssvr(rows, target, gamma=100.0, sigma=1.0):
    X, y = regression(rows, 6)
    with_jax = [
        ready(jax_peers.lssvr, X, y, gamma=gamma, sigma=sigma, by_product=by_product)
        for by_product in (False, True)
    ]
    return Race(
        lambda: replicate.LSSVR(gamma, sigma).fit(X, y).dual_coef_,
        [
            Peer("JAX", target, with_jax),
            Peer("KernelRidge", 0, [lambda: RidgeLSSVR(gamma, sigma).fit(X, y).dual_coef_]),
        ],
    )


def lssvr_grid():
    """The peer does 5 folds to our 486. At the settings it picks, it does all 486 as the check."""
    X, y = bars(486)
    gammas, sigmas = np.logspace(0, 6, 10), np.geomspace(0.1, 32, 10)
    scoring = "neg_mean_squared_error"
    search = GridSearchCV(
        RidgeLSSVR(), {"gamma": gammas, "sigma": sigmas}, scoring=scoring, refit=False
    )

    def check(errors, picked):
        scores = cross_val_score(RidgeLSSVR(**picked), X, y, cv=LeaveOneOut(), scoring=scoring)
        same(errors[gammas == picked["gamma"], sigmas == picked["sigma"]], -scores.mean())

    return Race(
        lambda: leave_one_out_grid(X, y, gammas, sigmas),
        [Peer("GridSearchCV", 10, [lambda: search.fit(X, y).best_params_])],
        check,
    )


def rbf(rows=486, width=0.3, rate=0.05, epochs=100):
    X, y = regression(rows, 6)
    weights = np.random.default_rng(1).uniform(-0.05, 0.05, rows)
    network = replicate.RBFNetwork(X, width, weights, rate=rate, epochs=epochs, backtrack=False)

    def ours():
        network.fit(X, y)
        return np.column_stack([network.weights_, network.widths_, network.centres_])

    arrays = (weights, X, np.full(rows, width), X, y)
    with_jax = [
        ready(jax_peers.rbf, *arrays, rate=rate, epochs=epochs, by_product=by_product)
        for by_product in (False, True)
    ]
    return Race(ours, [Peer("JAX", 2.5, with_jax)])


RACES: dict[str, Callable[[], Race]] = {
    "LMS, 1e6 samples, 50 in, 20 out": lms,
    "Adaptive, 930 rows, 17-11-1, 1,000 epochs": adaptive,
    "Layerwise, 245 rows, 6-10-6-1, 300 epochs": layerwise,
    "Backprop, 930 rows, 17-11-1, 1,000 epochs": partial(
        backprop, 930, (17, 11, 1), "tanh", 1000, 3, 8
    ),
    "Backprop, 245 rows, 6-10-6-1, 300 epochs": partial(
        backprop, 245, (6, 10, 6, 1), "logistic", 300, 2
    ),
    "Backprop, 50,000 rows, 25-32-1, 20 epochs": partial(
        backprop, 50_000, (25, 32, 1), "tanh", 20, 2
    ),
    "Mallat, 7 bands, 966 points": partial(mallat, 966, 5),
    "Mallat, 7 bands, 1e6 points": partial(mallat, 10**6, 2),
    "Mallat redone at each of 966 days": mallat_each_day,
    "ESN fit and predict, 100 units, 2,200 steps": partial(esn, 100, 2200, 0, jax_target=2.5),
    "ESN, 1,000 units, 20,000 steps": partial(esn, 1000, 20_000, 2.5),
    "PSO, 30 particles, 10 generations": swarm,
    "GA, 20 x 100 generations, 143 weights": genetic,
    "LS-SVR, 486 rows": partial(lssvr, 486, 2),
    "LS-SVR, 5,000 rows": partial(lssvr, 5000, 1.6),
    "LS-SVR, 10 x 10 grid on 486 bars": lssvr_grid,
    "RBF descent, 486 centres, 100 epochs": rbf,
}
