"""One generation of a real-coded genetic algorithm."""

from replicate.kernels.compiled import (
    Matrix,
    OutIndices,
    OutMatrix,
    OutVector,
    Vector,
    inlined,
    kernel,
)
from replicate.kernels.draws import uniform


@inlined
def _draw(stream: OutIndices) -> float:
    """The next number in [0, 1). ``stream`` is a key and a count of the numbers drawn."""
    stream[1] += 1
    return uniform(stream[0], stream[1])


@inlined
def _spin(wheel: Vector, stream: OutIndices) -> int:
    """Roulette: ``wheel`` is the running total of the fitnesses."""
    if not wheel[-1] > 0:
        return int(_draw(stream) * len(wheel))
    ball, low, high = _draw(stream) * wheel[-1], 0, len(wheel) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if wheel[middle] <= ball else (low, middle)
    return low


@inlined
def _choose(count: int, places: OutIndices, stream: OutIndices) -> None:
    """Shuffle ``count`` different entries of ``places`` to its front."""
    for i in range(min(count, len(places))):
        other = i + int(_draw(stream) * (len(places) - i))
        places[i], places[other] = places[other], places[i]


@kernel
def scatter(genes: OutVector, bound: float, stream: OutIndices) -> None:
    """Fill ``genes`` uniformly within ``bound`` of zero."""
    for i in range(len(genes)):
        genes[i] = bound * (2 * _draw(stream) - 1)


@kernel
def breed(
    parents: Matrix,
    wheel: Vector,
    children: OutMatrix,
    bound: float,
    crossover: float,
    mutation: float,
    crossover_points: int,
    mutation_points: int,
    cuts: OutIndices,
    sites: OutIndices,
    stream: OutIndices,
) -> None:
    """Select, cross and mutate. ``cuts`` and ``sites`` list where the last two can act."""
    n_genes = parents.shape[1]
    for child in range(len(children)):
        parent = _spin(wheel, stream)
        for i in range(n_genes):
            children[child, i] = parents[parent, i]

    for child in range(0, len(children) - 1, 2):
        if _draw(stream) < crossover:
            # Swapping the tails at each cut, in any order, swaps every other segment.
            _choose(crossover_points, cuts, stream)
            for cut in cuts[:crossover_points]:
                first, second = children[child][cut:], children[child + 1][cut:]
                for i in range(len(first)):
                    first[i], second[i] = second[i], first[i]

    for child in range(len(children)):
        if _draw(stream) < mutation:
            _choose(mutation_points, sites, stream)
            for site in sites[:mutation_points]:
                scatter(children[child][site : site + 1], bound, stream)
