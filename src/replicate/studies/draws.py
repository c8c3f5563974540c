"""The compiled searches' random numbers, so that plain code can repeat a search exactly."""

import numpy as np

from replicate.kernels.compiled import OutVector, kernel
from replicate.kernels.draws import new_key, uniform


@kernel
def _fill(numbers: OutVector, key: int, first: int) -> None:
    for n in range(len(numbers)):
        numbers[n] = uniform(key, first + n)


class KernelDraws:
    """Stands in for a NumPy generator's ``random``, with the numbers of one ``random_state``.

    ``first`` is the place in the stream at which a kernel starts: 0 for the swarm, and 1 for the
    genetic search.
    """

    def __init__(self, random_state: int, first: int = 0) -> None:
        self.key, self.drawn = new_key(random_state), first

    def random(self, size: int | tuple[int, ...] = ()) -> np.ndarray:
        numbers = np.empty(size)
        _fill(numbers.reshape(-1), self.key, self.drawn)
        self.drawn += numbers.size
        return numbers
