import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from replicate import genetic_search
from replicate.publish.taught import taught
from replicate.studies.draws import KernelDraws

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def distance(genes):
    return ((genes - 0.5) ** 2).sum(axis=-1)


def watch(error=distance, n_genes=12, **settings):
    """The result, and the chromosomes evaluated in each generation."""
    seen = []

    def watched(chromosomes):
        seen.append(chromosomes)
        return error(chromosomes)

    return genetic_search(watched, n_genes, vectorized=True, random_state=0, **settings), seen


@pytest.mark.parametrize("population", [20, 21])
def test_it_breeds_as_the_chapters_plain_code_does(population):
    best, errors = taught("ga").evolve(distance, 12, KernelDraws(0, first=1), population)
    result, seen = watch(population=population)
    assert_array_equal(result.best, best)
    assert_allclose([distance(children) for children in seen[1:]], errors[1:, 1:])


def test_the_best_is_kept_and_the_record_is_consistent():
    result, seen = watch(bound=3)
    everyone = np.vstack(seen)
    assert_array_equal(result.history, np.minimum.accumulate([distance(g).min() for g in seen]))
    assert result.error == distance(result.best) == result.history[-1] < result.history[0] / 2
    assert result.n_evaluations == len(everyone) and len(result.history) == 101
    assert 2.9 < np.abs(everyone).max() <= 3


@pytest.mark.parametrize(("fitness", "good", "bad"), [("1/E+1", 11, 2), ("1/(1+E)", 1 / 1.1, 0.5)])
def test_roulette_picks_in_proportion_to_fitness(fitness, good, bad):
    _, (parents, children) = watch(
        lambda genes: np.where(genes[:, 0] > 0, 0.1, 1),
        fitness=fitness,
        population=5000,
        generations=1,
        crossover=0,
        mutation=0,
    )
    share = np.mean(parents[:, 0] > 0)
    expected = share * good / (share * good + (1 - share) * bad)
    assert np.mean(children[:, 0] > 0) == pytest.approx(expected, abs=0.02)
    assert set(map(tuple, children)) <= set(map(tuple, parents))


@pytest.mark.parametrize("points", [1, 3])
def test_crossover_swaps_segments_between_the_cuts(points):
    _, (parents, children) = watch(
        population=801, generations=1, crossover=0.8, mutation=0, crossover_points=points
    )
    matches = children[:, None] == parents
    assert matches.any(axis=1).all()
    donors = matches.argmax(axis=1)  # of each gene of each child
    n_cuts = np.count_nonzero(np.diff(donors), axis=1)
    assert set(n_cuts) == {0, points}
    assert np.mean(n_cuts > 0) == pytest.approx(0.8, abs=0.06)
    pairs = np.sort(donors.reshape(-1, 2, 12), axis=1)
    assert (pairs == pairs[:, :, :1]).all(), "two children share out their parents' genes"


def test_mutation_redraws_that_many_genes():
    _, (parents, children) = watch(population=1000, generations=1, crossover=0, mutation=0.3)
    fresh = ~np.isin(children, parents)
    assert set(fresh.sum(axis=1)) == {0, 3}
    assert_allclose(fresh.mean(axis=0), 0.3 * 3 / 12, atol=0.03)


@pytest.mark.parametrize("fitness", ["1/E+1", "1/(1+E)"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nan_and_infinity_neither_win_nor_breed(fitness, bad):
    result, seen = watch(
        lambda genes: np.where(genes[:, 0] > 0, bad, distance(genes)), mutation=0, fitness=fitness
    )
    assert (seen[0][:, 0] > 0).any() and (np.vstack(seen[1:])[:, 0] <= 0).all()
    assert result.error == distance(result.best)


@pytest.mark.parametrize(("error", "expected"), [(0, 0), (np.nan, np.inf)])
def test_one_gene_and_a_flat_error(error, expected):
    assert genetic_search(lambda _: error, 1, population=2, random_state=0).error == expected


def test_seeds_decide_the_search_and_global_state_is_untouched():
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    errors = [genetic_search(distance, 12, random_state=seed).error for seed in (0, 1, None, None)]
    assert len(set(errors)) == 4 and errors[0] == watch()[0].error
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize(
    "setting",
    [
        {"population": 1},
        {"bound": 0},
        {"crossover": 1.1},
        {"mutation_points": -1},
        {"fitness": "E"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        genetic_search(distance, 3, **setting)


def test_a_negative_error_is_refused():
    with pytest.raises(ValueError, match="errors of 0 or more"):
        genetic_search(np.sum, 3, random_state=0)
