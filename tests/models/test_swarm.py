import pickle

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from replicate import particle_swarm
from replicate.publish.taught import taught
from replicate.studies.draws import KernelDraws


def bowl(point):
    return (point[0] - 17) ** 2 + (point[1] - 11) ** 2


def bowls(points):
    return (points[:, 0] - 17) ** 2 + (points[:, 1] - 11) ** 2


def search(fitness=bowl, **settings):
    return particle_swarm(fitness, [5, 3], [25, 15], **{"random_state": 0} | settings)


def assert_same(one, other):
    for mine, theirs in zip(one, other, strict=True):
        assert_array_equal(mine, theirs)


def test_it_finds_a_minimum_inside_and_one_on_a_wall():
    assert_allclose(search(generations=200).best, [17, 11], atol=1e-6)
    assert search(lambda point: point[0] - point[1], generations=50).best.tolist() == [5, 15]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("inertia", "pull"), [(0.7298, 1.49618), (1.3, 2.5)])
def test_it_flies_as_the_chapters_plain_code_does(seed, inertia, pull):
    swarm = taught("wavelet").swarm
    best, tried = swarm(bowl, [5, 3], [25, 15], KernelDraws(seed), 30, 10, inertia, pull)
    result = search(integer=True, inertia=inertia, cognitive=pull, social=pull, random_state=seed)
    assert_array_equal(result.positions, tried)
    assert_array_equal(result.best, best)


def test_the_record_is_consistent():
    result = search()
    assert result.positions.shape == (11, 30, 2)
    best_so_far = np.minimum.accumulate([bowls(points).min() for points in result.positions])
    assert_allclose(result.history, best_so_far)
    assert_allclose(bowls(result.best_path), best_so_far)
    assert (result.fitness, *result.best) == (result.history[-1], *result.best_path[-1])


def test_inertia_alone_scales_each_move():
    moves = np.diff(search(inertia=0.5, cognitive=0, social=0, generations=3).positions, axis=0)
    assert moves.all()
    assert_allclose(moves[1:], moves[:-1] / 2, atol=1e-13)


def test_the_social_pull_is_a_uniform_share_of_the_way_to_the_best():
    result = search(inertia=0, social=0.5, particles=2000, generations=1)
    start, moved = result.positions
    others = (start != result.best_path[0]).all(axis=1)
    shares = (moved - start)[others] / (result.best_path[0] - start)[others]
    assert_allclose(np.quantile(shares, [0, 0.25, 0.5, 1]), [0, 0.125, 0.25, 0.5], atol=0.015)
    assert abs(np.corrcoef(shares.T)[0, 1]) < 0.1


def test_the_cognitive_pull_is_a_uniform_share_of_the_way_to_a_particles_own_best():
    # No point beats the start, so each particle's own best stays there.
    flat = search(lambda _: 0, inertia=0.1, cognitive=0.5, social=0, particles=2000, generations=2)
    first, second = np.diff(flat.positions, axis=0)
    shares = (0.1 * first - second) / first
    assert_allclose(np.quantile(shares, [0, 0.25, 0.5, 1]), [0, 0.125, 0.25, 0.5], atol=0.015)


def test_a_wild_integer_swarm_stays_in_range_and_nan_never_wins():
    tried = []

    def fitness(point):
        tried.append(point)
        return np.nan if len(tried) == 1 or point[0] == 5 else float(point[0])

    result = particle_swarm(
        fitness, [5], [25], integer=True, inertia=2, generations=2000, random_state=0
    )
    for points in (np.array(tried), result.positions):
        assert points.dtype.kind == "i" and points.min() == 5 and points.max() == 25
    assert result.best[0] not in (5, tried[0][0]) and result.fitness == result.best[0]
    assert np.isfinite(result.history).all()


def test_with_no_finite_fitness_the_result_says_so():
    assert search(lambda _: np.nan).fitness == np.inf


def test_whole_numbers_start_equally_likely():
    start = particle_swarm(
        sum, [0.5], [3.5], integer=True, particles=6000, generations=0, random_state=0
    )
    assert_allclose(np.bincount(start.positions.ravel()), [0, 2000, 2000, 2000], rtol=0.06)


@pytest.mark.parametrize("remember", [True, False])
def test_remembered_points_are_evaluated_once(remember):
    tried = []
    result = search(lambda p: tried.append(tuple(p)) or bowl(p), integer=True, remember=remember)
    visited = list(map(tuple, result.positions.reshape(-1, 2)))
    assert len(set(visited)) < len(visited)
    assert tried == (list(dict.fromkeys(visited)) if remember else visited)


@pytest.mark.parametrize("integer", [True, False])
def test_a_longer_run_begins_with_the_shorter(integer):
    short, long = (search(integer=integer, generations=n) for n in (10, 30))
    assert_same(short[2:], [record[:11] for record in long[2:]])


@pytest.mark.parametrize("integer", [True, False])
def test_vectorized_and_compiled_fitnesses_give_the_same_search(integer):
    settings = {"integer": integer, "remember": False}
    expected = search(integer=integer)
    assert_same(search(bowls, integer=integer, vectorized=True), expected)
    assert_same(search(numba.njit(bowl), **settings), expected)
    assert_same(search(numba.njit(bowls), vectorized=True, **settings), expected)


def test_a_fitness_that_changes_its_point_does_no_harm():
    def careless(point):
        score = bowl(point)
        point[:] = 0
        return score

    assert_same(search(careless), search())


def test_seeds_decide_the_search_and_global_state_is_untouched():
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert len({search(random_state=seed).fitness for seed in (0, 0, 1, None, None)}) == 4
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize(
    ("lower", "upper", "settings", "message"),
    [
        ([2], [1], {}, "must not exceed"),
        ([0, 0], [1], {}, "upper must be a vector of 2"),
        ([0], [np.inf], {}, "infinity"),
        ([0.2], [0.8], {"integer": True}, "no whole number"),
        ([0], [1], {"particles": 0}, "particles"),
        ([0], [1], {"inertia": np.nan}, "inertia"),
        ([0], [1], {"vectorized": True}, "one number for each"),
    ],
)
def test_bad_input_is_refused(lower, upper, settings, message):
    with pytest.raises(ValueError, match=message):
        particle_swarm(np.sum, lower, upper, **settings)
