"""Seeds that depend on what a run is, never on the order in which runs happen."""

import hashlib


def derive_seed(seed: int, *labels: object) -> int:
    """A 32-bit seed for the part of run ``seed`` that ``labels`` name."""
    name = "/".join(str(part) for part in (seed, *labels))
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4], "big")
