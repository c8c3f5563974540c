"""Where the book's sources and the user's cache are."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parent


def content_root() -> Path:
    """The folder that holds ``book/``, ``papers/``, ``data/`` and ``_config.yml``."""
    in_wheel = PACKAGE / "_content"
    return in_wheel if in_wheel.is_dir() else PACKAGE.parents[1]


def cache_root() -> Path:
    """Downloads, compiled kernels and finished runs. Deleting it loses only time."""
    chosen = os.environ.get("REPLICATE_CACHE")
    return Path(chosen).resolve() if chosen else user_cache_path("forecast-replications")
