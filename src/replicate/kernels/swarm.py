"""Particle swarm optimisation, with one best point shared by the whole swarm.

Positions, velocities and limits are flat: particle after particle, each with all its dimensions.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np

from replicate.kernels.compiled import Floats, OutMatrix, OutVector, Vector, kernel
from replicate.kernels.draws import uniform


class Swarm(NamedTuple):
    """A swarm's rules, its state and its record."""

    key: int
    integer: bool
    inertia: float
    cognitive: float
    social: float
    lower: OutVector
    upper: OutVector
    velocity: OutVector
    own_best: OutVector
    own_best_score: OutVector
    swarm_best: OutVector  # repeated for each particle
    positions: OutMatrix  # this and the next two have a row for each generation
    history: OutVector
    best_path: OutMatrix


def make_swarm(
    key: int,
    lower: Floats,
    upper: Floats,
    integer: bool,
    particles: int,
    generations: int,
    inertia: float,
    cognitive: float,
    social: float,
) -> Swarm:
    """A swarm at its first positions."""
    size = particles * len(lower)
    swarm = Swarm(
        key,
        integer,
        inertia,
        cognitive,
        social,
        lower=np.tile(lower, particles),
        upper=np.tile(upper, particles),
        velocity=np.empty(size),
        own_best=np.empty(size),
        own_best_score=np.full(particles, np.inf),
        swarm_best=np.empty(size),
        positions=np.empty((generations + 1, size)),
        history=np.empty(generations + 1),
        best_path=np.empty((generations + 1, len(lower))),
    )
    _scatter(swarm)
    return swarm


def fly(swarm: Swarm, points: Floats, score: Callable[[Floats], Floats]) -> None:
    """Run every generation. ``points`` is ``swarm.positions`` with a row for each particle."""
    for generation in range(len(points)):
        _advance(swarm, generation, score(points[generation]))


@lru_cache(maxsize=16)
def compiled_flight(fitness: Any, vectorized: bool, dtype: type) -> Callable[..., None]:
    """``fly`` compiled together with a jitted fitness. It takes the swarm and the points."""
    compiled_fly = numba.njit(fly)

    @numba.njit
    def score(points: Floats) -> Floats:
        points = points.astype(dtype)  # a copy, which the fitness may change
        if vectorized:
            scores = fitness(points).astype(np.float64)
            if scores.shape != (len(points),):
                raise ValueError("A vectorized fitness must return one number for each point.")
            return scores
        scores = np.empty(len(points))
        for particle in range(len(points)):
            scores[particle] = fitness(points[particle])
        return scores

    return numba.njit(lambda swarm, points: compiled_fly(swarm, points, score))


@kernel
def _scatter(swarm: Swarm) -> None:
    """Start each particle anywhere, heading half-way to anywhere else."""
    size = len(swarm.velocity)
    for i in range(size):
        lower, span = swarm.lower[i], swarm.upper[i] - swarm.lower[i]
        draw = uniform(swarm.key, i)
        x = lower + (np.floor(draw * (span + 1)) if swarm.integer else draw * span)
        swarm.positions[0, i] = swarm.own_best[i] = min(x, swarm.upper[i])
        swarm.velocity[i] = (lower + span * uniform(swarm.key, size + i) - x) / 2


@kernel
def _advance(swarm: Swarm, generation: int, scores: Vector) -> None:
    """Take in one generation's scores, and move the particles to the next."""
    here, size = swarm.positions[generation], len(swarm.velocity)
    best = swarm.best_path[generation]
    dimensions = len(best)

    leader = 0
    for particle in range(len(scores)):
        if scores[particle] < swarm.own_best_score[particle]:  # never true of NaN
            swarm.own_best_score[particle] = scores[particle]
            for i in range(particle * dimensions, (particle + 1) * dimensions):
                swarm.own_best[i] = here[i]
        if swarm.own_best_score[particle] < swarm.own_best_score[leader]:
            leader = particle
    swarm.history[generation] = swarm.own_best_score[leader]
    for d in range(dimensions):
        best[d] = swarm.own_best[leader * dimensions + d]
        for particle in range(len(scores)):
            swarm.swarm_best[particle * dimensions + d] = best[d]
    if generation + 1 == len(swarm.positions):
        return

    there, drawn = swarm.positions[generation + 1], 2 * size * (generation + 1)
    for i in range(size):
        to_own = uniform(swarm.key, drawn + i) * (swarm.own_best[i] - here[i])
        to_best = uniform(swarm.key, drawn + size + i) * (swarm.swarm_best[i] - here[i])
        velocity = (
            swarm.inertia * swarm.velocity[i] + swarm.cognitive * to_own + swarm.social * to_best
        )
        span = swarm.upper[i] - swarm.lower[i]
        swarm.velocity[i] = min(max(velocity, -span), span)
    for i in range(size):
        x = here[i] + swarm.velocity[i]
        there[i] = min(max(np.rint(x) if swarm.integer else x, swarm.lower[i]), swarm.upper[i])
