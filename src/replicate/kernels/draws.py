"""Random numbers for compiled loops: SplitMix64, whose n-th number needs no earlier one."""

import numpy as np

from replicate.kernels.compiled import inlined


def new_key(random_state: object) -> int:
    """A key for ``uniform``, from anything that ``numpy.random.default_rng`` takes."""
    return int(np.random.default_rng(random_state).integers(2**63))  # type: ignore[arg-type]


@inlined
def uniform(key: int, n: int) -> float:
    """The n-th number in [0, 1) of the stream that ``key`` names."""
    z = np.uint64(key) + np.uint64(n + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return np.int64(z >> np.uint64(11)) * 2.0**-53
