"""How many times everything is run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Counts:
    seeds: int
    swarm_seeds: int
    """Seeds where one run holds a swarm search."""
    fork_swarm_seeds: int
    """Swarm searches under a reading that changes the search, if its settling is not judged."""
    further_seeds: int
    """Seeds a series, where a swarm search is repeated on further series."""
    forks: int | None
    """Other readings tried; ``None`` for all."""
    rolling_seeds: int
    """Seeds in each rolling window."""
    windows: int
    single_origin_windows: int
    """Windows that the baselines run on, where a window has just one origin."""
    unknown_windows: int | None
    """Windows for a claim whose window the paper does not give; ``None`` for all."""
    placebos: int
    control_paths: int
    """Paths for each strength of the planted signal."""
    control_origins: int
    leak_cuts: int


FULL = Counts(
    seeds=30,
    swarm_seeds=10,
    fork_swarm_seeds=5,
    further_seeds=3,
    forks=None,
    rolling_seeds=3,
    windows=40,
    single_origin_windows=128,
    unknown_windows=None,
    placebos=100,
    control_paths=20,
    control_origins=120,
    leak_cuts=3,
)

DRAFT = Counts(
    seeds=2,
    swarm_seeds=2,
    fork_swarm_seeds=1,
    further_seeds=1,
    forks=1,
    rolling_seeds=1,
    windows=2,
    single_origin_windows=6,
    unknown_windows=24,
    placebos=4,
    control_paths=2,
    control_origins=20,
    leak_cuts=1,
)
